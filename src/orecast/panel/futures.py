"""Futures: which contract is held on each day, and the gaps at rolls and breaks, which are no price move.

A row's `leg` goes up at each roll. It is counted before any row is left out, so that a roll on the day of a missing
price still shows.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from orecast.config.series import SeriesSpec
from orecast.io.futures import INTEREST_JUMP, delivery
from orecast.messages import InputError
from orecast.panel.periods import DAY, changes, days, month_number, month_start

# A held contract with no row for more days than this has ended.
_PATIENCE = 3
# Codes with one digit for the year, such as SR405 and CLK4, are used again every ten years.
_REUSED_AFTER = pd.Timedelta(days=3 * 365)


def name_delivery_months(rows: pd.DataFrame) -> pd.DataFrame:
    """Name the contract of each row that comes from a column of delivery months.

    In its own month such a column passes from the expiring contract to next year's on a day that it does not mark, so
    those rows are left out.
    """
    month = month_number(days(rows["date"]))
    wait = (rows["delivery_month"].to_numpy(int) - 1 - month) % 12
    return rows.assign(contract=(month + wait).astype("datetime64[M]").astype(str))[wait > 0]


def contract_numbers(rows: pd.DataFrame) -> np.ndarray:
    """Number the contracts of rows that are sorted by date. A code that comes back after years is a new contract."""
    absent = rows.groupby("contract")["date"].diff() > _REUSED_AFTER
    listing = absent.groupby(rows["contract"]).cumsum()
    return rows.groupby([rows["contract"], listing]).ngroup().to_numpy()


def by_date_rule(spec: SeriesSpec) -> bool:
    """Tell whether a series rolls by date, and not by open interest."""
    return spec.open_interest is None or spec.roll_months_before is not None or spec.roll_day is not None


def held_rows(name: str, spec: SeriesSpec, rows: pd.DataFrame) -> np.ndarray:
    """Choose the row of the contract that is held on each day."""
    dates = days(rows["date"])
    _, first, which = np.unique(contract_numbers(rows), return_index=True, return_inverse=True)
    codes = rows["contract"].to_numpy(str)[first]
    months = [delivery(code, dates[row]) for code, row in zip(codes, first, strict=True)]
    # Codes that name no month are taken in their order of listing.
    order = np.argsort(dates[first] if None in months else np.array(months), kind="stable")
    by_day: dict[int, dict[int, int]] = {}
    for row, (day, rank) in enumerate(zip(dates.astype(int).tolist(), np.argsort(order)[which].tolist(), strict=True)):
        by_day.setdefault(day, {})[rank] = row
    if not by_date_rule(spec):
        return _walk(by_day, _Interest(rows["open_interest"].fillna(-1).tolist()))
    if None in months:
        raise InputError("timeline.no_delivery", name=name, code=str(codes[months.index(None)]))
    before = 1 if spec.roll_months_before is None else spec.roll_months_before
    last_days = month_start(np.array(months, int)[order] - before) + ((spec.roll_day or 1) - 2) * DAY
    return _walk(by_day, _DateRule(last_days.astype(int).tolist()))


# A day's rows, by their contract's place in the order of delivery.
_Day = dict[int, int]


@dataclass(frozen=True)
class _Interest:
    """The largest open interest of the day before, as a trader who rolls at the open has it."""

    of_row: list[float]

    def wanted(self, held: int, day: int, yesterday: _Day, today: _Day) -> int:
        """Choose the contract with the largest open interest on the day before."""
        later = sorted(rank for rank in yesterday if rank >= held)
        if held >= 0 and held not in yesterday:
            return held
        return max(later, key=lambda rank: self.of_row[yesterday[rank]], default=held)


@dataclass(frozen=True)
class _DateRule:
    """The nearest contract whose roll date has not come."""

    last_day: list[int]

    def wanted(self, held: int, day: int, yesterday: _Day, today: _Day) -> int:
        """Choose the nearest contract whose roll date has not come."""
        if held >= 0 and day <= self.last_day[held]:
            return held
        return min((rank for rank in today if rank > held and day <= self.last_day[rank]), default=held)


def _walk(by_day: dict[int, _Day], rule: _Interest | _DateRule) -> np.ndarray:
    """Go through the days, rolling forward as the rule wants, and never back."""
    chosen = []
    held = -1
    absent = 0
    yesterday: _Day = {}
    seen: Counter[int] = Counter()
    for day, today in by_day.items():
        if (wanted := rule.wanted(held, day, yesterday, today)) in today:
            held = wanted
        absent = 0 if held in today else absent + 1
        # Contracts that have only just come into the table are there to take over.
        if absent and (absent > _PATIENCE or all(seen[rank] < 2 for rank in today)):
            later = {rank: row for rank, row in today.items() if rank > held}
            wanted = rule.wanted(-1, day, later, later)
            held = wanted if wanted in later else min(later, default=held)
        if held in today:
            chosen.append(today[held])
        seen.update(today.keys())
        yesterday = today
    return np.array(chosen, int)


def marks_rolls(spec: SeriesSpec) -> bool:
    """Tell whether a series' keys show where it rolls."""
    return bool(spec.contract or spec.open_interest or spec.delivery_months or spec.roll_dates)


def count_passed(declared: tuple, dates: np.ndarray) -> np.ndarray:
    """Count how many of the declared dates have come by each date."""
    return np.searchsorted(np.sort(days(declared)), dates, "right")


def legs(spec: SeriesSpec, rows: pd.DataFrame) -> np.ndarray:
    """Number each row's contract, going up by one at each roll."""
    if "contract" in rows:
        return np.cumsum(changes(pd.factorize(rows["contract"].ffill().bfill())[0]))
    counted = count_passed(spec.roll_dates, days(rows["date"]))
    if "open_interest" in rows:
        interest = rows["open_interest"].where(rows["open_interest"] > 0).ffill()
        return counted + np.cumsum((interest > INTEREST_JUMP * interest.shift()).to_numpy())
    return counted


def roll_gaps(rows: pd.DataFrame, table: pd.DataFrame | None) -> np.ndarray:
    """Measure the gap at each row, 0 where there is no roll. `table` has the other contracts' prices, if known."""
    rolls = np.flatnonzero(changes(rows["leg"].to_numpy()))
    gaps = np.zeros(len(rows))
    if not len(rolls):
        return gaps
    old = rows.iloc[rolls - 1]
    new = rows.iloc[rolls]
    was = old["value"].to_numpy()
    now = new["value"].to_numpy()
    gaps[rolls] = now - was
    if table is not None:
        prices = table.set_index(["date", "contract"])["value"]
        # The new contract's own move is best; failing that, the old one's.
        for gap in (now - _price(prices, new, old), _price(prices, old, new) - was):
            gaps[rolls] = np.where(np.isnan(gap), gaps[rolls], gap)
    return gaps


def _price(prices: pd.Series, dated: pd.DataFrame, named: pd.DataFrame) -> np.ndarray:
    """Look up the price of each contract of `named` on the date of the same row of `dated`."""
    return prices.reindex(pd.MultiIndex.from_arrays([dated["date"].array, named["contract"].array])).to_numpy()
