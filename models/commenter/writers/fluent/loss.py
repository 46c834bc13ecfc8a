"""Given comments through the language model, for their likelihood and for the critic."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.corpus import Thread
from newsprism.models.commenter.writers.fluent.network import Written
from newsprism.models.commenter.writers.fluent.prompt import Prefill, flat, owners
from newsprism.models.commenter.writers.fluent.shortlist import TokenShortlist


def read_comments(
    language: LanguageModel, threads: Sequence[Thread], cues: Tensor | None, common: Tensor
) -> Written:
    """As `sample` would give them, had it written these. Their own tokens join the shortlist."""
    device = language.device
    texts = language.encode([f" {text}" for thread in threads for text in thread.comments])
    firsts = accumulate((len(thread.briefs) for thread in threads), initial=0)
    briefs = flat(
        ([n + at for at in t.answered] for t, n in zip(threads, firsts, strict=False)), device
    )
    writers = owners(texts, device)
    reading = Prefill(language, threads, cues, int(briefs[writers].bincount().max()))
    articles = reading.articles[briefs]
    for article, ids in zip(articles.tolist(), texts, strict=True):
        reading.tokens[article].update(ids)
    shortlist = TokenShortlist(language, common, reading.tokens)
    later = reading.branches.extend(language.embed(flat(texts, device)), briefs[writers], writers)

    # A brief's last state predicts a comment's first token, and the comment's last its end.
    comments, order = torch.cat([owners([[0]] * len(texts), device), writers]).sort(stable=True)
    states = torch.cat([reading.states[briefs], later])[order].float()
    expected = flat(([*ids, language.end] for ids in texts), device)
    columns = torch.searchsorted(shortlist.tokens, expected)[:, None]
    chances = shortlist.log_chances(states, articles[comments]).gather(1, columns)[:, 0]
    lengths = comments.bincount()
    sums = states.new_zeros(len(texts), states.shape[1]).index_add(0, comments, states)
    likelihoods = chances.new_zeros(len(texts)).index_add(0, comments, chances)
    return Written(likelihoods, lengths, sums / lengths[:, None], states[lengths.cumsum(0) - 1])
