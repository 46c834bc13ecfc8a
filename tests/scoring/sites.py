"""An input folder and an output folder, on disk or in a bucket, and ways to look at them."""

import io
import json
from collections import Counter
from dataclasses import replace

import pyarrow.parquet as pq

from newsprism import read_results
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.job import Job
from newsprism.ray_jobs.score.progress import Progress
from newsprism.ray_jobs.score.request import Limits, Request
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields
from tests.scoring.stand_ins import InProcess, stand_in

# Small parts and pieces, so that a few dozen rows take every path that a corpus does.
SMALL = Limits(save_seconds=0, batch_rows=8, piece_bytes=4096)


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
        self.scored = []

    def put(self, name, data):
        url = storage.join(self.input, name)
        storage.write_bytes(url, data)
        return url

    def remove(self, name):
        storage.delete(storage.join(self.input, name))

    def score(self, inputs=None, *, pool=None, version="1", before=None, limits=None, **options):
        """Run the job with the stand-in. `scored` then has the ids that went into the model."""
        self.scored = []

        def note(articles):
            if before:
                before(articles)
            self.scored += [article.id for article in articles]

        models = options.pop("models", None) or stand_in(version, before=note)
        options.setdefault("settings", Settings())
        options.setdefault("fields", Fields())
        limits = replace(SMALL, **limits or {})
        request = Request(tuple(inputs or [self.input]), self.output, limits=limits, **options)
        return Job(request, models, pool or InProcess(), Progress(quiet=True)).run()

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
