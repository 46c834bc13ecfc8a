"""From articles of any length to labelled sentences, in batches of bounded size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from newsprism.models.article import ROLES, Sentence
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.windows import windows

_BATCH_SENTENCES = 768


@dataclass
class SplitArticle:
    title: str
    body: str
    spans: list[tuple[int, int]]


@dataclass
class _Window:
    article: int
    lead: list[tuple[int, int]]
    spans: list[tuple[int, int]]


def label_articles(profiler: Profiler, articles: Sequence[SplitArticle]) -> list[list[Sentence]]:
    labelled: list[list[Sentence]] = [[] for _ in articles]
    for batch in _batches(articles):
        passages = []
        for window in batch:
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
        for window, (_, texts) in zip(batch, passages, strict=True):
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
        for lead, spans in windows(articles[index].spans):
            window = _Window(index, lead, spans)
            longest = max(longest, len(window.spans))
            if longest * (len(batch) + 1) > _BATCH_SENTENCES:
                yield batch
                batch = []
            batch.append(window)
    if batch:
        yield batch
