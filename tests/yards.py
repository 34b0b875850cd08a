"""A small simulated yard of three grades, as a study file."""

from markets import led_market

GRADES = ["重废", "中废", "轻废"]
# The rows that the study's file holds. The later ones are for typing in.
STORED = 300
_MARKET = led_market(STORED + 6)
PRICES = _MARKET[[]].assign(
    **{
        name: (_MARKET.price.rolling(2 + 2 * place, min_periods=1).mean() * (1 - 0.05 * place)).round(1)
        for place, name in enumerate(GRADES)
    }
)
_BUYING = """
[buying]
stock = 70
min_stock = 50
holding_cost = 0.1

[buying.together]
use = 27
max_stock = 400
max_purchase = 60

[buying.each."重废"]
yield = 0.95

[buying.each."中废"]
yield = 0.9

[buying.each."轻废"]
yield = 0.85
"""


def write_yard(folder, targets=GRADES, plans=_BUYING):
    PRICES.iloc[:STORED].to_csv(folder / "grades.csv")
    lines = [
        f"targets = {targets}" if targets[1:] else f"target = '{targets[0]}'",
        "simulated = true\nhorizons = [1, 5]\ncalendar = 'weekdays'\nmembers = ['ridge']",
        f"[backtest]\nstart = {PRICES.index[STORED - 20].date()}\n[call]\n[series]",
        *(f"'{name}' = {{ file = 'grades.csv', column = '{name}' }}" for name in GRADES),
    ]
    (folder / "yard.toml").write_text("\n".join([*lines, plans]), encoding="utf-8")
    return folder / "yard.toml"
