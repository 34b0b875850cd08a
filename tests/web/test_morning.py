"""A study with many targets in the app, on simulated prices."""

import html
import io
import tomllib
from datetime import UTC, datetime

import pandas as pd
import pytest
from markets import led_market
from yards import GRADES, PRICES, STORED, write_yard

import orecast

TABS = ("", "/outlook", "/what-if", "/data", "/deals", "/ledger", "/settings", "/derived", "/sources", "/schedule")
PLANS = ("buying", "selling", "hedge", "call", "trading", "warnings")


def listing(client):
    return client.get("/api/studies").json()[0]


def text_of(client, address):
    reply = client.get(address)
    assert reply.status_code == 200, (address, reply.text)
    return html.unescape(reply.text)


def open_every_page(client):
    study = listing(client)
    for key in (study["id"], study["targets"]["轻废"]):
        for tab in (*TABS, *(f"/plans/{plan}" for plan in PLANS)):
            text_of(client, f"/studies/{key}{tab}")


def morning(row, **changes):
    quotes = [str(PRICES[name].iloc[row]) for name in GRADES]
    return {"on": str(PRICES.index[row].date()), "series": GRADES, "quote": quotes, "stock_of": GRADES} | changes


def test_every_page_shows_before_the_first_run_and_an_unknown_target_has_none(client, home):
    write_yard(home)
    open_every_page(client)
    assert client.get(f"/studies/{listing(client)['id']}-other/ledger").status_code == 404


@pytest.mark.parametrize("slip", [{"quote": ["100", "1o1", ""]}, {"stock": ["70", "7o", ""]}, {"stock": ["", "-5"]}])
def test_a_mistyped_field_is_refused_by_name_before_the_form_is_left(client, home, slip):
    write_yard(home)
    reply = client.post(f"/api/studies/{listing(client)['id']}/update", data=morning(STORED, **slip))
    assert reply.status_code == 422
    assert reply.json()["detail"].startswith("中废")


def test_targets_are_added_and_taken_away_in_order_and_with_their_own_keys(client, home):
    path = write_yard(home)
    api = f"/api/studies/{listing(client)['id']}"
    text = path.read_text(encoding="utf-8")
    client.patch(api, json={"targets": GRADES[::-1]})
    assert path.read_text(encoding="utf-8") == text
    assert client.patch(api, json={"targets": None}).status_code == 422

    assert client.patch(api, json={"targets": ["中废"]}).status_code == 200
    keys = tomllib.loads(path.read_text(encoding="utf-8"))
    assert (keys["target"], keys.get("targets"), list(keys["buying"]["each"])) == ("中废", None, ["中废"])
    assert '"together"' in text_of(client, f"{api.removeprefix('/api')}/plans/buying")

    assert client.patch(api, json={"targets": GRADES}).status_code == 200
    keys = tomllib.loads(path.read_text(encoding="utf-8"))
    assert (keys.get("target"), keys["targets"]) == (None, ["中废", "重废", "轻废"])


@pytest.mark.slow
def test_the_screen_the_overview_and_the_plans_file_say_the_same(client, home, wait):
    path = write_yard(home)
    key = listing(client)["id"]
    api = f"/api/studies/{key}"
    assert wait(client.post(f"{api}/update"))["state"] == "done"
    form = morning(STORED, stock=["61", "", "58"])
    form["quote"][2] = ""
    assert wait(client.post(f"{api}/update", data=form))["state"] == "done"
    open_every_page(client)

    screen = text_of(client, f"/studies/{key}")
    overview = html.unescape((home / "yard-forecast" / "index.html").read_text(encoding="utf-8"))
    lines = listing(client)["lines"]
    assert "Stock is 189 in all" in lines[0]
    assert any("Out of date" in line and "轻废" in line for line in lines)
    assert all(line in screen and line in overview and line in text_of(client, "/") for line in lines)
    calls = [part.partition("</p>")[0] for part in screen.split('class="morning-call">')[1:]]
    assert len(calls) == 3
    assert all(call in overview for call in calls)
    plan = pd.read_csv(io.BytesIO(client.get(f"/studies/{key}/files/plan.csv").content))
    assert float(lines[0].split()[1]) == pytest.approx(plan[plan.date == plan.date.min()].quantity.sum(), abs=0.5)

    own = f"/api/studies/{listing(client)['targets']['中废']}"
    assert client.get(f"{own}/values?series=中废").json()[0]["value"] == PRICES["中废"].iloc[STORED]
    assert wait(client.post(f"{own}/what-if", json={"changes": {"中废": "+5%"}}))["state"] == "done"
    assert wait(client.post(f"{own}/update", data={"horizon": "5", "view": "880", "stock": "66"}))["state"] == "done"
    assert "Stock is 185 in all" in listing(client)["lines"][0]
    assert orecast.ledger(path, target="中废").view.notna().any()

    slip = morning(STORED + 1, quote=[str(10 * PRICES["重废"].iloc[STORED])])
    assert wait(client.post(f"{api}/update", data=slip))["state"] == "done"
    assert (home / "yard-forecast" / "index.html").read_text(encoding="utf-8").count("Held back") == 1

    orecast.update(path, target="重废", stock=90)
    assert 'id="no-totals"' in text_of(client, f"/studies/{key}")


@pytest.mark.slow
def test_an_export_of_any_one_grade_in_the_watched_folder_updates_the_yard(client, home, wait):
    path = write_yard(home)
    api = f"/api/studies/{listing(client)['id']}"
    wait(client.post(f"{api}/update"))
    (home / "inbox").mkdir()
    client.post(f"{api}/schedule", json={"folder": "inbox"})
    PRICES[["轻废"]].iloc[STORED - 20 : STORED + 1].to_csv(home / "inbox" / "export.csv")
    for _ in range(2):
        client.app.state.scheduler.tick(datetime.now(UTC))
    [job] = client.app.state.jobs.under_way(path)
    assert job.task.files
    wait(client.get(f"/api/jobs/{job.key}"))
    assert orecast.latest(path, target="轻废").issue.origin == PRICES.index[STORED].date()


@pytest.mark.slow
def test_a_yard_shows_its_hedges_and_total_savings_and_offers_only_an_undo_that_works(client, home, wait):
    hedge = "'rebar' = { file = 'rebar.csv' }\n[hedge]\nside = 'buy'\nquantity = 100\nfutures.rebar.lot = 10"
    path = write_yard(home, plans=f"{hedge}\n[outlook]\nbudget = 1e7")
    led_market(STORED + 6).leader.iloc[:STORED].to_csv(home / "rebar.csv")
    study = f"/studies/{listing(client)['id']}"
    assert wait(client.post(f"/api{study}/update"))["state"] == "done"
    screen = text_of(client, study)
    assert screen.count("lots of rebar") == len(GRADES)
    assert "Check the budget" in text_of(client, f"{study}/outlook")
    assert "orecast run" not in text_of(client, f"{study}/report")
    assert 'id="undo"' not in screen + text_of(client, f"{study}/data")
    assert client.post(f"/api{study}/undo").status_code == 422
    assert "did not finish" not in text_of(client, study)

    day = PRICES.iloc[STORED - 1]
    orecast.update_all(path, bought=[(name, 100, day[name] - 6) for name in GRADES[:2]], on=day.name)
    deals = text_of(client, f"{study}/deals")
    assert "+1,200" in deals.partition('id="yard-savings"')[2]
    assert 'id="undo"' in deals
