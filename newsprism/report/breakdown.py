"""Counts for the commonest values of one field, in bounded memory however many values it has."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsprism.models.article import content_digest
from newsprism.models.errors import UsageError
from newsprism.report.counts import WIDTH, ArticleCounts, Numbers
from newsprism.runtime.table.manifest import Manifest

SHOWN = 15
TRACKED = 10_000
_KEY_CHARS = 200


@dataclass(frozen=True)
class Dimension:
    """A kept field, or the article's language."""

    name: str
    kept: bool

    @classmethod
    def named(cls, name: str, state: Manifest) -> Self:
        """`kept.NAME` is a CSV export's spelling, and reaches a kept field called `lang`."""
        if name == "lang":
            return cls(name, kept=False)
        known = kept_fields(state)
        for spelling in name, name.removeprefix("kept."):
            if spelling in known:
                return cls(spelling, kept=True)
        raise UsageError(
            f"--by {name}: this output did not keep that field "
            f"(kept: {', '.join(known) or 'none'}).\n"
            f"Use {'one of those, or ' if known else ''}--by lang, "
            f"or score again with --keep {name}."
        )

    @property
    def column(self) -> str:
        return "kept" if self.kept else self.name

    def values(self, batch: pa.RecordBatch) -> pa.Array:
        column = batch[self.column]
        return pc.map_lookup(column, self.name, "first") if self.kept else column


LANGUAGE = Dimension("lang", kept=False)


def kept_fields(state: Manifest) -> list[str]:
    """The fields that some committed rows have, or with no rows, that some run asked for."""
    asked = {name for recipe in state.recipes.values() for name in recipe["keep"]}
    return sorted(state.kept_fields() if state.sources else asked)


@dataclass(frozen=True)
class Breakdown:
    """Every article is in one of `top`, `other` and `missing`. `distinct` is None if unknown."""

    field: Dimension
    top: dict[str, ArticleCounts]
    other: ArticleCounts
    missing: ArticleCounts
    distinct: int | None


class Grouper:
    """Sums by value. Past TRACKED values, rare ones are forgotten (Misra and Gries, 1982).

    Any value with over 1/TRACKED of the articles survives that, though perhaps with part of its
    sums. So if `overflowed`, call `recount` and add every batch again.
    """

    def __init__(self, field: Dimension) -> None:
        self.field = field
        self.overflowed = False
        self._recounting = False
        self._sums: dict[str, Numbers] = {}
        self._weights: Counter[str] = Counter()
        self._total, self._missing = np.zeros((2, WIDTH), np.int64)

    def add(self, batch: pa.RecordBatch, by_article: Numbers) -> None:
        encoded = self.field.values(batch).fill_null("").dictionary_encode()
        sums = np.zeros((len(encoded.dictionary), WIDTH), np.int64)
        np.add.at(sums, encoded.indices.to_numpy(), by_article)
        self._total += sums.sum(0)
        for value, row in zip(encoded.dictionary.to_pylist(), sums, strict=True):
            if not (key := _key(value)):
                self._missing += row
            elif key in self._sums or not self._recounting:
                self._sums[key] = self._sums.get(key, 0) + row
                self._weights[key] += int(row[0])
        if len(self._sums) > TRACKED and not self._recounting:
            self._forget_rare_values()

    def recount(self) -> None:
        self._recounting = True
        for sums in self._total, self._missing, *self._sums.values():
            sums.fill(0)

    def result(self) -> Breakdown:
        top = sorted(self._sums, key=lambda key: (-self._sums[key][0], key))[:SHOWN]
        other = self._total - self._missing - sum(self._sums[key] for key in top)
        return Breakdown(
            self.field,
            top={key: ArticleCounts.of(self._sums[key]) for key in top},
            other=ArticleCounts.of(other),
            missing=ArticleCounts.of(self._missing),
            distinct=None if self.overflowed else len(self._sums),
        )

    def _forget_rare_values(self) -> None:
        ranked = self._weights.most_common(TRACKED + 1)
        floor = ranked.pop()[1]
        self._weights = Counter({key: weight - floor for key, weight in ranked})
        self._sums = {key: self._sums[key] for key in self._weights}
        self.overflowed = True


def _key(value: str) -> str:
    """A kept field may be a whole body. Long values are cut, and told apart by a digest."""
    value = value.strip()
    return value if len(value) <= _KEY_CHARS else value[:_KEY_CHARS] + content_digest(value)
