"""Nothing released after an origin's cutoff changes that origin's row, or an earlier one."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from timelines import series, timeline

DAYS = pd.bdate_range("2023-07-03", periods=220)
ZONE = "Asia/Shanghai"
KEYS = {
    "price": {"released": "15:00", "contract": "code", "breaks": ["2023-12-05"]},
    "abroad": {"released": "13:20", "timezone": "America/Chicago", "open_interest": "oi"},
    "futures": {"released": "21:00", "contract": "code", "open_interest": "oi"},
    "rain": {"lag_days": 2},
    "sky": {"kind": "category"},
    "stock": {"released": "10:00", "release_date": "out"},
    "output": {"lag_days": 15, "year_to_date": True},
    "spread": {"sum": {"price": 1, "futures": -1, "stock": 0.1}},
    "converted": {"convert": "abroad", "rate": "price"},
    "cover": {"ratio": ["stock", "output"]},
}
FIELDS = ("origins", "quoted", "level", "recent", "dated", "stale", "outcome")


def market(rng):
    def walk(count):
        slips = rng.choice([1, 0, 10], count, p=[0.94, 0.03, 0.03])
        return 800 * np.exp(rng.normal(0, 0.01, count).cumsum()) * slips

    abroad = DAYS.delete(slice(start := rng.integers(200), start + 30))
    fridays, months = np.repeat(DAYS[4::5], 2), pd.date_range("2023-01-31", periods=17, freq="ME")
    out = fridays + pd.to_timedelta(rng.integers(1, 9, (len(fridays) // 2, 2)).cumsum(axis=1).ravel(), "D")
    codes, interest = np.repeat(["i2405", "i2409", "i2501"], 220), rng.normal(0, 1, (3, 220)).cumsum(axis=1).ravel()
    return {
        "price": series(DAYS, walk(220), contract=(np.arange(220) // 50).astype(str)),
        "abroad": series(abroad, walk(len(abroad)), open_interest=rng.uniform(100, 150, len(abroad))),
        "futures": series(np.tile(DAYS, 3), walk(660), contract=codes, open_interest=100 + interest),
        "rain": series(DAYS, np.maximum(rng.normal(0, 5, 220), 0)),
        "sky": series(DAYS, rng.zipf(2, 220).astype(str)),
        "stock": series(fridays, walk(len(fridays)), "weekly", release_date=out),
        "output": series(months, walk(17) * months.month, "monthly"),
    }


def releases(name, rows):
    """The slow, obvious way."""
    keys = KEYS[name]
    clock, zone = time.fromisoformat(keys.get("released", "23:59")), ZoneInfo(keys.get("timezone", ZONE))
    dates = rows["release_date"] if "release_date" in keys else rows["date"] + timedelta(keys.get("lag_days", 0))
    return np.array([datetime.combine(day.date(), clock, zone) for day in dates])


def altered(name, one, cutoff, factor):
    rows = one.rows.copy()
    later = releases(name, rows) > cutoff
    if factor is None:
        return replace(one, rows=rows[~later])
    rows.loc[later, "value"] = "hail" if name == "sky" else rows.loc[later, "value"] * factor
    if "open_interest" in rows:
        rows.loc[later, "open_interest"] = 3 * rows.loc[later, "open_interest"].to_numpy()[::-1]
    return replace(one, rows=rows)


@settings(max_examples=30, phases=[Phase.generate])
@given(
    seed=st.integers(0, 10_000),
    row=st.integers(30, 210),
    factor=st.sampled_from([None, 0, -1, 10, 100]),
    hour=st.sampled_from([8, 15, 22]),
    average=st.sampled_from([None, "week", "month"]),
)
def test_later_releases_change_nothing(seed, row, factor, hour, average):
    data = market(np.random.default_rng(seed))
    top = {"timezone": ZONE, "cutoff": f"{hour:02}:00", "calendar": "weekdays"} | (
        {"average": average} if average else {}
    )
    whole = timeline(data, KEYS, **top).panel
    count = max(2, np.searchsorted(whole.origins, np.datetime64(DAYS[row].date())))
    origin = pd.Timestamp(whole.origins[count - 1])
    cutoff = datetime.combine((origin + pd.offsets.BDay(int(hour < 15))).date(), time(hour), ZoneInfo(ZONE))
    changed = {name: altered(name, one, cutoff, factor) for name, one in data.items()}

    then, again = (timeline(each, KEYS, origin, **top) for each in (data, changed))
    for panel in (timeline(changed, KEYS, **top).panel, then.panel, again.panel):
        for field in FIELDS:
            # Whether a period is over by the origin rests on the target's next date, which is no value.
            stop = count - (field == "outcome" and np.isnan(panel.outcome[count - 1]))
            np.testing.assert_array_equal(getattr(panel, field)[:stop], getattr(whole, field)[:stop], field)
    assert (then.findings, then.panel.columns) == (again.findings, again.panel.columns)
    assert then.rolls.to_numpy().tolist() == again.rolls.to_numpy().tolist()


@settings(max_examples=10)
@given(seed=st.integers(0, 10_000), hour=st.integers(15, 23))
def test_each_value_is_the_latest_release_of_the_latest_date(seed, hour):
    data = market(np.random.default_rng(seed))
    rows = data["stock"].rows.assign(value=lambda rows: 500.0 + rows["row"])
    data["stock"] = replace(data["stock"], rows=rows)
    panel = timeline(data, KEYS, timezone=ZONE, cutoff=f"{hour}:00").panel
    out = releases("stock", rows)
    for origin, value in zip(panel.origins.tolist(), panel.quoted[:, panel.names.index("stock")], strict=True):
        known = rows["value"][out <= datetime.combine(origin, time(hour), ZoneInfo(ZONE))]
        np.testing.assert_equal(value, known.iloc[-1] if len(known) else np.nan)
