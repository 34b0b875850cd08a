import pytest
from markets import led_market, study_of

import orecast


@pytest.fixture(scope="session")
def market():
    """The price follows its leader over three days, so there is still a move to be had after the next quote."""
    prices = led_market(900)
    prices["price"] = prices.price.rolling(3, min_periods=1).mean()
    return prices.round(1)


@pytest.fixture(scope="session")
def run():
    def run(prices, **keys):
        keys = {"horizons": [1, 5], "calendar": "weekdays", "backtest": {"start": "2020-06-01"}} | keys
        return orecast.run(study_of(prices, **keys), data=prices, models="ridge")

    return run


@pytest.fixture(scope="session")
def mill():
    return {"use": 10, "max_purchase": 30, "stock": 100, "min_stock": 50, "max_stock": 200, "holding_cost": 0.1}


@pytest.fixture(scope="session")
def processor():
    return {"arrivals": 10, "max_sale": 30, "stock": 100, "min_stock": 50, "max_stock": 200, "holding_cost": 0.1}


@pytest.fixture(scope="session")
def result(run, market, mill, processor):
    return run(market, buying=mill, selling=processor)
