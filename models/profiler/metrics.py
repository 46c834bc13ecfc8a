"""The paper's measures, as percentages. A macro average takes in the roles that the labels have."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from newsprism.models.article import ROLES
from newsprism.models.trainable import Tally

_COUNTS = ("hit", "true", "guessed")
_RESAMPLES = 1000

Counts = tuple[int, ...]  # one article's hits, true and guessed sentences, each for every role


def tally_labels(
    gold: Sequence[int | None],
    predicted: Sequence[int],
    gold_speech: Sequence[bool | None],
    predicted_speech: Sequence[bool],
) -> Tally:
    """One article's counts. A sentence without a label does not count."""
    tally: Tally = Counter()
    for true, guess in zip(gold, predicted, strict=True):
        if true is not None:
            tally.update({("true", ROLES[true]): 1, ("guessed", ROLES[guess]): 1})
            tally["hit", ROLES[true]] += true == guess
    for speech, heard in zip(gold_speech, predicted_speech, strict=True):
        if speech is not None:
            tally["true", "speech"] += speech
            tally["guessed", "speech"] += heard
            tally["hit", "speech"] += speech and heard
    tally["article", role_counts(tally)] = 1
    return tally


def role_counts(tally: Tally) -> Counts:
    return tuple(tally[kind, role] for kind in _COUNTS for role in ROLES)


def role_metrics(tally: Tally) -> dict[str, float]:
    present = [label for label in (*ROLES, "speech") if tally["true", label]]
    roles = [label for label in present if label != "speech"]

    def macro(denominator: str) -> float:
        return (
            100 * sum(tally["hit", r] / max(tally[denominator, r], 1) for r in roles) / len(roles)
        )

    def f1(label: str) -> float:
        return 200 * tally["hit", label] / (tally["true", label] + tally["guessed", label])

    articles = sorted(key[1] for key in tally if key[0] == "article" for _ in range(tally[key]))
    return {
        **{name: float(score) for name, score in _scores(np.sum(articles, 0)).items()},
        "macro_precision": macro("guessed"),
        "macro_recall": macro("true"),
        **{f"f1/{label}": f1(label) for label in present},
        **{
            f"{name}/{side}": bound
            for name, scores in _resampled(articles).items()
            for side, bound in _interval(scores).items()
        },
    }


def paired_gains(baseline: Sequence[Counts], other: Sequence[Counts]) -> dict[str, float]:
    """How far one model is above another on the same articles, in the same order.

    Both are measured on each draw, so an interval is narrower than their own would suggest.
    """
    whole = [_scores(np.sum(articles, 0)) for articles in (baseline, other)]
    drawn = [_resampled(articles) for articles in (baseline, other)]
    gains = {}
    for name in whole[0]:
        gains[f"{name}_gain"] = float(whole[1][name] - whole[0][name])
        bounds = _interval(drawn[1][name] - drawn[0][name])
        gains |= {f"{name}_gain/{side}": bound for side, bound in bounds.items()}
    return gains


def _scores(counts: np.ndarray) -> dict[str, np.ndarray]:
    """counts: [..., 27], summed over articles."""
    hits, true, guessed = np.split(counts, len(_COUNTS), axis=-1)
    return {
        "macro_f1": (200 * hits / np.maximum(true + guessed, 1)).sum(-1) / (true > 0).sum(-1),
        "micro_f1": 100 * hits.sum(-1) / true.sum(-1),
    }


def _resampled(articles: Sequence[Counts]) -> dict[str, np.ndarray]:
    """The scores of articles drawn again with replacement. The draws depend on their number."""
    counts, generator = np.array(articles, float), np.random.default_rng(0)
    draws = (generator.integers(len(counts), size=len(counts)) for _ in range(_RESAMPLES))
    return _scores(np.stack([counts[drawn].sum(0) for drawn in draws]))


def _interval(scores: np.ndarray) -> dict[str, float]:
    return dict(zip(("low", "high"), np.percentile(scores, (2.5, 97.5)).tolist(), strict=True))
