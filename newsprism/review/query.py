"""Which drafts the editor wants to see or export."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.schema import ARTICLES
from newsprism.runtime.table.verdicts import Verdict, listing, read_verdicts

_TOPIC_LEAVES = ["comments.list.element.topic", "comments.list.element.topic_name"]


def topic_label(name: str | None, number: int) -> str:
    """Format 1 numbers its topics, and does not name them."""
    return name or f"topic {number}"


def topic_labels(comments: pa.ChunkedArray) -> list[str]:
    """Of each draft in a column of lists."""
    drafts = pc.list_flatten(comments)
    names, numbers = (pc.struct_field(drafts, name).to_pylist() for name in ("topic_name", "topic"))
    return list(map(topic_label, names, numbers))


@dataclass(frozen=True)
class Query:
    filters: Filters = field(default_factory=Filters)
    topic: str = ""

    @property
    def columns(self) -> list[str]:
        """The columns that `mask` needs."""
        return self.filters.columns + _TOPIC_LEAVES * bool(self.topic)

    def wants(self, name: str | None, number: int) -> bool:
        return self.topic in ("", topic_label(name, number))

    def mask(self, table: pa.Table) -> np.ndarray:
        """Whether each row passes the filters, and has a draft on the topic."""
        chosen = self.filters.mask(table).to_numpy(zero_copy_only=False)
        if not self.topic:
            return chosen
        owners = pc.list_parent_indices(table["comments"]).to_numpy()
        on_topic = np.array(topic_labels(table["comments"]), object) == self.topic
        return chosen & np.isin(np.arange(len(table)), owners[on_topic])

    def verdicts(self, folder: OutputFolder) -> list[Verdict]:
        """Oldest first, whether or not their rows are still in the output."""
        every = read_verdicts(listing(folder))
        articles = pa.Table.from_pylist([verdict.article for verdict in every], ARTICLES)
        return [
            verdict
            for verdict, chosen in zip(every, self.filters.mask(articles).to_pylist(), strict=True)
            if chosen and self.wants(verdict.draft.topic_name, verdict.draft.topic)
        ]
