"""Progress on standard error: one line that rewrites itself, or a line now and then in a log."""

import shutil
import sys
import time
from collections import deque

from newsprism.runtime.scoring.ledger import Pulse
from newsprism.runtime.terminal import duration, printable

_LOG_SECONDS = 10.0
_RATE_SECONDS = 30.0


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self.scored = 0
        self.seconds = 0.0
        self.began: float | None = None
        self._quiet = quiet
        self._live = sys.stderr.isatty()
        self._recent: deque[tuple[float, int]] = deque()
        self._created = self._shown = self._moved = time.monotonic()
        self._line_open = False

    def say(self, message: str) -> None:
        self.clear()
        self._write(printable(message) + "\n")

    def update(self, pulse: Pulse, share_done: float) -> None:
        now = time.monotonic()
        self.seconds += pulse.seconds
        if pulse.working and self.began is None:
            self.began = self._moved = now
        if pulse.deaths:
            self.say("A worker died. Its unsaved rows will be scored again.")
        if scored := sum(len(s) - len(s.gaps) for each in pulse.receipts for s in each.spans):
            self.scored, self._moved = self.scored + scored, now
        if self.began is not None:
            self._recent.append((now, self.scored))
            while now - self._recent[0][0] > _RATE_SECONDS:
                self._recent.popleft()
        if self._live:
            line = self._line(now, share_done)[: shutil.get_terminal_size().columns - 1]
            self._write(f"\r{line}\x1b[K")
            self._line_open = True
        elif now - self._shown >= _LOG_SECONDS:
            self._write(self._line(now, share_done) + "\n")
            self._shown = now

    def clear(self) -> None:
        if self._line_open:
            self._write("\r\x1b[K")
            self._line_open = False

    def _line(self, now: float, share_done: float) -> str:
        clock = f"[{duration(now - self._created)}]"
        if self.began is None:
            return f"{clock} waiting for workers to load the models"
        then, before = self._recent[0]
        rate = (self.scored - before) / max(now - then, 1.0)
        line = f"{clock} {self.scored:,} articles, {rate:,.1f} articles/s"
        if share_done >= 1:
            return f"{line}, saving the results"
        if share_done >= 0.01:
            line += f", at least {int(share_done * 100)}% done"
        if now - self._moved > _RATE_SECONDS:
            line += f", none for {duration(now - self._moved)}"
        return line

    def _write(self, text: str) -> None:
        if not self._quiet:
            print(text, end="", file=sys.stderr, flush=True)
