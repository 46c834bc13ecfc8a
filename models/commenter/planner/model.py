"""The planner as one object: trained, saved and loaded like the other models."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from newsprism.models import bundle, catalog
from newsprism.models.commenter.clustering import Clustering
from newsprism.models.commenter.planner.config import PlannerConfig
from newsprism.models.commenter.planner.corpus import Outline, example, masked, outline
from newsprism.models.commenter.planner.loss import planner_loss
from newsprism.models.commenter.planner.network import PlannerNetwork, Sentences
from newsprism.models.commenter.planner.plan import Plan
from newsprism.models.commenter.planner.story import Story
from newsprism.models.commenter.rows import row_article
from newsprism.models.commenter.vocabulary import END, Vocabulary
from newsprism.models.guard.rules import breaks_rules
from newsprism.models.hub import word_vectors
from newsprism.models.layers import pad
from newsprism.models.preparation import prepare
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.predictor import label_articles
from newsprism.models.text.terms import is_content_term, terms
from newsprism.models.trainable import RowReader, Tally, Term, Trainable

_TOPIC_WORDS = 5
_SENTENCE_WEIGHT = 0.1  # of a term's count in articles, beside that in comments


class Planner(Trainable[Outline]):
    kind = "planner"
    config_type = PlannerConfig
    example_type = Outline
    best_metric = "objective"

    config: PlannerConfig
    network: PlannerNetwork

    def __init__(self, config: PlannerConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config.model_copy(update={"vocabulary_size": len(vocabulary)})
        self.network = PlannerNetwork(self.config)
        self.vocabulary = vocabulary

    @classmethod
    def settings_from_data(cls, row: Mapping[str, Any]) -> dict[str, Any]:
        return {"lang": prepare(row_article(row))[0].lang}

    @classmethod
    def row_reader(cls, config: PlannerConfig, profiler: str) -> RowReader[Outline]:
        labeller = Profiler.load(catalog.locate_for("profiler", profiler, config.lang))
        labeller.for_prediction()

        def read(row: Mapping[str, Any]) -> list[Outline]:
            result, split = prepare(row_article(row))
            if result.lang != config.lang:
                return []
            (result.sentences,) = label_articles(labeller, [split])
            made = example(Story.of(result), row, config)
            return [made] if made.sentences and made.comments else []

        return read

    @classmethod
    def create(cls, config: PlannerConfig, examples: Iterable[Outline]) -> Self:
        """A term counts once an article, so that no one subject fills the vocabulary."""
        written = Counter(
            term for t in config.topics for text in t.examples for term in terms(text)
        )
        weights = Counter(dict.fromkeys(written, 1e9))
        for each in examples:
            written.update(chain.from_iterable(each.comments))
            share = _SENTENCE_WEIGHT if all(each.by_readers) else 1
            weights.update(dict.fromkeys(chain.from_iterable(each.comments), share))
            read = chain.from_iterable(each.sentences)
            weights.update(dict.fromkeys(read, share * _SENTENCE_WEIGHT))
        kept = sorted(weights, key=lambda term: (-weights[term], term))
        model = cls(config, Vocabulary.of(kept[: config.vocabulary_size - END - 1]))
        counts = torch.tensor([written[term] + 1.0 for term in model.vocabulary.words])
        model.network.topics.decoder.bias.detach().copy_((counts / counts.sum()).log())
        if config.vectors_from:
            vectors = word_vectors(config.vectors_from, model.vocabulary.words, config.width)
            model.network.start_from(vectors)
        return model

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls(bundle.load_config(folder, cls.kind, PlannerConfig), Vocabulary.load(folder))
        bundle.load_weights(folder, model.network)
        return model.eval()

    def save(self, folder: Path, name: str) -> None:
        words, topics = self.vocabulary.words, []
        ranked = self.network.topics.distinctive_words()[:, END + 1 :].argsort(1, descending=True)
        for topic, order in zip(self.config.topics, (ranked + END + 1).tolist(), strict=True):
            best = (words[at] for at in order[: 20 * _TOPIC_WORDS])
            shown = [w for w in best if w.isalpha() and is_content_term(w) and not breaks_rules(w)]
            topics.append(topic.model_copy(update={"words": tuple(shown[:_TOPIC_WORDS])}))
        config = self.config.model_copy(update={"topics": tuple(topics)})
        bundle.save_bundle(folder, self.kind, name, config, self.network)
        self.vocabulary.save(folder)

    def length(self, example: Outline) -> int:
        return 1  # a batch should mix readers' comments with those whose topic is given

    def forward(self, examples: Sequence[Outline]) -> dict[str, Term]:
        return self._loss(examples)[0]

    @torch.no_grad()
    def tally(self, examples: Sequence[Outline]) -> Tally:
        found, counts = self._loss(examples)
        for name, term in found.items():
            counts.update({("total", name): term.total.item(), ("items", name): term.items})
        return counts

    def metrics(self, tally: Tally) -> dict[str, float]:
        names = ("saliency", "readers_saliency", "selector", "anchor", "elbo")
        losses = {n: tally["total", n] / tally["items", n] for n in names if tally["items", n]}
        found = {f"{name}_loss": loss for name, loss in losses.items()}
        if tally["named"]:
            found["topic_accuracy"] = tally["right"] / tally["named"]
        saliency = losses.get("saliency", losses.get("readers_saliency", 0))
        topics = found.get("topic_accuracy", -self.config.elbo_weight * losses["elbo"])
        return found | {"objective": topics - saliency - losses.get("selector", 0)}

    @torch.no_grad()
    def plan(self, stories: Sequence[Story], topics: Collection[str], seed: str) -> list[Plan]:
        """Each story must have an answerable sentence."""
        if not stories:
            return []
        batch = self._sentences([outline(story) for story in stories])
        saliency, selector = (each.split(batch.sizes.tolist()) for each in self.network(batch))
        return [
            Plan(story, salient.numpy(), selected.numpy(), self.config, topics, seed)
            for story, salient, selected in zip(stories, saliency, selector, strict=True)
        ]

    @torch.no_grad()
    def classify(self, comments: Sequence[str], story: Story) -> list[int]:
        """Each comment's likeliest topic under q(c|z)."""
        bags = [masked(text, story) for text in comments]
        return self.cluster(bags).log_posterior.argmax(1).tolist() if bags else []

    def cluster(self, comments: Iterable[Sequence[str]]) -> Clustering:
        ids = pad(([*self.vocabulary.encode(own), END] for own in comments), self.device)
        if self.training:
            ids = ids * (torch.rand(ids.shape, device=ids.device) >= self.config.dropout)
        return self.network.topics(ids)

    def _sentences(self, outlines: Sequence[Outline]) -> Sentences:
        sentences = [sentence for each in outlines for sentence in each.sentences]
        columns = (
            self.vocabulary.encode(chain.from_iterable(sentences)),
            [0, *accumulate(map(len, sentences[:-1]))],
            [signs for each in outlines for signs in each.signs],
            [len(each.sentences) for each in outlines],
        )
        return Sentences(*(torch.from_numpy(np.array(c)).to(self.device) for c in columns))

    def _loss(self, examples: Sequence[Outline]) -> tuple[dict[str, Term], Tally]:
        anchors = [terms(text) for topic in self.config.topics for text in topic.examples]
        return planner_loss(
            self.config,
            examples,
            self.network(self._sentences(examples)),
            self.cluster(comment for each in examples for comment in each.comments),
            self.cluster(anchors or [[]]).log_posterior[: len(anchors)],
        )
