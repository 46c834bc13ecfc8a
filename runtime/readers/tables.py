"""Tables that are already in memory, read by the same field rules as files."""

from collections.abc import Iterator, Mapping
from typing import Any

from newsprism.models.article import Article
from newsprism.models.errors import UsageError
from newsprism.runtime.readers.fields import Fields
from newsprism.runtime.readers.reader import items
from newsprism.runtime.readers.records import Record, Reject, Row


def read_table(
    table: Any, fields: Fields | None = None, url: str = ""
) -> Iterator[Record | Reject]:
    """An item for each row of a pandas or Arrow table, or for each of some mappings."""
    fields = fields or Fields()
    if hasattr(table, "to_pylist"):
        from newsprism.runtime.readers.arrow_format import batch_rows

        batches = table.to_batches() if hasattr(table, "to_batches") else [table]
        return items(url, batch_rows(batches, fields), fields)
    rows = _frame_rows(table) if hasattr(table, "notna") else table
    rows = ({str(k): v for k, v in r.items()} if isinstance(r, Mapping) else r for r in rows)
    return items(url, (Row.of(line, row) for line, row in enumerate(rows, 1)), fields)


def to_articles(table: Any, fields: Fields | None = None) -> list[Article]:
    """The article of each row. The first row that is none raises UsageError."""
    articles = []
    for item in read_table(table, fields):
        if isinstance(item, Reject):
            raise UsageError(f"row {item.position}: {item.message}")
        articles.append(item.article)
    return articles


def _frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = frame.reset_index()
    for row in frame.astype(object).where(frame.notna(), None).to_dict("records"):
        yield {name: v.tolist() if hasattr(v, "tolist") else v for name, v in row.items()}
