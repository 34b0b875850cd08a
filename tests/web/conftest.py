import shutil
import socket
import threading

import pytest
import uvicorn
from browsing import PATIENCE
from fastapi.testclient import TestClient

from orecast.web import jobs
from orecast.web.app import make_app

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(autouse=True)
def _worker_keeps_its_priority(monkeypatch):
    """On a machine busy with other tests, a worker that gave way would starve."""
    monkeypatch.setattr(jobs, "NICENESS", 0)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def client(home):
    with TestClient(make_app(home), base_url="http://localhost:8765") as client:
        yield client


@pytest.fixture
def wait(client):
    def until(job, states=("done", "failed", "cancelled")):
        while (found := client.get(f"/api/jobs/{job.json()['id']}?wait=0.05").json())["state"] not in states:
            assert found["state"] in ("waiting", "running"), found
        return found

    return until


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("研究")
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(make_app(folder), log_level="warning", ws="none"))
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    yield folder, f"http://127.0.0.1:{listener.getsockname()[1]}"
    server.should_exit = True
    thread.join()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=PATIENCE / 8)
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    """An English phone, whose user says yes to every question, and on which no script may fail."""
    with browser.new_context(locale="en", viewport={"width": 375, "height": 800}) as context:
        page = context.new_page()
        errors = []
        page.set_default_timeout(PATIENCE / 8)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
