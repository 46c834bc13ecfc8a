"""Counts rejects by reason, and keeps an example of each."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

COLUMNS = ["reason", "source", "line", "message"]


@dataclass
class Reason:
    """`source`, `line` and `message` are those of one row with this reason."""

    reason: str
    source: str
    line: int
    message: str
    rows: int = 0


def count_reasons(batches: Iterable[pa.RecordBatch]) -> list[Reason]:
    """The commonest first."""
    reasons: dict[str, Reason] = {}
    for batch in batches:
        for counted in batch["reason"].value_counts().to_pylist():
            if (name := counted["values"]) not in reasons:
                first = pc.index(batch["reason"], name).as_py()
                reasons[name] = Reason(**batch.slice(first, 1).to_pylist()[0])
            reasons[name].rows += counted["counts"]
    return sorted(reasons.values(), key=lambda reason: (-reason.rows, reason.reason))
