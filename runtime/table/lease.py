"""Keeps a second run off an output while the first lives.

The lease only saves wasted work. Safety comes from the manifest's conditional write, so a
lease that is wrongly thought dead can cost time, but never data.
"""

import fcntl
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from newsprism.models.article import content_digest
from newsprism.models.errors import NewsprismError
from newsprism.runtime import storage
from newsprism.runtime.home import newsprism_home
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.manifest import Overtaken

RENEW_SECONDS = 5.0
EXPIRY_SECONDS = 30.0
_CLOCK_SKEW_SECONDS = 120.0


class Busy(NewsprismError):
    """A live run holds the output."""

    @classmethod
    def at(cls, folder: OutputFolder, holder: dict[str, Any] | None) -> "Busy":
        who = f" (process {holder.get('pid')} on {holder.get('host')})" if holder else ""
        return cls(
            f"another run{who} is writing to {folder.url}.\n"
            "Wait for it to end, or choose another --output."
        )


class Lease:
    """A file in the output that its holder rewrites every few seconds."""

    def __init__(self, folder: OutputFolder, run: str, lock: str | None) -> None:
        self._folder, self._run, self._lock = folder, run, lock
        self._url = _url(folder)
        self._lost = False
        self._ended = threading.Event()
        self._renewer = threading.Thread(target=self._keep, name="lease", daemon=True)

    def check(self) -> None:
        if self._lost:
            raise Overtaken.at(self._folder)

    def acquire(self, say: Callable[[str], None]) -> None:
        holder = _holder(self._folder)
        if holder and not self._surely_dead(holder):
            say(f"Checking that the run on {holder.get('host')} has ended.")
            deadline = time.monotonic() + EXPIRY_SECONDS
            while time.monotonic() < deadline and (latest := _holder(self._folder)):
                if latest != holder:
                    raise Busy.at(self._folder, latest)
                time.sleep(RENEW_SECONDS / 5)
        self._write()
        self._renewer.start()

    def release(self) -> None:
        self._ended.set()
        self._renewer.join()
        with suppress(storage.StorageError):  # left behind, it expires
            if self._held():
                storage.delete(self._url)

    def _surely_dead(self, holder: dict[str, Any]) -> bool:
        same_lock = self._lock is not None and holder.get("lock") == self._lock
        age = time.time() - holder.get("renewed", 0)
        return same_lock or age > EXPIRY_SECONDS + _CLOCK_SKEW_SECONDS

    def _held(self) -> bool:
        holder = _holder(self._folder)
        return holder is None or holder.get("run") == self._run

    def _keep(self) -> None:
        while not self._lost and not self._ended.wait(RENEW_SECONDS):
            with suppress(storage.StorageError):  # the run's own writes report a lasting fault
                if self._held():
                    self._write()
                else:
                    self._lost = True

    def _write(self) -> None:
        holder = {"run": self._run, "host": socket.gethostname(), "pid": os.getpid()}
        record = {**holder, "lock": self._lock, "renewed": time.time()}
        storage.write_bytes(self._url, json.dumps(record).encode())


@contextmanager
def hold(folder: OutputFolder, run: str, say: Callable[[str], None]) -> Iterator[Lease]:
    """Hold the output for the length of the block, or raise Busy."""
    with ExitStack() as stack:
        lease = Lease(folder, run, _lock_this_machine(folder, stack))
        lease.acquire(say)
        stack.callback(lease.release)
        yield lease


def _lock_this_machine(folder: OutputFolder, stack: ExitStack) -> str | None:
    """Take a lock that the kernel frees when this process dies, and return the lock's name.

    A lease that names a lock which we now hold belongs to a dead process, so a restart on the
    same machine need not wait. None where no such lock can be had.
    """
    path = Path(folder.state("lock"))
    if storage.is_s3(folder.url):
        endpoint = os.environ.get("AWS_ENDPOINT_URL", "")
        path = newsprism_home() / "locks" / content_digest(endpoint, folder.url)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = stack.enter_context(path.open("a+b", buffering=0))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not file.tell():
            file.write(uuid.uuid4().hex.encode())
        file.seek(0)
        return file.read().decode(errors="replace")
    except BlockingIOError as error:
        raise Busy.at(folder, _holder(folder)) from error
    except OSError:
        return None


def _url(folder: OutputFolder) -> str:
    return folder.state("lease.json")


def _holder(folder: OutputFolder) -> dict[str, Any] | None:
    try:
        data = storage.read_bytes(_url(folder))
    except storage.NotFound:
        return None
    try:
        return dict(json.loads(data))
    except (ValueError, TypeError):
        return None
