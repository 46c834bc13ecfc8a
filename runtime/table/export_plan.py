"""What `newsprism export` and `read_results` do: choose rows, shape them and write them."""

from itertools import chain
from typing import BinaryIO, Literal

from newsprism.models.errors import UsageError
from newsprism.runtime.table import reader
from newsprism.runtime.table.export import as_rows, write_csv, write_jsonl, write_parquet
from newsprism.runtime.table.export_tables import RowUnit, columns_for, shaped
from newsprism.runtime.table.export_types import KeptTypes, find_types
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder, TableKind
from newsprism.runtime.table.latest import Latest
from newsprism.runtime.table.manifest import Manifest
from newsprism.runtime.table.schema import SCHEMAS
from newsprism.runtime.table.selection import Selection

Format = Literal["jsonl", "csv", "parquet"]


def select(
    folder: OutputFolder,
    rejects: bool,
    latest: bool,
    filters: Filters = Filters(),  # noqa: B008
    rows: RowUnit = "articles",
    typed: bool = False,
) -> tuple[Selection, KeptTypes]:
    """Types are those of the whole output, so that every subset of it has the same schema."""
    if rejects and (latest or rows != "articles"):
        option = "--latest" if latest else f"--rows {rows}"
        raise UsageError(f"rejects are not articles, so they cannot be read with {option}.")
    kind: TableKind = "rejects" if rejects else "articles"

    def read(state: Manifest) -> tuple[Selection, KeptTypes]:
        filters.check(state, kind)
        names = [] if rejects else state.kept_fields()
        types = find_types(names, reader.scan(folder, state, kind, ["kept"]) if typed else ())
        found = Latest.find(folder, state) if latest else None
        pinned = any(types.values())
        return Selection(folder, state, kind, filters, found, columns_for(rows), pinned), types

    return reader.at_one_commit(folder, read)


def export(
    folder: OutputFolder,
    stream: BinaryIO,
    *,
    rejects: bool,
    latest: bool,
    filters: Filters,
    rows: RowUnit,
    format: Format,
) -> None:
    """Nothing is written if the filters are wrong, or match nothing."""
    typed = rows != "articles" or format == "parquet"
    selection, types = select(folder, rejects, latest, filters, rows, typed)
    stored, empty = selection.tables(), SCHEMAS[selection.kind].empty_table()
    if (first := next(stored, empty)) is empty and filters:
        raise filters.nothing_matched()
    stored = chain([first], stored)
    tables = (part for table in stored for part in shaped(table, rows, types))
    if format == "jsonl":
        write_jsonl(as_rows(tables if typed else stored), stream)
    else:
        write = write_csv if format == "csv" else write_parquet
        write(tables, next(shaped(empty, rows, types)).schema, stream)
