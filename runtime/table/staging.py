"""Scored rows that wait for a commit, and the receipts that let any later run reuse them.

A worker writes a part's Parquet files and then its receipt, all under new names. A receipt says
which rows of which object versions the part holds. Parts may overlap, as when a worker that was
given up for dead goes on writing: only parts that join end to end are ever used.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from newsprism.runtime import storage
from newsprism.runtime.table.folder import FORMAT_VERSION, Kind, OutputFolder

THREADS = 8


@dataclass(frozen=True, slots=True)
class Span:
    """Rows `start` to `stop` of one lane: every `lanes`-th row of a piece, from row `lane` on.

    The lane's last span gives `total`, the number of rows in the whole piece.
    """

    source: str
    version: str
    piece: str
    lane: int
    lanes: int
    start: int
    stop: int
    total: int | None = None


@dataclass(frozen=True, slots=True)
class Receipt:
    """`part` is the path that its files share. It has at most one span for each source."""

    part: str
    run: str
    recipe: str
    kinds: list[Kind]
    spans: list[Span]
    format_version: int = FORMAT_VERSION

    def path(self, suffix: str) -> str:
        return f"{self.part}.{suffix}"


@dataclass(frozen=True, slots=True)
class Chain:
    """Parts that hold a lane's rows up to `stop`, each once. With a `total`, that is all."""

    receipts: list[Receipt]
    stop: int
    total: int | None


Link = tuple[Span, Receipt]
PieceKey = tuple[str, str, str]  # source, version, piece

_JSON = TypeAdapter(Receipt)


def area(folder: OutputFolder, number: int, run: str) -> str:
    """Where one run stages its work for manifest `number`."""
    return folder.state("staging", f"{number:08}-{run}")


def new_part(folder: OutputFolder, url: str) -> str:
    return folder.relative(storage.join(url, uuid.uuid4().hex))


def save(folder: OutputFolder, receipt: Receipt, files: Mapping[Kind, bytes]) -> None:
    for kind, data in files.items():
        storage.write_bytes(folder.at(receipt.path(kind)), data)
    storage.write_bytes(folder.at(receipt.path("json")), _JSON.dump_json(receipt))


def receipts(folder: OutputFolder, url: str | None = None) -> list[Receipt]:
    """The receipts under `url`, or all. One that is unreadable or lacks a file is left out."""
    urls = {obj.url for obj in folder.list_under(url or folder.state("staging"))}

    def read(url: str) -> Receipt | None:
        try:
            receipt = _JSON.validate_json(storage.read_bytes(url))
        except (storage.NotFound, ValidationError):
            return None
        whole = all(folder.at(receipt.path(kind)) in urls for kind in receipt.kinds)
        return receipt if whole and receipt.format_version == FORMAT_VERSION else None

    with ThreadPoolExecutor(THREADS) as pool:
        found = pool.map(read, sorted(url for url in urls if url.endswith(".json")))
        return [receipt for receipt in found if receipt]


def follow(links: Iterable[Link], start: int = 0) -> Chain:
    """The chain of one lane's spans that reaches furthest from row `start`."""
    arrivals: dict[int, Link | None] = {start: None}
    last: Link | None = None
    for link in sorted(links, key=lambda link: (link[0].start, link[0].stop)):
        span = link[0]
        if span.start in arrivals:
            if span.total is not None:
                last = link
                break
            arrivals.setdefault(span.stop, link)
    if (last := last or arrivals[max(arrivals)]) is None:
        return Chain([], start, None)
    chain = [last]
    while earlier := arrivals[chain[-1][0].start]:
        chain.append(earlier)
    return Chain([receipt for _, receipt in reversed(chain)], last[0].stop, last[0].total)


def coverage(found: Iterable[Receipt], recipe: str) -> dict[PieceKey, list[Chain]]:
    """For each piece that has staged rows, a chain for each of its lanes."""
    links: dict[tuple[PieceKey, int], dict[int, list[Link]]] = defaultdict(dict)
    for receipt in found:
        if receipt.recipe == recipe:
            for span in receipt.spans:
                lanes = links[(span.source, span.version, span.piece), span.lanes]
                lanes.setdefault(span.lane, []).append((span, receipt))
    best: dict[PieceKey, list[Chain]] = {}
    for (piece, count), lanes in links.items():
        chains = [follow(lanes.get(lane, ())) for lane in range(count)]
        best[piece] = max(best.get(piece, chains), chains, key=_progress)
    return best


def _progress(chains: list[Chain]) -> tuple[bool, int]:
    return all(chain.total is not None for chain in chains), sum(chain.stop for chain in chains)
