"""Reads a command's inputs from start to end in this process."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from newsprism.runtime import storage
from newsprism.runtime.readers.discovery import (
    KNOWN_TYPES,
    file_type,
    no_known_type,
    visible_objects,
)
from newsprism.runtime.readers.fields import Fields
from newsprism.runtime.readers.reader import read
from newsprism.runtime.readers.records import Record, Reject, Unread
from newsprism.runtime.storage.local import explained
from newsprism.runtime.storage.urls import Url

Item = Record | Reject | Unread


def read_inputs(inputs: Iterable[Url] | Url, fields: Fields | None = None) -> Iterator[Item]:
    """Every row of these files, folders, prefixes and globs, in the order given.

    An object that cannot be read gives an Unread, and the rest are still read. `-` is standard
    input; its format, like a pipe's, is told from its content.
    UsageError comes before any row if an input matches nothing, or no file is of a known type.
    """
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    sources: list[str | storage.StoredObject] = []
    for given in inputs:
        name = os.fspath(given)
        sources += [name] if _is_stream(name) else visible_objects(name)
    if sources and not any(isinstance(source, str) or file_type(source.url) for source in sources):
        raise no_known_type([source for source in sources if not isinstance(source, str)])
    for source in dict.fromkeys(sources):
        if source == "-":
            yield from _read_stream("standard input", sys.stdin.buffer, fields)
        elif isinstance(source, str):
            with Path(source).open("rb") as stream:
                yield from _read_stream(source, stream, fields)
        elif file_type(source.url):
            yield from _read_object(source, fields)
        else:
            message = f"{source.url} is of unknown type.\nA file's name must end in {KNOWN_TYPES}."
            yield Unread(source.url, "unknown_type", message)


def _is_stream(name: str) -> bool:
    if name in ("-", "/dev/stdin"):
        return True
    with explained("read", name):
        return not storage.is_s3(name) and Path(name).is_fifo()


def _read_object(obj: storage.StoredObject, fields: Fields | None) -> Iterator[Item]:
    try:
        yield from read(obj, fields)
    except Exception as error:
        yield Unread.of(obj.url, error)


def _read_stream(name: str, stream: BinaryIO, fields: Fields | None) -> Iterator[Item]:
    """Through a temporary file, since a format is told from a start that is then read again."""
    suffix = kind if (kind := file_type(name)) not in (None, "unnamed") else "txt"
    with tempfile.NamedTemporaryFile(prefix="newsprism-", suffix=f".{suffix}") as copy:
        with explained("write", copy.name):
            shutil.copyfileobj(stream, copy)
            copy.flush()
        (obj,) = storage.list_objects(copy.name)
        for item in _read_object(obj, fields):
            if isinstance(item, Unread):
                item = replace(item, message=item.message.replace(obj.url, name))
            yield replace(item, url=name)
