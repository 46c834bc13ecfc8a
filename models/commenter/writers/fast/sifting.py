"""A trained writer's own filter: its critic, and rules against the faults of a small model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from newsprism.models.commenter.writers.fast.config import Sifting
from newsprism.models.text.words import PUNCTUATION, STOP_WORDS, is_content_word

_PAUSES = frozenset(",，、")
_MOST_MENTIONS, _ENOUGH_MENTIONS = 3, 8  # of one word, and of all that a draft shares


@dataclass
class Hypothesis:
    text: str
    words: list[str]
    topic: int  # the writer's own
    focus: int  # the sentence that it was asked to respond to
    score: float  # the critic's, or without one the geometric mean of its words' probabilities
    evidence: list[int]


@dataclass
class Drafted:
    """An article's drafts, and the words that their writer read."""

    title: list[str]
    body: list[str]
    drafts: list[Hypothesis]


def sift(drafted: Drafted, config: Sifting, lexicon: Mapping[str, int]) -> list[Hypothesis]:
    """The sound drafts, with relevance counted in their scores.

    `lexicon` ranks, from the commonest, the lower-case words that need not come from the article.
    """
    checker = _Checker(drafted, config, lexicon)
    return [
        replace(draft, score=draft.score * checker.weight(draft.words))
        for draft in drafted.drafts
        if draft.score >= config.min_score and checker.is_sound(draft.words)
    ]


class _Checker:
    def __init__(self, drafted: Drafted, config: Sifting, lexicon: Mapping[str, int]) -> None:
        self._config, self._lexicon = config, lexicon
        read = [word.lower() for word in drafted.title + drafted.body]
        self._read = Counter(map(_bare, read))
        self._title = {_bare(word.lower()) for word in drafted.title}

    def is_sound(self, words: list[str]) -> bool:
        marks = [word in PUNCTUATION for word in words]
        if not words or words[-1] in _PAUSES or any(a and b for a, b in pairwise([True, *marks])):
            return False
        if self._config.beyond_title and not any(map(self._is_detail, self._shared(words))):
            return False
        if not self._config.strict:
            return True
        lower = [word.lower() for word in words]
        content = [word for word in map(_bare, lower) if is_content_word(word)]
        return (
            marks[-1]
            and all(word in _PAUSES for word in words[:-1] if word in PUNCTUATION)
            and len(set(content)) == len(content)
            and self.relevance(words) > 0
            and all(self._is_grounded(word, index) for index, word in enumerate(words))
        )

    def weight(self, words: list[str]) -> float:
        return 1 - self._config.relevance_weight * (1 - self.relevance(words))

    def relevance(self, words: list[str]) -> float:
        """From 0 to 1. A word that the article repeats is nearer to its subject."""
        mentions = sum(min(self._read[word], _MOST_MENTIONS) for word in self._shared(words))
        return min(mentions / _ENOUGH_MENTIONS, 1)

    def _shared(self, words: list[str]) -> set[str]:
        return (
            set(filter(is_content_word, {_bare(word.lower()) for word in words}))
            & self._read.keys()
        )

    def _is_detail(self, word: str) -> bool:
        frames = self._config.frame_words
        return word not in self._title and self._lexicon.get(word, frames) >= frames

    def _is_grounded(self, word: str, index: int) -> bool:
        """A name or a number that the article lacks is an invented fact."""
        bare = _bare(word.lower())
        if bare in self._read or word in PUNCTUATION or word.lower() in STOP_WORDS:
            return True
        specific = any(map(str.isdigit, word)) or (index > 0 and word != word.lower())
        return not specific and bare in self._lexicon


def _bare(word: str) -> str:
    return word.removesuffix("'s")
