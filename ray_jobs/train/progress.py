"""Carries progress from the first worker to the driver's standard error."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from ray.util.queue import Queue

from newsprism.runtime.cluster import beside_driver

_STEP_SECONDS = 15
_SILENCE_SECONDS = 120
_SLOW = "no new report: a step or a validation is slow, or a lost worker is being replaced"


class Channel:
    def __init__(self, examples: int, epochs: int) -> None:
        self.queue = Queue(actor_options=beside_driver())
        self._examples, self._epochs = examples, epochs
        self._losses: list[float] = []
        self._mark: tuple[float, int] | None = None

    def say(self, message: str) -> None:
        self.queue.put(message)

    def step(self, seen: int, loss: float) -> None:
        """Called at every step; it reports a few times a minute."""
        now = time.monotonic()
        self._losses.append(loss)
        since, seen_then = self._mark = self._mark or (now, seen)
        if now - since >= _STEP_SECONDS:
            rate = (seen - seen_then) / (now - since)
            left = timedelta(seconds=round(max(self._examples * self._epochs - seen, 0) / rate))
            self.say(
                f"epoch {seen / self._examples:.2f} of {self._epochs}: "
                f"loss {sum(self._losses) / len(self._losses):.4g}, "
                f"{rate:.3g} examples/s, {left} left"
            )
            self._losses, self._mark = [], (now, seen)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def showing_progress(examples: int, epochs: int, needs: str) -> Iterator[Channel]:
    """Print what is sent to the channel. A wait for the workers says what they `need`."""
    channel, done = Channel(examples, epochs), threading.Event()

    def relay() -> None:
        heard, ending = time.monotonic(), False
        silence = f"waiting for the workers, which need {needs}"
        while not ending:
            ending = done.wait(0.5)
            for message in channel.queue.get_nowait_batch(channel.queue.size()):
                say(message)
                heard, silence = time.monotonic(), _SLOW
            if time.monotonic() - heard > _SILENCE_SECONDS:
                say(silence)
                heard = time.monotonic()

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield channel
    finally:
        done.set()
        thread.join(10)
        channel.queue.shutdown(force=True)
