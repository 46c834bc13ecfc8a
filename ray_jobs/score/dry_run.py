"""--dry-run: tries everything that a run needs on a sample, and changes nothing."""

import os
import tempfile
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.models.article import Article
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.score.capacity import Pool
from newsprism.ray_jobs.score.loading import Models
from newsprism.ray_jobs.score.plan import Plan, require_some_input
from newsprism.ray_jobs.score.request import Request
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields, Piece, Record
from newsprism.runtime.readers.discovery import file_type
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.problems import Problem, read_or_explain
from newsprism.runtime.table.staging import THREADS
from newsprism.runtime.table.summary import Estimate

_OBJECTS_CHECKED = 1000
_OBJECTS_MEASURED = 24
_BYTES_MEASURED = 2 << 20
_ARTICLES_TIMED = 64


def check_writable(folder: OutputFolder) -> None:
    if storage.is_s3(folder.url):
        probe = folder.state(f"probe-{uuid.uuid4().hex}")
        storage.write_bytes(probe, b"", if_absent=True)
        storage.delete(probe)
        return
    nearest = next(path for path in Path(folder.state()).parents if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write to {nearest}. Check the path and its permissions.")


def survey(plan: Plan, request: Request) -> tuple[int, list[Article]]:
    """Note the objects that cannot be read. Returns about how many rows remain, and a sample."""

    def first_item(obj: StoredObject) -> object:
        return next(read_or_explain(Piece.whole(obj), request.fields), None)

    with ThreadPoolExecutor(THREADS) as pool:
        for item in pool.map(first_item, _spread(plan.pending, _OBJECTS_CHECKED)):
            if isinstance(item, Problem):
                plan.give_up(item)
    objects = [obj for obj in plan.pending if obj.url not in plan.problems and obj.size]
    if not objects:
        require_some_input(plan)
        return 0, []
    # By size, so that the largest object, which may hold most of the rows, is always measured.
    chosen = _spread(sorted(objects, key=lambda obj: -obj.size), _OBJECTS_MEASURED)
    counts = [_estimate_rows(obj, request.fields) for obj in chosen]
    rows = round(sum(counts) * sum(o.size for o in objects) / sum(o.size for o in chosen))
    each = [_first_articles(obj, request.fields) for obj in chosen]
    sample = list(islice(filter(None, chain(*zip_longest(*each))), _ARTICLES_TIMED))
    return min(rows, request.limit or rows), sample


def estimate(
    objects: int, rows: int, sample: list[Article], models: Models, pool: Pool, timeout: float
) -> Estimate:
    seconds = pool.call(partial(_time, models, sample), timeout)
    return Estimate(objects, rows, pool.size, len(sample), seconds * rows / pool.size)


def _time(models: Models, sample: list[Article]) -> float:
    """Seconds for each article. One that raises would be a reject, and is no reason to stop."""
    analyzer = models.load()
    began = time.monotonic()
    try:
        analyzer.analyze(sample)
    except Exception:
        began = time.monotonic()
        for article in sample:
            with suppress(Exception):
                analyzer.analyze([article])
    return (time.monotonic() - began) / max(1, len(sample))


def _spread(objects: Sequence[StoredObject], count: int) -> Sequence[StoredObject]:
    return objects[:: max(1, -(-len(objects) // count))]


def _first_articles(obj: StoredObject, fields: Fields) -> list[Article]:
    items = islice(read_or_explain(Piece.whole(obj), fields), _ARTICLES_TIMED)
    articles = (item.article for item in items if isinstance(item, Record))
    return [article for article in articles if len(article.body) < _BYTES_MEASURED // 16]


def _estimate_rows(obj: StoredObject, fields: Fields) -> float:
    """Parquet's own count, or the rows in the object's first bytes, scaled to its size."""
    with storage.open_object(obj) as stream:
        if file_type(obj.url) == "parquet":
            with suppress(pa.ArrowException, OSError):
                return int(pq.ParquetFile(stream).metadata.num_rows)
            stream.seek(0)
        start = stream.read(_BYTES_MEASURED)
    with tempfile.NamedTemporaryFile(suffix="".join(Path(obj.url).suffixes[-2:])) as copy:
        copy.write(start)
        copy.flush()
        (cut,) = storage.list_objects(copy.name)
        items = read_or_explain(Piece.whole(cut), fields)
        return sum(not isinstance(item, Problem) for item in items) * obj.size / len(start)
