"""`newsprism score`: the batch job."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from newsprism.cli import options
from newsprism.cli.stopping import resumable
from newsprism.models.settings import Settings
from newsprism.runtime.table.exit_codes import MAX_REJECT_RATE

if TYPE_CHECKING:
    from newsprism.ray_jobs.score.capacity import Cluster
    from newsprism.runtime.readers import Fields


@options.with_cluster
@options.with_settings()
@options.with_fields
def score(
    settings: Settings,
    fields: "Fields",
    cluster: "Cluster",
    inputs: Annotated[
        list[str], Argument(metavar="INPUT...", help="Files, globs, folders or s3:// prefixes.")
    ],
    output: Annotated[str, Option("--output", "-o", metavar="OUT", help="Folder or s3:// prefix.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything and estimate the time; change nothing.")
    ] = False,
    limit: Annotated[int | None, Option(min=1, help="Read only this many new rows.")] = None,
    rescore: Annotated[
        bool, Option("--rescore", help="Also redo files that an earlier release scored.")
    ] = False,
    only_new: Annotated[
        bool, Option("--only-new", help="Leave files that were scored with other settings.")
    ] = False,
    force: Annotated[
        bool, Option("--force", help="Let a file, or --prune, take over half of the rows away.")
    ] = False,
    prune: Annotated[
        bool, Option("--prune", help="Delete the results of files that are not in INPUT.")
    ] = False,
    max_reject_rate: Annotated[
        float, Option(min=0, max=1, help="Exit with 3 if a larger share of rows is rejected.")
    ] = MAX_REJECT_RATE,
    json: Annotated[bool, Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Score every new or changed article file into Parquet. Safe to kill and to run again."""
    from newsprism.batch import run
    from newsprism.runtime.scoring.request import Request

    request = Request(
        tuple(inputs),
        output,
        settings,
        fields,
        dry_run=dry_run,
        limit=limit,
        rescore=rescore,
        only_new=only_new,
        prune=prune,
        force=force,
        max_reject_rate=max_reject_rate,
    )
    with resumable():
        summary = run(request, cluster)
    print(summary.to_json() if json else summary)
    raise Exit(summary.exit_code)
