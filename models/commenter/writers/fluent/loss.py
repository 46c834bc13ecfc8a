"""Given comments through the language model, for their likelihood and for the critic."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.corpus import Thread
from newsprism.models.commenter.writers.fluent.network import Written
from newsprism.models.commenter.writers.fluent.prompt import Prefill, flat, owners


def read_comments(
    language: LanguageModel, threads: Sequence[Thread], cues: Tensor | None, prompt_gradients: bool
) -> Written:
    """As `sample` would give them, had it written these."""
    device = language.device
    texts = language.encode([f" {text}" for thread in threads for text in thread.comments])
    firsts = accumulate((len(thread.briefs) for thread in threads), initial=0)
    briefs = flat(
        ([n + at for at in t.answered] for t, n in zip(threads, firsts, strict=False)), device
    )
    ended = [[*ids, language.end] for ids in texts]
    expected, comments = flat(ended, device), owners(ended, device)
    lengths, trunks = comments.bincount(), briefs[comments]
    with torch.set_grad_enabled(prompt_gradients and torch.is_grad_enabled()):
        reading = Prefill(language, threads, cues, int(trunks.bincount().max()))
    vectors = language.embed(expected.roll(1))
    vectors[lengths.cumsum(0) - lengths] = reading.last[briefs]
    last, states = reading.branches.extend(vectors, trunks, comments).float()
    chances = language.log_chances(last).gather(1, expected[:, None])[:, 0]
    sums = states.new_zeros(len(texts), states.shape[1]).index_add(0, comments, states)
    likelihoods = chances.new_zeros(len(texts)).index_add(0, comments, chances)
    return Written(likelihoods, lengths, sums / lengths[:, None], states[lengths.cumsum(0) - 1])
