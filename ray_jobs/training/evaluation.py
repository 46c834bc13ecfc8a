"""Each paper's metrics on labelled data, through the Analyzer that users run."""

import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from newsprism.models.analyzer import Analyzer
from newsprism.models.article import LANGUAGES, Article
from newsprism.models.commenter import corpus as commenter_corpus
from newsprism.models.commenter import metrics
from newsprism.models.errors import UsageError
from newsprism.models.profiler import corpus as profiler_corpus
from newsprism.models.profiler.assessment import Assessment, match_sentences
from newsprism.models.text.cleaning import strip_html
from newsprism.models.text.language import detect_language
from newsprism.models.text.words import split_words
from newsprism.ray_jobs.training.corpus import find_parts, read_rows

_BATCH_ARTICLES = 64

Parsed = TypeVar("Parsed")


def evaluate_on(analyzer: Analyzer, data: str, split: str, raw: bool = False) -> dict[str, float]:
    """The commenter's metrics if the analyzer comments, and else the profiler's.

    With `raw`, a profiler gets each article as one line of text, and not as its sentences.
    """
    if "comment" in analyzer.settings.tasks:
        measured = _commenter(analyzer, data, split)
    else:
        measured = _profiler(analyzer, data, split, raw)
    if not measured:
        raise UsageError(f"{data} has no {split} articles that this model can be measured on.")
    return measured


def _profiler(analyzer: Analyzer, data: str, split: str, raw: bool) -> dict[str, float]:
    analyzer.load()
    assessment, seconds = Assessment(), 0.0
    for batch in _batches(data, split, profiler_corpus.parse_row):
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


def _commenter(analyzer: Analyzer, data: str, split: str) -> dict[str, float]:
    drafts, references, articles = [], [], 0
    topics: set[tuple[str, int]] = set()
    for batch in _batches(data, split, commenter_corpus.parse_row):
        results = analyzer.analyze(article for article, _ in batch)
        articles += len(batch)
        for result, (_, comments) in zip(results, batch, strict=True):
            if result.comments and comments:
                drafts.append([_words(comment.text) for comment in result.comments])
                references.append([_words(comment) for comment in comments])
                topics.update((result.lang, comment.topic) for comment in result.comments)
    if not drafts:
        return {}
    best, every = [own[0] for own in drafts], [draft for own in drafts for draft in own]
    return {
        "articles": articles,
        "articles_measured": len(drafts),
        "comments_per_article": len(every) / len(drafts),
        "topics_in_use": len(topics),
        "rouge_l": metrics.rouge_l(best, references),
        "cider": metrics.cider(best, references),
        "meteor": metrics.meteor(best, references),
        **{f"distinct_{n}": metrics.distinct(best, n) for n in (3, 4)},
        **{f"m_distinct_{n}": metrics.distinct(every, n) for n in (3, 4)},
        "self_bleu": metrics.self_bleu(drafts),
    }


def _batches(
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


def _words(text: str) -> list[str]:
    return split_words(text.lower())
