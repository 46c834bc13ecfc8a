"""The source: turns units of work, such as input objects, into blocks of rows."""

import socket
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Protocol

import pyarrow as pa

from newsprism.models.errors import UsageError
from newsprism.models.text.cleaning import replace_surrogates
from newsprism.runtime import readers, storage
from newsprism.runtime.readers import Fields, Record, Reject
from newsprism.runtime.scoring import blocks
from newsprism.runtime.scoring.blocks import BlockRow
from newsprism.runtime.scoring.ledger import Ledger, Reading, watched
from newsprism.runtime.scoring.stored import Stored, fits
from newsprism.runtime.table import ids
from newsprism.runtime.table.erase import BLANK, names_any
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.schema import text_hash
from newsprism.runtime.table.staging import ERASED
from newsprism.runtime.table.summary import UnscoredFile

_SMALL_BYTES = 256 << 10
_FETCHED_AT_ONCE = 16
_EXPANSION = 3
_PLAIN = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt")
_MATCHED_AT_ONCE = 1024


@dataclass(frozen=True)
class Context:
    """What every read task of a run is told."""

    folder: OutputFolder
    run: str
    tasks: tuple[str, ...]
    erased: tuple[str, ...] = ()


class Unit(Protocol):
    """Rows that are committed together. Staged rows serve it again while its `key` is the same."""

    @property
    def name(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def is_small(self) -> bool: ...

    def rows(
        self, context: Context, stored: Stored, skip: int
    ) -> Iterable[BlockRow | UnscoredFile]:
        """Its rows with their `index`, the same every time. The first `skip` may be left out."""


# A unit, and the ranges of its rows that are staged already.
Share = tuple[Unit, Sequence[range]]


@dataclass(frozen=True, slots=True)
class Earlier:
    """The committed rows that an object may start from, and the tasks to do again for them.

    A row that an unchanged object lacks, as after a failure or a loss, is as old as `since`.
    """

    source: str
    files: tuple[str, ...]
    same_bytes: bool
    redo: frozenset[str]
    since: str | None


@dataclass(frozen=True, slots=True)
class Input:
    """An input object, or under --limit only its first `limit` rows."""

    obj: storage.StoredObject
    fields: Fields
    key: str
    earlier: Earlier | None = None
    limit: int | None = None

    @property
    def name(self) -> str:
        return self.obj.url

    @property
    def size(self) -> int:
        """Roughly the bytes of text to score."""
        size = self.obj.size * (1 if self.name.lower().endswith(_PLAIN) else _EXPANSION)
        return min(size, self.limit << 12) if self.limit else size

    @property
    def is_small(self) -> bool:
        return self.obj.size <= _SMALL_BYTES and not self.earlier and storage.is_s3(self.name)

    def items(self, skip: int = 0) -> Iterator[Record | Reject | UnscoredFile]:
        """If the object cannot be read to its end, the last item says why."""
        try:
            items = readers.read(self.obj, self.fields, skip=skip)
            yield from islice(items, self.limit and self.limit - skip)
        except Exception as error:
            unread = readers.Unread.of(self.name, error)
            yield UnscoredFile(self.name, self.obj.version, unread.reason, unread.message)

    def rows(
        self, context: Context, stored: Stored, skip: int
    ) -> Iterator[BlockRow | UnscoredFile]:
        earlier, erased = self.earlier, ids.erased(context.erased)
        items = self.items(0 if earlier else skip)  # matches are counted, so none is skipped
        find = earlier and stored.finder(earlier.source, earlier.files, earlier.same_bytes)
        while window := list(islice(items, _MATCHED_AT_ONCE if find else 16)):
            records = [item for item in window if isinstance(item, Record)]
            olds = iter(find(records) if find else [None] * len(records))
            for item in window:
                if isinstance(item, UnscoredFile):
                    yield item
                    continue
                origin = {"source": item.url, "position": item.position, "line": item.line}
                row = {"run": context.run, "index": item.position, **origin}
                if isinstance(item, Reject):
                    row |= {"reason": item.reason, "message": item.message, "excerpt": item.excerpt}
                    yield row | BLANK if len(erased) and names_any(item.excerpt, erased) else row
                    continue
                old, name = next(olds), replace_surrogates(item.article.id)
                if len(erased) and ids.among(ids.hashes([name]), erased)[0]:
                    yield row | {"reason": ERASED}
                else:
                    yield self._article(context, item, old, row)

    def _article(
        self, context: Context, record: Record, old: BlockRow | None, row: BlockRow
    ) -> BlockRow:
        article, asked = record.article, context.tasks
        new = {**blocks.name(article), "first_run": self.earlier and self.earlier.since}
        row = (old or new) | row | {"matched": old is not None}
        row |= {"kept": list(record.kept.items()), "text_hash": text_hash(article.body)}
        redo = self.earlier.redo if self.earlier else frozenset()
        has_roles = old is not None and old["sentences"] is not None
        has_comments = old is not None and old["comments"] is not None
        row["wants_comments"] = "comment" in asked and ("comment" in redo or not has_comments)
        if old and has_roles:
            profile = "profile" in redo or not fits(old, article)
        else:
            profile = "profile" in asked or row["wants_comments"]
            row["hide_roles"] = "profile" not in asked
        if profile:
            row["article"] = blocks.pack(article)
        elif old and not row["wants_comments"]:
            row["run"] = old["run"]
        return row


def read(
    shares: Sequence[Share], context: Context, ledger: Ledger, rows: int
) -> Iterator[pa.Table]:
    """The rows that are not staged yet, in blocks. The ledger hears how many each unit has."""
    first = shares[0][0].name
    with watched(ledger, ("read", first), f"reading the files from {first} on"):
        if not context.folder.exists():
            raise UsageError(
                f"a worker on {socket.gethostname()} cannot see {context.folder.url}.\n"
                "On several nodes, use s3:// or a folder that all of them mount."
            )
        block: list[BlockRow] = []
        readings: list[Reading] = []
        for (unit, staged), items in zip(shares, _opened(shares, context), strict=True):
            reading, ahead = Reading(unit.name, _skipped(staged)), list(reversed(staged))
            for item in items:
                if isinstance(item, UnscoredFile):
                    reading.problem = item
                    break
                reading.rows = max(reading.rows, (index := item["index"]) + 1)
                reading.matched += item.get("matched", False)
                while ahead and ahead[-1].stop <= index:
                    ahead.pop()
                if not (ahead and index in ahead[-1]):
                    block.append(item | {"unit": unit.name, "key": unit.key})
                if len(block) == rows:
                    ledger.report(readings)
                    yield blocks.block(block)
                    block, readings = [], []
            readings.append(reading)
        ledger.report(readings)
        yield blocks.block(block)


def _skipped(staged: Sequence[range]) -> int:
    return staged[0].stop if staged and not staged[0].start else 0


def _opened(
    shares: Sequence[Share], context: Context
) -> Iterator[Iterable[BlockRow | UnscoredFile]]:
    """A request to S3 takes longer than an article, so small objects are fetched side by side."""
    stored = Stored(context.folder)
    with ThreadPoolExecutor(_FETCHED_AT_ONCE) as pool:
        for small, group in groupby(shares, key=lambda share: share[0].is_small):
            unread = (unit.rows(context, stored, _skipped(staged)) for unit, staged in group)
            yield from pool.map(list, unread) if small else unread
