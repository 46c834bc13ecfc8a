"""Topics as editors see them. Importing this does not load torch."""

from collections.abc import Iterable
from typing import Literal

from newsprism.models import catalog
from newsprism.models.config import Config
from newsprism.models.errors import UsageError
from newsprism.models.guard.block_list import BlockList
from newsprism.models.settings import Settings


class Topic(Config):
    """An angle that a reader takes."""

    name: str
    lang: Literal["en", "zh"]
    about: str  # completes "The comment is about", for an editor and for an LLM
    examples: tuple[str, ...] = ()  # they tie a cluster to this name in training
    words: tuple[str, ...] = ()  # the most distinctive; training fills them in


def list_topics(settings: Settings, lang: str | None = None) -> list[Topic]:
    """Those that these settings allow, without blocked words."""
    blocked = BlockList(settings.block_list)

    def allowed(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(text for text in texts if not blocked.matches(text))

    every = [
        Topic.model_validate(topic)
        for folder in catalog.locate("planner", settings.planner)
        for topic in catalog.read_config(folder, "planner")["model"]["topics"]
    ]
    wanted = _known(settings.topics, every)
    return [
        t.model_copy(update={"words": allowed(t.words), "examples": allowed(t.examples)})
        for t in every
        if lang in (None, t.lang) and (not wanted or t.name in wanted)
    ]


def check_topics(settings: Settings, names: Iterable[str]) -> tuple[str, ...]:
    """The topics that a call is held to: its own, which must be among the settings', or those."""
    return _known(names, list_topics(settings)) or _known(settings.topics, list_topics(settings))


def _known(names: Iterable[str], topics: Iterable[Topic]) -> tuple[str, ...]:
    spelt = {topic.name.casefold(): topic.name for topic in topics}
    try:
        return tuple(sorted({spelt[name.strip().casefold()] for name in names}))
    except KeyError as error:
        unknown, known = error.args[0][:40], ", ".join(spelt.values())
        raise UsageError(f"there is no topic {unknown!r}; choose among {known}.") from None
