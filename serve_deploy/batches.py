"""Runs several callers' articles through a model together, and keeps each fault with its caller."""

import logging
import pickle
import traceback
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import orjson

from newsprism.models.article import ROLES, Article, Notice, Result, Sentence
from newsprism.models.errors import Outage, UsageError

if TYPE_CHECKING:
    from newsprism.models.analyzer import LocalAnalyzer

_PROBE_TITLE = "Library reopens after a year of repairs"
_PROBE = (
    "The town library reopened on Monday after a year of repairs to its roof and reading room.",
    "It now stays open until nine in the evening, and lends tools and games as well as books.",
    "Readers queued at the door, and the librarian said that she expects a very busy winter.",
)
# The endpoint's own words may name the operator's hosts.
_REJECTED = Notice("llm_rejected", "The LLM would not take this article.")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Slice:
    """A slice of one call: Articles for the profiler, or its output for the commenter.

    `places` says how much of a batch each item takes, if not one place.
    """

    items: Sequence[Any]
    sentences: bool = True
    comments: int = 0
    seed: int = 0
    topics: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    caller: str = ""
    places: Sequence[float] = ()
    id: str = ""


class Rendered(NamedTuple):
    """A result's JSON, ready for the caller.

    A profile that still needs comments is pickled instead, and the ingress hands it on unopened.
    """

    data: bytes
    withheld: str | None = None


@dataclass
class Outcome:
    """Each item's output, or the index of an article that the model could not take.

    `batch_sizes` and `usage` are the replica's since its last answer, so each is counted once.
    """

    outputs: list[bytes] = field(default_factory=list)
    withheld: list[str | None] = field(default_factory=list)
    failed: int | None = None
    outage: bool = False
    batch_sizes: list[int] = field(default_factory=list)
    usage: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, found: Sequence[Rendered | None]) -> Self:
        if None in found:
            return cls(failed=found.index(None))
        outputs = [output for output in found if output]
        return cls([o.data for o in outputs], [o.withheld for o in outputs])


class ModelBroken(Exception):
    """The model fails on an ordinary article too, so the fault is not a caller's."""


class AnalyzerStep(ABC):
    """One of the analyzer's two steps."""

    def __init__(self, analyzer: "LocalAnalyzer") -> None:
        self.analyzer = analyzer

    def run(self, items: Sequence[Any], jobs: Sequence[Slice]) -> list[Rendered | None]:
        """Each item's output, or None if the model fails on it. `jobs[i]` asked for `items[i]`."""
        groups = defaultdict(list)
        for position, job in enumerate(jobs):
            groups[self._options(job)].append(position)
        outputs: dict[int, Rendered | None] = {}
        for group in groups.values():
            found = self._isolate([items[at] for at in group], [jobs[at] for at in group])
            outputs.update(zip(group, found, strict=True))
        return [outputs[position] for position in range(len(items))]

    def probe(self) -> None:
        """Run an ordinary article. This also does the work that a model leaves to first use."""
        job = self._probe_job()
        try:
            self._together(job.items, [job])
        except Outage:
            raise
        except Exception as error:
            raise ModelBroken(f"the model fails on an ordinary article: {error!r}") from error

    def _isolate(
        self, items: list[Any], jobs: list[Slice], alone: bool = False
    ) -> Sequence[Rendered | None]:
        try:
            return self._together(items, jobs)
        except Outage:
            raise
        except Exception as error:
            # The error may quote an article: log no message, and raise nothing in its context.
            if alone:
                frames = "".join(traceback.format_tb(error.__traceback__))
                _log.error("An article failed with %s:\n%s", type(error).__name__, frames)
                return [None]
        self.probe()
        pairs = zip(items, jobs, strict=True)
        return [self._isolate([item], [job], alone=True)[0] for item, job in pairs]

    def _together(self, items: Sequence[Any], jobs: list[Slice]) -> list[Rendered]:
        results = self._infer(items, jobs[0])
        return [self._pack(result, job) for result, job in zip(results, jobs, strict=True)]

    def _options(self, job: Slice) -> tuple:
        """Jobs can share a call to the model when this is equal."""
        return ()

    @abstractmethod
    def _infer(self, items: Sequence[Any], like: Slice) -> list[Result]: ...

    @abstractmethod
    def _pack(self, result: Result, job: Slice) -> Rendered: ...

    @abstractmethod
    def _probe_job(self) -> Slice: ...


class ProfileStep(AnalyzerStep):
    def _infer(self, items: Sequence[Article], like: Slice) -> list[Result]:
        return self.analyzer.profile(items)

    def _pack(self, result: Result, job: Slice) -> Rendered:
        return Rendered(pickle.dumps(result) if job.comments else orjson.dumps(result))

    def _probe_job(self) -> Slice:
        return Slice([Article(title=_PROBE_TITLE, sentences=_PROBE)])


class CommentStep(AnalyzerStep):
    def _options(self, job: Slice) -> tuple:
        return job.comments, job.seed, job.topics, job.exclude

    def _infer(self, items: Sequence[bytes], like: Slice) -> list[Result]:
        profiled = [pickle.loads(item) for item in items]
        try:
            return self.analyzer.comment(
                profiled, like.comments, like.seed, topics=like.topics, exclude=like.exclude
            )
        except UsageError as error:
            if self.analyzer.settings.calls_endpoint:  # its key or its model has been withdrawn
                raise Outage(str(error)) from error
            raise

    def _pack(self, result: Result, job: Slice) -> Rendered:
        warnings = [_REJECTED if own.code == _REJECTED.code else own for own in result.warnings]
        shown = replace(
            result, warnings=warnings, sentences=result.sentences if job.sentences else None
        )
        return Rendered(orjson.dumps(shown), result.withheld)

    def _probe_job(self) -> Slice:
        shares = [1.0] + [0.0] * (len(ROLES) - 1)
        sentences = [Sentence(s, 0, len(s), ROLES[0], 1.0, shares, False, 0) for s in _PROBE]
        return Slice(
            [pickle.dumps(Result("probe", "en", _PROBE_TITLE, None, sentences))], comments=1
        )
