"""A task's rows, in order, each under the name by which the ledger knows it."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

from newsprism.ray_jobs.score.ledger import Row
from newsprism.ray_jobs.score.tasks import Share
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields, Record, Reject
from newsprism.runtime.table.problems import Problem, read_or_explain

_Items = Iterator[Record | Reject | Problem]

_OPENED_AHEAD = 8
_SMALL_BYTES = 256 << 10


class Entry(NamedTuple):
    """A share's row, or after its last one the number of rows in the whole section."""

    row: Row
    item: Record | Reject | int


def entries(
    shares: Mapping[int, Share], fields: Fields, problems: list[Problem]
) -> Iterator[Entry]:
    """The rows that are not staged yet. An object that fails is added to `problems`."""
    for (index, share), items in zip(shares.items(), _opened(shares, fields), strict=True):
        number, seen, limit = share.done, _passed(share), share.section.limit
        for item in islice(items, None if limit is None else limit - seen):
            if isinstance(item, Problem):
                problems.append(item)
                break
            if seen % share.lanes == share.lane:
                yield Entry((index, number), item)
                number += 1
            seen += 1
        else:
            yield Entry((index, number), seen)


def _passed(share: Share) -> int:
    """The section's rows up to and including the share's last staged one."""
    return (share.done - 1) * share.lanes + share.lane + 1 if share.done else 0


def _opened(shares: Mapping[int, Share], fields: Fields) -> Iterator[_Items]:
    """Each share's items. A request to S3 takes longer than an article, so they are overlapped."""

    def begin(items: _Items) -> _Items:
        return chain(list(islice(items, 1)), items)

    def result(waiting: _Items | Future[_Items]) -> _Items:
        return waiting.result() if isinstance(waiting, Future) else waiting

    window: deque[_Items | Future[_Items]] = deque()
    with ThreadPoolExecutor(_OPENED_AHEAD) as pool:
        for share in shares.values():
            piece = share.section.piece
            items = read_or_explain(piece, fields, skip=_passed(share))
            early = piece.obj.size <= _SMALL_BYTES and storage.is_s3(piece.obj.url)
            window.append(pool.submit(begin, items) if early else items)
            if len(window) > _OPENED_AHEAD:
                yield result(window.popleft())
        yield from map(result, window)
