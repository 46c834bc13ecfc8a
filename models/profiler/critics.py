"""The two subtopic structures that guide the pointer. Each gives one flag a sentence, true
where a subtopic begins."""

import re
from collections.abc import Sequence

import numpy as np

from newsprism.models.article import ROLES
from newsprism.models.text.words import STOP_WORDS

_TIERS = {"main_event": 2, "consequence": 2, "previous_event": 1, "current_context": 1}
_DIGRESSIONS = ("historical_event", "anecdotal_event")

_TERM = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_SEQUENCE_WORDS = 20  # Hearst's w
_BLOCK_SEQUENCES = 10  # Hearst's k
_MIN_SEQUENCES_APART = 4


def inverted_pyramid(roles: Sequence[int | None]) -> list[bool]:
    """A subtopic begins where importance rises again, and around history or anecdote.

    It reads gold labels, so it exists only in training.
    """
    starts = [index == 0 for index in range(len(roles))]
    previous = None
    for index, role in enumerate("none" if at is None else ROLES[at] for at in roles):
        if role == "none":
            continue
        if previous is not None:
            rises = _TIERS.get(role, 0) > _TIERS.get(previous, 0)
            starts[index] = rises or (role in _DIGRESSIONS) != (previous in _DIGRESSIONS)
        previous = role
    return starts


def text_tiling(sentences: Sequence[str]) -> list[bool]:
    """TextTiling (Hearst 1997): a subtopic begins where the vocabulary changes most.

    Chinese characters count as words. A text too short to tile is one subtopic.
    """
    starts = [index == 0 for index in range(len(sentences))]
    terms = [_TERM.findall(sentence.lower()) for sentence in sentences]
    words = [word for sentence in terms for word in sentence]
    if len(words) < _SEQUENCE_WORDS * _MIN_SEQUENCES_APART:
        return starts
    depths = _depths(_cohesion(words))
    offsets = np.cumsum([0] + [len(sentence) for sentence in terms[:-1]])
    chosen: list[int] = []
    for gap in np.argsort(-depths, kind="stable"):
        if depths[gap] <= max(0, depths.mean() - depths.std() / 2):
            break
        if all(abs(gap - other) >= _MIN_SEQUENCES_APART for other in chosen):
            chosen.append(gap)
            starts[np.abs(offsets - (gap + 1) * _SEQUENCE_WORDS).argmin()] = True
    return starts


def _cohesion(words: Sequence[str]) -> np.ndarray:
    """At each gap between word sequences, the smoothed cosine of the blocks on either side."""
    columns = {word: column for column, word in enumerate(dict.fromkeys(words))}
    sequences = -(-len(words) // _SEQUENCE_WORDS)
    counts = np.zeros((sequences + 1, len(columns)), np.float32)
    for index, word in enumerate(words):
        counts[1 + index // _SEQUENCE_WORDS, columns[word]] += word not in STOP_WORDS
    running = counts.cumsum(0)
    gaps = np.arange(1, sequences)
    reach = np.minimum(np.minimum(gaps, sequences - gaps), _BLOCK_SEQUENCES)
    left, right = running[gaps] - running[gaps - reach], running[gaps + reach] - running[gaps]
    norms = np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1)
    cosines = (left * right).sum(1) / np.maximum(norms, 1)
    return np.convolve(np.pad(cosines, 1, "edge"), np.ones(3) / 3, "valid")


def _depths(cohesion: np.ndarray) -> np.ndarray:
    """How far each gap lies below the nearest peak on both sides; zero near the text's ends."""
    left, right = cohesion.copy(), cohesion.copy()
    for gap in range(1, len(cohesion)):
        if cohesion[gap - 1] >= cohesion[gap]:
            left[gap] = left[gap - 1]
        if cohesion[-gap] >= cohesion[-gap - 1]:
            right[-gap - 1] = right[-gap]
    depths = left + right - 2 * cohesion
    depths[:2] = depths[-2:] = 0
    return depths
