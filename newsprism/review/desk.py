"""What the desk shows and stores: batches of stories with their drafts, and verdicts on those."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from newsprism.models.article import Comment, content_digest
from newsprism.models.errors import UsageError
from newsprism.review.corrections import current_rows, current_verdicts
from newsprism.review.id_index import IdIndex
from newsprism.review.query import Query, topic_label, topic_labels
from newsprism.review.scan import Place, scan
from newsprism.runtime.table import ids, manifest, verdicts
from newsprism.runtime.table.export import as_rows
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.reader import GONE, committed, next_commit
from newsprism.runtime.table.schema import ARTICLES, StoredRow
from newsprism.runtime.table.verdicts import Verdict

T = TypeVar("T")
View = Literal["all", "open", "accepted", "rejected"]

BATCH_STORIES = 20
_SEARCH_S = 0.3
_SUGGESTIONS = 200


@dataclass
class DeskStory:
    """A `row` and its drafts. The page sends the row back with a verdict, which thus holds for the
    text that the editor saw, whatever has been committed since."""

    key: str
    row: StoredRow
    drafts: list[dict[str, Any]]


@dataclass
class DeskPage:
    """It may be short, or empty, and still have a `next`: a long search reports as it goes.

    `topics` and `values` are those that were met on the way, for the page's filters.
    """

    stories: list[DeskStory] = field(default_factory=list)
    next: Place | int | None = None
    searched: float = 0
    topics: set[str] = field(default_factory=set)
    values: dict[str, set[str]] = field(default_factory=dict)


class Desk:
    def __init__(self, folder: OutputFolder, filters: Filters) -> None:
        self.folder, self.filters, self._state = folder, filters, committed(folder)
        self._index = IdIndex(folder)
        filters.check(self._state)

    def about(self) -> dict[str, Any]:
        return {"output": self.folder.url, "fields": self._current().kept_fields()}

    def require_drafts(self) -> None:
        """Raise UsageError if a short search is enough to show that there is nothing to review."""
        query = Query(self.filters)
        first = self.batch(query, "all", None)
        if first.stories or first.next or query.verdicts(self.folder):
            return
        where = self.folder.url
        if self.filters:
            raise UsageError(f"no story in {where} both passes the filters and has drafts.")
        raise UsageError(f"{where} has no drafts. Add them with: newsprism comment {where}")

    def batch(self, query: Query, view: View, at: Place | int | None) -> DeskPage:
        if view in ("accepted", "rejected"):
            return self._judged(query, view == "rejected", at if isinstance(at, int) else 0)
        place = at if isinstance(at, Place) else None
        return self._reading(lambda state: self._stored(state, query, place, view == "open"))

    def uncorrected(self, given: list[Verdict]) -> list[Verdict]:
        """Without the verdicts on text that has been corrected since."""
        return self._reading(partial(current_verdicts, self._index, given))

    def judge(
        self, row: StoredRow, draft: Comment, accept: bool | None, text: str
    ) -> Verdict | None:
        """With `accept` None, take the verdict back."""
        if lacking := [name for name in ("id", "title", "kept", "run") if row.get(name) is None]:
            raise UsageError(f"that is not a row of the output: it has no {lacking[0]}.")
        try:
            (row,) = as_rows([pa.Table.from_pylist([row], ARTICLES)])
        except (pa.ArrowException, OverflowError) as error:
            raise UsageError(f"that is not a row of the output ({error}).") from error
        if accept is None:
            verdicts.withdraw(self.folder, row, draft)
            return None
        if accept and not self._reading(partial(current_rows, self._index, [row])):
            raise UsageError("this story has been corrected. Reload the desk to see its new text.")
        verdict = verdicts.give(self.folder, row, draft, accept, text)
        # Checked last, since `erase` may be running now: it lists an id before it clears verdicts.
        if ids.among(ids.hashes([row["id"]]), ids.erased(ids.erased_lists(self.folder)))[0]:
            verdicts.erase_verdicts(self.folder, row["id"])
            raise UsageError("this story has been erased from the output.")
        return verdict

    def _current(self) -> manifest.Manifest:
        if next(manifest.history(self.folder, after=self._state.number), None):
            self._state = manifest.load(self.folder)
            self._index.keep_only(self._state.files)
        return self._state

    def _reading(self, read: Callable[[manifest.Manifest], T]) -> T:
        while True:
            state = self._current()
            try:
                return read(state)
            except GONE as error:
                self._state = next_commit(self.folder, state, error)

    def _stored(
        self, state: manifest.Manifest, query: Query, at: Place | None, only_open: bool
    ) -> DeskPage:
        batch, deadline, moved = DeskPage(), time.monotonic() + _SEARCH_S, False
        for group in scan(self._index, state, query, at):
            if group.rows:
                _note_choices(batch, group.rows)
            for start in range(0, len(group.numbers) or 1, BATCH_STORIES):
                if len(batch.stories) >= BATCH_STORIES or (moved and time.monotonic() > deadline):
                    row = group.numbers[start] if group.numbers else 0
                    batch.next, batch.searched = replace(group.place, row=row), group.searched
                    return batch
                moved = True
                stored = as_rows([group.rows.slice(start, BATCH_STORIES)] if group.rows else [])
                rows = current_rows(self._index, list(stored), state)
                with ThreadPoolExecutor(verdicts.THREADS) as pool:
                    stories = pool.map(partial(self._with_verdicts, query), rows)
                batch.stories += filter(_is_open, stories) if only_open else stories
        return batch

    def _with_verdicts(self, query: Query, row: StoredRow) -> DeskStory:
        every = verdicts.read_verdicts(verdicts.listing(self.folder, row["id"]))
        drafts = [Comment(**comment) for comment in row["comments"]]
        return _story(row, drafts, [each for each in every if each.is_about(row)], query)

    def _judged(self, query: Query, rejected: bool, start: int) -> DeskPage:
        """From the verdicts alone, latest first, so that it shows all that an export would."""
        every = reversed(self.uncorrected(query.verdicts(self.folder)))
        judged = verdicts.by_story(each for each in every if (each.state == "rejected") == rejected)
        end = start + BATCH_STORIES
        batch = DeskPage(next=end if end < len(judged) else None)
        for given in judged[start:end]:
            row = verdicts.judged_row(self.folder, given[0])
            batch.stories.append(_story(row, [each.draft for each in given], given, query))
            batch.topics.update(draft["topic"] for draft in batch.stories[-1].drafts)
        return batch


def _story(
    row: StoredRow, drafts: Iterable[Comment], given: list[Verdict], query: Query
) -> DeskStory:
    """A judged draft that a later run has replaced stays, after the others."""
    current, judged = {d.text: d for d in drafts}, {each.draft.text: each for each in given}
    earlier = [each.draft for text, each in judged.items() if text not in current]
    shown = [
        {
            "comment": asdict(draft),
            "topic": topic_label(draft.topic_name, draft.topic),
            "earlier": draft.text not in current,
            **standing(draft, judged.get(draft.text)),
        }
        for draft in [*current.values(), *earlier]
        if query.wants(draft.topic_name, draft.topic)
    ]
    key = content_digest(*(str(row[name]) for name in ("id", "title", "text_hash")), *current)
    return DeskStory(key, row | {"comments": None}, shown)


def standing(draft: Comment, verdict: Verdict | None) -> dict[str, Any]:
    return {"verdict": verdict and verdict.state, "text": (verdict or draft).text}


def _is_open(story: DeskStory) -> bool:
    states = {draft["verdict"] for draft in story.drafts}
    return None in states and states <= {None, "rejected"}


def _note_choices(batch: DeskPage, rows: pa.Table) -> None:
    batch.topics.update(topic_labels(rows["comments"]))
    kept = rows["kept"].combine_chunks()
    for name in pc.unique(kept.keys).to_pylist():
        values = pc.unique(pc.map_lookup(kept, name, "first").drop_null())
        batch.values.setdefault(name, set()).update(values[:_SUGGESTIONS].to_pylist())
