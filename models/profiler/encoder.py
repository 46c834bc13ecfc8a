"""The hierarchical sentence encoder (Choubey and Huang 2021, eq. 1)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from newsprism.models.layers import BiLSTM, length_mask, mlp
from newsprism.models.profiler.config import ProfilerConfig

_POSITIONS = 16


@dataclass
class Batch:
    """The words of several articles, end to end. Each article is its title, then its sentences."""

    words: Tensor  # [words] ids, or [words, width] features from a backbone
    text_lengths: Tensor  # [titles + sentences], in words
    article_lengths: Tensor  # [articles], in sentences


def attention_pool(states: Tensor, scores: Tensor, groups: Tensor, count: int) -> Tensor:
    """The mean of each group's states, weighted by a softmax of its scores (eq. 1 and 3).

    states: [items, size]; scores: [items]; groups: [items], rising; returns [count, size].
    """
    scores = scores.float()
    peaks = scores.new_zeros(count).scatter_reduce(
        0, groups, scores.detach(), "amax", include_self=False
    )
    weights = (scores - peaks[groups]).exp()
    weights = weights / weights.new_zeros(count).index_add(0, groups, weights)[groups]
    rows = torch.arange(len(states), device=states.device)
    starts = torch.searchsorted(groups, rows[:count])
    return functional.embedding_bag(
        rows, states.float(), starts, mode="sum", per_sample_weights=weights
    )


class SentenceEncoder(nn.Module):
    folded: Tensor | None

    def __init__(self, config: ProfilerConfig) -> None:
        super().__init__()
        width, hidden = config.embedding_size, config.hidden_size
        self.table = None if config.backbone else nn.Embedding(config.vocabulary_size, width)
        if self.table and config.vectors_from and not config.tune_vectors:
            self.table.requires_grad_(False)
        self.word_encoder: nn.Module | None = {
            "lstm": lambda: _Recurrent(width, hidden),
            "convolution": lambda: _Convolution(width, 2 * hidden),
            "linear": lambda: _Projection(width, 2 * hidden),
            "none": lambda: None,
        }[config.word_encoder]()
        self.word_attention: nn.Module
        self.projection: nn.Module
        if self.word_encoder:
            self.word_attention, self.projection = mlp(2 * hidden, hidden // 2, 1), nn.Identity()
        else:
            # A backbone has read the sentence already, so its features are pooled as they are.
            self.word_attention = nn.Linear(width, 1, bias=False)
            nn.init.zeros_(self.word_attention.weight)
            self.projection = nn.Sequential(
                nn.LayerNorm(width), nn.Dropout(config.dropout), nn.Linear(width, 2 * hidden)
            )
        self.norm = nn.LayerNorm(2 * hidden)
        self.position = nn.Embedding(_POSITIONS, 2 * hidden)
        nn.init.zeros_(self.position.weight)
        self.context = BiLSTM(2 * hidden, hidden)
        self.dropout = nn.Dropout(config.dropout)
        self.word_dropout = config.word_dropout
        self.register_buffer("folded", None)

    @torch.no_grad()
    def fold(self) -> None:
        """For prediction alone: turn the table and the convolution into one larger table."""
        if self.table and isinstance(self.word_encoder, _Convolution):
            self.folded, self.table = self.word_encoder.parts(self.table.weight), None

    def forward(self, batch: Batch) -> Tensor:
        """S^C, each sentence in the context of its article: [articles, sentences, 2 * hidden]."""
        states = self._word_states(batch.words, batch.text_lengths)
        local = attention_pool(
            states,
            self.word_attention(states)[:, 0],
            torch.repeat_interleave(batch.text_lengths),
            len(batch.text_lengths),
        )
        local = self.projection(local)
        sizes = batch.article_lengths + 1
        local = pad_sequence(list(self.norm(local).split(sizes.tolist())), batch_first=True)
        steps = torch.arange(local.shape[1], device=local.device).clamp(max=_POSITIONS - 1)
        local = self.dropout(local) + self.position(steps)
        # The residual path is ours: it spares the LSTM from carrying each sentence through itself.
        return self.dropout(self.context(local, sizes) + local)[:, 1:]

    def _word_states(self, words: Tensor, lengths: Tensor) -> Tensor:
        if self.folded is not None:
            return _convolve(self.folded, words, lengths)
        dropped = None
        if self.training and self.word_dropout:
            dropped = torch.rand(len(words), device=words.device) < self.word_dropout
        if self.table and isinstance(self.word_encoder, _Convolution):
            kinds, words = words.unique(return_inverse=True)
            words = words if dropped is None else words.masked_fill(dropped, len(kinds))
            return _convolve(self.word_encoder.parts(self.table(kinds)), words, lengths)
        vectors = self.table(words) if self.table else words
        vectors = vectors if dropped is None else vectors * ~dropped[:, None]
        return self.word_encoder(vectors, lengths) if self.word_encoder else vectors


class _Recurrent(nn.Module):
    """The paper's biLSTM^L. Like the two below: [words, inputs] to [words, outputs]."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.lstm = BiLSTM(inputs, hidden)

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        mask = length_mask(lengths, int(lengths.max()))
        padded = vectors.new_zeros(*mask.shape, vectors.shape[1]).index_put((mask,), vectors)
        return self.lstm(padded, lengths)[mask]


class _Convolution(nn.Module):
    """Each word with its two neighbours in the sentence. It needs no padding."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(3 * inputs, outputs)

    def parts(self, vectors: Tensor) -> Tensor:
        """What each vector adds in each of the three places, and last what no word adds."""
        vectors = functional.pad(vectors, (0, 0, 0, 1))
        before, own, after = (vectors @ weight.T for weight in self.linear.weight.chunk(3, 1))
        return torch.cat([before, own + self.linear.bias, after])

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        words = torch.arange(len(vectors), device=vectors.device)
        return _convolve(self.parts(vectors), words, lengths)


def _convolve(parts: Tensor, words: Tensor, lengths: Tensor) -> Tensor:
    """A word's `parts` are worked out once, so three look-ups replace a matrix product."""
    size, ends = len(parts) // 3, lengths.cumsum(0)
    before = words.roll(1).index_fill_(0, ends - lengths, size - 1)
    after = words.roll(-1).index_fill_(0, ends - 1, size - 1)
    rows = torch.stack([before, words + size, after + 2 * size], 1)
    return functional.embedding_bag(rows, parts, mode="sum").relu_()


class _Projection(nn.Module):
    """For a backbone's features, which have read their sentence already."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return functional.relu(self.linear(vectors))
