"""Keeps Ray's own messages off the user's screen. They still reach Ray's log files."""

import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import ray.data

_STDERR = 2
# Ray's core prints this for every actor pool of Ray Data's, whatever its arguments.
_FALSE_ALARM = b"has constructor arguments in the object store"


@contextmanager
def quiet_ray() -> Iterator[None]:
    """No progress bars or log lines, and no reports of dead workers on standard output."""
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    consoles = [h for h in logging.getLogger("ray.data").handlers if h.name == "console"]
    # Ray has no public switch for those reports. If this name goes, they are merely shown.
    worker: Any = sys.modules.get("ray._private.worker")

    def never(_: logging.LogRecord) -> bool:
        return False

    with ExitStack() as stack:
        for console in consoles:
            console.addFilter(never)
            stack.callback(console.removeFilter, never)
        if printer := getattr(worker, "print_to_stdstream", None):
            worker.print_to_stdstream = lambda *_, **__: None
            stack.callback(setattr, worker, "print_to_stdstream", printer)
        stack.enter_context(ray.data.DataContext.current(context))
        yield


@contextmanager
def without_false_alarm() -> Iterator[None]:
    """Hold back standard error, native code's too, and then pass on all lines but that one."""
    sys.stderr.flush()
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(_STDERR), "wb") as real:
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(real.fileno(), _STDERR)
            held.seek(0)
            real.writelines(line for line in held if _FALSE_ALARM not in line)
