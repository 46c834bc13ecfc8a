"""The commenter as one object: its network and vocabulary, trained, saved and loaded together."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models import bundle
from newsprism.models.article import Result
from newsprism.models.commenter.rows import COMMENT_FIELDS, comment_texts
from newsprism.models.commenter.vocabulary import END, Vocabulary
from newsprism.models.commenter.writers.critic import tally_terms
from newsprism.models.commenter.writers.fast.batch import Articles, batch_articles, batch_comments
from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.fast.corpus import Discussion, build_vocabulary, discussions
from newsprism.models.commenter.writers.fast.loss import commenter_loss
from newsprism.models.commenter.writers.fast.network import FastNetwork
from newsprism.models.commenter.writers.fast.source import Excerpt, read_source
from newsprism.models.commenter.writers.screening import Screener
from newsprism.models.commenter.writers.targets import targets
from newsprism.models.commenter.writers.trained import TrainedCommenter
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.hub import word_vectors
from newsprism.models.text.word_classes import word_class
from newsprism.models.text.words import is_content_word, split_words
from newsprism.models.trainable import RowReader, Tally, Term

_USED_SHARE = 0.1  # a topic is in use if it gets this much of an even share of the comments


class Fast(TrainedCommenter[Discussion]):
    config_type = FastConfig
    example_type = Discussion

    config: FastConfig
    network: FastNetwork

    def __init__(self, config: FastConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config
        self.network = FastNetwork(config)
        self.vocabulary = vocabulary

    @classmethod
    def row_reader(cls, config: FastConfig, profiler: str) -> RowReader[Discussion]:
        screener = Screener(profiler, config.lang, config.screening)

        def learned(texts: list[str], result: Result) -> Iterable[str]:
            cut = targets(texts, config.lang, config.comment_words, config.whole_sentences)
            return compress(cut, screener.allows(cut, result))

        def read(row: Mapping[str, Any]) -> list[Discussion]:
            if (result := screener.article(row)) is None:
                return []
            real, *made = (
                dict.fromkeys(learned(comment_texts(row, name), result), verdict)
                for name, verdict in COMMENT_FIELDS.items()
            )
            by_models = {text: verdict for own in made for text, verdict in own.items()}
            source = read_source(result.title, result.sentences or [], config)
            return discussions(source, real, config) + discussions(source, by_models, config, False)

        return read

    @classmethod
    def create(cls, config: FastConfig, examples: Iterable[Discussion]) -> Self:
        vocabulary, counts = build_vocabulary(examples, config.vocabulary_size)
        model = cls(config.model_copy(update={"vocabulary_size": len(vocabulary)}), vocabulary)
        network = model.network
        network.word_counts.copy_(torch.tensor(counts))
        # Starting from word frequencies spares the network learning them, and keeps the latent
        # vector from being spent on them.
        with torch.no_grad():
            network.output_bias.copy_(model.log_frequencies)
            if network.topics:
                network.topics.decoder.bias.copy_(model.log_frequencies)
            if config.vectors_from:
                vectors = word_vectors(config.vectors_from, vocabulary.words, config.embedding_size)
                network.embedding.weight.copy_(vectors)
        return model

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = bundle.load_config(folder, cls.kind, FastConfig)
        model = cls(config, Vocabulary.load(folder))
        bundle.load_weights(folder, model.network)
        return model.eval()

    def save(self, folder: Path, name: str) -> None:
        bundle.save_bundle(folder, self.kind, name, self.config, self.network)
        self.vocabulary.save(folder)

    def length(self, example: Discussion) -> int:
        return len(example.words)

    def batch(self, sources: Sequence[Excerpt]) -> Articles:
        return batch_articles(sources, self.vocabulary, self.config, self.device, self.training)

    def forward(self, examples: Sequence[Discussion]) -> dict[str, Term]:
        articles = self.batch([example.source for example in examples])
        comments = batch_comments(examples, articles, self.vocabulary)
        return commenter_loss(self.network, self.config, articles, comments)[0]

    @torch.no_grad()
    def tally(self, examples: Sequence[Discussion]) -> Tally:
        articles = self.batch([example.source for example in examples])
        comments = batch_comments(examples, articles, self.vocabulary)
        terms, clustering = commenter_loss(self.network, self.config, articles, comments)
        tally = tally_terms(terms, comments.lengths, comments.verdicts)
        tally.update(articles=len(examples), comments=len(comments.words))
        if clustering:
            tally.update(clustering.log_posterior.argmax(1).tolist())
        return tally

    def metrics(self, tally: Tally) -> dict[str, float]:
        metrics = super().metrics(tally)
        if topics := self.config.topics:
            floor = _USED_SHARE * tally["comments"] / topics
            metrics["topics_in_use"] = sum(tally[topic] > floor for topic in range(topics))
        if self.config.saliency:
            metrics["gates_open"] = tally["saliency"] / tally["articles"]
        return metrics

    def warm_up(self) -> None:
        (word,) = split_words("新闻" if self.config.lang == "zh" else "news")
        _ = self.vocabulary.ordinary
        _ = self.config.word_classes and word_class(word)

    def source(self, result: Result) -> Excerpt:
        """What is read of an article to draft its comments."""
        most = self.config.decoding.body_words
        return read_source(result.title, result.sentences or [], self.config, most)

    @property
    def room(self) -> int | None:
        """How many words of a body it reads; None if it selects its own from the whole."""
        config = self.config
        return (config.decoding.body_words or config.body_words) if config.focus else None

    @cached_property
    def word_kinds(self) -> tuple[Tensor, Tensor]:
        """Which of the vocabulary's words may be written, and which are content words."""
        words = list(enumerate(self.vocabulary.words))
        allowed = [index == END or (index > END and not breaks_rules(w)) for index, w in words]
        content = [index > END and is_content_word(word.lower()) for index, word in words]
        return torch.tensor(allowed, device=self.device), torch.tensor(content, device=self.device)

    @property
    def log_frequencies(self) -> Tensor:
        return functional.normalize(self.network.word_counts + 1.0, p=1, dim=0).log()

    @property
    def topic_vectors(self) -> Tensor:
        """[topics, latent]. A model without topics has one, of no width."""
        topics = self.network.topics
        return topics.means if topics else torch.zeros(1, 0, device=self.device)
