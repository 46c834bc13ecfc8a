"""Compares the input with what is committed, and decides which rows a run reads."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice

from newsprism.models.errors import UsageError
from newsprism.ray_jobs.score.request import Request
from newsprism.runtime import readers, storage
from newsprism.runtime.readers import Piece
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.table.folder import KINDS, OutputFolder
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.problems import Problem, read_or_explain
from newsprism.runtime.table.staging import THREADS, PieceKey
from newsprism.runtime.table.verdict import is_bad_usage


@dataclass(frozen=True, slots=True)
class Section:
    """A piece of an object, or under --limit only its first `limit` rows."""

    piece: Piece
    limit: int | None = None

    @property
    def key(self) -> PieceKey:
        piece = self.piece
        return piece.obj.url, piece.obj.version, f"{piece.first}+{piece.count}:{self.limit}"


@dataclass
class Plan:
    """Every object in the input or the output, by what the run does about it."""

    pending: list[StoredObject] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # among `done`
    departed: list[str] = field(default_factory=list)
    problems: dict[str, Problem] = field(default_factory=dict)
    sections: dict[str, list[Section]] = field(default_factory=dict)
    partial: set[str] = field(default_factory=set)
    # Committed files that someone deleted, and the sources that had rows in them.
    lost_files: set[str] = field(default_factory=set)
    lost_sources: set[str] = field(default_factory=set)
    # Files from a run that died while committing may go only once their number is used up.
    needs_repair: bool = False

    def give_up(self, problem: Problem) -> None:
        self.problems.setdefault(problem.source, problem)
        self.sections.pop(problem.source, None)
        self.partial.discard(problem.source)


def find_input(request: Request, folder: OutputFolder) -> readers.Found:
    """The input's objects. An output that lies inside the input is no part of it."""
    inside = any(
        f"{storage.normalize(url)}/".startswith(f"{folder.url}/") for url in request.inputs
    )
    own = [*map(folder.at, KINDS), folder.state()] if inside else [folder.url]
    found = readers.find_objects(request.inputs, exclude=own)
    return replace(found, unknown=[obj for obj in found.unknown if not folder.owns(obj.url)])


def compare(
    request: Request, found: readers.Found, state: Manifest, recipe: str, folder: OutputFolder
) -> Plan:
    plan = _inspect_output(folder, state)
    for obj in found.objects:
        known = state.sources.get(obj.url)
        whole = known and known.complete and obj.url not in plan.lost_sources
        if not known or not whole or known.version != obj.version:
            plan.pending.append(obj)
        elif known.recipe == recipe:
            plan.done.append(obj.url)
        elif request.rescore:
            plan.pending.append(obj)
        else:
            plan.done.append(obj.url)
            plan.outdated.append(obj.url)
    plan.departed = sorted(state.sources.keys() - {obj.url for obj in found.objects})
    named = set(map(storage.normalize, request.inputs))
    for obj in found.unknown:
        if obj.url in named:
            message = f"{obj.url} is of unknown type."
            plan.give_up(Problem(obj.url, obj.version, "not_understood", message))
    return plan


def divide(plan: Plan, request: Request, state: Manifest) -> None:
    """Fill in the plan's sections. Raises UsageError if no input can be understood."""
    readable = _readable(plan, request, state)
    if request.limit:
        _take_first_rows(plan, readable, request, state)
    else:

        def split(obj: StoredObject) -> list[Section] | Problem:
            try:
                return [Section(piece) for piece in readers.split(obj, request.limits.piece_bytes)]
            except Exception as error:
                return Problem.of(obj, error)

        objects = list(readable)
        large = [obj for obj in objects if obj.size > request.limits.piece_bytes]
        plan.sections |= {obj.url: [Section(Piece.whole(obj))] for obj in objects}
        with ThreadPoolExecutor(THREADS) as pool:
            for obj, sections in zip(large, pool.map(split, large), strict=True):
                if isinstance(sections, Problem):
                    plan.give_up(sections)
                else:
                    plan.sections[obj.url] = sections
    if not any(plan.sections.values()):
        require_some_input(plan)


def require_some_input(plan: Plan) -> None:
    """For a plan with no rows to read: raise if that is for want of the right flags or access."""
    problems = list(plan.problems.values())
    if is_bad_usage([problem.kind for problem in problems]) and not plan.done:
        more = f"\nNor could {len(problems) - 1:,} more be read." if problems[1:] else ""
        raise UsageError(problems[0].message + more)


def _inspect_output(folder: OutputFolder, state: Manifest) -> Plan:
    data = folder.data_files()
    newest = max(data.values(), default=0)
    if newest > state.number + 1:
        raise UsageError(
            f"{folder.url} has files from commit {newest}, but its manifests end at "
            f"{state.number}.\nRestore them from a copy, or score into a new --output."
        )
    lost = state.files.keys() - data.keys()
    return Plan(
        lost_files=lost,
        lost_sources={source for path in lost for source in state.files[path].rows},
        needs_repair=bool(lost) or newest > state.number,
    )


def _readable(plan: Plan, request: Request, state: Manifest) -> Iterator[StoredObject]:
    """The pending objects, less those whose fault shows without starting Ray.

    Objects are tried until one gives a row, which settles a wrong flag at once. One that was
    damaged last time is read through, so that its sound rows are not scored in vain each night.
    """
    earlier = state.summary.get("problems", ())
    damaged = {(p["source"], p["version"]) for p in earlier if p["kind"] == "damaged"}
    has_rows = False
    for obj in plan.pending:
        suspect = (obj.url, obj.version) in damaged
        if suspect or not has_rows:
            count = _count_rows(Piece.whole(obj), request, None if suspect else 1)
            if isinstance(count, Problem):
                plan.give_up(count)
                continue
            if not count:
                plan.sections[obj.url] = []
                continue
            has_rows = True
        yield obj


def _take_first_rows(
    plan: Plan, objects: Iterator[StoredObject], request: Request, state: Manifest
) -> None:
    left = request.limit or 0
    while left and (obj := next(objects, None)):
        count = _count_rows(Piece.whole(obj), request, left + 1)
        known = state.sources.get(obj.url)
        if isinstance(count, Problem):
            plan.give_up(count)
        elif count <= left:
            plan.sections[obj.url] = [Section(Piece.whole(obj))]
            left -= count
        elif not (known and known.complete):  # a few rows never replace a whole object's
            plan.sections[obj.url] = [Section(Piece.whole(obj), left)]
            plan.partial.add(obj.url)
            left = 0


def _count_rows(piece: Piece, request: Request, at_most: int | None) -> int | Problem:
    count = 0
    for item in islice(read_or_explain(piece, request.fields), at_most):
        if isinstance(item, Problem):
            return item
        count += 1
    return count
