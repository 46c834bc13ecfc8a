"""Briefs as the language model reads them: an article's opening, then a sentence and a topic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor

from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.config import Template
from newsprism.models.text.script import simplified

CUE_VECTORS = 2
# Of a title and of a sentence. A Chinese character counts as three.
_TITLE_BYTES, _SENTENCE_BYTES = 160, 330


@dataclass
class Prompt:
    """One article's opening and briefs. Each brief has a topic, by its name."""

    opening: str
    briefs: list[str]
    topics: list[str]


def prompt(story: Story, briefs: Iterable[tuple[int, str]], layout: Template) -> Prompt:
    """`briefs` has sentences and topics. It is in Simplified, which the writer learns from."""
    title, lead = _cut(story.title, _TITLE_BYTES), _cut(story.told[story.answerable[0]])
    made = Prompt(layout.opening.format(title=title, lead=lead), [], [])
    for focus, topic in briefs:
        made.briefs.append(layout.brief.format(focus=_cut(story.told[focus]), topic=topic))
        made.topics.append(topic)
    return made


def _cut(text: str, size: int = _SENTENCE_BYTES) -> str:
    return simplified(text[:size]).encode()[:size].decode(errors="ignore")


class Prefill:
    """Prompts once they are read. Each brief is a trunk with `room` for its comments' tokens.

    A brief's last token is left in `last`, unread, since its state predicts a comment's first.
    cues: [briefs, CUE_VECTORS, width], added to each brief's last tokens.
    """

    def __init__(
        self, language: LanguageModel, prompts: Sequence[Prompt], cues: Tensor | None, room: int
    ) -> None:
        device = language.device
        openings = [language.opening + ids for ids in language.encode([p.opening for p in prompts])]
        briefs = language.encode([brief for each in prompts for brief in each.briefs])
        articles = owners([each.briefs for each in prompts], device)
        self.branches = language.tree(len(prompts), max(map(len, openings)))
        self.branches.extend(language.embed(flat(openings, device)), owners(openings, device))
        self.branches.fork(articles, max(map(len, briefs)) + room)
        vectors, trunks = language.embed(flat(briefs, device)), owners(briefs, device)
        last = trunks.bincount().cumsum(0) - 1
        if cues is not None:
            vectors[last[:, None] + torch.arange(1 - CUE_VECTORS, 1, device=device)] += cues
        before = torch.ones_like(trunks, dtype=torch.bool).index_fill_(0, last, False)
        self.branches.extend(vectors[before], trunks[before])
        self.last = vectors[last]  # [briefs, width]


def flat(rows: Iterable[Iterable[int]], device: torch.device) -> Tensor:
    return torch.tensor(list(chain.from_iterable(rows)), device=device)


def owners(rows: Iterable[Sequence[object]], device: torch.device) -> Tensor:
    """For each item of these rows, its row's number."""
    return torch.repeat_interleave(torch.tensor([len(row) for row in rows], device=device))
