"""Runs several callers' articles through a model together, and keeps each fault with its caller."""

import logging
import pickle
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import orjson

from newsprism.models.article import ROLES, Article, Result, Sentence

if TYPE_CHECKING:
    from newsprism.models.analyzer import Analyzer

_PROBE_TITLE = "Library reopens after a year of repairs"
_PROBE = (
    "The town library reopened on Monday after a year of repairs to its roof and reading room.",
    "It now stays open until nine in the evening, and lends tools and games as well as books.",
    "Readers queued at the door, and the librarian said that she expects a very busy winter.",
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """One call's work for one model: Articles for the profiler, or its output for the commenter."""

    items: Sequence[Any]
    sentences: bool = True
    comments: int = 0
    seed: int = 0


@dataclass
class Outcome:
    """Each item's output, or the index of an article that the model could not take.

    The output is a result's JSON, ready for the caller. Profiles that still need comments are
    pickled, and the ingress hands them on unopened.
    """

    outputs: list[bytes] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    failed: int | None = None
    batch_sizes: list[int] = field(default_factory=list)


class ModelBroken(Exception):
    """The model fails on an ordinary article too, so the fault is not a caller's."""


class Step(ABC):
    """One of the Analyzer's two steps."""

    def __init__(self, analyzer: "Analyzer") -> None:
        self.analyzer = analyzer

    def run(self, jobs: Sequence[Job]) -> list[Outcome]:
        groups = defaultdict(list)
        for position, job in enumerate(jobs):
            groups[self._options(job)].append(position)
        outcomes: dict[int, Outcome] = {}
        for positions in groups.values():
            found = self._isolate([jobs[position] for position in positions])
            outcomes.update(zip(positions, found, strict=True))
        return [outcomes[position] for position in range(len(jobs))]

    def probe(self) -> None:
        """Run an ordinary article. This also does the work that a model leaves to first use."""
        try:
            self._together([self._probe_job()])
        except Exception as error:
            raise ModelBroken(f"the model fails on an ordinary article: {error!r}") from error

    def _isolate(self, jobs: list[Job]) -> list[Outcome]:
        try:
            return self._together(jobs)
        except Exception:
            self.probe()
        return [self._one_by_one(job) for job in jobs]

    def _one_by_one(self, job: Job) -> Outcome:
        outcome = Outcome()
        for index, item in enumerate(job.items):
            try:
                [alone] = self._together([replace(job, items=[item])])
            except Exception:
                _log.exception("An article failed in the model.")
                return Outcome(failed=index)
            outcome.outputs += alone.outputs
            outcome.withheld += alone.withheld
        return outcome

    def _together(self, jobs: list[Job]) -> list[Outcome]:
        results = iter(self._infer([item for job in jobs for item in job.items], jobs[0]))
        return [self._pack([next(results) for _ in job.items], job) for job in jobs]

    def _options(self, job: Job) -> tuple[int, ...]:
        """Jobs can share a call to the model when this is equal."""
        return ()

    @abstractmethod
    def _infer(self, items: list[Any], like: Job) -> list[Result]: ...

    @abstractmethod
    def _pack(self, results: list[Result], job: Job) -> Outcome: ...

    @abstractmethod
    def _probe_job(self) -> Job: ...


class ProfileStep(Step):
    def _infer(self, items: list[Article], like: Job) -> list[Result]:
        return self.analyzer.profile(items)

    def _pack(self, results: list[Result], job: Job) -> Outcome:
        return Outcome([pickle.dumps(r) if job.comments else orjson.dumps(r) for r in results])

    def _probe_job(self) -> Job:
        return Job([Article(title=_PROBE_TITLE, sentences=_PROBE)])


class CommentStep(Step):
    def _options(self, job: Job) -> tuple[int, ...]:
        return job.comments, job.seed

    def _infer(self, items: list[bytes], like: Job) -> list[Result]:
        profiled = [pickle.loads(item) for item in items]
        return self.analyzer.comment(profiled, comments=like.comments, seed=like.seed)

    def _pack(self, results: list[Result], job: Job) -> Outcome:
        shown = results if job.sentences else [replace(r, sentences=None) for r in results]
        return Outcome(
            [orjson.dumps(result) for result in shown],
            [result.withheld for result in results if result.withheld],
        )

    def _probe_job(self) -> Job:
        shares = [1.0] + [0.0] * (len(ROLES) - 1)
        sentences = [Sentence(s, 0, len(s), ROLES[0], 1.0, shares, False, 0) for s in _PROBE]
        return Job([pickle.dumps(Result("probe", "en", _PROBE_TITLE, None, sentences))], comments=1)
