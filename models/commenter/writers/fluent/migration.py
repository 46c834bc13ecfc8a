"""Reads a format-1 `fluent` folder, which had a saliency and topics of its own.

Its adapter and critic are kept as they are, under a layout that spells its old prompt. The planner
takes the place of its saliency, and each of the planner's topics gets the cue that the old topic
model gives that topic's examples.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.commenter.clustering import TopicModel
from newsprism.models.commenter.planner.topics import list_topics
from newsprism.models.commenter.vocabulary import END, Vocabulary
from newsprism.models.commenter.writers.fluent.config import Choice, FluentConfig, Sampling, Shapes
from newsprism.models.commenter.writers.fluent.prompt import CUE_VECTORS
from newsprism.models.commenter.writers.fluent.signs import SIGNS
from newsprism.models.config import Config
from newsprism.models.layers import pad
from newsprism.models.settings import Settings
from newsprism.models.text.words import split_words


def migrate_config(old: Mapping[str, Any]) -> dict[str, Any]:
    parts: dict[str, type[Config]] = {"decoding": Sampling, "choice": Choice, "shapes": Shapes}
    new = {name: old[name] for name in FluentConfig.model_fields if name in old}
    new |= {n: {k: v for k, v in old[n].items() if k in p.model_fields} for n, p in parts.items()}
    new["backbone"] = {**old["backbone"], "forced_start": True}
    new["layout"] = {
        "opening": " {title}\n1: {lead}\n",
        "brief": "2: {focus}\n2:",
        "cued_topics": [
            topic.name for topic in list_topics(Settings(commenter="fluent"), old["lang"])
        ],
    }
    return new


@torch.no_grad()
def migrate_weights(folder: Path, lang: str, old: dict[str, Tensor]) -> dict[str, Tensor]:
    vocabulary, means = Vocabulary.load(folder), old["topics.means"].float()
    clusters = TopicModel(*old["topics.bag.weight"].shape, *means.shape[::-1]).eval()
    clusters.load_state_dict({name: old[f"topics.{name}"] for name in clusters.state_dict()})
    shares = []
    for topic in list_topics(Settings(commenter="fluent"), lang):
        words = ([*vocabulary.encode(split_words(text)), END] for text in topic.examples)
        shares.append(clusters(pad(words, means.device)).log_posterior.exp().mean(0))
    cues = functional.linear(torch.stack(shares) @ means, old["topic_cue.weight"].float())
    kept = {n: v for n, v in old.items() if n.startswith(("adapter.", "critic."))}
    centring = nn.BatchNorm1d(len(old["critic.0.weight"]), affine=False)  # it changes nothing
    return (
        kept
        | centring.state_dict(prefix="centring.")
        | {
            "topic_cues": cues.unflatten(1, (CUE_VECTORS, -1)),
            "signs.weight": torch.zeros(1, SIGNS),
            "signs.bias": torch.zeros(1),
        }
    )
