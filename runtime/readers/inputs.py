"""Reads a command's inputs from start to end in this process."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from newsprism.models.text.cleaning import replace_surrogates
from newsprism.runtime import storage
from newsprism.runtime.readers.discovery import (
    KNOWN_TYPES,
    distinct,
    file_type,
    is_readable,
    require_known_type,
    visible_objects,
)
from newsprism.runtime.readers.fields import Fields
from newsprism.runtime.readers.reader import read
from newsprism.runtime.readers.records import Record, Reject, UnknownType, Unread
from newsprism.runtime.storage.local import explained
from newsprism.runtime.storage.urls import Url

ReadItem = Record | Reject | Unread


def read_inputs(inputs: Iterable[Url] | Url, fields: Fields | None = None) -> Iterator[ReadItem]:
    """Every row of these files, folders, prefixes and globs, in the order given.

    An object that cannot be read gives an Unread, and the rest are still read. `-` is standard
    input; its format, like a pipe's, is told from its content.
    UsageError comes before any row if an input matches nothing, or no file is of a known type.
    """
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    names = [os.fspath(name) for name in inputs]
    named = {name: None if _is_stream(name) else visible_objects(name) for name in names}
    found = distinct(obj for objects in named.values() for obj in objects or ())
    if None not in named.values():
        require_known_type(found)
    unread = set(found)
    for name, objects in named.items():
        if objects is None:
            yield from _read_stream(name, fields)
        for obj in filter(unread.__contains__, objects or ()):
            unread.remove(obj)
            yield from _read_object(obj, fields)


def _is_stream(name: str) -> bool:
    if name in ("-", "/dev/stdin"):
        return True
    with explained("read", name):
        return not storage.is_s3(name) and Path(name).is_fifo()


def _read_object(obj: storage.StoredObject, fields: Fields | None) -> Iterator[ReadItem]:
    url = replace_surrogates(obj.url)
    try:
        if not is_readable(obj):
            raise UnknownType(
                f"{url} is of unknown type.\nA file's name must end in {KNOWN_TYPES}."
            )
        yield from read(obj, fields)
    except Exception as error:
        yield Unread.of(url, error)


def _read_stream(path: str, fields: Fields | None) -> Iterator[ReadItem]:
    """Through a temporary file, since a format is told from a start that is then read again."""
    name = "standard input" if path == "-" else path
    suffix = kind if (kind := file_type(name)) not in (None, "unnamed") else "txt"
    with tempfile.NamedTemporaryFile(prefix="newsprism-", suffix=f".{suffix}") as copy:
        with (
            nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as stream,
            explained("write", copy.name),
        ):
            shutil.copyfileobj(stream, copy)
            copy.flush()
        (obj,) = storage.list_objects(copy.name)
        for item in _read_object(obj, fields):
            if isinstance(item, Unread):
                item = replace(item, message=item.message.replace(obj.url, name))
            yield replace(item, url=name)
