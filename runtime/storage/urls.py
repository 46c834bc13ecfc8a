"""URLs are plain strings: a local path, or s3://bucket/key with the key as it is stored."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from newsprism.runtime.storage.objects import AccessError

Url = str | os.PathLike[str]

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://(.*)", re.DOTALL)
_S3_SCHEMES = ("s3", "s3a", "s3n")
_WILDCARD = re.compile(r"[*?\[]")


def is_s3(url: Url) -> bool:
    match = _SCHEME.match(os.fspath(url))
    return match is not None and match[1].lower() in _S3_SCHEMES


def normalize(url: Url) -> str:
    """The one spelling of a URL: absolute, with no trailing slash and no links among its folders.

    A link to a file keeps its own name, which says what type of file it is.
    """
    text = os.fspath(url)
    if match := _SCHEME.match(text):
        scheme, rest = match[1].lower(), match[2]
        if scheme in _S3_SCHEMES:
            if not rest.partition("/")[0]:
                raise AccessError(f"{text} names no bucket. Write s3://BUCKET/PREFIX.")
            return "s3://" + rest.rstrip("/")
        if scheme != "file":
            raise AccessError(
                f"cannot use {text}: only local paths and s3:// are supported.\n"
                "For another S3-compatible store, use s3:// and set AWS_ENDPOINT_URL."
            )
        text = unquote(rest.removeprefix("localhost"))
    if not text:
        raise AccessError("a path is empty. Is a shell variable unset?")
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for a file named ~x)
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises where permission is lacking)
        return os.path.realpath(path)
    return str(Path(os.path.realpath(path.parent), path.name))


def join(url: Url, *names: str) -> str:
    """The URL of `names` inside the folder `url`."""
    return "/".join([os.fspath(url).rstrip("/"), *(name.strip("/") for name in names)])


def split_glob(url: str) -> tuple[str, list[str]]:
    """The folder before a URL's first wildcard, and the names from there on (none: no glob)."""
    names = url.split("/")
    for index in range(3 if is_s3(url) else 1, len(names)):
        if _WILDCARD.search(names[index]):
            return "/".join(names[:index]) or "/", names[index:]
    return url, []


def literal_start(pattern: str) -> str:
    return _WILDCARD.split(pattern, maxsplit=1)[0]


def matches(pattern: list[str], names: list[str], *, partly: bool = False) -> bool:
    """Whether a glob matches this path or a folder above it. `**` spans any number of folders.

    With `partly`, whether it could match something below this path.
    """
    if not pattern:
        return True
    if not names:
        return partly
    if pattern[0] == "**":
        rests = (names[index:] for index in range(len(names) + 1))
        return any(matches(pattern[1:], rest, partly=partly) for rest in rests)
    same = names[0] == pattern[0] or fnmatchcase(names[0], pattern[0])
    return same and matches(pattern[1:], names[1:], partly=partly)
