"""Runs of words that two texts share."""

from collections.abc import Sequence

_RUN = 4
_MOST_COPIED = 0.6

Runs = set[tuple[str, ...]]


def runs(words: Sequence[str], size: int = _RUN) -> Runs:
    said = spoken(words)
    return set(zip(*(said[shift:] for shift in range(size)), strict=False))


def is_copied(words: Sequence[str], article: Runs) -> bool:
    """Whether over 60% of the words lie inside the article's runs."""
    said, size = spoken(words), len(next(iter(article), ()))
    starts = [at for at in range(len(said)) if tuple(said[at : at + size]) in article]
    return len({at + shift for at in starts for shift in range(size)}) > _MOST_COPIED * len(said)


def spoken(words: Sequence[str]) -> list[str]:
    return [word for word in words if len(word) > 1 or word.isalnum()]
