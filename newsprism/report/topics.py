"""Counts comments by topic. A topic means something within one model and language only."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

COLUMNS = [
    "lang",
    "models.commenter",
    "comments.list.element.topic",
    "comments.list.element.topic_words",
    "comments.list.element.topic_name",
]


@dataclass
class Topics:
    """One model's topics in one language: the comments on each, by its name.

    A topic that has none goes by its number, and has `words`.
    """

    comments: Counter[str | int] = field(default_factory=Counter)
    words: dict[int, list[str]] = field(default_factory=dict)


class TopicCounter:
    def __init__(self) -> None:
        self._found: dict[tuple[str, str], Topics] = defaultdict(Topics)

    def add(self, batch: pa.RecordBatch) -> None:
        comments = batch["comments"].flatten()
        owners = pc.list_parent_indices(batch["comments"])
        keys = {
            "model": pc.struct_field(batch["models"], "commenter").fill_null("").take(owners),
            "lang": batch["lang"].take(owners),
            "topic": pc.struct_field(comments, "topic"),
            "name": pc.struct_field(comments, "topic_name"),
        }
        table = pa.table({**keys, "row": np.arange(len(comments))})
        groups = table.group_by(list(keys), use_threads=False)
        words = pc.struct_field(comments, "topic_words")
        for group in groups.aggregate([("row", "count"), ("row", "min")]).to_pylist():
            topics, topic = self._found[group["model"], group["lang"]], group["topic"]
            topics.comments[group["name"] or topic] += group["row_count"]
            if not group["name"] and topic not in topics.words:
                topics.words[topic] = words[group["row_min"]].as_py() or []

    def result(self) -> dict[tuple[str, str], Topics]:
        """By model and language, those with the most comments first."""
        return dict(sorted(self._found.items(), key=lambda x: (-x[1].comments.total(), x[0])))
