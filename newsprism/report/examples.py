"""Chooses a few of the newest articles to show."""

from collections import Counter
from dataclasses import dataclass, fields

from newsprism.models.article import Result
from newsprism.runtime.table import reader
from newsprism.runtime.table.export import as_rows
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.latest import KEY, Latest
from newsprism.runtime.table.manifest import Manifest

SHOWN = 3
_FILES, _ROWS_A_FILE = 8, 32
_READABLE_LENGTHS = range(4, 25)
_COLUMNS = [field.name for field in fields(Result) if field.name != "cleaned_body"]


@dataclass(frozen=True)
class Example:
    result: Result
    kept: dict[str, str | None]
    source: str


def choose_examples(folder: OutputFolder, state: Manifest, latest: Latest | None) -> list[Example]:
    """The same ones for the same output. Each language gets its turn before any gets another."""
    candidates = [row for path in _newest_files(state) for row in _first_rows(folder, path, latest)]
    languages: Counter[str] = Counter()

    def demerits(index: int) -> tuple[bool, int, bool, bool]:
        result = candidates[index].result
        return (
            not (result.sentences or result.comments),
            languages[result.lang],
            len(result.sentences or ()) not in _READABLE_LENGTHS,
            not result.comments,
        )

    chosen: list[Example] = []
    while candidates and len(chosen) < SHOWN:
        chosen.append(candidates.pop(min(range(len(candidates)), key=demerits)))
        languages[chosen[-1].result.lang] += 1
    return chosen


def _newest_files(state: Manifest) -> list[str]:
    """Spread over the last run that wrote articles, as its first files may share one source."""
    firsts = {path: state.files[path].first for path in reader.files_with_rows(state, "articles")}
    newest = max((first[0] for first in firsts.values()), default=0)
    paths = [path for path in firsts if firsts[path][0] == newest]
    count = min(len(paths), _FILES)
    return [paths[step * len(paths) // count] for step in range(count)]


def _first_rows(folder: OutputFolder, path: str, latest: Latest | None) -> list[Example]:
    groups = reader.read_groups(folder, path, [*_COLUMNS, *KEY, "kept"])
    chosen = (group.filter(latest.mask(group)) if latest else group for group in groups)
    for group in filter(len, chosen):
        return [
            Example(Result.from_dict(row | {"cleaned_body": None}), row["kept"], row["source"])
            for row in as_rows([group[:_ROWS_A_FILE]])
        ]
    return []
