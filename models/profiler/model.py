"""The profiler as one object: its network and vocabulary, trained, saved and loaded together."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from newsprism.models import bundle
from newsprism.models.adapter import shared_linears
from newsprism.models.article import ROLES
from newsprism.models.devices import predicting
from newsprism.models.hub import find_revision
from newsprism.models.profiler.calibration import best_temperatures, tally_temperatures
from newsprism.models.profiler.config import ProfilerConfig
from newsprism.models.profiler.corpus import LabelledArticle, parse_row
from newsprism.models.profiler.encoder import Batch
from newsprism.models.profiler.features import BackboneFeatures, layers_of
from newsprism.models.profiler.loss import fixed_starts, profiler_loss
from newsprism.models.profiler.metrics import role_metrics, tally_labels
from newsprism.models.profiler.network import ProfilerNetwork
from newsprism.models.profiler.readable import Passage, in_chinese, readable
from newsprism.models.profiler.subwords import Subwords, load_tokenizer
from newsprism.models.profiler.vocabulary import borrow_vectors, learn_tokenizer
from newsprism.models.trainable import RowReader, Tally, Term, Trainable


@dataclass
class Labels:
    """For every sentence of a batch, in order."""

    probabilities: Tensor  # [sentences, 9]
    speech: Tensor  # [sentences]
    starts: Tensor  # [sentences], true where a subtopic begins


class Profiler(Trainable[LabelledArticle]):
    kind = "profiler"
    config_type = ProfilerConfig
    example_type = LabelledArticle
    best_metric = "macro_f1"

    config: ProfilerConfig
    network: ProfilerNetwork

    def __init__(self, config: ProfilerConfig, tokenizer: Tokenizer | None) -> None:
        super().__init__()
        self.config = config
        self.network = ProfilerNetwork(config)
        self.tokenizer = tokenizer
        self.subwords = Subwords(tokenizer) if tokenizer else None
        self.features = self._features()

    def _features(self, learning: bool = True) -> BackboneFeatures | None:
        backbone, tuning = self.config.backbone, self.config.tuning
        if not backbone:
            return None
        if tuning and learning and not tuning.frozen:
            return BackboneFeatures(backbone)
        return BackboneFeatures(backbone, int8=True, merged=self.network.adapter)

    @classmethod
    def row_reader(cls, config: ProfilerConfig, profiler: str) -> RowReader[LabelledArticle]:
        return lambda row: parse_row(row).windows()

    @classmethod
    def create(cls, config: ProfilerConfig, examples: Iterable[LabelledArticle]) -> Self:
        roles: Counter[int | None] = Counter()

        def texts() -> Iterator[str]:
            for article in examples:
                roles.update(article.roles)
                yield from readable([article.title, *article.sentences], config.simplify)

        tokenizer, vectors = None, None
        if config.backbone:
            for article in examples:
                roles.update(article.roles)
            pretrained = BackboneFeatures(config.backbone).pretrained(torch.device("cpu"))[0].config
            revision = find_revision(config.backbone.name, config.backbone.revision)
            backbone = config.backbone.model_copy(update={"revision": revision})
            found = {"backbone": backbone, "embedding_size": pretrained.hidden_size}
        else:
            size, width = config.vocabulary_size, config.embedding_size
            if config.vectors_from:
                tokenizer, vectors = borrow_vectors(config.vectors_from, texts(), size, width)
            else:
                tokenizer = learn_tokenizer(texts(), size)
            found = {"vocabulary_size": tokenizer.get_vocab_size()}

        model = cls(config.model_copy(update=found), tokenizer)
        if vectors is not None and model.network.encoder.table is not None:
            model.network.encoder.table.weight.detach().copy_(vectors)
        model._weigh(roles)
        model._begin_tuning()
        return model

    def adapt(self, examples: Iterable[LabelledArticle]) -> None:
        self._weigh(Counter(role for article in examples for role in article.roles))
        self._begin_tuning()

    def _begin_tuning(self) -> None:
        backbone, tuning = self.config.backbone, self.config.tuning
        if backbone and tuning and not tuning.linears:
            pretrained, _ = BackboneFeatures(backbone).pretrained(torch.device("cpu"))
            tuning = tuning.model_copy(update={"linears": shared_linears(layers_of(pretrained))})
            self.config = self.config.model_copy(update={"tuning": tuning})
            self.network.add_adapter(tuning)
            self.features = self._features()

    def _weigh(self, roles: Counter[int | None]) -> None:
        shares = functional.normalize(
            torch.tensor([roles[role] + 1.0 for role in range(len(ROLES))]), p=1, dim=0
        )
        weights = shares**-self.config.class_balance
        self.network.role_weights.copy_(weights / (weights * shares).sum())

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = bundle.load_config(folder, cls.kind, ProfilerConfig)
        model = cls(config, None if config.backbone else load_tokenizer(folder))
        bundle.load_weights(folder, model.network)
        return model.eval()

    def save(self, folder: Path, name: str) -> None:
        bundle.save_bundle(folder, self.kind, name, self.config, self.network)
        if self.tokenizer:
            self.tokenizer.save(str(folder / bundle.TOKENIZER_FILE), pretty=False)

    def length(self, example: LabelledArticle) -> int:
        return len(example.sentences)

    def forward(self, examples: Sequence[LabelledArticle]) -> dict[str, Term]:
        encoded = self.network.encode(self.batch([(a.title, a.sentences) for a in examples]))
        return profiler_loss(self.network, self.config, encoded, examples)

    def tally(self, examples: Sequence[LabelledArticle]) -> Tally:
        passages = [(article.title, article.sentences) for article in examples]
        labels = self.label(passages)
        sizes = [len(article.sentences) for article in examples]
        roles, speech = labels.probabilities.argmax(1).split(sizes), labels.speech.split(sizes)
        tally: Tally = Counter()
        for article, found, heard in zip(examples, roles, speech, strict=True):
            tally.update(
                tally_labels(article.roles, found.tolist(), article.speech, heard.tolist())
            )
        chinese = in_chinese(passages)
        logits = (labels.probabilities.clamp(min=1e-12).log() * self._temperatures(chinese)).cpu()
        targets = torch.tensor([row for article in examples for row in article.targets()])
        tally.update(tally_temperatures(logits, targets, torch.from_numpy(chinese)))
        return tally

    def metrics(self, tally: Tally) -> dict[str, float]:
        return role_metrics(tally) | best_temperatures(tally)

    def calibrate(self, metrics: Mapping[str, float]) -> None:
        fitted = {name: metrics.get(name) for name in ("temperature", "chinese_temperature")}
        self.config = self.config.model_copy(update=fitted)

    def _temperatures(self, chinese: np.ndarray) -> Tensor:
        """[sentences] to [sentences, 1]"""
        usual = self.config.temperature
        found = np.where(chinese, self.config.chinese_temperature or usual, usual)
        return torch.tensor(found[:, None], dtype=torch.float32, device=self.device)

    def for_prediction(self) -> Self:
        """The same function, but faster. It can then no longer be trained."""
        self.network.encoder.fold()
        self.features = self._features(learning=False)
        return self

    def warm_up(self) -> None:
        """Load the backbone, if there is one, and run once."""
        if self.features:
            self.features.pretrained(self.device)
        self.label([("Ferry returns", ["The ferry is back in service."])])

    def predict(self, passages: Sequence[Passage]) -> tuple[np.ndarray, ...]:
        """The fields of `Labels`."""
        with predicting(self.device):
            found = self.label(passages)
        return tuple(part.cpu().numpy() for part in vars(found).values())

    @torch.no_grad()
    def label(self, passages: Sequence[Passage]) -> Labels:
        network = self.network
        encoded = network.encode(self.batch(passages))
        if network.pointer:
            starts = network.pointer.segment(encoded.sentences, encoded.document, encoded.lengths)
        else:
            starts = fixed_starts(self.config, [passage[1] for passage in passages], self.device)
        logits = network.role_logits(encoded, starts) / self._temperatures(in_chinese(passages))
        return Labels(
            logits.softmax(1),
            network.speech_logits(encoded) > 0,
            starts[encoded.mask],
        )

    def batch(self, passages: Sequence[Passage]) -> Batch:
        articles = [
            readable([title, *sentences], self.config.simplify) for title, sentences in passages
        ]
        if self.features:
            found = self.features(articles, self.device, self.network.adapter)
            lengths = [length for article in found for length in article.lengths]
            scale = _standardize if self.config.centre_features else _normalize
            words = torch.cat([scale(article.vectors.float()) for article in found])
        else:
            assert self.subwords is not None
            ids, sizes = self.subwords(list(chain.from_iterable(articles)))
            words, lengths = torch.from_numpy(ids), sizes.tolist()
        return Batch(
            words.to(self.device),
            torch.tensor(lengths, device=self.device),
            torch.tensor([len(texts) - 1 for texts in articles], device=self.device),
        )


def _standardize(vectors: Tensor) -> Tensor:
    centred = vectors - vectors.mean(0)
    return centred / (centred.square().mean(0) + 1e-4).sqrt()


def _normalize(vectors: Tensor) -> Tensor:
    return functional.layer_norm(vectors, vectors.shape[1:])
