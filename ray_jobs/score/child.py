"""Scores a few seconds' work in one child process, since Ray would take longer to start."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from newsprism.models.errors import NewsprismError
from newsprism.ray_jobs.score import source
from newsprism.ray_jobs.score.capacity import Flow
from newsprism.ray_jobs.score.stages import STAGES, Setup
from newsprism.runtime.scoring.ledger import Ledger, Pulse
from newsprism.runtime.table import staging

_START = f"""
import sys
sys.path[:] = sys.argv[2:]
from {__name__} import serve
serve(int(sys.argv[1]))
"""


def in_child(flow: Flow, shares: Sequence[source.Share], rows: int) -> Iterator[Pulse]:
    """It ends early if the child dies or hangs, and leaves the rest to Ray, which finds the row."""
    ours, theirs = Pipe()
    with (
        ours,
        theirs,
        subprocess.Popen(
            [sys.executable, "-c", _START, str(theirs.fileno()), *sys.path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # Ctrl-C is the driver's to handle
        ) as child,
    ):
        theirs.close()
        try:
            with suppress(EOFError, ConnectionError):
                ours.send((flow, shares, rows))
                while ours.poll(flow.limits.stall_seconds):
                    if (pulse := ours.recv()) is None:
                        return
                    yield pulse
            yield Pulse(deaths=1)
        finally:
            child.kill()


def in_turn(flow: Flow, shares: Sequence[source.Share], rows: int) -> Iterator[Pulse]:
    """Take each block through the stages, in this process."""
    ledger, context = Ledger(), flow.context
    setup = Setup(flow.models, ledger, rows, flow.limits.hang_seconds)
    stages = [STAGES[task](setup, "cpu") for task in flow.stages]
    for block in source.read(shares, context, ledger, rows):
        if len(block):
            for stage in stages:
                block = stage(block)
            ledger.saved(staging.save(context.folder, context.run, block))
        yield ledger.pulse()


def serve(descriptor: int) -> None:
    """The child. If the driver has died, the next word to it ends this process too."""
    driver = Connection(descriptor)
    try:
        for pulse in in_turn(*driver.recv()):
            driver.send(pulse)
    except NewsprismError as error:
        driver.send(Pulse(error=error))
    driver.send(None)
