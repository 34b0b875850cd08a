from io import BytesIO

import docx
import pytest
from desks import Desk
from PIL import Image


def logo():
    content = BytesIO()
    Image.new("RGB", (300, 100), "navy").save(content, "PNG")
    return content.getvalue()


def test_the_note_is_written_and_its_letterhead_remembered(client, home, wait):
    desk = Desk(home, rows=120)
    pages = f"/studies/{client.get('/api/studies').json()[0]['id']}/note"
    assert client.get(f"{pages}/note.docx").status_code == 404
    typed = {"comment": "</textarea>看涨\r\n第二段", "firm": "A & B", "disclaimer": "仅供参考", "note_language": "zh"}

    refused = client.post(f"/api{pages}", data=typed, files={"logo": ("logo.png", b"no picture")})
    assert (refused.status_code, refused.json()["fields"]) == (422, [["logo"]])
    assert client.post(f"/api{pages}", data={"firm": "x" * 101}).json()["fields"] == [["firm"]]

    done = wait(client.post(f"/api{pages}", data=typed, files={"logo": ("logo.png", logo())}))
    assert (done["state"], done["page"]) == ("done", pages)
    assert not desk.store.exists()
    form = client.get(pages).text
    assert "&lt;/textarea&gt;看涨\n第二段</textarea>" in form
    assert 'value="A &amp; B"' in form
    assert '<option value="zh" selected>' in form
    assert "note-outdated" not in form
    assert {"A & B", "第二段", "本期要点"} <= {
        each.text.strip() for each in docx.Document(BytesIO(client.get(f"{pages}/note.docx").content)).paragraphs
    }

    desk.configure('title = "Changed"')
    assert "note-outdated" in client.get(pages).text
    assert "has changed since" in client.get(f"{pages}/view").text
    wait(client.post(f"/api{pages}", data=typed))
    assert "changed since" not in client.get(f"{pages}/view").text
    assert "data:image/png" in client.get(f"{pages}/view").text
    wait(client.post(f"/api{pages}", data=typed | {"remove_logo": "true"}))
    assert "data:image/png" not in client.get(f"{pages}/view").text


@pytest.mark.slow
def test_a_bad_logo_is_refused_at_its_field_and_the_comment_stays(served, page):
    folder, address = served
    Desk(folder, rows=120)
    page.goto(f"{address}/studies/{page.request.get(f'{address}/api/studies').json()[0]['id']}")
    page.click("#tab-note")
    page.fill("[name=comment]", "Mills are restocking.")
    page.set_input_files("[name=logo]", {"name": "logo.png", "mimeType": "image/png", "buffer": b"no picture"})
    page.click("#run")
    assert "Save it as PNG" in page.inner_text("label:has([name=logo]) #error")
    page.set_input_files("[name=logo]", [])
    page.click("#run")
    with page.expect_download(timeout=120_000) as download:
        page.click("#word", timeout=120_000)
    assert download.value.suggested_filename == "note.docx"
    assert page.input_value("[name=comment]") == "Mills are restocking."
    page.click("#view")
    assert "Mills are restocking." in page.inner_text("main")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
