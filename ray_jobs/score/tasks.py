"""Packs the rows that are still to be scored into tasks that keep every worker busy."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.plan import Section
from newsprism.ray_jobs.score.request import Request
from newsprism.runtime.table.staging import Chain, PieceKey

# Each lane parses its whole piece, and parsing costs a few thousandths of what scoring does.
MAX_LANES = 32

_OBJECT_BYTES = 1 << 10  # opening an object is work too
_ROW_BYTES = 4 << 10
_EXPANSION = 3
_PACKED = (".gz", ".gzip", ".zst", ".zstd", ".parquet")
# A task is worth its overhead from about a second's text. Only the default profiler, without
# comments, is known to be quick.
_LEAST_IF_SLOW, _LEAST_IF_QUICK = 32 << 10, 256 << 10


@dataclass(frozen=True, slots=True)
class Share:
    """Every `lanes`-th row of a section, from row `lane` on. The first `done` are staged."""

    section: Section
    lane: int = 0
    lanes: int = 1
    done: int = 0

    @property
    def size(self) -> int:
        return _size(self.section) // self.lanes


@dataclass(frozen=True, slots=True)
class Task:
    """Shares of different objects, in the order of their names."""

    index: int
    shares: tuple[Share, ...]

    @property
    def size(self) -> int:
        return sum(share.size for share in self.shares)


def unfinished(
    sections: Iterable[Section], staged: Mapping[PieceKey, list[Chain]]
) -> list[Section]:
    def finished(chains: list[Chain] | None) -> bool:
        return chains is not None and all(chain.total is not None for chain in chains)

    return [section for section in sections if not finished(staged.get(section.key))]


def pack(
    sections: list[Section], staged: Mapping[PieceKey, list[Chain]], workers: int, request: Request
) -> list[Task]:
    """Tasks shrink with the work that remains, so that the workers end together.

    Small objects are bundled, and a section that is too large is dealt out in lanes. That needs
    no seeking, so it also spreads one compressed file.
    """
    quick = request.settings.models == {"profiler": Settings.profiler}
    least = _LEAST_IF_QUICK if quick else _LEAST_IF_SLOW
    remaining = sum(map(_size, sections))
    groups: list[list[Share]] = []
    room = 0.0
    for section in sections:
        fair = max(least, remaining / (2 * workers))
        remaining -= _size(section)
        for share in _shares(section, staged.get(section.key), fair, workers):
            if share.size > room or groups[-1][-1].section.key[0] == section.key[0]:
                groups.append([])
                room = min(fair, request.limits.piece_bytes)
            groups[-1].append(share)
            room -= share.size
    return [Task(index, tuple(shares)) for index, shares in enumerate(groups)]


def _shares(section: Section, chains: list[Chain] | None, fair: float, workers: int) -> list[Share]:
    if chains:  # a section that is under way keeps its lanes
        lanes = [(lane, chain) for lane, chain in enumerate(chains) if chain.total is None]
        return [Share(section, lane, len(chains), chain.stop) for lane, chain in lanes]
    count = min(math.ceil(_size(section) / fair), workers, MAX_LANES)
    return [Share(section, lane, count) for lane in range(count)]


def _size(section: Section) -> int:
    """Roughly the bytes of text to score."""
    piece = section.piece
    size = piece.size * (_EXPANSION if piece.obj.url.lower().endswith(_PACKED) else 1)
    return _OBJECT_BYTES + (min(size, section.limit * _ROW_BYTES) if section.limit else size)
