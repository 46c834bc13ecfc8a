"""Each model in one process, beside its plain version. It needs torch, and neither Ray nor S3.

python -m benchmarks.models [CORPUS] [--device cuda] [--only fluent ...] [--runs 3]
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import torch

from benchmarks.corpus import CORPUS_HELP, repeated, sized
from benchmarks.plain import PlainFast, PlainFluent, plain_profiler
from newsprism import Analyzer
from newsprism.models import catalog
from newsprism.models.analyzer import load_writers
from newsprism.models.article import Article
from newsprism.models.commenter.predictor import Commenting, Wish
from newsprism.models.commenter.writers.fast.writer import FastWriter
from newsprism.models.commenter.writers.fluent.writer import FluentWriter
from newsprism.models.devices import predicting
from newsprism.models.preparation import prepare
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.predictor import Labeller, label_articles, load_labeller
from newsprism.models.text.sentences import split_sentences
from newsprism.models.text.words import split_words
from newsprism.runtime.process import settle, use_threads


class Case(NamedTuple):
    kind: str
    name: str
    lang: str
    # The articles in one run: on a CPU, on a GPU, and for the plain version.
    on_cpu: int
    on_gpu: int
    plainly: int


CASES = {
    "split": Case("text", "sentences", "en", 1024, 1024, 0),
    "split-zh": Case("text", "sentences", "zh", 1024, 1024, 0),
    "jieba": Case("text", "words", "zh", 256, 256, 0),
    "profile": Case("profiler", "fast", "en", 512, 1024, 0),
    "profile-zh": Case("profiler", "fast", "zh", 512, 1024, 0),
    "accurate": Case("profiler", "accurate", "en", 2, 128, 2),
    "accurate-zh": Case("profiler", "accurate", "zh", 2, 128, 2),
    "guard": Case("guard", "fast", "en", 512, 512, 0),
    "guard-zh": Case("guard", "fast", "zh", 512, 512, 0),
    "fast": Case("commenter", "fast", "en", 64, 256, 8),
    "fast-zh": Case("commenter", "fast", "zh", 64, 256, 8),
    "fluent": Case("commenter", "fluent", "en", 4, 256, 1),
    "fluent-zh": Case("commenter", "fluent", "zh", 4, 256, 1),
}
_COMMENTS = 5

Run = Callable[[Sequence[Any]], object]


def measure(case: Case, corpus: Path | None, device: torch.device, runs: int) -> list[float]:
    """Articles a second: ours, and then the plain version's if there is one.

    A profiler starts from raw text, the guard from profiled articles, and a commenter from those
    that the guard allows.
    """
    size = case.on_gpu if device.type == "cuda" else case.on_cpu
    rows = repeated(sized(corpus, case.lang, case.kind == "commenter"), 2 * size * (runs + 1))
    items: Sequence[Any] = [Article.from_fields(row) for row in rows]
    if case.kind == "text":
        split = split_sentences if case.name == "sentences" else split_words
        versions: list[Run] = [lambda articles: [split(each.body) for each in articles]]
    elif case.kind == "profiler":
        versions = list(_profilers(case, device))
    elif case.kind == "guard":
        analyzer = Analyzer(commenter="fast", guard=case.name)
        items, versions = analyzer.profile(items), [analyzer.policy.withheld]
    else:
        analyzer = Analyzer(commenter=case.name)
        results = analyzer.profile(items)
        reasons = analyzer.policy.withheld(results)
        items = [result for result, reason in zip(results, reasons, strict=True) if not reason]
        versions = list(_commenters(case, analyzer, device))
    settle()
    sizes = (size, case.plainly * (4 if device.type == "cuda" else 1))
    seconds: list[list[float]] = [[] for _ in versions]
    clock = time.perf_counter if device.type == "cuda" else time.process_time
    with predicting(device):
        for run, own in zip(versions, sizes, strict=False):
            run(items[: own if size > 100 else 1])
        # The versions take turns, so that a busy moment of the machine slows both.
        for turn in range(1, runs + 1):
            for run, own, times in zip(versions, sizes, seconds, strict=False):
                began = clock()
                run(items[turn * size :][:own])
                times.append((clock() - began) / own)
    return [1 / median(times) for times in seconds]


def _profilers(case: Case, device: torch.device) -> Iterator[Run]:
    def labeller(model: Labeller) -> Run:
        return lambda articles: label_articles(model, [prepare(each)[1] for each in articles])

    folder = catalog.locate_for("profiler", case.name, case.lang)
    yield labeller(load_labeller(folder, str(device)))
    if case.plainly:
        yield labeller(plain_profiler(Profiler.load(folder).to(device)))


def _commenters(case: Case, analyzer: Analyzer, device: torch.device) -> Iterator[Run]:
    planner = analyzer.planners[case.lang]
    folder = catalog.locate_for("commenter", case.name, case.lang)
    (ours,) = load_writers(folder, {case.lang: planner}, device).values()
    assert isinstance(ours, FastWriter | FluentWriter)
    # The plain `fluent` has no critic, so it would draft again less often.
    once = ours.model.config.choice.model_copy(update={"redraft_below": 0})
    ours.model.config = ours.model.config.model_copy(update={"choice": once})
    plain = (
        PlainFast(ours.model, planner)
        if isinstance(ours, FastWriter)
        else PlainFluent(ours.model, planner.config.topics)
    )
    commenting = Commenting(analyzer.planners, analyzer.policy)
    for writer in (ours, plain):
        yield partial(commenting.add_comments, writer=writer, wish=Wish(_COMMENTS, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, nargs="?", help=f"{CORPUS_HELP}; default: the samples")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    use_threads(1)
    where = torch.cuda.get_device_name(given.device) if given.device.type == "cuda" else "one core"
    print(f"Articles a second in one process, on {where}; the median of {given.runs} runs")
    for name in given.only:
        ours, *plain = measure(CASES[name], given.corpus, given.device, given.runs)
        beside = f"; plainly {plain[0]:.3g}, so {ours / plain[0]:.1f} times" if plain else ""
        print(f"{name:<12}{ours:.4g}{beside}", flush=True)


if __name__ == "__main__":
    main()
