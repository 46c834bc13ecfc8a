"""The tables that an export can be: a row for each article, each sentence or each comment."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsprism.models.article import ROLES
from newsprism.runtime.table.export_types import KeptTypes, kept_columns

RowUnit = Literal["articles", "sentences", "comments"]

_BEFORE = ["id", "lang", "title"]
_AFTER = ["source", "position", "run", "text_hash"]
_MODELS = {"sentences": "profiler", "comments": "commenter"}
_REPEATED_BYTES = 4 << 20


def columns_for(rows: RowUnit) -> list[str] | None:
    """The stored columns that `shaped` needs."""
    return None if rows == "articles" else [*_BEFORE, *_AFTER, rows, "models", "kept"]


def shaped(table: pa.Table, rows: RowUnit, types: KeptTypes) -> Iterator[pa.Table]:
    """One or more tables, even for no rows. `types` names the kept fields; rejects have none."""
    kept = kept_columns(table, types)
    if rows == "articles":
        own = {name: table[name] for name in table.column_names if name != "kept"}
        yield pa.table(own | kept)
        return
    lists = table[rows].combine_chunks()
    owners = pc.list_parent_indices(lists).to_numpy()
    number = np.arange(len(owners)) - np.searchsorted(owners, owners)
    items = pa.table({rows.removesuffix("s"): number.astype(np.int32)} | _fields(lists.flatten()))
    after = {name: table[name] for name in _AFTER}
    after["model"] = pc.struct_field(table["models"], _MODELS[rows])
    articles = pa.table({name: table[name] for name in _BEFORE} | after | kept)
    order = [*_BEFORE, *items.column_names, *after, *kept]
    # An article's fields are repeated for each of its rows, and a kept one may be its whole body.
    step = _REPEATED_BYTES * len(table) // max(articles.nbytes, 1) + 1
    for start in range(0, max(len(items), 1), step):
        parts = articles.take(owners[start : start + step]), items.slice(start, step)
        columns = {name: part[name] for part in parts for name in part.column_names}
        yield pa.table(columns).select(order)


def _fields(items: pa.StructArray) -> dict[str, pa.Array]:
    fields = dict(zip(items.type.names, items.flatten(), strict=True))
    if (each := fields.pop("probabilities", None)) is not None:
        fields |= {f"p_{role}": pc.list_element(each, n) for n, role in enumerate(ROLES)}
    return fields
