"""Options that several commands share."""

from typing import Annotated

from typer import Option

BOTH_TASKS = "profile,comment"
_MODELS, _GUARD, _FIELDS, _CLUSTER = "Models", "Guard", "Input fields", "Cluster"

Profiler = Annotated[
    str,
    Option(
        metavar="fast|accurate|DIR", help="Profiler: bundled, or a folder.", rich_help_panel=_MODELS
    ),
]
Commenter = Annotated[
    str,
    Option(
        metavar="fast|fluent|DIR", help="Commenter: bundled, or a folder.", rich_help_panel=_MODELS
    ),
]
Tasks = Annotated[str, Option(help="profile, comment or both.", rich_help_panel=_MODELS)]
Comments = Annotated[int, Option(help="Comments per article.", rich_help_panel=_MODELS)]
Seed = Annotated[int, Option(help="Another seed gives other comments.", rich_help_panel=_MODELS)]

Guard = Annotated[
    str, Option(metavar="fast|DIR", help="Guard: bundled, or a folder.", rich_help_panel=_GUARD)
]
AllowSensitive = Annotated[
    bool,
    Option(
        "--allow-sensitive",
        help="Comment on politics, deaths and disasters too.",
        rich_help_panel=_GUARD,
    ),
]
BlockList = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="Words and phrases that no comment may hold, one a line; local or s3://.",
        rich_help_panel=_GUARD,
    ),
]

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

Address = Annotated[
    str | None,
    Option(metavar="RAY", help="Join this cluster, not a local Ray.", rich_help_panel=_CLUSTER),
]
Workers = Annotated[int | None, Option(min=1, help="Worker processes.", rich_help_panel=_CLUSTER)]
GpusPerWorker = Annotated[
    float, Option(min=0, help="GPUs for each worker.", rich_help_panel=_CLUSTER)
]
