"""What the planner minimises: Wang et al. (2021), eq. 21, without a decoder."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from newsprism.models.commenter.clustering import Clustering
from newsprism.models.commenter.planner.config import PlannerConfig
from newsprism.models.commenter.planner.corpus import UNKNOWN, Outline
from newsprism.models.commenter.writers.fast.loss import selector_loss
from newsprism.models.trainable import Tally, Term


def planner_loss(
    config: PlannerConfig,
    examples: Sequence[Outline],
    scores: tuple[Tensor, Tensor],
    clustering: Clustering,
    anchors: Tensor,
) -> tuple[dict[str, Term], Tally]:
    """Every comment shapes the clusters, and those whose topic is given tie them to names.

    scores: the network's, for every sentence; anchors: log q(c|z) of the topics' own examples.
    """

    def column(values: Iterable[Iterable[int]]) -> Tensor:
        return torch.tensor(list(chain.from_iterable(values)), device=anchors.device).long()

    def term(losses: Tensor, where: Tensor, weight: float = 1.0) -> Term:
        return Term(losses[where].sum(), int(where.sum()), weight)

    given, focus = column(e.topics for e in examples), column(e.focus for e in examples)
    readers = column(e.by_readers for e in examples).bool()
    owners = column([at] * len(e.comments) for at, e in enumerate(examples))
    anchored = column([at] * len(topic.examples) for at, topic in enumerate(config.topics))
    named, placed, posterior = given != UNKNOWN, focus != UNKNOWN, clustering.log_posterior
    kl = clustering.latent_kl + clustering.topic_kl
    elbo = (clustering.reconstruction + config.kl_weight * kl).sum()

    (saliency, selector), sizes = scores, column([len(e.sentences)] for e in examples)
    shares = pad_sequence(list(saliency.split(sizes.tolist())), True, -1e9).log_softmax(1)
    answered = -shares[owners, focus.clamp(min=0)]
    # The selector learns from given topics where there are any, and else from the clusters.
    sure = functional.one_hot(given.clamp(min=0), len(config.topics)).clamp(min=1e-9).log()
    taught = placed & named if named.any() else placed
    target = (sure if named.any() else posterior.detach())[taught]
    chosen = selector[((sizes.cumsum(0) - sizes)[owners] + focus)[taught]]

    misses = functional.nll_loss(posterior, given.clamp(min=0), reduction="none")
    own_misses = functional.nll_loss(anchors, anchored, reduction="sum")
    terms = {
        "elbo": Term(elbo, len(given), config.elbo_weight),
        "anchor": term(misses, named, config.anchor_weight),
        "examples": Term(own_misses, len(anchored), config.examples_weight),
        "saliency": term(answered, placed & ~readers),
        "readers_saliency": term(answered, placed & readers, config.readers_weight),
        "selector": Term(selector_loss(target, chosen), len(chosen)),
    }
    return terms, Counter(named=int(named.sum()), right=int((posterior.argmax(1) == given).sum()))
