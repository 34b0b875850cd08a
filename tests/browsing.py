"""Using the app in a real browser."""

import json

PATIENCE = 240_000
_DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def field(page, *path):
    return page.locator("[data-key='" + json.dumps(path).replace("\\", "\\\\") + "']")


def drop(page, name, text):
    page.evaluate(_DROP, [name, text])


def go(page, button):
    """Playwright can fill in a page that is not yet shown, so it must wait for the page's script."""
    with page.expect_navigation(timeout=PATIENCE):
        page.click(button)


def run(page, button, until="#report, #answer, .morning"):
    go(page, button)
    page.wait_for_selector(f"{until}, #failed", timeout=PATIENCE)
    page.wait_for_load_state()
    assert not page.locator("#failed").count(), page.inner_text("main")


def refused(page, button):
    """Press a button, and give the control that is refused with the sentence beside it."""
    page.click(button)
    text = page.locator("#error").inner_text(timeout=PATIENCE)
    control = page.locator("[aria-invalid=true]")
    names = [control.get_attribute(name) for name in ("data-key", "data-list", "data-at")]
    return next((json.loads(name) for name in names if name), [control.get_attribute("name")]), text


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
