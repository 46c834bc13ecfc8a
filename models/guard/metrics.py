"""Thresholds and the scores at them, from histograms of logits that add up over workers."""

import math
from collections import Counter

from newsprism.models.guard.config import GuardConfig
from newsprism.models.trainable import Tally

_BINS_PER_UNIT = 10


def bin_key(task: str, label: bool, logit: float) -> tuple[str, bool, int]:
    """`task` is "head/language"."""
    return task, label, int(logit * _BINS_PER_UNIT // 1)


def fit_thresholds(tally: Tally, config: GuardConfig) -> dict[str, float]:
    """For each task that has examples of both labels."""
    fitted = {}
    for task in sorted({task for task, _, _ in tally}):
        cuts = sorted({at / _BINS_PER_UNIT for own, _, at in tally if own == task})
        scored = {cut: rates(confusion(tally, task, cut)) for cut in cuts}
        if len({label for own, label, _ in tally if own == task}) < 2:
            continue
        head = task.partition("/")[0]
        if wanted := config.recall.get(head):
            fitted[task] = max(cut for cut in cuts if scored[cut]["recall"] >= min(wanted, 1))
        else:
            fitted[task] = max(cuts, key=lambda cut: scored[cut]["macro_f1"])
        if enough := config.enough.get(head):
            fitted[task] = min(fitted[task], round(math.log(enough / (1 - enough)), 1))
    return fitted


def confusion(tally: Tally, task: str, threshold: float) -> Counter[tuple[bool, bool]]:
    """Counts by label, and by whether the guard flags."""
    counts: Counter[tuple[bool, bool]] = Counter()
    for (own, label, at), count in tally.items():
        if own == task:
            counts[label, at >= round(threshold * _BINS_PER_UNIT)] += count
    return counts


def rates(counts: Counter[tuple[bool, bool]]) -> dict[str, float]:
    """Only those that these counts define."""
    hits, passes = counts[True, True], counts[False, False]
    misses, alarms = counts[True, False], counts[False, True]
    found = {}
    if hits + misses:
        found["recall"] = hits / (hits + misses)
    if alarms + passes:
        found["false_alarms"] = alarms / (alarms + passes)
    if len(found) == 2:
        found["macro_f1"] = sum(right / (2 * right + misses + alarms) for right in (hits, passes))
    return found
