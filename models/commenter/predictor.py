"""From profiled articles to chosen comments, for either kind of commenter."""

import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from newsprism.models.article import Comment, Result, content_digest
from newsprism.models.commenter.choice import Draft, Drafted, choose
from newsprism.models.commenter.corpus import parse_row
from newsprism.models.commenter.topics import TopicModel
from newsprism.models.commenter.vocabulary import END, Vocabulary
from newsprism.models.guard.policy import Policy
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.preparation import prepare
from newsprism.models.text.words import is_content_word
from newsprism.models.trainable import ExampleT, Tally, Term, Trainable

MIN_BODY_WORDS = 5
_TOPIC_WORDS = 5
_LEAST_DRAFTS = 4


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
    def topic_words(self) -> list[list[str]]:
        if self.topic_model is None:
            return [[]]
        named = torch.logical_and(*self.word_kinds)
        with torch.autocast(self.device.type, enabled=False):
            scores = self.topic_model.distinctive_words().masked_fill(~named, -1)
        best = scores.topk(min(_TOPIC_WORDS, int(named.sum())), 1).indices
        return [[self.vocabulary.words[word] for word in row] for row in best.tolist()]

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


def draft_comments(
    commenter: Drafter[Any], results: Sequence[Result], count: int, seed: int, policy: Policy
) -> list[tuple[list[Comment], str | None]]:
    """For each result, its comments with the best first, and why there are none if so."""
    config = commenter.config
    slots = max(_LEAST_DRAFTS, math.ceil(count * config.decoding.drafts_per_comment))
    allows = partial(policy.allows, lang=config.lang)

    def best(drafted: Drafted | None) -> list[Draft]:
        lexicon = commenter.vocabulary.ids
        return choose(drafted, count, config.choice, lexicon, allows) if drafted else []

    pools = commenter.draft(results, slots, seed)
    chosen = list(map(best, pools))
    enough = min(count, config.choice.redraft_below)
    short = {at: pool for at, pool in enumerate(pools) if pool and len(chosen[at]) < enough}
    again = commenter.draft([results[at] for at in short], slots, ~seed) if short else []
    for (at, pool), more in zip(short.items(), again, strict=True):
        pool.drafts += more.drafts if more else []
        chosen[at] = max(best(pool), chosen[at], key=len)
    answers: list[tuple[list[Comment], str | None]] = []
    for drafted, kept in zip(pools, chosen, strict=True):
        comments = [
            Comment(
                draft.text,
                draft.topic,
                [word for word in commenter.topic_words[draft.topic] if not policy.blocks(word)],
                round(draft.score, 4),
                draft.evidence,
            )
            for draft in kept
        ]
        answers.append(
            (comments, None if kept else "no_good_candidate" if drafted else "too_short")
        )
    return answers


def article_generator(seed: int, words: Sequence[str]) -> torch.Generator:
    """Random numbers that depend on the seed and the article alone."""
    return torch.Generator().manual_seed(int(content_digest(str(seed), *words), 16) >> 1)


def rank_topics(
    logits: Tensor, generators: Sequence[torch.Generator], noise: float, slots: int
) -> Tensor:
    """Each article's topics by p(c|X) (eq. 18), after its own Gumbel noise: [articles, slots].

    With more slots than topics, the ranking starts again.
    """
    draws = torch.stack(
        [torch.empty(logits.shape[1]).exponential_(generator=g) for g in generators]
    )
    ranking = (logits.float() - noise * draws.log().to(logits.device)).argsort(1, descending=True)
    return ranking[:, torch.arange(slots) % ranking.shape[1]]
