"""The scrap experiment on the study's own protocol: every calendar day of its period, split 85/15.

    python benchmarks/scrap_protocol.py STUDY.toml

The study's target must be a daily scrap price that covers the period. A day with no quote repeats the one before.
"""

import sys

import pandas as pd

import orecast

DAYS = pd.date_range("2018-10-16", "2020-12-30", name="date")


def main(study):
    panel = orecast.run(study, models="no-change").timeline.panel
    known = pd.DataFrame(panel.quoted, pd.DatetimeIndex(panel.origins), panel.names).reindex(DAYS, method="ffill")
    keys = {"target": panel.names[0], "horizons": [1], "series": {name: {"lag_days": 0} for name in known}}
    result = orecast.experiment("scrap", keys | {"backtest": {"start": "2020-09-01"}}, data=known)
    print(result.notes[0], result.tables["errors"].round(2), result.tables["claims"].round(3), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1])
