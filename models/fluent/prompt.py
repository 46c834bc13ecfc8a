"""Stories as the language model reads them: the title, then each shown sentence by number."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from newsprism.models.fluent.backbone import LanguageModel
from newsprism.models.fluent.branches import TRUNK, Tokens
from newsprism.models.fluent.corpus import Story
from newsprism.models.fluent.network import FluentNetwork
from newsprism.models.layers import pad

_MOST_TOKENS = 96  # of one sentence, whatever its script


@dataclass
class Steered:
    """Stories in tokens, and what saliency and the topic selector make of them."""

    texts: list[list[list[int]]]  # for each story, its title and then its sentences
    saliency: Tensor  # logits: [stories, sentences]
    topics: Tensor  # logits: [stories, topics]


def steer(network: FluentNetwork, language: LanguageModel, stories: Sequence[Story]) -> Steered:
    device, sizes = language.inputs.device, [1 + len(story.sentences) for story in stories]
    encoded = language.encode(
        [f" {t}" for story in stories for t in (story.title, *story.sentences)]
    )
    texts = [ids[:_MOST_TOKENS] for ids in encoded]
    means = functional.embedding_bag(
        torch.tensor(list(chain.from_iterable(texts)), device=device),
        language.inputs,
        torch.tensor([0, *accumulate(map(len, texts[:-1]))], device=device),
    )
    logits = network.steer(
        pad_sequence(list(means.split(sizes)), batch_first=True),
        pad((story.roles for story in stories), device),
        torch.tensor(sizes, device=device) - 1,
    )
    ends = accumulate(sizes)
    return Steered(
        [texts[end - size : end] for end, size in zip(ends, sizes, strict=True)], *logits
    )


def prompt(language: LanguageModel, texts: Sequence[list[int]], shown: Sequence[int]) -> list[int]:
    ids = [language.start, *texts[0], language.line_break]
    for digit, index in zip(language.digits, shown, strict=False):
        ids += [digit, language.colon, *texts[1 + index], language.line_break]
    return ids


def markers(language: LanguageModel, numbers: Tensor) -> Tensor:
    """As the prompt marks the sentences at these places: [comments] to [comments, 2, width]."""
    pairs = numbers.new_tensor([[digit, language.colon] for digit in language.digits])
    return language.inputs[pairs[numbers]]


def pack(
    language: LanguageModel,
    prompts: Sequence[list[int]],
    owners: Tensor,
    comments: Tensor,
    real: Tensor,
) -> tuple[Tokens, Tensor]:
    """Prompts and their comments as one list, and where in it the comments' real steps are.

    owners: [comments], rising; comments: [comments, steps, width]; real: [comments, steps].
    """
    device = owners.device
    lengths = torch.tensor([len(ids) for ids in prompts], device=device)
    trunk = torch.tensor(list(chain.from_iterable(prompts)), device=device)
    trunk_owners = torch.repeat_interleave(lengths)
    trunk_steps = (
        torch.arange(len(trunk), device=device) - (lengths.cumsum(0) - lengths)[trunk_owners]
    )
    rows, steps = real.nonzero(as_tuple=True)
    articles, order = torch.cat([trunk_owners, owners[rows]]).sort(stable=True)
    tokens = Tokens(
        torch.cat([language.inputs[trunk], comments[real]])[order],
        articles,
        torch.cat([torch.full_like(trunk, TRUNK), rows])[order],
        torch.cat([trunk_steps, lengths[owners[rows]] + steps])[order],
    )
    return tokens, (tokens.branches != TRUNK).nonzero()[:, 0]
