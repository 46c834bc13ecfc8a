"""The options that choose stored rows. `Filters.parse(id, ids, where)` takes their values."""

from typing import Annotated

from typer import Argument, Option

_PANEL = "Filters"

Output = Annotated[str, Argument(metavar="OUT", help="The --output of `newsprism score`.")]
Id = Annotated[
    list[str] | None,
    Option("--id", metavar="ID", help="Rows with this id; repeatable.", rich_help_panel=_PANEL),
]
Ids = Annotated[
    str | None,
    Option(
        "--ids", metavar="FILE", help="The ids in this file, one a line.", rich_help_panel=_PANEL
    ),
]
Where = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="FIELD=VALUE",
        help="On a kept field or a plain column; also < and >, in quotes. Repeatable.",
        rich_help_panel=_PANEL,
    ),
]
