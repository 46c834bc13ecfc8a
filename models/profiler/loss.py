"""Classification and actor-critic losses (Choubey and Huang 2021, eq. 4)."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from newsprism.models.article import ROLES
from newsprism.models.profiler.config import ProfilerConfig
from newsprism.models.profiler.corpus import LabelledArticle
from newsprism.models.profiler.critics import inverted_pyramid, text_tiling
from newsprism.models.profiler.network import Encoded, ProfilerNetwork
from newsprism.models.trainable import Term


def profiler_loss(
    network: ProfilerNetwork,
    config: ProfilerConfig,
    encoded: Encoded,
    articles: Sequence[LabelledArticle],
) -> dict[str, Term]:
    device = encoded.mask.device
    terms = {}
    if network.pointer is None:
        starts = fixed_starts(config, [article.sentences for article in articles], device)
    else:
        starts, losses = _pointer_loss(network, config, encoded, articles)
        terms["pointer"] = Term(losses.sum(), len(articles), config.pointer_weight)

    targets = torch.tensor([row for a in articles for row in a.targets()], device=device)
    logits = network.role_logits(encoded, starts)
    labelled = sum(role is not None for article in articles for role in article.roles)
    terms["role"] = Term(role_loss(logits, targets, network.role_weights), labelled)

    flags = [flag for article in articles for flag in article.speech]
    known = torch.tensor([flag is not None for flag in flags], device=device)
    speech = torch.tensor([float(bool(flag)) for flag in flags], device=device)
    total = functional.binary_cross_entropy_with_logits(
        network.speech_logits(encoded)[known], speech[known], reduction="sum"
    )
    terms["speech"] = Term(total, int(known.sum()), config.speech_weight)
    return terms


def role_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """L_C, with a weight for each role. logits, targets: [sentences, 9]."""
    return -(weights * targets * logits.log_softmax(1)).sum()


def rewards(predicted: Tensor, gold: Tensor, lengths: Tensor) -> Tensor:
    """Each article's macro-F1, over the roles in it, plus its micro-F1.

    predicted, gold: [sentences] of the whole batch; lengths and the result: [articles].
    A sentence whose gold is negative has no label, and does not count.
    """
    articles = torch.repeat_interleave(lengths)
    true = (gold[:, None] == torch.arange(len(ROLES), device=gold.device)).float()
    guessed = functional.one_hot(predicted, len(ROLES)) * true.sum(1, keepdim=True)
    blank = guessed.new_zeros(len(lengths), len(ROLES))
    hits = blank.index_add(0, articles, guessed * true)
    mentions = blank.index_add(0, articles, guessed + true)
    macro = (2 * hits / mentions.clamp(min=1)).sum(1) / (mentions > 0).sum(1)
    return macro + 2 * hits.sum(1) / mentions.sum(1)


def actor_critic(actor: Tensor, critics: Tensor) -> tuple[Tensor, Tensor]:
    """Which segmentation each article learns from, and the factor on its -log p.

    An actor that beats every critic is reinforced, with their mean as the baseline (L_RL).
    Otherwise the best critic is imitated (L_IL). actor: [articles]; critics: [critics, articles].
    In the choice, 0 is the actor and 1 the first critic.
    """
    best, which = critics.max(0)
    wins = actor > best
    return torch.where(wins, 0, which + 1), torch.where(wins, actor - critics.mean(0), 1.0)


def fixed_starts(
    config: ProfilerConfig, articles: Sequence[Sequence[str]], device: torch.device
) -> Tensor:
    """The segmentation of the two systems that have no pointer."""
    if config.system == "texttiling":
        return _pad([text_tiling(sentences) for sentences in articles], device)
    return _pad([[True] + [False] * (len(sentences) - 1) for sentences in articles], device)


def _pointer_loss(
    network: ProfilerNetwork,
    config: ProfilerConfig,
    encoded: Encoded,
    articles: Sequence[LabelledArticle],
) -> tuple[Tensor, Tensor]:
    """The segmentation that the classifier trains under, and each article's pointer loss."""
    pointer, device = network.pointer, encoded.mask.device
    assert pointer is not None
    inputs = (encoded.sentences, encoded.document, encoded.lengths)
    critics = []
    if config.system in ("joint-ip", "rl-ip", "rl-ip-tt"):
        critics.append(_pad([inverted_pyramid(article.roles) for article in articles], device))
    if config.system in ("rl-tt", "rl-ip-tt"):
        critics.append(_pad([text_tiling(article.sentences) for article in articles], device))
    # The classifier never trains under a critic's boundaries: the pyramid's would leak its labels.
    actor = pointer.segment(*inputs, sample=network.training)
    if config.system == "joint-ip":
        return actor, -pointer.log_likelihood(*inputs, critics[0])

    gold = torch.tensor([-1 if r is None else r for a in articles for r in a.roles], device=device)

    @torch.no_grad()
    def reward(starts: Tensor) -> Tensor:
        return rewards(network.role_logits(encoded, starts).argmax(1), gold, encoded.lengths)

    if config.system == "self-critic":
        target, factor = actor, reward(actor) - reward(pointer.segment(*inputs))
    else:
        choice, factor = actor_critic(reward(actor), torch.stack([reward(c) for c in critics]))
        target = torch.stack([actor, *critics])[choice, torch.arange(len(articles), device=device)]
    return actor, -factor * pointer.log_likelihood(*inputs, target)


def _pad(starts: Sequence[list[bool]], device: torch.device) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in starts], batch_first=True).to(device)
