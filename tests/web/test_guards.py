"""The app's guards, through the in-process client and on files that the tests make."""

import pytest
from desks import Desk
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from orecast.messages import InputError
from orecast.web import guards
from orecast.web.app import check_exposure, make_app
from orecast.web.workspace import plain_name

CSV = b"date,price\n2024-01-02,1\n2024-01-03,2\n"
TOKEN = "0123456789abcdef"


def only_study(client):
    [study] = client.get("/api/studies").json()
    return study


def link(path, to):
    try:
        path.symlink_to(to)
    except OSError:
        pytest.skip("needs symbolic links")


@pytest.mark.parametrize("host", ["shop.example", "localhost.example", "127.0.0.1.example:8765"])
def test_a_foreign_host_is_refused(client, home, host):
    for path in ("/", "/api/studies"):
        response = client.get(path, headers={"host": host})
        assert response.status_code == 400
        assert str(home) not in response.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://shop.example"}, 403),
        ({"origin": "http://localhost:9999"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"origin": "http://localhost:8765"}, 200),
    ],
)
def test_only_its_own_pages_may_write(client, home, headers, status):
    assert client.post("/api/drafts", files={"files": ("a.csv", CSV)}, headers=headers).status_code == status
    assert len(list(home.rglob("a.csv"))) == (status == 200)


@pytest.mark.parametrize("stated", [True, False])
def test_an_upload_past_the_limit_is_refused_whether_or_not_it_states_its_length(client, home, monkeypatch, stated):
    monkeypatch.setattr(guards, "MAX_UPLOAD_MB", 1)
    parts = [b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.csv"\r\n\r\n', b"1" * 1_100_000]
    content = b"".join(parts) if stated else iter(parts)
    response = client.post("/api/drafts", content=content, headers={"content-type": "multipart/form-data; boundary=b"})
    assert response.status_code == 413
    assert "1 MB" in response.json()["detail"]
    assert not list(home.rglob("a.csv"))


def test_another_address_needs_a_long_token():
    check_exposure("127.0.0.1", None)
    check_exposure("0.0.0.0", TOKEN)
    for host, token in [("0.0.0.0", None), ("", None), ("0.0.0.0", "short"), ("0.0.0.0", "")]:
        with pytest.raises(InputError, match="16 characters"):
            check_exposure(host, token)


def test_a_token_is_asked_of_every_request_and_leaves_the_address(home):
    client = TestClient(make_app(home, TOKEN), base_url="http://desk.example")
    for path in ("/", "/api/studies", "/openapi.json", "/?token=wrong"):
        assert client.get(path).status_code == 401
    assert client.get("/api/studies", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert client.get(f"/?token={TOKEN}").url == "http://desk.example/"
    assert client.get("/api/studies").status_code == 200


def test_an_upload_stays_in_the_folder_whatever_its_name(client, home):
    names = ["../../../a.csv", "..\\..\\a.csv", str(home.parent / "a.csv"), "..", "NUL.csv", "s.orecast.db"]
    draft = client.post("/api/drafts", files=[("files", (name, CSV)) for name in names]).json()["id"]
    assert list(home.parent.iterdir()) == [home]
    saved = {file["name"] for file in client.get(f"/api/drafts/{draft}").json()}
    assert saved == {"a.csv", "a (2).csv", "a (3).csv", "data", "_NUL.csv", "s_orecast.db"}


@given(st.text() | st.text("./\\ ~*a:"))
def test_any_name_becomes_one_plain_name(name):
    plain = plain_name(name)
    assert plain.isprintable()
    assert not set(plain) & set('/\\<>:"|?*')
    assert plain[0] not in ". "
    assert plain[-1] not in ". "


@pytest.mark.parametrize(
    "keys",
    [
        {"series": {"leader": {"file": "../outside/leader.csv"}}},
        {"series": {"leader": {"file": "..\\outside\\leader.csv"}}},
        {"series": {"leader": {"file": "../*/leader.csv"}}},
        {"series": {"leader": {"file": "door/leader.csv"}}},
        {"series": {"leader": {"file": "d*/leader.csv"}}},
        {"series": {"leader": {"file": "d*/../outside/leader.csv"}}},
        {"series": {"leader": {"file": "link*.csv"}}},
        {"graph": "../outside/study.toml"},
        {"members": ["chronos"]},
        {"members": ["chronos"], "models": {"chronos": {"source": "../outside"}}},
    ],
)
def test_an_edit_cannot_point_outside(client, home, keys):
    desk, outside = Desk(home), Desk(home.parent / "outside")
    link(home / "door", outside.folder)
    link(home / "link.csv", outside.folder / "leader.csv")
    before = desk.study.read_bytes()
    response = client.patch(f"/api/studies/{only_study(client)['id']}", json=keys)
    assert response.status_code == 422
    assert str(home) in response.json()["detail"]
    assert desk.study.read_bytes() == before


def test_an_uploaded_study_cannot_point_outside(client, home):
    outside = Desk(home.parent / "outside")
    study = f"target = 'p'\n[series.p]\nfile = '{outside.folder / 'price.csv'}'"
    response = client.post("/api/drafts", files={"files": ("s.toml", study.encode())})
    assert "outside the app's folder" in response.json()["detail"]
    assert client.get("/api/studies").json() == []


@pytest.mark.parametrize("name", ["price.csv", "study.orecast.db", "study.orecast.lock", "study-forecast"])
def test_a_link_that_leads_outside_stops_the_study(client, home, name):
    Desk(home)
    (home / name).unlink(missing_ok=True)
    link(home / name, home.parent / "elsewhere")
    study = only_study(client)
    assert "outside the app's folder" in study["trouble"]
    assert client.post(f"/api/studies/{study['id']}/update").status_code == 422
    assert list(home.parent.iterdir()) == [home]


def test_a_result_is_served_only_from_inside_and_cannot_run_scripts(client, home):
    Desk(home)
    (home / "study-forecast").mkdir()
    (home / "study-forecast" / "report.html").write_text("<script>1</script>")
    (home.parent / "private").write_text("not for the app")
    link(home / "study-forecast" / "summary.txt", home.parent / "private")
    files = f"/studies/{only_study(client)['id']}/files"
    assert "sandbox" in client.get(f"{files}/report.html").headers["content-security-policy"]
    for name in ("summary.txt", "..%2F..%2Fprivate"):
        assert "not for the app" not in client.get(f"{files}/{name}").text
