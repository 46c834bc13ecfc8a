"""Charges a call's units before the work, and gives them back unless it is answered."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from newsprism.serve_deploy.api.gate import Visit, invalid_key
from newsprism.serve_deploy.api.refusals import Refusal
from newsprism.serve_deploy.quota.meter import Hold, Meter
from newsprism.serve_deploy.quota.store import Account


@asynccontextmanager
async def charged(meter: Meter | None, visit: Visit) -> AsyncIterator[None]:
    if meter is None or visit.account is None:
        yield
        return
    _check_that_it_could_fit(visit.account, visit.units)
    hold = Hold(visit.account.digest, visit.units)
    try:
        admitted, account = await meter.reserve(hold)
    except BaseException:
        meter.settle(hold, refund=True)
        raise
    if account is None:
        raise invalid_key()
    visit.account = account
    if not admitted:
        raise _over_quota(account, visit.units)
    try:
        yield
    except Exception:
        visit.account = await meter.settle(hold, refund=True) or account
        raise
    except BaseException:  # cancelled: nobody is left to wait for the refund
        meter.settle(hold, refund=True)
        raise
    visit.charged = visit.units
    await meter.settle(hold, refund=False)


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
