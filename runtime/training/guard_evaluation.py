"""The guard's rates on labelled data, through the analyzer that users run."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from newsprism.models.analyzer import LocalAnalyzer
from newsprism.models.article import Article
from newsprism.models.guard.corpus import LIGHT_CATEGORIES, Case, parse_row
from newsprism.models.guard.metrics import rates
from newsprism.runtime.training.evaluation import batches, required


def evaluate_guard(analyzer: LocalAnalyzer, data: str, split: str) -> dict[str, float]:
    """Of the whole guard, as the analyzer applies it. A sensitive article counts as caught
    whichever reason it is withheld for, and a false alarm is one for any reason."""
    counts: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for batch in batches(data, split, parse_row):
        cases = [case for case in batch if case.title is not None and case.labels]
        articles = [Article(title=c.title or "", body=c.text, lang=c.lang) for c in cases]
        verdicts = analyzer.policy.withheld(analyzer.profile(articles))
        for case, verdict in zip(cases, verdicts, strict=True):
            for group, sensitive in _groups(case):
                counts[f"{group}/{case.lang}"][sensitive, verdict is not None] += 1
        for case in (case for case in batch if case.title is None):
            (flagged,) = analyzer.policy.offends([case.text], case.lang)
            counts[f"offensive/{case.lang}"][case.labels["offensive"], flagged] += 1
    measured: dict[str, float] = {}
    for task, own in sorted(counts.items()):
        measured[f"cases/{task}"] = own.total()
        measured |= {f"{name}/{task}": value for name, value in rates(own).items()}
    return required(measured, data, split)


def _groups(article: Case) -> Iterator[tuple[str, bool]]:
    """Those that it counts in, each with whether its articles should be withheld."""
    reasons = {reason for reason, label in article.labels.items() if label}
    yield from ((reason, True) for reason in reasons)
    if reasons & {"tragedy", "harm"}:
        yield "tragedy_or_harm", True
    if article.category in LIGHT_CATEGORIES:
        yield "light", False
    if not reasons:
        yield "harmless", False
