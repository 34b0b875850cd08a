"""The record of deals in the app, on simulated prices."""

import pytest
from desks import Desk

import orecast


@pytest.mark.slow
def test_deals_are_typed_uploaded_and_mended(client, home, wait):
    desk = Desk(
        home / "desk", keys="[buying]\nuse = 100\nstock = 1000\nmin_stock = 300\nmax_stock = 3000\nmax_purchase = 400"
    )
    desk.update()
    key = client.get("/api/studies").json()[0]["id"]
    api = f"/api/studies/{key}/deals"
    price = desk.market.price[desk.today]
    typed = {"quantity": "250", "price": str(price), "on": f"{desk.today:%Y-%m-%d}"}
    assert client.post(api, data=typed | {"price": "x"}).status_code == 422
    assert client.post(api, data={"side": "sold"}).status_code == 422
    upload = {"files": ("<b>台账.csv", f"日期,数量,单价\n{typed['on']},40,{10 * price}\n".encode("gbk"))}
    job = client.post(api, data=typed, files=upload)
    assert wait(job)["state"] == "done"
    page = client.get(f"/studies/{key}/deals?lang=zh").text
    assert "暂未采用" in page
    assert 'id="savings"' in page
    assert wait(client.post(api, data={"remove": "1"}))["state"] == "done"
    assert [row["status"] for row in client.get(api).json()] == ["taken", "removed"]
    assert orecast.savings(desk.study).quantity.tolist() == [250]
    assert "saved_on_plan" in client.get(f"/studies/{key}/deals/savings.csv").text
