"""Tables that are already in memory, read by the same field rules as files."""

from collections.abc import Iterator, Mapping
from typing import Any

from newsprism.models.article import Article
from newsprism.models.errors import UsageError
from newsprism.runtime.readers.fields import Fields, columns_for
from newsprism.runtime.readers.records import BadRow, Record, Reject


def read_table(
    table: Any, fields: Fields | None = None, url: str = ""
) -> Iterator[Record | Reject]:
    """An item for each row of a pandas or Arrow table, or for each of some mappings."""
    fields = fields or Fields()
    for position, row in enumerate(_mappings(table)):
        try:
            if not isinstance(row, Mapping):
                raise BadRow("not_an_object", f"expected a mapping, not {type(row).__name__}")
            columns = columns_for(tuple(map(str, row)), fields)
            yield Record(url, position, position + 1, *columns.build(list(row.values())))
        except BadRow as error:
            yield error.reject(url, position, position + 1, str(row))


def to_articles(table: Any, fields: Fields | None = None) -> list[Article]:
    """The article of each row. The first row that is none raises UsageError."""
    articles = []
    for item in read_table(table, fields):
        if isinstance(item, Reject):
            raise UsageError(f"row {item.position}: {item.message}")
        articles.append(item.article)
    return articles


def _mappings(table: Any) -> Iterator[Any]:
    if hasattr(table, "to_pylist"):
        yield from table.to_pylist(maps_as_pydicts="lossy")
    elif hasattr(table, "notna"):
        for row in table.astype(object).where(table.notna(), None).to_dict("records"):
            yield {name: v.tolist() if hasattr(v, "tolist") else v for name, v in row.items()}
    else:
        yield from table
