"""`newsprism comment`: comments for rows that are stored already."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from newsprism.cli import options
from newsprism.cli.stopping import resumable
from newsprism.models.settings import Settings

if TYPE_CHECKING:
    from newsprism.ray_jobs.score.capacity import Cluster
    from newsprism.runtime.table.filters import Filters


@options.with_cluster
@options.with_settings("profiler", tasks="comment")
@options.with_filters
def comment(
    settings: Settings,
    output: options.Output,
    filters: "Filters",
    cluster: "Cluster",
    json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Add comments to the chosen rows of an output folder. It needs no input files."""
    from newsprism.ray_jobs.score import comment as job
    from newsprism.ray_jobs.score.opening import open_ray
    from newsprism.runtime.scoring.loading import Models
    from newsprism.runtime.scoring.progress import Progress
    from newsprism.runtime.table.folder import OutputFolder

    folder, models = OutputFolder.named(output), Models.from_settings(settings)
    with resumable():
        summary = job.comment(folder, filters, models, partial(open_ray, cluster), Progress())
    print(summary.to_json() if json else summary)
    raise Exit(summary.exit_code)
