"""The critic's threshold and its worth, from a histogram of scores that adds up over workers."""

from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

from newsprism.models.commenter.writers.fluent.config import Choice
from newsprism.models.trainable import Tally

_BINS = 200


def tally_scores(
    scores: Iterable[float], verdicts: Iterable[bool | None], langs: Iterable[str]
) -> Tally:
    bins = (min(int(score * _BINS), _BINS - 1) for score in scores)
    return Counter(key for key in zip(langs, verdicts, bins, strict=True) if key[1] is not None)


def fit_threshold(tally: Tally, choice: Choice, lang: str) -> dict[str, float]:
    """Nothing, unless there are verdicts of both kinds."""
    bins = range(_BINS - 1, -1, -1)
    good, bad = (list(accumulate(tally[lang, v, at] for at in bins)) for v in (True, False))
    if not (good[-1] and bad[-1]):
        return {}
    kept = [own + other for own, other in zip(good, bad, strict=True)]
    least = next(n for n, count in enumerate(kept) if count >= max(choice.least_kept * kept[-1], 1))
    precise = (n for n in range(least, _BINS) if good[n] >= choice.precision * kept[n])
    cut = max(precise, default=least)
    above = sum(
        tally[lang, False, at] * (good[n] - tally[lang, True, at] / 2) for n, at in enumerate(bins)
    )
    found = {
        "critic_auc": above / (good[-1] * bad[-1]),
        "accepted": good[-1] / kept[-1],
        "threshold": bins[cut] / _BINS,
        "kept": kept[cut] / kept[-1],
        "accepted_of_kept": good[cut] / kept[cut],
    }
    return {f"{lang}_{name}": value for name, value in found.items()}
