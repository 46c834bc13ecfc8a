"""How much work an article is: what it costs, and how much of a batch it takes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from newsprism.models.article import Article

# The profiler's time follows bytes, in both languages, or else sentences when they are very short.
UNIT_BYTES, UNIT_SENTENCES = 16_000, 200
_MOST_SENTENCES = 4000  # short sentences are joined well before this
_PLACES_PER_UNIT = 4  # so that a typical article takes one
_COMMENTS_PER_PLACE = 5
_BREAK = re.compile(r"[\n\r\u2028\u2029.!?…。！？｡>](?:[\s.!?…。！？]++|<[^<>]*+>)*+")


def size(article: Article) -> float:
    """In units. Counting the places where a sentence could end is far cheaper than splitting."""
    breaks = article.sentences or _BREAK.finditer(article.body)
    sentences = sum(1 for _ in islice(breaks, _MOST_SENTENCES))
    given = sum(len(sentence.encode()) for sentence in article.sentences or ())
    length = len(article.title.encode()) + max(len(article.body.encode()), given)
    return max(length / UNIT_BYTES, sentences / UNIT_SENTENCES)


def places(article_size: float, comments: int = 0) -> float:
    """How many ordinary articles this one stands for in a batch."""
    return max(1, article_size * _PLACES_PER_UNIT, comments / _COMMENTS_PER_PLACE)


def slices(needed: Sequence[float], room: int) -> Iterator[slice]:
    """Runs of items that each fit in `room` places. One that does not fit goes alone."""
    start, taken = 0, 0.0
    for at, its in enumerate(needed):
        if at > start and taken + its > room:
            yield slice(start, at)
            start, taken = at, 0
        taken += its
    yield slice(start, len(needed))


@dataclass
class Started:
    """The units of a call's work that have started.

    `silent_s` is how long the model had answered nobody when the call was given up.
    """

    units: int = 0
    silent_s: float = 0
