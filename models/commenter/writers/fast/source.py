"""What the commenter reads of an article."""

from collections.abc import Sequence
from dataclasses import dataclass

from newsprism.models.article import ROLES, Sentence
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.targets import CHARACTERS_PER_WORD
from newsprism.models.text.boilerplate import is_boilerplate
from newsprism.models.text.words import split_words

TITLE = -1  # in place of a sentence's index
TITLE_ROLE = len(ROLES)


@dataclass
class Excerpt:
    """X = [T, B]. Per word: its role, and its sentence's index, or TITLE."""

    words: list[str]
    roles: list[int]
    sentences: list[int]


def read_source(
    title: str, sentences: Sequence[Sentence], config: FastConfig, most: int | None = None
) -> Excerpt:
    # The full stop closes the title, and gives an article without one a title to encode.
    words = [*first_words(title, config.title_words - 1), "."]
    source = Excerpt(words, [TITLE_ROLE] * len(words), [TITLE] * len(words))
    room = min(config.body_words, most or config.body_words)
    for index, sentence in enumerate(sentences):
        if not room:
            break
        if not (config.roles and is_boilerplate(sentence)):
            words = first_words(sentence.text, room)
            source.words += words
            source.roles += [ROLES.index(sentence.role)] * len(words)
            source.sentences += [index] * len(words)
            room -= len(words)
    return source


def first_words(text: str, count: int) -> list[str]:
    return split_words(text[: count * CHARACTERS_PER_WORD])[:count]
