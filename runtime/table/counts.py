"""Counts what a table holds, for the summary."""

from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.compute as pc


class RunCounts(defaultdict[str, Counter[str]]):
    """Counts by value, under the names of the summary's fields."""

    def __init__(self, *_: object) -> None:  # pickle passes the factory again
        super().__init__(Counter)

    def add(self, articles: pa.Table) -> None:
        columns = {
            "languages": articles["lang"],
            "withheld_reasons": articles["withheld"],
            "roles": pc.struct_field(pc.list_flatten(articles["sentences"]), "role"),
            "warnings": pc.struct_field(pc.list_flatten(articles["warnings"]), "code"),
        }
        for name, column in columns.items():
            self[name].update(count_values(column))


def count_values(column: pa.ChunkedArray) -> dict[str, int]:
    return {row["values"]: row["counts"] for row in column.drop_null().value_counts().to_pylist()}
