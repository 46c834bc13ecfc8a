"""`fast` as a writer. It reads little, so it is given the briefs' sentences."""

import math
from collections.abc import Sequence
from dataclasses import replace

from newsprism.models.article import Result
from newsprism.models.commenter.drafts import Draft, Order, Writer
from newsprism.models.commenter.planner.model import Planner
from newsprism.models.commenter.writers.fast import drafting
from newsprism.models.commenter.writers.fast.model import Fast
from newsprism.models.commenter.writers.fast.sifting import Drafted, sift
from newsprism.models.commenter.writers.fast.source import TITLE, first_words
from newsprism.models.devices import predicting
from newsprism.models.text.script import simplified

_LEAST_DRAFTS = 4


class FastWriter(Writer):
    """It writes under topics of its own, so the planner says which topic each draft has."""

    def __init__(self, model: Fast, planner: Planner) -> None:
        self.model, self._planner = model, planner
        self.max_shared_pairs = model.config.choice.max_shared_pairs

    def enough(self, count: int) -> int:
        return min(count, self.model.config.choice.redraft_below)

    def warm_up(self) -> None:
        self.model.warm_up()

    def write(self, orders: Sequence[Order], count: int, seed: int) -> list[list[Draft]]:
        model, shown = self.model, list(map(self._shown, orders))
        slots = max(_LEAST_DRAFTS, math.ceil(count * model.config.decoding.drafts_per_comment))
        with predicting(model.device):
            drafted = self.draft(list(map(_excerpt, orders, shown)), slots, seed)
        written = []
        for order, indices, own in zip(orders, shown, drafted, strict=True):
            sound = sift(own, model.config.choice, model.vocabulary.ordinary) if own else []
            topics = self._planner.classify([each.text for each in sound], order.story)
            drafts = []
            for each, topic in zip(sound, topics, strict=True):
                aimed = (each.evidence or [0])[0] if each.focus == TITLE else each.focus
                evidence = order.story.evidence(each.text, indices[aimed], indices)
                drafts.append(Draft(each.text, topic, evidence[0], each.score, evidence))
            written.append(drafts)
        return written

    def draft(self, results: Sequence[Result], slots: int, seed: int) -> list[Drafted | None]:
        return drafting.draft(self.model, results, slots, seed)

    def _shown(self, order: Order) -> list[int]:
        """The briefs' sentences and then the lead, as far as the model has room for them."""
        story, room = order.story, self.model.room
        if room is None:
            return list(story.told)
        shown: list[int] = []
        for index in dict.fromkeys([*(brief.focus for brief in order.briefs), story.answerable[0]]):
            size = len(first_words(simplified(story.told[index]), room + 1))
            if size <= room or not shown:
                shown.append(index)
                room = max(room - size, 0)
        return sorted(shown)


def _excerpt(order: Order, shown: Sequence[int]) -> Result:
    """In Simplified, which the writers learned from."""
    story, sentences = order.story, order.story.result.sentences or []
    told = [replace(sentences[index], text=simplified(story.told[index])) for index in shown]
    return replace(story.result, title=simplified(story.title), sentences=told)
