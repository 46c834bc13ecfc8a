"""Finds ids in committed files. It reads each file's ids once, since a file never changes."""

from collections.abc import Collection, Container

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.reader import parquet


class IdIndex:
    def __init__(self, folder: OutputFolder) -> None:
        self.folder = folder
        self._files: dict[str, tuple[pa.ChunkedArray, np.ndarray]] = {}

    def groups_with(self, path: str, wanted: Collection[str]) -> list[int]:
        """The numbers of the row groups that hold any. Raises one of GONE if the file has gone."""
        if (known := self._files.get(path)) is None:
            with parquet(self.folder.at(path)) as file:
                sizes = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
                known = file.read(["id"], use_threads=False)["id"], np.cumsum(sizes)
            self._files[path] = known
        ids, ends = known
        hits = np.flatnonzero(pc.is_in(ids, pa.array(wanted, pa.string())).to_numpy())
        return sorted(set(np.searchsorted(ends, hits, "right").tolist()))

    def keep_only(self, paths: Container[str]) -> None:
        self._files = {path: known for path, known in self._files.copy().items() if path in paths}
