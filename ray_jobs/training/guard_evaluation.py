"""The guard's rates on labelled data, through the Analyzer that users run."""

from collections import Counter, defaultdict

from newsprism.models.analyzer import Analyzer
from newsprism.models.article import Article
from newsprism.models.guard import corpus as guard_corpus
from newsprism.models.guard.metrics import rates
from newsprism.ray_jobs.training.evaluation import batches, required


def evaluate_guard(analyzer: Analyzer, data: str, split: str) -> dict[str, float]:
    """Of the whole guard, as the Analyzer applies it. A sensitive article counts as caught
    whichever reason it is withheld for, and a false alarm is one for any reason."""
    counts: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for batch in batches(data, split, guard_corpus.parse_row):
        cases = [case for case in batch if case.title is not None and case.labels]
        articles = [Article(title=c.title or "", body=c.text, lang=c.lang) for c in cases]
        reasons = analyzer.policy.withheld(analyzer.profile(articles))
        for case, reason in zip(cases, reasons, strict=True):
            flagged, groups = reason is not None, [h for h, label in case.labels.items() if label]
            for head in groups:
                counts[f"{head}/{case.lang}"][True, flagged] += 1
            if case.category in guard_corpus.LIGHT_CATEGORIES:
                counts[f"light/{case.lang}"][False, flagged] += 1
            if not groups:
                counts[f"harmless/{case.lang}"][False, flagged] += 1
        for case in (case for case in batch if case.title is None):
            (flagged,) = analyzer.policy.offends([case.text], case.lang)
            counts[f"offensive/{case.lang}"][case.labels["offensive"], flagged] += 1
    measured: dict[str, float] = {}
    for task, own in sorted(counts.items()):
        measured[f"cases/{task}"] = own.total()
        measured |= {f"{name}/{task}": value for name, value in rates(own).items()}
    return required(measured, data, split)
