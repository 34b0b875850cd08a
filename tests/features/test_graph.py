import pickle

import numpy as np
import pytest
from markets import dataset_of, led_market

from orecast.config.series import SeriesSpec
from orecast.features.graph import SHIPPED, edge_table, load_graph, read_graph
from orecast.messages import InputError


def specs(*names, **keys):
    return {name: SeriesSpec(**keys) for name in names}


def own(folder, *edges, head="", encoding="utf-8"):
    tables = [
        f'[[edges]]\nsource = "{source}"\nkind = "{kind}"\ntarget = "{target}"\nsign = "{sign}"\n{"".join(more)}\n'
        for source, kind, target, sign, *more in edges
    ]
    path = folder / "own.toml"
    path.write_text(head + "\n" + "".join(tables), encoding=encoding)
    return path


@pytest.mark.parametrize(
    ("graph", "name", "header", "node"),
    [
        ("ferrous", "y", "废钢：价格：唐山（日）", "scrap_price"),
        ("ferrous", "Scrap steel", "", "scrap_price"),
        ("ferrous", "x", "钢厂废钢库存", "scrap_stocks"),
        ("ferrous", "x", "进口铁矿石：港口库存", "ore_stocks"),
        ("ferrous", "rebar_futures", "close", "steel_futures"),
        ("ferrous", "rebar_futures_volume", "", "steel_trading"),
        ("ferrous", "x", "ＨＲＢ４００Ｅ 20mm", "steel_price"),
        ("ferrous", "x", "螺纹钢高炉利润", "mill_margin"),
        ("ferrous", "store_sales", "", None),
        ("soybean", "CBOT soybeans", "", "us_price"),
        ("soybean", "soybean_meal", "", "meal_price"),
        ("soybean", "x", "豆一收盘价", "china_price"),
        ("soybean", "diesel", "", None),
    ],
)
def test_series_match_shipped_nodes_in_either_language(graph, name, header, node):
    assert read_graph(SHIPPED[graph]).match(name, header) == node


def test_a_shipped_graph_is_picked_only_if_it_has_the_target():
    assert load_graph(None, specs("scrap", "corn"), "scrap").name == "ferrous"
    assert load_graph(None, specs("大豆", "rebar"), "大豆").name == "soybean"
    assert load_graph(None, specs("diesel", "rebar"), "diesel") is None


def test_a_graph_that_is_asked_for_lends_its_good_to_the_markets():
    series = specs("close", market="dalian") | specs("last", market="chicago") | specs("yuan")
    graph = load_graph("soybean", series, "close")
    assert [graph.place(name).node for name in series] == ["china_price", "us_price", None]


def test_drivers_come_in_the_order_of_the_supply_chain_and_unknown_ones_stay_candidates():
    graph = load_graph(None, specs("yuan", "cars", "rebar", "scrap", "iron ore"), "scrap")
    assert graph.in_chain_order(["yuan", "cars", "rebar", "iron ore"]) == ["iron ore", "rebar", "cars", "yuan"]
    assert [graph.place(name).closeness for name in ("scrap", "rebar", "cars", "yuan")] == [1, 1 / 2, 1 / 3, 0]
    assert graph.place("yuan").candidate
    assert repr(pickle.loads(pickle.dumps(graph))) == repr(graph)


def test_candidates_are_the_series_within_two_edges_upstream(tmp_path):
    chain = [(source, "input to", target, "+") for source, target in ("cb", "ba", "ay", "yd")]
    graph = load_graph(own(tmp_path, *chain, ("y", "substitute for", "e", "+")), specs(*"yabcdef"), "y")
    assert {place.series for place in graph.places if place.candidate} == set("yabe")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030"])
def test_a_graph_saved_by_notepad_reads_the_same(tmp_path, encoding):
    path = own(tmp_path, ("螺纹钢价格", "demand for", "废钢价格", "+"), encoding=encoding)
    assert load_graph(path, specs("废钢价格", "螺纹钢价格"), "废钢价格").place("螺纹钢价格").closeness == 0.5


def test_shuffling_deals_the_same_places_to_other_drivers():
    graph = load_graph(None, specs("scrap", "yuan", "cars", "rebar", "iron ore", "coke"), "scrap")
    shuffled = graph.shuffled(0)
    assert shuffled == graph.shuffled(0)
    assert shuffled.places != graph.places
    assert shuffled.place("scrap") == graph.place("scrap")
    assert sorted(place.series for place in shuffled.places) == sorted(place.series for place in graph.places)


@pytest.mark.parametrize(("sign", "lags", "flags"), [("+", [1, 3], 0), ("-", [1, 3], 1), ("-", [10, 14], 0)])
def test_an_edge_is_flagged_only_if_the_data_contradict_its_sign_at_its_lags(tmp_path, sign, lags, flags):
    market = led_market()
    edges = ("leader", "input to", "price", sign, f"lag_days = {lags}"), ("noise", "stock of", "price", "-")
    history = dataset_of(market, graph=own(tmp_path, *edges))
    table = edge_table(history.graph, history.features, market.index.to_numpy().astype("datetime64[D]"))
    assert table.contradicted.tolist() == [flags, False]
    assert np.isfinite(table.t).all()


@pytest.mark.parametrize(
    ("edge", "head", "words"),
    [
        (("rebra", "input to", "y", "+"), "", r'own\.toml.*"rebra".*rebar'),
        (("rebar", "feeds", "y", "+"), "", r"own\.toml.*input to"),
        (("rebar", "input to", "y", "+", "lag_days = [9, 2]"), "", "smaller number first"),
        (("rebar", "input to", "ore", "+"), "", 'no node for the target "y"'),
        (("rebar", "input to", "y", "+"), "unlisted = keep", r"own\.toml.*line 1"),
    ],
)
def test_a_faulty_graph_is_refused_with_its_cause(tmp_path, edge, head, words):
    with pytest.raises(InputError, match=words):
        load_graph(own(tmp_path, edge, head=head), specs("y", "rebar", "ore"), "y")
