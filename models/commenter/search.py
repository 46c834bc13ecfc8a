"""Beam search for every article and topic at once."""

from dataclasses import dataclass

import torch
from torch import Tensor

from newsprism.models.commenter.config import Decoding
from newsprism.models.commenter.network import CommenterNetwork, Memory
from newsprism.models.commenter.vocabulary import END, PAD, START

_ENDINGS_PER_BEAM = 3


@dataclass
class Preferences:
    """For each article, over the vocabulary and then its own words: [articles, size]."""

    weights: Tensor  # multiplies a word's probability; 0 forbids the word
    once: Tensor  # true for the words that a comment may not repeat


@dataclass
class Drafts:
    """Finished comments, best first: [articles, topics, drafts, ...]."""

    words: Tensor  # [..., steps], padded
    scores: Tensor  # -inf where the search found no more
    attention: Tensor  # [..., article words], summed over the comment's words


def beam_search(
    network: CommenterNetwork,
    memory: Memory,
    topics: Tensor,
    preferences: Preferences,
    decoding: Decoding,
) -> Drafts:
    """topics: [articles, topics, latent]. No comment repeats a pair of words.

    At each step every beam is scored as if it ended there, and goes on as if it had not. So short
    comments never crowd out long ones, and no article's search depends on another's.
    """
    articles, per_article, _ = topics.shape
    beam, size = decoding.beam_size, preferences.weights.shape[1]
    groups, device = articles * per_article, topics.device
    rows = groups * beam
    topics = topics.repeat_interleave(beam, 1)
    owners = torch.arange(rows, device=device) // (per_article * beam)
    state = network.initial_state(memory.summary[owners])
    last = torch.full((rows, 1), START, device=device)
    words = torch.full((rows, decoding.max_words), PAD, device=device)
    attention = torch.zeros(rows, memory.words.shape[1], device=device)
    scores = torch.full((groups, beam), -torch.inf, device=device)
    scores[:, 0] = 0
    finished = []

    for length in range(decoding.max_words + 1):
        hidden, state = network.decoder(network.embed(last), state)
        step = network.attend(memory, hidden.view(articles, per_article * beam, -1), topics)
        shares = network.next_word(memory, step, size).mul_(preferences.weights[:, None])
        shares = shares.view(rows, size)
        if length >= decoding.min_words:
            ended = scores + shares[:, END].log().view(groups, beam)
            finished.append((words, ended / (length + 1) ** decoding.length_penalty, attention))
        if length == decoding.max_words:
            break

        shares[:, END] = 0
        shares.scatter_(1, _repeats(words[:, :length], preferences.once, owners), 0)
        best, choices = shares.topk(min(beam, size), 1)
        totals = scores.view(rows, 1) + best.log()
        scores, picks = totals.view(groups, -1).topk(beam, 1)
        parents = picks // best.shape[1] + beam * torch.arange(groups, device=device)[:, None]
        parents = parents.flatten()
        last = choices.view(groups, -1).gather(1, picks).view(rows, 1)
        words = words[parents]
        words[:, length] = last[:, 0]
        attention = (attention + step.attention.view(rows, -1))[parents]
        state = (state[0][:, parents], state[1][:, parents])

    all_words, all_scores, all_attention = (
        torch.cat([part.view(groups, beam, -1) for part in parts], 1)
        for parts in zip(*finished, strict=True)
    )
    top, order = all_scores[..., 0].topk(min(_ENDINGS_PER_BEAM * beam, all_scores.shape[1]), 1)
    kept = (torch.arange(groups, device=device)[:, None], order)
    return Drafts(
        *(part.unflatten(0, (articles, -1)) for part in (all_words[kept], top, all_attention[kept]))
    )


def _repeats(history: Tensor, once: Tensor, owners: Tensor) -> Tensor:
    """The words that each row may not write next, padded. history: [rows, length]."""
    last = history[:, -1:]
    pairs = history[:, 1:].masked_fill(history[:, :-1] != last, PAD)
    return torch.cat([last, pairs, history.masked_fill(~once[owners[:, None], history], PAD)], 1)
