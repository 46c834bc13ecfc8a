"""Turns staged parts into committed files: check, place, write the manifest, then sweep.

A crash before the manifest leaves files that no manifest names, and a crash after it leaves
superseded ones. Readers of the manifests see neither, and the next sweep deletes both.
"""

import shutil
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsprism.models.errors import NewsprismError
from newsprism.runtime import storage
from newsprism.runtime.table import manifest, schema, staging
from newsprism.runtime.table.folder import KINDS, Kind, OutputFolder, data_path
from newsprism.runtime.table.manifest import DataFile, Manifest, Overtaken
from newsprism.runtime.table.reader import open_file
from newsprism.runtime.table.staging import Receipt
from newsprism.runtime.table.tally import COLUMNS, Tally, count_values


@dataclass(frozen=True)
class _Addition:
    """A file that waits in the staging area for its place among the data files."""

    url: str
    kind: str
    date: str
    file: DataFile


class Commit:
    """Collects one run's changes to `state`, and then makes them all at once."""

    def __init__(self, folder: OutputFolder, state: Manifest, run: str, date: str) -> None:
        self.change = Manifest(number=state.number + 1)
        self._folder, self._state, self._run, self._date = folder, state, run, date
        self._additions: list[_Addition] = []

    def add(
        self, parts: Sequence[tuple[Receipt, set[str]]], read: Mapping[str, int], tally: Tally
    ) -> Counter[str]:
        """Take these sources' rows from each part, and return the number of rows of each kind.

        Raises unless, for every source, the files hold as many rows as were `read`.
        """
        files = [(receipt, kind, sources) for receipt, sources in parts for kind in receipt.kinds]
        with ThreadPoolExecutor(staging.THREADS) as pool:
            inspected = pool.map(lambda file: self._inspect(tally, *file), files)
            added = [addition for addition in inspected if addition]
        by_kind: Counter[str] = Counter()
        by_source: Counter[str] = Counter()
        for addition in added:
            by_source.update(addition.file.rows)
            by_kind[addition.kind] += sum(addition.file.rows.values())
        for source, count in read.items():
            if by_source[source] != count:
                self._discard([receipt for receipt, sources in parts if source in sources])
                raise NewsprismError(
                    f"{count:,} rows were read from {source}, but {by_source[source]:,} were "
                    "written or rejected. Nothing was committed. Run the command again."
                )
        self._additions += added
        return by_kind

    def remove(self, sources: set[str], lost_files: set[str]) -> None:
        """Drop these sources' committed rows. A file that they share with others is rewritten."""
        files = self._state.files
        touched = {path for path, file in files.items() if not sources.isdisjoint(file.rows)}

        def remainder(path: str) -> _Addition | None:
            if not (rows := {s: n for s, n in files[path].rows.items() if s not in sources}):
                return None
            kind, partition, _ = path.split("/")
            url = self._rewrite(self._folder.at(path), rows)
            return _Addition(url, kind, partition.split("=")[1], DataFile(rows, files[path].first))

        with ThreadPoolExecutor(staging.THREADS) as pool:
            self._additions += filter(None, pool.map(remainder, sorted(touched - lost_files)))
        self.change.removed_files += sorted(touched | lost_files)

    def finish(self) -> None:
        """Place the files and write the manifest, which `state` then includes."""
        self._add_empty_files()
        number, copies = self.change.number, {}
        for index, new in enumerate(self._additions):
            path = data_path(new.kind, new.date, number, f"{self._run[-8:]}-{index:05}")
            self.change.files[path] = new.file
            copies[self._folder.at(path)] = new.url
        try:
            with ThreadPoolExecutor(staging.THREADS) as pool:
                list(pool.map(storage.copy, copies.values(), copies))
        except BaseException:
            self._withdraw(copies)
            raise
        try:
            manifest.append(self._folder, self._state, self.change)
        except Overtaken:  # after any other error, the manifest may have been written
            self._withdraw(copies)
            raise

    def _inspect(
        self, tally: Tally, receipt: Receipt, kind: Kind, sources: set[str]
    ) -> _Addition | None:
        url = self._folder.at(receipt.path(kind))
        if (obj := storage.stat(url)) is None:
            raise NewsprismError(f"{url} was deleted during the run. Run the command again.")
        try:
            with storage.open_object(obj) as stream:
                whole = pq.ParquetFile(stream).read(COLUMNS[kind], use_threads=False)
        except (pa.ArrowException, OSError) as error:
            self._discard([receipt])
            raise NewsprismError(f"{url} is damaged ({error}). Run the command again.") from error
        table = whole.filter(pc.field("source").isin(list(sources)))
        if not len(table):
            return None
        tally.add(kind, table)
        if len(table) < len(whole):
            url = self._rewrite(url, sources)
        first = (self.change.number, table["source"][0].as_py(), table["position"][0].as_py())
        return _Addition(url, kind, self._date, DataFile(count_values(table["source"]), first))

    def _rewrite(self, url: str, sources: Collection[str]) -> str:
        old = open_file(url)
        new = schema.FileWriter(old.schema_arrow)
        wanted = pc.field("source").isin(list(sources))
        for group in range(old.num_row_groups):
            new.add(old.read_row_group(group, use_threads=False).filter(wanted))
        return self._stage(new.finish())

    def _add_empty_files(self) -> None:
        """Parquet readers fail on a folder with no file, so a table with no rows gets one."""
        remaining = self._state.files.keys() - self.change.removed_files
        present = {path.partition("/")[0] for path in remaining} | {a.kind for a in self._additions}
        for kind in KINDS:
            if kind not in present:
                url = self._stage(schema.FileWriter(schema.SCHEMAS[kind]).finish())
                empty = DataFile({}, (self.change.number, "", 0))
                self._additions.append(_Addition(url, kind, self._date, empty))

    def _stage(self, data: bytes) -> str:
        area = staging.area(self._folder, self.change.number, self._run)
        url = self._folder.at(staging.new_part(self._folder, area))
        storage.write_bytes(url, data)
        return url

    def _discard(self, receipts: list[Receipt]) -> None:
        storage.delete(self._folder.at(receipt.path("json")) for receipt in receipts)

    def _withdraw(self, urls: Collection[str]) -> None:
        with suppress(storage.StorageError):  # the next sweep will
            storage.delete(urls)


def sweep(folder: OutputFolder, state: Manifest, spare: Sequence[Receipt]) -> None:
    """Delete the files that `state` leaves useless, but for the `spare` staged parts.

    A file is named for the one manifest that may add it. If that manifest exists and `state`
    lacks the file, no later manifest can have it, so even a run that is out of date may sweep.
    """
    data = folder.data_files()
    dead = [p for p, number in data.items() if number <= state.number and p not in state.files]
    storage.delete(map(folder.at, dead))

    root = folder.state("staging")
    parts = {folder.at(receipt.part) for receipt in spare}

    def closed(url: str) -> bool:
        number = url.removeprefix(f"{root}/")[:8]
        return number.isdecimal() and int(number) <= state.number

    staged = [obj.url for obj in folder.list_under(root) if closed(obj.url)]
    useless = [url for url in staged if url.rpartition(".")[0] not in parts]
    storage.delete(useless)

    if not storage.is_s3(folder.url):
        for area in Path(root).glob("*"):
            if closed(str(area)) and not any(part.startswith(f"{area}/") for part in parts):
                shutil.rmtree(area, ignore_errors=True)
        for partition in {Path(folder.at(path)).parent for path in dead}:
            with suppress(OSError):  # it still has files
                partition.rmdir()
