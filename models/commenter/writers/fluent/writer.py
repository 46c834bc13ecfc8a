"""`fluent` as a writer: several drafts for each of many briefs, sifted by its critic."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from newsprism.models.commenter.drafts import Draft, Order, Writer
from newsprism.models.commenter.planner.topics import Topic
from newsprism.models.commenter.writers.fluent.model import Fluent, scores
from newsprism.models.commenter.writers.fluent.prompt import Prefill, Prompt, prompt
from newsprism.models.commenter.writers.fluent.sampling import sample
from newsprism.models.commenter.writers.fluent.signs import signs
from newsprism.models.devices import in_batches

_BATCH_DRAFTS = 48  # reading the weights is then a small part of a step, and the keys are 0.5 GB


class FluentWriter(Writer):
    """`topics` has the planner's, in the language to write."""

    def __init__(self, model: Fluent, topics: Sequence[Topic]) -> None:
        self.model, self._topics = model.for_prediction(), topics
        self.decoding = model.config.decoding.for_language(topics[0].lang)
        self.max_shared_pairs = model.config.choice.max_shared_pairs

    def briefs(self, count: int) -> int:
        return math.ceil(count * self.decoding.briefs_per_comment)

    def enough(self, count: int) -> int:
        return min(count, self.model.config.choice.redraft_below)

    def warm_up(self) -> None:
        _ = self.model.language

    def write(self, orders: Sequence[Order], count: int, seed: int) -> list[list[Draft]]:
        each = self.decoding.drafts_per_brief
        with torch.inference_mode():  # no autocast: the backbone has its own precision
            drafted = in_batches(
                self.draft, orders, lambda o: each * len(o.briefs), _BATCH_DRAFTS, self.model.device
            )
        threshold = self.model.config.choice.threshold(self._topics[0].lang)
        return [[d for d in own if d.text and d.score >= threshold] for own in drafted]

    def prompt(self, order: Order) -> Prompt:
        briefs = ((brief.focus, self._topics[brief.topic].name) for brief in order.briefs)
        return prompt(order.story, briefs, self.model.config.layout)

    def draft(self, orders: Sequence[Order]) -> list[list[Draft]]:
        """Every draft, with the critic's score. One that never ended has no text."""
        model, language, decoding = self.model, self.model.language, self.decoding
        each, prompts = decoding.drafts_per_brief, list(map(self.prompt, orders))
        reading = Prefill(language, prompts, model.cues(prompts), each * decoding.max_tokens)
        ids, written = sample(language, reading, self._draws(orders), decoding)
        texts = map(_tidy, language.tokenizer.backend_tokenizer.decode_batch(ids))
        drafted = [
            [Draft(next(texts), b.topic, b.focus, 0, []) for b in o.briefs for _ in range(each)]
            for o in orders
        ]
        drafts = [(d, order.story) for order, own in zip(orders, drafted, strict=True) for d in own]
        seen = written.mean.new_tensor([signs(d.text, story, d.focus) for d, story in drafts])
        judged = scores(written, model.network.merit(written, seen))
        for (draft, story), score in zip(drafts, judged, strict=True):
            draft.evidence = story.evidence(draft.text, draft.focus, story.answerable[:1])
            draft.focus, draft.score = draft.evidence[0], score
        return drafted

    def _draws(self, orders: Sequence[Order]) -> Tensor:
        """From each brief's own seed, so that a draft does not depend on its batch."""
        decoding = self.decoding
        shape = (decoding.drafts_per_brief, decoding.max_tokens)
        seeds = (brief.seed for order in orders for brief in order.briefs)
        draws = [torch.rand(shape, generator=torch.Generator().manual_seed(s)) for s in seeds]
        return torch.cat(draws).to(self.model.device)


def _tidy(text: str) -> str:
    """A character that was cut between tokens spoils a draft."""
    text = "" if "\N{REPLACEMENT CHARACTER}" in text else " ".join(text.split())
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text
