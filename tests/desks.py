"""A folder with a study, whose simulated files are exported again each morning."""

from markets import led_market

import orecast

STUDY = """target = "price"
horizons = [1, 3]
members = ["ridge"]
calendar = "weekdays"
simulated = true
{keys}
[series.price]
file = "price.csv"
column = "price"
[series.leader]
file = "leader.csv"
column = "leader"
lag_days = 0
"""


class Desk:
    def __init__(self, folder, rows=240, keys="", market=None):
        folder.mkdir(exist_ok=True)
        self.folder, self.rows = folder, rows
        self.market = (led_market(400) if market is None else market).round(1)
        self.study, self.store = folder / "study.toml", folder / "study.orecast.db"
        self.configure(keys)
        self.export()

    @property
    def today(self):
        return self.market.index[self.rows - 1]

    def configure(self, keys):
        self.study.write_text(STUDY.format(keys=keys), encoding="utf-8")

    def edit(self, old, new):
        self.study.write_text(self.study.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")

    def export(self, last=None):
        for name in ("price", "leader"):
            self.market[name].iloc[: self.rows].dropna().tail(last or self.rows).to_csv(self.folder / f"{name}.csv")

    def update(self, **options):
        return orecast.update(self.study, **options)

    def next_day(self, last=None, **options):
        self.rows += 1
        self.export(last)
        return self.update(**options)

    def ledger(self, **options):
        return orecast.ledger(self.study, **options)
