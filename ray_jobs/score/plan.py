"""Compares the input with what is committed, and decides which objects a run reads."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache

from newsprism.models.article import content_digest
from newsprism.models.errors import UsageError
from newsprism.ray_jobs.score.source import Earlier, Input
from newsprism.runtime import readers, storage
from newsprism.runtime.readers.discovery import KNOWN_TYPES
from newsprism.runtime.scoring.request import Request
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.table.folder import TABLE_KINDS, OutputFolder, kind_of
from newsprism.runtime.table.manifest import Manifest, Source
from newsprism.runtime.table.provenance import Provenance
from newsprism.runtime.table.staging import THREADS
from newsprism.runtime.table.summary import UnscoredFile

MAX_TRIES = 3  # runs that try a row which kills or hangs its worker


@dataclass
class ScoringPlan:
    """Every object in the input or the output, by what the run does about it."""

    pending: list[Input] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)  # among `done`
    departed: set[str] = field(default_factory=set)
    problems: list[UnscoredFile] = field(default_factory=list)
    prunable: set[str] = field(default_factory=set)  # departed, and not perhaps just moved


def find_input(request: Request, folder: OutputFolder) -> readers.Found:
    """The input's objects. An output that lies inside the input is no part of it."""
    inside = any(
        f"{storage.normalize(url)}/".startswith(f"{folder.url}/") for url in request.inputs
    )
    own = [*map(folder.at, TABLE_KINDS), folder.state()] if inside else [folder.url]
    found = readers.find_objects(request.inputs, exclude=own)
    objects, unknown = (
        [o for o in each if not folder.owns(o.url)] for each in (found.objects, found.unknown)
    )
    return readers.Found(objects, unknown)


def compare(
    request: Request, found: readers.Found, state: Manifest, recipe: Provenance
) -> ScoringPlan:
    @cache
    def judge(old_id: str) -> tuple[frozenset[str], bool, bool, readers.Fields]:
        """The tasks to redo, whether that is reason to read a file, and whether it is outdated."""
        old = Provenance.stored(state.recipes[old_id])
        redo = recipe.outdated(old) if request.rescore else recipe.changed(old)
        differs = bool(redo) or not recipe.reads_as(old)
        keep = tuple(dict.fromkeys([*request.fields.keep, *old.keep]))
        fields = replace(request.fields, keep=keep)
        return redo, differs and not request.only_new, differs or bool(recipe.outdated(old)), fields

    plan = ScoringPlan(departed=state.sources.keys() - (obj.url for obj in found.objects))
    new = [obj for obj in found.objects if obj.url not in state.sources]
    before: dict[str, str] = _moves(new, {name: state.sources[name] for name in plan.departed})
    if request.prune:
        plan.prunable = plan.departed.difference(() if request.force else before.values())
    objects = []
    for obj in found.objects:
        if known := state.sources.get(obj.url):
            _, differs, outdated, _ = judge(known.recipe)
            failed = known.failed and (known.failed < MAX_TRIES or request.rescore)
            if known.complete and known.version == obj.version and not (differs or failed):
                plan.done.append(obj.url)
                plan.outdated += [obj.url] * outdated
                continue
            before[obj.url] = obj.url
        objects.append(obj)
    files = _files_by_source(state, set(before.values()))
    for obj in objects:
        unit = Input(obj, request.fields, content_digest(obj.version, recipe.id))
        if name := before.get(obj.url):
            known = state.sources[name]
            redo, _, _, fields = judge(known.recipe)
            unchanged = known.version == obj.version
            read_alike = state.recipes[known.recipe]["fields"].items()
            same = unchanged and recipe.fields == {k: v for k, v in read_alike if v}
            since = known.since if unchanged and name == obj.url else ""
            earlier = Earlier(name, tuple(files[name]), same, redo, since or None)
            key = content_digest(unit.key, name, str(known.number), *sorted(redo))
            unit = Input(obj, fields, key, earlier)
        plan.pending.append(unit)
    remedy = f"is of unknown type.\nA file's name must end in {KNOWN_TYPES}."
    plan.problems = [
        UnscoredFile(obj.url, obj.version, "unknown_type", f"{obj.url} {remedy}")
        for obj in found.unknown
    ]
    return plan


def check_prune(plan: ScoringPlan, state: Manifest, output: str) -> None:
    rows = state.rows_by_source("articles")
    if 2 * (going := sum(rows[name] for name in plan.prunable)) > rows.total():
        raise UsageError(
            f"--prune would delete {going:,} of the {rows.total():,} articles in {output}, whose "
            f"files are not in the input, such as {min(plan.prunable)}.\n"
            "Nothing was changed. Check the input and its mount, or add --force."
        )


def _files_by_source(state: Manifest, sources: set[str]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for path, file in state.files.items() if sources else ():
        for source in sources.intersection(file.rows) if kind_of(path) == "articles" else ():
            files[source].append(path)
    return files


def _moves(new: list[StoredObject], departed: dict[str, Source]) -> dict[str, str]:
    """For a new object, a vanished one that it may be. Reading it will show whether it is."""

    def size(known: Source) -> int:  # format 1 has it only in a local file's version
        head = known.version.partition("-")[0]
        return known.size or (int(head) if head.isdecimal() else 0)

    def signs(url: str, version: str, size: int) -> Iterator[Hashable]:
        tails = [tuple(url.split("/")[-depth:]) for depth in (3, 2, 1)]
        yield from ((version, tail) for tail in [*tails, ()])
        yield from ((size, tail) for tail in tails)

    versions, sizes = {obj.version for obj in new}, {obj.size for obj in new if obj.size}
    likely = [
        n for n, known in departed.items() if known.version in versions or size(known) in sizes
    ]
    olds = {n: list(signs(n, departed[n].version, size(departed[n]))) for n in sorted(likely)}
    news = {
        obj.url: list(signs(obj.url, obj.version, obj.size)) for obj in new if olds and obj.size
    }
    pairs: dict[str, str] = {}
    for level in range(7):
        by_sign = {own[level]: name for name, own in olds.items()}
        for url, own in news.items():
            if url not in pairs and (name := by_sign.pop(own[level], None)):
                pairs[url] = name
                del olds[name]
    with ThreadPoolExecutor(THREADS) as pool:
        gone = pool.map(_is_gone, pairs.values())
        return {
            url: name for (url, name), is_gone in zip(pairs.items(), gone, strict=True) if is_gone
        }


def _is_gone(url: str) -> bool:
    try:
        return storage.stat(url) is None
    except storage.AccessError:  # such as a bucket that is no more
        return True
