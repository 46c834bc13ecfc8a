"""The guard's classifier as one object: trained, saved and loaded like the other models."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models import bundle
from newsprism.models.guard.config import HEADS, GuardConfig
from newsprism.models.guard.corpus import Case, parse_row
from newsprism.models.guard.features import article_bag, comment_bag, word_bag
from newsprism.models.guard.metrics import bin_key, confusion, fit_thresholds, rates
from newsprism.models.guard.network import GuardNetwork, TextInput
from newsprism.models.guard.vocabulary import WordTable
from newsprism.models.guard.wording import plain
from newsprism.models.trainable import RowReader, Tally, Term, Trainable

_LEAST_TEXTS = 2  # that an n-gram must occur in


class Flag(NamedTuple):
    flagged: bool
    probability: float


class Guard(Trainable[Case]):
    kind = "guard"
    config_type = GuardConfig
    example_type = Case
    best_metric = "macro_f1"

    config: GuardConfig
    network: GuardNetwork

    def __init__(self, config: GuardConfig, vocabulary: WordTable) -> None:
        super().__init__()
        self.config, self.vocabulary = config, vocabulary
        self.network = GuardNetwork(config, len(vocabulary))

    @classmethod
    def row_reader(cls, config: GuardConfig, profiler: str) -> RowReader[Case]:
        return lambda row: [case] if (case := parse_row(row)).labels else []

    @classmethod
    def create(cls, config: GuardConfig, examples: Iterable[Case]) -> Self:
        if settings := config.reader:
            examples = list(examples)
            model = cls(config, WordTable.learn(map(_whole, examples), settings.words))
            vectors = model.vocabulary.distil(settings.encoder, settings.revision, settings.width)
            model.network.get_parameter("reader.vectors.weight").data.copy_(vectors)
        else:
            model = cls(config, WordTable([]))
        texts, seen = 0, Counter[int]()
        for case in examples:
            seen.update(model._text(case).bag.keys())
            texts += 1
        counts = torch.zeros(config.buckets)
        counts[list(seen)] = torch.tensor(list(seen.values()), dtype=counts.dtype)
        model.network.rarity.copy_((texts / (counts + 1)).log1p() * (counts >= _LEAST_TEXTS))
        return model

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = bundle.load_config(folder, cls.kind, GuardConfig)
        model = cls(config, WordTable.load(folder) if config.reader else WordTable([]))
        bundle.load_weights(folder, model.network)
        model.network.anchor.copy_(model.network.weight.detach())
        return model.eval()

    def save(self, folder: Path, name: str) -> None:
        bundle.save_bundle(folder, self.kind, name, self.config, self.network)
        if self.config.reader:
            self.vocabulary.save(folder)

    def length(self, example: Case) -> int:
        return 1  # nothing is padded, and a batch should mix the heads

    def forward(self, examples: Sequence[Case]) -> dict[str, Term]:
        logits = self.network([self._text(case) for case in examples])
        labels = [[case.labels.get(head, -1) for head in HEADS] for case in examples]
        targets = torch.tensor(labels, dtype=logits.dtype, device=logits.device)
        weights = torch.ones_like(logits)
        if self.config.reader:  # a bag of words would blame the story around that one sentence
            weights[0, [case.in_passing for case in examples]] = 0
        losses = functional.binary_cross_entropy_with_logits(
            logits, targets.expand_as(logits), weights, reduction="none"
        ).sum(0)
        known = targets >= 0
        terms = {
            head: Term((losses * known)[:, index].sum(), int(known[:, index].sum()))
            for index, head in enumerate(HEADS)
        }
        penalty = len(examples) * self.network.penalty()
        return {**terms, "l2": Term(penalty, len(examples), self.config.l2)}

    @torch.no_grad()
    def tally(self, examples: Sequence[Case]) -> Tally:
        return Counter(
            bin_key(f"{head}/{case.lang}", label, logits[HEADS.index(head)])
            for case, logits in zip(examples, self.logits(examples).tolist(), strict=True)
            for head, label in case.labels.items()
        )

    def metrics(self, tally: Tally) -> dict[str, float]:
        thresholds = fit_thresholds(tally, self.config)
        found = {task: rates(confusion(tally, task, cut)) for task, cut in thresholds.items()}
        return {
            "macro_f1": fmean([own["macro_f1"] for own in found.values()] or [0]),
            **{f"{name}/{task}": v for task, own in found.items() for name, v in own.items()},
            **{f"threshold/{task}": cut for task, cut in thresholds.items()},
        }

    def calibrate(self, metrics: Mapping[str, float]) -> None:
        named = ((name.partition("/"), value) for name, value in metrics.items())
        fitted = {task: value for (kind, _, task), value in named if kind == "threshold"}
        self.config = self.config.model_copy(update={"thresholds": self.config.thresholds | fitted})

    def logits(self, cases: Sequence[Case]) -> Tensor:
        """Of the members' mean probability, so that one that is sure is not outvoted:
        [cases, heads]."""
        members: Tensor = self.network([self._text(case) for case in cases])
        return members.sigmoid().mean(0).logit(1e-6)

    @torch.no_grad()
    def answers(self, case: Case) -> dict[str, Flag]:
        """By head, for those that were learned for the case's language."""
        (logits,) = self.logits([case])
        return {
            head: Flag(logit > cut, probability)
            for head, logit, probability in zip(
                HEADS, logits.tolist(), logits.sigmoid().tolist(), strict=True
            )
            if (cut := self.config.thresholds.get(f"{head}/{case.lang}")) is not None
        }

    def _text(self, case: Case) -> TextInput:
        limit, buckets = self.config.article_tokens, self.config.buckets
        if self.config.reader:
            ids = self.vocabulary.encode(_whole(case))
            return TextInput(word_bag(ids, buckets), ids)
        if case.title is None:
            return TextInput(comment_bag(case.text, limit, buckets))
        return TextInput(article_bag(case.title, case.text, limit, buckets))


def _whole(case: Case) -> str:
    return plain(f"{case.title or ''}\n{case.text}")
