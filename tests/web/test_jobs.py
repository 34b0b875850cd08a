"""What jobs do beyond the page, and what is said of those that are stopped. On simulated prices."""

import html
import json
from pathlib import Path
from threading import Event, Timer

import pytest
from desks import Desk
from fastapi.testclient import TestClient
from services import serving

import orecast
from orecast.runner.places import results_folder
from orecast.web import jobs
from orecast.web.app import make_app
from orecast.web.tasks import Update


def study_page(client):
    return f"/studies/{client.get('/api/studies').json()[0]['id']}"


@pytest.mark.slow
def test_a_warning_that_is_set_in_the_app_reaches_the_webhook(client, home, wait, monkeypatch):
    desk = Desk(home)
    level = round(desk.market.price[desk.today] + 1)
    with serving() as server:
        server.routes["/hook"] = lambda _: {"errcode": 0}
        monkeypatch.setenv("ORECAST_WEBHOOK", f"{server.address}/hook")
        job = client.patch(f"/api{study_page(client)}?run=true", json={"warnings": {"above": [level], "chance": 0.05}})
        assert wait(job)["state"] == "done"
    [(_, posted)] = server.calls
    [warning] = [text for text in client.get("/api/studies").json()[0]["warnings"] if f"{level:,}" in text]
    assert warning in json.dumps(posted, ensure_ascii=False)


@pytest.mark.slow
def test_a_result_that_is_open_elsewhere_is_named_and_stops_no_forecast(client, home, monkeypatch):
    desk = Desk(home)
    workspace = client.app.state.workspace
    table = results_folder(desk.study) / "forecast.csv"
    replace = Path.replace

    def as_windows_does(staged, place):
        if place == table:
            raise PermissionError(13, "The file is being used by another process")
        return replace(staged, place)

    def update():
        # The worker's own function, but in this process, where the file can be held.
        with jobs.use_app_wording():
            assert jobs._outcome(Update(desk.study), workspace, [].append)[0] == "done"
        return html.unescape(client.get(study_page(client)).text)

    update()
    before = table.read_bytes()
    desk.rows += 1
    desk.export()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_windows_does)
        page = update()
    assert "forecast.csv is open in another program" in page
    assert table.read_bytes() == before
    assert orecast.latest(desk.study).issue.origin == desk.today.date()
    assert "open in another program" not in update()
    assert table.read_bytes() != before


@pytest.fixture
def running(client, home, monkeypatch):
    """A job that has begun, and whose worker is never asked."""
    queue = client.app.state.jobs
    monkeypatch.setattr(queue, "_see_through", lambda job: None)
    desk = Desk(home)
    job = queue.submit(Update(desk.study))
    job.state = "running"
    job.updates_before = 0
    queue.submit(Update(desk.study))
    return desk, f"/jobs/{job.key}"


def test_a_second_run_shows_the_first_and_both_outlive_a_restart(client, home, running):
    _, first = running
    second = f"/jobs/{client.app.state.jobs.under_way()[1].key}"
    assert all(job in client.get(page).text for job in (first, second) for page in ("/", second))
    with TestClient(make_app(home), base_url="http://localhost") as again:
        assert all("nothing of it was stored" in again.get(job).text for job in (first, second))


def test_a_job_that_has_issued_its_forecast_is_never_called_cancelled(client, home, running):
    desk, job = running
    desk.update()
    client.post(f"/api{job}/cancel")
    assert client.get(f"/api{job}").json()["state"] == "running"
    with TestClient(make_app(home), base_url="http://localhost") as again:
        assert "so they stand" in again.get(job).text


@pytest.mark.slow
def test_the_forecast_is_shown_before_its_report_and_a_download_waits_for_that(client, home, wait, monkeypatch):
    desk = Desk(home)
    page = study_page(client)
    released = Event()
    with serving() as server:
        assert wait(client.post(f"/api{page}/update"))["showings"] == 0
        # The chat is told between the first screen and the report, so a slow one holds the job there.
        server.routes["/hook"] = lambda _: released.wait(60) and {"errcode": 0}
        monkeypatch.setenv("ORECAST_WEBHOOK", f"{server.address}/hook")
        client.app.state.jobs.worker.kill()
        client.app.state.jobs.worker.join()
        desk.rows += 1
        desk.export()
        job = client.post(f"/api{page}/update").json()["id"]
        while not (found := client.get(f"/api/jobs/{job}?wait=5&until=shown").json())["showings"]:
            assert found["state"] in ("waiting", "running")
        assert found["state"] == "running"
        today = str(desk.today.date())
        assert f"{today} report.html" in client.get(page).text
        assert f"ensemble,{today}," not in (results_folder(desk.study) / "forecast.csv").read_text(encoding="utf-8")
        Timer(0.2, released.set).start()
        assert f"ensemble,{today}," in client.get(f"{page}/files/forecast.csv").text
