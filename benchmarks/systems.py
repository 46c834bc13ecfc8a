"""The seven systems of the profiler paper's Table 2, on one frozen encoder, as a Markdown table.

NEWSPRISM_FEATURE_CACHE=DIR python -m benchmarks.systems NEWSDISCOURSE [--seeds 3]

Each run takes the recipe's steps in this process, which spares it Ray's start-up. The epoch with
the best validation macro-F1 is scored on the test split.
"""

import argparse
import os
import statistics
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, get_args

import torch

from newsprism.models.profiler.config import ProfilerConfig, System
from newsprism.models.profiler.corpus import LabelledArticle, parse_row
from newsprism.models.profiler.features import CACHE_VARIABLE
from newsprism.models.profiler.model import Profiler
from newsprism.models.trainable import Tally, Trainable
from newsprism.runtime.training.corpus import find_parts, read_rows
from newsprism.runtime.training.learner import Learner
from newsprism.runtime.training.recipe import Schedule, load_recipe

SPLITS = ("train", "validation", "test")
COLUMNS = [(split, measure) for split in SPLITS[1:] for measure in ("macro_f1", "micro_f1")]

Corpus = Mapping[str, Sequence[LabelledArticle]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", help="NewsDiscourse, as a folder or an archive")
    parser.add_argument("--recipe", default="accurate")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--systems", nargs="+", default=get_args(System), choices=get_args(System))
    arguments = parser.parse_args()
    if not os.environ.get(CACHE_VARIABLE):
        parser.error(f"set {CACHE_VARIABLE}, or every epoch runs the encoder again")
    corpus = {split: read(arguments.corpus, split) for split in SPLITS}
    recipe = load_recipe("profiler", arguments.recipe, {"training": {"epochs": arguments.epochs}})
    if "backbone" not in recipe.model:
        parser.error("the recipe must have a backbone")
    first = Profiler.create(ProfilerConfig(**recipe.model), corpus["train"])

    print("| System |", " | ".join(" ".join(column) for column in COLUMNS), "|")
    print("|---" * (1 + len(COLUMNS)) + "|")
    for system in arguments.systems:
        runs = []
        for seed in range(arguments.seeds):
            torch.manual_seed(seed)
            model = Profiler(first.config.model_copy(update={"system": system}), first.tokenizer)
            model.network.role_weights.copy_(first.network.role_weights)
            model.features = first.features
            runs.append(run(model, recipe.training, corpus, Random(seed)))
            print(system, seed, *(f"{score:.1f}" for score in runs[-1]), file=sys.stderr)
        print(f"| {system} |", " | ".join(map(summary, zip(*runs, strict=True))), "|", flush=True)


def read(location: str, split: str) -> list[LabelledArticle]:
    rows = read_rows(find_parts(location, split, whole=False))
    return [window for _, row in rows for window in parse_row(row).windows()]


def run(model: Profiler, schedule: Schedule, corpus: Corpus, generator: Random) -> list[float]:
    def measure(snapshot: Trainable[Any], split: str) -> dict[str, float]:
        tally: Tally = Counter()
        for batch in learner.batches(corpus[split], Random(0)):
            tally.update(snapshot.tally(batch))
        return snapshot.metrics(tally)

    learner, train = Learner(model, schedule, torch.device("cpu")), corpus["train"]
    seen, epochs = 0, []
    for _ in range(schedule.epochs):
        for batch in learner.batches(generator.sample(train, len(train)), generator):
            learner.backward(batch)
            learner.update(seen / (len(train) * schedule.epochs))
            seen += len(batch)
        snapshot = learner.snapshot()
        epochs.append((measure(snapshot, "validation"), snapshot))
    validation, best = max(epochs, key=lambda epoch: epoch[0]["macro_f1"])
    scores = {"validation": validation, "test": measure(best, "test")}
    return [scores[split][name] for split, name in COLUMNS]


def summary(scores: Sequence[float]) -> str:
    spread = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
    return f"{statistics.mean(scores):.1f}{spread}"


if __name__ == "__main__":
    main()
