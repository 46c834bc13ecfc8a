"""`newsprism comment`: comments for rows that are stored already."""

from functools import partial
from typing import Annotated

from typer import Exit, Option

from newsprism.cli import filters, options
from newsprism.cli.stopping import resumable
from newsprism.models.settings import Settings


@options.with_settings("profiler", tasks="comment")
def comment(
    settings: Settings,
    output: filters.Output,
    id: filters.Id = None,
    ids: filters.Ids = None,
    where: filters.Where = None,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
    address: options.Address = None,
    workers: options.Workers = None,
    gpus_per_worker: options.GpusPerWorker = 0.0,
) -> None:
    """Add comments to the chosen rows of an output folder. It needs no input files."""
    from newsprism.ray_jobs.score import comment as job
    from newsprism.ray_jobs.score.capacity import Cluster
    from newsprism.ray_jobs.score.loading import Models
    from newsprism.ray_jobs.score.opening import open_ray
    from newsprism.ray_jobs.score.progress import Progress
    from newsprism.runtime import storage
    from newsprism.runtime.table.filters import Filters
    from newsprism.runtime.table.folder import OutputFolder

    folder, chosen = OutputFolder(storage.normalize(output)), Filters.parse(id, ids, where)
    cluster = Cluster(address, workers, gpus_per_worker)
    with resumable():
        summary = job.comment(
            folder, chosen, Models.from_settings(settings), partial(open_ray, cluster), Progress()
        )
    print(summary.to_json() if json else summary)
    raise Exit(summary.exit_code)
