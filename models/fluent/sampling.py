"""Writes every draft of every article as one batch, and drops each as it ends."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from newsprism.models.commenter.critic import sense_logits
from newsprism.models.errors import NewsprismError
from newsprism.models.fluent.backbone import LanguageModel
from newsprism.models.fluent.branches import Branches, Tokens
from newsprism.models.fluent.config import Sampling
from newsprism.models.fluent.prompt import pack
from newsprism.models.layers import pad


def sample(
    language: LanguageModel,
    prompts: Sequence[list[int]],
    cues: Tensor,
    draws: Tensor,
    common: Tensor,
    rare: Tensor,
    settings: Sampling,
    merit: Callable[[Tensor, Tensor], Tensor],
) -> tuple[list[list[int]], list[float]]:
    """Each draft's tokens, and the chance that it makes sense; 0 if it never ended.

    cues: [drafts, steps, width], as many for each prompt; draws: [drafts, max_tokens], uniform;
    common: [tokens], true for those that any article's comments may use; rare: [tokens], true for
    those that get a bonus where the prompt has them.
    """
    device, (drafts, opening, _) = cues.device, cues.shape
    slots, rows = drafts // len(prompts), torch.arange(drafts, device=device)
    # One product serves the batch's shortlists, and each article's mask keeps it to its own.
    read = common.new_zeros(len(prompts), len(common))
    read.scatter_(1, pad(prompts, device, language.end), True)[:, language.end] = False
    allowed = common | read
    allowed[:, [language.start, language.line_break]] = False
    allowed[:, language.end] = True
    columns = allowed.any(0).nonzero()[:, 0]
    outputs, forbidden = language.outputs[columns].T.float(), ~allowed[:, columns]
    bonus = settings.article_token_bonus * (read & rare)[:, columns]

    capacity = max(map(len, prompts)) + slots * (opening + settings.max_tokens)
    branches = Branches(language.model.base_model, len(prompts), capacity, device)
    real = torch.ones(drafts, opening, dtype=torch.bool, device=device)
    tokens, places = pack(language, prompts, rows // slots, cues, real)
    last = places[opening - 1 :: opening]
    states, starts = branches.extend(tokens)[last], tokens.positions[last] + 1

    written = torch.zeros(drafts, settings.max_tokens, dtype=torch.long, device=device)
    totals, lengths = torch.zeros(drafts, device=device), torch.zeros_like(rows)
    sums, latest = (torch.zeros_like(states, dtype=torch.float32) for _ in range(2))
    for step in range(settings.max_tokens):
        states = states.float()  # half precision would round the logits by up to a tenth of a nat
        sums[rows] += states
        latest[rows] = states
        logits = (states @ outputs).masked_fill_(forbidden[rows // slots], -torch.inf)
        chances = logits.log_softmax(1)
        favoured = chances + bonus[rows // slots]
        likeliest, candidates = favoured.topk(min(settings.top_k, len(columns)))
        cumulative = (likeliest / settings.temperature).softmax(1).cumsum(1)
        picks = (cumulative[:, :-1] < draws[rows, step, None]).sum(1, keepdim=True)
        picked = candidates.gather(1, picks)
        chosen = columns[picked[:, 0]]
        written[rows, step] = chosen
        totals[rows] += chances.gather(1, picked)[:, 0]
        going = chosen != language.end
        lengths[rows[~going]] = step + 1
        rows, chosen = rows[going], chosen[going]
        if not len(rows) or step + 1 == settings.max_tokens:
            break
        new = Tokens(language.inputs[chosen], rows // slots, rows, starts[rows] + step)
        states = branches.extend(new)
    if not sums.isfinite().all():
        raise NewsprismError(
            f"fluent's backbone overflowed in {language.inputs.dtype}. Use a GPU that has "
            "bfloat16, or --commenter fast."
        )
    senses = sense_logits(merit(sums / lengths[:, None], latest), totals / lengths)
    scores = torch.where(lengths > 0, senses.sigmoid(), 0)
    ended = zip(written.tolist(), lengths.tolist(), strict=True)
    return [ids[: max(length - 1, 0)] for ids, length in ended], scores.tolist()
