"""Topics as editors see them. Importing this does not load torch."""

from typing import Literal

from newsprism.models.config import Config


class Topic(Config):
    """An angle that a reader takes."""

    name: str
    lang: Literal["en", "zh"]
    about: str  # completes "The comment is about", for an editor and for an LLM
    examples: tuple[str, ...] = ()  # they tie a cluster to this name in training
    words: tuple[str, ...] = ()  # the most distinctive; training fills them in
