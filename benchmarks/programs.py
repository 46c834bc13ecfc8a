"""Users' programs, for benchmarks.speed. It runs this file with each release's own Python.

python -P programs.py python|dataset|datatrove INPUT OUTPUT SETTINGS_AS_JSON

It prints the articles scored, and the seconds that they took once it was ready.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import newsprism

_BATCH_ARTICLES = 256


def python(source: str, output: str, settings: dict[str, Any]) -> tuple[int, float]:
    """One process, with the articles in memory and nothing written."""
    lines = (line for path in Path(source).iterdir() for line in path.read_bytes().splitlines())
    rows, analyzer = list(map(json.loads, lines)), newsprism.Analyzer(**settings)
    analyzer.load()
    began, starts = time.time(), range(0, len(rows), _BATCH_ARTICLES)
    count = sum(len(analyzer.analyze(rows[at : at + _BATCH_ARTICLES])) for at in starts)
    return count, time.time() - began


def dataset(source: str, output: str, settings: dict[str, Any]) -> tuple[int, float]:
    """Ray's own reader and writer. Its seconds include the workers' start."""
    import pyarrow.dataset

    from newsprism.runtime.cluster import connect, cores

    with connect():
        import ray.data

        began = time.time()
        articles = ray.data.read_json(source)
        newsprism.analyze_dataset(articles, workers=cores(), **settings).write_parquet(output)
        seconds = time.time() - began
    return pyarrow.dataset.dataset(output).count_rows(), seconds


def datatrove(source: str, output: str, settings: dict[str, Any]) -> tuple[int, float]:
    """Its reader, our Analyzer, and its Parquet writer with our schema: a worker for each core."""
    import pyarrow as pa
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import ParquetWriter

    from newsprism.runtime.cluster import cores
    from newsprism.runtime.table.schema import ARTICLES

    os.environ["OMP_NUM_THREADS"] = "1"
    schema = pa.schema(list(ARTICLES)[: ARTICLES.get_field_index("source")])
    with tempfile.TemporaryDirectory() as logs:
        steps = [
            JsonlReader(source, text_key="body"),
            partial(_datatrove_step, logs, settings),
            ParquetWriter(output, compression="zstd", schema=schema, adapter=_as_row),
        ]
        LocalPipelineExecutor(steps, tasks=cores(), workers=cores(), logging_dir=logs).run()
        marks = (json.loads(path.read_text()) for path in Path(logs).glob("*.mark"))
        counts, starts = zip(*marks, strict=True)
        ends = [path.stat().st_mtime for path in Path(logs, "completions").iterdir()]
    return sum(counts), max(ends) - min(starts)


def _datatrove_step(
    logs: str, settings: dict[str, Any], data: Iterator[Any], rank: int = 0, _: int = 1
) -> Iterator[Any]:
    from newsprism.runtime.process import settle, use_threads

    use_threads(1)
    analyzer, count = newsprism.Analyzer(**settings), 0
    analyzer.load()
    settle()
    began = time.time()
    while batch := list(islice(data, _BATCH_ARTICLES)):
        rows = [{"id": d.id, "title": d.metadata["title"], "body": d.text} for d in batch]
        for document, result in zip(batch, analyzer.analyze(rows), strict=True):
            document.metadata = result.to_dict()
            yield document
        count += len(batch)
    Path(logs, f"{rank}.mark").write_text(json.dumps([count, began]))


def _as_row(_: Any, document: Any) -> dict[str, Any]:
    return document.metadata


if __name__ == "__main__":
    name, source, output, settings = sys.argv[1:]
    program = {"python": python, "dataset": dataset, "datatrove": datatrove}[name]
    print(json.dumps(program(source, output, json.loads(settings))))
