"""The rows that a worker has scored since it last saved."""

import time
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from newsprism.ray_jobs.score.tasks import Share
from newsprism.runtime.table import schema, staging
from newsprism.runtime.table.folder import Kind, OutputFolder
from newsprism.runtime.table.staging import Receipt, Span


class Part:
    """Collects rows and the spans that they came from, and stages them together."""

    def __init__(self, folder: OutputFolder, url: str, run: str, recipe: str) -> None:
        self._folder, self._url, self._run, self._recipe = folder, url, run, recipe
        self._writers: dict[Kind, schema.FileWriter] = {}
        self._spans: dict[str, Span] = {}
        self._began = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def size(self) -> int:
        return sum(writer.decoded_bytes for writer in self._writers.values())

    def add(self, kind: Kind, tables: Sequence[pa.Table]) -> None:
        for table in tables:
            if kind not in self._writers:
                self._writers[kind] = schema.FileWriter(schema.SCHEMAS[kind])
            self._writers[kind].add(table)

    def cover(self, share: Share, stop: int, total: int | None = None, rows: int = 1) -> None:
        """The part now holds the share's rows up to `stop`, of which `rows` are new."""
        source = share.section.piece.obj.url
        if span := self._spans.get(source):
            self._spans[source] = replace(span, stop=stop, total=total)
        else:
            lane = (share.lane, share.lanes)
            self._spans[source] = Span(*share.section.key, *lane, stop - rows, stop, total)

    def save(self) -> None:
        if self._spans:
            files = {kind: writer.finish() for kind, writer in self._writers.items()}
            part = staging.new_part(self._folder, self._url)
            receipt = Receipt(part, self._run, self._recipe, list(files), [*self._spans.values()])
            staging.save(self._folder, receipt, files)
        self._writers, self._spans, self._began = {}, {}, time.monotonic()
