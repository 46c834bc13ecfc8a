"""Counts what staged files really hold, for the check before a commit and for the summary."""

import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsprism.runtime.storage.local import explained
from newsprism.runtime.table.folder import Kind

COLUMNS: dict[Kind, list[str]] = {
    "articles": [
        "source",
        "position",
        "id",
        "lang",
        "withheld",
        "sentences.list.element.role",
        "warnings.list.element.code",
    ],
    "rejects": ["source", "position", "reason"],
}
_BUCKETS = 64


class Tally:
    """Threads may share one. Ids are counted through their hashes, in buckets on disk."""

    def __init__(self, scratch: Path) -> None:
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._scratch = scratch
        self._lock = threading.Lock()

    def add(self, kind: Kind, table: pa.Table) -> None:
        """Count a table of this kind's COLUMNS."""
        if kind == "rejects":
            columns = {"reject_reasons": table["reason"]}
        else:
            columns = {
                "languages": table["lang"],
                "withheld_reasons": table["withheld"],
                "roles": pc.struct_field(pc.list_flatten(table["sentences"]), "role"),
                "warnings": pc.struct_field(pc.list_flatten(table["warnings"]), "code"),
            }
        with self._lock:
            for name, column in columns.items():
                self.counts[name].update(count_values(column))
            if kind == "articles":
                self._note_ids(table["id"].to_pylist())

    def repeated_ids(self) -> int:
        """How many rows have an id that an earlier row has too."""
        buckets = (np.fromfile(path, np.int64) for path in self._scratch.iterdir())
        return sum(len(hashes) - len(np.unique(hashes)) for hashes in buckets)

    def _note_ids(self, ids: list[str]) -> None:
        hashes = np.fromiter(map(hash, ids), np.int64, len(ids))
        buckets = hashes % _BUCKETS
        with explained("write", str(self._scratch)):
            for bucket in np.unique(buckets):
                with (self._scratch / str(bucket)).open("ab") as file:
                    file.write(hashes[buckets == bucket].tobytes())


@contextmanager
def new_tally() -> Iterator[Tally]:
    with tempfile.TemporaryDirectory(prefix="newsprism-ids-") as scratch:
        yield Tally(Path(scratch))


def count_values(column: pa.ChunkedArray) -> dict[str, int]:
    return {row["values"]: row["counts"] for row in column.drop_null().value_counts().to_pylist()}
