"""What a writer is: it turns briefs into drafts, and need not be trainable."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from newsprism.models.article import Notice
from newsprism.models.commenter.planner.plan import Brief
from newsprism.models.commenter.planner.story import Story

Usage = Counter[str]  # llm_calls, input_tokens and output_tokens


@dataclass
class Draft:
    text: str
    topic: int  # the planner's, once the draft leaves its writer
    focus: int  # the sentence that it answers
    score: float
    evidence: list[int]


@dataclass
class Order:
    """One article's briefs. A writer adds to `notices` what the user should know."""

    story: Story
    briefs: Sequence[Brief]
    notices: list[Notice] = field(default_factory=list)


class Writer(ABC):
    max_shared_pairs = 0.4  # of words, between two of an article's comments
    parallel = 1  # articles that may be in hand at once, each in a thread of its own

    @abstractmethod
    def write(self, orders: Sequence[Order], count: int, seed: int) -> list[list[Draft]]:
        """Drafts for each order, whose article is to get `count` comments in all."""

    @abstractmethod
    def warm_up(self) -> None:
        """Do what the first article would otherwise wait for, or fail."""

    def briefs(self, count: int) -> int:
        """How many briefs it wants, to write `count` comments."""
        return count

    def enough(self, count: int) -> int:
        """An article with fewer comments gets a second order."""
        return count

    def take_usage(self) -> Usage:
        """What was spent since this was last asked."""
        return Counter()

    def estimate_usage(self, order: Order) -> Usage:
        return Counter()
