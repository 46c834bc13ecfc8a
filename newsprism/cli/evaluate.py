"""`newsprism eval`"""

import json
from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from newsprism.cli import options
from newsprism.cli.pipes import tell
from newsprism.cli.render import utf8_console
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings


class Kind(StrEnum):
    profiler = "profiler"
    commenter = "commenter"
    guard = "guard"


class Split(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"


def _commenter_option(text: str, metavar: str | None = None) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="For a commenter")


@options.with_settings(tasks="profile")
def evaluate(
    settings: Settings,
    kind: Annotated[Kind, Argument(help="The model to measure.")],
    data: Annotated[
        str, Option(metavar="PATH", help="Labelled data: a file, folder or s3:// prefix.")
    ],
    split: Annotated[Split, Option(help="Where the data has splits.")] = Split.validation,
    raw: Annotated[
        bool, Option("--raw", help="Give a profiler unsplit text, not the labelled sentences.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    match: Annotated[
        bool, _commenter_option("Measure Match, whose judge model is downloaded once.")
    ] = True,
    plot: Annotated[
        str | None, _commenter_option("Plot the readers' comments by topic.", "FILE.svg")
    ] = None,
    drafts: Annotated[
        str | None, _commenter_option("Write each article and its comments as JSON Lines.", "FILE")
    ] = None,
) -> None:
    """Print a model's metrics on labelled data."""
    if kind != Kind.commenter and (plot or drafts):
        raise UsageError(f"--plot and --drafts are for a commenter, not a {kind.value}.")
    if plot and not plot.lower().endswith(".svg"):
        raise UsageError(f"--plot writes SVG, so name a .svg file, not {plot}.")

    from newsprism.api import Analyzer
    from newsprism.cli import commenter_review as review
    from newsprism.ray_jobs.training import evaluation
    from newsprism.ray_jobs.training.guard_evaluation import evaluate_guard
    from newsprism.runtime.model_folders import local_folder, require_backbones

    def show(metrics: Mapping[str, float]) -> None:
        if as_json:
            print(json.dumps(metrics))
        else:
            print_metrics(metrics)

    utf8_console()
    if kind == Kind.commenter:
        settings = replace(settings, tasks=("comment",))
    elif kind == Kind.guard:
        settings = replace(settings, guard=local_folder(settings.guard))
    analyzer = Analyzer.from_settings(settings)
    if kind == Kind.profiler:
        show(evaluation.evaluate_roles(analyzer, data, split.value, raw))
    elif kind == Kind.guard:
        show(evaluate_guard(analyzer, data, split.value))
    else:
        require_backbones(analyzer.settings, ["commenter"])
        judge = review.load_judge() if match else None
        metrics, rows = evaluation.evaluate_comments(analyzer, data, split.value, judge)
        show(metrics)
        review.list_topics(analyzer, rows, tell if as_json else print)
        if drafts:
            review.write_drafts(rows, drafts)
        if plot:
            review.write_plot(analyzer, rows, plot)


def print_metrics(metrics: Mapping[str, float]) -> None:
    for name, value in metrics.items():
        print(f"{name:<34}{value}" if isinstance(value, int) else f"{name:<34}{value:.4g}")
