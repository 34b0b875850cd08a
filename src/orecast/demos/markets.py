"""The demos' data, by file name. All of it but `wti` is simulated, from fixed seeds."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

DAYS = pd.bdate_range("2018-01-02", "2025-06-30")


def _lingering(shocks: np.ndarray, memory: float) -> np.ndarray:
    """Turn shocks into an AR(1) series with this coefficient."""
    return lfilter([1], [1, -memory], shocks)


def _shocks(rng: np.random.Generator, size: float) -> np.ndarray:
    """Draw fat-tailed daily returns with calm and wild spells."""
    volatility = np.exp(_lingering(rng.normal(0, 0.06, len(DAYS)), 0.98))
    return size * volatility * rng.standard_t(6, len(DAYS)) * np.sqrt(4 / 6)


def _price(start: float, returns: np.ndarray, tick: float) -> np.ndarray:
    """Turn returns into a slowly reverting price, in whole ticks."""
    return np.round(start * np.exp(_lingering(returns, 0.999)) / tick) * tick


def _sticky(rng: np.random.Generator, fair: np.ndarray, tick: float) -> np.ndarray:
    """Simulate a quote that moves part of the way to yesterday's fair price, more readily the further off it is."""
    quotes = np.full(len(fair), np.round(fair[0] / tick) * tick)
    for day in range(1, len(fair)):
        gap = fair[day - 1] - quotes[day - 1]
        moves = rng.random() < min(0.05 + 8 * abs(gap) / fair[day - 1], 0.7)
        quotes[day] = quotes[day - 1] + moves * np.round(rng.normal(0.35 * gap, 1.5 * tick) / tick) * tick
    return quotes


def _futures(product: str, spot: np.ndarray, tick: float, months: tuple[int, ...] = (1, 5, 9)) -> pd.DataFrame:
    """Quote the held contract, of one of these months, at a discount that closes by its delivery."""
    earliest = DAYS.to_period("M") + 2
    delivery = earliest.map(lambda month: month + min((main - month.month) % 12 for main in months))
    discount = 1 - 0.0002 * (delivery.to_timestamp() - DAYS).days.to_numpy()
    close = np.round(spot * discount / tick) * tick
    return pd.DataFrame({"contract": delivery.strftime(f"{product}%y%m"), "close": close}, DAYS)


def scrap() -> dict[str, pd.DataFrame]:
    """Simulate a sticky quote that follows rebar and ore, beside two drivers that tell nothing."""
    rng = np.random.default_rng(1)
    steel = _shocks(rng, 0.011)
    rebar = _price(3800, steel, 1)
    ore = _price(780, 0.8 * steel + _shocks(rng, 0.014), 0.5)
    fair = (0.55 * rebar + 0.6 * ore) * np.exp(_lingering(_shocks(rng, 0.005), 0.98))
    daily = pd.DataFrame({"heavy scrap": _sticky(rng, fair, 10), "rebar spot": np.round(rebar, -1)}, DAYS)
    other = pd.DataFrame({"port stocks": _price(13000, _shocks(rng, 0.005), 1)}, DAYS)
    cars = pd.DataFrame({"car output": _price(230, _shocks(rng, 0.01), 0.1)}, DAYS)
    return {
        "simulated-prices.csv": daily,
        "simulated-rebar-futures.csv": _futures("rb", rebar, 1, (1, 5, 10)),
        "simulated-ore-futures.csv": _futures("i", ore, 0.5),
        "simulated-stocks.csv": other[other.index.day_of_week == 4],
        "simulated-cars.csv": cars.resample("ME").last(),
    }


def yard() -> dict[str, pd.DataFrame]:
    """Simulate three sticky grades whose metal costs about the same, each now dearer and now cheaper."""
    rng = np.random.default_rng(4)
    rebar = _price(3800, _shocks(rng, 0.011), 1)
    prices = {}
    for name, metal in {"heavy scrap": 0.94, "medium scrap": 0.90, "light scrap": 0.85}.items():
        prices[name] = _sticky(rng, 0.68 * metal * rebar * np.exp(_lingering(_shocks(rng, 0.004), 0.97)), 10)
    return {"simulated-grades.csv": pd.DataFrame(prices | {"rebar spot": np.round(rebar, -1)}, DAYS)}


def ore() -> dict[str, pd.DataFrame]:
    """Simulate futures that roll three times a year, and drift with a demand that weekly surveys see through noise."""
    rng = np.random.default_rng(2)
    demand = _lingering(rng.normal(0, 0.25, len(DAYS)), 0.97)
    returns = 0.003 * np.r_[0, demand[:-1]] + _shocks(rng, 0.014)
    daily = _futures("i", _price(750, returns, 0.01), 0.5).rename(columns={"close": "ore futures"})
    daily["rebar futures"] = _price(3800, 0.5 * returns + _shocks(rng, 0.007), 1)
    surveys = {"hot metal": (230, 0.002), "port outflow": (300, 0.003), "port stocks": (13000, -0.002)}
    weekly = {
        name: _price(start, sensitivity * (demand + _shocks(rng, 1.5)), 0.1)
        for name, (start, sensitivity) in surveys.items()
    }
    return {"simulated-futures.csv": daily, "simulated-surveys.csv": pd.DataFrame(weekly, DAYS)[DAYS.day_of_week == 4]}


def soybean() -> dict[str, pd.DataFrame]:
    """Simulate four markets, of which Asia's follow the Americas' night. Dry weather and searches lift China's."""
    rng = np.random.default_rng(3)
    season = np.cos(2 * np.pi * (DAYS.day_of_year.to_numpy() - 200) / 365.25)
    dryness, interest = (_lingering(rng.normal(0, 0.4, len(DAYS)), 0.9) for _ in range(2))
    chicago = _shocks(rng, 0.012)
    night = np.r_[0, chicago[:-1]]
    news = np.r_[0, 0.0008 * (dryness + interest)[:-1]]
    markets = {
        "china": (4500, 0.3 * night + news + _shocks(rng, 0.007), 1),
        "us": (1100, chicago, 0.25),
        "brazil": (26, 0.7 * chicago + _shocks(rng, 0.007), 0.01),
        "japan": (52000, 0.5 * night + _shocks(rng, 0.009), 10),
    }
    prices = pd.DataFrame({f"{market} close": _price(*path) for market, path in markets.items()}, DAYS)
    for market, (_, returns, _) in list(markets.items())[:2]:
        prices[f"{market} volume"] = np.round(1e5 * np.exp(20 * np.abs(returns) + rng.normal(0, 0.2, len(DAYS))))
    outside = {
        "temperature": np.round(5 + 19 * season + 2 * dryness + rng.normal(0, 2, len(DAYS)), 1),
        "weather": np.array(["rain", "cloud", "sun"])[
            np.digitize(dryness + rng.normal(0, 0.5, len(DAYS)), [-0.6, 0.3])
        ],
        "search index": np.round(1000 * np.exp(0.2 * interest)),
    }
    return {"simulated-markets.csv": prices, "simulated-outside.csv": pd.DataFrame(outside, DAYS)}


def wti() -> dict[str, pd.DataFrame]:
    """Read real prices: West Texas Intermediate at Cushing, from the US Energy Information Administration via FRED."""
    return {"wti.csv": pd.read_csv(Path(__file__).with_name("wti.csv.xz"), index_col="date", parse_dates=True)}
