"""Overlap and diversity of comments (Wang et al. 2021, Table 2), over lists of tokens.

The paper takes its overlap measures from nlg-eval, whose definitions and scales these follow:
fractions, not percentages. Each takes one candidate and a list of references per article.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from statistics import fmean
from typing import NamedTuple

Tokens = Sequence[str]
Ngram = tuple[str, ...]

_ORDERS = (1, 2, 3, 4)
_ROUGE_BETA = 1.2
_CIDER_SIGMA = 6.0
# Meteor 1.5's values for English (Denkowski and Lavie 2014).
_METEOR_ALPHA, _METEOR_BETA, _METEOR_GAMMA, _STEM_WEIGHT = 0.85, 0.2, 0.6, 0.6
_BLEU_EPSILON = 0.1


def rouge_l(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> float:
    """The mean F-measure of the longest common subsequence (Lin 2004).

    Precision and recall are each the best over the references, so they may come from two.
    """
    scores = []
    for candidate, group in zip(candidates, references, strict=True):
        shared = [(_common_subsequence(candidate, ref), len(ref)) for ref in group if ref]
        longest = max((length for length, _ in shared), default=0)
        if not longest:
            scores.append(0.0)
            continue
        precision = longest / len(candidate)
        recall = max(length / size for length, size in shared)
        weight = _ROUGE_BETA**2
        scores.append((1 + weight) * precision * recall / (recall + weight * precision))
    return _mean(scores)


def cider(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> float:
    """CIDEr-D (Vedantam et al. 2015), with its customary factor of 10.

    Comments score a few hundredths; a copy of an article's only reference scores 10. N-grams are
    weighted by their rarity among these articles' references, so a single article scores 0.
    """
    articles_with = Counter(
        ngram
        for group in references
        for ngram in {ngram for ref in group for n in _ORDERS for ngram in _ngrams(ref, n)}
    )

    def weighted(tokens: Tokens) -> list[dict[Ngram, float]]:
        return [
            {
                ngram: count * math.log(len(references) / max(1, articles_with[ngram]))
                for ngram, count in _ngrams(tokens, n).items()
            }
            for n in _ORDERS
        ]

    scores = []
    for candidate, group in zip(candidates, references, strict=True):
        vectors = weighted(candidate)
        similarities = [
            fmean(map(_clipped_cosine, vectors, weighted(ref)))
            * math.exp(-((len(candidate) - len(ref)) ** 2) / (2 * _CIDER_SIGMA**2))
            for ref in group
        ]
        scores.append(10 * _mean(similarities))
    return _mean(scores)


def meteor(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> float:
    """Meteor 1.5's formula, on the counts of each article's best reference, summed.

    Words match exactly or by their English stem. There are no WordNet synonyms, paraphrase
    tables or function-word discounts, so nothing is downloaded and scores differ from nlg-eval's.
    """
    best = [
        max(
            (_align(candidate, ref) for ref in group),
            key=_Alignment.score,
            default=_align(candidate, ()),
        )
        for candidate, group in zip(candidates, references, strict=True)
    ]
    return _Alignment(*map(sum, zip(*best, strict=True))).score() if best else 0.0


def distinct(comments: Sequence[Tokens], n: int) -> float:
    """The share of n-grams that are different (Li et al. 2016).

    Pass each article's best comment for Distinct-n, and all of its comments for M-Distinct-n.
    """
    counts: Counter[Ngram] = Counter()
    for comment in comments:
        counts.update(_ngrams(comment, n))
    return len(counts) / counts.total() if counts else 0.0


def self_bleu(comments_by_article: Sequence[Sequence[Tokens]]) -> float:
    """Each comment's BLEU-4 against the article's others (Zhu et al. 2018); lower is more varied.

    The mean over the articles that have two comments or more.
    """
    return _mean(
        [
            fmean(_bleu(one, [*group[:i], *group[i + 1 :]]) for i, one in enumerate(group))
            for group in comments_by_article
            if len(group) > 1
        ]
    )


def _mean(values: Sequence[float]) -> float:
    return fmean(values) if values else 0.0


def _ngrams(tokens: Tokens, n: int) -> Counter[Ngram]:
    return Counter(tuple(tokens[i : i + n]) for i in range(len(tokens) - n + 1))


def _common_subsequence(first: Tokens, second: Tokens) -> int:
    lengths = [0] * (len(second) + 1)
    for token in first:
        above = lengths.copy()
        for j, other in enumerate(second):
            lengths[j + 1] = above[j] + 1 if token == other else max(lengths[j], above[j + 1])
    return lengths[-1]


def _clipped_cosine(candidate: dict[Ngram, float], reference: dict[Ngram, float]) -> float:
    shared = candidate.keys() & reference.keys()
    dot = math.fsum(min(candidate[ngram], reference[ngram]) * reference[ngram] for ngram in shared)
    return dot and dot / (math.hypot(*candidate.values()) * math.hypot(*reference.values()))


def _bleu(candidate: Tokens, references: Sequence[Tokens]) -> float:
    """Orders longer than the candidate are left out, so that a short repeat still scores 1."""
    logs = []
    for n in _ORDERS[: len(candidate)]:
        allowed: Counter[Ngram] = Counter()
        for ref in references:
            allowed |= _ngrams(ref, n)
        matches = (_ngrams(candidate, n) & allowed).total()
        if n == 1 and not matches:
            break
        logs.append(math.log((matches or _BLEU_EPSILON) / (len(candidate) - n + 1)))
    if not logs:
        return 0.0
    nearest = min(map(len, references), key=lambda size: (abs(size - len(candidate)), size))
    return math.exp(fmean(logs) + min(0.0, 1 - nearest / len(candidate)))


class _Alignment(NamedTuple):
    candidate_words: int
    reference_words: int
    matches: int
    weight: float
    chunks: int

    def score(self) -> float:
        if not self.matches:
            return 0.0
        # The weighted harmonic mean of precision and recall, with both fractions cleared.
        mean = self.weight / (
            _METEOR_ALPHA * self.reference_words + (1 - _METEOR_ALPHA) * self.candidate_words
        )
        return mean * (1 - _METEOR_GAMMA * (self.chunks / self.matches) ** _METEOR_BETA)


def _align(candidate: Tokens, reference: Tokens) -> _Alignment:
    """Pair words one to one: exact matches before stems, and long runs first, for few chunks."""
    stem = _stemmer()
    ours, theirs = [word.lower() for word in candidate], [word.lower() for word in reference]
    partners: dict[int, int] = {}
    _pair_runs(ours, theirs, partners)
    exact = len(partners)
    _pair_runs([*map(stem, ours)], [*map(stem, theirs)], partners)
    chunks = sum(partners.get(i - 1) != j - 1 for i, j in partners.items())
    if chunks == 1 and len(partners) == len(ours) == len(theirs):
        chunks = 0
    weight = exact + _STEM_WEIGHT * (len(partners) - exact)
    return _Alignment(len(ours), len(theirs), len(partners), weight, chunks)


def _pair_runs(ours: Tokens, theirs: Tokens, partners: dict[int, int]) -> None:
    runs: dict[tuple[int, int], int] = {}
    for i in reversed(range(len(ours))):
        for j, word in enumerate(theirs):
            if word == ours[i]:
                runs[i, j] = 1 + runs.get((i + 1, j + 1), 0)
    taken = set(partners.values())
    for i, j in sorted(runs, key=lambda at: (-runs[at], abs(at[0] - at[1]), at)):
        for step in range(runs[i, j]):
            if i + step in partners or j + step in taken:
                break
            partners[i + step] = j + step
            taken.add(j + step)


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.snowball import EnglishStemmer  # Importing nltk takes about a second.

    return lru_cache(maxsize=1 << 16)(EnglishStemmer().stem)
