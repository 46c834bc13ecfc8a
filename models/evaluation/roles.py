"""Everything that `newsprism eval profiler` says about a profiler's answers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, combinations

from newsprism.models.article import ROLES, Sentence
from newsprism.models.profiler.calibration import calibration_error, tally_confidence
from newsprism.models.profiler.corpus import LabelledArticle
from newsprism.models.profiler.critics import inverted_pyramid, text_tiling
from newsprism.models.profiler.metrics import Counts, role_counts, role_metrics, tally_labels
from newsprism.models.profiler.windows import windows
from newsprism.models.trainable import Tally

_LEADING_POSITIONS = 10
_LAST = -1


class Assessment:
    """Takes one article at a time, and keeps its counts but not its text."""

    def __init__(self) -> None:
        self._total: Tally = Counter()
        self._roles: list[list[int | None]] = []
        self.articles: list[Counts] = []

    def add(self, gold: LabelledArticle, found: Sequence[Sentence]) -> None:
        """`found` has the answer for each of the gold sentences."""
        roles = [ROLES.index(sentence.role) for sentence in found]
        tally = tally_labels(gold.roles, roles, gold.speech, [s.speech for s in found])
        self._roles.append(gold.roles)
        self.articles.append(role_counts(tally))
        pairs = [(ROLES[at], s) for at, s in zip(gold.roles, found, strict=True) if at is not None]
        right = [true == sentence.role for true, sentence in pairs]
        self._total.update(tally)
        self._total.update(tally_confidence([sentence.confidence for _, sentence in pairs], right))
        self._total.update(("confusion", true, sentence.role) for true, sentence in pairs)
        self._total.update(_tally_boundaries(gold, found))

    def metrics(self) -> dict[str, float]:
        if not self._roles:
            return {}
        total = self._total
        return {
            "articles": len(self._roles),
            "sentences": total["confidences"],
            **role_metrics(total),
            "calibration_error": calibration_error(total),
            "position_only_micro_f1": position_baseline(self._roles),
            **{key: total[key] for key in total if str(key).startswith("boundaries/")},
            **{f"labelled/{role}": total["true", role] for role in ROLES},
            **{f"predicted/{role}": total["guessed", role] for role in ROLES},
            **{f"confusion/{a}/{b}": total["confusion", a, b] for a in ROLES for b in ROLES},
        }


def match_sentences(gold: Sequence[str], found: Sequence[Sentence]) -> list[Sentence]:
    """For each gold sentence, the found one that covers most of it.

    The offsets in `found` refer to the gold sentences joined by single spaces.
    """
    matched, first = [], 0
    for text, after in zip(gold, accumulate(len(text) + 1 for text in gold), strict=True):
        start, end = after - 1 - len(text), after - 1
        while first + 1 < len(found) and found[first].end <= start:
            first += 1
        last = first
        while last + 1 < len(found) and found[last + 1].start < end:
            last += 1
        overlaps = [min(s.end, end) - max(s.start, start) for s in found[first : last + 1]]
        matched.append(found[first + overlaps.index(max(overlaps))])
    return matched


def position_baseline(articles: Sequence[Sequence[int | None]]) -> float:
    """Micro-F1 of guessing the commonest role at the same place in the other articles."""
    everywhere: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for roles in articles:
        for place, own in _by_place(roles).items():
            everywhere[place].update(own)
    hits = 0
    for roles in articles:
        for place, own in _by_place(roles).items():
            others = everywhere[place] - own
            hits += own[others.most_common(1)[0][0]] if others else 0
    return 100 * hits / sum(counts.total() for counts in everywhere.values())


def _by_place(roles: Sequence[int | None]) -> dict[int, Counter[int]]:
    """The last sentence has a place of its own, since it is so often a byline."""
    places: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for index, role in enumerate(roles):
        is_last = 0 < index == len(roles) - 1
        if role is not None:
            places[_LAST if is_last else min(index, _LEADING_POSITIONS)][role] += 1
    return places


def _tally_boundaries(gold: LabelledArticle, found: Sequence[Sentence]) -> dict[str, int]:
    """The paper's Table 3. An article's first sentence, where all agree, does not count."""
    structures = {
        "model": [i == 0 or s.subtopic != found[i - 1].subtopic for i, s in enumerate(found)],
        "pyramid": inverted_pyramid(gold.roles),
        "tiling": [start for _, own in windows(gold.sentences) for start in text_tiling(own)],
    }
    return {
        f"boundaries/{'+'.join(names)}": sum(
            map(all, zip(*(structures[name][1:] for name in names), strict=True))
        )
        for size in (1, 2, 3)
        for names in combinations(structures, size)
    }
