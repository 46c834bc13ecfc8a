"""Each word's likeliest pieces (Kudo 2018), for many words at once.

It gives the ids of the tokenizer that `borrow_vectors` makes, several times faster.
"""

import re

import numpy as np
from numpy import ndarray as Array

_MARK = "▁"  # begins a word
_WORD = re.compile(r"▁?(?:[^\s▁]++|[\x1c-\x1f])++|▁")
_UNKNOWN_PENALTY = 10.0
_CODE_BITS = 21


class Unigram:
    """The pieces are a trie. An edge's key is its parent's number and a character."""

    def __init__(self, pieces: list[tuple[str, float]]) -> None:
        known = {p: (n, score) for n, (p, score) in enumerate(pieces) if _MARK not in p[1:]}
        starts = {piece[:end] for piece in known for end in range(1, len(piece) + 1)}
        nodes = sorted(sorted(starts), key=len)  # in this order, the keys rise
        number = {node: n for n, node in enumerate(["", *nodes])}
        self._keys = np.array([number[node[:-1]] << _CODE_BITS | ord(node[-1]) for node in nodes])
        ids, self._scores = np.array([known.get(node, (0, -np.inf)) for node in nodes]).T.copy()
        self._ids = ids.astype(np.int32)
        self._unknown = min(score for _, score in pieces) - _UNKNOWN_PENALTY

    def __call__(self, texts: list[str]) -> tuple[Array, Array]:
        """The ids of normalized texts, end to end, and where each text's ids end."""
        marked = [
            _MARK + text
            if text.isalnum()
            else "".join(_MARK + word.lstrip(_MARK) for word in _WORD.findall(text))
            for text in texts
        ]
        codes = np.frombuffer(("".join(marked) + _MARK).encode("utf-32-le"), np.int32)
        marks = np.flatnonzero(codes == ord(_MARK))
        ids, scores = self._lattice(codes)
        lasts, sizes = _viterbi(scores, marks[:-1], np.diff(marks))
        found = ids[lasts, sizes - 1]
        # A word's run of unknown characters is one piece.
        kept = (found > 0) | (np.roll(found, 1) > 0) | (codes[lasts - sizes + 1] == ord(_MARK))
        return found[kept], lasts[kept].searchsorted(np.cumsum(list(map(len, marked))))

    def _lattice(self, codes: Array) -> tuple[Array, Array]:
        """Each piece's id and score, by its last character and its length: [codes, longest]."""
        levels = []
        at = np.arange(len(codes) - 1)
        keys = codes[at].astype(np.int64)
        while len(at):
            nodes = self._keys.searchsorted(keys)
            alive = np.flatnonzero(self._keys.take(nodes, mode="clip") == keys)
            levels.append((at := at[alive], nodes := nodes[alive]))
            keys = (nodes + 1) << _CODE_BITS | codes[at := at + 1]
        ids = np.zeros((len(codes), max(1, len(levels) - 1)), np.int32)
        scores = np.full(ids.shape, -np.inf)
        for size, (at, nodes) in enumerate(levels[:-1]):
            ids[at, size], scores[at, size] = self._ids[nodes], self._scores[nodes]
        scores[:, 0] = np.maximum(scores[:, 0], self._unknown)
        return ids, scores


def _viterbi(scores: Array, firsts: Array, lengths: Array) -> tuple[Array, Array]:
    """The last character and the length of each piece on the words' best paths, in order."""
    order, width = np.argsort(-lengths), scores.shape[1]
    firsts, lengths = firsts[order], lengths[order]
    sizes, rows = np.zeros(len(scores), np.int64), np.arange(len(firsts))
    best = np.zeros((len(firsts), 1))  # of the paths that end one, two and more characters back
    for step, count in enumerate((-lengths).searchsorted(-np.arange(lengths.max(initial=0)))):
        at = firsts[:count] + step
        totals = best[:count] + scores[at, : best.shape[1]]
        sizes[at] = size = best.shape[1] - totals[:, ::-1].argmax(1)  # the longer of two equals
        best = np.column_stack([totals[rows[:count], size - 1], best[:count, : width - 1]])
    chosen, at = np.zeros(len(scores), bool), firsts + lengths - 1
    while len(at):
        chosen[at] = True
        going = (at := at - sizes[at]) >= firsts
        at, firsts = at[going], firsts[going]
    return np.flatnonzero(chosen), sizes[chosen]
