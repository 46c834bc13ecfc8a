"""Writes every draft of every article as one batch, and drops each as it ends."""

import torch
from torch import Tensor

from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.config import Sampling
from newsprism.models.commenter.writers.fluent.network import Written
from newsprism.models.commenter.writers.fluent.prompt import Prefill
from newsprism.models.errors import NewsprismError


def sample(
    language: LanguageModel,
    reading: Prefill,
    draws: Tensor,
    settings: Sampling,
) -> tuple[list[list[int]], Written]:
    """Each draft's tokens, and what the critic reads of it.

    draws: [drafts, max_tokens], uniform, a brief's drafts together.
    """
    drafts, each = len(draws), settings.drafts_per_brief
    rows = torch.arange(drafts, device=draws.device)
    briefs = torch.arange(len(reading.last), device=draws.device)
    last, states = reading.branches.extend(reading.last, briefs)[:, rows // each].float()
    written = rows.new_zeros(drafts, settings.max_tokens)
    totals, lengths = draws.new_zeros(drafts), torch.zeros_like(rows)
    sums, latest = torch.zeros_like(states), torch.zeros_like(states)
    for step in range(settings.max_tokens):
        sums[rows] += states
        latest[rows] = states
        chances = language.log_chances(last)
        likeliest, candidates = chances.topk(min(settings.top_k, chances.shape[1]))
        cumulative = (likeliest / settings.temperature).softmax(1).cumsum(1)
        picks = (cumulative[:, :-1] < draws[rows, step, None]).sum(1, keepdim=True)
        chosen = candidates.gather(1, picks)[:, 0]
        written[rows, step] = chosen
        totals[rows] += likeliest.gather(1, picks)[:, 0]
        going = chosen != language.end
        lengths[rows[~going]] = step + 1
        rows, chosen = rows[going], chosen[going]
        if not len(rows) or step + 1 == settings.max_tokens:
            break
        last, states = reading.branches.extend(language.embed(chosen), rows // each, rows).float()
    if not (sums.isfinite().all() and totals.isfinite().all()):
        raise NewsprismError(
            "fluent's backbone overflowed. Use a GPU that has bfloat16, or --commenter fast."
        )
    ended = zip(written.tolist(), lengths.tolist(), strict=True)
    texts = [ids[: max(length - 1, 0)] for ids, length in ended]
    return texts, Written(totals, lengths, sums / lengths.clamp(min=1)[:, None], latest)
