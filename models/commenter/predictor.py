"""From profiled articles to chosen comments, for either kind of commenter."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from newsprism.models.article import Comment, Result, content_digest
from newsprism.models.commenter.choice import Draft, Drafted, choose
from newsprism.models.commenter.drafter import Drafter
from newsprism.models.guard.policy import Policy

_LEAST_DRAFTS = 4


def draft_comments(
    commenter: Drafter[Any], results: Sequence[Result], count: int, seed: int, policy: Policy
) -> list[tuple[list[Comment], str | None]]:
    """For each result, its comments with the best first, and why there are none if so."""
    config = commenter.config
    slots = max(_LEAST_DRAFTS, math.ceil(count * config.decoding.drafts_per_comment))

    def best(drafted: Drafted | None, result: Result) -> list[Draft]:
        allows = partial(policy.allows, result=result)
        lexicon = commenter.vocabulary.ordinary
        return choose(drafted, count, config.choice, lexicon, allows) if drafted else []

    pools = commenter.draft(results, slots, seed)
    chosen = list(map(best, pools, results))
    enough = min(count, config.choice.redraft_below)
    short = {at: pool for at, pool in enumerate(pools) if pool and len(chosen[at]) < enough}
    again = commenter.draft([results[at] for at in short], slots, ~seed) if short else []
    for (at, pool), more in zip(short.items(), again, strict=True):
        pool.drafts += more.drafts if more else []
        chosen[at] = max(best(pool, results[at]), chosen[at], key=len)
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
