"""Writes every draft of every article as one batch, and drops each as it ends."""

import torch
from torch import Tensor

from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.config import Sampling
from newsprism.models.commenter.writers.fluent.network import Written
from newsprism.models.commenter.writers.fluent.prompt import Prefill
from newsprism.models.commenter.writers.fluent.shortlist import TokenShortlist
from newsprism.models.errors import NewsprismError


def sample(
    language: LanguageModel,
    reading: Prefill,
    shortlist: TokenShortlist,
    rare: Tensor,
    draws: Tensor,
    settings: Sampling,
) -> tuple[list[list[int]], Written]:
    """Each draft's tokens, and what the critic reads of it.

    rare: [tokens], true for those that get a bonus where the prompt has them; draws: [drafts,
    max_tokens], uniform, a brief's drafts together.
    """
    drafts, each = len(draws), settings.drafts_per_brief
    rows = torch.arange(drafts, device=draws.device)
    bonus = settings.article_token_bonus * (shortlist.held & rare[shortlist.tokens])
    states = reading.states[rows // each].float()
    written = rows.new_zeros(drafts, settings.max_tokens)
    totals, lengths = draws.new_zeros(drafts), torch.zeros_like(rows)
    sums, latest = torch.zeros_like(states), torch.zeros_like(states)
    for step in range(settings.max_tokens):
        sums[rows] += states
        latest[rows] = states
        articles = reading.articles[rows // each]
        chances = shortlist.log_chances(states, articles)
        top_k = min(settings.top_k, chances.shape[1])
        likeliest, candidates = (chances + bonus[articles]).topk(top_k)
        cumulative = (likeliest / settings.temperature).softmax(1).cumsum(1)
        picks = (cumulative[:, :-1] < draws[rows, step, None]).sum(1, keepdim=True)
        picked = candidates.gather(1, picks)
        chosen = shortlist.tokens[picked[:, 0]]
        written[rows, step] = chosen
        totals[rows] += chances.gather(1, picked)[:, 0]
        going = chosen != language.end
        lengths[rows[~going]] = step + 1
        rows, chosen = rows[going], chosen[going]
        if not len(rows) or step + 1 == settings.max_tokens:
            break
        states = reading.branches.extend(language.embed(chosen), rows // each, rows).float()
    if not sums.isfinite().all():
        raise NewsprismError(
            f"fluent's backbone overflowed in {language.outputs.dtype}. Use a GPU that has "
            "bfloat16, or --commenter fast."
        )
    ended = zip(written.tolist(), lengths.tolist(), strict=True)
    texts = [ids[: max(length - 1, 0)] for ids, length in ended]
    return texts, Written(totals, lengths, sums / lengths.clamp(min=1)[:, None], latest)
