"""What the commenter reads of an article, and the comments that it learns from."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from newsprism.models.article import ROLES, Article, Sentence
from newsprism.models.commenter.config import CommenterConfig
from newsprism.models.errors import InvalidArticle
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.text.cleaning import replace_surrogates
from newsprism.models.text.sentences import split_sentences
from newsprism.models.text.words import PUNCTUATION, split_words

TITLE_ROLE = len(ROLES)
_MIN_COMMENT_WORDS = 4
_CHARACTERS_PER_WORD = 16  # bounds the work on text that will be cut anyway
_CHINESE_PAUSE = re.compile(r"(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")
_WRITABLE = re.compile(r"[$£€]?[^\W_][\w'.,:%-]{0,23}")


@dataclass
class Source:
    """X = [T, B]. Per word: its role, and its sentence's index, which is -1 in the title."""

    words: list[str]
    roles: list[int]
    sentences: list[int]


@dataclass
class Discussion:
    """An article with some of its readers' comments, as words."""

    words: list[str]
    roles: list[int]
    sentences: list[int]
    comments: list[list[str]]

    @property
    def source(self) -> Source:
        return Source(self.words, self.roles, self.sentences)


def read_source(title: str, sentences: Sequence[Sentence], config: CommenterConfig) -> Source:
    # The full stop closes the title, and gives an article without one a title to encode.
    words = [*_first_words(title, config.title_words - 1), "."]
    source = Source(words, [TITLE_ROLE] * len(words), [-1] * len(words))
    room = config.body_words
    skip_boilerplate = config.roles and any(sentence.role != "none" for sentence in sentences)
    for index, sentence in enumerate(sentences):
        if not room:
            break
        if not (skip_boilerplate and sentence.role == "none"):
            words = _first_words(sentence.text, room)
            source.words += words
            source.roles += [ROLES.index(sentence.role)] * len(words)
            source.sentences += [index] * len(words)
            room -= len(words)
    return source


def parse_row(row: Mapping[str, Any]) -> tuple[Article, list[str]]:
    """`{"title", "body", "comments": ["..."]}`, with `lang` optional."""
    comments = row.get("comments")
    if not isinstance(comments, list) or not all(isinstance(text, str) for text in comments):
        raise InvalidArticle("comments", "must be a list of texts")
    return Article.from_fields(row), [replace_surrogates(text) for text in comments]


def discussions(
    source: Source, comments: Sequence[str], config: CommenterConfig
) -> list[Discussion]:
    """The usable comments, in groups of even size."""
    usable = [words for text in dict.fromkeys(comments) if (words := _target(text, config))]
    groups = -(-len(usable) // config.comments_per_example)
    return [
        Discussion(source.words, source.roles, source.sentences, usable[group::groups])
        for group in range(groups)
    ]


def is_writable(word: str) -> bool:
    """Words and plain punctuation. Quotes and brackets are out: a small model leaves them open."""
    return word in PUNCTUATION or bool(_WRITABLE.fullmatch(word))


def _target(text: str, config: CommenterConfig) -> list[str]:
    text = text[: config.comment_words * _CHARACTERS_PER_WORD]
    if breaks_rules(text):
        return []
    text = _CHINESE_PAUSE.sub("，", text)  # forum writers often put a space for a comma
    if not config.whole_sentences:
        return split_words(text)[: config.comment_words]
    words: list[str] = []
    for start, end in split_sentences(text):
        sentence = split_words(text[start:end])
        while len(sentence) > 1 and {*sentence[-2:]} <= PUNCTUATION:
            sentence.pop()
        if len(words) + len(sentence) > config.comment_words or not all(map(is_writable, sentence)):
            break
        words += sentence
        if len(words) > _MIN_COMMENT_WORDS:
            break
    return words if len(words) >= _MIN_COMMENT_WORDS else []


def _first_words(text: str, count: int) -> list[str]:
    return split_words(text[: count * _CHARACTERS_PER_WORD])[:count]
