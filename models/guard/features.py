"""Text as bags of hashed n-grams, which need no vocabulary, or of a reader's words."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from zlib import crc32

from newsprism.models.text.cleaning import drop_invisible

Bag = dict[int, float]  # from a bucket to its weight

_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\d_\u3400-\u9fff]+")
_PLACEHOLDER = re.compile(r"<[A-Z_]+>")
_CHARACTERS_PER_TOKEN = 8
_STEM = 5
_LEAD_TOKENS = 50
_BODY_WEIGHT, _LEAD_WEIGHT, _TITLE_WEIGHT = 1.0, 2.0, 3.0


def article_bag(title: str, body: str, limit: int, buckets: int) -> Bag:
    """The title and lead count most: they say what the story is, and the rest only mentions."""
    tokens = _tokens(body, limit)
    return (
        _bag(_grams(tokens), _BODY_WEIGHT, buckets)
        | _bag(_grams(tokens[:_LEAD_TOKENS]), _LEAD_WEIGHT, buckets)
        | _bag(_grams(_tokens(title, _LEAD_TOKENS)), _TITLE_WEIGHT, buckets)
    )


def comment_bag(text: str, limit: int, buckets: int) -> Bag:
    """Parts of words count too, since abuse is spelt in many ways."""
    tokens = _tokens(text, limit)
    spelt = [f"<{token}>" for token in tokens if len(token) > 2]
    parts = (word[at : at + n] for word in spelt for n in (3, 4) for at in range(len(word) - n + 1))
    return _bag((f"#{part}" for part in parts), 0.5, buckets) | _bag(_grams(tokens), 1.0, buckets)


def word_bag(ids: Sequence[int], buckets: int) -> Bag:
    body, lead = ((word % buckets for word in own) for own in (set(ids), ids[:_LEAD_TOKENS]))
    return dict.fromkeys(body, _BODY_WEIGHT) | dict.fromkeys(lead, _LEAD_WEIGHT)


def _tokens(text: str, limit: int) -> list[str]:
    text = _PLACEHOLDER.sub(" ", drop_invisible(text)[: limit * _CHARACTERS_PER_TOKEN])
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).lower())[:limit]


def _grams(tokens: list[str]) -> Iterator[str]:
    yield from tokens
    yield from (f"{token[:_STEM]}-" for token in tokens if len(token) >= _STEM)
    yield from map(" ".join, pairwise(tokens))


def _bag(grams: Iterable[str], weight: float, buckets: int) -> Bag:
    return {crc32(gram.encode()) % buckets: weight for gram in grams}
