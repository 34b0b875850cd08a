"""Saving a study: the whole check, where its refusals stand, and renaming. On simulated prices."""

import re
import tomllib
from datetime import date, time

import pytest
from desks import Desk
from markets import led_market
from yards import GRADES, write_yard

import orecast
from orecast.config.study import load_study
from orecast.messages import InputError
from orecast.report.text import short_names

MILL = {"use": 10, "max_purchase": 30, "stock": 100, "min_stock": 50, "max_stock": 200}
HEDGE = {"side": "buy", "quantity": 100, "futures": {"leader": {"lot": 10}}}
MARCH = {"start": "2020-03-01", "end": "2020-03-05"}
KEY_OR_OPTION = re.compile(r"--|[a-z]_[a-z]|[a-z]\.[a-z]|[\[`≥≤]|e-06")


def address(client):
    return f"/api/studies/{client.get('/api/studies').json()[0]['id']}"


def written(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))


def assert_refused(client, path, keys, place, said, language="en"):
    before = path.read_bytes()
    reply = client.patch(address(client), json=keys, headers={"accept-language": language})
    assert reply.status_code == 422
    assert place in reply.json()["fields"]
    assert said in reply.json()["text"]
    assert not KEY_OR_OPTION.search(reply.json()["detail"].replace(".csv", ""))
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("keys", "place", "said"),
    [
        ({"hedge": HEDGE | {"horizon": 9}}, ["hedge", "horizon"], "forecasts only 3"),
        ({"hedge": HEDGE | {"confidence": 0.5}}, ["hedge", "confidence"], "at least 80%"),
        ({"warnings": {"within": 9}}, ["warnings", "within"], "forecasts only 3"),
        ({"backtest": {"start": "2029-01-01", "end": "2028-01-01"}}, ["backtest", "end"], "before it starts"),
        ({"backtest": {"start": "2019-01-02"}}, ["backtest", "start"], "too little history"),
        ({"horizons": [1, 0]}, ["horizons", 1], "at least 1"),
        ({"horizons": [1], "trading": {"fee": 1, "slippage": 1}}, ["horizons"], "2 steps or more"),
        ({"buying": MILL | {"use": 0}}, ["buying", "use"], "above 0"),
        ({"buying": MILL | {"use": "1O"}}, ["buying", "use"], "a number"),
        ({"buying": MILL | {"use": 40}}, ["buying", "max_purchase"], "“Used each step” comes to 40"),
        ({"buying": MILL | {"min_stock": 300}}, ["buying", "min_stock"], "above the storage limit"),
        (
            {"buying": MILL | {"exceptions": [MARCH, MARCH | {"end": "2020-02-01"}]}},
            ["buying", "exceptions", 1, "end"],
            "Swap",
        ),
        ({"series": {"leader": {"timezone": "Beijing"}}}, ["series", "leader", "timezone"], "Asia/Shanghai"),
        ({"series": {"leader": {"date_format": "%d"}}}, ["series", "leader", "date_format"], "no year"),
        ({"series": {"leader": {"open_interest": "oi"}}}, ["series", "leader", "open_interest"], "no column"),
        ({"series": {"price": {"open_interest": "oi"}}}, ["series", "price", "open_interest"], "no column"),
        ({"names": {"leader": " Price "}}, ["names", "leader"], "another name"),
    ],
)
def test_what_would_fail_every_update_is_refused_at_its_field_in_its_words(client, home, keys, place, said):
    assert_refused(client, Desk(home).study, keys, place, said)


@pytest.mark.parametrize(
    ("keys", "place", "said"),
    [
        ({"together": {"max_purchase": 20}}, ["buying", "together"], "“共用限额 · 单期最大采购量”"),
        ({"together": {"max_stock": 120}}, ["buying", "together", "max_stock"], "安全库存合计 150"),
        ({"each": {"中废": {"yield": 94}}}, ["buying", "each", "中废", "yield"], "不大于 100%"),
        ({"stock": -1}, ["buying", "stock"], "不小于 0"),
    ],
)
def test_a_yard_s_limits_are_checked_together_before_they_are_saved(client, home, keys, place, said):
    assert_refused(client, write_yard(home), {"buying": keys}, place, said, "zh")


def test_a_share_that_is_written_as_a_percentage_gets_a_hint(home):
    path = write_yard(home)
    path.write_text(path.read_text(encoding="utf-8").replace("0.95", "94"), encoding="utf-8")
    with pytest.raises(InputError, match=r"0\.94 for 94%"):
        load_study(path)


def test_a_study_with_two_faults_is_mended_one_page_at_a_time(client, home):
    Desk(home, keys="warnings.within = 9\n[hedge]\nside = 'buy'\nquantity = 1\nhorizon = 9\nfutures.leader.lot = 1")
    assert client.patch(address(client), json={"hedge": {"horizon": 8}}).status_code == 422
    assert client.patch(address(client), json={"hedge": {"horizon": 3}}).status_code == 200
    assert client.patch(address(client), json={"warnings": {"within": 3}}).status_code == 200


def test_a_short_file_makes_no_study_and_keeps_its_upload(client, home):
    draft = client.post("/api/drafts", files={"files": ("a.csv", led_market(15).to_csv())}).json()
    refusal = client.post(f"/api/drafts/{draft['id']}/study", json={"target": "a.csv/0"}).json()
    assert ["target"] in refusal["fields"]
    assert [path.name for path in home.iterdir()] == [".uploads"]
    assert draft["page"] in client.get("/").text


def test_dates_and_times_stay_as_toml_has_them(client, home):
    path = Desk(home, keys="cutoff = 20:00:00\nbacktest.start = 2019-09-02").study
    keys = {"cutoff": "20:00", "backtest": {"start": "2019-09-02", "end": "2019-11-01"}}
    assert client.patch(address(client), json=keys | {"series": {"price": {"released": "17:00"}}}).is_success
    assert written(path)["backtest"] == {"start": date(2019, 9, 2), "end": date(2019, 11, 1)}
    assert written(path)["cutoff"] == time(20)


@pytest.mark.parametrize("layout", ["tables", "inline"])
def test_a_new_name_is_written_wherever_the_study_has_the_old(client, home, layout):
    path, (first, second) = (
        (Desk(home).study, ("price", "leader")) if layout == "tables" else (write_yard(home), GRADES[:2])
    )
    keys = {
        "series": {"gap": {"sum": {first: 1, second: -1}}, "share": {"ratio": [first, second]}},
        "hedge": HEDGE | {"futures": {second: {"lot": 10}}},
        "scenarios": {"low": {second: "-5%"}},
    }
    assert client.patch(address(client), json=keys).is_success
    before = repr(load_study(path).model_dump(exclude={"series": {"__all__": {"file", "column"}}}))
    assert client.patch(address(client), json={"names": {first: "甲.1", second: 'b "2"'}}).is_success
    after = repr(load_study(path).model_dump(exclude={"series": {"__all__": {"file", "column"}}}))
    assert after == before.replace(f"'{second}'", """'b "2"'""").replace(f"'{first}'", "'甲.1'")


def test_a_study_whose_tables_are_scattered_is_renamed_and_pruned_with_its_comments(client, home):
    path = Desk(
        home, keys="[hedge]\nside = 'buy'\nquantity = 1\nfutures.leader.lot = 1\nfutures.leader.margin = 0.2"
    ).study
    rest = "[warnings]\nmove = 1\n[series.a]\nsum.leader = 1  # the leader's\n[call]\n[series.b]\nsum.price = 1\n"
    path.write_text(before := path.read_text() + rest)
    assert client.patch(address(client), json={"names": {"leader": "x"}}).is_success
    assert path.read_text() == before.replace(".leader", '."x"')
    assert client.patch(address(client), json={"series": {"a": None, "b": None}}).is_success
    assert list(written(path)["series"]) == ["price", "x"]


@pytest.mark.slow
def test_renamed_series_keep_their_typed_values_lots_and_ledger_through_a_change_of_targets(client, home):
    desk = Desk(home, keys="[hedge]\nside = 'buy'\nquantity = 100\nfutures.leader.lot = 10")
    desk.edit('column = "leader"\n', "")
    desk.update()
    tomorrow = desk.market.iloc[desk.rows]
    desk.update(quote={"price": tomorrow.price, "leader": tomorrow.leader}, on=tomorrow.name, held={"leader": 3})
    before = desk.ledger()

    assert client.patch(address(client), json={"names": {"price": "废钢", "leader": "螺纹"}}).is_success
    assert orecast.values(desk.study, series="螺纹").value[0] == tomorrow.leader
    today = desk.update()
    assert (today.issued, today.briefing.lots) == (False, {"螺纹": 3})
    assert desk.ledger().forecast.tolist() == before.forecast.tolist()
    assert orecast.show(desk.study, tomorrow.name).reproduced

    keys = {"targets": ["废钢", "螺纹"], "names": {"废钢": "重废"}, "hedge": None}
    assert client.patch(address(client), json=keys).is_success
    orecast.update_all(desk.study)
    assert desk.ledger(target="重废").origin.tolist() == before.origin.tolist()
    assert orecast.values(desk.study, series="螺纹", target="螺纹").value[0] == tomorrow.leader


def test_a_study_that_shares_its_folder_is_deleted_and_restored_without_touching_the_other(client, home):
    desk = Desk(home / "desk")
    (desk.folder / "study.b.toml").write_bytes(desk.study.read_bytes())
    for name in ("study.orecast.db", "study.b.orecast.db"):
        (desk.folder / name).touch()
    before = set(desk.folder.iterdir())
    key = next(each["id"] for each in client.get("/api/studies").json() if each["file"] == "desk/study.toml")
    client.post(f"/api/studies/{key}/schedule", json={"at": "07:30"})
    client.delete(f"/api/studies/{key}")
    assert before - set(desk.folder.iterdir()) == {desk.study, desk.store}

    restore = f"/api/trash/{client.get('/api/trash').json()[0]['id']}/restore"
    desk.study.write_text("target = 'another'")
    assert "in the way" in client.post(restore).json()["detail"]
    desk.study.unlink()
    assert client.post(restore).json()["id"] == key
    assert set(desk.folder.iterdir()) == before
    assert "07:30" in client.get(f"/studies/{key}/schedule").text


def test_long_names_lose_the_parts_in_which_they_agree():
    names = [f"废钢：厚度≥6mm：{grade}：市场价：江阴：不含税（日）" for grade in ("重废", "中废")] + ["Rebar: Shanghai"]
    assert list(short_names(names).values()) == ["废钢…重废…", "废钢…中废…", "Rebar: Shanghai"]


def test_a_new_target_takes_over_the_data_but_not_the_deals_or_stock_of_the_old(client, home):
    desk = Desk(home, rows=120, keys="[buying]\n" + "\n".join(f"{key} = {value}" for key, value in MILL.items()))
    tomorrow = desk.market.iloc[desk.rows]
    quotes = {"price": tomorrow.price, "leader": tomorrow.leader}
    desk.update()
    desk.update(quote=quotes, on=tomorrow.name, stock=120, bought=[(20, tomorrow.price)])
    before = desk.ledger()

    assert client.patch(address(client), json={"targets": ["leader"]}).is_success
    assert "Update once" in client.patch(address(client), json={"series": {"price": None}}).json()["text"]
    assert not desk.update().briefing.stocks
    assert orecast.deals(desk.study).empty
    assert {name: orecast.values(desk.study, series=name).value[0] for name in quotes} == quotes

    assert client.patch(address(client), json={"targets": ["price"]}).is_success
    assert desk.update().briefing.stocks["buying"].stock == 120
    assert orecast.deals(desk.study).quantity.tolist() == [20]
    assert desk.ledger().origin.tolist() == before.origin.tolist()


def test_a_what_if_that_looks_like_a_new_price_is_asked_for_its_sign(client, home):
    desk = Desk(home, rows=120)
    level = desk.market.leader[desk.today] - 7
    for typed in (f"{level:.1f}", f"{level:.1f} @ 3"):
        reply = client.post(f"{address(client)}/what-if", json={"changes": {"leader": typed}}).json()
        assert (reply["fields"], "-7 takes it to" in reply["text"]) == ([["changes", "leader"]], True)
    for typed in (f"+{level:.1f}", "7", "90%"):
        assert client.post(f"{address(client)}/what-if", json={"changes": {"leader": typed}}).is_success
