"""Keeps one caller's flood of requests waiting at the edge, where it costs almost nothing.

The ingress spends up to milliseconds on a request, first come, first served, even if it then
refuses it. So each caller has a lane with a bucket of tickets. A request needs a ticket, and gives
it back if it was charged for: quotas limit paid work, and the bucket's refill limits all the rest.
A slow free answer takes more tickets, so a flood slows down when the server cannot keep up.
"""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from newsprism.serve_deploy.quota.keys import holds_key, key_digest

PER_SECOND, BURST, LINE = 50, 32, 256
BYTES_PER_SECOND = 16 * 2**20
_PROMPT_S = 0.05
_LANES = 10_000
_UNPROVEN = (307, 401, 404, 405)  # answers that do not show that the key is good


class Lane:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.tickets: float = BURST
        self.has_wrong_key = False
        self.unanswered = 0
        self._clock = clock
        self._filled = self._carried = clock()
        self._line = asyncio.Lock()
        self._waiting = 0

    def is_open(self) -> bool:
        now = self._clock()
        if self.tickets < BURST:
            self.tickets = min(self.tickets + (now - self._filled) * PER_SECOND, BURST)
        self._filled = now
        return self.tickets >= 1

    async def enter(self, most_unanswered: float = math.inf) -> bool:
        """Wait in line for a ticket. False if the line is full."""
        if self._waiting >= LINE:
            return False
        self._waiting += 1
        try:
            async with self._line:
                while not self.is_open() or self.unanswered >= most_unanswered:
                    await asyncio.sleep(1 / PER_SECOND)
                self.tickets -= 1
        finally:
            self._waiting -= 1
        return True

    def fine(self, seconds: float) -> None:
        """Take the tickets of that long a time, but leave a debt of at most one bucket."""
        self.is_open()
        self.tickets = max(self.tickets - seconds * PER_SECOND, -BURST)

    def carry(self, size: int) -> float:
        """The seconds to wait before passing on this many bytes of a body."""
        now = self._clock()
        self._carried = max(self._carried, now - _PROMPT_S) + size / BYTES_PER_SECOND
        return max(self._carried - now, 0)


@dataclass(frozen=True)
class Ticket:
    lane: Lane
    of_key: Lane | None = None
    newcomers: Lane | None = None

    def answered(self, status: int, free: bool, seconds: float) -> None:
        if not free:
            self.lane.tickets += 1
        elif status < 500 and seconds > _PROMPT_S:
            self.lane.fine(seconds - _PROMPT_S)
        if self.of_key:
            self.of_key.has_wrong_key = status in _UNPROVEN
        if self.newcomers and status in _UNPROVEN:
            # Half, so that the line of one revoked key drains without stopping every new key.
            self.newcomers.tickets -= 0.5


class Lanes:
    """A lane for each key. Requests with no key, or a wrong one, share one for each address.

    The edge cannot check keys, so made-up ones must not each bring a full bucket: a key's first
    request also passes its address's lane for newcomers.
    """

    def __init__(
        self, clock: Callable[[], float] = time.monotonic, most_unanswered: float = math.inf
    ) -> None:
        self._clock, self._most_unanswered = clock, most_unanswered
        self._lanes: OrderedDict[tuple[str, str], Lane] = OrderedDict()

    def lane(self, kind: str, owner: str) -> Lane:
        lane = self._lanes.setdefault((kind, owner), Lane(self._clock))
        self._lanes.move_to_end((kind, owner))
        if len(self._lanes) > _LANES:
            # Made-up keys go first, or enough of them would make a newcomer of every quiet key.
            wrong = (name for name, each in self._lanes.items() if each.has_wrong_key)
            del self._lanes[next(wrong, next(iter(self._lanes)))]
        return lane

    async def enter(self, address: str, key: str, shared: str) -> Ticket | None:
        """None if too many are waiting. Without a good key, it is the address's `shared` lane."""
        ticket = Ticket(self.lane(shared, address))
        if holds_key(key):
            digest, newcomers = key_digest(key), self.lane("newcomers", address)
            if ("key", digest) not in self._lanes and not await newcomers.enter():
                return None
            own = self.lane("key", digest)
            ticket = Ticket(ticket.lane, own) if own.has_wrong_key else Ticket(own, own, newcomers)
        most = self._most_unanswered if ticket.of_key else math.inf
        return ticket if await ticket.lane.enter(most) else None
