import time

import pytest
from fastapi.testclient import TestClient

from orecast.web import jobs
from orecast.web.app import make_app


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
        while (found := client.get(f"/api/jobs/{job.json()['id']}").json())["state"] not in states:
            assert found["state"] in ("waiting", "running"), found
            time.sleep(0.05)
        return found

    return until
