"""An input folder and an output folder, on disk or in a bucket, and ways to look at them."""

import io
import itertools
import json
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from newsprism import read_results
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.comment import comment
from newsprism.ray_jobs.score.job import ScoringJob
from newsprism.runtime import storage
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.scoring.request import Request, WorkerLimits
from newsprism.runtime.table.erase import erase
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder
from tests.scoring.stand_ins import Inline, Killed, stand_in

# Small blocks, so that a few dozen rows take every path that a corpus does.
SMALL = WorkerLimits(block_rows=8)
FORMAT_1 = Path(__file__).with_name("format_1")
PROFILE = Settings(tasks=("profile",))


def ids(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def jsonl(names, pad=0, **bodies):
    rows = (
        {"id": name, "body": bodies.get(name, f"The ferry {name} is back." + " So." * pad)}
        for name in names
    )
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


class Site:
    def __init__(self, root):
        self.root = str(root)
        self.input, self.output = storage.join(root, "in"), storage.join(root, "out")
        self.folder = OutputFolder(self.output)
        self.scored, self.commented = [], []

    def put(self, name, data):
        url = storage.join(self.input, name)
        storage.write_bytes(url, data)
        return url

    def remove(self, name):
        storage.delete(storage.join(self.input, name))

    def score(self, inputs=None, *, engine=None, version="1", before=None, limits=None, **options):
        """Run the job with the stand-in. `scored` and `commented` then have the ids that it saw."""
        settings = options.setdefault("settings", Settings())
        models = options.pop("models", None) or self._models(settings, version, before)
        limits = replace(SMALL, **limits or {})
        request = Request(tuple(inputs or [self.input]), self.output, limits=limits, **options)
        return ScoringJob(request, models, engine or Inline(), Progress(quiet=True)).run()

    def comment(self, ids=(), where=(), before=None, **settings):
        models = self._models(Settings(tasks=("comment",), **settings), "1", before)
        filters = Filters.parse(ids, None, where)
        return comment(self.folder, filters, models, Inline(), Progress(quiet=True), SMALL)

    def erase(self, ids=(), where=()):
        return erase(self.folder, Filters.parse(ids, None, where), lambda found: None, print)

    def _models(self, settings, version, before):
        self.scored, self.commented = [], []

        def note(task, articles):
            if before:
                before(articles)
            seen = self.scored if task == "profile" else self.commented
            seen.extend(article.id for article in articles)

        return stand_in(settings, version, before=note)

    def column(self, name):
        return {row["id"]: row[name] for row in self.rows()}

    def contents(self):
        """Every stored byte that a change would show in."""
        urls = (url for url in self.files("") if not url.endswith(("/lock", "/summary.json")))
        return {url: storage.read_bytes(url) for url in urls}

    def rows(self, rejects=False):
        return list(read_results(self.output, rejects))

    def ids(self):
        return [row["id"] for row in self.rows()]

    def files(self, folder):
        return [obj.url for obj in storage.list_objects(storage.join(self.output, folder))]

    def plain_rows(self, kind="articles"):
        """What a Parquet reader sees that knows nothing of manifests."""
        tables = (pq.read_table(io.BytesIO(storage.read_bytes(url))) for url in self.files(kind))
        return [row for table in tables for row in table.to_pylist()]

    def assert_holds(self, names, rejects=0):
        """Each of these ids is there once, for both kinds of reader, and nothing is left over."""
        assert Counter(self.ids()) == Counter(names)
        assert Counter(row["id"] for row in self.plain_rows()) == Counter(names)
        assert len(self.rows(rejects=True)) == len(self.plain_rows("rejects")) == rejects
        assert self.files("_newsprism/staging") == []


@contextmanager
def dying_at(step, monkeypatch):
    writes = itertools.count()

    def mortal(function):
        def call(*arguments, **options):
            if next(writes) >= step:  # and it stays dead, so no clean-up runs
                raise Killed
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch, suppress(Killed):
        patch.setattr(storage, "write_bytes", mortal(storage.write_bytes))
        patch.setattr(storage, "delete", mortal(storage.delete))
        yield


def crash(site, block, **options):
    counter = itertools.count()

    def before(_):
        if next(counter) == block:
            raise Killed

    with pytest.raises(Killed):
        site.score(before=before, settings=PROFILE, **options)
