"""Gates that select an article's salient words (Wang et al. 2021, eq. 12 to 16)."""

import torch
from torch import Tensor, nn

from newsprism.models.commenter.writers.fast.batch import Articles
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.fast.source import TITLE_ROLE
from newsprism.models.layers import BiLSTM, length_mask, mlp

_INITIAL_LOGIT = 2.0  # gates start open, since a closed one teaches the decoder nothing


class Saliency(nn.Module):
    def __init__(self, config: FastConfig) -> None:
        super().__init__()
        size = 2 * config.hidden_size
        self.title_encoder = BiLSTM(config.embedding_size, config.hidden_size)
        self.roles = nn.Embedding(TITLE_ROLE + 1, size) if config.roles else None
        self.scorer = mlp(2 * size, config.hidden_size, 1)
        self.temperature = config.gate_temperature

    def forward(self, embedded: Tensor, states: Tensor, articles: Articles) -> Tensor:
        """g: [articles, words]. Relaxed samples in training; else 0 or 1, and 0 on padding."""
        titles = embedded[:, : int(articles.title_lengths.max())]
        title = BiLSTM.summary(
            self.title_encoder(titles, articles.title_lengths), articles.title_lengths
        )
        reader = title[:, None].expand_as(states)
        if self.roles:
            reader = reader + self.roles(articles.roles)
        logits = self.scorer(torch.cat([states, reader], 2))[..., 0].float() + _INITIAL_LOGIT
        mask = length_mask(articles.lengths, states.shape[1])
        if self.training:
            noise = -torch.empty(*logits.shape, 2, device=logits.device).exponential_().log()
            return gumbel_gates(logits, noise, self.temperature) * mask
        body = mask & ~length_mask(articles.title_lengths, states.shape[1])
        return hard_gates(logits, mask, torch.where(body.any(1, keepdim=True), body, mask))


def gumbel_gates(logits: Tensor, noise: Tensor, temperature: float) -> Tensor:
    """The "selected" component of eq. 16. A softmax of two is the sigmoid of their difference.

    logits: log(beta / (1 - beta)), [articles, words]; noise: Gumbel(0, 1), [articles, words, 2].
    """
    return ((logits + noise[..., 1] - noise[..., 0]) / temperature).sigmoid()


def hard_gates(logits: Tensor, mask: Tensor, required: Tensor) -> Tensor:
    """Eq. 15, with the likeliest word among `required` open in any case."""
    best = logits.masked_fill(~required, -torch.inf).argmax(1, keepdim=True)
    return ((logits > 0) & mask).scatter(1, best, True).float()


def gated_attention(scores: Tensor, gates: Tensor) -> Tensor:
    """Attention over the selected words only (eq. 14).

    scores: [articles, queries, words]; gates: [articles, words], at least one open per row.
    """
    log_gates = gates.clamp(min=1e-20).log().masked_fill(gates == 0, -torch.inf)
    return (scores.float() + log_gates[:, None]).softmax(2)
