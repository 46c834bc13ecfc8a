"""`newsprism eval`"""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from newsprism.cli import options


class Kind(StrEnum):
    profiler = "profiler"
    commenter = "commenter"


class Split(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"


def evaluate(
    kind: Annotated[Kind, Argument(help="The model to measure.")],
    data: Annotated[
        str, Option(metavar="PATH", help="Labelled data: a file, folder or s3:// prefix.")
    ],
    split: Annotated[Split, Option(help="Where the data has splits.")] = Split.validation,
    raw: Annotated[
        bool, Option("--raw", help="Give a profiler unsplit text, not the labelled sentences.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    profiler: options.Profiler = "fast",
    commenter: options.Commenter = "fast",
    comments: options.Comments = 5,
    seed: options.Seed = 0,
) -> None:
    """Print the paper's metrics for a model on labelled data."""
    from newsprism.api import Analyzer
    from newsprism.ray_jobs.training.evaluation import evaluate_on

    tasks = ["profile"] if kind == Kind.profiler else ["comment"]
    analyzer = Analyzer(
        profiler=profiler, commenter=commenter, tasks=tasks, comments=comments, seed=seed
    )
    metrics = evaluate_on(analyzer, data, split.value, raw)
    if as_json:
        print(json.dumps(metrics))
    else:
        print_metrics(metrics)


def print_metrics(metrics: Mapping[str, float]) -> None:
    for name, value in metrics.items():
        print(f"{name:<34}{value}" if isinstance(value, int) else f"{name:<34}{value:.4g}")
