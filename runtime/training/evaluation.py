"""A model's metrics on labelled data, through the analyzer that users run."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from newsprism.models.analyzer import LocalAnalyzer
from newsprism.models.article import LANGUAGES, Article, Result
from newsprism.models.commenter import rows as commented
from newsprism.models.errors import NewsprismError, UsageError
from newsprism.models.evaluation.comments import assess_comments
from newsprism.models.evaluation.measures import Judge
from newsprism.models.evaluation.roles import Assessment, match_sentences
from newsprism.models.profiler import corpus as profiler_corpus
from newsprism.models.profiler.metrics import paired_gains
from newsprism.models.text.cleaning import strip_html
from newsprism.models.text.language import detect_language
from newsprism.runtime.training.corpus import find_parts, read_rows

_BATCH_ARTICLES = 64

Parsed = TypeVar("Parsed")


def evaluate_roles(
    analyzers: Sequence[LocalAnalyzer], data: str, split: str, raw: bool = False
) -> list[dict[str, float]]:
    """Each profiler's metrics, on the articles that all of them read. Each after the first has its
    gain over that one.

    With `raw`, a profiler gets each article as one line of text, and not as its sentences.
    """
    assessments, seconds, read = [Assessment() for _ in analyzers], [0.0] * len(analyzers), 0
    for analyzer in analyzers:
        analyzer.load()
    for batch in batches(data, split, profiler_corpus.parse_row):
        labelled = [gold for gold in batch if gold.is_labelled]
        articles, answers = [_as_article(gold, raw) for gold in labelled], []
        read += len(articles)
        for index, analyzer in enumerate(analyzers):
            began = time.process_time()
            answers.append([result.sentences or [] for result in analyzer.analyze(articles)])
            seconds[index] += time.process_time() - began
        for gold, *every in zip(labelled, *answers, strict=True):
            for assessment, found in zip(assessments, every, strict=True):
                if all(every):
                    assessment.add(gold, match_sentences(gold.sentences, found) if raw else found)
    measured = [required(assessment.metrics(), data, split) for assessment in assessments]
    for metrics, assessment, spent in zip(measured, assessments, seconds, strict=True):
        metrics["articles_left_out"] = read - metrics["articles"]
        metrics["articles_per_core_second"] = metrics["articles"] / spent
        if assessment is not assessments[0]:
            metrics |= paired_gains(assessments[0].articles, assessment.articles)
    return measured


def evaluate_comments(
    analyzer: LocalAnalyzer, data: str, split: str, judge: Judge | None = None
) -> tuple[dict[str, float], list[tuple[Article, list[str], Result]]]:
    """The metrics, and each article with its readers' comments and its result."""
    rows = []
    for batch in batches(data, split, commented.parse_row, judged=True):
        results = analyzer.analyze(article for article, _ in batch)
        rows += [(*given, result) for given, result in zip(batch, results, strict=True)]
    if rows and not any(result.comments for _, _, result in rows):
        reasons = Counter(result.withheld for _, _, result in rows).most_common()
        raise NewsprismError(
            f"the commenter {analyzer.settings.commenter} gave no comments on any of the "
            f"{len(rows):,} articles, so there is nothing to measure.\nThey were withheld as: "
            + ", ".join(f"{reason} ({count:,})" for reason, count in reasons)
        )
    return required(assess_comments(rows, judge), data, split), rows


def required(measured: dict[str, float], data: str, split: str) -> dict[str, float]:
    if not measured:
        raise UsageError(f"{data} has no {split} articles that this model can be measured on.")
    return measured


def _as_article(gold: profiler_corpus.LabelledArticle, raw: bool) -> Article:
    text = " ".join(gold.sentences)
    detected = detect_language(text)
    # Every labelled article counts, even one whose language would not have been recognised.
    lang = detected if detected in LANGUAGES else "en"
    if raw and strip_html(text) == text:  # cleaning would move the offsets of the labels
        return Article(title=gold.title, body=text, lang=None if lang == detected else lang)
    return Article(title=gold.title, body=text, sentences=gold.sentences, lang=lang)


def batches(
    data: str, split: str, parse: Callable[[Mapping[str, Any]], Parsed], judged: bool = False
) -> Iterator[list[Parsed]]:
    def parsed() -> Iterator[Parsed]:
        for where, row in read_rows(find_parts(data, split, whole=True, judged=judged)):
            try:
                yield parse(row)
            except UsageError as error:
                raise UsageError(f"{where}: {error}") from error

    rows = parsed()
    while batch := list(islice(rows, _BATCH_ARTICLES)):
        yield batch
