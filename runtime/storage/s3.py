"""Storage in S3, or in a store that speaks its protocol."""

import base64
import hashlib
import io
import os
import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from botocore.exceptions import ClientError

from newsprism.runtime.storage.objects import (
    AlreadyExists,
    NotFound,
    ObjectChanged,
    StoredObject,
)
from newsprism.runtime.storage.s3_client import call, code_of, status_of
from newsprism.runtime.storage.urls import literal_start, matches

_WRITE_TOKEN = "newsprism-write"
_DELETES_PER_CALL = 1000


def _address(url: str) -> dict[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def stat(url: str) -> StoredObject | None:
    bucket, key = _address(url).values()

    def head(client: Any) -> StoredObject | None:
        try:
            found = client.head_object(Bucket=bucket, Key=key)
        except ClientError as error:
            if status_of(error) not in (400, 403, 404):
                raise
            _confirm_absence(client, bucket, key, error)
            return None
        return StoredObject(url, found["ContentLength"], found["ETag"].strip('"'))

    return call("read", url, head) if key else None


def _confirm_absence(client: Any, bucket: str, key: str, answer: ClientError) -> None:
    """Raise the real cause, unless HEAD failed only because there is no such key.

    An answer to HEAD has no body, so it takes a listing to tell a missing key from a missing
    bucket or wrong credentials. A policy may allow listing only inside a folder.
    """
    missing = status_of(answer) == 404
    for prefix in (key, f"{key}/"):
        try:
            page = client.list_objects_v2(Bucket=bucket, Prefix=prefix, MaxKeys=1)
        except ClientError as refusal:
            if code_of(refusal) != "AccessDenied" or not (missing or prefix == key):
                raise
        else:
            if not missing and any(item["Key"] == key for item in page.get("Contents", ())):
                raise answer
            return


def list_under(url: str, pattern: list[str]) -> Iterator[StoredObject]:
    bucket, key = _address(url).values()
    folder = f"{key}/" if key else ""
    query = {"Bucket": bucket, "Prefix": folder + (literal_start(pattern[0]) if pattern else "")}
    while True:
        page = call("list", url, lambda client: client.list_objects_v2(**query))
        for item in page.get("Contents", ()):
            name = item["Key"]
            if not name.endswith("/") and matches(pattern, name[len(folder) :].split("/")):
                yield StoredObject(f"s3://{bucket}/{name}", item["Size"], item["ETag"].strip('"'))
        if not page.get("IsTruncated"):
            return
        query["ContinuationToken"] = page["NextContinuationToken"]


class Reader(io.RawIOBase):
    """One GET from the current offset on, begun again after a seek or a dropped connection."""

    def __init__(self, obj: StoredObject) -> None:
        self._obj = obj
        self._offset = 0
        self._body: Any = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        offset += {os.SEEK_SET: 0, os.SEEK_CUR: self._offset, os.SEEK_END: self._obj.size}[whence]
        if offset < 0:
            raise OSError(f"cannot seek to {offset} in {self._obj.url}")
        if offset != self._offset:
            self._hang_up()
            self._offset = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._obj.size - self._offset)
        if wanted <= 0:
            return 0
        data = call("read", self._obj.url, partial(self._receive, wanted))
        memoryview(buffer).cast("B")[: len(data)] = data
        self._offset += len(data)
        return len(data)

    def _receive(self, count: int, client: Any) -> bytes:
        try:
            if self._body is None:
                self._body = client.get_object(
                    **_address(self._obj.url),
                    Range=f"bytes={self._offset}-",
                    IfMatch=f'"{self._obj.version}"',
                )["Body"]
            if data := self._body.read(count):
                return bytes(data)
            raise ConnectionResetError("the answer ended early")
        except BaseException as error:
            self._hang_up()
            if isinstance(error, ClientError) and (
                status_of(error) in (412, 416) or code_of(error) == "NoSuchKey"
            ):
                raise ObjectChanged.of(self._obj) from error
            raise

    def _hang_up(self) -> None:
        if self._body is not None:
            self._body.close()
            self._body = None

    def close(self) -> None:
        self._hang_up()
        super().close()


def read(url: str) -> bytes:
    def get(client: Any) -> bytes:
        try:
            return bytes(client.get_object(**_address(url))["Body"].read())
        except ClientError as error:
            if code_of(error) == "NoSuchKey":
                raise NotFound(f"{url} does not exist.") from error
            raise

    return call("read", url, get)


def write(url: str, source: BinaryIO, if_absent: bool) -> None:
    # When a PUT succeeds but its answer is lost, the retry is refused because of our own object.
    # The token tells that from a rival's object, even one with the same bytes.
    token = uuid.uuid4().hex
    address = _address(url)
    condition = {"IfNoneMatch": "*", "Metadata": {_WRITE_TOKEN: token}} if if_absent else {}
    # Every store checks MD5, which is not so of the checksums that boto3 would send.
    md5 = hashlib.md5(usedforsecurity=False)
    while chunk := source.read(1 << 20):
        md5.update(chunk)
    checksum = base64.b64encode(md5.digest()).decode()

    def put(client: Any) -> None:
        source.seek(0)
        try:
            client.put_object(**address, Body=source, ContentMD5=checksum, **condition)
        except ClientError as error:
            if status_of(error) != 412:
                raise
            if _write_token(client, address) != token:
                raise AlreadyExists(f"{url} already exists.") from error

    call("write", url, put)


def _write_token(client: Any, address: dict[str, str]) -> str | None:
    try:
        metadata = client.head_object(**address)["Metadata"]
    except ClientError as error:
        if status_of(error) != 404:
            raise
        return None
    return {name.lower(): value for name, value in metadata.items()}.get(_WRITE_TOKEN)


def delete(urls: list[str]) -> None:
    buckets: dict[str, list[str]] = {}
    for url in urls:
        bucket, key = _address(url).values()
        buckets.setdefault(bucket, []).append(key)
    for bucket, keys in buckets.items():
        for start in range(0, len(keys), _DELETES_PER_CALL):
            request = partial(_delete_keys, bucket, keys[start : start + _DELETES_PER_CALL])
            call("delete", f"s3://{bucket}/{keys[start]}", request)


def _delete_keys(bucket: str, keys: list[str], client: Any) -> None:
    listed = {"Objects": [{"Key": key} for key in keys], "Quiet": True}
    try:
        answer = client.delete_objects(Bucket=bucket, Delete=listed)
    except ClientError as refusal:
        if status_of(refusal) not in (400, 501) or code_of(refusal) == "ExpiredToken":
            raise
        # boto3 always puts a newer checksum on this call, and some stores refuse it.
        for key in keys:
            client.delete_object(Bucket=bucket, Key=key)
        return
    for error in answer.get("Errors", ()):
        if error.get("Code") != "NoSuchKey":
            raise ClientError({"Error": error}, "DeleteObjects")
