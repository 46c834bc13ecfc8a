"""Comments laid out in a plane by their latent vectors, as in the paper's figure of clusters."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from newsprism.models.commenter.planner.corpus import masked
from newsprism.models.commenter.planner.model import Planner
from newsprism.models.commenter.planner.story import Story

_LEAST_POINTS, _MOST_POINTS = 3, 1200  # t-SNE's cost grows with the square
_SHOWN_CHARACTERS = 200
_PERPLEXITY = 30
_STEPS, _EARLY_STEPS, _EXAGGERATION = 350, 100, 12


class Point(NamedTuple):
    x: float
    y: float
    topic: int
    text: str


@torch.no_grad()
def map_comments(planner: Planner, comments: Sequence[tuple[str, Story]]) -> list[Point]:
    """A sample of the comments, each given with its story. It is empty if there are too few."""
    if len(comments) < _LEAST_POINTS:
        return []
    sample = random.Random(0).sample(comments, min(len(comments), _MOST_POINTS))
    texts, means = [text[:_SHOWN_CHARACTERS] for text, _ in sample], list[Tensor]()
    with planner.network.topics.mean.register_forward_hook(lambda _, __, mean: means.append(mean)):
        clustering = planner.cluster(masked(text, story) for text, story in sample)
    chosen = clustering.log_posterior.argmax(1).tolist()
    places = tsne(means[0].float().cpu()).tolist()
    rows = zip(places, chosen, texts, strict=True)
    return [Point(x, y, topic, text) for (x, y), topic, text in rows]


def tsne(vectors: Tensor) -> Tensor:
    """Exact t-SNE (van der Maaten and Hinton 2008), from the first two principal components.

    vectors: [points, width] to [points, 2].
    """
    centred = torch.nn.functional.pad(vectors - vectors.mean(0), (0, 1))
    places = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -2:]
    places *= 1e-4 / places.std().clamp(min=1e-12)
    wanted, velocity = _affinities(centred), torch.zeros_like(places)
    for step in range(_STEPS):
        strength, momentum = (_EXAGGERATION, 0.5) if step < _EARLY_STEPS else (1, 0.8)
        kernel = torch.cdist(places, places).square_().add_(1).reciprocal_().fill_diagonal_(0)
        pulls = (wanted * strength).sub_(kernel, alpha=1 / kernel.sum().item()).mul_(kernel)
        gradient = pulls.sum(1, keepdim=True) * places - pulls @ places
        velocity = momentum * velocity - len(places) / strength * gradient
        places += velocity
    return places


def _affinities(vectors: Tensor) -> Tensor:
    """How near each pair is, with each point's width set by bisection: [points, points]."""
    distances = torch.cdist(vectors, vectors).square().fill_diagonal_(torch.inf)
    entropy = math.log(min(_PERPLEXITY, len(vectors) / 3))
    log_precision = torch.zeros(len(vectors), 1)
    for halvings in range(14):
        shares = (-distances * log_precision.exp()).softmax(1)
        too_wide = torch.special.entr(shares).sum(1, keepdim=True) > entropy
        log_precision += (2 * too_wide - 1) * 8 / 2**halvings
    return (shares + shares.T) / (2 * len(vectors))
