"""Chinese futures, spot prices and basis through AKShare.

It runs in a process of its own, which has no secrets and is killed at the deadline: most of its calls have no timeout.
Futures come from its Sina function, since Dalian's exchange blocks its own feed.
"""

import faulthandler
import io
import os
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from datetime import date, timedelta
from importlib.util import find_spec
from types import SimpleNamespace

import pandas as pd

from orecast.io.fetch.request import Request

# Each contract is a call, and so is each day of spot prices. Both sites block a caller who makes too many.
FUTURES_HISTORY = timedelta(days=5 * 365)
SPOT_HISTORY = timedelta(days=365)
MONTHS_LISTED = 12


def fetch(request: Request) -> pd.DataFrame:
    """Run `table` in another process, and read what it prints."""
    if not find_spec("akshare"):
        raise request.error("sources.no_akshare")
    code = request.remote.query.upper()
    since = request.since or date.today() - (SPOT_HISTORY if ":" in code else FUTURES_HISTORY)
    command = [sys.executable, "-P", "-m", __name__, code, str(since), str(request.seconds_left + 1)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ORECAST_")}
    try:
        done = subprocess.run(command, capture_output=True, env=environment, timeout=request.seconds_left)
    except subprocess.TimeoutExpired:
        raise request.timed_out() from None
    if done.returncode:
        why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise request.error("sources.failed", why=why[:300])
    request.count(len(done.stdout))
    return pd.read_csv(io.BytesIO(done.stdout)) if done.stdout.strip() else pd.DataFrame()


def table(code: str, since: date, until: date) -> pd.DataFrame:
    """Call AKShare for a code such as RB, RB2605, SPOT:RB or BASIS:RB."""
    kind, _, product = code.rpartition(":")
    if not kind:
        return _futures(product, since, until)
    rows = _spot(product, since, until)
    if rows.empty:
        return rows
    dates = pd.to_datetime(rows.date, format="%Y%m%d")
    if kind == "SPOT":
        return pd.DataFrame({"date": dates, "spot": rows.spot_price})
    # AKShare's own basis is futures less spot, the opposite of the trade's.
    basis = rows.spot_price - rows.dominant_contract_price
    return pd.DataFrame({"date": dates, "contract": rows.dominant_contract.str.upper(), "basis": basis})


def _futures(code: str, since: date, until: date) -> pd.DataFrame:
    """Fetch the daily bars of one contract, or of each of a product's that may have traded in these days."""
    import akshare

    months = pd.period_range(since, pd.Period(until, "M") + MONTHS_LISTED, freq="M")
    found = []
    for contract in code + months.strftime("%y%m") if code.isalpha() else [code]:
        try:
            found.append(akshare.futures_zh_daily_sina(symbol=contract).assign(contract=contract))
        except ValueError as error:
            # It fails to name the columns of a month with no contract. A reply that is no JSON raises a subclass.
            if type(error) is not ValueError:
                raise
    if not found:
        return pd.DataFrame()
    rows = pd.concat(found).rename(columns={"hold": "open_interest"})
    rows = rows[pd.to_datetime(rows.date) >= pd.Timestamp(since)].sort_values(["date", "contract"])
    return rows[["date", "contract", "open", "high", "low", "close", "settle", "volume", "open_interest"]]


class _NoPage(BaseException):
    """The site has no page for a day. AKShare catches any `Exception`, and would go on."""


def _spot(product: str, since: date, until: date) -> pd.DataFrame:
    """Fetch a product's row of each weekday's table of spot prices."""
    from akshare.futures import futures_basis

    days = pd.bdate_range(since, until).strftime("%Y%m%d")
    # It gives nothing for a day past the calendar that it was released with.
    last_known = max(futures_basis.calendar)
    futures_basis.calendar = [*futures_basis.calendar, *days[days > last_known]]
    found = []
    for day in days[days.isin(futures_basis.calendar)]:
        futures_basis.time = _two_tries()
        with suppress(_NoPage):
            found.append(futures_basis.futures_spot_price(day, [product]))
            # After five failures it returns a table with no columns, as if nothing were wrong.
            if found[-1].columns.empty:
                raise ConnectionError(f"futures_spot_price({day})")
    return pd.concat(found, ignore_index=True) if found else pd.DataFrame()


def _two_tries() -> SimpleNamespace:
    """Stand in for the clock on which AKShare waits for ever for a day's page, and give up after its two addresses."""
    waits = []

    def sleep(seconds: float) -> None:
        waits.append(seconds)
        if len(waits) > 1:
            raise _NoPage

    return SimpleNamespace(sleep=sleep)


def main(code: str, since: str, seconds: str) -> None:
    """Print a table as CSV. The process ends at its deadline even if its parent has gone."""
    faulthandler.dump_traceback_later(float(seconds), exit=True)
    with redirect_stdout(sys.stderr):
        rows = table(code, date.fromisoformat(since), pd.Timestamp.now("Asia/Shanghai").date())
    sys.stdout.buffer.write(rows.to_csv(index=False).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
