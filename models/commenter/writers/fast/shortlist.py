"""The words that a search may write under each article: common ones, then the article's own."""

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models.commenter.vocabulary import PAD
from newsprism.models.commenter.writers.fast.network import DecoderStep, FastNetwork
from newsprism.models.layers import Grid


class Shortlist:
    """Column `i` is word `i` while `i < common`. Later columns differ from article to article.

    source: [articles, words], with ids past the vocabulary's end for words that are only copied.
    """

    def __init__(self, network: FastNetwork, source: Tensor, common: int) -> None:
        ordered, order = source.masked_fill(source < common, PAD).sort(1)
        ranks = (ordered.diff(prepend=torch.full_like(ordered[:, :1], PAD)) > 0).cumsum(1)
        own = torch.zeros_like(ordered[:, :1]).repeat(1, int(ranks.max()) + 1)
        own = own.scatter_(1, ranks, ordered)[:, 1:]
        places = torch.empty_like(ranks).scatter_(1, order, ranks) + common - 1
        first = torch.arange(common, device=source.device).expand(len(source), -1)

        self.words = torch.cat([first, own], 1)  # [articles, columns]
        self.source = torch.where(source < common, source, places)  # each source word's column
        # A word's probability is multiplied by its weight, and 0 forbids it.
        self.weights = (self.words != PAD).float()
        self.once = torch.zeros_like(self.words, dtype=torch.bool)  # may not be repeated

        table, bias, known = network.output_weight, network.output_bias, network.known(own)
        self._common = table[:common], bias[:common]
        self._own_vectors = table[known].transpose(1, 2)
        self._own_bias = bias[known].masked_fill((known != own) | (own == PAD), -torch.inf)

    def next_word(self, grid: Grid, step: DecoderStep) -> Tensor:
        """Weighted probabilities of written and copied words together: [rows, columns]."""
        own = grid.gather(grid.spread(step.features) @ self._own_vectors + self._own_bias[:, None])
        logits = torch.cat([functional.linear(step.features, *self._common), own], 1)
        share = step.copy_share[:, None]
        mixed = logits.float().softmax(1).mul_(1 - share)
        mixed.scatter_add_(1, self.source[grid.owners], step.attention * share)
        return mixed.mul_(self.weights[grid.owners])
