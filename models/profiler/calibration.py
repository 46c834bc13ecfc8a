"""Makes confidence mean what it says, by temperature scaling (Guo et al. 2017).

Both the fit and its measure are sums over sentences, so that batches and workers add up.
"""

from collections import Counter
from collections.abc import Sequence

from torch import Tensor

from newsprism.models.trainable import Tally

_TEMPERATURES = [round(2 ** (step / 24), 3) for step in range(-24, 49)]
_BINS = 15


def tally_temperatures(logits: Tensor, targets: Tensor, chinese: Tensor) -> Tally:
    """Each language's cross-entropy at each temperature.

    logits, targets: [sentences, 9]; chinese: [sentences].
    """
    scaled = logits / logits.new_tensor(_TEMPERATURES)[:, None, None]
    losses = -(targets * scaled.log_softmax(2)).sum(2)
    tally: Tally = Counter()
    for lang, own in (("en", ~chinese), ("zh", chinese)):
        totals = zip(_TEMPERATURES, losses[:, own].sum(1).tolist(), strict=True)
        tally.update({(lang, temperature): loss for temperature, loss in totals})
    return tally


def best_temperatures(tally: Tally) -> dict[str, float]:
    """As the config names them. One alone would leave a language overconfident."""
    losses = ({t: tally[lang, t] for t in _TEMPERATURES} for lang in ("en", "zh"))
    best = [min(own, key=own.__getitem__) for own in losses if any(own.values())]
    return dict(zip(("temperature", "chinese_temperature"), best or [1.0], strict=False))


def tally_confidence(confidences: Sequence[float], right: Sequence[bool]) -> Tally:
    tally: Tally = Counter()
    for confidence, hit in zip(confidences, right, strict=True):
        band = min(int(confidence * _BINS), _BINS - 1)
        tally.update({("excess", band): confidence - hit, "confidences": 1})
    return tally


def calibration_error(tally: Tally) -> float:
    """The mean gap between confidence and accuracy, over 15 bins of equal width."""
    return sum(abs(tally["excess", band]) for band in range(_BINS)) / tally["confidences"]
