"""The one gate for incoming data, whether it was typed, uploaded, read from the study's files or handed over in Python.

It holds back what is implausible. A newest value that is only far from the last one passes: the panel leaves that out
by itself until the next value confirms it, as it does in any run.
"""

import json
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from orecast.config.study import Study
from orecast.io.frequencies import SPECS
from orecast.io.futures import names_bar
from orecast.io.series import COMPANION_FIELDS
from orecast.io.timestamps import zone_named
from orecast.live.corrections import is_sound, was_undone
from orecast.panel.calendars import calendar_named, inferred_calendar
from orecast.panel.futures import marks_rolls
from orecast.panel.periods import DAY, days, weekday
from orecast.store.journal import Hold, HoldReason
from orecast.store.vintages import StoredSeries, Via

# A value is recent, and so open to any typed correction, within this many days or rows of the newest.
RECENT_DAYS = 14
RECENT_ROWS = 3
# The dates by which a market's habits are judged, and the share of them on closed days past which it has none.
HABIT_DAYS = 730
FEWEST_HABIT_ROWS = 20
MOST_ON_CLOSED_DAYS = 0.02

# With this many rows in common, a few corrections cannot move the median difference. The latest few are also judged
# alone, since two grades often share their early history.
ENOUGH_ROWS = 5
LATEST_ROWS = 20
# An export that agrees with the store up to its last so many rows is correcting them.
MOST_CORRECTED_ROWS = 10
# Limits in typical moves: for the difference of many rows and of few, and for a jump where none is in common.
MANY_ROWS_LIMIT = 0.5
FEW_ROWS_LIMIT = 5.0
JUMP_LIMIT = 15.0
# Shares of the level below which a difference is rounding, and a jump is believed.
ROUNDING = 0.002
BELIEVED_JUMP = 0.1


def local_now(study: Study, name: str) -> datetime:
    """Give the time in a series' own zone or, where the study names none, on the user's machine."""
    stated = study.series[name].timezone or ("timezone" in study.model_fields_set and study.timezone)
    return datetime.now(zone_named(stated)) if stated else datetime.now().astimezone()


@dataclass(frozen=True)
class Gate:
    """Judges what is offered for one series of a study."""

    study: Study
    stored: StoredSeries
    via: Via

    @property
    def name(self) -> str:
        """The series' name in the study."""
        return self.stored.description.name

    def reasons(self, rows: pd.DataFrame, versions: pd.DataFrame) -> np.ndarray:
        """Say why each new version is held back, or "" if it passes. `rows` is all that was offered with them.

        The versions are numbered from 0.
        """
        reasons = np.full(len(versions), "", object)
        if versions.empty:
            return reasons
        if self.via == "file" and was_undone(self.stored, versions):
            return reasons + "undone"
        # Plans and forecasts are dated ahead, jump, and may all change from one export to the next.
        if self.study.series[self.name].known_ahead:
            return reasons
        if self.via != "typed" and rows.date.nunique() > 1 and is_another_series(self.stored, rows, self._is_price):
            return reasons + "other_series"

        taken = (versions["status"] != "removed").to_numpy()
        dates = days(versions["date"])
        for day, reason in self._doubtful_dates(np.setdiff1d(dates[taken], days(self.stored.standing["date"]))).items():
            reasons[taken & (dates == day)] = reason
        changed = taken & (versions["old"].notna() & (versions["old"] != versions["value"])).to_numpy()
        if self.via == "typed":
            reasons[changed & self._is_old(versions["date"])] = "old_value"
        if changed.any() or self.via == "typed":
            reasons[self._worse_values(versions[taken & (reasons == "")])] = "outlier"
        return reasons

    def hold(self, reason: HoldReason, versions: pd.DataFrame) -> Hold:
        """Describe versions that are held back, by the last one that brings a value."""
        standing = self.stored.standing
        differing = versions[(versions.status != "removed") & (versions.old != versions.value)]
        example = (differing if len(differing) else versions).iloc[[-1]]
        kept = example if self.via == "file" else pd.concat([versions.drop(example.index), example])
        kept = kept.assign(**{name: kept[name].dt.strftime("%Y-%m-%d") for name in kept.select_dtypes("datetime")})
        records = json.loads(kept[self.stored.description.fields].to_json(orient="records", double_precision=15))
        before = standing[standing.date <= example.date.iloc[0]].tail(1)
        old, old_date = (before.value.item(), f"{before.date.iloc[0]:%Y-%m-%d}") if len(before) else (None, None)
        return Hold(self.name, reason, self.via, example.file.iloc[0] or "", records, len(versions), old, old_date)

    @property
    def _is_price(self) -> bool:
        """Whether changes to this series are corrections."""
        return is_price(self.study, self.stored)

    def _doubtful_dates(self, new: np.ndarray) -> dict[np.datetime64, HoldReason]:
        """Find the new dates that are still ahead, and judge the newest of the others by the market's habits."""
        now = local_now(self.study, self.name)
        today = np.datetime64(now.date())
        frequency = self.stored.description.frequency
        # A slower driver's row may be labelled by the end of the period under way. It waits for its release anyway.
        leeway = 0 if self._is_price else int(min(SPECS[frequency].spacing, 366))
        ahead = (new > today + leeway * DAY) & (not self.study.simulated)
        found: dict[np.datetime64, HoldReason] = dict.fromkeys(new[ahead], "future")
        known = np.union1d(days(self.stored.standing.date), new[~ahead])
        if not len(new[~ahead]) or ((day := new[~ahead][-1]) < known[-1] and self.via != "typed"):
            return found

        earlier = known[(known < day) & (known >= day - HABIT_DAYS * DAY)]
        if frequency == "daily" and day == today and self._is_unreleased(now):
            found[day] = "unreleased"
        elif frequency == "daily" and self._is_closed(day, earlier):
            found[day] = "closed"
        elif day == known[-1] and len(known) > FEWEST_HABIT_ROWS:
            gaps = np.diff(known[-FEWEST_HABIT_ROWS * 3 :]) / DAY
            longest = max(SPECS[frequency].stale, 2 * gaps[:-1].max())
            if min(gaps[-1], (today - day) / DAY) > longest:
                found[day] = "late_date"
        return found

    def _is_unreleased(self, now: datetime) -> bool:
        """Tell whether today's value is not out yet. A time that `init` proposed holds back only an exported bar."""
        spec = self.study.series[self.name]
        is_bar = self.via != "typed" and (marks_rolls(spec) or names_bar(spec.column or self.name))
        timed = "released" in spec.model_fields_set if is_bar else spec.states("released")
        zoned = now.astimezone(zone_named(spec.timezone or self.study.timezone))
        return timed and zoned.date() == now.date() and zoned.time() < spec.released

    def _is_closed(self, day: np.datetime64, earlier: np.ndarray) -> bool:
        """Tell whether the market was shut that day. A file is doubted only if it has never had such a row."""
        if len(earlier) < FEWEST_HABIT_ROWS:
            return False
        dated = np.array([day])
        typed = self.via == "typed"
        is_target = self.name == self.study.target_sources[0]
        unseen_weekday = weekday(dated)[0] not in weekday(earlier)
        if not (typed or is_target or unseen_weekday):
            return False
        if is_target and self.study.calendar:
            calendar = calendar_named(self.study.calendar)
        else:
            calendar = inferred_calendar(earlier, self.study.series[self.name].timezone or self.study.timezone)
        on_closed_days = np.mean(~calendar.is_open(earlier))
        if typed:
            return not calendar.is_open(dated)[0] and on_closed_days <= MOST_ON_CLOSED_DAYS
        known = unseen_weekday or not calendar.provisional(dated)[0]
        return known and not calendar.is_open(dated)[0] and not on_closed_days

    def _is_old(self, dates: pd.Series) -> np.ndarray:
        """Mark the dates that are too far back to be typed over without confirming."""
        known = np.unique(days(self.stored.standing.date))
        return days(dates) < min(known[-1] - RECENT_DAYS * DAY, known[-RECENT_ROWS:][0])

    def _worse_values(self, versions: pd.DataFrame) -> pd.Index:
        """Find the versions that would put a slip in place of a better value, or type one into the past."""
        if versions.value.dtype.kind != "f" or versions.empty:
            return versions.index[:0]
        after = self.stored.with_versions(versions).standing
        usual = after.value.rolling(LATEST_ROWS + 1, center=True, min_periods=1).median()
        flagged = after.assign(usual=usual)[~is_sound(after)]
        found = versions.reset_index().merge(flagged[[*self.stored.identity, "usual"]]).set_index("index")
        worse = (found.value - found.usual).abs() > (found.old.astype(float) - found.usual).abs()
        backdated = found.old.isna() & (found.date < after.date.max()) & (self.via == "typed")
        return found.index[worse | backdated]


def is_price(study: Study, stored: StoredSeries) -> bool:
    """Tell whether a series' changes are corrections, as the target's and any daily series' are, or revisions."""
    return stored.description.name in study.target_sources or stored.description.frequency == "daily"


def held_rows(hold: Hold) -> pd.DataFrame:
    """Give back the rows of a hold, as they were offered."""
    rows = pd.DataFrame(hold.rows)
    dates = {name: "datetime64[ns]" for name in ("date", "release_date") if name in rows}
    return rows.astype(dates | {name: float for name in COMPANION_FIELDS if name in rows}).sort_values("date")


def is_another_series(stored: StoredSeries, rows: pd.DataFrame, prices: bool = True) -> bool:
    """Tell whether an export is plainly another grade or unit than the stored series, and no correction of it."""
    standing = stored.standing
    if len(standing) < 2 or standing.value.dtype.kind != "f":
        return False
    both = standing.merge(rows, on=stored.identity, suffixes=("_stored", ""))
    both = both[(both.value_stored != 0) & (both.value != 0)]
    if len(both) and np.array_equal(both.value, both.value_stored):
        return False
    path = standing[is_sound(standing)].groupby("date").value.median()
    if len(path) < 2:
        return False
    # A lone row in common may be the newest value, which is open to any correction.
    if len(both) == 0 or (len(both) == 1 and both.date.iloc[0] == standing.date.max()):
        return _jumps(path[path.index.difference(both.date)], rows[rows.value != 0].groupby("date").value.median())

    moves = MANY_ROWS_LIMIT if len(both) >= ENOUGH_ROWS else FEW_ROWS_LIMIT
    limit = max(moves * _typical_move(path), ROUNDING * both.value_stored.abs().median())
    differs = ((both.value - both.value_stored).abs() > limit).to_numpy()
    if differs.mean() <= 0.5 and not (prices and differs[-LATEST_ROWS:].mean() > 0.5):
        return False
    return not _corrects(stored, path, both, differs)


def _corrects(stored: StoredSeries, path: pd.Series, both: pd.DataFrame, differs: np.ndarray) -> bool:
    """Tell whether it is the stored rows that went astray where the two part, and not the export's."""
    parted = int(np.argmax(np.cumsum((differs - 0.5)[::-1])[::-1]))
    restored = both[differs][[*stored.identity, "value"]].merge(stored.versions).drop_duplicates(stored.identity)
    if 2 * len(restored) > differs.sum() or (parted and len(both) - parted <= MOST_CORRECTED_ROWS):
        return True
    first = both.iloc[parted]
    before = path[path.index < first.date]
    return len(before) > 0 and abs(first.value - before.iloc[-1]) < abs(first.value_stored - before.iloc[-1])


def _typical_move(path: pd.Series) -> float:
    """Measure a usual move, which neither a slip nor a sticky price's quiet days change."""
    moves = path.diff().abs().tail(250)
    return float(np.nan_to_num(moves[moves > 0].median(), nan=BELIEVED_JUMP * abs(path.iloc[-1])))


def _jumps(path: pd.Series, offered: pd.Series) -> bool:
    """Tell whether rows with no date in common lie far from the stored values nearest to them in time."""
    if offered.empty or len(path) < 2:
        return False
    earlier = offered.index[-1] < path.index[0]
    edge = offered.tail(3) if earlier else offered.head(3)
    nearest = path.iloc[np.argsort(np.abs(path.index - edge.index[-1 if earlier else 0]), kind="stable")]
    steps = np.abs(edge.index - nearest.index[0]).max() / path.index.to_series().diff().median()
    limit = JUMP_LIMIT * _typical_move(path) * np.sqrt(max(steps / 5, 1))
    # The very nearest values may themselves be slips, which these rows leave behind.
    levels = [nearest.iloc[:rows].median() for rows in (3, MOST_CORRECTED_ROWS)]
    return all((edge - level).abs().min() > max(limit, BELIEVED_JUMP * abs(level)) for level in levels)
