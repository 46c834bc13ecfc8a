"""The two Parquet schemas, and how results become their columns."""

from collections.abc import Sequence
from dataclasses import fields
from itertools import accumulate
from operator import attrgetter
from typing import Any

import pyarrow as pa

from newsprism.models.article import Result, content_digest
from newsprism.runtime.table.folder import FORMAT_VERSION, TableKind

StoredRow = dict[str, Any]

_TEXT, _INT, _FLOAT = pa.string(), pa.int32(), pa.float64()
_METADATA = {"newsprism.format_version": str(FORMAT_VERSION)}
_ORIGIN = {"source": _TEXT, "position": pa.int64(), "line": pa.int64(), "run": _TEXT}

_SENTENCE = {
    "text": _TEXT,
    "start": _INT,
    "end": _INT,
    "role": _TEXT,
    "confidence": _FLOAT,
    "probabilities": pa.list_(_FLOAT),
    "speech": pa.bool_(),
    "subtopic": _INT,
}
_COMMENT = {
    "text": _TEXT,
    "topic": _INT,
    "topic_words": pa.list_(_TEXT),
    "score": _FLOAT,
    "evidence": pa.list_(_INT),
    "machine_generated": pa.bool_(),
    "topic_name": _TEXT,
}
ARTICLES = pa.schema(
    {
        "id": _TEXT,
        "lang": _TEXT,
        "title": _TEXT,
        "cleaned_body": _TEXT,
        "sentences": pa.list_(pa.struct(_SENTENCE)),
        "comments": pa.list_(pa.struct(_COMMENT)),
        "withheld": _TEXT,
        "warnings": pa.list_(pa.struct({"code": _TEXT, "message": _TEXT})),
        "models": pa.struct({"profiler": _TEXT, "commenter": _TEXT, "guard": _TEXT}),
        "withheld_confidence": _FLOAT,
        **_ORIGIN,
        # A map, so that the schema is the same whatever --keep names.
        "kept": pa.map_(_TEXT, _TEXT),
        "text_hash": _TEXT,
        "first_run": _TEXT,
    },
    _METADATA,
)
REJECTS = pa.schema({**_ORIGIN, "reason": _TEXT, "message": _TEXT, "excerpt": _TEXT}, _METADATA)
SCHEMAS: dict[TableKind, pa.Schema] = {"articles": ARTICLES, "rejects": REJECTS}


def result_columns(results: Sequence[Result]) -> dict[str, pa.Array]:
    return {field.name: _column(results, ARTICLES.field(field.name)) for field in fields(Result)}


def text_hash(body: str) -> str:
    """The same for copies of a story that differ in their title or their spacing."""
    return content_digest("".join(body.split()))


def conform(table: pa.Table, kind: TableKind, columns: Sequence[str] | None = None) -> pa.Table:
    """Rows of any format, in today's schema. What their file lacks is null, but for `first_run`."""
    schema = SCHEMAS[kind]
    wanted = pa.schema([schema.field(name) for name in columns or schema.names], _METADATA)
    stored = dict(zip(table.column_names, table.columns, strict=True))
    if "run" in stored:
        stored.setdefault("first_run", stored["run"])
    return pa.table(
        [
            stored[field.name].cast(field.type)
            if field.name in stored
            else pa.nulls(len(table), field.type)
            for field in wanted
        ],
        schema=wanted,
    )


def _column(objects: Sequence[Any], field: pa.Field) -> pa.Array:
    """One attribute of every object. Lists of dataclasses are built column by column."""
    values = list(map(attrgetter(field.name), objects))
    if not (pa.types.is_list(field.type) and pa.types.is_struct(field.type.value_type)):
        return pa.array(values, field.type)
    inner = list(field.type.value_type)
    items = [item for value in values if value for item in value]
    return pa.ListArray.from_arrays(
        pa.array([0, *accumulate(len(value or ()) for value in values)], _INT),
        pa.StructArray.from_arrays([_column(items, child) for child in inner], fields=inner),
        mask=pa.array([value is None for value in values], pa.bool_()),
    )
