"""The guard's classifier as one object: trained, saved and loaded like the other models."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from newsprism.models import bundle
from newsprism.models.guard.config import HEADS, GuardConfig
from newsprism.models.guard.corpus import Case, parse_row
from newsprism.models.guard.features import Bag, article_bag, comment_bag
from newsprism.models.guard.metrics import bin_key, confusion, fit_thresholds, rates
from newsprism.models.guard.network import GuardNetwork
from newsprism.models.trainable import RowReader, Tally, Term, Trainable

_LEAST_TEXTS = 2  # that an n-gram must occur in


class Guard(Trainable[Case]):
    kind = "guard"
    config_type = GuardConfig
    example_type = Case
    best_metric = "macro_f1"

    config: GuardConfig
    network: GuardNetwork

    def __init__(self, config: GuardConfig) -> None:
        super().__init__()
        self.config = config
        self.network = GuardNetwork(config)

    @classmethod
    def row_reader(cls, config: GuardConfig, profiler: str) -> RowReader[Case]:
        return lambda row: [case] if (case := parse_row(row)).labels else []

    @classmethod
    def create(cls, config: GuardConfig, examples: Iterable[Case]) -> Self:
        model, texts = cls(config), 0
        seen: Counter[int] = Counter()
        for case in examples:
            seen.update(model._bag(case).keys())
            texts += 1
        counts = torch.zeros(config.buckets)
        counts[list(seen)] = torch.tensor(list(seen.values()), dtype=counts.dtype)
        model.network.rarity.copy_((texts / (counts + 1)).log1p() * (counts >= _LEAST_TEXTS))
        return model

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls(bundle.load_config(folder, cls.kind, GuardConfig))
        bundle.load_weights(folder, model.network)
        model.network.anchor.copy_(model.network.weight.detach())
        return model.eval()

    def save(self, folder: Path, name: str) -> None:
        bundle.save_bundle(folder, self.kind, name, self.config, self.network)

    def length(self, example: Case) -> int:
        return 1  # nothing is padded, and a batch should mix the heads

    def forward(self, examples: Sequence[Case]) -> dict[str, Term]:
        logits = self.logits(examples)
        labels = [[case.labels.get(head, -1) for head in HEADS] for case in examples]
        targets = torch.tensor(labels, dtype=logits.dtype, device=logits.device)
        losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        known = targets >= 0
        terms = {
            head: Term((losses * known)[:, index].sum(), int(known[:, index].sum()))
            for index, head in enumerate(HEADS)
        }
        penalty = len(examples) * (self.network.weight - self.network.anchor).square().sum() / 2
        return {**terms, "l2": Term(penalty, len(examples), self.config.l2)}

    @torch.no_grad()
    def tally(self, examples: Sequence[Case]) -> Tally:
        return Counter(
            bin_key(f"{head}/{case.lang}", label, logits[HEADS.index(head)])
            for case, logits in zip(examples, self.logits(examples).tolist(), strict=True)
            for head, label in case.labels.items()
        )

    def metrics(self, tally: Tally) -> dict[str, float]:
        thresholds = fit_thresholds(tally, self.config.recall)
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
        """[cases, heads]"""
        return self.network([self._bag(case) for case in cases])

    @torch.no_grad()
    def margins(self, cases: Sequence[Case]) -> list[dict[str, float]]:
        """How far each case is above the threshold of each head that was learned for its
        language. Above 0 means flagged."""
        cuts = self.config.thresholds
        rows = self.logits(cases).tolist() if cases else []
        return [
            {
                head: logit - cut
                for head, logit in zip(HEADS, row, strict=True)
                if (cut := cuts.get(f"{head}/{case.lang}")) is not None
            }
            for case, row in zip(cases, rows, strict=True)
        ]

    def _bag(self, case: Case) -> Bag:
        limit, buckets = self.config.article_tokens, self.config.buckets
        if case.title is None:
            return comment_bag(case.text, limit, buckets)
        return article_bag(case.title, case.text, limit, buckets)
