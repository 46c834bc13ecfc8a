"""Trains and measures the commenter paper's other baselines, as scripts/compare_commenters.sh does
its variants: on the same recipe, data and test articles.

python -m benchmarks.comment_baselines DATA/comments-zh WORK [--set training.precision=bfloat16]
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.baseline_commenters import Cvae, CvaeWriter, Gann, SelfAttention
from newsprism import Analyzer
from newsprism.cli.commenter_review import load_judge
from newsprism.models.commenter.writers.fast.model import Fast
from newsprism.models.commenter.writers.fast.writer import FastWriter
from newsprism.models.evaluation.measures import Judge
from newsprism.ray_jobs.train.job import Hardware, train
from newsprism.runtime.training.evaluation import evaluate_comments
from newsprism.runtime.training.plan import make_plan
from newsprism.runtime.training.recipe import merge, parse_overrides

_PLAIN = {"topics": 0, "saliency": False}
BASELINES: dict[str, tuple[type[Fast], dict[str, Any]]] = {
    "gann": (Gann, _PLAIN | {"body_words": 0}),
    "self-attention": (SelfAttention, _PLAIN),
    "cvae": (Cvae, _PLAIN),
}


def measure(name: str, folder: Path, data: str, judge: Judge | None) -> dict[str, float]:
    """The product has no loader for these networks, so this one stands in for its own."""
    model = BASELINES[name][0].load(folder)
    writer = CvaeWriter if isinstance(model, Cvae) else FastWriter
    lang, loader = model.config.lang, "newsprism.models.analyzer.load_writers"
    with mock.patch(loader, lambda _, planners, __: {lang: writer(model, planners[lang])}):
        analyzer = Analyzer(commenter=folder, allow_sensitive=True)
        return evaluate_comments(analyzer, data, "test", judge)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("work", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--baselines", nargs="+", default=list(BASELINES), choices=BASELINES)
    arguments = parser.parse_args()
    for name in arguments.baselines:
        (model_type, settings), folder = BASELINES[name], arguments.work / name
        overrides = merge({"model": settings}, parse_overrides(arguments.set))
        plan = make_plan("commenter", [arguments.data], recipe="comparison", overrides=overrides)
        train(replace(plan, model_type=model_type), str(folder), Hardware(cpus_per_worker=1))
        metrics = measure(name, folder, arguments.data, load_judge())
        print(json.dumps({"variant": name, **metrics}), flush=True)


if __name__ == "__main__":
    main()
