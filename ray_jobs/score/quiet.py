"""Keeps Ray's own messages off the user's screen. They still reach Ray's log files."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import ray.data


@contextmanager
def quiet_ray() -> Iterator[None]:
    """No progress bars or log lines."""
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    consoles = [h for h in logging.getLogger("ray.data").handlers if h.name == "console"]

    def never(_: logging.LogRecord) -> bool:
        return False

    with ExitStack() as stack:
        for console in consoles:
            console.addFilter(never)
            stack.callback(console.removeFilter, never)
        stack.enter_context(ray.data.DataContext.current(context))
        yield
