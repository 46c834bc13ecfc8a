"""The `fluent` commenter as one object. Its folder holds only what was trained."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from newsprism.models import bundle, catalog, hub
from newsprism.models.article import LANGUAGES, content_digest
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

_ONE_LANGUAGE = 0.9  # with more of the examples than this, it is the only one that was learned


class Fluent(TrainedCommenter[Thread]):
    config_type = FluentConfig
    example_type = Thread

    config: FluentConfig
    network: FluentNetwork

    def __init__(self, config: FluentConfig, shapes: Shapes) -> None:
        super().__init__()
        self.config = config.model_copy(update={"shapes": shapes})
        self.network = FluentNetwork(config, shapes)
        self._merges = config.critic_only
        self._read: dict[str, Written] = {}  # by example, while only the critic learns

    @classmethod
    def row_reader(cls, config: FluentConfig, profiler: str) -> RowReader[Thread]:
        return ThreadReader(config, profiler)

    @classmethod
    def create(cls, config: FluentConfig, examples: Iterable[Thread]) -> Self:
        language = LanguageModel(config.backbone, torch.device("cpu"), dtype="auto")
        revision = hub.find_revision(config.backbone.name, config.backbone.revision)
        backbone = config.backbone.model_copy(update={"revision": revision})
        model = cls(config.model_copy(update={"backbone": backbone}), language.shapes)
        languages = Counter(example.lang for example in examples)
        for lang, count in languages.items():
            if count > _ONE_LANGUAGE * languages.total():
                model.config = model.config.model_copy(update={"lang": lang})
        return model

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
        langs = (each.lang for each in examples for _ in each.verdicts)
        tally.update(tally_scores(scores(written, merit), verdicts, langs))
        return tally

    def metrics(self, tally: Tally) -> dict[str, float]:
        metrics = super().metrics(tally)
        for lang in LANGUAGES:
            metrics |= fit_threshold(tally, self.config.choice, lang)
        return metrics

    def calibrate(self, metrics: Mapping[str, float]) -> None:
        """Without verdicts on a changed writer's drafts, the critic only ranks them."""
        before = self.config.choice.fitted_scores if self.config.critic_only else {}
        fitted = {own: metrics.get(f"{own}_threshold", before.get(own, 0)) for own in LANGUAGES}
        choice = self.config.choice.model_copy(update={"fitted_scores": fitted})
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
        config, merged = self.config, self.network.adapter if self._merges else None
        return LanguageModel(
            config.backbone, self.device, config.shapes, merged, config.int8_training
        )

    def _loss(self, examples: Sequence[Thread]) -> tuple[dict[str, Term], Written, Tensor]:
        if self.config.critic_only:
            parts = zip(*map(self._read_once, examples), strict=True)
            written = Written(*map(torch.cat, parts))
        else:
            with self.network.adapter.applied(self.language.layers):
                written = read_comments(
                    self.language, examples, self.cues(examples), self.config.prompt_gradients
                )
        signs = written.mean.new_tensor([own for each in examples for own in each.signs])
        merit, weight = self.network.merit(written, signs), self.config.critic_weight
        verdicts = [verdict for each in examples for verdict in each.verdicts]
        near = [own for each in examples for own in each.near]
        terms = judged_terms(written.likelihoods, written.lengths, merit, verdicts, weight, near)
        return terms, written, merit

    @torch.no_grad()
    def _read_once(self, example: Thread) -> Written:
        """As prediction reads it."""
        if (key := content_digest(repr(example))) not in self._read:
            with torch.autocast(self.device.type, enabled=False):
                self._read[key] = read_comments(
                    self.language, [example], self.cues([example]), False
                )
        return self._read[key]


def scores(written: Written, merit: Tensor) -> list[float]:
    """The chance that each comment is usable; 0 for one that never ended."""
    chances = sense_logits(merit, written.likelihoods / written.lengths.clamp(min=1)).sigmoid()
    return (chances * (written.lengths > 0)).tolist()
