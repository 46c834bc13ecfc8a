"""Groups of options that several commands share. A command gets each group as one object."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from newsprism.models.settings import Settings

if TYPE_CHECKING:
    from newsprism.ray_jobs.score.capacity import Cluster
    from newsprism.runtime.readers import Fields
    from newsprism.runtime.table.filters import Filters

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def _group(name: str, make: Callable[..., Any]) -> Decorator:
    """Gives a command the options of `make`, and what it returns as the parameter `name`."""
    shared = [p.replace(kind=_KEYWORD) for p in inspect.signature(make).parameters.values()]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            made = make(**{parameter.name: given.pop(parameter.name) for parameter in shared})
            command(**given, **{name: made})

        own = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        _declare(run, own + shared)
        return run

    return decorate


def _declare(function: Callable[..., Any], parameters: list[inspect.Parameter]) -> None:
    function.__dict__["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}


def with_settings(*without: str, **fixed: Any) -> Decorator:
    """The settings in `without` keep their defaults, and those in `fixed` get these values."""

    def make(**given: Any) -> Settings:
        from newsprism.runtime.model_folders import make_settings

        return make_settings(**given, **fixed)

    _declare(make, [_setting(f) for f in fields(Settings) if f.name not in (*without, *fixed)])
    return _group("settings", make)


def _setting(field: Field[Any]) -> inspect.Parameter:
    about, default = field.metadata, field.default
    default = ",".join(default) if isinstance(default, tuple) else default
    default = None if default == "" else default
    kind: Any = list[str] if about["each"] else str if default is None else type(default)
    flag = about["each"] or "--" + field.name.replace("_", "-")
    option = Option(
        flag, metavar=about["metavar"], help=about["help"], rich_help_panel=about["group"]
    )
    return inspect.Parameter(
        field.name, _KEYWORD, default=default, annotation=Annotated[kind, option]
    )


def _input(text: str, metavar: str | None = None) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Input fields")


def _filter(flag: str, metavar: str, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel="Filters")


def _ray(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel="Cluster", **more)


Output = Annotated[str, Argument(metavar="OUT", help="The --output of `newsprism score`.")]
OnlyLatest = Annotated[
    bool, Option("--latest", help="One row for each id: the text that reached the output last.")
]
TitleField = Annotated[str | None, _input("Field that holds the title.")]
BodyField = Annotated[str | None, _input("Field that holds the body.")]
Address = Annotated[str | None, _ray("Join this cluster, not a local Ray.", metavar="RAY")]
Workers = Annotated[int | None, _ray("Worker processes.", min=1)]
GpusPerWorker = Annotated[float, _ray("GPUs for each worker.", min=0)]


def _fields(
    keep: Annotated[
        list[str] | None, _input("Copy this field to the output; repeatable.", "FIELD")
    ] = None,
    id_field: Annotated[str | None, _input("Field that holds the id.")] = None,
    title_field: TitleField = None,
    body_field: BodyField = None,
    lang: Annotated[str | None, _input("Skip language detection.", "en|zh")] = None,
    encoding: Annotated[str | None, _input("The files' encoding, such as gb18030.", "NAME")] = None,
    rows_at: Annotated[str | None, _input("The list that holds the articles.", "PATH")] = None,
) -> "Fields":
    from newsprism.runtime.readers import Fields

    return Fields(id_field, title_field, body_field, lang, tuple(keep or ()), encoding, rows_at)


def _filters(
    id: Annotated[list[str] | None, _filter("--id", "ID", "Rows with this id; repeatable.")] = None,
    ids: Annotated[str | None, _filter("--ids", "FILE", "The ids in a file, one a line.")] = None,
    where: Annotated[
        list[str] | None,
        _filter("--where", "FIELD=VALUE", "On a kept field or a column; also < and >. Repeatable."),
    ] = None,
) -> "Filters":
    from newsprism.runtime.table.filters import Filters

    return Filters.parse(id, ids, where)


def _cluster(
    address: Address = None, workers: Workers = None, gpus_per_worker: GpusPerWorker = 0.0
) -> "Cluster":
    from newsprism.ray_jobs.score.capacity import Cluster

    return Cluster(address, workers, gpus_per_worker)


with_fields = _group("fields", _fields)
with_filters = _group("filters", _filters)
with_cluster = _group("cluster", _cluster)
