"""All that `fluent` learns: the adapter, and a critic that reads the states that it writes with."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from newsprism.models.adapter import Adapter
from newsprism.models.commenter.writers.fluent.config import FluentConfig, Shapes
from newsprism.models.commenter.writers.fluent.prompt import CUE_VECTORS
from newsprism.models.commenter.writers.fluent.signs import SIGNS

# So that one learning rate suits the adapter, a wide head and a few signs.
_STATES_GAIN, _SIGNS_GAIN = 0.25, 10.0


class Written(NamedTuple):
    """Comments as the language model saw them: [comments, ...]."""

    likelihoods: Tensor  # their logs
    lengths: Tensor  # in tokens, with the end; 0 for one that never ended
    mean: Tensor  # of the states that predicted its tokens
    last: Tensor


class FluentNetwork(nn.Module):
    topic_cues: Tensor

    def __init__(self, config: FluentConfig, shapes: Shapes) -> None:
        super().__init__()
        layers = math.ceil(config.adapted * shapes.layers)
        self.adapter = Adapter(shapes.linears, layers, config.rank, config.dropout)
        self.critic = nn.Sequential(nn.LayerNorm(2 * shapes.width), nn.Linear(2 * shapes.width, 1))
        self.centring = nn.BatchNorm1d(2 * shapes.width, affine=False, momentum=None)
        self._centres = config.critic_only
        for part in (self.adapter, self.critic[0]):
            part.requires_grad_(not config.critic_only)
        self.signs = nn.Linear(SIGNS, 1)
        for parameter in (*self.critic[-1].parameters(), *self.signs.parameters()):
            nn.init.zeros_(parameter)
        cued = len(config.layout.cued_topics)
        self.register_buffer("topic_cues", torch.zeros(cued, CUE_VECTORS, shapes.width))

    def merit(self, written: Written, signs: Tensor) -> Tensor:
        """The critic's view of comments: [comments]. signs: [comments, SIGNS]."""
        norm, head = self.critic
        states = norm(torch.cat([written.mean, written.last], 1).float())
        # A few dimensions are huge. Their sizes are learned only while the states stand still.
        self.centring.train(self.training and self._centres and len(states) > 1)
        states = head(self.centring(states)).float()
        return (_STATES_GAIN * states + _SIGNS_GAIN * self.signs(signs - 0.3).float())[:, 0]
