"""The `fluent` commenter as one object. Its folder holds only what was trained."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from newsprism.models import bundle, catalog, hub
from newsprism.models.commenter.writers.critic import judged_terms, sense_logits, tally_terms
from newsprism.models.commenter.writers.fluent import migration
from newsprism.models.commenter.writers.fluent.backbone import LanguageModel
from newsprism.models.commenter.writers.fluent.calibration import fit_threshold, tally_scores
from newsprism.models.commenter.writers.fluent.config import FluentConfig, Shapes
from newsprism.models.commenter.writers.fluent.corpus import Thread, ThreadReader
from newsprism.models.commenter.writers.fluent.loss import read_comments
from newsprism.models.commenter.writers.fluent.network import FluentNetwork, Written
from newsprism.models.commenter.writers.fluent.prompt import Prompt
from newsprism.models.commenter.writers.trained import TrainedCommenter
from newsprism.models.trainable import RowReader, Tally, Term

_FRAME_TOKENS = 200
_ONE_LANGUAGE = 0.9  # with more of the examples than this, it is the only one that was learned
_NEW_DATA_WEIGHT = 4  # so that the words of a few new comments reach the shortlist


class Fluent(TrainedCommenter[Thread]):
    config_type = FluentConfig
    example_type = Thread

    config: FluentConfig
    network: FluentNetwork

    def __init__(self, config: FluentConfig, shapes: Shapes) -> None:
        super().__init__()
        self.config = config.model_copy(update={"shapes": shapes})
        self.network = FluentNetwork(config, shapes)
        self._merges = False

    @classmethod
    def row_reader(cls, config: FluentConfig, profiler: str) -> RowReader[Thread]:
        return ThreadReader(config, profiler)

    @classmethod
    def create(cls, config: FluentConfig, examples: Iterable[Thread]) -> Self:
        language = LanguageModel(config.backbone, torch.device("cpu"), dtype="auto")
        revision = hub.find_revision(config.backbone.name, config.backbone.revision)
        backbone = config.backbone.model_copy(update={"revision": revision})
        model = cls(config.model_copy(update={"backbone": backbone}), language.shapes)
        languages = model._count_tokens(language, examples, 1)
        for lang, count in languages.items():
            if count > _ONE_LANGUAGE * languages.total():
                model.config = model.config.model_copy(update={"lang": lang})
        return model

    def adapt(self, examples: Iterable[Thread]) -> None:
        language = LanguageModel(self.config.backbone, torch.device("cpu"), num_hidden_layers=1)
        self._count_tokens(language, examples, _NEW_DATA_WEIGHT)

    @classmethod
    def load(cls, folder: Path) -> Self:
        old = catalog.read_config(folder, cls.kind)["format_version"] == 1
        upgrade = migration.migrate_config if old else dict
        config = bundle.load_config(folder, cls.kind, FluentConfig, upgrade)
        if config.shapes is None:
            raise bundle.damaged(folder / catalog.CONFIG_FILE, ValueError("it has no `shapes`"))
        model = cls(config, config.shapes)
        weights = partial(migration.migrate_weights, folder, str(config.lang))
        bundle.load_weights(folder, model.network, weights if old else dict)
        return model.eval()

    def save(self, folder: Path, name: str) -> None:
        bundle.save_bundle(folder, self.kind, name, self.config, self.network)

    def length(self, example: Thread) -> int:
        return 1  # nothing is padded, and a batch should mix judged comments with others

    def forward(self, examples: Sequence[Thread]) -> dict[str, Term]:
        return self._loss(examples)[0]

    @torch.no_grad()
    def tally(self, examples: Sequence[Thread]) -> Tally:
        terms, written, merit = self._loss(examples)
        verdicts = [verdict for each in examples for verdict in each.verdicts]
        tally = tally_terms(terms, written.lengths, verdicts)
        tally.update(tally_scores(scores(written, merit), verdicts))
        return tally

    def metrics(self, tally: Tally) -> dict[str, float]:
        return super().metrics(tally) | fit_threshold(tally, self.config.choice)

    def calibrate(self, metrics: Mapping[str, float]) -> None:
        """Without verdicts, the critic does not know this writer's drafts, and only ranks them."""
        choice = self.config.choice.model_copy(update={"fitted_score": metrics.get("threshold", 0)})
        self.config = self.config.model_copy(update={"choice": choice})

    def for_prediction(self) -> Self:
        """The same answers, faster. The model is then no longer fit to train."""
        if not self._merges:
            self.__dict__.pop("language", None)
        self._merges = True
        return self

    def cues(self, prompts: Sequence[Prompt]) -> Tensor | None:
        """For each brief, if the layout has cued topics. Any other topic gets their mean."""
        if not (places := {name: at for at, name in enumerate(self.config.layout.cued_topics)}):
            return None
        table = torch.cat([self.network.topic_cues, self.network.topic_cues.mean(0, keepdim=True)])
        return table[[places.get(topic, -1) for each in prompts for topic in each.topics]]

    @cached_property
    def language(self) -> LanguageModel:
        """Loaded on first use, on the device that the network is then on."""
        merged = self.network.adapter if self._merges else None
        return LanguageModel(self.config.backbone, self.device, self.config.shapes, merged)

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

    def _loss(self, examples: Sequence[Thread]) -> tuple[dict[str, Term], Written, Tensor]:
        with self.network.adapter.applied(self.language.layers):
            written = read_comments(
                self.language, examples, self.cues(examples), self.common_tokens
            )
        signs = written.mean.new_tensor([own for each in examples for own in each.signs])
        merit, weight = self.network.merit(written, signs), self.config.critic_weight
        verdicts = [verdict for each in examples for verdict in each.verdicts]
        terms = judged_terms(written.likelihoods, written.lengths, merit, verdicts, weight)
        return terms, written, merit

    def _count_tokens(
        self, language: LanguageModel, examples: Iterable[Thread], weight: int
    ) -> Counter[str]:
        """Returns the examples' languages."""
        counts, languages = Counter[int](), Counter[str]()
        for example in examples:
            languages[example.lang] += 1
            encoded = language.encode([f" {text}" for text in example.comments])
            for ids, verdict in zip(encoded, example.verdicts, strict=True):
                counts.update(ids if verdict is not False else ())
        self.network.token_counts[list(counts)] += (
            weight * torch.tensor(list(counts.values())).int()
        )
        return languages


def scores(written: Written, merit: Tensor) -> list[float]:
    """The chance that each comment is usable; 0 for one that never ended."""
    chances = sense_logits(merit, written.likelihoods / written.lengths.clamp(min=1)).sigmoid()
    return (chances * (written.lengths > 0)).tolist()
