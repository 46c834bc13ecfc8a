"""The sequence-to-sequence backbone, steered by topics and saliency (Wang et al. 2021)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from newsprism.models.commenter.batch import Articles
from newsprism.models.commenter.config import CommenterConfig
from newsprism.models.commenter.saliency import Saliency, gated_attention
from newsprism.models.commenter.topics import TopicModel
from newsprism.models.commenter.vocabulary import UNKNOWN
from newsprism.models.layers import BiLSTM, length_mask, mlp

State = tuple[Tensor, Tensor]  # the decoder's h and c: [layers, rows, size]


@dataclass
class Memory:
    """Articles, encoded once for all of their comments."""

    words: Tensor  # [articles, words]
    states: Tensor  # h_i^e: [articles, words, size]
    keys: Tensor  # W_a h_i^e: [articles, words, size]
    gates: Tensor  # g: [articles, words]
    summary: Tensor  # h^e: [articles, size]


@dataclass
class Step:
    """What decides the next word, for each of an article's queries: [articles, queries, ...]."""

    features: Tensor  # h~_t of eq. 20
    attention: Tensor  # eq. 14
    copy_share: Tensor  # the probability of copying a word rather than writing one


class CommenterNetwork(nn.Module):
    word_counts: Tensor

    def __init__(self, config: CommenterConfig) -> None:
        super().__init__()
        words, width, size = config.vocabulary_size, config.embedding_size, 2 * config.hidden_size
        self.embedding = nn.Embedding(words, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.encoder = BiLSTM(width, config.hidden_size, config.layers)  # eq. 1
        self.saliency = Saliency(config) if config.saliency else None
        between = config.dropout if config.layers > 1 else 0.0
        self.decoder = nn.LSTM(width, size, config.layers, batch_first=True, dropout=between)
        self.attention = nn.Linear(size, size, bias=False)  # W_a, eq. 3

        self.topics, self.selector, latent = None, None, 0
        if config.topics:
            latent = config.latent_size
            self.topics = TopicModel(words, config.hidden_size, latent, config.topics)
            self.selector = mlp(size, size, config.topics)  # eq. 18
        self.combine = nn.Linear(2 * size + latent, width, bias=False)  # W_c, eq. 4 and 20
        self.switch = nn.Linear(2 * size + latent, 1) if config.copying else None
        self.output = None if config.tie_output else nn.Linear(width, words, bias=False)
        self.output_bias = nn.Parameter(torch.zeros(words))
        self.dropout = nn.Dropout(config.dropout)
        self.register_buffer("word_counts", torch.zeros(words, dtype=torch.int32))

    def known(self, words: Tensor) -> Tensor:
        """The same ids, with an article's own words as UNKNOWN."""
        return words.masked_fill(words >= self.embedding.num_embeddings, UNKNOWN)

    def embed(self, words: Tensor) -> Tensor:
        return self.dropout(self.embedding(self.known(words)) * self.embedding.embedding_dim**0.5)

    def encode(self, articles: Articles) -> Memory:
        embedded = self.embed(articles.words)
        states = self.encoder(embedded, articles.lengths)
        if self.saliency:
            gates = self.saliency(embedded, states, articles)
        else:
            gates = length_mask(articles.lengths, states.shape[1]).float()
        summary = self.dropout(BiLSTM.summary(states, articles.lengths))
        return Memory(articles.words, states, self.attention(states), gates, summary)

    def initial_state(self, summary: Tensor) -> State:
        hidden = summary.expand(self.decoder.num_layers, -1, -1).contiguous()
        return hidden, torch.zeros_like(hidden)

    def attend(self, memory: Memory, hidden: Tensor, topics: Tensor) -> Step:
        """hidden: h_t, [articles, queries, size]; topics: mu~, [articles, queries, latent]."""
        attention = gated_attention(hidden @ memory.keys.transpose(1, 2), memory.gates)
        context = attention.to(memory.states.dtype) @ memory.states
        joined = torch.cat([self.dropout(torch.cat([hidden, context], 2)), topics], 2)
        if self.switch:
            copy_share = self.switch(joined)[..., 0].float().sigmoid()
        else:
            copy_share = attention.new_zeros(attention.shape[:2])
        return Step(self.combine(joined).tanh(), attention, copy_share)

    def logits(self, features: Tensor) -> Tensor:
        """Eq. 5 before its softmax: [..., width] to [..., vocabulary]."""
        weight = (self.output or self.embedding).weight
        return nn.functional.linear(features, weight, self.output_bias).float()

    def next_word(self, memory: Memory, step: Step, size: int) -> Tensor:
        """Probabilities of written and copied words together: [articles, queries, size]."""
        share = step.copy_share[..., None]
        written = self.logits(step.features).softmax(2).mul_(1 - share)
        mixed = nn.functional.pad(written, (0, size - written.shape[2]))
        sources = memory.words[:, None].expand_as(step.attention)
        return mixed.scatter_add_(2, sources, step.attention * share)
