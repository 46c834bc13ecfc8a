"""All that `fluent` learns: the adapter, and the parts of Wang et al. (2021) that steer it."""

import torch
from torch import Tensor, nn

from newsprism.models.article import ROLES
from newsprism.models.commenter.topics import TopicModel
from newsprism.models.fluent.adapter import Adapter
from newsprism.models.fluent.config import FluentConfig, Shapes
from newsprism.models.layers import length_mask, mlp

CUE_VECTORS = 2  # that open each comment
_HIDDEN = 32


class FluentNetwork(nn.Module):
    token_counts: Tensor

    def __init__(self, config: FluentConfig, shapes: Shapes, words: int) -> None:
        super().__init__()
        self.adapter = Adapter(shapes, config.rank, config.dropout)
        self.topics = TopicModel(words, shapes.topic_hidden_size, shapes.latent_size, shapes.topics)
        self.topics.requires_grad_(False)
        self.topic_cue = nn.Linear(shapes.latent_size, CUE_VECTORS * shapes.width, bias=False)
        nn.init.normal_(self.topic_cue.weight, std=0.01)

        self.reader = nn.Sequential(
            nn.LayerNorm(shapes.width), nn.Dropout(0.3), nn.Linear(shapes.width, _HIDDEN)
        )
        self.roles = nn.Embedding(len(ROLES), _HIDDEN)
        self.places = nn.Embedding(config.candidate_sentences, _HIDDEN)
        for table in (self.roles, self.places):
            nn.init.normal_(table.weight, std=0.1)
        self.saliency = mlp(3 * _HIDDEN, _HIDDEN, 1)  # eq. 12, for whole sentences
        self.selector = mlp(2 * _HIDDEN, _HIDDEN, shapes.topics)  # eq. 18
        self.critic = nn.Sequential(nn.LayerNorm(2 * shapes.width), nn.Linear(2 * shapes.width, 1))
        for parameter in self.critic[-1].parameters():
            nn.init.zeros_(parameter)
        for part in (self.adapter, self.topic_cue, self.critic):
            part.requires_grad_(not config.steering_only)
        self.register_buffer("token_counts", torch.zeros(shapes.tokens, dtype=torch.int32))

    def steer(self, texts: Tensor, roles: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of each sentence's saliency, [articles, sentences], and of p(c|X).

        texts: [articles, 1 + sentences, width], the mean input vector of the title and of each
        sentence. Reading these costs next to nothing beside the backbone.
        """
        states = self.reader(texts.float())
        title, sentences = states[:, :1], states[:, 1:]
        mask = length_mask(lengths, roles.shape[1])
        place = self.roles(roles) + self.places.weight[: roles.shape[1]]
        joined = torch.cat([sentences, sentences * title, place.to(sentences.dtype)], 2)
        body = (sentences * mask[..., None]).sum(1) / lengths[:, None]
        topics = self.selector(torch.cat([title[:, 0], body], 1))
        return self.saliency(joined)[..., 0].float().masked_fill(~mask, -1e9), topics.float()

    def merit(self, mean: Tensor, last: Tensor) -> Tensor:
        """The critic's view of comments, from the mean and the last of their states: [comments]."""
        return self.critic(torch.cat([mean, last], 1).float())[:, 0].float() / 4

    def cues(self, markers: Tensor, topics: Tensor) -> Tensor:
        """What opens each comment: its sentence's marker, carrying its topic (eq. 20).

        markers: [comments, CUE_VECTORS, width]; topics: mu~, [comments, latent].
        """
        return markers + self.topic_cue(topics).view_as(markers).to(markers.dtype)
