"""Saliency and the topic selector for whole sentences (Wang et al. 2021, eq. 12 and 18)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from newsprism.models.commenter.clustering import TopicModel
from newsprism.models.commenter.planner.config import PlannerConfig
from newsprism.models.commenter.planner.corpus import SIGNS
from newsprism.models.layers import mlp


@dataclass
class Sentences:
    """Those of several articles, end to end."""

    terms: Tensor  # [terms]
    starts: Tensor  # [sentences], where in `terms` each begins
    signs: Tensor  # [sentences, signs]
    sizes: Tensor  # [articles], in sentences


class PlannerNetwork(nn.Module):
    def __init__(self, config: PlannerConfig) -> None:
        super().__init__()
        width, topics = config.width, len(config.topics)
        self.topics = TopicModel(config.vocabulary_size, width, config.latent_size, topics)
        # Fixed: a few thousand comments would only teach it their articles by heart.
        self.terms = nn.EmbeddingBag(config.vocabulary_size, width).requires_grad_(False)
        self.reader = nn.Linear(width, width, bias=False)
        self.signs = nn.EmbeddingBag(SIGNS, width, mode="sum")
        nn.init.normal_(self.signs.weight, std=0.02)
        self.dropout = nn.Dropout(config.dropout)
        self.saliency = mlp(2 * width, width, 1)
        self.selector = mlp(2 * width, width, topics)

    @torch.no_grad()
    def start_from(self, vectors: Tensor) -> None:
        """vectors: [vocabulary, width], of unit length."""
        self.terms.weight.copy_(vectors * vectors.shape[1] ** 0.5)
        self.topics.bag.weight.copy_(vectors / 2)

    def forward(self, batch: Sentences) -> tuple[Tensor, Tensor]:
        """The logits of saliency, [sentences], and log p(c|sentence, X), [sentences, topics]."""
        own = self.reader(self.terms(batch.terms, batch.starts))
        owners = torch.repeat_interleave(batch.sizes)
        sums = own.new_zeros(len(batch.sizes), own.shape[1]).index_add(0, owners, own)
        article = (sums / batch.sizes[:, None])[owners]
        joined = self.dropout(torch.cat([own + self.signs(batch.signs), article], 1))
        return self.saliency(joined)[:, 0].float(), self.selector(joined).float().log_softmax(1)
