"""The audit log: one JSON line for each call to a /v1 route. It never holds a key or an article."""

import json
import logging
import os
from datetime import UTC, datetime
from pathlib import Path

FORMAT_VERSION = 1
_log = logging.getLogger(__name__)


class AuditLog:
    """Each line is one append, so replicas can share the file and it can be rotated at any time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._failing = False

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
