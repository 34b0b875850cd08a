"""Consent, previews and the scheduler, on simulated prices."""

import re
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import pytest
from desks import Desk
from fastapi.testclient import TestClient
from services import serving

import orecast
from orecast.config.study import load_study
from orecast.messages import Message
from orecast.panel.calendars import Calendar
from orecast.web.app import make_app
from orecast.web.scheduler import Scheduler, update_days
from orecast.web.workspace import Workspace

TOKEN = "a-token-long-enough"


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def desk(home):
    return Desk(home / "desk")


@pytest.fixture
def api(home, desk):
    return f"/api/studies/{Workspace.at(home).key(desk.study)}"


def fetching_study(desk, server):
    url = server.table("/price", lambda: desk.market.price[: desk.rows])
    text = desk.study.read_text().replace('file = "price.csv"', f'url = "{url}"')
    return [("files", ("sent.toml", text)), ("files", ("leader.csv", (desk.folder / "leader.csv").read_bytes()))]


def test_an_uploaded_study_fetches_only_what_was_shown_and_agreed(client, wait, desk, server):
    made = client.post("/api/drafts", files=fetching_study(desk, server)).json()
    page = f"/studies/{made['id']}"
    assert "until you agree" in client.get(made["page"]).text
    assert "until you agree" in wait(client.post(f"/api{page}/update"))["text"]
    assert "until you agree" in wait(client.post(f"/api{page}/what-if", json={"changes": {"leader": 5}}))["text"]
    assert f"{server.address}/price" in client.get(f"{page}/sources").text
    assert server.calls == []

    (shown,) = client.get(f"/api{page}/sources").json()
    client.post(f"/api{page}/consent", json={"fingerprints": [shown["fingerprint"]]})
    assert wait(client.post(f"/api{page}/update"))["state"] == "done"
    changed = {"series": {"price": {"url": f"{server.address}/elsewhere"}}}
    assert "until you agree" in wait(client.patch(f"/api{page}?run=true", json=changed))["text"]
    assert [path for path, _ in server.calls] == ["/price"]


def test_an_app_that_others_reach_adds_no_source(home, desk, api, server, tmp_path):
    url = f"{server.address}/price"
    with TestClient(make_app(home, TOKEN), headers={"authorization": f"Bearer {TOKEN}"}) as client:
        replies = [
            client.post("/api/drafts", files=fetching_study(desk, server)),
            client.post(f"{api}/previews", json={"kind": "url", "address": url}),
            client.post(f"{api}/consent", json={"fingerprints": []}),
            client.patch(api, json={"series": {"new": {"url": url}}}),
        ]
        assert ["adds no source" in reply.json()["detail"] for reply in replies] == [True] * 4
        assert client.post(f"{api}/schedule", json={"folder": str(tmp_path)}).status_code == 422
        assert client.post(f"{api}/schedule", json={"at": "7:30", "folder": "desk"}).status_code == 200
    assert server.calls == []
    assert not load_study(desk.study).remotes


def test_a_previewed_series_is_added_or_takes_the_place_of_a_file(client, desk, api, server):
    url = server.table("/market", lambda: desk.market[: desk.rows])
    made = client.post(f"{api}/previews", json={"kind": "url", "address": url}).json()
    assert "240 dates from 2019-01-01" in client.get(made["page"]).text
    for choice in ({"series": 2, "name": "噪声"}, {"series": 1, "name": "leader"}):
        assert client.post(f"{api}/previews/{made['id']}", json=choice).status_code == 200
    series = load_study(desk.study).series
    assert (series["噪声"].url, series["噪声"].column) == (url, "noise")
    assert (series["leader"].url, series["leader"].file, series["leader"].lag_days) == (url, None, 0)
    assert [each["agreed"] for each in client.get(f"{api}/sources").json()] == [True, True]


@pytest.mark.slow
def test_a_series_whose_source_is_removed_keeps_its_history_and_takes_exports(client, wait, desk, api, server):
    url = server.table("/price", lambda: desk.market.price[: desk.rows])
    made = client.post(f"{api}/previews", json={"kind": "url", "address": url}).json()
    client.post(f"{api}/previews/{made['id']}", json={"series": 0, "name": "price"})
    assert wait(client.post(f"{api}/update"))["state"] == "done"
    page = client.get(f"{api.removeprefix('/api')}/sources").text
    assert "Column: price" in page
    removed = re.findall(r"""data-removes='\["series", "price", "(\w+)"\]'""", page)
    client.patch(api, json={"series": {"price": dict.fromkeys(removed)}})
    server.calls.clear()
    export = desk.market.price[desk.rows - 5 : desk.rows + 1].to_csv()
    assert wait(client.post(f"{api}/update", files={"files": ("recent.csv", export)}))["state"] == "done"
    assert orecast.latest(desk.study).issue.origin == desk.market.index[desk.rows].date()
    assert server.calls == []


class Line(list):
    """Stands in for the queue, whose jobs end at once with `state`."""

    state = "done"

    def submit(self, task):
        self.append(task)
        return SimpleNamespace(active=False, state=self.state, failure=self.state == "failed" and Message("web.no_job"))


def schedule(client, api, home, since=None, **keys):
    assert client.post(f"{api}/schedule", json=keys).status_code == 200
    workspace = Workspace.at(home)
    if since:
        with workspace.preferences.changed(api.rpartition("/")[2]) as preferences:
            preferences.done_until = since
    line = Line()
    return Scheduler(workspace, line), line


def test_updates_come_on_open_days_and_make_up_workdays_and_after_sleep(client, home, desk, api):
    desk.configure('timezone = "Asia/Shanghai"')
    desk.edit('"weekdays"', '"shfe"')
    start = datetime.fromisoformat("2024-09-27 00:00+08:00")
    scheduler, line = schedule(client, api, home, start, at="07:30")
    began = []
    for now in (start + timedelta(hours=4 * step) for step in range(6 * 13)):
        scheduler.tick(now)
        began += [f"{now:%m-%d %H}"] * (len(line) - len(began))
    # Sunday the 29th was worked, and the first week of October was a holiday.
    assert began == ["09-27 08", "09-29 08", "09-30 08", "10-08 08", "10-09 08"]

    restarted = Scheduler(Workspace.at(home), line)
    for minute in range(5):
        restarted.tick(datetime(2024, 10, 13, 3, minute, tzinfo=UTC))
    assert len(line) == len(began) + 1
    assert "Next update" in client.get(f"{api[4:]}/schedule").text


def test_a_year_whose_holidays_are_not_known_is_updated_every_day():
    week = [date(2060, 1, day) for day in range(1, 8)]
    assert update_days(Calendar("china-workdays"), week) == week


def test_a_failed_update_is_tried_again_a_few_times(client, home, desk, api):
    desk.configure('timezone = "UTC"')
    start = datetime(2024, 9, 27, tzinfo=UTC)
    scheduler, line = schedule(client, api, home, start, at="00:01")
    line.state = "failed"
    began = []
    for minute in range(150):
        scheduler.tick(start + timedelta(minutes=minute))
        began += [minute] * (len(line) - len(began))
    assert began == [1, 3, 18, 78]


def test_a_watched_folder_gives_each_new_whole_export_once(client, home, desk, api, tmp_path):
    desk.update()
    inbox = tmp_path / "Downloads"
    inbox.mkdir()
    desk.market.price[:100].to_csv(inbox / "old.csv")
    scheduler, line = schedule(client, api, home, folder=f'"{inbox}"')
    (inbox / "payroll.csv").write_text("name,pay\nA,1\n")
    desk.market.noise.rename("rainfall").to_csv(inbox / "weather.csv")
    (desk.market.price * 2).to_csv(inbox / "another grade.csv")
    for rows in (235, 241):
        desk.market.price[230:rows].to_csv(inbox / "export (3).csv")
        scheduler.tick(datetime.now(UTC))
        assert line == []
    for _ in range(4):
        scheduler.tick(datetime.now(UTC))
    (task,) = line
    assert [file.name for file in task.files] == ["export (3).csv"]
    desk.update(files=task.files)
    assert orecast.latest(desk.study).issue.origin == desk.market.index[240].date()
    assert "payroll.csv" in client.get(f"{api[4:]}/schedule").text
    assert len(list(inbox.iterdir())) == 5
