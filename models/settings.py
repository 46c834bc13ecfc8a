"""Everything besides an article that decides its result. Importing this does not load torch."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from newsprism.models.errors import UsageError

TASKS = ("profile", "comment")
KINDS = ("profiler", "commenter", "guard", "planner")
MAX_COMMENTS = 20
MAX_STYLE_CHARACTERS = 8000
DEFAULT_COMMENTER, LLM = "fluent", "llm"
URL_VARIABLE, KEY_VARIABLE = "NEWSPRISM_LLM_URL", "NEWSPRISM_LLM_KEY"

_MODELS, _LLM, _GUARD = "Models", "Comments by an LLM", "Guard"


def _option(default: Any, group: str, text: str, metavar: str | None = None, each: str = "") -> Any:
    """A setting, as the commands offer it. `each` is the flag that adds one value to a list."""
    about = {"group": group, "help": text, "metavar": metavar, "each": each}
    return field(default=default, metadata=about)


@dataclass(frozen=True)
class Settings:
    """Checked, and with the contents of files in place of their names, so that it can be sent
    to a worker. The endpoint's key is no setting: each process reads it from its environment."""

    profiler: str = _option("fast", _MODELS, "Bundled, or a folder.", "fast|accurate|DIR")
    commenter: str = _option(
        "", _MODELS, f"By default {DEFAULT_COMMENTER}, or llm if named.", "fast|fluent|llm|DIR"
    )
    tasks: tuple[str, ...] = _option(TASKS, _MODELS, "profile, comment or both.")
    comments: int = _option(5, _MODELS, "Comments per article.")
    seed: int = _option(0, _MODELS, "Another seed gives other comments.")
    planner: str = _option("fast", _MODELS, "Chooses sentences and topics.", "fast|DIR")
    topics: tuple[str, ...] = _option(
        (), _MODELS, "Only this one of `newsprism topics`; repeatable.", "NAME", each="--topic"
    )
    llm_url: str = _option(
        "", _LLM, f"OpenAI-compatible; or set {URL_VARIABLE}. Its key is {KEY_VARIABLE}.", "URL"
    )
    llm_model: str = _option(
        "", _LLM, "The endpoint's model; with no URL, a hub model or a folder to run here.", "NAME"
    )
    llm_concurrency: int = _option(32, _LLM, "Calls that may be open at once.")
    style: str = _option("", _LLM, "House style, tone and length; local or s3://.", "FILE")
    guard: str = _option("fast", _GUARD, "Bundled, or a folder.", "fast|DIR")
    allow_sensitive: bool = _option(False, _GUARD, "Comment on politics, tragedies and harm too.")
    block_list: tuple[str, ...] = _option(
        (), _GUARD, "Words and phrases that no comment may hold, one a line.", "FILE"
    )

    @classmethod
    def from_options(
        cls, read: Callable[[str], bytes] = lambda name: Path(name).read_bytes(), **given: Any
    ) -> Self:
        """From the keywords that users give: `style` names a file, as `block_list` may, and None
        stands for the default."""
        given = {name: value for name, value in given.items() if value is not None}
        names = [setting.name for setting in fields(cls)]
        if unknown := sorted(given.keys() - names):
            raise UsageError(f"there is no setting {unknown[0]}; there are {', '.join(names)}.")
        if isinstance(blocked := given.get("block_list", ()), str | os.PathLike):
            lines = map(str.strip, _read_lines("block list", blocked, read))
            blocked = (line for line in lines if line and not line.startswith("#"))
        given["block_list"] = tuple(blocked)
        if given.get("style"):
            given["style"] = "\n".join(_read_lines("style", given["style"], read)).strip()
        settings = cls(**given)
        if not settings.llm_url and (folder := Path(settings.llm_model).expanduser()).name:
            # A worker may have another working folder.
            return (
                replace(settings, llm_model=str(folder.resolve())) if folder.is_dir() else settings
            )
        return settings

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            kind: Any = type(setting.default)
            value = setting.default if value is None else value
            if kind in (int, bool) and not isinstance(value, Integral if kind is int else bool):
                wanted = "a whole number" if kind is int else "true or false"
                raise UsageError(f"{setting.name} must be {wanted}, not {value!r}.")
            self._set(setting.name, value if kind is tuple else kind(value))
        given = self.tasks.split(",") if isinstance(self.tasks, str) else tuple(self.tasks)
        asked = {task.strip() for task in given}
        asked = set(TASKS) if asked == {"both"} else asked
        if not asked or not asked <= set(TASKS):
            raise UsageError(f"tasks must be profile, comment or both, not {','.join(given)!r}.")
        if not 1 <= self.comments <= MAX_COMMENTS:
            raise UsageError(f"comments must be from 1 to {MAX_COMMENTS}, not {self.comments}.")
        self._set("tasks", tuple(task for task in TASKS if task in asked))
        self._set("block_list", _texts("block_list", self.block_list))
        topics = [self.topics] if isinstance(self.topics, str) else self.topics
        self._set("topics", _texts("topics", topics))
        self._settle_llm()

    @property
    def models(self) -> dict[str, str]:
        """The name of each model folder that the tasks need. An LLM has none."""
        kinds = KINDS if "comment" in self.tasks else KINDS[:1]
        return {k: getattr(self, k) for k in kinds if (k, self.commenter) != ("commenter", LLM)}

    @property
    def calls_endpoint(self) -> bool:
        """Whether comments wait on a server, and not on this machine's CPU or GPU."""
        return "comment" in self.tasks and bool(self.llm_url)

    def _settle_llm(self) -> None:
        url = self.llm_url or os.environ.get(URL_VARIABLE, "")
        default = LLM if url or self.llm_model else DEFAULT_COMMENTER
        self._set("commenter", self.commenter or default)
        self._set("llm_url", url.strip() if self.commenter == LLM else "")
        if self.commenter != LLM:
            if self.style:
                raise UsageError(f"--style is for --commenter llm, not {self.commenter}.")
            self._set("llm_model", "")
        elif "comment" in self.tasks and not self.llm_model:
            raise UsageError(
                "--commenter llm needs --llm-model NAME: "
                + ("the endpoint's name for it." if url else "a hub model or a folder.")
            )
        if self.llm_concurrency < 1:
            raise UsageError(f"llm_concurrency must be at least 1, not {self.llm_concurrency}.")
        if len(self.style) > MAX_STYLE_CHARACTERS:
            raise UsageError(f"the style is over {MAX_STYLE_CHARACTERS:,} characters long.")
        if self.llm_url:
            _check_url(self.llm_url)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


def _texts(name: str, given: Iterable[str]) -> tuple[str, ...]:
    if isinstance(given, str) or not all(isinstance(each, str) for each in given):
        raise UsageError(f"{name} must be a list of texts.")
    return tuple(sorted(set(given)))


def _check_url(url: str) -> None:
    """The URL is not shown, since it may hold a key."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UsageError("--llm-url must be a URL such as http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query:
        raise UsageError(f"--llm-url may hold no password or query; put the key in {KEY_VARIABLE}.")


def _read_lines(what: str, file: str | os.PathLike[str], read: Callable[[str], bytes]) -> list[str]:
    try:
        data = read(os.fspath(file))
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except FileNotFoundError as error:
        raise UsageError(f"there is no {what} at {file}.") from error
    except OSError as error:
        raise UsageError(f"could not read the {what} {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"the {what} {file} is not UTF-8: {error}") from error
    return text.splitlines()
