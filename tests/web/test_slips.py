"""A new user's slips in a real browser on a phone, one test for each kind. On simulated prices."""

import io
import tomllib
from datetime import date

import pandas as pd
import pytest
from browsing import PATIENCE, drop, field, fits, go, refused, run
from desks import Desk
from markets import led_market
from services import serving
from yards import GRADES, PRICES, write_yard

import orecast
from orecast.config.study import load_study
from orecast.runner.places import results_folder
from orecast.web.workspace import Workspace

expect = pytest.importorskip("playwright.sync_api").expect
MARKET = led_market(120).round(1)


def open_study(page, served, path, tab=""):
    folder, address = served
    page.goto(f"{address}/studies/{Workspace.at(folder).key(path)}{tab}")


def updated_desk(served, name, **options):
    desk = Desk(served[0] / name, **options)
    desk.update(out=results_folder(desk.study))
    return desk


def upload(page, served, files):
    page.goto(f"{served[1]}/new")
    payloads = [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in files.items()]
    with page.expect_navigation():
        page.set_input_files("[type=file]", payloads)


def row(page, name):
    return page.locator(f".series:has(b:text-is('{name}'))")


@pytest.mark.slow
def test_set_up_is_gone_back_through_and_a_study_is_renamed_deleted_and_restored(page, served):
    folder, address = served
    upload(page, served, {"zinc.csv": MARKET.add_prefix("zinc ").to_csv(), "payroll.csv": "name,pay\nA,1\n"})
    go(page, ".file:has-text('payroll.csv') .remove")
    page.goto(address)
    go(page, ".value:has-text('zinc.csv') .resume")
    expect(page.locator(".file h2")).to_have_text("zinc.csv")
    row(page, "zinc leader").get_by_role("radio").check()
    go(page, "#continue")

    page.go_back()
    expect(page.locator("#chosen")).to_have_text("zinc leader")
    row(page, "zinc price").get_by_role("radio").check()
    go(page, "#continue")
    field(page, "title").fill("Zinc")
    go(page, "#back")
    row(page, "zinc leader").get_by_role("checkbox").check()
    go(page, "#continue")
    expect(field(page, "title")).to_have_value("Zinc")
    page.click(".timing summary >> nth=0")
    field(page, "names", "zinc price").fill("锌")
    field(page, "series", "zinc price", "unit").fill("元/吨")
    go(page, "#save")
    [path] = folder.glob("zinc*/*.toml")
    study = load_study(path)
    assert (study.title, list(study.series), study.series[study.target].unit) == (
        "Zinc",
        ["锌", "zinc leader"],
        "元/吨",
    )

    go(page, "#tab-settings")
    go(page, "#delete")
    assert not path.parent.exists()
    go(page, "#trash .value:has-text('Zinc') button >> nth=0")
    assert load_study(path) == study


def test_a_refusal_stands_at_its_field_and_leaves_the_rest_as_typed(page, served):
    desk = Desk(served[0] / "refusals")
    open_study(page, served, desk.study, "/plans/hedge")
    assert refused(page, "#save") == (["hedge", "quantity"], "Fill this in.")
    field(page, "hedge", "quantity").fill("２,000")
    assert refused(page, "#save")[0] == ["hedge", "futures"]
    assert page.locator("[data-reveals] option").all_inner_texts()[1:] == ["leader"]
    page.select_option("[data-reveals]", label="leader")
    field(page, "hedge", "futures", "leader", "lot").fill("10")
    field(page, "hedge", "confidence").fill("0.95")
    assert refused(page, "#save") == (["hedge", "confidence"], "Enter a percentage of at least 80%.")
    field(page, "hedge", "confidence").fill("90%")
    field(page, "hedge", "horizon").fill("9")
    assert refused(page, "#save")[0] == ["hedge", "horizon"]
    field(page, "hedge", "horizon").fill("3")
    go(page, "#save")
    assert (load_study(desk.study).hedge.quantity, load_study(desk.study).hedge.confidence) == (2000, 0.9)

    go(page, "#tab-settings")
    boxes = page.locator("[data-list*=horizons]")
    boxes.first.fill("")
    boxes.last.fill("2O")
    refused(page, "#save")
    expect(boxes.last).to_have_attribute("aria-invalid", "true")
    boxes.nth(1).fill("")
    boxes.last.fill("2")
    assert refused(page, "#save")[0] == ["horizons"]
    go(page, "#error a")
    expect(field(page, "hedge", "horizon")).to_have_value("3")


def test_a_new_target_is_asked_for_the_figures_that_each_has_of_its_own(page, served):
    (served[0] / "grades").mkdir()
    own = "use = 5\nstock = 70\n"
    plans = "[buying]\nmax_purchase = 20\nmin_stock = 50\nmax_stock = 200\n"
    path = write_yard(
        served[0] / "grades", GRADES[:2], plans + "".join(f"[buying.each.'{n}']\n{own}" for n in GRADES[:2])
    )
    open_study(page, served, path, "/settings")
    page.check("#targets [value=轻废]")
    assert refused(page, "#save")[0] == ["buying", "each", "轻废", "use"]
    field(page, "buying", "each", "轻废", "use").fill("3")
    field(page, "buying", "each", "轻废", "stock").fill("60")
    go(page, "#save")
    assert tomllib.loads(path.read_text(encoding="utf-8"))["buying"]["each"]["轻废"] == {"use": 3, "stock": 60}


@pytest.mark.slow
def test_nothing_typed_or_dropped_is_lost_and_no_quote_is_filed_under_yesterday(page, served):
    desk = updated_desk(served, "kept")
    coming = desk.market.iloc[desk.rows]
    open_study(page, served, desk.study)
    quote = page.locator("[name=quote]").first
    drop(page, "leader.csv", desk.market.leader.iloc[desk.rows - 9 : desk.rows + 1].to_csv())
    drop(page, "payroll.csv", "name,pay\nA,1\n")
    quote.fill("2,23O")
    assert refused(page, "#send")[0] == ["quote", "price"]

    quote.fill(str(coming.price))
    page.evaluate("all('[data-dates]').forEach((input) => (input.value = '2020-01-01'))")
    assert refused(page, "#send")[0] == ["on"]
    assert date.fromisoformat(page.input_value("[name=on]")) > date(2020, 1, 1)
    page.fill("[name=on]", str(coming.name.date()))
    place, text = refused(page, "#send")
    assert (place, text.split()[0]) == (["files"], "payroll.csv")
    page.click(".dropped li:has-text('payroll') button")
    run(page, "#send")
    newest = orecast.values(desk.study).groupby("series").value.first()
    assert newest.to_dict() == {"price": coming.price, "leader": coming.leader}
    expect(quote).to_have_value("")

    go(page, "#tab-settings")
    field(page, "series", "leader", "lag_days").fill("2")
    go(page, "#add")
    with page.expect_navigation():
        drop(page, "more.csv", desk.market[["price", "noise"]].to_csv())
    expect(row(page, "price").get_by_role("checkbox")).to_be_disabled()
    row(page, "noise").get_by_role("checkbox").check()
    go(page, "#continue")
    expect(field(page, "series", "leader", "lag_days")).to_have_value("2")
    go(page, ".restored button")
    expect(field(page, "series", "leader", "lag_days")).to_have_value("0")


@pytest.mark.slow
def test_pages_mark_outdated_advice_and_home_follows_a_job(page, served):
    desk = updated_desk(served, "true", keys="title = 'True now'")
    open_study(page, served, desk.study, "/plans/call")
    go(page, "#save")
    expect(page.locator(".outdated")).to_be_visible()
    page.request.post(f"{page.url.replace('/studies', '/api/studies')}/update")
    page.goto(served[1])
    tile = page.locator("article", has_text="True now")
    expect(tile.locator(".age")).to_contain_text("days old")
    expect(tile.locator("[data-follows]")).to_have_count(0, timeout=PATIENCE)
    expect(tile).not_to_contain_text("Settings changed")
    expect(page.locator("#yard-demo")).to_be_visible()
    open_study(page, served, desk.study)
    expect(page.locator(".outdated")).to_have_count(0)
    assert load_study(desk.study).call


def test_wrong_choices_are_not_offered(page, served):
    wide = MARKET.assign(twin=MARKET.price, **{f"stock {n}": MARKET.noise + n for n in range(3)})
    slipped = MARKET.leader.rename("slipped").mask(MARKET.index == MARKET.index[-1], 1e6)
    dates = "date,x\n21/02/03,5\n22/03/04,6\n23/04/05,8\n"
    upload(page, served, {"wide.csv": wide.join(slipped).to_csv(), "dates.csv": dates})
    assert "no longer used" not in page.content()
    go(page, "button:has-text('The year')")
    expect(row(page, "x")).to_contain_text("2021-02-03")
    row(page, "price").get_by_role("radio").check()
    expect(row(page, "twin").get_by_role("checkbox")).to_be_disabled()
    page.fill("#find", "stock")
    page.click("#suggest")
    page.fill("#find", "")
    expect(page.locator("[type=checkbox]:checked:visible")).to_have_count(3)
    expect(page.locator("#count")).to_have_text("3")

    market = led_market(400)
    desk = Desk(served[0] / "stale", market=market.assign(leader=market.leader.iloc[:150]))
    open_study(page, served, desk.study, "/what-if")
    expect(page.locator("[data-key*=changes]")).to_have_count(1)
    expect(page.locator("#stale")).to_contain_text("leader")


def test_a_derived_series_is_added_changed_and_removed(page, served):
    desk = Desk(served[0] / "derived")
    open_study(page, served, desk.study, "/derived")
    field(page, "name").fill("basis")
    for place, name in enumerate(("price", "leader"), 1):
        field(page, "parts", place, "series").select_option(name)
    field(page, "parts", 2, "weight").fill("-l")
    assert refused(page, "#add")[0] == ["parts", 2, "weight"]
    field(page, "parts", 2, "weight").fill("-1")
    go(page, "#add")
    assert load_study(desk.study).series["basis"].sum == {"price": 1, "leader": -1}
    # This basis foretells the price so well that the leak audit holds it back by a day.
    basis = (desk.market.price - desk.market.leader).iloc[desk.rows - 2]
    assert float(page.inner_text(".derived .last").split()[-1].replace("−", "-")) == pytest.approx(basis)
    page.select_option(".derived select >> nth=0", "ratio")
    go(page, ".derived button >> nth=0")
    assert load_study(desk.study).series["basis"].ratio == ("price", "leader")
    go(page, ".derived .remove")
    assert "basis" not in load_study(desk.study).series


@pytest.mark.slow
def test_every_horizon_the_tabs_and_the_ledger_fit_a_phone_and_a_view_is_withdrawn(page, served):
    desk = Desk(served[0] / "phone")
    desk.edit("[1, 3]", "[1, 2, 3, 4, 5]")
    desk.update(view={5: desk.market.price[desk.today]})
    desk.next_day(out=results_folder(desk.study))
    open_study(page, served, desk.study)
    expect(page.locator(".call")).to_have_count(5)
    assert len({tab.bounding_box()["y"] for tab in page.locator(".tabs a").all()}) == 1
    run(page, ".view button")
    expect(page.locator(".view")).to_have_count(0)
    go(page, "#tab-ledger")
    assert fits(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the ledger").click()
    table = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    assert table["10% quantile"].tolist() == pytest.approx(desk.ledger().q10.tolist())
    assert not [heading for heading in table if "_" in heading]


def test_a_source_is_tried_added_and_its_consent_withdrawn(page, served):
    desk = Desk(served[0] / "sources")
    open_study(page, served, desk.study, "/sources")
    with serving() as server:
        field(page, "address").fill("prices.csv")
        assert refused(page, "#try")[0] == ["address"]
        field(page, "address").fill(server.table("/grades", lambda: PRICES[["重废"]]))
        go(page, "#try")
    go(page, "#preview button")
    expect(page.locator("#consent .badge")).to_have_class("badge good")
    assert list(load_study(desk.study).remotes) == ["重废"]
    go(page, "#agree")
    expect(page.locator("#consent .badge")).to_have_class("badge warning")


def test_a_second_tab_undoes_nothing_that_the_first_has_saved(page, served):
    plan = "[buying]\nuse = 10\nmax_purchase = 30\nstock = 100\nmin_stock = 50\nmax_stock = 200"
    desk = Desk(served[0] / "tabs", keys=plan)
    open_study(page, served, desk.study, "/plans/buying")
    desk.edit("max_stock = 200", "max_stock = 300")
    field(page, "buying", "use").fill("12")
    page.click("#save")
    go(page, ".fault a")
    expect(field(page, "buying", "use")).to_have_value("12")
    go(page, "#save")
    saved = tomllib.loads(desk.study.read_text(encoding="utf-8"))["buying"]
    assert (saved["use"], saved["max_stock"]) == (12, 300)
