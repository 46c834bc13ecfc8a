"""Takes a call's units before the work, and gives back those of work that did not start.

When the fault is the server's, it gives back all.
"""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from newsprism.serve_deploy.api.gate import Visit, invalid_key
from newsprism.serve_deploy.api.refusals import Refusal
from newsprism.serve_deploy.quota.meter import Hold, Meter
from newsprism.serve_deploy.quota.store import Account
from newsprism.serve_deploy.work import Started

_CALLERS_FAULTS = ("article_failed", "timed_out")


@asynccontextmanager
async def charged(meter: Meter | None, visit: Visit, timeout_s: float) -> AsyncIterator[Started]:
    hold = await _reserve(meter, visit, visit.account) if meter and visit.account else None
    progress, hung_up = Started(), False
    try:
        yield progress
    except BaseException as error:
        hung_up = not isinstance(error, Exception)
        callers = hung_up or (isinstance(error, Refusal) and error.code in _CALLERS_FAULTS)
        if not callers or progress.silent_s > timeout_s / 2:  # the model is stuck, not busy
            progress.units = 0
        raise
    finally:
        visit.cost = progress.units
        if meter and hold:
            settled = meter.settle(hold, keep=visit.cost)
            if not hung_up:
                visit.account = await settled or visit.account


async def _reserve(meter: Meter, visit: Visit, known: Account) -> Hold:
    _check_that_it_could_fit(known, visit.units)
    hold = Hold(known.digest, visit.units)
    try:
        admitted, account = await meter.reserve(hold)
    except BaseException:
        meter.settle(hold, keep=0)
        raise
    if account is None:
        raise invalid_key()
    visit.account = account
    if not admitted:
        raise _over_quota(account, visit.units)
    return hold


def _check_that_it_could_fit(account: Account, units: int) -> None:
    limit, period = min((account.minute.limit, "minute"), (account.day.limit, "day"))
    if units > limit:
        raise Refusal(
            "never_fits_quota",
            f"This call costs {units:,} units and the key allows {limit:,} per {period}, so it "
            "can never fit. Send fewer articles, or ask for fewer comments.",
        )


def _over_quota(account: Account, units: int) -> Refusal:
    windows = {"minute": account.minute, "day": account.day}
    full = [period for period, window in windows.items() if units > window.remaining]
    period = max(full, key=lambda period: windows[period].resets_in)
    window = windows[period]
    return Refusal(
        "over_quota",
        f"This call costs {units:,} and the key has {window.remaining:,} of its {window.limit:,} "
        f"units left for this {period}. Try again in {math.ceil(window.resets_in):,} s.",
        retry_after=window.resets_in,
    )
