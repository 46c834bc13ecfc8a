"""Which models a run uses, and how a worker gets them."""

import socket
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from newsprism.models import catalog
from newsprism.models.article import ROLES, Article, Result, Sentence
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.settings import LLM, Settings
from newsprism.runtime.cluster import cores, memory_bytes
from newsprism.runtime.model_folders import localize, require_backbones
from newsprism.runtime.process import collect_seldom, settle, use_threads

# Models that fail on these are broken, and no user's row is to blame.
_CANARIES = {"en": "The ferry is back in service.", "zh": "渡轮今天恢复运营。"}
# About the seconds that an article takes on one core, without a pretrained backbone and with one.
_SECONDS = {"profiler": (0.002, 0.6), "commenter": (0.03, 9.0)}
_LLM_SECONDS, _ENDPOINT_SECONDS = 20.0, 0.002
LARGE_SECONDS = 0.1  # a model that is slower than this has a pretrained backbone
_DRIVER_BYTES, _SMALL_WORKER_BYTES, _LARGE_WORKER_BYTES = 1 << 30, 700 << 20, 4600 << 20


class Analyzes(Protocol):
    models: dict[str, str | None]

    def load(self, task: str) -> None: ...
    def profile(self, articles: Iterable[Article]) -> list[Result]: ...
    def comment(self, results: Sequence[Result], comments: int | None = None) -> list[Result]: ...
    def keep_earlier(self, new: Result, old: Result) -> Result: ...
    def take_usage(self) -> Counter[str]: ...
    def estimate_usage(self, results: Sequence[Result]) -> Counter[str]: ...


def _build(settings: Settings, device: str) -> Any:
    collect_seldom()
    use_threads(1)
    from newsprism.models.analyzer import LocalAnalyzer

    return LocalAnalyzer(localize(settings), device)


@dataclass(frozen=True)
class Models:
    """All but `check` and `load` works without torch. `build` is called on each worker.

    `chosen` has each bundled model's name and any other's id, and `seconds` each task's rough cost.
    """

    settings: Settings
    ids: dict[str, str | None]
    chosen: dict[str, str]
    seconds: dict[str, float]
    build: Callable[[Settings, str], Analyzes] = _build
    check: Callable[[Settings], None] = require_backbones

    @classmethod
    def from_settings(cls, settings: Settings) -> "Models":
        local = localize(settings)
        paths: dict[str, Any] = {}
        chosen, seconds = {"commenter": LLM}, {}
        for kind, name in local.models.items():
            bundled = name in catalog.bundled_models(kind)
            chosen[kind] = name if bundled else catalog.model_id(kind, name)
            if not bundled and name == settings.models[kind]:  # a worker has another working folder
                paths[kind] = str(Path(name).expanduser().resolve())
            if kind in _SECONDS:
                large = any(catalog.backbone(each, kind) for each in catalog.locate(kind, name))
                seconds[kind] = _SECONDS[kind][large]
        if chosen.get("planner") == "fast":  # format 1 knew no planner
            del chosen["planner"]
        if settings.llm_model and not settings.llm_url and Path(settings.llm_model).is_dir():
            paths["llm_model"] = str(Path(settings.llm_model).resolve())
        llm = _ENDPOINT_SECONDS if settings.calls_endpoint else _LLM_SECONDS
        by_task = {"profile": seconds["profiler"], "comment": seconds.get("commenter", llm)}
        return cls(replace(settings, **paths), catalog.model_ids(local), chosen, by_task)

    def local_workers(self) -> int:
        """One for each core, as far as this machine's CPU and memory limits allow."""
        large = sum(
            self.seconds[task] > LARGE_SECONDS for task in {"profile", *self.settings.tasks}
        )
        each = large * _LARGE_WORKER_BYTES or _SMALL_WORKER_BYTES
        return max(1, min(cores(), (memory_bytes() - _DRIVER_BYTES) // each))

    def require(self) -> None:
        """Fail on the driver if a commenter's backbone is missing. It may load torch."""
        if "comment" in self.settings.tasks:
            self.check(self.settings)

    def load(self, *tasks: str, device: str = "cpu") -> Analyzes:
        """An analyzer that is known to work, and to have the models that the driver saw."""
        where = f"a worker on {socket.gethostname()}"
        try:
            analyzer = self.build(self.settings, device)
            for task in tasks or dict.fromkeys(("profile", *self.settings.tasks)):
                analyzer.load(task)
                self.try_canaries(analyzer, task)
        except Exception as error:
            kind = UsageError if isinstance(error, UsageError) else NewsprismError
            cause = error if isinstance(error, NewsprismError) else repr(error)
            raise kind(f"{where} could not load the models: {cause}") from error
        if analyzer.models != self.ids:
            raise UsageError(
                f"{where} has other models ({analyzer.models}) than the driver ({self.ids}).\n"
                "Install one release on every node, and do not change a model during a run."
            )
        if self.build is _build:
            settle()
        return analyzer

    def try_canaries(self, analyzer: Analyzes, task: str) -> None:
        for lang, text in _CANARIES.items():
            if task == "profile":
                analyzer.profile([Article("canary", body=text)])
            elif not self.settings.calls_endpoint:
                odds = [1 / len(ROLES)] * len(ROLES)
                lead = Sentence(text, 0, len(text), ROLES[0], odds[0], odds, False, 0)
                analyzer.comment([Result("canary", lang, "", sentences=[lead])], comments=1)
