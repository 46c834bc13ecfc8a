"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any

from typer import Option

from newsprism.models.settings import KEY_VARIABLE, TASKS, URL_VARIABLE, Settings

Command = Callable[..., None]

_MODELS, _LLM, _GUARD = "Models", "Comments by an LLM", "Guard"
_FIELDS, _CLUSTER = "Input fields", "Cluster"


def _setting(kind: Any, panel: str, text: str, *flags: str, metavar: str | None = None) -> Any:
    return Annotated[kind, Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)]


_SETTINGS = {
    "profiler": _setting(str, _MODELS, "Bundled, or a folder.", metavar="fast|accurate|DIR"),
    "commenter": _setting(
        str | None,
        _MODELS,
        "By default fluent, or llm if one is named.",
        metavar="fast|fluent|llm|DIR",
    ),
    "tasks": _setting(str, _MODELS, "profile, comment or both."),
    "comments": _setting(int, _MODELS, "Comments per article."),
    "seed": _setting(int, _MODELS, "Another seed gives other comments."),
    "planner": _setting(
        str, _MODELS, "What chooses sentences and topics: bundled, or a folder.", metavar="fast|DIR"
    ),
    "topics": _setting(
        list[str] | None,
        _MODELS,
        "Comment only on this one of `newsprism topics`; repeatable.",
        "--topic",
        metavar="NAME",
    ),
    "llm_url": _setting(
        str | None,
        _LLM,
        f"An OpenAI-compatible endpoint, or {URL_VARIABLE}. Its key is {KEY_VARIABLE}.",
        metavar="URL",
    ),
    "llm_model": _setting(
        str | None,
        _LLM,
        "The endpoint's model; with no URL, a hub model or a folder to run here.",
        metavar="NAME",
    ),
    "llm_concurrency": _setting(int, _LLM, "Calls that may be open at once."),
    "style": _setting(
        str | None, _LLM, "House style, tone and length; local or s3://.", metavar="FILE"
    ),
    "guard": _setting(str, _GUARD, "Bundled, or a folder.", metavar="fast|DIR"),
    "allow_sensitive": _setting(
        bool, _GUARD, "Comment on politics, tragedies and personal harm too.", "--allow-sensitive"
    ),
    "block_list": _setting(
        str | None,
        _GUARD,
        "Words and phrases that no comment may hold, one a line; local or s3://.",
        metavar="FILE",
    ),
}
_DEFAULTS = {
    field.name: None if field.default in ("", ()) else field.default for field in fields(Settings)
} | {"tasks": ",".join(TASKS)}


def with_settings(*without: str, **fixed: Any) -> Callable[[Command], Command]:
    """Gives a command an option for each setting, in place of its parameter `settings`.

    Those named in `without` keep their defaults, and those in `fixed` get these values.
    """
    names = [name for name in _SETTINGS if name not in (*without, *fixed)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            from newsprism.runtime.model_folders import make_settings

            settings = make_settings(**{name: given.pop(name) for name in names}, **fixed)
            command(settings=settings, **given)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        parameters = own + [
            inspect.Parameter(name, keyword, default=_DEFAULTS[name], annotation=_SETTINGS[name])
            for name in names
        ]
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


Keep = Annotated[
    list[str] | None,
    Option(
        metavar="FIELD", help="Copy this field to the output; repeatable.", rich_help_panel=_FIELDS
    ),
]
IdField = Annotated[str | None, Option(help="Field that holds the id.", rich_help_panel=_FIELDS)]
TitleField = Annotated[
    str | None, Option(help="Field that holds the title.", rich_help_panel=_FIELDS)
]
BodyField = Annotated[
    str | None, Option(help="Field that holds the body.", rich_help_panel=_FIELDS)
]
Lang = Annotated[
    str | None, Option(metavar="en|zh", help="Skip language detection.", rich_help_panel=_FIELDS)
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="The files' encoding, such as gb18030.", rich_help_panel=_FIELDS),
]
RowsAt = Annotated[
    str | None,
    Option(metavar="PATH", help="The list that holds the articles.", rich_help_panel=_FIELDS),
]

Address = Annotated[
    str | None,
    Option(metavar="RAY", help="Join this cluster, not a local Ray.", rich_help_panel=_CLUSTER),
]
Workers = Annotated[int | None, Option(min=1, help="Worker processes.", rich_help_panel=_CLUSTER)]
GpusPerWorker = Annotated[
    float, Option(min=0, help="GPUs for each worker.", rich_help_panel=_CLUSTER)
]
