"""How a trained writer spreads its drafts over its own topics and the sentences that it reads."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from newsprism.models.article import content_digest

_ROLE_PENALTY = 1.0  # on a logit, for each sentence of the same role already taken


def spread_over_roles(logits: Sequence[float], roles: Sequence[int]) -> list[int]:
    """Sentences from the most salient down, each role's second after other roles' first."""
    taken: Counter[int] = Counter()
    adjusted = {}
    for index in sorted(range(len(logits)), key=lambda index: -logits[index]):
        adjusted[index] = logits[index] - _ROLE_PENALTY * taken[roles[index]]
        taken[roles[index]] += 1
    return sorted(adjusted, key=lambda index: -adjusted[index])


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
