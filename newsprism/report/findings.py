"""Everything that the page shows, gathered from one commit of an output folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from newsprism.models.article import ROLES
from newsprism.models.errors import NewsprismError
from newsprism.report import counts, rejects, scan, topics
from newsprism.report.breakdown import LANGUAGE, Breakdown, Field, Grouper, kept_fields
from newsprism.report.counts import Counts
from newsprism.report.examples import Example, choose_examples
from newsprism.report.runs import Runs, recent_runs
from newsprism.runtime import storage
from newsprism.runtime.table import manifest
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.reader import committed
from newsprism.runtime.table.tally import count_values

ATTEMPTS = 5
_COLUMNS = [*counts.COLUMNS, *topics.COLUMNS, "warnings.list.element.code"]


@dataclass(frozen=True)
class Findings:
    """`positions` has the roles at each of counts.POSITIONS. `topics` is by model and language."""

    output: str
    commit: int
    sources: int
    kept: list[str]
    models: list[str]
    total: Counts
    positions: list[dict[str, int]]
    withheld: dict[str, int]
    warnings: dict[str, int]
    breakdowns: list[Breakdown]
    topics: dict[tuple[str, str], topics.Topics]
    rejects: list[rejects.Reason]
    runs: Runs
    examples: list[Example]

    @property
    def rejected(self) -> int:
        return sum(reason.rows for reason in self.rejects)


def gather(folder: OutputFolder, by: str | None = None) -> Findings:
    """If a run commits meanwhile and deletes files, counting starts again from its commit."""
    state = committed(folder)
    for _ in range(ATTEMPTS):
        try:
            return _gather(folder, state, by)
        except (storage.NotFound, storage.ObjectChanged) as error:
            older, state = state, manifest.load(folder)
            if state.number == older.number:
                raise NewsprismError(
                    f"a committed file is missing or has changed: {error}\n"
                    "Restore it, or run `newsprism score` again to redo its rows."
                ) from error
    raise NewsprismError(
        f"runs replaced the files of {folder.url} {ATTEMPTS} times while they were being read.\n"
        "Make the report again when they have ended."
    )


def _gather(folder: OutputFolder, state: Manifest, by: str | None) -> Findings:
    asked = LANGUAGE if by is None else Field.named(by, state)
    groupers = [Grouper(field) for field in dict.fromkeys([asked, LANGUAGE])]
    total = np.zeros(counts.WIDTH, np.int64)
    positions = np.zeros((counts.POSITIONS, len(ROLES)), np.int64)
    withheld: Counter[str] = Counter()
    warnings: Counter[str] = Counter()
    topic_counter = topics.TopicCounter()

    for batch in scan.batches(folder, state, "articles", _columns(_COLUMNS, groupers)):
        counted = counts.count(batch)
        total += counted.by_article.sum(0)
        positions += counted.by_position
        withheld.update(count_values(batch["withheld"]))
        warnings.update(count_values(pc.struct_field(batch["warnings"].flatten(), "code")))
        topic_counter.add(batch)
        for grouper in groupers:
            grouper.add(batch, counted.by_article)
    _recount(folder, state, [grouper for grouper in groupers if grouper.overflowed])

    breakdowns = [grouper.result() for grouper in groupers]
    return Findings(
        output=folder.url,
        commit=state.number,
        sources=len(state.sources),
        kept=kept_fields(state),
        models=_models(state),
        total=Counts.of(total),
        positions=[dict(zip(ROLES, row, strict=True)) for row in positions.tolist()],
        withheld=dict(withheld.most_common()),
        warnings=dict(warnings.most_common()),
        breakdowns=[b for b in breakdowns if len(b.top) > 1 or (by and b.field == asked)],
        topics=topic_counter.result(),
        rejects=rejects.count_reasons(scan.batches(folder, state, "rejects", rejects.COLUMNS)),
        runs=recent_runs(folder, state),
        examples=choose_examples(folder, state),
    )


def _recount(folder: OutputFolder, state: Manifest, groupers: Sequence[Grouper]) -> None:
    if not groupers:
        return
    for grouper in groupers:
        grouper.recount()
    for batch in scan.batches(folder, state, "articles", _columns(counts.COLUMNS, groupers)):
        by_article = counts.count(batch).by_article
        for grouper in groupers:
            grouper.add(batch, by_article)


def _columns(needed: Sequence[str], groupers: Sequence[Grouper]) -> list[str]:
    return list(dict.fromkeys([*needed, *(grouper.field.column for grouper in groupers)]))


def _models(state: Manifest) -> list[str]:
    recipes = {source.recipe for source in state.sources.values()}
    used = (model for recipe in recipes for model in state.recipes[recipe]["models"].values())
    return sorted(set(filter(None, used)))
