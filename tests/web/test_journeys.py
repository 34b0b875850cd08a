"""Both days in a real browser, on simulated prices."""

import tomllib

import pytest
from browsing import PATIENCE, drop, field, go, refused, run
from desks import Desk
from markets import led_market
from yards import GRADES, PRICES, STORED, write_yard

import orecast
from orecast.messages import translate, use_language

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<b>x</b><img src=x>"
MARKET = led_market(243).round(1).rename(columns={"price": "废钢", "noise": MARKUP})


def first_day(page, exports, title):
    MARKET.iloc[:240].to_excel(exports / "价格.xlsx")
    (exports / "dates.csv").write_text("date,stocks\n01/02/2019,5\n03/04/2019,6\n05/06/2019,8\n")
    go(page, ".bar [href='/new']")
    with page.expect_navigation():
        page.set_input_files("[type=file]", [exports / "价格.xlsx", exports / "dates.csv"])
    page.locator(".series", has_text="废钢").get_by_role("radio").check()
    go(page, f"button:has-text('{translate('web.day_first')}')")
    expect(page.locator(".series", has_text="stocks")).to_contain_text("2019-06-05")
    expect(page.locator(".series svg")).to_have_count(4)
    expect(page.locator("#chosen")).to_have_text("废钢")
    page.click("#suggest")
    expect(page.locator("#count")).to_have_text("2")
    go(page, "#continue")

    field(page, "title").fill(title)
    field(page, "cutoff").fill("20:00")
    page.locator("[data-list*=horizons]").first.fill("3")
    page.click("#advanced summary")
    page.check("[value=ridge]")
    release = page.locator("[data-target] [type=time]")
    assert refused(page, "#run")[0] == ["series", "废钢", "released"]
    release.fill("17:00")
    page.get_by_role("button", name=translate("web.copy_timing")).click()
    go(page, "#run")
    page.click("#cancel")
    expect(page.locator("#cancelled")).to_be_visible()
    go(page, "#tab-today")
    run(page, "#send")

    with page.expect_download() as download:
        page.get_by_role("link", name=translate("web.file_report_xlsx")).click()
    assert download.value.path().read_bytes().startswith(b"PK")
    page.click("#report")
    expect(page.locator("h1")).to_have_text(title)
    expect(page.locator(".kicker")).to_contain_text(translate("report.kicker"))
    go(page, "#back")


def second_day(page):
    drop(page, "export (7).csv", MARKET.iloc[200:241].to_csv())
    expect(page.locator(".dropped")).to_contain_text("export (7).csv")
    run(page, "#send")
    expect(page.locator(".last")).to_contain_text(f"{MARKET.index[240]:%Y-%m-%d}")

    plan = {"use": 100, "max_purchase": 300, "stock": 1000, "min_stock": 500, "max_stock": 2000}
    sale = {"arrivals": 40, "max_sale": 120, "stock": 300, "min_stock": 100, "max_stock": 700}
    for name, keys in {"buying": plan, "selling": sale, "hedge": {"quantity": 2000}, "warnings": {}}.items():
        go(page, "#tab-plans")
        go(page, f"#plan-{name}")
        for key, value in keys.items():
            field(page, name, key).fill(str(value))
        if name == "hedge":
            page.select_option("[data-reveals]", label="leader")
            field(page, "hedge", "futures", "leader", "lot").fill("10")
            field(page, "hedge", "futures", "leader", "margin").fill("13")
        if name == "warnings":
            page.locator("[data-list*=above]").first.fill(str(MARKET["废钢"].iloc[241] + 1))
            page.uncheck("[value=volatility]")
        go(page, f"button:text-is('{translate('web.save')}')")

    page.locator("[name=quote]").first.fill(f"{MARKET['废钢'].iloc[241]:,}")
    page.fill("[name=on]", f"{MARKET.index[241]:%Y-%m-%d}")
    page.fill("[name=stock]", "640")
    run(page, "#send")
    expect(page.locator("#update")).to_contain_text(
        translate("web.stock_used", stock=640, date=MARKET.index[241].date())
    )
    expect(page.locator(".card.action p")).to_have_count(3)

    go(page, "#tab-what_if")
    field(page, "changes", "leader").fill("+2%")
    run(page, "#run")
    expect(page.locator("#answer .lead")).to_contain_text("leader +")
    go(page, "#tab-ledger")
    expect(page.locator("#ledger tbody tr")).to_have_count(3)


@pytest.mark.parametrize(("language", "locale", "width"), [("en", "en-GB", 1280), ("zh", "zh-CN", 375)])
def test_both_days_with_no_console_error_and_no_outside_request(served, browser, tmp_path, language, locale, width):
    (folder, address), errors, requests = served, [], []
    page = browser.new_page(locale=locale, timezone_id="Asia/Shanghai", viewport={"width": width, "height": 800})
    page.set_default_timeout(PATIENCE / 4)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    title = f"{language} {MARKUP}"
    with use_language(language):
        page.goto(address)
        first_day(page, tmp_path, title)
        second_day(page)
        page.click(".brand")
        expect(page.locator("article", has_text=title).locator(".card.warning")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.click("#language")
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN" if language == "en" else "en")
    # The browser logs the one refusal that was asked for.
    assert ["422" in str(error) for error in errors] == [True]
    assert [url for url in requests if not url.startswith((address, "data:"))] == []

    written = {path: tomllib.loads(path.read_text(encoding="utf-8")) for path in folder.glob("*/*.toml")}
    [(path, keys)] = [(path, keys) for path, keys in written.items() if keys["title"] == title]
    assert (keys["timezone"], keys["cutoff"], keys["series"]["废钢"]["released"]) == ("Asia/Shanghai", "20:00", "17:00")
    assert keys["series"]["leader"]["released"] == "17:00"
    assert keys["hedge"] == {"side": "buy", "quantity": 2000, "futures": {"leader": {"lot": 10, "margin": 0.13}}}
    assert keys["warnings"]["off"] == ["volatility"]
    assert orecast.ledger(path)["last"].tolist() == MARKET["废钢"].iloc[239:242].tolist()


def test_a_slip_is_held_accepted_undone_edited_and_removed(served, browser):
    folder, address = served
    desk = Desk(folder / "slips")
    desk.update()
    page = browser.new_page(locale="en")
    page.goto(address)
    go(page, "a:text-is('price')")

    def press(button):
        go(page, button)
        page.wait_for_selector("#report", timeout=PATIENCE)

    def last():
        return orecast.latest(desk.study).forecast["last"][0]

    page.fill("[name=quote] >> nth=0", "8335")
    page.fill("[name=on]", "2019-12-03")
    press("#send")
    expect(page.locator(".notice").first).to_contain_text('Held back: "price" is 8,335 on 2019-12-03')
    go(page, "#tab-data")
    expect(page.locator(".value .badge")).to_have_text("Held back")
    go(page, "#tab-today")
    press(".accept button")
    assert last() == 8335

    page.on("dialog", lambda dialog: dialog.accept())
    go(page, "#tab-data")
    press("#undo")
    go(page, "#tab-data")
    row = ".value[data-date='2019-12-03']"
    page.fill(f"{row} [name=quote] >> nth=0", "1003")
    press(f"{row} button >> nth=0")
    assert last() == 1003
    go(page, "#tab-data")
    press(f"{row} .remove")
    assert last() == desk.market.price[desk.today]
    go(page, "#tab-ledger")
    expect(page.locator("#ledger")).to_contain_text("Withdrawn")
    expect(page.locator("#ledger s").first).to_be_visible()


def type_morning(page, row, stock):
    page.fill("[name=on]", str(PRICES.index[row].date()))
    for place, name in enumerate(GRADES):
        page.locator("[name=quote]").nth(place).fill(str(PRICES[name].iloc[row]))
        page.locator("[name=stock]").nth(place).fill(str(stock + place))


@pytest.mark.slow
def test_a_buyer_makes_three_grades_one_yard_and_does_a_week_of_mornings_in_chinese(served, browser):
    folder, address = served
    (folder / "料场").mkdir()
    path = write_yard(folder / "料场", GRADES[:1], plans="")
    page = browser.new_context(locale="zh-CN", viewport={"width": 390, "height": 844}).new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    key = next(each["id"] for each in page.request.get(f"{address}/api/studies").json() if "料场" in each["file"])
    quotes = page.locator("[name=quote]")
    total = page.locator("#buying .lead")

    def origins():
        return [orecast.latest(path, target=name).issue.origin for name in GRADES]

    page.goto(f"{address}/studies/{key}/settings")
    for name in GRADES[1:]:
        page.check(f"#targets [value={name}]")
    run(page, "#run")

    plan = {
        "stock": 70,
        "min_stock": 50,
        "together": {"max_stock": 400, "max_purchase": 60, "use": 27},
        "each": {name: {"yield": share} for name, share in zip(GRADES, (0.95, 0.9, 0.85), strict=True)},
    }
    go(page, "#tab-plans")
    for name, value in plan["together"].items():
        field(page, "buying", "together", name).fill(str(value))
    for name, own in plan["each"].items():
        field(page, "buying", "each", name, "yield").fill(str(round(100 * own["yield"])))
    field(page, "buying", "stock").fill("70")
    assert refused(page, "#run")[0][-1] == "min_stock"
    field(page, "buying", "min_stock").fill("50")
    run(page, "#run")
    expect(total).to_contain_text("现有库存合计 210")
    go(page, "#tab-plans")
    go(page, "#run + button")
    assert tomllib.loads(path.read_text(encoding="utf-8"))["buying"] == plan

    # Monday: a mistyped stock loses nothing else.
    type_morning(page, STORED, 60)
    page.locator("[name=stock]").nth(1).fill("6l")
    assert refused(page, "#send")[0] == ["stock_of", "中废", "buying"]
    page.locator("[name=stock]").nth(1).fill("61")
    run(page, "#send")
    expect(total).to_contain_text("现有库存合计 183")
    expect(page.locator(".morning-call")).to_have_count(3)

    # Tuesday: one grade has no quote.
    type_morning(page, STORED + 1, 62)
    quotes.nth(2).fill("")
    run(page, "#send")
    expect(page.locator(".target:has(.late) h2 a")).to_have_text("轻废")
    expect(page.locator("#buying")).to_contain_text("报价尚未更新：轻废")

    # Wednesday: a slipped decimal point is held back and discarded, and the quote is typed again.
    type_morning(page, STORED + 2, 64)
    quotes.first.fill(str(10 * PRICES["重废"].iloc[STORED + 2]))
    run(page, "#send")
    run(page, ".held .remove")
    expect(page.locator(".held")).to_have_count(0)
    type_morning(page, STORED + 2, 64)
    run(page, "#send")
    expect(page.locator(".late")).to_have_count(0)

    # Thursday: the morning is taken back.
    type_morning(page, STORED + 3, 90)
    run(page, "#send")
    run(page, "#undo")
    expect(total).to_contain_text("现有库存合计 195")
    assert origins() == [PRICES.index[STORED + 2].date()] * 3

    # Friday: an update that fails keeps the form, and a real jump is accepted.
    type_morning(page, STORED + 4, 66)
    jumped = str(round(1.6 * PRICES["中废"].iloc[STORED + 4]))
    quotes.nth(1).fill(jumped)
    page.fill("[name=on]", "1999-01-04")
    assert refused(page, "#send")[0] == ["on"]
    expect(quotes.nth(1)).to_have_value(jumped)
    page.fill("[name=on]", str(PRICES.index[STORED + 4].date()))
    run(page, "#send")
    run(page, ".held .accept")
    assert origins() == [PRICES.index[STORED + 4].date()] * 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    go(page, "#tab-ledger")
    go(page, ".targets a:has-text('中废')")
    expect(page.locator("#ledger")).to_contain_text(str(PRICES.index[STORED + 1].date()))
    go(page, "#tab-today")
    go(page, "#report")
    expect(page.locator("h1")).to_contain_text("中废")
