"""`newsprism train`"""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from newsprism.cli import options
from newsprism.cli.metrics import print_metrics
from newsprism.cli.pipes import tell
from newsprism.models.settings import Settings


def train(
    kind: Annotated[
        Literal["profiler", "commenter", "planner", "guard"], Argument(help="The model to train.")
    ],
    output: Annotated[str, Option(metavar="DIR", help="The model folder to write, local or S3.")],
    data: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Labelled data: a file, folder or s3:// prefix; repeatable."),
    ] = None,
    unlabelled: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Articles for --teacher to label, as for `score`; repeatable."),
    ] = None,
    teacher: Annotated[
        str, Option(metavar="accurate|DIR", help="The profiler that labels --unlabelled.")
    ] = "accurate",
    validation: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="Default: the data's validation split, or a tenth of it."),
    ] = None,
    recipe: Annotated[
        str,
        Option(metavar="NAME|FILE", help="fast, accurate, fluent, tiny and more, or a TOML file."),
    ] = "fast",
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change a setting, such as model.topics=50."),
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="Passes over the data.")] = None,
    lang: Annotated[
        str | None, Option(metavar="en|zh", help="The model's one language, if it is to have one.")
    ] = None,
    init: Annotated[str | None, Option(metavar="NAME|DIR", help="Start from this model.")] = None,
    checkpoints: Annotated[
        str | None, Option(metavar="DIR", help="Local or S3. Default: OUTPUT.checkpoints.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the model that --output holds.")
    ] = False,
    name: Annotated[
        str | None, Option(help="What results call the model. Default: its folder's name.")
    ] = None,
    mlflow: Annotated[
        str | None, Option(metavar="URI", help="Record the metrics on this MLflow server too.")
    ] = None,
    profiler: Annotated[
        str, Option(help="The profiler that labels a commenter's or planner's data.")
    ] = Settings.profiler,
    title_field: options.TitleField = None,
    body_field: options.BodyField = None,
    address: options.Address = None,
    workers: options.Workers = None,
    gpus_per_worker: options.GpusPerWorker = 0,
    cpus_per_worker: Annotated[
        int | None, Option(min=1, help="Threads for each worker.", rich_help_panel="Cluster")
    ] = None,
) -> None:
    """Train a model with Ray Train. The same command resumes a run that was stopped."""
    if (title_field or body_field) and not unlabelled:
        tell("--title-field and --body-field apply only to --unlabelled, and are ignored.")

    from newsprism.ray_jobs.train import job
    from newsprism.runtime.readers import Fields
    from newsprism.runtime.training.plan import Lesson, make_plan
    from newsprism.runtime.training.recipe import parse_overrides

    flags = {"training.epochs": epochs, "model.lang": lang}
    settings = [*(assignments or []), *(f"{k}={v}" for k, v in flags.items() if v is not None)]
    fields = Fields(title=title_field, body=body_field)
    plan = make_plan(
        kind,
        data or (),
        validation=validation or (),
        recipe=recipe,
        overrides=parse_overrides(settings) | ({"name": name} if name else {}),
        init=init,
        profiler=profiler,
        lesson=Lesson(tuple(unlabelled), teacher, fields) if unlabelled else None,
    )
    hardware = job.Hardware(workers or 1, gpus_per_worker, cpus_per_worker, address)
    metrics = job.train(plan, output, hardware, checkpoints, overwrite=overwrite, mlflow=mlflow)
    print_metrics({output: metrics})
    folder = output if "/" in output else f"./{output}"  # a bare word may name a bundled model
    print(f"wrote {output}; use it with --{kind} {folder}", file=sys.stderr)
