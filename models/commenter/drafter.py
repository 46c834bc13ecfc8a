"""What both kinds of commenter are, to the training loop and to prediction."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from newsprism.models.article import Result
from newsprism.models.commenter.corpus import parse_row
from newsprism.models.commenter.sifting import Drafted
from newsprism.models.commenter.topics import TopicModel
from newsprism.models.commenter.vocabulary import END, Vocabulary
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.preparation import prepare
from newsprism.models.text.words import is_content_word
from newsprism.models.trainable import ExampleT, Tally, Term, Trainable

MIN_BODY_WORDS = 5


class Drafter(Trainable[ExampleT]):
    """A commenter. Its config has `lang`, `choice`, and `decoding.drafts_per_comment`."""

    kind = "commenter"
    best_metric = "objective"

    vocabulary: Vocabulary

    @classmethod
    def settings_from_data(cls, row: Mapping[str, Any]) -> dict[str, Any]:
        return {"lang": prepare(parse_row(row)[0])[0].lang}

    @abstractmethod
    def draft(self, results: Sequence[Result], slots: int, seed: int) -> list[Drafted | None]:
        """Drafts on each article's top `slots` topics, or None if it is too short."""

    @abstractmethod
    def warm_up(self) -> None:
        """Build what the first article would otherwise wait for."""

    @property
    @abstractmethod
    def room(self) -> int | None:
        """How many words of a body it reads; None if it selects its own from the whole."""

    @property
    @abstractmethod
    def topic_model(self) -> TopicModel | None: ...

    def metrics(self, tally: Tally) -> dict[str, float]:
        # The topic comes from the comment itself, so its cost under the selector is charged too.
        likelihood = -(tally["generation"] + tally["selector"]) / max(tally["words"], 1)
        metrics = {"log_likelihood": likelihood, "perplexity": math.exp(min(-likelihood, 50))}
        if not tally["judged"]:
            return metrics | {"objective": likelihood}
        # Judged drafts are the scarce thing, so where there are any, they pick the checkpoint.
        loss = tally["critic"] / tally["judged"]
        return metrics | {"critic_loss": loss, "objective": -loss}

    def for_prediction(self) -> "Drafter[ExampleT]":
        """The same answers, faster. The model may then no longer be fit to train."""
        return self

    @cached_property
    def word_kinds(self) -> tuple[Tensor, Tensor]:
        """Which of the vocabulary's words may be written, and which are content words."""
        words = list(enumerate(self.vocabulary.words))
        allowed = [index == END or (index > END and not breaks_rules(w)) for index, w in words]
        content = [index > END and is_content_word(word.lower()) for index, word in words]
        return torch.tensor(allowed, device=self.device), torch.tensor(content, device=self.device)


def tally_terms(
    terms: Mapping[str, Term], lengths: Tensor, verdicts: Sequence[bool | None]
) -> Tally:
    """lengths: each comment's, in words or tokens."""
    kept = (
        n for n, verdict in zip(lengths.tolist(), verdicts, strict=True) if verdict is not False
    )
    totals = {name: term.total.item() for name, term in terms.items()}
    return Counter({**totals, "words": sum(kept), "judged": len(verdicts) - verdicts.count(None)})
