"""`newsprism topics`"""

from typing import Annotated, Literal

from typer import Option

from newsprism.cli.render import utf8_console
from newsprism.models.labels import one_line
from newsprism.models.settings import Settings


def topics(
    lang: Annotated[Literal["en", "zh"] | None, Option(help="By default, both.")] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object a line.")] = False,
    planner: Annotated[
        str, Option(metavar="fast|DIR", help="Bundled, or a folder.")
    ] = Settings.planner,
) -> None:
    """List the topics that comments take, with examples. --topic takes their names."""
    from rich.padding import Padding
    from rich.text import Text

    from newsprism.models.commenter.planner.topics import list_topics
    from newsprism.runtime.model_folders import local_folder

    console = utf8_console()
    settings = Settings(planner=local_folder(planner), commenter="fast")
    for topic in list_topics(settings, lang):
        if json:
            print(topic.model_dump_json())
            continue
        console.print(Text.assemble((topic.name, "bold"), f" ({topic.lang}): {topic.about}"))
        for line in (*(f"“{text}”" for text in topic.examples), ", ".join(topic.words)):
            console.print(Padding(Text(one_line(line), "dim"), (0, 0, 0, 2), expand=False))
