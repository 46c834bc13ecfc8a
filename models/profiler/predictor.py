"""From articles of any length to labelled sentences, in batches of bounded size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from newsprism.models.article import ROLES, Sentence
from newsprism.models.profiler.model import Profiler

_WINDOW_SENTENCES = 128
_LEAD_SENTENCES = 3
_BATCH_SENTENCES = 768


@dataclass
class SplitArticle:
    title: str
    body: str
    spans: list[tuple[int, int]]


@dataclass
class _Window:
    """Part of an article. Every part but the first is read after the article's lead, so that
    its own first sentence is not taken for one."""

    article: int
    lead: list[tuple[int, int]]
    spans: list[tuple[int, int]]


def label_articles(profiler: Profiler, articles: Sequence[SplitArticle]) -> list[list[Sentence]]:
    labelled: list[list[Sentence]] = [[] for _ in articles]
    for windows in _batches(articles):
        passages = []
        for window in windows:
            article = articles[window.article]
            texts = [article.body[start:end] for start, end in window.lead + window.spans]
            passages.append((article.title, texts))
        labels = profiler.label(passages)
        rows = zip(
            labels.probabilities.argmax(1).tolist(),
            labels.probabilities.cpu().double().round(decimals=4).tolist(),
            labels.speech.tolist(),
            labels.starts.tolist(),
            strict=True,
        )
        for window, (_, texts) in zip(windows, passages, strict=True):
            sentences, lead = labelled[window.article], len(window.lead)
            own = [next(rows) for _ in texts][lead:]
            for text, (start, end), row in zip(texts[lead:], window.spans, own, strict=True):
                role, shares, speech, begins = row
                subtopic = sentences[-1].subtopic + begins if sentences else 0
                sentences.append(
                    Sentence(text, start, end, ROLES[role], shares[role], shares, speech, subtopic)
                )
    return labelled


def _batches(articles: Sequence[SplitArticle]) -> Iterator[list[_Window]]:
    """Windows of like length together, each article's in order."""
    batch: list[_Window] = []
    longest = 0
    for index in sorted(range(len(articles)), key=lambda index: len(articles[index].spans)):
        spans = articles[index].spans
        for start in range(0, len(spans), _WINDOW_SENTENCES):
            lead = spans[:_LEAD_SENTENCES] if start else []
            window = _Window(index, lead, spans[start : start + _WINDOW_SENTENCES])
            longest = max(longest, len(window.spans))
            if longest * (len(batch) + 1) > _BATCH_SENTENCES:
                yield batch
                batch = []
            batch.append(window)
    if batch:
        yield batch
