"""Which models a run uses, and how a worker gets them."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from newsprism.models import catalog
from newsprism.models.article import Article, Result
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.settings import Settings
from newsprism.runtime.model_folders import localize, require_backbones
from newsprism.runtime.process import settle, use_threads

# Models that fail on these are broken, and no user's row is to blame.
_CANARIES = (
    Article("canary-en", "Ferry returns", "The ferry is back in service. Fares stay the same."),
    Article("canary-zh", "渡轮复航", "渡轮今天恢复运营。票价保持不变。"),
)


class Analyzes(Protocol):
    models: dict[str, str | None]

    def analyze(self, articles: Sequence[Article]) -> list[Result]: ...


@dataclass(frozen=True)
class Models:
    """`ids` are known without torch. `build` is sent to each worker, and called there.

    `check` fails on the driver if a backbone is missing, and may load torch to find out.
    """

    ids: dict[str, str | None]
    build: Callable[[], Analyzes]
    check: Callable[[], None] | None = None

    @classmethod
    def from_settings(cls, settings: Settings, gpu: bool) -> "Models":
        ids = catalog.model_ids(localize(settings))
        paths: dict[str, Any] = {k: _absolute(k, name) for k, name in settings.models.items()}
        build = partial(_build, replace(settings, **paths), "cuda" if gpu else "cpu")
        check = partial(require_backbones, settings) if "comment" in settings.tasks else None
        return cls(ids, build, check)

    def load(self) -> Analyzes:
        """An analyzer that is known to work, and to have the models that the driver saw."""
        where = f"a worker on {socket.gethostname()}"
        try:
            analyzer = self.build()
            try_canaries(analyzer)
        except Exception as error:
            kind = UsageError if isinstance(error, UsageError) else NewsprismError
            cause = error if isinstance(error, NewsprismError) else repr(error)
            raise kind(f"{where} could not load the models: {cause}") from error
        if analyzer.models != self.ids:
            raise UsageError(
                f"{where} has other models ({analyzer.models}) than the driver ({self.ids}).\n"
                "Install one release on every node, and do not change a model during a run."
            )
        return analyzer


def try_canaries(analyzer: Analyzes) -> None:
    analyzer.analyze(_CANARIES)


def _build(settings: Settings, device: str) -> Analyzes:
    from newsprism.models.analyzer import Analyzer

    use_threads(1)
    analyzer = Analyzer.from_settings(localize(settings), device)
    analyzer.load()
    settle()
    return analyzer


def _absolute(kind: str, name: str) -> str:
    """A worker may have another working folder."""
    path = Path(name).expanduser()
    is_folder = path.is_dir() and name not in catalog.bundled_models(kind)
    return str(path.resolve()) if is_folder else name
