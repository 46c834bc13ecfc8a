"""Fills in the page's templates, and stores the page in the output folder."""

import os
from datetime import UTC, datetime

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from newsprism.models import labels
from newsprism.models.article import comment_note
from newsprism.report import wording
from newsprism.report.findings import Findings, gather
from newsprism.runtime import storage
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.reader import committed
from newsprism.runtime.terminal import counted

_FOLDERS = [("newsprism.report", "templates"), ("newsprism.serve_deploy", "page")]


def write_report(
    output: str | os.PathLike[str], by: str | None = None, latest: bool = False
) -> str:
    """Write `output`/report.html, whole or not at all, and return its URL."""
    folder = OutputFolder.named(output)
    url = folder.at("report.html")
    while True:
        findings = gather(folder, by, latest)
        storage.write_bytes(url, render(findings).encode())
        if findings.quotes_hold_in(committed(folder)):
            return url
        storage.delete([url])  # it may quote an article that was erased meanwhile


def render(findings: Findings) -> str:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(*folder) for folder in _FOLDERS]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clip": wording.clip,
        "counted": counted,
        "moment": wording.moment,
        "number": wording.number,
        "percent": wording.percent,
    }
    environment.globals |= {
        "NOTHING": wording.NOTHING,
        "ROLES": labels.ROLE_LABELS,
        "WITHHELD": labels.WITHHELD,
        "comment_note": comment_note,
        "difference": wording.difference,
        "points": wording.points,
        "share": wording.share,
        "why_withheld": labels.why_withheld,
    }
    now = datetime.now(UTC).isoformat()
    return environment.get_template("report.html").render(found=findings, now=now)
