"""The audit log: one JSON line for each call to a /v1 route. It never holds a key or an article."""

import json
import logging
import math
import os
import time
from datetime import UTC, datetime
from pathlib import Path

FORMAT_VERSION = 1
SOME_PER_MINUTE = 10
_log = logging.getLogger(__name__)


class AuditLog:
    """Each line is one append, so replicas can share the file and it can be rotated at any time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._failing = False
        self._minute_ends, self._room, self._left_out = -math.inf, 0, 0

    def write_some(self, **fields: str | float | None) -> bool:
        """For calls that anyone can make, which must not fill the disk.

        A few are written each minute, and the next such line counts those `left_out` before it.
        """
        if (now := time.monotonic()) >= self._minute_ends:
            self._minute_ends, self._room = now + 60, SOME_PER_MINUTE
        if not self._room:
            self._left_out += 1
            return True
        if self._left_out:
            fields["left_out"] = self._left_out
        self._room, self._left_out = self._room - 1, 0
        return self.write(**fields)

    def write(self, **fields: str | float | None) -> bool:
        """False if the line could not be written. That is no reason to fail the call."""
        stamp = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = json.dumps({"format": FORMAT_VERSION, "time": stamp, **fields}, ensure_ascii=False)
        try:
            try:
                self._append(line)
            except FileNotFoundError:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._append(line)
        except OSError as error:
            if not self._failing:
                _log.error("Cannot write the audit log %s: %s", self._path, error)
            self._failing = True
        else:
            self._failing = False
        return not self._failing

    def _append(self, line: str) -> None:
        file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(file, line.encode() + b"\n")
        finally:
            os.close(file)
