"""An article's texts, as a profiler's network is given them."""

from collections.abc import Sequence

import numpy as np

from newsprism.models.profiler.config import MAX_SENTENCE_TOKENS
from newsprism.models.text.script import is_traditional, simplified

_MAX_SENTENCE_CHARACTERS = 8 * MAX_SENTENCE_TOKENS
_SCRIPT_SAMPLE = 200
_MAINLAND_QUOTES = str.maketrans("「」『』", "“”‘’")

Passage = tuple[str, Sequence[str]]  # a title and its sentences


def readable(texts: list[str], simplify: bool) -> list[str]:
    texts = [text[:_MAX_SENTENCE_CHARACTERS] for text in texts]
    if simplify and is_traditional("".join(texts)[:_SCRIPT_SAMPLE]):
        return [simplified(text).translate(_MAINLAND_QUOTES) for text in texts]
    return texts


def in_chinese(passages: Sequence[Passage]) -> np.ndarray:
    """[sentences], by each one's passage. UTF-8 takes three bytes for a Chinese character."""
    samples = ("".join(sentences[:5]) for _, sentences in passages)
    chinese = [len(text.encode(errors="replace")) > 1.5 * len(text) for text in samples]
    return np.repeat(chinese, [len(sentences) for _, sentences in passages])
