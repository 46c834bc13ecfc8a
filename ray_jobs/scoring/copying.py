"""Copies a file within an output folder without moving its bytes through the driver."""

import os
from pathlib import Path

from newsprism.runtime import storage


def copy(source: str, target: str) -> None:
    """A server-side copy on S3, and a hard link on a file system that has them."""
    if storage.is_s3(source):
        _copy_object(source, target)
        return
    try:
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        os.link(source, target)
        for folder in list(Path(target).parents)[:3]:  # the partition, the table and the output
            _sync(folder)
    except OSError:
        storage.write_bytes(target, storage.read_bytes(source))


def _copy_object(source: str, target: str) -> None:
    from newsprism.runtime.storage.s3_client import call

    bucket, _, key = source.removeprefix("s3://").partition("/")
    request = {
        "CopySource": {"Bucket": bucket, "Key": key},
        "Bucket": bucket,
        "Key": target.removeprefix(f"s3://{bucket}/"),
    }
    call("write", target, lambda client: client.copy_object(**request))


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
