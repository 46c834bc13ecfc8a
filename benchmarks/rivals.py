"""What `newsprism score --tasks profile` is compared with, each on two workers.

python -m benchmarks.rivals bare|datatrove|stock INPUT OUTPUT

It prints the articles scored, and the seconds from the first one's start to the last one's end.
"""

import json
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from newsprism.runtime import storage

WORKERS = 2
_BATCH_ARTICLES = 256
_STOCK_MODEL, _STOCK_BATCH = "distilbert/distilroberta-base", 32


def bare(source: str, output: str) -> tuple[int, float]:
    """The limit: the Analyzer alone, on articles that are in memory, and nothing written."""
    urls = sorted(obj.url for obj in storage.list_objects(source))
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(WORKERS) as pool:
        ready = manager.Barrier(WORKERS)
        shares = [(urls[rank::WORKERS], ready) for rank in range(WORKERS)]
        counts, seconds = zip(*pool.starmap(_bare, shares), strict=True)
    return sum(counts), sum(seconds) / WORKERS


def _bare(urls: list[str], ready: Any) -> tuple[int, float]:
    from newsprism import Article

    lines = (line for url in urls for line in storage.read_bytes(url).splitlines())
    articles = [Article.from_fields(json.loads(line)) for line in lines]
    analyzer = _analyzer()
    ready.wait()
    began = time.time()
    for start in range(0, len(articles), _BATCH_ARTICLES):
        analyzer.analyze(articles[start : start + _BATCH_ARTICLES])
    return len(articles), time.time() - began


def datatrove(source: str, output: str) -> tuple[int, float]:
    """Its reader, our Analyzer, and its Parquet writer with our schema."""
    import pyarrow as pa
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import ParquetWriter
    from fsspec.implementations.arrow import ArrowFSWrapper
    from pyarrow.fs import FileSystem

    from newsprism.runtime.table.schema import ARTICLES

    def folder(url: str) -> tuple[str, Any]:
        system, path = FileSystem.from_uri(url)
        return path, ArrowFSWrapper(system)

    schema = pa.schema(list(ARTICLES)[: ARTICLES.get_field_index("source")])
    with tempfile.TemporaryDirectory() as logs:
        steps = [
            JsonlReader(folder(source), text_key="body"),
            partial(_datatrove_step, logs),
            ParquetWriter(folder(output), compression="zstd", schema=schema, adapter=_as_row),
        ]
        LocalPipelineExecutor(steps, tasks=WORKERS, workers=WORKERS, logging_dir=logs).run()
        counts, starts = zip(
            *(json.loads(p.read_text()) for p in Path(logs).glob("*.mark")), strict=True
        )
        ends = [path.stat().st_mtime for path in Path(logs, "completions").iterdir()]
    return sum(counts), max(ends) - min(starts)


def _datatrove_step(logs: str, data: Iterator[Any], rank: int = 0, _: int = 1) -> Iterator[Any]:
    analyzer, count = _analyzer(), 0
    began = time.time()
    while batch := list(islice(data, _BATCH_ARTICLES)):
        rows = [
            {"id": each.id, "title": each.metadata["title"], "body": each.text} for each in batch
        ]
        for document, result in zip(batch, analyzer.analyze(rows), strict=True):
            document.metadata = result.to_dict()
            yield document
        count += len(batch)
    Path(logs, f"{rank}.mark").write_text(json.dumps([count, began]))


def _as_row(_: Any, document: Any) -> dict[str, Any]:
    return document.metadata


def stock(source: str, output: str) -> tuple[int, float]:
    """Ray Data's documented batch inference, with a sentence classifier of nine labels."""
    from newsprism.runtime.cluster import connect

    with connect(workers=WORKERS):
        import ray.data

        pool = ray.data.ActorPoolStrategy(size=WORKERS, max_tasks_in_flight_per_actor=1)
        sentences = ray.data.read_json(source).flat_map(_sentences).repartition(8 * WORKERS)
        labelled = sentences.map_batches(
            _Classifier, batch_size=_STOCK_BATCH, compute=pool, num_cpus=1
        )
        labelled.write_parquet(output)
        rows = ray.data.read_parquet(output).take_all()
    seconds = max(row["ended"] for row in rows) - min(row["began"] for row in rows)
    return len({row["id"] for row in rows}), seconds


def _sentences(row: dict[str, Any]) -> list[dict[str, str]]:
    from newsprism.models.text.sentences import split_sentences

    return [{"id": row["id"], "text": row["body"][a:b]} for a, b in split_sentences(row["body"])]


class _Classifier:
    def __init__(self) -> None:
        import transformers

        from newsprism.runtime.process import use_threads

        use_threads(1)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            _STOCK_MODEL, num_labels=9, local_files_only=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(_STOCK_MODEL, local_files_only=True)
        self._pipeline = transformers.pipeline("text-classification", model, tokenizer=tokenizer)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        began, size = time.time(), len(batch["text"])
        # One sentence at a time is the pipeline's default, and on a CPU it spares the padding.
        labels = [found["label"] for found in self._pipeline(list(batch["text"]), truncation=True)]
        return {**batch, "role": labels, "began": [began] * size, "ended": [time.time()] * size}


def _analyzer() -> Any:
    from newsprism import Analyzer
    from newsprism.runtime.process import settle, use_threads

    use_threads(1)
    analyzer = Analyzer(tasks=["profile"])
    analyzer.load()
    settle()
    return analyzer


if __name__ == "__main__":
    rival = {"bare": bare, "datatrove": datatrove, "stock": stock}[sys.argv[1]]
    print(json.dumps(rival(*sys.argv[2:])))
