"""What the training loop needs of a model. Models know nothing of how it is distributed."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import torch
from torch import Tensor, nn

from newsprism.models.config import Config

ExampleT = TypeVar("ExampleT")
RowReader = Callable[[Mapping[str, Any]], list[ExampleT]]
Tally = Counter[Any]


class Term(NamedTuple):
    """One part of a loss: `weight * total / items`.

    The division is left to the loop, which counts over all workers. The gradient is then the
    same however a batch is divided among them.
    """

    total: Tensor
    items: int
    weight: float = 1.0


class Trainable(nn.Module, ABC, Generic[ExampleT]):
    """A network with its vocabulary. Examples are dataclasses that JSON can carry."""

    kind: ClassVar[str]
    config_type: ClassVar[type[Config]]
    example_type: ClassVar[type[Any]]
    best_metric: ClassVar[str]  # the validation metric that picks the checkpoint; higher is better

    config: Any
    network: nn.Module

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @classmethod
    def settings_from_data(cls, row: Mapping[str, Any]) -> dict[str, Any]:
        """Settings that the first row of data decides, unless a recipe does."""
        return {}

    @classmethod
    @abstractmethod
    def row_reader(cls, config: Any, profiler: str) -> RowReader[ExampleT]:
        """A function from one row of data to its examples. It raises UsageError on a bad row.

        `profiler` labels the sentences, for a model that reads their roles.
        """

    @classmethod
    @abstractmethod
    def create(cls, config: Any, examples: Iterable[ExampleT]) -> Self:
        """An untrained model, with its vocabulary taken from one pass over the examples."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    @abstractmethod
    def save(self, folder: Path, name: str) -> None: ...

    @abstractmethod
    def length(self, example: ExampleT) -> int:
        """Examples of like length share a batch, so that little of it is padding."""

    @abstractmethod
    def forward(self, examples: Sequence[ExampleT]) -> dict[str, Term]:
        """The loss. Every trainable parameter takes part in it, as DDP requires."""

    @abstractmethod
    def tally(self, examples: Sequence[ExampleT]) -> Tally:
        """Validation counts, which add up over batches and workers."""

    @abstractmethod
    def metrics(self, tally: Tally) -> dict[str, float]: ...

    def adapt(self, examples: Iterable[ExampleT]) -> None:
        """Take on what is counted in the training data, when a run starts from this model."""

    def calibrate(self, metrics: Mapping[str, float]) -> None:
        """Take on any setting that is fitted on validation data, before being saved."""
