"""A day that trains nothing does not wait for the libraries that train."""

import subprocess
import sys

import pytest
from desks import Desk

from orecast.forecasters.registry import MODELS

UPDATE = """
import sys, orecast
orecast.update(sys.argv[1], out=sys.argv[2])
print(*sorted({"jax", "optax", "lightgbm", "sklearn", "statsmodels"} & set(sys.modules)))
"""


@pytest.mark.parametrize(
    "members",
    [["tcn", "trees", "arima", "sticky"], pytest.param([n for n in MODELS if n != "chronos"], marks=pytest.mark.slow)],
    ids=["some", "all"],
)
def test_an_update_with_stored_fits_imports_no_library_that_trains(members, tmp_path):
    desk = Desk(tmp_path, rows=243, keys="[backtest]\nrefit_every = 100")
    desk.edit('["ridge"]', str(members))
    assert not desk.update().result.failures
    desk.rows += 1
    desk.export()
    command = [sys.executable, "-c", UPDATE, desk.study, tmp_path / "out"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == []
    assert desk.ledger().origin.max() == desk.today
    assert (tmp_path / "out" / "report.html").exists()
