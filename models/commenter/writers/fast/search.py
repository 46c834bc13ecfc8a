"""Beam search for every article, topic and beam at once."""

from dataclasses import dataclass

import torch
from torch import Tensor

from newsprism.models.commenter.vocabulary import END, PAD, START
from newsprism.models.commenter.writers.fast.config import Decoding
from newsprism.models.commenter.writers.fast.network import FastNetwork, Memory
from newsprism.models.commenter.writers.fast.shortlist import Shortlist
from newsprism.models.layers import Grid, recur

_ENDINGS_PER_BEAM = 3


@dataclass
class Beams:
    """Finished comments, best first: [articles, slots, drafts, ...]."""

    words: Tensor  # [..., steps], padded
    scores: Tensor  # -inf where the search found no more
    merit: Tensor
    attention: Tensor  # [..., article words], summed over the comment's words


def beam_search(
    network: FastNetwork,
    memory: Memory,
    topics: Tensor,
    focus: Tensor,
    shortlist: Shortlist,
    decoding: Decoding,
) -> Beams:
    """topics: [articles, slots, latent]; focus: [articles, slots]. No pair of words repeats.

    At each step every beam is scored as if it ended there, and goes on as if it had not. So short
    comments never crowd out long ones, and no article's search depends on another's.
    """
    articles, slots, _ = topics.shape
    beam, device = decoding.beam_size, topics.device
    groups = torch.arange(articles * slots, device=device)  # those still searching
    endings = _Endings(len(groups), decoding, memory.words.shape[1], device)
    topics, focus = topics.flatten(0, 1), focus.flatten()
    grid = Grid(groups // slots, articles)
    state = network.initial_state(network.opening(memory, grid, focus))
    # The first step has one row for each group; the later ones have `beam`.
    scores = torch.zeros(len(groups), 1, device=device)
    history = torch.full((len(groups), 1), START, device=device)  # as columns of the shortlist
    attention = torch.zeros(len(groups), memory.words.shape[1], device=device)
    merit = torch.zeros(len(groups), device=device)

    for length in range(decoding.max_words + 1):
        rows = groups.repeat_interleave(scores.shape[1])
        grid = Grid(rows // slots, articles)
        last = shortlist.words[grid.owners, history[:, -1]]
        hidden, state = recur(network.decoder, network.feed(memory, grid, last)[:, None], state)
        step = network.attend(memory, grid, hidden[:, 0], topics[rows], focus[rows])
        shares, merit = shortlist.next_word(grid, step), merit + step.merit
        if length >= decoding.min_words:
            ended = scores + shares[:, END].log().view_as(scores)
            written = shortlist.words[grid.owners[:, None], history[:, 1:]]
            endings.add(groups, length, ended, written, merit, attention)
        if length == decoding.max_words:
            break

        shares[:, END] = 0
        shares.scatter_(1, _repeats(history, shortlist.once, grid.owners), 0)
        best, choices = shares.topk(min(beam, shares.shape[1]), 1)
        totals = (scores.view(-1, 1) + best.log()).view(len(groups), -1)
        width, (scores, picks) = scores.shape[1], totals.topk(min(beam, totals.shape[1]), 1)
        parents = picks // best.shape[1] + width * torch.arange(len(groups), device=device)[:, None]
        chosen = choices.view(len(groups), -1).gather(1, picks)
        going = endings.may_improve(groups, length, scores[:, 0])
        if not len(going):
            break
        groups, scores, parents = groups[going], scores[going], parents[going].flatten()
        history = torch.cat([history[parents], chosen[going].view(-1, 1)], 1)
        attention, merit = (attention + step.attention)[parents], merit[parents]
        state = (state[0][:, parents], state[1][:, parents])
    return endings.best(articles)


class _Endings:
    """Each group's best finished comments so far."""

    def __init__(self, groups: int, decoding: Decoding, words: int, device: torch.device) -> None:
        shape = (groups, _ENDINGS_PER_BEAM * decoding.beam_size)
        self._decoding = decoding
        self._scores = torch.full(shape, -torch.inf, device=device)
        self._words = torch.full((*shape, decoding.max_words), PAD, device=device)
        self._merit = torch.zeros(shape, device=device)
        self._attention = torch.zeros(*shape, words, device=device)

    def add(
        self,
        groups: Tensor,
        length: int,
        scores: Tensor,
        words: Tensor,
        merit: Tensor,
        attention: Tensor,
    ) -> None:
        """scores: [groups, beams]. Each group's worst so far make room for any that beat them."""
        scores, order = (scores / self._divisor(length)).sort(1, descending=True)
        worst, places = self._scores[groups].topk(scores.shape[1], 1, largest=False)
        group, rank = (scores > worst).nonzero(as_tuple=True)
        at, rows = (
            (groups[group], places[group, rank]),
            group * scores.shape[1] + order[group, rank],
        )
        self._scores[at] = scores[group, rank]
        self._words[(*at, slice(length))] = words[rows]
        self._merit[at], self._attention[at] = merit[rows], attention[rows]

    def may_improve(self, groups: Tensor, length: int, leaders: Tensor) -> Tensor:
        """Indices of the groups whose best beam would win, given `patience` more words free."""
        if self._decoding.patience is None:
            return torch.arange(len(groups), device=groups.device)
        hope = leaders / self._divisor(length + self._decoding.patience)
        return (hope > self._scores[groups].amax(1)).nonzero()[:, 0]

    def best(self, articles: int) -> Beams:
        scores, order = self._scores.sort(1, descending=True)
        kept = (torch.arange(len(order), device=order.device)[:, None], order)
        parts = (self._words[kept], scores, self._merit[kept], self._attention[kept])
        return Beams(*(part.unflatten(0, (articles, -1)) for part in parts))

    def _divisor(self, length: int) -> float:
        return (length + 1) ** self._decoding.length_penalty


def _repeats(history: Tensor, once: Tensor, owners: Tensor) -> Tensor:
    """The words that each row may not write next, padded. history: [rows, length]."""
    last = history[:, -1:]
    pairs = history[:, 1:].masked_fill(history[:, :-1] != last, PAD)
    return torch.cat([last, pairs, history.masked_fill(~once[owners[:, None], history], PAD)], 1)
