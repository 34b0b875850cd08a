from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from timelines import series, timeline

from orecast.messages import InputError, use_language

SPACING = {"daily": 1, "weekly": 7, "ten-day": 10, "monthly": 31, "quarterly": 92, "yearly": 366}
KEYS = [
    {},
    {"contract": "c"},
    {"contract": "c", "open_interest": "o"},
    {"open_interest": "o"},
    {"delivery_months": {2: "a"}},
    {"release_date": "r"},
    {"per_day": True},
    {"year_to_date": True, "release_date": "r"},
    {"drop": ["2024-01-02"], "breaks": ["2024-01-03"]},
]
FORMULAS = [{"sum": {"a": 1, "b": -1}}, {"ratio": ["a", "b"]}, {"convert": "b", "rate": "a", "breaks": ["2024-01-03"]}]


def odd_series(rng, keys):
    """A few rows of anything that reading can hand on."""
    frequency, count = rng.choice(list(SPACING), p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.1]), rng.choice([1, 2, 3, 12])
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 3, count).cumsum() * SPACING[frequency], "D")
    offered = {
        "contract": rng.choice(["x2401", "x2405", "x2409", None], count),
        "open_interest": rng.choice([0, 1, 5, np.nan], count),
        "release_date": dates + pd.to_timedelta(rng.choice([0, 1, 40, np.nan], count), "D"),
    }
    columns = {key: offered[key] for key in offered if key in keys}
    columns |= {"delivery_month": 2} if "delivery_months" in keys else {}
    made = series(dates, rng.choice([0, 0, -1, 5, 6, 50], count), str(frequency), **columns)
    distinct = [key for key in ("date", "contract", "release_date") if key in made.rows]
    return replace(made, rows=made.rows.drop_duplicates(distinct))


@settings(max_examples=120)
@given(st.integers(0, 10**6))
def test_any_few_rows_give_a_sound_panel_or_a_plain_error(seed):
    rng = np.random.default_rng(seed)
    keys = {"a": rng.choice(KEYS), "b": rng.choice(KEYS), "c": rng.choice(FORMULAS)}
    top = rng.choice([{}, {"cutoff": "08:00"}, {"average": "week"}, {"average": "month"}, {"as_of": "2024-01-04"}])
    try:
        made = timeline({name: odd_series(rng, keys[name]) for name in "ab"}, keys, target=rng.choice([*"aac"]), **top)
    except InputError as error:
        assert str(error)
        return
    dates = np.concatenate([made.panel.origins, made.ahead["date"].to_numpy("datetime64[D]")])
    assert (np.diff(dates).astype(int) > 0).all()
    assert len(made.ahead) == made.horizons[-1]
    assert np.isfinite(made.panel.level[:, 0]).all()
    assert np.isfinite(made.panel.outcome[:-1]).all()
    with use_language("zh"):
        assert all(str(finding.message) for finding in made.findings)
