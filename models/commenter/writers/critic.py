"""The critic: the chance that a draft is usable, learned from accepted and rejected ones.

Each network reads a `merit` off its own states while it writes, so judging costs no second pass.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models.trainable import Tally, Term

_LIKELIHOOD_WEIGHT = 2.0
_NEAR = 0.35  # what a near miss counts for, since usable drafts are too few to learn from alone


def sense_logits(merit: Tensor, mean_log_likelihood: Tensor) -> Tensor:
    """Likelihood is part of it, so a rejected draft also teaches the writer to avoid its like."""
    return merit + _LIKELIHOOD_WEIGHT * (mean_log_likelihood + 1)


def judged_terms(
    likelihoods: Tensor,
    lengths: Tensor,
    merit: Tensor,
    verdicts: Sequence[bool | None],
    weight: float,
    near: Sequence[bool] = (False,),
) -> dict[str, Term]:
    """The generation loss of every comment that was not rejected, and the critic's of those that
    were judged. likelihoods: the log of each comment's, [comments]."""
    marks = torch.tensor([-1 if v is None else v for v in verdicts], device=merit.device).float()
    targets = marks + _NEAR * marks.new_tensor(near)
    losses = functional.binary_cross_entropy_with_logits(
        sense_logits(merit, likelihoods / lengths), targets, reduction="none"
    )
    judged = len(verdicts) - verdicts.count(None)
    return {
        "generation": Term(
            -(likelihoods * (marks != 0)).sum(), len(verdicts) - verdicts.count(False)
        ),
        "critic": Term((losses * (marks >= 0)).sum(), judged, weight),
    }


def tally_terms(
    terms: Mapping[str, Term], lengths: Tensor, verdicts: Sequence[bool | None]
) -> Tally:
    """lengths: each comment's, in words or tokens."""
    kept = (
        n for n, verdict in zip(lengths.tolist(), verdicts, strict=True) if verdict is not False
    )
    totals = {name: term.total.item() for name, term in terms.items()}
    return Counter({**totals, "words": sum(kept), "judged": len(verdicts) - verdicts.count(None)})
