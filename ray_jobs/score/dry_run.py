"""--dry-run: tries everything that a run needs on a sample, and changes nothing."""

import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from newsprism.models.article import Article
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.ray_jobs.score.plan import ScoringPlan
from newsprism.ray_jobs.score.probe import OBJECTS_CHECKED, require_some_input, spread
from newsprism.ray_jobs.score.source import Input
from newsprism.runtime import storage
from newsprism.runtime.readers import Record
from newsprism.runtime.readers.discovery import file_type
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.staging import THREADS
from newsprism.runtime.table.summary import UnscoredFile

_OBJECTS_MEASURED = 24
_BYTES_MEASURED = 2 << 20
_ARTICLES_TIMED, _LEAST_TIMED, _SECONDS_TIMED = 64, 4, 40


def check_writable(folder: OutputFolder) -> None:
    if storage.is_s3(folder.url):
        storage.require_conditional_writes(folder.state())
        return
    nearest = next(path for path in Path(folder.state()).parents if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write to {nearest}. Check the path and its permissions.")


def survey(plan: ScoringPlan, models: Models) -> tuple[int, list[Article]]:
    """Note the objects that cannot be read. Returns about how many rows remain, and a sample."""
    with ThreadPoolExecutor(THREADS) as pool:
        firsts = pool.map(
            lambda unit: next(unit.items(), None), spread(plan.pending, OBJECTS_CHECKED)
        )
        plan.problems += [item for item in firsts if isinstance(item, UnscoredFile)]
    failed = {problem.source for problem in plan.problems}
    plan.pending = [unit for unit in plan.pending if unit.name not in failed]
    if not (units := [unit for unit in plan.pending if unit.obj.size]):
        require_some_input(plan)
        return 0, []
    # By size, so that the largest object, which may hold most of the rows, is always measured.
    chosen = spread(sorted(units, key=lambda unit: -unit.obj.size), _OBJECTS_MEASURED)
    scale = sum(unit.obj.size for unit in units) / sum(unit.obj.size for unit in chosen)
    sample = filter(None, chain(*zip_longest(*map(_first_articles, chosen))))
    seconds = sum(models.seconds[task] for task in models.settings.tasks)
    timed = min(max(int(_SECONDS_TIMED / seconds), _LEAST_TIMED), _ARTICLES_TIMED)
    return round(scale * sum(map(_estimate_rows, chosen))), list(islice(sample, timed))


def rehearse(models: Models, sample: list[Article], device: str) -> tuple[float, Counter[str]]:
    """The seconds that the sample takes, and what it asks of an LLM. No endpoint is called."""
    analyzer, settings = models.load(device=device), models.settings
    began, usage = time.monotonic(), Counter[str]()

    def score(articles: list[Article]) -> None:
        try:
            results = analyzer.profile(articles)
            if settings.calls_endpoint:
                usage.update(analyzer.estimate_usage(results))
            elif "comment" in settings.tasks:
                analyzer.comment(results)
                usage.update(analyzer.take_usage())
        except NewsprismError:
            raise
        except Exception:  # a row that raises would be a reject, and is no reason to stop
            for article in articles if articles[1:] else ():
                score([article])

    score(sample)
    return time.monotonic() - began, usage


def _first_articles(unit: Input) -> list[Article]:
    items = islice(unit.items(), _ARTICLES_TIMED)
    articles = (item.article for item in items if isinstance(item, Record))
    return [article for article in articles if len(article.body) < _BYTES_MEASURED // 16]


def _estimate_rows(unit: Input) -> float:
    """Parquet's own count, or the rows in the object's first bytes, scaled to its size."""
    with storage.open_object(obj := unit.obj) as stream:
        if file_type(obj.url) == "parquet":
            with suppress(pa.ArrowException, OSError):
                return int(pq.ParquetFile(stream).metadata.num_rows)
            stream.seek(0)
        start = stream.read(_BYTES_MEASURED)
    with tempfile.NamedTemporaryFile(suffix="".join(Path(obj.url).suffixes[-2:])) as copy:
        copy.write(start)
        copy.flush()
        (cut,) = storage.list_objects(copy.name)
        items = replace(unit, obj=cut).items()
        return sum(not isinstance(item, UnscoredFile) for item in items) * obj.size / len(start)
