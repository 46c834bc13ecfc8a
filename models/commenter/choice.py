"""Choosing among an article's drafts: the best that are allowed, and unlike each other."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress, pairwise

from newsprism.models.commenter.check import tokens
from newsprism.models.commenter.drafts import Draft

_PART_PENALTY = 0.9  # on a score, for each comment on the same sentence already kept

Pairs = set[tuple[str, str]]


def choose(
    drafts: Sequence[Draft],
    count: int,
    allows: Callable[[Sequence[str]], list[bool]],
    most_shared: float,
    seen: Sequence[Pairs] = (),
) -> list[Draft]:
    """Up to `count` drafts, best first. None shares over `most_shared` of its word pairs with
    another, or with a comment that has been `seen`."""
    waiting, kept = list(drafts), list[Draft]()
    while picks := _pick(waiting.copy(), kept, count, most_shared, seen):
        kept += compress(picks, allows([draft.text for draft in picks]))
        waiting = [draft for draft in waiting if draft not in picks]
    return sorted(kept, key=lambda draft: -draft.score)


def word_pairs(text: str) -> Pairs:
    return set(pairwise(["", *tokens(text)]))


def _pick(
    waiting: list[Draft], kept: list[Draft], count: int, most_shared: float, seen: Sequence[Pairs]
) -> list[Draft]:
    """Take from `waiting` until `count` are held. A new topic goes before a better score."""
    held = list(kept)
    pairs = [*seen, *(word_pairs(draft.text) for draft in held)]
    while waiting and len(held) < count:
        topics, parts = {d.topic for d in held}, Counter(d.focus for d in held)
        ranks = [
            (d.topic not in topics, d.score * _PART_PENALTY ** parts[d.focus]) for d in waiting
        ]
        best = waiting.pop(ranks.index(max(ranks)))
        own = word_pairs(best.text)
        if not any(own == p or len(own & p) > most_shared * min(len(own), len(p)) for p in pairs):
            held.append(best)
            pairs.append(own)
    return held[len(kept) :]
