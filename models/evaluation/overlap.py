"""Overlap and diversity of comments (Wang et al. 2021, Table 2), over lists of tokens.

Scores are fractions. Those of overlap take one candidate and a list of references per article.
ROUGE-L and CIDEr follow nlg-eval, as the paper does; that package needs Java and downloads.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from types import SimpleNamespace

from nltk import PorterStemmer, ngrams
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from nltk.translate.meteor_score import meteor_score
from rapidfuzz.distance import LCSseq

Tokens = Sequence[str]
Ngram = tuple[str, ...]

_ORDERS = (1, 2, 3, 4)
_ROUGE_BETA = 1.2
_CIDER_SIGMA = 6.0
_STEMMER = SimpleNamespace(stem=lru_cache(1 << 16)(PorterStemmer().stem))
_NO_SYNONYMS = SimpleNamespace(synsets=lambda word: ())  # WordNet would be a download


def rouge_l(candidates: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> float:
    """The mean F-measure of the longest common subsequence (Lin 2004).

    Precision and recall are each the best over the references, so they may come from two.
    """

    def score(candidate: Tokens, group: Sequence[Tokens]) -> float:
        shared = [(n, len(ref)) for ref in group if (n := LCSseq.similarity(candidate, ref))]
        if not shared:
            return 0.0
        precision, recall = max(shared)[0] / len(candidate), max(n / size for n, size in shared)
        return (1 + _ROUGE_BETA**2) * precision * recall / (recall + _ROUGE_BETA**2 * precision)

    return _mean([score(*pair) for pair in zip(candidates, references, strict=True)])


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
    """The mean of NLTK's METEOR (Lavie and Agarwal 2007), on words and their stems alone."""
    return _mean(
        [
            meteor_score(group or [[]], candidate, stemmer=_STEMMER, wordnet=_NO_SYNONYMS)
            for candidate, group in zip(candidates, references, strict=True)
        ]
    )


def distinct(comments: Sequence[Tokens], n: int) -> float:
    """The share of n-grams that are different (Li et al. 2016).

    Pass each article's best comment for Distinct-n, and all of its comments for M-Distinct-n.
    """
    counts = Counter(ngram for comment in comments for ngram in ngrams(comment, n))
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
    return Counter(ngrams(tokens, n))


def _clipped_cosine(candidate: dict[Ngram, float], reference: dict[Ngram, float]) -> float:
    shared = candidate.keys() & reference.keys()
    dot = math.fsum(min(candidate[ngram], reference[ngram]) * reference[ngram] for ngram in shared)
    return dot and dot / (math.hypot(*candidate.values()) * math.hypot(*reference.values()))


def _bleu(candidate: Tokens, references: Sequence[Tokens]) -> float:
    """Orders longer than the candidate are left out, so that a short repeat still scores 1."""
    smooth = SmoothingFunction().method1
    return sentence_bleu(references, candidate, smoothing_function=smooth, auto_reweigh=True)
