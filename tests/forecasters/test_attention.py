"""The attention models, on simulated markets."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from markets import dataset_of, random_walks

from orecast.features.graph import Graph, Place
from orecast.forecasters.mla import DA_RNN, SEQ2SEQ, Mla
from orecast.forecasters.tcn import TcnAttention
from orecast.panel.panel import Column

MARKETS = {"price": "home", "a": "home", "b": "home", "c": "home", "east": "east", "west": "west", "north": "north"}


def planted(leader, lag, seed, rows=1200):
    """The next return of `price` follows that of `leader`, `lag` rows before the origin."""
    market = random_walks(rows, MARKETS, seed)
    market["price"] = 1000 * (market[leader].shift(1 + lag).bfill() / 1000) ** 0.8 * (market.price / 1000) ** 0.4
    return dataset_of(
        market, series={name: {"market": group, "lag_days": 0} for name, group in MARKETS.items()}, horizons=[1]
    )


def whole(history):
    return history.window(len(history.features) - 1, tuple(range(1, len(history.features.columns))))


def hits(model, level, leaders, lags):
    found = 0
    for seed in range(10):
        leader, lag = leaders[seed % len(leaders)], lags[seed % len(lags)]
        history = planted(leader, lag, seed)
        weights = model.attention(model.fit(whole(history), seed), history.features, 100)[level]
        found += weights.mean(axis=1).idxmax() == (lag if level == "time" else leader)
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "level", "leaders", "lags"),
    [
        (Mla(), "variable", ("a", "b", "c"), (0, 1)),
        (Mla(), "market", ("east", "west", "north"), (0, 1)),
        (Mla(), "time", ("a", "east"), (1, 2, 3, 4, 5)),
        (DA_RNN, "variable", ("a", "west", "c"), (0, 1)),
        (TcnAttention(screen=False, max_drivers=6), "variable", ("a", "b", "east"), (0, 1)),
        (TcnAttention(screen=False, max_drivers=6), "time", ("a", "east"), (1, 2, 3, 4, 5)),
    ],
    ids=["mla-variable", "mla-market", "mla-time", "da-rnn-variable", "tcn-variable", "tcn-time"],
)
def test_attention_finds_what_was_planted_for_8_seeds_of_10(model, level, leaders, lags):
    assert hits(model, level, leaders, lags) >= 8


@cache
def weather_market():
    """Two markets of unequal size, a number and a category. The price rises the day after a storm."""
    market = random_walks(500, ["price", "volume", "abroad", "rain"])
    weather = np.random.default_rng(1).choice(["sun", "cloud", "storm"], len(market))
    market["price"] *= np.exp(np.cumsum(np.append(0, np.where(weather == "storm", 0.02, -0.01)[:-1])))
    series = {"price": {"market": "home"}, "volume": {"market": "home"}, "abroad": {"market": "far"}, "rain": {}}
    history = dataset_of(market.assign(sky=weather), series=series | {"sky": {"kind": "category"}})
    return history, Mla().fit(history.window(399, (1, 2, 3, 4)), 0)


def test_a_planted_category_is_learned_through_fusion():
    history, fitted = weather_market()
    assert np.corrcoef(fitted.predict(history.features, 400)[:-1, 0], history.moves[400:-1, 0])[0, 1] > 0.6


def test_attention_maps_name_their_rows_and_add_up_to_one():
    history, fitted = weather_market()
    maps = fitted.model.attention(fitted, history.features, 400)
    assert {level: list(table.index) for level, table in maps.items()} == {
        "variable": ["price", "volume"],
        "market": ["home", "far"],
        "time": list(range(12)),
    }
    assert list(maps["time"].columns) == [1, 2, 3]
    for table in maps.values():
        np.testing.assert_allclose(table.sum(), 1, atol=1e-5)


def test_a_stale_market_is_not_read_and_gets_no_attention():
    history, _ = weather_market()
    fitted = Mla().fit(history.window(399, (1, 3, 4)), 0)
    assert 2 not in fitted.drivers
    assert fitted.model.attention(fitted, history.features, 400)["market"].mean(axis=1).to_dict() == {"home": 1}
    np.testing.assert_array_equal(
        fitted.predict(history.features.without([2]), 400), fitted.predict(history.features, 400)
    )


@pytest.mark.parametrize(
    ("switch", "gone"),
    [
        ("local_attention", "variable"),
        ("global_attention", "market"),
        ("temporal_attention", "time"),
        ("fusion", "fuse"),
    ],
)
def test_each_of_the_four_parts_can_be_switched_off_alone(switch, gone):
    inputs, parts = weather_market()[0].features, {"variable", "market", "time", "fuse"}
    assert parts & set(Mla(**{switch: False}).network(inputs, 3).tensors()) == parts - {gone}
    assert not parts & set(SEQ2SEQ.network(inputs, 3).tensors())


@pytest.mark.parametrize(
    ("model", "markets", "groups", "numbers"),
    [
        (Mla(), [None, None, None], ((0, 1, 2),), ()),
        (Mla(), ["a", "b", None, "a"], ((0, 3), (1,)), (2,)),
        (Mla(), [None, "b", None, "b"], ((0,), (1, 3)), (2,)),
        (DA_RNN, ["a", "b", None, "a"], ((0, 1, 2, 3),), ()),
    ],
)
def test_series_are_grouped_by_market(model, markets, groups, numbers):
    layout = model.layout([Column(str(i), "daily", market=market) for i, market in enumerate(markets)])
    assert (layout.markets, layout.numbers) == (groups, numbers)


def test_the_graph_narrows_the_candidates_and_sets_the_prior():
    def chosen(near, **settings):
        places = [Place(name, name, 0.5 * (name == near), name == near) for name in list(MARKETS)[1:]]
        graph = Graph("own", "price", (Place("price", "price", 1.0, True), *places), ())
        series, closeness = TcnAttention(**settings).choose(replace(window, graph=graph), 0)
        return dict(zip(series[series >= 0], closeness, strict=False))

    window = whole(planted("a", 0, 0, rows=300))
    assert chosen("a") == {0: 1.0, 1: 0.5}
    assert 1 not in chosen("b")
    assert chosen("b", graph="none")[1] == 1.0
