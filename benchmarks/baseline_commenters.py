"""GANN, Self-attention and CVAE, as Wang et al. (2021) describe them. Each is the commenter's own
sequence-to-sequence network, without topics or saliency, with one part changed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from newsprism.models.article import Result
from newsprism.models.commenter.vocabulary import Vocabulary
from newsprism.models.commenter.writers.critic import tally_terms
from newsprism.models.commenter.writers.fast.batch import Articles, batch_comments
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.fast.corpus import Discussion
from newsprism.models.commenter.writers.fast.drafting import as_drafts, shortlist_for
from newsprism.models.commenter.writers.fast.loss import word_log_likelihoods
from newsprism.models.commenter.writers.fast.model import Fast
from newsprism.models.commenter.writers.fast.network import FastNetwork, Memory
from newsprism.models.commenter.writers.fast.search import beam_search
from newsprism.models.commenter.writers.fast.sifting import Drafted
from newsprism.models.commenter.writers.fast.source import TITLE, Excerpt
from newsprism.models.commenter.writers.fast.steering import article_generator
from newsprism.models.commenter.writers.fast.writer import FastWriter
from newsprism.models.layers import BiLSTM, length_mask
from newsprism.models.trainable import RowReader, Tally, Term

_HEADS, _LAYERS = 4, 2


class _GatedContext(nn.Module):
    """In place of W_c: a gate decides how much of the context the decoder gets."""

    def __init__(self, combine: nn.Linear) -> None:
        super().__init__()
        self.combine = combine
        self.gate = nn.Linear(combine.in_features, combine.in_features // 2)

    def forward(self, joined: Tensor) -> Tensor:
        hidden, context = joined.chunk(2, 1)
        return self.combine(torch.cat([hidden, self.gate(joined).sigmoid() * context], 1))


class Gann(Fast):
    """Zheng et al. (2017): the title alone, and a gate between encoder and decoder."""

    def __init__(self, config: FastConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.network.set_submodule("combine", _GatedContext(self.network.combine))


class _BagNetwork(FastNetwork):
    def __init__(self, config: FastConfig) -> None:
        super().__init__(config)
        size = 2 * config.hidden_size
        del self.encoder
        self.widen = nn.Linear(config.embedding_size, size)
        layer = nn.TransformerEncoderLayer(size, _HEADS, 2 * size, config.dropout, batch_first=True)
        self.layers = nn.TransformerEncoder(layer, _LAYERS, enable_nested_tensor=False)

    def encode(self, articles: Articles) -> Memory:
        real = length_mask(articles.lengths, articles.words.shape[1])
        states = self.layers(self.widen(self.embed(articles.words)), src_key_padding_mask=~real)
        summary = (states * real[..., None]).sum(1) / articles.lengths[:, None]
        keys = self.attention(states)
        return Memory(articles.words, articles.sentences, states, keys, real.float(), summary)


class SelfAttention(Fast):
    """Chen et al. (2018): multi-head self-attention over the article as a bag of words."""

    def __init__(self, config: FastConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.network = _BagNetwork(config)

    @classmethod
    def row_reader(cls, config: FastConfig, profiler: str) -> RowReader[Discussion]:
        read = super().row_reader(config, profiler)

        def bagged(row: Mapping[str, Any]) -> list[Discussion]:
            return [replace(example, **_bag(example.source)) for example in read(row)]

        return bagged

    def source(self, result: Result) -> Excerpt:
        return Excerpt(**_bag(super().source(result)))


def _bag(source: Excerpt) -> dict[str, list[Any]]:
    """Each word once, the most frequent first."""
    places = [source.words.index(word) for word, _ in Counter(source.words).most_common()]
    names = ("words", "roles", "sentences")
    return {name: [getattr(source, name)[place] for place in places] for name in names}


class _LatentNetwork(FastNetwork):
    def __init__(self, config: FastConfig) -> None:
        super().__init__(config)
        width, size, latent = config.embedding_size, 2 * config.hidden_size, config.latent_size
        self.combine = nn.Linear(2 * size + latent, width, bias=False)
        self.switch = nn.Linear(2 * size + latent, 1) if config.copying else None
        self.reader = BiLSTM(width, config.hidden_size)
        self.prior = nn.Linear(size, 2 * latent)
        self.recognition = nn.Linear(2 * size, 2 * latent)
        self.bag = nn.Linear(size + latent, width)


def _normal(parameters: Tensor) -> torch.distributions.Normal:
    means, spreads = parameters.float().chunk(2, -1)
    return torch.distributions.Normal(means, functional.softplus(spreads) + 1e-4)


class Cvae(Fast):
    """Zhao et al. (2017): a Gaussian latent vector in the topic's place, with their bag-of-words
    loss. Each of an article's comments is a search under another draw from the prior."""

    network: _LatentNetwork

    def __init__(self, config: FastConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.network = _LatentNetwork(config)

    def forward(self, examples: Sequence[Discussion]) -> dict[str, Term]:
        network, articles = self.network, self.batch([example.source for example in examples])
        comments = batch_comments(examples, articles, self.vocabulary)
        memory, count, lengths = network.encode(articles), len(comments.words), comments.lengths
        context = memory.summary[comments.owners]
        read = BiLSTM.summary(network.reader(network.embed(comments.words), lengths), lengths)
        posterior = _normal(network.recognition(torch.cat([context, read], 1)))
        latent = posterior.rsample()
        divergence = torch.distributions.kl_divergence(posterior, _normal(network.prior(context)))
        bag = network.logits(network.bag(torch.cat([context, latent], 1)).tanh()).log_softmax(1)
        real = length_mask(lengths, comments.words.shape[1])
        likelihoods, _ = word_log_likelihoods(network, memory, comments, latent)
        return {
            "generation": Term(-likelihoods.sum(), count),
            "selector": Term(divergence.sum(), count),  # which validation charges, as a topic's
            "bag": Term(-bag.gather(1, network.known(comments.words))[real].sum(), count),
        }

    @torch.no_grad()
    def tally(self, examples: Sequence[Discussion]) -> Tally:
        lengths = torch.tensor([len(words) + 1 for e in examples for words in e.comments])
        return tally_terms(self(examples), lengths, [None] * len(lengths))

    def draft(self, source: Excerpt, slots: int, seed: int) -> Drafted:
        batch = self.batch([source])
        memory = self.network.encode(batch)
        prior = _normal(self.network.prior(memory.summary))
        generator = article_generator(seed, source.words)
        noise = torch.randn(1, slots, self.config.latent_size, generator=generator)
        vectors = prior.mean[:, None] + prior.stddev[:, None] * noise.to(self.device)
        draws = torch.arange(slots, device=self.device)[None]
        focus, shortlist = torch.full_like(draws, TITLE), shortlist_for(self, batch)
        found = beam_search(self.network, memory, vectors, focus, shortlist, self.config.decoding)
        return as_drafts(self, [source], batch, draws, focus, found)[0]


class CvaeWriter(FastWriter):
    model: Cvae

    def draft(self, results: Sequence[Result], slots: int, seed: int) -> list[Drafted | None]:
        return [self.model.draft(self.model.source(result), slots, seed) for result in results]
