"""The stages on a user's own Ray Dataset."""

import math
import uuid
import warnings
from dataclasses import replace
from functools import partial

import pyarrow as pa
import ray
import ray.data

from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.pipeline import add_stages
from newsprism.ray_jobs.score.stages import Setup
from newsprism.runtime import readers
from newsprism.runtime.cluster import is_private
from newsprism.runtime.readers import Fields, Record
from newsprism.runtime.scoring import blocks
from newsprism.runtime.scoring.ledger import Ledger
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.request import WorkerLimits
from newsprism.runtime.table.schema import ARTICLES, text_hash

_OWN = "input."
_RESULTS = [*ARTICLES.names[: ARTICLES.get_field_index("source")], "text_hash"]
_RETRIES = 5  # no ledger outlives a lazy dataset, so a row that kills its worker cannot be found


def analyze(
    dataset: ray.data.Dataset, fields: Fields, models: Models, cluster: Cluster
) -> ray.data.Dataset:
    tasks, limits = models.settings.tasks, WorkerLimits()
    stages = tuple(dict.fromkeys(("profile", *tasks)))
    workers = cluster.fit(ray.cluster_resources(), not is_private(), lambda message: None)
    layout = cluster.lay_out(models, stages, stages, workers, math.inf, limits)
    # The user's readers and writers need a CPU, so a pool starts small and Ray shares out the rest.
    for task, pool in layout.pools.items():
        if pool.cpus:
            alone = ray.cluster_resources().get("CPU") == 1
            layout.pools[task] = (
                replace(pool, least=1, most=1, cpus=0) if alone else replace(pool, least=1)
            )
    rows = layout.block_rows
    dataset = dataset.map_batches(
        partial(_enter, fields, tasks), batch_size=rows, batch_format="pyarrow"
    )
    dataset = dataset.repartition(target_num_rows_per_block=rows)
    with warnings.catch_warnings(action="ignore"):  # Ray has no other way yet to bound retries
        setup = Setup(models, Ledger(), rows, limits.hang_seconds)
        dataset = add_stages(dataset, setup, layout, max_task_retries=_RETRIES)
    return dataset.map_batches(_leave, batch_size=None, batch_format="pyarrow")


def _enter(fields: Fields, tasks: tuple[str, ...], table: pa.Table) -> pa.Table:
    rows, unit = [], uuid.uuid4().hex
    for item in readers.read_table(table, fields):
        row: blocks.BlockRow = {"unit": unit, "index": item.position}
        if isinstance(item, Record):
            article = item.article
            row |= blocks.name(article)
            row |= {"article": blocks.pack(article), "text_hash": text_hash(article.body)}
            row |= {"wants_comments": "comment" in tasks, "hide_roles": "profile" not in tasks}
        else:
            row |= {"reason": item.reason, "message": item.message}
        rows.append(row)
    block = blocks.block(rows)
    for field, column in zip(table.schema, table.columns, strict=True):
        block = block.append_column(field.with_name(_OWN + field.name), column)
    return block


def _leave(block: pa.Table) -> pa.Table:
    """The user's columns, then the results. Their `id` and `title` stay as they gave them."""
    own = {n.removeprefix(_OWN): block[n] for n in block.column_names if n.startswith(_OWN)}
    results = {name: block[name] for name in _RESULTS if name not in {"id", "title"} & own.keys()}
    results |= {"error": block["reason"], "error_message": block["message"]}
    return pa.table(
        {f"input_{n}" if n in results else n: column for n, column in own.items()} | results
    )
