"""Writing to a reader that may leave early, as `head` does."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from typer import Exit

from newsprism.models.errors import NewsprismError


@contextmanager
def piped_output() -> Iterator[None]:
    """End the command quietly, with 0, once the reader of standard output has what it wants."""
    try:
        yield
        sys.stdout.flush()
    except (OSError, SystemExit) as error:
        cause = error.__context__ if isinstance(error, SystemExit) else error  # rich exits with 1
        if isinstance(cause, BrokenPipeError):
            discard(sys.stdout)
            raise Exit from None
        if isinstance(cause, OSError) and cause.errno == errno.ENOSPC:
            discard(sys.stdout)
            raise NewsprismError("the disk is full, so the output is incomplete.") from error
        raise


def tell(message: str) -> None:
    """Print to standard error. The results go on if only this stream's reader has left."""
    try:
        print(message, file=sys.stderr, flush=True)
    except BrokenPipeError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Keep later writes, and the flush at exit, from failing again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
