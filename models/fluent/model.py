"""The `fluent` commenter as one object. Its folder holds only what was trained."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from newsprism.models import bundle, catalog, hub
from newsprism.models.article import Result
from newsprism.models.commenter.drafter import MIN_BODY_WORDS, Drafter
from newsprism.models.commenter.model import Commenter
from newsprism.models.commenter.reading import CommentedReader
from newsprism.models.commenter.sifting import Drafted
from newsprism.models.commenter.topics import TopicModel
from newsprism.models.commenter.vocabulary import MODEL_WEIGHT, Vocabulary
from newsprism.models.devices import in_batches
from newsprism.models.errors import UsageError
from newsprism.models.fluent.backbone import LanguageModel
from newsprism.models.fluent.config import FluentConfig, Shapes
from newsprism.models.fluent.corpus import Story, Thread, read_story, threads
from newsprism.models.fluent.drafting import draft_batch
from newsprism.models.fluent.loss import fluent_loss
from newsprism.models.fluent.network import FluentNetwork
from newsprism.models.packing import HalfLinear, pack_linears
from newsprism.models.text.words import split_words
from newsprism.models.trainable import RowReader, Tally, Term

_BATCH_TOKENS = 8192
_FRAME_TOKENS = 200


class Fluent(Drafter[Thread]):
    config_type = FluentConfig
    example_type = Thread

    config: FluentConfig
    network: FluentNetwork

    def __init__(self, config: FluentConfig, shapes: Shapes, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config.model_copy(update={"shapes": shapes})
        self.network = FluentNetwork(config, shapes, len(vocabulary))
        self.vocabulary = vocabulary
        self._shapes, self._merges = shapes, False

    @classmethod
    def row_reader(cls, config: FluentConfig, profiler: str) -> RowReader[Thread]:
        reader = CommentedReader(
            profiler, config.lang, config.screening, config.comment_words, whole=True
        )

        def read(row: Mapping[str, Any]) -> list[Thread]:
            if (found := reader(row)) is None:
                return []
            story = read_story(found.title, found.sentences, config)
            made = threads(story, found.by_models, config, by_readers=False)
            return threads(story, found.by_readers, config, by_readers=True) + made

        return read

    @classmethod
    def create(cls, config: FluentConfig, examples: Iterable[Thread]) -> Self:
        lender = Commenter.load(topics_folder(config))
        language, topics = LanguageModel(config.backbone, torch.device("cpu")), lender.topic_model
        assert topics is not None
        shapes = Shapes(
            width=language.inputs.shape[1],
            tokens=len(language.outputs),
            layers=len(language.layers),
            linears=language.linears(),
            topics=len(topics.means),
            topic_hidden_size=topics.bag.embedding_dim,
            latent_size=topics.means.shape[1],
        )
        revision = hub.find_revision(config.backbone.name, config.backbone.revision)
        backbone = config.backbone.model_copy(update={"revision": revision})
        model = cls(config.model_copy(update={"backbone": backbone}), shapes, lender.vocabulary)
        model.network.topics.load_state_dict(topics.state_dict())
        counts: Counter[int] = Counter()
        for example in examples:
            for ids in language.encode([f" {text}" for text in example.comments]):
                counts.update(ids if example.responses else ids * MODEL_WEIGHT)
        model.network.token_counts[list(counts)] = torch.tensor(list(counts.values())).int()
        return model

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = bundle.load_config(folder, cls.kind, FluentConfig)
        if config.shapes is None:
            raise bundle.damaged(folder / catalog.CONFIG_FILE, ValueError("it has no `shapes`"))
        model = cls(config, config.shapes, Vocabulary.load(folder))
        bundle.load_weights(folder, model.network)
        return model.eval()

    def save(self, folder: Path, name: str) -> None:
        bundle.save_bundle(folder, self.kind, name, self.config, self.network)
        self.vocabulary.save(folder)

    def length(self, example: Thread) -> int:
        return len(example.comments)

    def forward(self, examples: Sequence[Thread]) -> dict[str, Term]:
        return fluent_loss(self.network, self.language, self.vocabulary, self.config, examples)[0]

    @torch.no_grad()
    def tally(self, examples: Sequence[Thread]) -> Tally:
        return fluent_loss(self.network, self.language, self.vocabulary, self.config, examples)[1]

    def metrics(self, tally: Tally) -> dict[str, float]:
        if not self.config.steering_only:
            return super().metrics(tally)
        losses = {
            "saliency_loss": tally["saliency"] / max(tally["responses"], 1),
            "selector_loss": tally["selector"] / tally["comments"],
        }
        return losses | {"objective": -sum(losses.values())}

    def for_prediction(self) -> Self:
        self.__dict__.pop("language", None)
        self._merges = True
        return self

    def warm_up(self) -> None:
        _ = self.language, self.common_tokens, self.vocabulary.ordinary

    def draft(self, results: Sequence[Result], slots: int, seed: int) -> list[Drafted | None]:
        assert self._merges, "call for_prediction first"
        stories = [read_story(r.title, r.sentences or [], self.config) for r in results]
        ready = [index for index, story in enumerate(stories) if _is_long_enough(story)]
        written = slots * self.config.decoding.max_tokens
        drafted = in_batches(
            partial(draft_batch, self, slots=slots, seed=seed),
            [stories[index] for index in ready],
            lambda story: min(sum(story.sizes), self.config.shown_words) * 3 // 2 + written,
            _BATCH_TOKENS,
            self.device,
        )
        return list(map(dict(zip(ready, drafted, strict=True)).get, range(len(stories))))

    @property
    def room(self) -> int:
        return self.config.shown_words

    @property
    def topic_model(self) -> TopicModel:
        return self.network.topics

    @cached_property
    def language(self) -> LanguageModel:
        """Loaded on first use, on the device that the network is then on."""
        language, shapes = LanguageModel(self.config.backbone, self.device), self._shapes
        if (language.linears(), len(language.layers)) != (shapes.linears, shapes.layers):
            raise UsageError(f"{self.config.backbone.name} is not the model that was adapted.")
        if self._merges:
            self.network.adapter.merge_into(language.layers)
            # Not int8: its rounding would let float noise from a batch change a sampled word.
            pack_linears(language.layers, HalfLinear)
        return language

    @cached_property
    def common_tokens(self) -> Tensor:
        """[tokens], true for those that comments use most."""
        counts, size = self.network.token_counts, self.config.decoding.shortlist
        if size is None:
            return torch.ones_like(counts, dtype=torch.bool)
        return counts >= counts.topk(min(size, len(counts))).values[-1].clamp(min=1)

    @cached_property
    def rare_tokens(self) -> Tensor:
        """[tokens], false for those that frame a comment, whatever it is about."""
        counts = self.network.token_counts
        return counts < counts.topk(min(_FRAME_TOKENS, len(counts))).values[-1]


def topics_folder(config: FluentConfig) -> Path:
    """Of the commenter that lends its topics."""
    folder = catalog.locate_for("commenter", hub.fetch(config.topics_from), config.lang)
    if not catalog.read_config(folder, "commenter")["model"].get("topics"):
        raise UsageError(
            f"model.topics_from names {config.topics_from}, which has no topics to lend."
        )
    return folder


def _is_long_enough(story: Story) -> bool:
    words = split_words(" ".join(story.sentences[:MIN_BODY_WORDS]))
    return sum(word[-1].isalnum() for word in words) >= MIN_BODY_WORDS
