"""Scored rows that wait for a commit, and the receipts that let any later run reuse them.

A part is one block, as Arrow, and its receipt is written after it. Parts may overlap, as when Ray
repeats a task: `cover` takes each row from one of them.
"""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from newsprism.models.errors import NewsprismError
from newsprism.runtime import storage
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.schema import ARTICLES, REJECTS

THREADS = 8
ERASED = "erased"
# Causes that may pass, so that the next run tries the row again.
PASSING = frozenset({"worker_died", "model_timeout", "out_of_memory"})
# A row with a `reason` is a reject, or ERASED. `index` numbers the rows of one `unit` of work.
PART = pa.unify_schemas(
    [ARTICLES, REJECTS, pa.schema({"unit": pa.string(), "key": pa.string(), "index": pa.int64()})]
)


@dataclass(slots=True)
class Span:
    """Rows `start` to `stop` of a unit, which lie in `part` from row `offset` on.

    `key` stands for all that they were made from. `gaps` says why some are no article.
    """

    part: str
    offset: int
    unit: str
    key: str
    start: int
    stop: int
    row_bytes: int
    gaps: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.stop - self.start

    def cut(self, start: int, stop: int) -> "Span":
        if (start, stop) == (self.start, self.stop):
            return self
        gaps = {index: reason for index, reason in self.gaps.items() if start <= index < stop}
        offset = self.offset + start - self.start
        return replace(self, offset=offset, start=start, stop=stop, gaps=gaps)


@dataclass(frozen=True, slots=True)
class Receipt:
    part: str  # starts with the run's name
    size: int
    spans: list[Span]


_JSON = TypeAdapter(Receipt)


def save(folder: OutputFolder, run: str, block: pa.Table) -> Receipt:
    table, sink = block.select(PART.names), pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    data, part = sink.getvalue().to_pybytes(), f"{run}.{uuid.uuid4().hex}"
    spans: list[Span] = []
    columns = (table[name].to_pylist() for name in ("unit", "key", "index", "reason"))
    for offset, (unit, key, index, reason) in enumerate(zip(*columns, strict=True)):
        if not spans or (spans[-1].unit, spans[-1].stop) != (unit, index):
            spans.append(Span(part, offset, unit, key, index, index, len(data) // len(table) + 1))
        spans[-1].stop += 1
        if reason:
            spans[-1].gaps[index] = reason
    receipt = Receipt(part, len(data), spans)
    storage.write_bytes(_url(folder, part, "arrow"), data)
    storage.write_bytes(_url(folder, part, "json"), _JSON.dump_json(receipt))
    return receipt


def receipts(folder: OutputFolder) -> list[Receipt]:
    """Every receipt that can be read, and whose part is whole."""
    sizes = {obj.url: obj.size for obj in folder.list_under(folder.state("staging", "parts"))}

    def read(url: str) -> Receipt | None:
        try:
            receipt = _JSON.validate_json(storage.read_bytes(url))
        except (storage.NotFound, ValidationError):
            return None
        return receipt if sizes.get(_url(folder, receipt.part, "arrow")) == receipt.size else None

    with ThreadPoolExecutor(THREADS) as pool:
        return list(filter(None, pool.map(read, (url for url in sizes if url.endswith(".json")))))


def cover(spans: Iterable[Span], total: int) -> list[Span]:
    """These spans of one unit, in order, and cut so that they hold no row twice or past `total`."""
    chosen, end = [], 0
    for span in sorted(spans, key=lambda span: span.start):
        if (start := max(span.start, end)) < (stop := min(span.stop, total)):
            chosen.append(span.cut(start, end := stop))
    return chosen


def rows(folder: OutputFolder, spans: Sequence[Span]) -> Iterator[pa.Table]:
    """The rows of these spans, whose parts must fit in memory while they are compressed."""
    runs: list[tuple[str, int, int]] = []
    for span in spans:  # many tiny objects share a part, and become one slice of it
        joins = runs and runs[-1][::2] == (span.part, span.offset)
        start = runs.pop()[1] if joins else span.offset
        runs.append((span.part, start, span.offset + len(span)))
    parts = list(dict.fromkeys(span.part for span in spans))
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            fetched = pool.map(storage.read_bytes, (_url(folder, part, "arrow") for part in parts))
            data = dict(zip(parts, fetched, strict=True))
        options = pa.ipc.IpcReadOptions(use_threads=False)
        for part, start, stop in runs:
            yield pa.ipc.open_stream(data[part], options=options).read_all()[start:stop]
    except (storage.NotFound, pa.ArrowException, OSError) as error:
        if not isinstance(error, storage.NotFound):
            discard(folder, [part])
        raise NewsprismError(
            f"saved work in {folder.url} is gone or damaged ({error}). Run the command again."
        ) from error


def discard(folder: OutputFolder, parts: Iterable[str]) -> None:
    storage.delete(_url(folder, part, suffix) for part in parts for suffix in ("json", "arrow"))


def keep_only(folder: OutputFolder, parts: Iterable[str]) -> None:
    wanted = {_url(folder, part, suffix) for part in parts for suffix in ("json", "arrow")}
    staged = folder.list_under(folder.state("staging", "parts"))
    storage.delete(obj.url for obj in staged if obj.url not in wanted)


def _url(folder: OutputFolder, part: str, suffix: str) -> str:
    return folder.state("staging", "parts", f"{part}.{suffix}")
