"""Cuts a long article into windows, since the pointer's cost grows with its length squared."""

from collections.abc import Iterator
from typing import TypeVar

_WINDOW_SENTENCES = 128
_LEAD_SENTENCES = 3

Item = TypeVar("Item")


def windows(sentences: list[Item]) -> Iterator[tuple[list[Item], list[Item]]]:
    """Each window's lead and its own sentences. Every window but the first is read after the
    article's lead, so that its own first sentence is not taken for one."""
    for start in range(0, len(sentences), _WINDOW_SENTENCES):
        lead = sentences[:_LEAD_SENTENCES] if start else []
        yield lead, sentences[start : start + _WINDOW_SENTENCES]
