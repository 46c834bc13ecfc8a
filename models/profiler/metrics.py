"""The paper's measures, as percentages. Its macro averages take in all nine roles."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from newsprism.models.article import ROLES
from newsprism.models.trainable import Tally

_COUNTS = ("hit", "true", "guessed")
_RESAMPLES = 1000


def tally_labels(
    gold: Sequence[int],
    predicted: Sequence[int],
    gold_speech: Sequence[bool | None],
    predicted_speech: Sequence[bool],
) -> Tally:
    """One article's counts."""
    tally: Tally = Counter()
    for true, guess in zip(gold, predicted, strict=True):
        tally.update({("true", ROLES[true]): 1, ("guessed", ROLES[guess]): 1})
        tally["hit", ROLES[true]] += true == guess
    for speech, heard in zip(gold_speech, predicted_speech, strict=True):
        if speech is not None:
            tally["true", "speech"] += speech
            tally["guessed", "speech"] += heard
            tally["hit", "speech"] += speech and heard
    tally["article", tuple(tally[kind, role] for kind in _COUNTS for role in ROLES)] = 1
    return tally


def role_metrics(tally: Tally) -> dict[str, float]:
    def share(hits: float, total: float) -> float:
        return 100 * hits / total if total else 0.0

    def f1(label: str) -> float:
        return share(2 * tally["hit", label], tally["true", label] + tally["guessed", label])

    def macro(denominator: str) -> float:
        return sum(share(tally["hit", r], tally[denominator, r]) for r in ROLES) / len(ROLES)

    return {
        "macro_f1": sum(map(f1, ROLES)) / len(ROLES),
        "micro_f1": share(*(sum(tally[count, r] for r in ROLES) for count in ("hit", "true"))),
        "macro_precision": macro("guessed"),
        "macro_recall": macro("true"),
        **{f"f1/{label}": f1(label) for label in ROLES},
        **({"f1/speech": f1("speech")} if ("true", "speech") in tally else {}),
        **_intervals(tally),
    }


def _intervals(tally: Tally) -> dict[str, float]:
    """95% intervals, from drawing the articles again with replacement."""
    kinds = sorted(key[1] for key in tally if key[0] == "article")
    shares = np.array([tally["article", kind] for kind in kinds])
    draws = np.random.default_rng(0).multinomial(shares.sum(), shares / shares.sum(), _RESAMPLES)
    hits, true, guessed = np.split(draws @ np.array(kinds, float), len(_COUNTS), axis=1)
    scores = {
        "macro_f1": (2 * hits / np.maximum(true + guessed, 1)).mean(1),
        "micro_f1": hits.sum(1) / true.sum(1),
    }
    return {
        f"{measure}/{side}": 100 * float(np.percentile(values, percent))
        for measure, values in scores.items()
        for side, percent in (("low", 2.5), ("high", 97.5))
    }
