"""From articles of any length to labelled sentences, in batches of bounded size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from newsprism.models import bundle
from newsprism.models.article import ROLES, Sentence
from newsprism.models.devices import in_batches
from newsprism.models.errors import NewsprismError
from newsprism.models.profiler.config import ProfilerConfig
from newsprism.models.profiler.folded import FoldedProfiler
from newsprism.models.profiler.headings import headings
from newsprism.models.profiler.windows import windows

if TYPE_CHECKING:
    from newsprism.models.profiler.model import Profiler

Labeller: TypeAlias = "Profiler | FoldedProfiler"

_BATCH_TOKENS = 24_000
_CHARACTERS_PER_TOKEN = 3
_LEAST_SENTENCE_TOKENS = 24  # the layers above the words cost this much for any sentence


@dataclass
class SplitArticle:
    title: str
    body: str
    spans: list[tuple[int, int]]


@dataclass
class _Window:
    article: SplitArticle
    lead: list[tuple[int, int]]
    spans: list[tuple[int, int]]


def load_labeller(folder: Path, device: str = "cpu") -> Labeller:
    """A profiler in its fastest form for this device."""
    config = bundle.load_config(folder, "profiler", ProfilerConfig)
    if device == "cpu" and FoldedProfiler.serves(config):
        try:
            (folded := FoldedProfiler(folder, config)).warm_up()
        except (IndexError, KeyError, ValueError) as error:  # they are another network's
            raise bundle.damaged(folder / bundle.WEIGHTS_FILE, error) from error
        return folded
    from newsprism.models.profiler.model import Profiler

    return Profiler.load(folder).for_prediction().to(device)


def label_articles(profiler: Labeller, articles: Sequence[SplitArticle]) -> list[list[Sentence]]:
    cut = [[_Window(article, *parts) for parts in windows(article.spans)] for article in articles]
    every = [window for own in cut for window in own]
    # Only the torch network holds all of a batch's words at once.
    budget = _BATCH_TOKENS * (2 if isinstance(profiler, FoldedProfiler) else 1)
    found = iter(in_batches(partial(_label, profiler), every, _tokens, budget, profiler.device))
    return [_join(a, [next(found) for _ in own]) for a, own in zip(articles, cut, strict=True)]


def _tokens(window: _Window) -> int:
    characters = window.spans[-1][1] - window.spans[0][0]
    return max(len(window.spans) * _LEAST_SENTENCE_TOKENS, characters // _CHARACTERS_PER_TOKEN)


def _label(profiler: Labeller, batch: list[_Window]) -> list[list[Sentence]]:
    """Until `_join`, a sentence's `subtopic` only says whether it begins one."""
    spans = [window.lead + window.spans for window in batch]
    texts = [[w.article.body[a:b] for a, b in own] for w, own in zip(batch, spans, strict=True)]
    passages = [(w.article.title, own) for w, own in zip(batch, texts, strict=True)]
    shares, speech, starts = profiler.predict(passages)
    if np.isnan(shares).any():
        raise NewsprismError(
            "the profiler's probabilities are not numbers; its weights are unsound."
        )
    rounded, roles = shares.astype(np.float64).round(4), shares.argmax(1)
    sentences = map(
        Sentence,
        chain.from_iterable(texts),
        *zip(*chain.from_iterable(spans), strict=True),
        map(ROLES.__getitem__, roles.tolist()),
        rounded.max(1).tolist(),
        rounded.tolist(),
        speech.tolist(),
        starts.astype(int).tolist(),
    )
    return [list(islice(sentences, len(w.lead), len(w.lead) + len(w.spans))) for w in batch]


def _join(article: SplitArticle, parts: list[list[Sentence]]) -> list[Sentence]:
    sentences, subtopic = list(chain.from_iterable(parts)), -1
    for sentence in sentences:
        subtopic = sentence.subtopic = subtopic + sentence.subtopic
    for heading in map(sentences.__getitem__, headings(article.body, article.spans)):
        heading.role, heading.confidence, heading.speech = "none", 1.0, False
        heading.probabilities = [float(role == "none") for role in ROLES]
    return sentences
