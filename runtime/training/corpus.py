"""Finds labelled data on disk or S3 and reads it as rows. It needs no Ray."""

import re
import tarfile
import zlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import pyarrow.compute as pc
import pyarrow.parquet as pq

from newsprism.models.article import content_digest
from newsprism.models.errors import UsageError
from newsprism.models.profiler.corpus import newsdiscourse_row
from newsprism.models.settings import LLM
from newsprism.runtime import storage
from newsprism.runtime.readers import read_fields
from newsprism.runtime.readers.discovery import file_type, visible_objects
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.reader import committed
from newsprism.runtime.table.verdicts import listing, read_verdicts, training_rows
from newsprism.runtime.training.tables import LocatedRow, as_articles, from_cells

_LLM_ID = f"{LLM}:"
_SPREADSHEETS = ("csv", "tsv", "xlsx")
_LABELLED_TYPES = ("jsonl", "json", "parquet", "arrow", *_SPREADSHEETS)
_ARCHIVE = re.compile(r"\.(tar|tar\.gz|tgz)$", re.IGNORECASE)
_SPLIT = re.compile(
    r"(?:^|[/._-])(?:(?P<train>train|training)|(?P<validation>validation|valid|val|dev)"
    r"|(?P<test>test))(?=[/._\d-]|$)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class LabelledFile:
    """A file of rows, a NewsDiscourse article with its labels, or articles in an archive."""

    file: StoredObject
    labels: StoredObject | None = None
    members: tuple[str, ...] = ()
    split: str | None = None  # rows whose own `split` field names another are left out
    judged: bool = False  # `file` stands for an editor's verdicts in an output folder
    # Of a file of results, only the LLM's comments, on the articles whose ids are not among these.
    llm_except: tuple[str, ...] | None = None

    def rows(self) -> Iterator[LocatedRow]:
        """Each row, after the words that say where it is."""
        if self.judged:
            yield from training_rows(OutputFolder(self.file.url))
        elif self.llm_except is not None:
            yield from self._by_llm(set(self.llm_except))
        elif self.members:
            files = _unpack(self.file)
            for name in self.members:
                yield _annotated(
                    name, f"{name} in {self.file.url}", files[name], files[_labels(name)]
                )
        elif self.labels:
            text, labels = (storage.read_bytes(obj.url) for obj in (self.file, self.labels))
            yield _annotated(self.file.url, self.file.url, text, labels)
        else:
            yield from as_articles(self._fields())

    def _by_llm(self, judged: Container[str]) -> Iterator[LocatedRow]:
        for where, row in self._fields():
            writer = row["models"]["commenter"] or ""
            if writer.startswith(_LLM_ID) and row["sentences"] and row["id"] not in judged:
                kept = {name: row[name] for name in ("id", "title", "lang", "sentences")}
                yield where, kept | {"model_comments": row["comments"]}

    def _fields(self) -> Iterator[LocatedRow]:
        has_cells = file_type(self.file.url) in (*_SPREADSHEETS, "txt")
        for line, fields in read_fields(self.file):
            row = from_cells(fields) if has_cells else fields
            own = _SPLIT.fullmatch(str(row.get("split")))
            if not (own and self.split and own.lastgroup != self.split):
                yield f"{self.file.url} line {line}", row


def find_parts(
    location: str, split: str, *, whole: bool, judged: bool = False
) -> list[LabelledFile]:
    """The data at `location` for one split.

    A folder or archive is divided by the names of its files and folders. One that is not
    divided, a glob, a single file or the output of a scoring run is taken if `whole`, and else
    gives nothing. Of such an output, `judged` takes what a commenter may learn from.
    """
    root = storage.normalize(location)
    objects = {obj.url: obj for obj in storage.list_objects(root)}
    if (scored := OutputFolder(root)).state("format.json") in objects:
        paths = sorted(path for path in committed(scored).files if path.startswith("articles"))
        if missing := next((path for path in paths if scored.at(path) not in objects), None):
            raise UsageError(f"{location} lacks {missing}; run `newsprism score` on it again.")
        files = [objects[scored.at(path)] for path in paths if whole]
        return _lessons(scored, files) if judged and whole else list(map(LabelledFile, files))
    if root in objects and _ARCHIVE.search(root):
        packed = _unpack(objects[root])
        names = [name for name in sorted(packed) if _is_annotated(name, packed)]
        members = tuple(_choose(names, location, split, whole))
        return [LabelledFile(objects[root], members=members)] if members else []
    visible = [obj.url for obj in visible_objects(root)] if objects else []
    urls = [u for u in visible if file_type(u) in _LABELLED_TYPES or _is_annotated(u, objects)]
    urls = urls or [url for url in visible if url == root]  # its content may tell its type
    if urls and (root in objects or not all(url.startswith(f"{root}/") for url in urls)):
        chosen = urls if whole else []
    else:
        chosen = _choose(urls, location, split, whole)
    labels = (objects[_labels(url)] if _is_annotated(url, objects) else None for url in chosen)
    return [
        LabelledFile(objects[url], own, split=split)
        for url, own in zip(chosen, labels, strict=True)
    ]


def read_rows(parts: Sequence[LabelledFile]) -> Iterator[LocatedRow]:
    for part in parts:
        yield from part.rows()


def _lessons(folder: OutputFolder, files: Sequence[StoredObject]) -> list[LabelledFile]:
    """An editor's verdicts, and an LLM's comments on the stories that have none."""
    verdicts, by_llm = listing(folder), list(filter(_has_llm_comments, files))
    if not (verdicts or by_llm):
        raise UsageError(
            f"{folder.url} has no verdicts and no comments by an LLM, and a commenter does not "
            f"learn from its own drafts.\nAccept or reject some with: newsprism review {folder.url}"
        )
    # It stands for all the verdicts, and changes when any does.
    version = StoredObject(folder.url, len(verdicts), content_digest(repr(verdicts)))
    ids = tuple(sorted({v.article["id"] for v in read_verdicts(verdicts if by_llm else ())}))
    judged = [LabelledFile(version, judged=True)] if verdicts else []
    return judged + [LabelledFile(file, llm_except=ids) for file in by_llm]


def _has_llm_comments(file: StoredObject) -> bool:
    with storage.open_object(file) as stream:
        models = pq.ParquetFile(stream).read(["models"])["models"]
    return bool(pc.any(pc.starts_with(pc.struct_field(models, "commenter"), _LLM_ID)).as_py())


def _choose(names: Sequence[str], location: str, split: str, whole: bool) -> list[str]:
    if not names:
        raise UsageError(
            f"no labelled data at {location}: expected .jsonl, .json, .csv, .tsv, .xlsx, .parquet "
            "or .arrow files, or NewsDiscourse's .txt and .ann files."
        )
    root = storage.normalize(location)
    splits = {name: _SPLIT.search(name.removeprefix(root)) for name in names}
    if not any(splits.values()):
        return list(names) if whole else []
    if stray := next((name for name, match in splits.items() if not match), None):
        raise UsageError(
            f"{location} is divided into train, validation and test by name, and {stray} is in "
            "none of them. Rename it, or name the files one by one."
        )
    return [name for name, match in splits.items() if match and match.lastgroup == split]


def _labels(name: str) -> str:
    return name.removesuffix(".txt") + ".ann"


def _is_annotated(name: str, names: Container[str]) -> bool:
    return name.endswith(".txt") and "/._" not in name and _labels(name) in names


def _unpack(obj: StoredObject) -> dict[str, bytes]:
    try:
        with storage.open_object(obj) as stream, tarfile.open(fileobj=stream) as archive:
            files = ((m.name, archive.extractfile(m)) for m in archive if m.isfile())
            return {name: file.read() for name, file in files if file}
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise UsageError(f"{obj.url} is a damaged archive: {error}") from error


def _annotated(name: str, where: str, text: bytes, labels: bytes) -> LocatedRow:
    try:
        row = newsdiscourse_row(text.decode("utf-8-sig"), labels.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{where} is not UTF-8: {error}") from error
    return where, {**row, "id": name.removesuffix(".txt"), "category": PurePath(name).parent.name}
