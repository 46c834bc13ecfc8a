"""Ends a long command cleanly on Ctrl-C, or on a scheduler's SIGTERM."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from typer import Exit


@contextmanager
def resumable() -> Iterator[None]:
    received = signal.SIGINT

    def stop(*_: object) -> None:
        nonlocal received
        received = signal.SIGTERM
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one must not cut the stop short
        raise KeyboardInterrupt

    os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")  # it would dump a stack
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as error:  # Ray exits on a SIGTERM while it starts
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        raise Exit(128 + (signal.SIGTERM if isinstance(error, SystemExit) else received)) from None
    finally:
        signal.signal(signal.SIGTERM, before)
