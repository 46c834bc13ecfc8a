"""The tokens that may be written under each article: those common in comments, and its own."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.layers import pad


class TokenShortlist:
    """One product serves a batch's shortlists, and each article's mask keeps it to its own.

    common: [tokens], true for those that any article's comments may use.
    """

    def __init__(
        self, language: LanguageModel, common: Tensor, own: Sequence[Collection[int]]
    ) -> None:
        held = common.new_zeros(len(own), len(common))
        held.scatter_(1, pad(map(list, own), common.device, language.end), True)
        held[:, [language.start, language.end]] = False
        allowed = common | held
        allowed[:, language.start] = False
        allowed[:, language.end] = True
        self.tokens = allowed.any(0).nonzero()[:, 0]  # [columns], rising
        self.held = held[:, self.tokens]  # [articles, columns]
        self._forbidden = ~allowed[:, self.tokens]
        # Half precision would round the logits by up to a tenth of a nat.
        self._outputs = language.outputs[self.tokens].float() * language.logit_scale

    def log_chances(self, states: Tensor, articles: Tensor) -> Tensor:
        """states: [rows, width]; articles: [rows]; returns [rows, columns]."""
        with torch.autocast(states.device.type, enabled=False):
            logits = states.float() @ self._outputs.T
        return logits.masked_fill(self._forbidden[articles], -torch.inf).log_softmax(1)
