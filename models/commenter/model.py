"""The commenter as one object: its network and vocabulary, trained, saved and loaded together."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models import bundle, catalog
from newsprism.models.commenter.batch import Articles, batch_articles, batch_comments
from newsprism.models.commenter.config import CommenterConfig
from newsprism.models.commenter.corpus import (
    Discussion,
    Source,
    discussions,
    parse_row,
    read_source,
)
from newsprism.models.commenter.loss import commenter_loss
from newsprism.models.commenter.network import CommenterNetwork
from newsprism.models.commenter.search import Preferences
from newsprism.models.commenter.vocabulary import END, Vocabulary
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.preparation import prepare
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.predictor import label_articles
from newsprism.models.text.words import is_content_word, split_words
from newsprism.models.trainable import RowReader, Tally, Term, Trainable

_TOPIC_WORDS = 5
_USED_SHARE = 0.1  # a topic is in use if it gets this much of an even share of the comments


class Commenter(Trainable[Discussion]):
    kind = "commenter"
    config_type = CommenterConfig
    example_type = Discussion
    best_metric = "log_likelihood"

    config: CommenterConfig
    network: CommenterNetwork

    def __init__(self, config: CommenterConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config
        self.network = CommenterNetwork(config)
        self.vocabulary = vocabulary

    @classmethod
    def settings_from_data(cls, row: Mapping[str, Any]) -> dict[str, Any]:
        return {"lang": prepare(parse_row(row)[0])[0].lang}

    @classmethod
    def row_reader(cls, config: CommenterConfig, profiler: str) -> RowReader[Discussion]:
        labeller = Profiler.load(catalog.locate_for("profiler", profiler, config.lang))

        def read(row: Mapping[str, Any]) -> list[Discussion]:
            article, comments = parse_row(row)
            result, split = prepare(article)
            if result.lang != config.lang or not comments:
                return []
            (sentences,) = label_articles(labeller, [split])
            return discussions(read_source(result.title, sentences, config), comments, config)

        return read

    @classmethod
    def create(cls, config: CommenterConfig, examples: Iterable[Discussion]) -> Self:
        vocabulary, counts = Vocabulary.build(examples, config.vocabulary_size)
        model = cls(config.model_copy(update={"vocabulary_size": len(vocabulary)}), vocabulary)
        network = model.network
        network.word_counts.copy_(torch.tensor(counts))
        # Starting from word frequencies spares the network learning them, and keeps the latent
        # vector from being spent on them.
        with torch.no_grad():
            network.output_bias.copy_(model.log_frequencies)
            if network.topics:
                network.topics.decoder.bias.copy_(model.log_frequencies)
        return model

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = bundle.load_config(folder, cls.kind, CommenterConfig)
        path = folder / bundle.VOCABULARY_FILE
        try:
            vocabulary = Vocabulary(json.loads(path.read_text(encoding="utf-8")))
        except (OSError, ValueError) as error:
            raise bundle.damaged(path, error) from error
        model = cls(config, vocabulary)
        bundle.load_weights(folder, model.network)
        return model.eval()

    def save(self, folder: Path, name: str) -> None:
        bundle.save_bundle(folder, self.kind, name, self.config, self.network)
        text = json.dumps(self.vocabulary.words, ensure_ascii=False)
        (folder / bundle.VOCABULARY_FILE).write_text(text, encoding="utf-8")

    def length(self, example: Discussion) -> int:
        return len(example.words)

    def batch(self, sources: Sequence[Source]) -> Articles:
        return batch_articles(sources, self.vocabulary, self.config.copying, self.device)

    def forward(self, examples: Sequence[Discussion]) -> dict[str, Term]:
        articles = self.batch([example.source for example in examples])
        comments = batch_comments(examples, articles, self.vocabulary)
        return commenter_loss(self.network, self.config, articles, comments)[0]

    @torch.no_grad()
    def tally(self, examples: Sequence[Discussion]) -> Tally:
        articles = self.batch([example.source for example in examples])
        comments = batch_comments(examples, articles, self.vocabulary)
        terms, clustering = commenter_loss(self.network, self.config, articles, comments)
        tally: Tally = Counter(
            articles=len(examples), comments=len(comments.words), words=int(comments.lengths.sum())
        )
        tally.update({name: term.total.item() for name, term in terms.items()})
        if clustering:
            tally.update(clustering.log_posterior.argmax(1).tolist())
        return tally

    def metrics(self, tally: Tally) -> dict[str, float]:
        # The topic comes from the comment itself, so its cost under the selector is charged too.
        likelihood = -(tally["generation"] + tally["selector"]) / tally["words"]
        metrics = {"log_likelihood": likelihood, "perplexity": math.exp(min(-likelihood, 50))}
        if topics := self.config.topics:
            floor = _USED_SHARE * tally["comments"] / topics
            metrics["topics_in_use"] = sum(tally[topic] > floor for topic in range(topics))
        if self.config.saliency:
            metrics["gates_open"] = tally["saliency"] / tally["articles"]
        return metrics

    def warm_up(self) -> None:
        """Build what the first article would otherwise wait for."""
        split_words("新闻" if self.config.lang == "zh" else "news")
        _ = self.topic_words, self._word_preferences

    @property
    def log_frequencies(self) -> Tensor:
        return functional.normalize(self.network.word_counts + 1.0, p=1, dim=0).log()

    @property
    def topic_vectors(self) -> Tensor:
        """[topics, latent]. A model without topics has one, of no width."""
        topics = self.network.topics
        return topics.means if topics else torch.zeros(1, 0, device=self.device)

    @cached_property
    def topic_words(self) -> list[list[str]]:
        if self.network.topics is None:
            return [[]]
        allowed, content = self._word_preferences
        scores = self.network.topics.distinctive_words().masked_fill(~(allowed & content), -1)
        best = scores.topk(min(_TOPIC_WORDS, int((allowed & content).sum())), 1).indices
        return [[self.vocabulary.words[word] for word in row] for row in best.tolist()]

    def preferences(self, words: Tensor, extras: Sequence[Mapping[str, int]]) -> Preferences:
        """What the search may write for these articles. words: [articles, words]."""
        decoding, known = self.config.decoding, len(self.vocabulary)
        allowed, content = self._word_preferences
        own = max(map(len, extras))
        rarity = self.log_frequencies.max() - self.log_frequencies
        weights = (decoding.rarity_bonus * rarity).exp() * allowed
        weights = functional.pad(weights, (0, own)).repeat(len(extras), 1)
        once = functional.pad(content, (0, own), value=True).expand_as(weights)
        unseen = math.exp(decoding.rarity_bonus * rarity[content].median().item())
        for row, extra in enumerate(extras):
            usable = [unseen * (not breaks_rules(word)) for word in extra]
            weights[row, known : known + len(extra)] = torch.tensor(usable)
        in_article = torch.zeros_like(once).scatter(1, words, True) & once
        return Preferences(weights * (decoding.article_word_bonus * in_article).exp(), once)

    def speller(
        self, source: Source, extra: Mapping[str, int]
    ) -> Callable[[Sequence[int]], list[str]]:
        """From ids to words, with names spelt as the article spells them."""
        words = self.vocabulary.words + list(extra)
        spelt: dict[str, str] = {}
        for index, word in enumerate(source.words):
            # A title's capitals, or those of a sentence's first word, say little about a word.
            inside = index and source.sentences[index] == source.sentences[index - 1] >= 0
            if word.islower() or word.lower() in extra:
                spelt[word.lower()] = word if word.islower() else spelt.get(word.lower(), word)
            elif inside and is_content_word(word.lower()):
                spelt.setdefault(word.lower(), word)
        return lambda ids: [spelt.get(words[index].lower(), words[index]) for index in ids]

    @cached_property
    def _word_preferences(self) -> tuple[Tensor, Tensor]:
        """Which of the vocabulary's words may be written, and which are content words."""
        words = list(enumerate(self.vocabulary.words))
        allowed = [index == END or (index > END and not breaks_rules(w)) for index, w in words]
        content = [index > END and is_content_word(word.lower()) for index, word in words]
        return torch.tensor(allowed, device=self.device), torch.tensor(content, device=self.device)
