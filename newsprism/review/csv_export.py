"""Verdicts as CSV, for posting."""

import csv
import io

from newsprism.review.query import topic_label
from newsprism.runtime.table.export import cell
from newsprism.runtime.table.verdicts import Verdict

_COLUMNS = (
    "id",
    "title",
    "lang",
    "comment",
    "machine_generated",
    "verdict",
    "topic",
    "draft",
    "commenter",
    "reviewed_at",
)


def verdicts_csv(given: list[Verdict], with_rejected: bool) -> bytes:
    """A rejected draft's `comment` is empty, so posting that column can never post one."""
    chosen = [each for each in given if with_rejected or each.state != "rejected"]
    kept = list(dict.fromkeys(name for each in chosen for name in each.article["kept"]))
    writer = csv.DictWriter(text := io.StringIO(), [*_COLUMNS, *(f"kept.{name}" for name in kept)])
    writer.writeheader()
    for verdict in chosen:
        article, draft = verdict.article, verdict.draft
        row = {
            **{name: article[name] for name in ("id", "title", "lang")},
            "comment": "" if verdict.state == "rejected" else verdict.text,
            "machine_generated": "true",
            "verdict": verdict.state,
            "topic": topic_label(draft.topic_name, draft.topic),
            "draft": draft.text,
            "commenter": (article["models"] or {}).get("commenter"),
            "reviewed_at": f"{verdict.at:%Y-%m-%dT%H:%M:%SZ}",
            **{f"kept.{name}": value for name, value in article["kept"].items()},
        }
        writer.writerow({name: cell(value) for name, value in row.items()})
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles Chinese
