"""Whether the driver and every node can use one folder or S3 prefix, as scoring uses it."""

import uuid
from collections.abc import Sequence
from functools import partial

from newsprism.ray_jobs.doctor.findings import FailedCheck, Finding, conclude
from newsprism.ray_jobs.doctor.nodes import DRIVER, Node, ask, ask_here
from newsprism.runtime import storage
from newsprism.runtime.terminal import counted

_PROBE = ".newsprism-doctor-"


def check_storage(url: str, nodes: Sequence[Node], timeout: float) -> list[Finding]:
    """`url` is normalized, so that it does not depend on a node's working folder."""
    marker = storage.join(url, _PROBE + uuid.uuid4().hex)
    answers = {DRIVER: ask_here(partial(_mark, url, marker), timeout)}
    if not answers[DRIVER]:
        try:
            answers |= ask(nodes, partial(visit, url, marker), timeout)
        finally:
            answers[DRIVER] = ask_here(partial(storage.delete, [marker]), timeout)
    passed = f"{url}: write, read, conditional write and delete on {counted(len(nodes), 'node')}"
    return conclude("storage", answers, passed)


def visit(url: str, marker: str) -> FailedCheck | None:
    """The driver's marker comes first, so that nothing is written to a look-alike folder."""
    try:
        storage.read_bytes(marker)
    except storage.NotFound:
        return FailedCheck(
            f"{url} does not show what the driver wrote there.",
            "Give every node the same AWS_ENDPOINT_URL."
            if storage.is_s3(url)
            else "Use s3://, or a folder that every node mounts at this path.",
        )
    return exercise(url)


def exercise(url: str) -> FailedCheck | None:
    probe = storage.join(url, _PROBE + uuid.uuid4().hex)
    stale = "Use a store or mount that shows each change at once."
    storage.write_bytes(probe, b"first", if_absent=True)
    try:
        if storage.read_bytes(probe) != b"first":
            return FailedCheck(f"{url} gave back other bytes than were written.", stale)
        if not _refuses_second_write(probe):
            return FailedCheck(
                f"{url} let a conditional write replace a file.",
                "Commits need a store that honours If-None-Match. Upgrade it, or use another.",
            )
    finally:
        storage.delete([probe])
    return FailedCheck(f"{url} still shows a deleted file.", stale) if storage.stat(probe) else None


def _refuses_second_write(probe: str) -> bool:
    try:
        storage.write_bytes(probe, b"second", if_absent=True)
    except storage.AlreadyExists:
        return True
    return False


def _mark(url: str, marker: str) -> FailedCheck | None:
    if failure := exercise(url):
        return failure
    storage.write_bytes(marker, b"")
    return None
