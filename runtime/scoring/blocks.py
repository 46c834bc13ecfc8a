"""The Arrow block that articles travel in, from the source through the stages to the sink."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa

from newsprism.models.article import Article
from newsprism.models.text.cleaning import replace_surrogates
from newsprism.runtime.table.staging import PART

BlockRow = dict[str, Any]

# Bytes, since the input may hold half a character, which the profiler warns of and Arrow refuses.
_ARTICLE = pa.struct(
    {
        f.name: pa.list_(pa.binary()) if f.name == "sentences" else pa.binary()
        for f in fields(Article)
    }
)
# A row has its `article` while it needs roles. With `hide_roles`, they serve its comments alone.
# With `keep_earlier`, its comments stay if it gets no new ones.
_FLAGS = ("wants_comments", "hide_roles", "keep_earlier")
BLOCK = pa.schema([*PART, ("article", _ARTICLE), *((flag, pa.bool_()) for flag in _FLAGS)])


def block(rows: Sequence[BlockRow]) -> pa.Table:
    return pa.Table.from_pylist(rows, BLOCK)


def name(article: Article) -> dict[str, str]:
    """The id and the title, as they are stored."""
    return {"id": replace_surrogates(article.id), "title": replace_surrogates(article.title)}


def pack(article: Article) -> BlockRow:
    return {name: _convert(value) for name, value in vars(article).items()}


def unpack(packed: BlockRow) -> Article:
    return Article(**{name: _convert(value) for name, value in packed.items()})


def update(table: pa.Table, rows: Sequence[int], columns: Mapping[str, Any]) -> pa.Table:
    """The table, with these values in these rows, which are in rising order."""
    order = np.arange(len(table))
    order[list(rows)] = len(table) + np.arange(len(rows))
    for name, values in columns.items() if rows else ():
        field = table.schema.field(name)
        column = values if isinstance(values, pa.Array) else pa.array(values, field.type)
        if len(rows) < len(table):
            column = pa.chunked_array([*table[name].chunks, column]).take(order)
        table = table.set_column(table.schema.get_field_index(name), field, column)
    return table


def _convert(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_convert, value))
    if isinstance(value, str):
        return value.encode("utf-8", "surrogatepass")
    return None if value is None else value.decode("utf-8", "surrogatepass")
