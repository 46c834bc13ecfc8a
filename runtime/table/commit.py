"""Changes an output: announce a commit, write its files, create its manifest, then delete.

A crash before the manifest leaves files that no manifest names, and a crash after it leaves
superseded ones. Readers of the manifests see neither, and the next writer deletes both.
"""

import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from newsprism.runtime import storage
from newsprism.runtime.table import files, lease, manifest
from newsprism.runtime.table.audit import audit
from newsprism.runtime.table.folder import FORMAT_VERSION, TABLE_KINDS, OutputFolder, kind_of
from newsprism.runtime.table.manifest import DataFile, Manifest

T = TypeVar("T")

STAMP = "%Y%m%dT%H%M%SZ"
SMALL_BYTES = 32 << 20


def in_threads(calls: Iterable[Callable[[], T]]) -> Iterator[T]:
    with ThreadPoolExecutor(2) as pool:  # each may hold a file in memory
        yield from pool.map(lambda call: call(), calls)


class Committer:
    """The one process that may change an output. `execute` runs the work on files, in order."""

    def __init__(self, folder: OutputFolder, check: Callable[[], None]) -> None:
        self.folder, self.check, self.state = folder, check, manifest.load(folder)
        self.audit = audit(folder, self.state)
        self.execute: Callable[[Iterable[Callable[[], Any]]], Iterator[Any]] = in_threads
        self.in_use: Callable[[str], bool] = lambda path: False
        self._superseded: set[str] = set()
        # Names of runs decide which text is the latest, so they rise whatever the clocks say.
        self.began = datetime.now(UTC)
        if last := self.state.summary.get("run"):
            then = datetime.strptime(last.partition("-")[0], STAMP).replace(tzinfo=UTC)
            self.began = max(self.began, then + timedelta(seconds=1))
        self.run = f"{self.began:{STAMP}}-{uuid.uuid4().hex[:8]}"

    @contextmanager
    def commit(self) -> Iterator["Commit"]:
        """Make the block's changes all at once, or none of them."""
        self.check()
        folder, commit = self.folder, Commit(self)
        if folder.version() < FORMAT_VERSION:
            folder.mark()
        intent = folder.state("staging", f"{commit.change.number:08}-{self.run}", "intent")
        storage.write_bytes(intent, b"files are being written for this commit\n")
        try:
            yield commit
            commit.keep_schemas()
            self.check()
        except BaseException:
            commit.withdraw()
            raise
        try:
            manifest.append(folder, self.state, commit.change)
        except manifest.Overtaken:  # after any other error, the manifest may have been written
            commit.withdraw()
            raise
        _delete([intent])
        self._superseded.update(commit.change.removed_files)
        self.sweep()

    def sweep(self) -> None:
        """Delete the superseded files that no worker may still have to read."""
        dead = {path for path in self._superseded if not self.in_use(path)}
        _delete(map(self.folder.at, dead))
        self._superseded -= dead

    def recover(self) -> None:
        """Clear up after a crash. A dead commit's files may go only once its number is used."""
        self._superseded.update(self.audit.litter)
        if self.audit.intents:
            with self.commit() as commit:
                commit.change.abandoned = sorted(set(self.audit.intents.values()))
            _delete(self.audit.intents)
        self.sweep()
        if not storage.is_s3(self.folder.url):
            for root in (*map(self.folder.at, TABLE_KINDS), self.folder.state("staging")):
                _delete(map(str, Path(root).rglob(".*.newsprism-unfinished")))

    def merge_small_files(self, to_the_last: bool) -> None:
        """Join the current run's small files: those that make a large one, or all but one."""
        while self.state.unfinished:
            small = self.small_files(self.state.files)
            groups = [group for paths in small for group in self._groups(paths, to_the_last)]
            if not groups and not to_the_last:
                return
            with self.commit() as commit:
                commit.rewrite([(group, files.in_order) for group in groups])
                if to_the_last:
                    commit.end_run()

    def small_files(self, held: Mapping[str, DataFile], since: int = 0) -> list[list[str]]:
        """For each table, in the order of their rows."""
        since = since or self.state.unfinished
        own = (p for p, f in held.items() if f.first[0] >= since and (f.size or 0) < SMALL_BYTES)
        paths = sorted(own, key=lambda path: held[path].first)
        return [[path for path in paths if kind_of(path) == kind] for kind in TABLE_KINDS]

    def _groups(self, paths: list[str], to_the_last: bool) -> Iterator[list[str]]:
        group, size = [], 0
        for path in paths:
            group.append(path)
            size += self.state.files[path].size or 0
            if size >= 1.125 * SMALL_BYTES:  # together they compress a little better
                yield group
                group, size = [], 0
        if to_the_last and len(group) > 1:
            yield group


class Commit:
    """Collects the changes for one manifest."""

    def __init__(self, writer: Committer) -> None:
        state = writer.state
        self.change = Manifest(number=state.number + 1, unfinished=state.unfinished)
        self._writer, self._state, self._paths = writer, state, list[str]()
        state.files |= (measured := writer.audit.measured.copy())
        self.change.files = measured
        writer.audit.measured.clear()

    @property
    def held(self) -> dict[str, DataFile]:
        """The output's files, as they will be."""
        removed = set(self.change.removed_files)
        return {
            p: f for p, f in (self._state.files | self.change.files).items() if p not in removed
        }

    def new_path(self, kind: str, beside: str | None = None) -> str:
        """A data file is named for the one manifest that may add it, and for its run."""
        writer = self._writer
        date = beside.split("/")[1] if beside else f"run_date={writer.began:%Y-%m-%d}"
        name = f"{self.change.number:08}-{writer.run[-8:]}-{len(self._paths):05}"
        self._paths.append(f"{kind}/{date}/{name}.parquet")
        return self._paths[-1]

    def add(self, written: Mapping[str, DataFile | None]) -> None:
        self.change.files |= {path: file for path, file in written.items() if file}

    def remove(self, paths: Collection[str]) -> None:
        self.change.removed_files += paths
        for path in paths:
            self.change.files.pop(path, None)

    def rewrite(self, edits: Sequence[tuple[Sequence[str], files.Edit]]) -> list[str]:
        """Replace each group of files by one that holds its edited rows. Returns the new paths."""
        held, folder = self._state.files, self._writer.folder
        paths = [self.new_path(kind_of(old[0]), beside=max(old)) for old, _ in edits]
        calls = (
            partial(files.rewrite, folder, old, new, held[old[0]].first[0], edit)
            for new, (old, edit) in zip(paths, edits, strict=True)
        )
        for new, (old, _), file in zip(paths, edits, self._writer.execute(calls), strict=True):
            mark = held[old[0]].commented if len(old) == 1 else ""
            self.add({new: file and replace(file, commented=mark)})
            self.remove(old)
        return paths

    def drop_rows(self, sources: set[str]) -> None:
        """Remove these sources' committed rows. A file that they share is rewritten."""
        edits: list[tuple[Sequence[str], files.Edit]] = []
        for path, file in self._state.files.items() if sources else ():
            if (going := sources.intersection(file.rows)) and len(going) < len(file.rows):
                edits.append(([path], partial(files.without_sources, going)))
            elif going:
                self.remove([path])
        self.rewrite(edits)

    def renumber(self, sources: Iterable[str]) -> None:
        """Tell readers and staged work that these sources' rows have changed."""
        known, number = self._state.sources, self.change.number
        self.change.sources |= {name: replace(known[name], number=number) for name in sources}

    def end_run(self) -> None:
        """Make this the run's last commit, unless it leaves small files to merge."""
        if all(
            len(paths) < 2
            for paths in self._writer.small_files(self._with_rows(), self.change.unfinished)
        ):
            self.change.unfinished = 0

    def keep_schemas(self) -> None:
        """Parquet readers fail on a folder with no file, so a table with no rows has one."""
        held, filled = self.held, set(map(kind_of, self._with_rows()))
        self.remove([p for p, file in held.items() if not file.rows and kind_of(p) in filled])
        for kind in set(TABLE_KINDS) - set(map(kind_of, held)):
            path = self.new_path(kind)
            self.add({path: files.NewFile(self._writer.folder, path, 0).save(even_empty=True)})

    def withdraw(self) -> None:
        with suppress(storage.StorageError):  # the next writer will
            _delete(map(self._writer.folder.at, self._paths))

    def _with_rows(self) -> dict[str, DataFile]:
        return {path: file for path, file in self.held.items() if file.rows}


@contextmanager
def writing(folder: OutputFolder, say: Callable[[str], None]) -> Iterator[Committer]:
    """Hold an output, or make one, for the length of the block."""
    vacant = folder.vacant()
    storage.require_conditional_writes(folder.state())
    if vacant:
        folder.mark()
    with lease.hold(folder, uuid.uuid4().hex, say) as held:
        writer = Committer(folder, held.check)
        writer.recover()
        yield writer


def _delete(urls: Iterable[str]) -> None:
    storage.delete(urls := list(urls))
    for parent in {Path(url).parent for url in urls if not storage.is_s3(url)}:
        with suppress(OSError):  # it still has files
            parent.rmdir()
