"""`newsprism eval`"""

import json
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any, Literal

from typer import Argument, Option

from newsprism.cli import options
from newsprism.cli.metrics import Figures, print_metrics
from newsprism.cli.pipes import tell
from newsprism.cli.render import utf8_console
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings


def _commenter_option(text: str, metavar: str | None = None) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="For a commenter")


def _models(kind: str) -> Any:
    text = "Bundled, or a folder. Repeat it to compare several."
    return Option(f"--{kind}", metavar="NAME|DIR", help=text, rich_help_panel="Models")


@options.with_settings("profiler", "commenter", "guard", tasks="profile")
def evaluate(
    settings: Settings,
    kind: Annotated[
        Literal["profiler", "commenter", "guard"], Argument(help="The model to measure.")
    ],
    data: Annotated[
        str, Option(metavar="PATH", help="Labelled data: a file, folder or s3:// prefix.")
    ],
    profilers: Annotated[list[str] | None, _models("profiler")] = None,
    commenters: Annotated[list[str] | None, _models("commenter")] = None,
    guards: Annotated[list[str] | None, _models("guard")] = None,
    split: Annotated[
        Literal["train", "validation", "test"], Option(help="Where the data has splits.")
    ] = "validation",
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
    given: dict[str, list[str] | None] = {
        "profiler": profilers,
        "commenter": commenters,
        "guard": guards,
    }
    names = list(dict.fromkeys(given.pop(kind) or [getattr(settings, kind)]))
    for other, repeated in given.items():
        if repeated and len(repeated) > 1:
            raise UsageError(f"only --{kind} may be repeated here, and not --{other}.")
    if (kind != "commenter" or len(names) > 1) and (plot or drafts):
        raise UsageError("--plot and --drafts are for one commenter.")
    if plot and not plot.lower().endswith(".svg"):
        raise UsageError(f"--plot writes SVG, so name a .svg file, not {plot}.")
    if plot and not (find_spec("matplotlib") and find_spec("sklearn")):
        raise UsageError("--plot needs an extra. Install it with: pip install 'newsprism[plot]'")

    from newsprism.cli import commenter_review as review
    from newsprism.models.analyzer import LocalAnalyzer
    from newsprism.runtime.model_folders import local_folder, localize, require_backbones
    from newsprism.runtime.training import evaluation
    from newsprism.runtime.training.guard_evaluation import evaluate_guard

    def analyzer(name: str) -> LocalAnalyzer:
        changes: dict[str, Any] = {other: named[0] for other, named in given.items() if named}
        changes[kind] = local_folder(name)
        changes["tasks"] = ("comment",) if kind == "commenter" else settings.tasks
        return LocalAnalyzer(localize(replace(settings, **changes)))

    def show(measured: Iterable[Figures]) -> None:
        models = dict(zip(names, measured, strict=True))
        if as_json:
            print(json.dumps(models if len(names) > 1 else models[names[0]]))
        else:
            print_metrics(models)

    utf8_console()
    analyzers = [analyzer(name) for name in names]
    if kind == "profiler":
        show(evaluation.evaluate_roles(analyzers, data, split, raw))
    elif kind == "guard":
        show(evaluate_guard(each, data, split) for each in analyzers)
    else:
        for each in analyzers:
            require_backbones(each.settings, ["commenter"])
        judge = review.load_judge() if match else None
        runs = [evaluation.evaluate_comments(each, data, split, judge) for each in analyzers]
        show(metrics for metrics, _ in runs)
        first, rows = analyzers[0], runs[0][1]
        if len(names) == 1:
            review.list_topics(first, rows, tell if as_json else print)
        if drafts:
            review.write_drafts(rows, drafts)
        if plot:
            review.write_plot(first, rows, plot)
