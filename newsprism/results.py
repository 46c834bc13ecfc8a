"""Stored results from Python: what `newsprism export` does."""

import os
from collections.abc import Iterator
from typing import Any

from newsprism.runtime.table.export import as_rows
from newsprism.runtime.table.export_plan import select
from newsprism.runtime.table.folder import OutputFolder


def read_results(
    output: str | os.PathLike[str], rejects: bool = False, *, latest: bool = False
) -> Iterator[dict[str, Any]]:
    """Stream an output folder's committed rows, or its rejects. Safe while a run is writing.

    Each row is a result's fields, where it came from, and `kept`. With `latest`, each id has one
    row: that whose text reached the output last.
    """
    selection, _ = select(OutputFolder.named(output), rejects, latest)
    return as_rows(selection.tables())
