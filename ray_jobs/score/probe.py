"""Reads the first rows of a few objects, so that a wrong flag fails before Ray starts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from newsprism.models.article import content_digest
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.score.plan import ScoringPlan
from newsprism.ray_jobs.score.source import Input
from newsprism.runtime.readers import Record
from newsprism.runtime.table.exit_codes import is_bad_usage
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.summary import UnscoredFile

T = TypeVar("T")

OBJECTS_CHECKED = 1000
_ROWS_CHECKED = 200_000


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    return items[:: max(1, -(-len(items) // count))]


def first_rows(plan: ScoringPlan, state: Manifest, limit: int | None) -> list[Input]:
    """Try objects until one gives a row, or until they give `limit`, and drop what need not run.

    Returns the objects that turned out to be empty, which need no worker.
    """
    pending, empty, left = [], [], limit or 1
    units = iter(plan.pending)
    stored = state.rows_by_source() if limit else Counter()
    while left and (unit := next(units, None)):
        count, problem = 0, None
        for item in islice(unit.items(), left + bool(limit)):
            count, problem = count + 1, item if isinstance(item, UnscoredFile) else None
        earlier = unit.earlier and unit.earlier.source
        if problem:
            plan.problems.append(problem)
        elif not count:
            empty.append(unit)
        elif count <= left:
            pending.append(unit)
            left -= count
        elif not (earlier and (state.sources[earlier].complete or stored[earlier] > left)):
            # A few rows never replace a whole object's, or more rows.
            pending.append(replace(unit, limit=left, key=content_digest(unit.key, str(left))))
            left = 0
    plan.pending = pending if limit else [*pending, *units]
    if not (plan.pending or empty):
        require_some_input(plan)
    return empty


def require_some_input(plan: ScoringPlan) -> None:
    """For a plan with no rows to read: raise if that is for want of the right flags or access."""
    problems = sorted(plan.problems, key=lambda problem: problem.kind == "unknown_type")
    if is_bad_usage([problem.kind for problem in problems]) and not plan.done:
        more = f"\nNor could {len(problems) - 1:,} more be read." if problems[1:] else ""
        raise UsageError(problems[0].message + more)


def require_kept(units: Sequence[Input], names: set[str]) -> None:
    """Raise for a --keep field that no row has. It reads on only while one is missing."""
    units, seen = spread(units, OBJECTS_CHECKED), 0
    for number, unit in enumerate(units if names else ()):
        share = (_ROWS_CHECKED - seen) // (len(units) - number)
        for item in islice(replace(unit, limit=None).items(), share):
            if isinstance(item, Record):
                seen, names = seen + 1, {name for name in names if item.kept.get(name) is None}
            if not names:
                return
    if seen:
        raise UsageError(
            f"--keep {min(names)}: none of the {seen:,} articles checked has that field.\n"
            "Check its name. If it is only rare, add --force."
        )
