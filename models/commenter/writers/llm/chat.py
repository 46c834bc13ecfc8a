"""What the writer needs of a chat model."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from newsprism.models.commenter.drafts import Usage

TEMPERATURE = 0.7
ANSWER_TOKENS, REASONING_TOKENS = 256, 4096


@dataclass(frozen=True)
class Messages:
    """From what most calls share to what is this call's own, so that a server can cache it."""

    system: str
    article: str
    brief: str
    seed: int = 0

    @property
    def messages(self) -> list[dict[str, str]]:
        user = f"{self.article}\n\n{self.brief}"
        return [{"role": "system", "content": self.system}, {"role": "user", "content": user}]


@dataclass(frozen=True)
class Rejection:
    """The model would not take a prompt, and takes others. It may have been too long."""

    cause: str


Reply = str | Rejection  # the text is empty if it was cut off, filtered or refused


class Chat(ABC):
    parallel = 1

    def __init__(self) -> None:
        self._usage: Usage = Counter()
        self._counting = threading.Lock()

    @abstractmethod
    def ask(self, prompts: Sequence[Messages]) -> list[Reply]:
        """Of prompts on one article."""

    @abstractmethod
    def check(self) -> None:
        """Fail if the model cannot be used."""

    def take_usage(self) -> Usage:
        with self._counting:
            usage, self._usage = self._usage, Counter()
        return usage

    def _count(self, input_tokens: int, output_tokens: int) -> None:
        with self._counting:
            self._usage.update(llm_calls=1, input_tokens=input_tokens, output_tokens=output_tokens)
