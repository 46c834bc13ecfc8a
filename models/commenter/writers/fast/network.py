"""The sequence-to-sequence backbone, steered by topics and saliency (Wang et al. 2021)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from newsprism.models.commenter.clustering import TopicModel
from newsprism.models.commenter.vocabulary import UNKNOWN
from newsprism.models.commenter.writers.fast.batch import Articles
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.fast.saliency import Saliency, gated_attention
from newsprism.models.layers import BiLSTM, Grid, State, length_mask, mlp
from newsprism.models.text.word_classes import WORD_CLASSES

_CRITIC_SIZE = 64


@dataclass
class Memory:
    """Articles, encoded once for all of their comments."""

    words: Tensor  # [articles, words]
    sentences: Tensor  # [articles, words]
    states: Tensor  # h_i^e: [articles, words, size]
    keys: Tensor  # W_a h_i^e: [articles, words, size]
    gates: Tensor  # g: [articles, words]
    summary: Tensor  # h^e: [articles, size]


@dataclass
class DecoderStep:
    """What decides the next word, for each row: [rows, ...]."""

    features: Tensor  # h~_t of eq. 20
    attention: Tensor  # eq. 14
    copy_share: Tensor  # the probability of copying a word rather than writing one
    merit: Tensor  # the critic's view of the comment so far; it adds up over the steps


class FastNetwork(nn.Module):
    word_counts: Tensor

    def __init__(self, config: FastConfig) -> None:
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
            latent, hidden = config.latent_size, config.topic_hidden_size or config.hidden_size
            self.topics = TopicModel(words, hidden, latent, config.topics)
            self.selector = mlp(size, size, config.topics)  # eq. 18
        self.combine = nn.Linear(2 * size + latent, width, bias=False)  # W_c, eq. 4 and 20
        self.switch = nn.Linear(2 * size + latent, 1) if config.copying else None
        self.output = None if config.tie_output else nn.Linear(width, words, bias=False)
        self.output_bias = nn.Parameter(torch.zeros(words))
        self.classes = nn.Embedding(WORD_CLASSES, width) if config.word_classes else None
        self.feedback = nn.Linear(size, width, bias=False) if config.copy_feedback else None
        self.focus_state = nn.Linear(size, size) if config.focus else None
        self.focus_bias = nn.Linear(size, 1) if config.focus else None
        self.critic = mlp(2 * size + latent, _CRITIC_SIZE, 1) if config.critic else None
        if self.critic:
            for parameter in self.critic[-1].parameters():
                nn.init.zeros_(parameter)
        self.dropout = nn.Dropout(config.dropout)
        self.register_buffer("word_counts", torch.zeros(words, dtype=torch.int32))

    def known(self, words: Tensor) -> Tensor:
        """The same ids, with an article's own words as UNKNOWN."""
        return words.masked_fill(words >= self.embedding.num_embeddings, UNKNOWN)

    def embed(self, words: Tensor) -> Tensor:
        return self.dropout(self.embedding(self.known(words)) * self.embedding.embedding_dim**0.5)

    def encode(self, articles: Articles) -> Memory:
        embedded = self.embed(articles.words)
        if self.classes:
            embedded = embedded + self.classes(articles.classes) / 2
        states = self.encoder(embedded, articles.lengths)
        if self.saliency:
            gates = self.saliency(embedded, states, articles)
        else:
            gates = length_mask(articles.lengths, states.shape[1]).float()
        summary = self.dropout(BiLSTM.summary(states, articles.lengths))
        keys = self.attention(states)
        return Memory(articles.words, articles.sentences, states, keys, gates, summary)

    def opening(self, memory: Memory, grid: Grid, focus: Tensor) -> Tensor:
        """What each comment's decoder starts from: [rows, size]. focus: [rows]."""
        summary = memory.summary[grid.owners]
        if self.focus_state is None:
            return summary
        return summary + self.focus_state(_mean_where(memory, memory.sentences, grid, focus))

    def feed(self, memory: Memory, grid: Grid, words: Tensor) -> Tensor:
        """The decoder's input after each of these words: [rows] to [rows, width]."""
        if self.feedback is None:
            return self.embed(words)
        echo = self.feedback(self.dropout(_mean_where(memory, memory.words, grid, words)))
        return self.embed(words) + echo

    def initial_state(self, summary: Tensor) -> State:
        hidden = summary.expand(self.decoder.num_layers, -1, -1).contiguous()
        return hidden, torch.zeros_like(hidden)

    def attend(
        self, memory: Memory, grid: Grid, hidden: Tensor, topics: Tensor, focus: Tensor
    ) -> DecoderStep:
        """hidden: h_t, [rows, size]; topics: mu~, [rows, latent]; focus: [rows]."""
        scores = grid.spread(hidden).to(memory.keys.dtype) @ memory.keys.transpose(1, 2)
        if self.focus_bias:
            inside = memory.sentences[:, None] == grid.spread(focus)[..., None]
            scores = scores + inside * grid.spread(self.focus_bias(hidden))
        attention = gated_attention(scores, memory.gates)
        context = grid.gather(attention.to(memory.states.dtype) @ memory.states)
        joined = torch.cat([self.dropout(torch.cat([hidden, context], 1)), topics], 1)
        zeros = attention.new_zeros(len(joined))
        copy_share = self.switch(joined)[:, 0].float().sigmoid() if self.switch else zeros
        merit = self.critic(joined)[:, 0].float() / 4 if self.critic else zeros
        return DecoderStep(self.combine(joined).tanh(), grid.gather(attention), copy_share, merit)

    @property
    def output_weight(self) -> Tensor:
        return (self.output or self.embedding).weight

    def logits(self, features: Tensor) -> Tensor:
        """Eq. 5 before its softmax: [..., width] to [..., vocabulary]."""
        return nn.functional.linear(features, self.output_weight, self.output_bias).float()


def _mean_where(memory: Memory, marks: Tensor, grid: Grid, wanted: Tensor) -> Tensor:
    """For each row, the mean state of its article's words that have the wanted mark, or zero."""
    found = (marks[:, None] == grid.spread(wanted)[..., None]).to(memory.states.dtype)
    return grid.gather(found / found.sum(2, keepdim=True).clamp(min=1) @ memory.states)
