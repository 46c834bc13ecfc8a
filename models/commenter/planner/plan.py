"""From the planner's scores to briefs that differ in sentence, role and topic."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from newsprism.models.article import content_digest
from newsprism.models.commenter.planner.config import PlannerConfig
from newsprism.models.commenter.planner.story import Story

_SAME_SENTENCE, _SAME_TOPIC, _SEEN = 20.0, 10.0, 2.0  # penalties, in nats


@dataclass(frozen=True)
class Brief:
    """What one comment is to answer, and how."""

    focus: int  # the sentence's index
    topic: int
    score: float  # from 0 to 1, falling with each brief of an article
    seed: int


class Plan:
    """One article's briefs, best first, as many as are asked for.

    saliency: logits, [answerable sentences]; selector: log p(c|sentence), [the same, topics].
    """

    def __init__(
        self,
        story: Story,
        saliency: NDArray[np.float32],
        selector: NDArray[np.float32],
        config: PlannerConfig,
        topics: Collection[str],
        seed: str,
    ) -> None:
        self.story, self._spread, self._given = story, config.spread, 0
        self._random = np.random.default_rng(int(content_digest(seed, story.text), 16))
        self._indices = np.array(story.answerable)
        sentences = story.result.sentences or []
        self._roles = np.array([sentences[index].role for index in story.answerable])
        noise = self._random.gumbel(size=(len(saliency), 1))
        noise = noise + self._random.gumbel(size=selector.shape[1])
        self._scores = saliency[:, None] + self._spread.topic_weight * selector
        self._scores += self._spread.noise * noise
        self._scores[:, [bool(topics) and t.name not in topics for t in config.topics]] = -np.inf

    def avoid(self, focus: int | None, topic: int) -> None:
        """Lean away from a comment that the caller has seen."""
        self._scores[self._indices == focus] -= _SEEN
        self._scores[:, topic] -= _SEEN / 2

    def take(self, count: int, held: Iterable[int] = ()) -> Sequence[Brief]:
        """The next briefs. `held` has the topics of the comments that are kept so far."""
        briefs, taken = [], Counter(held)
        for _ in range(count):
            penalties = [_SAME_TOPIC * taken[topic] for topic in range(self._scores.shape[1])]
            place, topic = divmod(int((self._scores - penalties).argmax()), len(penalties))
            focus, seed = int(self._indices[place]), int(self._random.integers(2**31))
            self._given += 1
            briefs.append(Brief(focus, topic, 1 / self._given, seed))
            taken[topic] += 1
            self._scores[place] -= _SAME_SENTENCE
            self._scores[place, topic] -= _SAME_TOPIC
            self._scores[abs(self._indices - focus) == 1] -= self._spread.next_sentence
            self._scores[self._roles == self._roles[place]] -= self._spread.same_role
        return briefs
