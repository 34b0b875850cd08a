import html
import mimetypes
import tomllib
from datetime import date

import numpy as np
import pandas as pd
import pytest
from desks import Desk
from fastapi.testclient import TestClient
from markets import led_market

import orecast
from orecast.panel.calendars import Calendar
from orecast.runner.places import results_folder
from orecast.web.app import make_app


def study_address(client):
    return f"/api/studies/{client.get('/api/studies').json()[0]['id']}"


def month(date_of):
    return "".join(f"{date_of(day)},{70 + day * day % 7 // 2}\n" for day in range(1, 31))


def upload(client, name, text):
    return f"/api/drafts/{client.post('/api/drafts', files={'files': (name, text.encode())}).json()['id']}"


def test_an_empty_home_offers_the_demo_in_the_browsers_language_until_another_is_chosen(client):
    assert "Run the demo" in client.get("/").text
    assert "运行演示" in client.get("/", headers={"accept-language": "pt-BR,zh-CN;q=0.8,en;q=0.5"}).text
    client.get("/?lang=zh")
    assert "运行演示" in client.get("/", headers={"accept-language": "en"}).text


def test_the_demo_is_an_ordinary_study_whose_every_page_shows(client, home):
    client.post(f"/api/jobs/{client.post('/api/demos/scrap').json()['id']}/cancel")
    assert (home / "scrap-demo" / "scrap-demo.toml").exists()
    for tab in (
        "",
        "/settings",
        "/plans/buying",
        "/plans/selling",
        "/plans/hedge",
        "/plans/trading",
        "/what-if",
        "/outlook",
        "/ledger",
    ):
        assert "Simulated data" in client.get(study_address(client).removeprefix("/api") + tab).text


@pytest.mark.slow
def test_an_outlook_is_asked_for_and_shown_with_its_chart_and_file(client, home, wait):
    Desk(home)
    address = study_address(client)
    pages = address.removeprefix("/api")
    assert client.get(f"{pages}/outlook.svg").status_code == 404
    assert wait(client.patch(f"{address}?run=true", json={"outlook": {"budget": 1000}}))["state"] == "done"
    assert "forecast to average" in client.get(pages).text
    assert "Chance over budget" in client.get(f"{pages}/outlook").text
    assert "Budget" in client.get(f"{pages}/outlook.svg").text
    assert "quarter,2020-01-01,2020-03-31" in client.get(f"{pages}/files/outlook.csv").text


def test_the_endpoints_are_in_openapi_and_its_page_loads_nothing_from_elsewhere(client):
    assert "/api/studies/{study}/update" in client.get("/openapi.json").json()["paths"]
    page = client.get("/docs").text
    assert "/api/jobs/{job}/cancel" in page
    assert "://" not in page


def test_an_edit_keeps_the_comments_and_other_keys_of_a_study_saved_by_hand(client, home):
    desk = Desk(home, keys="seed = 7  # 不要改\nbacktest.refit_every = 50")
    desk.study.write_bytes(desk.study.read_text(encoding="utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    keys = {
        "title": '"\x1b]',
        "calendar": None,
        "backtest": {"start": "2019-09-02"},
        "series": {"leader": {"lag_days": 1}},
    }
    assert client.patch(study_address(client), json=keys).status_code == 200
    text = desk.study.read_text(encoding="utf-8")
    written = tomllib.loads(text)
    assert "seed = 7  # 不要改" in text
    assert "calendar" not in written
    assert written["title"] == keys["title"]
    assert written["backtest"] == {"refit_every": 50, "start": date(2019, 9, 2)}
    assert written["series"]["leader"] == {"file": "leader.csv", "column": "leader", "lag_days": 1}


def test_removing_a_table_keeps_the_comment_above_the_next(client, home):
    desk = Desk(home, keys="[warnings]\nabove = 5\n\n# From the mill.")
    client.patch(study_address(client), json={"warnings": None})
    text = desk.study.read_text(encoding="utf-8")
    assert "# From the mill.\n[series.price]" in text
    assert "above" not in text


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"cutoff": "08:00"}, "“price” is released"),
        ({"timezone": "Asia/Shanghia"}, "Asia/Shanghai"),
        ({"buying": {"use": 1}}, "Buying · Stock now"),
        (
            {"series": {"spread": {"ratio": ["price", "leader"]}, "leader": None}},
            "“spread” is worked out",
        ),
    ],
)
def test_a_bad_edit_is_explained_and_changes_nothing(client, home, keys, named):
    before = Desk(home).study.read_bytes()
    assert named in client.patch(study_address(client), json=keys).json()["detail"]
    assert (home / "study.toml").read_bytes() == before


def test_timing_that_the_user_changes_is_no_longer_a_guess(client, home):
    study, address = Desk(home).study, study_address(client)

    def edited(**keys):
        assert client.patch(address, json={"series": {"leader": keys}}).status_code == 200
        return tomllib.loads(study.read_text(encoding="utf-8"))["series"]["leader"].get("proposed")

    edited(released="15:00", timezone="UTC")
    assert edited(proposed=["released", "timezone"]) == ["released", "timezone"]
    assert "was guessed" in client.get(address.removeprefix("/api") + "/settings").text
    assert edited(released="16:00", timezone="UTC") == ["timezone"]
    assert edited(timezone="Asia/Tokyo") is None


def test_a_broken_study_is_listed_with_its_fault_and_other_toml_is_not(client, home):
    (home / "broken.toml").write_text('target = "p\n')
    (home / "other.toml").write_text("colour = 1\n")
    [study] = client.get("/api/studies").json()
    assert "line 1" in study["trouble"]
    assert "line 1" in client.get("/").text


@pytest.mark.parametrize(
    ("text", "answer", "last"),
    [
        (
            "date;p\n" + "".join(f"2024-01-{day:02};1,{350 + day % 5 * day}\n" for day in range(1, 31)),
            {"decimal": ","},
            "1.35",
        ),
        (f"date,p\n{month('2024-01-{:02}'.format)}2024-01-30,77\n", {"repeated": "last"}, "77"),
        (f"date,p\n{month(lambda day: 1704124800 + 86400 * day)}", {"timezone": "Asia/Shanghai"}, "72"),
    ],
)
def test_an_ambiguous_file_is_settled_by_one_answer_which_the_study_keeps(client, home, text, answer, last):
    draft = upload(client, "a.csv", text)
    assert "notice question" in client.get(draft.removeprefix("/api")).text
    client.post(f"{draft}/reading", json={"file": "a.csv", **answer})
    page = client.get(draft.removeprefix("/api")).text
    assert "notice question" not in page
    assert f">{last}<" in page
    client.post(f"{draft}/study", json={"target": "a.csv/0"})
    assert tomllib.loads((home / "p" / "p.toml").read_text())["series"]["p"].items() >= answer.items()


@pytest.mark.parametrize("kind", ["parquet", "feather"])
def test_parquet_and_feather_can_be_uploaded(client, tmp_path, kind):
    frame = pd.DataFrame({"date": pd.bdate_range("2024-01-02", periods=3), "zinc": [1, 2, 77]})
    getattr(frame, f"to_{kind}")(tmp_path / "saved")
    draft = client.post("/api/drafts", files={"files": (f"a.{kind}", (tmp_path / "saved").read_bytes())}).json()
    assert ">77<" in client.get(f"/drafts/{draft['id']}").text


def test_a_slip_and_a_column_from_the_future_are_pointed_out_as_text(client):
    market = led_market(120).round(1).rename(columns={"noise": "<b>x</b>"})
    market["copy"] = market.price.shift(-1)
    market.iloc[80, 1] *= 10
    draft = upload(client, "a.csv", market.to_csv())
    problems = {series["name"]: series["problems"] for series in client.get(draft).json()[0]["series"]}
    assert f"{market.index[80]:%Y-%m-%d}" in problems["leader"][0]
    assert not problems["price"]
    assert "later rows" in client.get(f"{draft}/objections", params={"target": "a.csv/0"}).json()["a.csv/3"]
    page = client.get(draft.removeprefix("/api")).text
    assert html.escape("<b>x</b>") in page
    assert "<b>x</b>" not in page


def test_adding_a_driver_overwrites_no_file_and_no_series(client, home):
    first, second = (led_market(60, seed).to_csv() for seed in (0, 1))
    study = client.post(f"{upload(client, 'a.csv', first)}/study", json={"target": "a.csv/0"}).json()["id"]
    client.post(f"{upload(client, 'a.csv', second)}/into/{study}", json={"drivers": ["a.csv/0"]})
    series = tomllib.loads((home / "price" / "price.toml").read_text())["series"]
    assert [(home / "price" / table["file"]).read_bytes().decode() for table in series.values()] == [first, second]


def test_a_file_that_is_renamed_to_fit_takes_no_other_uploads_name(client, home):
    texts = [led_market(60, seed).to_csv() for seed in range(3)]
    study = client.post(f"{upload(client, 'a.csv', texts[0])}/study", json={"target": "a.csv/0"}).json()["id"]
    draft = upload(client, "a.csv", texts[1])
    client.post(f"{draft}/files", files={"files": ("a (2).csv", texts[2].encode())})
    client.post(f"{draft}/into/{study}", json={"drivers": ["a.csv/0", "a (2).csv/0"]})
    series = tomllib.loads((home / "price" / "price.toml").read_text())["series"]
    assert [(home / "price" / table["file"]).read_bytes().decode() for table in series.values()] == texts


def test_the_script_is_served_as_one_though_the_system_calls_it_plain_text(home):
    mimetypes.add_type("text/plain", ".js")
    with TestClient(make_app(home), base_url="http://localhost") as client:
        assert client.get("/static/app.js").headers["content-type"].startswith("text/javascript")


def test_a_lost_worker_is_a_message_and_the_next_run_gives_what_python_gives(client, home, wait):
    desk, twin = Desk(home), Desk(home.parent / "twin")
    address = study_address(client)
    job = client.post(f"{address}/update")
    wait(job, ["running"])
    client.app.state.jobs.worker.kill()
    assert wait(job)["state"] == "failed"
    assert "stopped without warning" in client.get(job.json()["page"]).text
    assert "did not finish" in client.get("/").text

    assert wait(client.post(f"{address}/update"))["state"] == "done"
    assert desk.ledger().forecast.tolist() == twin.update().briefing.forecast.forecast.tolist()
    mistyped = client.post(f"{address}/update", data={"quote": "about 5", "on": str(desk.today.date())})
    assert (mistyped.status_code, "about 5" in mistyped.json()["detail"]) == (422, True)
    refused = wait(client.post(f"{address}/update", data={"quote": "5", "on": "1999-01-04"}))
    assert (refused["state"], "1999-01-04" in refused["text"]) == ("failed", True)

    # After a restart, and an update made elsewhere, the page shows the newest forecast.
    desk.next_day()
    with TestClient(make_app(home), base_url="http://localhost") as again:
        assert html.escape(orecast.latest(desk.study).lines[1]) in again.get(address.removeprefix("/api")).text
        assert again.get(job.json()["page"]).status_code == 200


def test_an_update_made_outside_the_app_shows_with_its_chart(client, home):
    desk = Desk(home)
    orecast.update(desk.study, out=results_folder(desk.study))
    page = study_address(client).removeprefix("/api")
    assert f"{page}/chart.svg" in client.get(page).text
    assert client.get(f"{page}/chart.svg").text.startswith("<svg")


def test_the_set_up_marks_rolls_and_proposes_the_market_s_hours_until_the_user_states_them(client, home):
    days = np.arange(np.datetime64("2022-01-01"), np.datetime64("2024-01-01"))
    days = days[Calendar("china-exchange").is_open(days)]
    rows = np.arange(len(days))
    close = 3000 + np.random.default_rng(0).normal(0, 10, len(days)).cumsum().round()
    frame = pd.DataFrame({"date": days, "close": close, "hold": 100_000 - 600 * (rows % 100)})
    draft = upload(client, "meal.csv", frame.to_csv(index=False))
    assert "rolls are marked where the open interest" in client.get(draft.removeprefix("/api")).text
    assert client.post(f"{draft}/study", json={"target": "meal.csv/0", "timezone": "Europe/Paris"}).is_success
    client.patch(study_address(client), json={"series": {"meal": {"released": "15:05", "timezone": "Asia/Shanghai"}}})
    written = tomllib.loads((home / "meal" / "meal.toml").read_text(encoding="utf-8"))
    assert (written["timezone"], written["cutoff"]) == ("Asia/Shanghai", "08:00")
    assert written["series"]["meal"]["open_interest"] == "hold"
    assert written["series"]["meal"]["proposed"] == ["timezone"]
