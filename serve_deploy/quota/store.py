"""What a store of keys and quotas promises, whichever database is behind it."""

from dataclasses import dataclass
from typing import Protocol

from newsprism.models.errors import NewsprismError, UsageError

FORMAT_VERSION = 1
MINUTE_MS = 60_000
DAY_MS = 86_400_000
DRIFT_MS = 5_000  # a clock may be set back this far and change no window


class StoreUnavailable(NewsprismError):
    """The store did not answer. A write that was under way may or may not have happened."""


class NewerStore(UsageError):
    def __init__(self, location: str, version: object) -> None:
        super().__init__(
            f"the keys at {location} have format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade newsprism."
        )


@dataclass(frozen=True)
class QuotaWindow:
    """A quota over one period, which ends in `resets_in` seconds."""

    limit: int
    used: int
    resets_in: float

    @property
    def remaining(self) -> int:
        return max(self.limit - self.used, 0)


@dataclass(frozen=True)
class Account:
    """A key's standing at one moment. `digest` is the key's hash; `created` is Unix time."""

    digest: str
    name: str
    created: float
    minute: QuotaWindow
    day: QuotaWindow


class Store(Protocol):
    """Each method is one transaction, blocks, and may be called from any thread.

    A key's minute starts with its first charge after the last minute ended, so that a burst is
    never split over two. Its day is the UTC day. A window that would end further off than it is
    long was begun by a clock that ran ahead: it keeps its units, and ends as one begun now would.

    A charge starts as a hold, which remembers the windows that it was taken from. A hold that
    nobody settles within its lease is refunded, so a server that dies mid-call costs nothing.
    """

    location: str
    """Where the data lives, fit to print: it holds no password."""

    def check(self) -> None:
        """Raise unless the store answers and its format is readable."""

    def add(self, digest: str, name: str, per_minute: int, per_day: int) -> bool:
        """Add a key; False if the name is taken."""

    def remove(self, name: str) -> bool:
        """Remove a key; False if none has this name."""

    def accounts(self) -> list[Account]:
        """Every key, by name."""

    def account(self, digest: str) -> Account | None:
        """The key with this hash."""

    def reserve(
        self, digest: str, hold: str, units: int, lease_s: float
    ) -> tuple[bool, Account | None]:
        """Take `units` from both windows or from neither. Repeating a hold takes nothing more."""

    def settle(self, digest: str, hold: str, *, keep: int) -> Account | None:
        """End a hold, and give back all but `keep` of its units. Repeating this does nothing."""

    def close(self) -> None: ...
