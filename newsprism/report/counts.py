"""Turns a batch of articles into numbers that can be summed over any set of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from newsprism.models.article import ROLES

Numbers = NDArray[np.int64]

COLUMNS = ["withheld", "sentences.list.element.role", "comments.list.element.topic"]
POSITIONS = 6  # the lead, then the fifths of the rest
_SCALARS = 5
WIDTH = _SCALARS + len(ROLES)


@dataclass(frozen=True)
class ArticleCounts:
    """A set of articles. `profiled` and `asked` count those scored with each task."""

    articles: int
    profiled: int
    asked: int
    withheld: int
    comments: int
    roles: dict[str, int]

    @classmethod
    def of(cls, sums: Numbers) -> Self:
        """sums: [WIDTH], a sum of rows of `by_article`."""
        articles, profiled, asked, withheld, comments, *roles = sums.tolist()
        by_role = dict(zip(ROLES, roles, strict=True))
        return cls(articles, profiled, asked, withheld, comments, by_role)

    @property
    def sentences(self) -> int:
        return sum(self.roles.values())


@dataclass(frozen=True)
class BatchCounts:
    """by_article: [articles, WIDTH], as in ArticleCounts; by_position: [POSITIONS, roles]."""

    by_article: Numbers
    by_position: Numbers


def count(batch: pa.RecordBatch) -> BatchCounts:
    """Count a batch that has COLUMNS."""
    sentences, comments = batch["sentences"], batch["comments"]
    names = pc.struct_field(sentences.flatten(), "role")
    roles = pc.index_in(names, pa.array(ROLES)).fill_null(ROLES.index("none")).to_numpy()
    lengths = _lengths(sentences)
    owners = np.repeat(np.arange(len(batch)), lengths)
    places = np.arange(len(roles)) - (np.cumsum(lengths) - lengths)[owners]
    present = [_is_valid(column) for column in (sentences, comments, batch["withheld"])]
    scalars = [np.ones(len(batch), np.int64), *present, _lengths(comments)]
    return BatchCounts(
        by_article=np.column_stack([*scalars, _cross(owners, roles, len(batch))]),
        by_position=_cross(_positions(places, lengths[owners]), roles, POSITIONS),
    )


def _positions(places: Numbers, lengths: Numbers) -> Numbers:
    """0 for a lead. Any other sentence goes to the part of the rest that holds its middle."""
    parts = (2 * places - 1) * (POSITIONS - 1) // (2 * np.maximum(lengths - 1, 1))
    return np.where(places == 0, 0, 1 + parts)


def _cross(groups: Numbers, roles: Numbers, size: int) -> Numbers:
    cells = np.bincount(groups * len(ROLES) + roles, minlength=size * len(ROLES))
    return cells.reshape(size, len(ROLES))


def _lengths(lists: pa.ListArray) -> Numbers:
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)


def _is_valid(column: pa.Array) -> Numbers:
    return np.asarray(column.is_valid(), np.int64)
