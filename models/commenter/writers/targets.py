"""The part of a comment that a trained writer learns."""

import re
from collections.abc import Iterable

from newsprism.models.commenter.vocabulary import is_writable
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.text.sentences import split_sentences
from newsprism.models.text.words import PUNCTUATION, join_words, split_words

CHARACTERS_PER_WORD = 16  # bounds the work on text that will be cut anyway
_MIN_COMMENT_WORDS = 4
_CHINESE_PAUSE = re.compile(r"(?<=[\u3400-\u9fff])\s+(?=[\u3400-\u9fff])")


def targets(comments: Iterable[str], lang: str, words: int, whole: bool) -> list[str]:
    """What is learned of each usable comment: its first words, or its leading whole sentences."""
    cut = (_target(text, words, whole) for text in dict.fromkeys(comments))
    return [join_words(target, lang) for target in cut if target]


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
