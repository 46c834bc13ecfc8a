"""Everything that the page shows, gathered from one commit of an output folder."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsprism.models.article import ROLES
from newsprism.report import counts, rejects, topics
from newsprism.report.breakdown import LANGUAGE, Breakdown, Dimension, Grouper, kept_fields
from newsprism.report.counts import ArticleCounts
from newsprism.report.examples import Example, choose_examples
from newsprism.report.runs import RecentRuns, recent_runs
from newsprism.runtime.table import reader
from newsprism.runtime.table.counts import count_values
from newsprism.runtime.table.folder import OutputFolder, TableKind
from newsprism.runtime.table.latest import KEY, Latest
from newsprism.runtime.table.manifest import Manifest, Source

_COLUMNS = [
    *counts.COLUMNS,
    *topics.COLUMNS,
    "warnings.list.element.code",
    "withheld_confidence",
    "models",
]

Batches = Callable[[Sequence[str]], Iterator[pa.RecordBatch]]


@dataclass(frozen=True)
class Findings:
    """`positions` has the roles at each of counts.POSITIONS. `topics` is by model and language.

    `confidence` is the guard's mean for each reason. With `latest`, `earlier_rows` are left out.
    """

    output: str
    commit: int
    unfinished: bool
    sources: dict[str, Source]
    kept: list[str]
    models: list[str]
    latest: bool
    repeated_ids: int
    earlier_rows: int
    total: ArticleCounts
    positions: list[dict[str, int]]
    withheld: dict[str, int]
    confidence: dict[str, float]
    warnings: dict[str, int]
    breakdowns: list[Breakdown]
    topics: dict[tuple[str, str], topics.Topics]
    rejects: list[rejects.Reason]
    runs: RecentRuns
    examples: list[Example]

    @property
    def rejected(self) -> int:
        return sum(reason.rows for reason in self.rejects)

    def quotes_hold_in(self, state: Manifest) -> bool:
        """Whether the rows that the page quotes are still stored as they were."""
        quoted = {each.source for each in self.examples} | {each.source for each in self.rejects}
        return all(state.sources.get(name) == self.sources[name] for name in quoted)


def gather(folder: OutputFolder, by: str | None = None, latest: bool = False) -> Findings:
    return reader.at_one_commit(folder, lambda state: _gather(folder, state, by, latest))


def _gather(folder: OutputFolder, state: Manifest, by: str | None, latest: bool) -> Findings:
    asked = LANGUAGE if by is None else Dimension.named(by, state)
    repeats = Latest.find(folder, state)
    only = repeats if latest else None
    articles = partial(_batches, folder, state, "articles", only)
    groupers = [Grouper(field) for field in dict.fromkeys([asked, LANGUAGE])]
    total = np.zeros(counts.WIDTH, np.int64)
    positions = np.zeros((counts.POSITIONS, len(ROLES)), np.int64)
    withheld: Counter[str] = Counter()
    warnings: Counter[str] = Counter()
    confidences: dict[str, np.ndarray] = {}
    models: set[str] = set()
    topic_counter = topics.TopicCounter()

    for batch in articles(_columns(_COLUMNS, groupers)):
        counted = counts.count(batch)
        total += counted.by_article.sum(0)
        positions += counted.by_position
        withheld.update(count_values(batch["withheld"]))
        warnings.update(count_values(pc.struct_field(batch["warnings"].flatten(), "code")))
        for reason, sums in _confidences(batch):
            confidences[reason] = confidences.get(reason, 0) + sums
        models.update(*map(count_values, batch["models"].flatten()))
        topic_counter.add(batch)
        for grouper in groupers:
            grouper.add(batch, counted.by_article)
    _recount(articles, [grouper for grouper in groupers if grouper.overflowed])

    breakdowns = [grouper.result() for grouper in groupers]
    return Findings(
        output=folder.url,
        commit=state.number,
        unfinished=bool(state.unfinished),
        sources=state.sources,
        kept=kept_fields(state),
        models=sorted(models),
        latest=latest,
        repeated_ids=repeats.repeated_ids,
        earlier_rows=len(repeats.earlier),
        total=ArticleCounts.of(total),
        positions=[dict(zip(ROLES, row, strict=True)) for row in positions.tolist()],
        withheld=dict(withheld.most_common()),
        confidence={reason: total / count for reason, (total, count) in confidences.items()},
        warnings=dict(warnings.most_common()),
        breakdowns=[b for b in breakdowns if len(b.top) > 1 or (by and b.field == asked)],
        topics=topic_counter.result(),
        rejects=rejects.count_reasons(_batches(folder, state, "rejects", None, rejects.COLUMNS)),
        runs=recent_runs(folder, state),
        examples=choose_examples(folder, state, only),
    )


def _batches(
    folder: OutputFolder,
    state: Manifest,
    kind: TableKind,
    only: Latest | None,
    columns: Sequence[str],
) -> Iterator[pa.RecordBatch]:
    for table in reader.scan(folder, state, kind, [*columns, *KEY] if only else columns):
        yield from (table.filter(only.mask(table)) if only else table).to_batches()


def _confidences(batch: pa.RecordBatch) -> Iterator[tuple[str, np.ndarray]]:
    """For each reason, the sum and the count of the confidences that are known."""
    known = pa.table(batch.select(["withheld", "withheld_confidence"])).drop_null()
    sums = known.group_by("withheld").aggregate([("withheld_confidence", "sum"), ([], "count_all")])
    for row in sums.to_pylist():
        yield row["withheld"], np.array([row["withheld_confidence_sum"], row["count_all"]])


def _recount(articles: Batches, groupers: Sequence[Grouper]) -> None:
    if not groupers:
        return
    for grouper in groupers:
        grouper.recount()
    for batch in articles(_columns(counts.COLUMNS, groupers)):
        by_article = counts.count(batch).by_article
        for grouper in groupers:
            grouper.add(batch, by_article)


def _columns(needed: Sequence[str], groupers: Sequence[Grouper]) -> list[str]:
    return list(dict.fromkeys([*needed, *(grouper.field.column for grouper in groupers)]))
