"""Scenarios and views in the app, on a simulated desk."""

import tomllib

import pytest
from desks import Desk


@pytest.mark.slow
def test_a_scenario_is_saved_and_a_view_reaches_the_ledger(client, home, wait):
    desk = Desk(home / "desk")
    desk.update()
    study = client.get("/api/studies").json()[0]["id"]
    assert client.post(f"/api/studies/{study}/what-if", json={"changes": {"leader": "1@x"}}).status_code == 422
    for changes in ({"price": "1"}, {"leader": "-5%@2", "price": None}):
        job = client.post(f"/api/studies/{study}/what-if", json={"changes": changes, "name": "<i>低"})
        assert wait(job)["state"] == "done"
    assert tomllib.loads(desk.study.read_text(encoding="utf-8"))["scenarios"] == {"<i>低": {"leader": "-5%@2"}}
    page = client.get(job.json()["page"]).text
    assert "<svg" in page
    assert "&lt;i&gt;低" in page

    form = {"horizon": ["1", "3"], "view": ["", f"{desk.market.price[desk.today]}"], "reason": "<i>quiet"}
    assert wait(client.post(f"/api/studies/{study}/update", data=form))["state"] == "done"
    assert "&lt;i&gt;quiet" in client.get(f"/studies/{study}/ledger").text
