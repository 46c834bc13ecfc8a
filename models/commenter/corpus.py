"""The comments that a commenter learns from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from newsprism.models.commenter.config import CommenterConfig
from newsprism.models.commenter.source import CHARACTERS_PER_WORD, TITLE, Source
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.text.sentences import split_sentences
from newsprism.models.text.words import PUNCTUATION, is_content_word, join_words, split_words

Verdicts = Mapping[str, bool | None]  # comments, and for a judged one whether it was accepted

_MIN_COMMENT_WORDS = 4
_CHINESE_PAUSE = re.compile(r"(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")
_WRITABLE = re.compile(r"[$£€]?[^\W_][\w'.,:%-]{0,23}")


@dataclass
class Discussion:
    """An article with some of its comments, as words."""

    words: list[str]
    roles: list[int]
    sentences: list[int]
    comments: list[list[str]]
    focus: list[int] = field(default_factory=list)  # the sentence that each responds to
    by_readers: bool = True
    verdicts: list[bool | None] = field(default_factory=list)

    @property
    def source(self) -> Source:
        return Source(self.words, self.roles, self.sentences)


def targets(comments: Iterable[str], lang: str, words: int, whole: bool) -> list[str]:
    """What is learned of each usable comment: its first words, or its leading whole sentences."""
    cut = (_target(text, words, whole) for text in dict.fromkeys(comments))
    return [join_words(target, lang) for target in cut if target]


def discussions(
    source: Source, comments: Verdicts, config: CommenterConfig, by_readers: bool = True
) -> list[Discussion]:
    """The comments in groups of even size."""
    parts: dict[int, set[str]] = {}
    for sentence, word in zip(source.sentences, source.words, strict=True):
        parts.setdefault(sentence, set()).add(word.lower())
    split = [split_words(text) for text in comments]
    groups = -(-len(split) // config.comments_per_example)
    return [
        Discussion(
            source.words,
            source.roles,
            source.sentences,
            split[group::groups],
            [find_focus(words, parts) for words in split[group::groups]],
            by_readers,
            list(comments.values())[group::groups],
        )
        for group in range(groups)
    ]


def find_focus(comment: Sequence[str], parts: Mapping[int, set[str]], default: int = TITLE) -> int:
    """The part that a comment responds to. A word that few parts hold is the best sign of it.

    `parts` has the lower-case words of each, and the first wins a tie.
    """
    scores = dict.fromkeys([default, *parts], 0.0)
    for word in sorted(filter(is_content_word, set(map(str.lower, comment)))):
        holders = [part for part, words in parts.items() if word in words]
        for part in holders:
            scores[part] += 1 / len(holders)
    return max(scores, key=scores.__getitem__)


def is_writable(word: str) -> bool:
    """Words and plain punctuation. Quotes and brackets are out: a small model leaves them open."""
    return word in PUNCTUATION or bool(_WRITABLE.fullmatch(word))


def _target(text: str, most: int, whole: bool) -> list[str]:
    text = text[: most * CHARACTERS_PER_WORD]
    if breaks_rules(text):
        return []
    text = _CHINESE_PAUSE.sub("，", text)  # forum writers often put a space for a comma
    if not whole:
        return split_words(text)[:most]
    words: list[str] = []
    for start, end in split_sentences(text):
        sentence = split_words(text[start:end])
        while len(sentence) > 1 and {*sentence[-2:]} <= PUNCTUATION:
            sentence.pop()
        if len(words) + len(sentence) > most or not all(map(is_writable, sentence)):
            break
        words += sentence
        if len(words) > _MIN_COMMENT_WORDS:
            break
    return words if len(words) >= _MIN_COMMENT_WORDS else []
