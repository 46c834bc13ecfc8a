"""The two stages with models. Each takes a block and gives it back with more columns filled."""

import faulthandler
import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from newsprism.models.article import COMMENT_NOTICES, Result
from newsprism.models.errors import NewsprismError
from newsprism.models.settings import LLM
from newsprism.runtime.readers.records import excerpt
from newsprism.runtime.scoring import blocks
from newsprism.runtime.scoring.ledger import Attempts, Ledger, watched
from newsprism.runtime.scoring.loading import Analyzes, Models
from newsprism.runtime.table.schema import result_columns

_DEATHS_ALONE = 2


class Failure(NamedTuple):
    reason: str
    message: str


@dataclass(frozen=True)
class Setup:
    """The `expected` stages load at once, and the others when a row needs them."""

    models: Models
    ledger: Ledger
    block_rows: int
    hang_seconds: float
    expected: frozenset[str] = frozenset()


class Stage:
    """One row cannot stop a stage: it gets a `reason`, and its neighbours are scored."""

    task: ClassVar[str]

    def __init__(
        self, setup: Setup, device: str, then: Callable[[pa.Table], pa.Table] | None = None
    ) -> None:
        self._models, self._ledger, self._device = setup.models, setup.ledger, device
        self._then, self._batch_rows = then, 2 * setup.block_rows
        waits = self.task == "comment" and setup.models.settings.calls_endpoint
        self._hang_seconds = 0 if waits else setup.hang_seconds
        self._turn = nullcontext() if waits else threading.Lock()
        self._analyzer: Analyzes | None = None
        self._loading = threading.Lock()
        if self.task in setup.expected:
            self.analyzer()

    def __call__(self, block: pa.Table) -> pa.Table:
        with self._turn:
            block = self._score(block)
        if self.task == "profile":
            block = blocks.update(block, range(len(block)), {"article": [None] * len(block)})
        return self._then(block) if self._then and len(block) else block

    def wants(self, block: pa.Table) -> pa.ChunkedArray:
        raise NotImplementedError

    def items(self, rows: pa.Table) -> list[Any]:
        raise NotImplementedError

    def apply(self, items: Sequence[Any]) -> list[Result]:
        raise NotImplementedError

    def analyzer(self) -> Analyzes:
        with self._loading:
            if self._analyzer is None:
                with watched(self._ledger, self._ledger.worker(), "loading the models"):
                    self._analyzer = self._models.load(self.task, device=self._device)
            return self._analyzer

    def _score(self, block: pa.Table) -> pa.Table:
        wanted = pc.and_(self.wants(block), block["reason"].is_null()).combine_chunks()
        if not (rows := pc.indices_nonzero(wanted).to_pylist()):
            return block
        analyzer = self.analyzer()
        items = self.items(block if len(rows) == len(block) else block.take(rows))
        work = (self.task, block["unit"][0].as_py(), block["index"][0].as_py())
        with watched(self._ledger, work, "scoring one block", scoring=True) as history:
            if history.deaths:
                outcomes = [self._alone(work, history, *each) for each in enumerate(items)]
                self._ledger.enter(work, None)
            else:
                size = self._batch_rows
                batches = (items[start : start + size] for start in range(0, len(items), size))
                outcomes = [each for batch in batches for each in self._attempt(work, batch)]
        if self._models.settings.commenter == LLM and (usage := analyzer.take_usage()):
            self._ledger.used(usage)
        done = {row: r for row, r in zip(rows, outcomes, strict=True) if isinstance(r, Result)}
        failed = {row: f for row, f in zip(rows, outcomes, strict=True) if isinstance(f, Failure)}
        block = blocks.update(block, list(done), result_columns(list(done.values())))
        columns = {name: [getattr(f, name) for f in failed.values()] for name in Failure._fields}
        columns["excerpt"] = [_excerpt(block.slice(row, 1).to_pylist()[0]) for row in failed]
        return blocks.update(block, list(failed), columns)

    def _alone(self, work: Hashable, history: Attempts, row: int, item: Any) -> Result | Failure:
        if row in history.hung:
            return Failure("model_timeout", f"the model gave no answer in {self._hang_seconds:g} s")
        if history.deaths_alone[row] >= _DEATHS_ALONE:
            return Failure("worker_died", "the worker's process died on this row, three times")
        self._ledger.enter(work, row)
        return self._attempt(work, [item])[0]

    def _attempt(
        self, work: Hashable, items: Sequence[Any], again: bool = True
    ) -> Sequence[Result | Failure]:
        """Halve a batch that raises, until the rows that raise twice on their own are found."""
        try:
            with self._deadline(work):
                return self.apply(items)
        except NewsprismError:
            raise
        except (Exception, SystemExit) as error:
            cause = excerpt(f"the model raised {type(error).__name__}: {error}", 500)
        if half := len(items) // 2:
            return [*self._attempt(work, items[:half]), *self._attempt(work, items[half:])]
        try:
            self._models.try_canaries(self.analyzer(), self.task)
        except Exception:
            os._exit(1)  # as after a GPU fault, only a new process can go on
        if again:
            return self._attempt(work, items, again=False)
        no_memory = any(sign in cause for sign in ("MemoryError", "allocate memory", "bad_alloc"))
        return [Failure("out_of_memory" if no_memory else "model_error", cause)]

    @contextmanager
    def _deadline(self, work: Hashable) -> Iterator[None]:
        """End the process if the model hangs."""

        def give_up() -> None:
            self._ledger.overdue(work)
            os._exit(1)

        timer = threading.Timer(self._hang_seconds, give_up)
        if self._hang_seconds:
            timer.start()
            # This one needs no interpreter lock, so it also ends a hang in code that holds it.
            faulthandler.dump_traceback_later(self._hang_seconds + 30, exit=True, file=2)
        try:
            yield
        finally:
            timer.cancel()
            faulthandler.cancel_dump_traceback_later()


class ProfileStage(Stage):
    """Splits and labels. A row that came with stored comments keeps them."""

    task = "profile"

    def wants(self, block: pa.Table) -> pa.ChunkedArray:
        return block["article"].is_valid()

    def items(self, rows: pa.Table) -> list[Any]:
        commented = rows["comments"].is_valid().to_pylist()
        stored = iter(rows.filter(pa.array(commented)).drop_columns("article").to_pylist())
        return [
            (blocks.unpack(article), Result.from_dict(next(stored)) if has_comments else None)
            for article, has_comments in zip(rows["article"].to_pylist(), commented, strict=True)
        ]

    def apply(self, items: Sequence[Any]) -> list[Result]:
        results = self.analyzer().profile([article for article, _ in items])
        pairs = zip(results, items, strict=True)
        return [_with_comments(new, old) if old else new for new, (_, old) in pairs]


class CommentStage(Stage):
    """Guards and comments, from sentences and roles alone."""

    task = "comment"

    def wants(self, block: pa.Table) -> pa.ChunkedArray:
        return block["wants_comments"].fill_null(False)

    def items(self, rows: pa.Table) -> list[Any]:
        return [(Result.from_dict(row), row) for row in rows.to_pylist()]

    def apply(self, items: Sequence[Any]) -> list[Result]:
        results = self.analyzer().comment([old for old, _ in items])
        return [self._finish(new, *item) for new, item in zip(results, items, strict=True)]

    def _finish(self, new: Result, old: Result, row: blocks.BlockRow) -> Result:
        if row["keep_earlier"] and old.comments and not new.comments:
            new = self.analyzer().keep_earlier(new, old)
        return replace(new, sentences=None) if row["hide_roles"] else new


STAGES: dict[str, type[Stage]] = {stage.task: stage for stage in (ProfileStage, CommentStage)}


def _with_comments(new: Result, old: Result) -> Result:
    """New roles with old comments, whose evidence follows its text into new sentences."""

    def now(index: int) -> int:
        if not (old.sentences and new.sentences):
            return index
        text, starts = old.sentences[index].text, [sentence.start for sentence in new.sentences]
        same = (n for n, sentence in enumerate(new.sentences) if sentence.text == text)
        before = max(0, sum(start <= old.sentences[index].start for start in starts) - 1)
        return before if new.sentences[before].text == text else next(same, before)

    return replace(
        new,
        comments=[
            replace(comment, evidence=list(dict.fromkeys(map(now, comment.evidence))))
            for comment in old.comments or ()
        ],
        withheld=old.withheld,
        withheld_confidence=old.withheld_confidence,
        warnings=new.warnings + [w for w in old.warnings if w.code in COMMENT_NOTICES],
        models=old.models | {"profiler": new.models["profiler"]},
    )


def _excerpt(row: blocks.BlockRow) -> str:
    shown = row["title"] or (blocks.unpack(row["article"]).body if row["article"] else "")
    return excerpt(f"{row['id'][:200]}: {shown[:200]}")
