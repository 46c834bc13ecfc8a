"""`newsprism eval`"""

import json
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from newsprism.cli import options
from newsprism.cli.metrics import Metrics, print_metrics
from newsprism.cli.pipes import tell
from newsprism.cli.render import utf8_console
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings


class Evaluated(StrEnum):
    profiler = "profiler"
    commenter = "commenter"
    guard = "guard"


class Split(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"


def _commenter_option(text: str, metavar: str | None = None) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="For a commenter")


def _models(kind: str) -> Any:
    text = "Bundled, or a folder. Repeat it to compare several."
    return Option(f"--{kind}", metavar="NAME|DIR", help=text, rich_help_panel="Models")


@options.with_settings("profiler", "commenter", "guard", tasks="profile")
def evaluate(
    settings: Settings,
    kind: Annotated[Evaluated, Argument(help="The model to measure.")],
    data: Annotated[
        str, Option(metavar="PATH", help="Labelled data: a file, folder or s3:// prefix.")
    ],
    profilers: Annotated[list[str] | None, _models("profiler")] = None,
    commenters: Annotated[list[str] | None, _models("commenter")] = None,
    guards: Annotated[list[str] | None, _models("guard")] = None,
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
    """Print a model's metrics on labelled data, or several models' side by side."""
    given = {"profiler": profilers, "commenter": commenters, "guard": guards}
    names = list(dict.fromkeys(given.pop(kind.value) or [getattr(settings, kind.value)]))
    for other, repeated in given.items():
        if repeated and len(repeated) > 1:
            raise UsageError(f"only --{kind.value} may be repeated here, and not --{other}.")
    if (kind != Evaluated.commenter or len(names) > 1) and (plot or drafts):
        raise UsageError("--plot and --drafts are for one commenter.")
    if plot and not plot.lower().endswith(".svg"):
        raise UsageError(f"--plot writes SVG, so name a .svg file, not {plot}.")

    from newsprism.api import Analyzer
    from newsprism.cli import commenter_review as review
    from newsprism.runtime.model_folders import local_folder, require_backbones
    from newsprism.runtime.training import evaluation
    from newsprism.runtime.training.guard_evaluation import evaluate_guard

    def analyzer(name: str) -> Analyzer:
        changes: dict[str, Any] = {other: named[0] for other, named in given.items() if named}
        changes[kind.value] = local_folder(name)
        changes["tasks"] = ("comment",) if kind == Evaluated.commenter else settings.tasks
        return Analyzer.from_settings(replace(settings, **changes))

    def show(measured: Iterable[Metrics]) -> None:
        models = dict(zip(names, measured, strict=True))
        if as_json:
            print(json.dumps(models if len(names) > 1 else models[names[0]]))
        else:
            print_metrics(models)

    utf8_console()
    analyzers = [analyzer(name) for name in names]
    if kind == Evaluated.profiler:
        show(evaluation.evaluate_roles(analyzers, data, split.value, raw))
    elif kind == Evaluated.guard:
        show(evaluate_guard(each, data, split.value) for each in analyzers)
    else:
        for each in analyzers:
            require_backbones(each.settings, ["commenter"])
        judge = review.load_judge() if match else None
        runs = [evaluation.evaluate_comments(each, data, split.value, judge) for each in analyzers]
        show(metrics for metrics, _ in runs)
        first, rows = analyzers[0], runs[0][1]
        if len(names) == 1:
            review.list_topics(first, rows, tell if as_json else print)
        if drafts:
            review.write_drafts(rows, drafts)
        if plot:
            review.write_plot(first, rows, plot)
