"""Commits rows straight to an output folder, in any layout of files, with no models or Ray."""

import io
import json
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsprism.models.article import Comment, Result, Sentence
from newsprism.runtime import storage
from newsprism.runtime.table import manifest
from newsprism.runtime.table.folder import FORMAT_VERSION, OutputFolder
from newsprism.runtime.table.manifest import DataFile, Manifest, Source
from newsprism.runtime.table.schema import ARTICLES
from newsprism.runtime.table.summary import Summary

MODELS = {"profiler": "profiler@1", "commenter": "commenter@1", "guard": None}


def run_of(night):
    return f"202601{night:02}T020000Z-0000abcd"


def row(id, source="a", position=0, night=1, kept=None, **fields):
    result = Result(id, "en", "Ferry returns", models=MODELS)
    result.sentences = [
        Sentence("The ferry is back.", 0, 18, "main_event", 0.9, [0.9, *[0.0125] * 8], False, 0),
        Sentence(
            "Good, she said.", 19, 34, "evaluation", 0.2, [*[0.1] * 6, 0.2, 0.1, 0.1], True, 0
        ),
    ]
    result.comments = [Comment("Who pays?", 3, ["fare"], 0.5, [1], topic_name="cost")]
    origin = {"source": source, "position": position, "line": position + 1, "run": run_of(night)}
    more = {"kept": list((kept or {}).items()), "first_run": run_of(night)}
    return result.to_dict() | origin | more | fields


class Store:
    def __init__(self, output, keep=()):
        self.output, self.folder = str(output), OutputFolder(storage.normalize(output))
        self.state, self._recipe = Manifest(), _recipe(keep)
        marker = json.dumps({"format_version": FORMAT_VERSION})
        storage.write_bytes(self.folder.state("format.json"), marker.encode())

    def commit(self, *files, group_rows=3, **options):
        """Each file is a list of rows, sorted by source and position."""
        tables = (pa.Table.from_pylist(rows, ARTICLES) for rows in files)
        return self.commit_tables(tables, group_rows, **options)

    def commit_tables(self, tables, group_rows, remove=(), merging=False, night=None):
        """`merging` says that the sources' rows are the same as before. Returns the new paths."""
        number = self.state.number + 1
        change = Manifest(number=number, recipes={"r": self._recipe}, removed_files=list(remove))
        order = self.state.files[remove[0]].first[0] if merging else number
        for table in tables:
            name = f"{number:08}-0000abcd-{len(change.files):05}"
            path, data = f"articles/run_date=2026-01-01/{name}.parquet", io.BytesIO()
            pq.write_table(table, data, group_rows, compression="zstd")
            storage.write_bytes(self.folder.at(path), data.getvalue())
            rows = Counter(table["source"].to_pylist())
            first = order, table["source"][0].as_py(), table["position"][0].as_py()
            change.files[path] = DataFile(dict(rows), first)
            source = Source("v", "r", number, True, since=pc.max(table["first_run"]).as_py() or "")
            change.sources |= {} if merging else dict.fromkeys(rows, source)
        if night:
            run, started = run_of(night), f"2026-01-{night:02}T02:00:00+00:00"
            summary = Summary(self.output, run, started, MODELS, ["profile", "comment"], 0.01)
            earlier = self.state.summary["read"] if self.state.summary.get("run") == run else 0
            summary.read = summary.written = earlier + change.rows_by_source().total()
            change.summary = summary.to_dict()
        manifest.append(self.folder, self.state, change)
        storage.delete(map(self.folder.at, remove))
        return list(change.files)


def _recipe(keep):
    return {"tasks": ["profile", "comment"], "models": MODELS, "fields": {}, "keep": list(keep)}
