"""The Ray Data pipeline: source, profile, comment, sink."""

import math
import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
import ray
import ray.data

from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score import source
from newsprism.ray_jobs.score.capacity import ROW_BYTES, Flow, Layout
from newsprism.ray_jobs.score.quiet import quiet_ray
from newsprism.ray_jobs.score.stages import STAGES, Setup
from newsprism.runtime.cluster import is_private, off_the_head
from newsprism.runtime.scoring.ledger import MAX_DEATHS, Ledger, reported
from newsprism.runtime.table import staging

_WORKERS_PER_READER = 8
_READER_BYTES = 128 << 20
_QUEUED_BYTES = 16 << 20  # for each worker


def add_stages(
    dataset: ray.data.Dataset,
    setup: Setup,
    layout: Layout,
    sink: Callable[[pa.Table], pa.Table] | None = None,
    **options: Any,
) -> ray.data.Dataset:
    """Blocks in, and blocks with results out. Each stage has its own pool and resources.

    The last stage's actors are also the `sink`: one thread saves while another scores.
    """
    for task, pool in layout.pools.items():
        own, settings = setup.models, setup.models.settings
        if pool.calls > 1:  # the limit on open calls is for the whole run
            share = settings.llm_concurrency // pool.most
            own = replace(own, settings=replace(settings, llm_concurrency=share))
        then = sink if task == list(layout.pools)[-1] else None
        threads = max(pool.calls, 2 if then else 1)
        dataset = dataset.map_batches(
            STAGES[task],
            fn_constructor_args=(replace(setup, models=own), "cuda" if pool.gpus else "cpu", then),
            # Ray refuses a GPU stage that has no batch size.
            batch_size=layout.block_rows if pool.calls > 1 or pool.gpus else None,
            batch_format="pyarrow",
            udf_modifying_row_count=False,
            compute=ray.data.ActorPoolStrategy(
                min_size=pool.least,
                max_size=pool.most,
                max_tasks_in_flight_per_actor=pool.calls + 1,
                max_concurrent_calls_per_actor=threads,
                enable_true_multi_threading=threads > 1,
            ),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            label_selector=off_the_head(),
            **options,
        )
    return dataset


def run(flow: Flow, tasks: list[bytes], layout: Layout, ledger: Ledger, own: Ledger) -> str:
    """Stage these tasks' rows, and return Ray Data's statistics. `own` hears of each part."""
    context, rows = flow.context, layout.block_rows

    def read(batch: pa.Table) -> Iterator[pa.Table]:
        yield from source.read(pickle.loads(batch["task"][0].as_py()), context, ledger, rows)

    def save(block: pa.Table) -> pa.Table:
        """A row for each row, so that the statistics count them. The first has the receipt."""
        with reported(ledger):
            receipt = pickle.dumps(staging.save(context.folder, context.run, block))
        return pa.table({"receipt": [receipt, *[None] * (len(block) - 1)]})

    with quiet_ray():
        _configure(ray.data.DataContext.get_current(), layout)
        dataset = ray.data.from_arrow([pa.table({"task": [task]}) for task in tasks]).map_batches(
            read,
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.TaskPoolStrategy(size=math.ceil(layout.workers / _WORKERS_PER_READER)),
            num_cpus=0,  # reading is light, and must find room on nodes that a pool has filled
            memory=_READER_BYTES,
            label_selector=off_the_head(),
        )
        setup = Setup(flow.models, ledger, rows, flow.limits.hang_seconds, flow.expected)
        dataset = add_stages(dataset, setup, layout, save)
        try:
            batches: Any = dataset.iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            )
            for batch in batches:
                for receipt in batch["receipt"].drop_null().to_pylist() if len(batch) else ():
                    own.saved(pickle.loads(receipt))
        except Exception as error:
            cause = (str(error).strip() or repr(error)).splitlines()[-1][-500:]
            own.fail(NewsprismError(f"the Ray job failed: {cause}\nRun it again to resume."))
            return ""
        return dataset.stats()


def _configure(context: ray.data.DataContext, layout: Layout) -> None:
    context.max_consecutive_actor_init_deaths = MAX_DEATHS
    context.execution_no_progress_timeout_s = -1  # the driver watches, and knows more
    context.target_max_block_size = layout.block_rows * ROW_BYTES
    context.target_min_block_size = 1
    context.autoscaling_config.actor_pool_util_upscaling_threshold = 1.0
    if is_private():  # on a cluster, a limit would also hold the autoscaler back
        queued = (4 + layout.workers) * _QUEUED_BYTES
        limits = ray.data.ExecutionResources.for_limits(object_store_memory=queued)
        context.execution_options.resource_limits = limits
