"""Orecast's rows of the accuracy table, for a folder of study files with one target each.

    python benchmarks/accuracy.py FOLDER

Errors are relative to the last price. A future is scored only where no roll falls between origin and outcome.
No-change's quantiles are those of the last 500 relative changes.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import orecast
from orecast.backtest.calibration import PUBLISHED
from orecast.backtest.distribution import QUANTILES
from orecast.stats import metrics

PAST_CHANGES = 500


def without_rolls(rows, result):
    rolls = np.sort(result.rolls.date[result.rolls.series == result.study.target].to_numpy("datetime64[ns]"))
    return rows[rolls.searchsorted(rows.origin, "right") == rolls.searchsorted(rows.date, "right")]


def no_change_quantiles(result, horizon):
    """The quantiles of the relative changes over this horizon that had ended by each origin."""
    panel = result.timeline.panel
    outcome, level, last = (
        pd.Series(values, pd.DatetimeIndex(panel.origins))
        for values in (panel.outcome, panel.level[:, 0], panel.quoted[:, 0])
    )
    past = ((outcome - level.shift(horizon)) / last.shift(horizon)).rolling(PAST_CHANGES, min_periods=1)
    return 1 + pd.concat([past.quantile(each) for each in PUBLISHED], axis=1)


def ratios(study):
    result = orecast.run(study)
    known = without_rolls(result.backtest.query("model == 'ensemble'").dropna(subset="actual"), result)
    for horizon, rows in known.groupby("horizon"):
        relative = rows[["last", "forecast", "actual", *QUANTILES]].div(rows["last"], axis=0)
        ours, naive = (
            metrics.pinball_loss(relative.actual.to_numpy(), quantiles.to_numpy(), PUBLISHED)
            for quantiles in (relative[QUANTILES], no_change_quantiles(result, horizon).loc[rows.origin])
        )
        yield study.stem, horizon, metrics.relative_rmse(relative), ours / naive, metrics.coverage(rows)


def main(folder):
    rows = [row for study in sorted(folder.glob("*.toml")) for row in ratios(study)]
    table = pd.DataFrame(rows, columns=["study", "horizon", "rmse", "pinball", "coverage"])
    print(table.round(3).to_string(index=False))
    print("Overall skill:", (1 - np.exp(np.log(table[["rmse", "pinball"]]).mean())).round(3).to_dict())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
