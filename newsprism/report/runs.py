"""The recent runs, as their own summaries describe them."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from pydantic import TypeAdapter, ValidationError

from newsprism.runtime import storage
from newsprism.runtime.table import manifest
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.summary import Summary

SHOWN = 7
_MANIFESTS_AT_ONCE = 8
_SUMMARY = TypeAdapter(Summary)


@dataclass(frozen=True)
class RecentRuns:
    """`scoring` has the last runs that read rows, newest first. `last` may have read none."""

    scoring: list[Summary]
    last: Summary | None


def recent_runs(folder: OutputFolder, state: Manifest) -> RecentRuns:
    """The runs up to `state`, whatever has been committed since."""
    newest: dict[str, Summary] = {}  # each commit of a run has its summary so far
    end = state.number
    while end and sum(bool(summary.read) for summary in newest.values()) < SHOWN:
        start = max(end - _MANIFESTS_AT_ONCE, 0)
        changes = islice(manifest.history(folder, after=start), end - start)
        for summary in reversed([change.summary for change in changes if change.summary]):
            newest.setdefault(summary["run"], _SUMMARY.validate_python(summary))
        end = start
    scoring = [summary for summary in newest.values() if summary.read]
    last = next(iter(newest.values()), None)
    return RecentRuns(scoring[:SHOWN], _last_run(folder, last) if last else None)


def _last_run(folder: OutputFolder, committed: Summary) -> Summary:
    """A run with nothing to do writes no manifest, and shows only in summary.json."""
    with suppress(storage.NotFound, ValidationError):
        saved = _SUMMARY.validate_json(storage.read_bytes(folder.state("summary.json")))
        if not saved.read and saved.started >= committed.started:
            return saved
    return committed
