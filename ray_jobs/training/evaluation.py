"""A model's metrics on labelled data, through the Analyzer that users run."""

import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from newsprism.models.analyzer import Analyzer
from newsprism.models.article import LANGUAGES, Article, Result
from newsprism.models.commenter import corpus as commenter_corpus
from newsprism.models.commenter.assessment import assess_comments
from newsprism.models.commenter.measures import Judge
from newsprism.models.errors import UsageError
from newsprism.models.profiler import corpus as profiler_corpus
from newsprism.models.profiler.assessment import Assessment, match_sentences
from newsprism.models.text.cleaning import strip_html
from newsprism.models.text.language import detect_language
from newsprism.ray_jobs.training.corpus import find_parts, read_rows

_BATCH_ARTICLES = 64

Parsed = TypeVar("Parsed")


def evaluate_roles(
    analyzer: Analyzer, data: str, split: str, raw: bool = False
) -> dict[str, float]:
    """With `raw`, the profiler gets each article as one line of text, and not as its sentences."""
    return required(_profiler(analyzer, data, split, raw), data, split)


def evaluate_comments(
    analyzer: Analyzer, data: str, split: str, judge: Judge | None = None
) -> tuple[dict[str, float], list[tuple[Article, list[str], Result]]]:
    """The metrics, and each article with its readers' comments and its result."""
    rows = []
    for batch in batches(data, split, commenter_corpus.parse_row):
        results = analyzer.analyze(article for article, _ in batch)
        rows += [(*given, result) for given, result in zip(batch, results, strict=True)]
    return required(assess_comments(rows, judge), data, split), rows


def required(measured: dict[str, float], data: str, split: str) -> dict[str, float]:
    if not measured:
        raise UsageError(f"{data} has no {split} articles that this model can be measured on.")
    return measured


def _profiler(analyzer: Analyzer, data: str, split: str, raw: bool) -> dict[str, float]:
    analyzer.load()
    assessment, seconds = Assessment(), 0.0
    for batch in batches(data, split, profiler_corpus.parse_row):
        labelled = [gold for gold in batch if gold.sentences]
        articles, began = [_as_article(gold, raw) for gold in labelled], time.process_time()
        results = analyzer.analyze(articles)
        seconds += time.process_time() - began
        for gold, result in zip(labelled, results, strict=True):
            if found := result.sentences:
                assessment.add(gold, match_sentences(gold.sentences, found) if raw else found)
    measured = assessment.metrics()
    return measured and {**measured, "articles_per_core_second": measured["articles"] / seconds}


def _as_article(gold: profiler_corpus.LabelledArticle, raw: bool) -> Article:
    text = " ".join(gold.sentences)
    detected = detect_language(text)
    # Every labelled article counts, even one whose language would not have been recognised.
    lang = detected if detected in LANGUAGES else "en"
    if raw and strip_html(text) == text:  # cleaning would move the offsets of the labels
        return Article(title=gold.title, body=text, lang=None if lang == detected else lang)
    return Article(title=gold.title, body=text, sentences=gold.sentences, lang=lang)


def batches(
    data: str, split: str, parse: Callable[[Mapping[str, Any]], Parsed]
) -> Iterator[list[Parsed]]:
    def parsed() -> Iterator[Parsed]:
        for where, row in read_rows(find_parts(data, split, whole=True)):
            try:
                yield parse(row)
            except UsageError as error:
                raise UsageError(f"{where}: {error}") from error

    rows = parsed()
    while batch := list(islice(rows, _BATCH_ARTICLES)):
        yield batch
