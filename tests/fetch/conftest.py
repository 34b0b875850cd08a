import pytest
from services import postgres, serving

from orecast.io.fetch import request


@pytest.fixture(autouse=True)
def server(monkeypatch):
    monkeypatch.setattr(request, "PAUSES", (0.01, 0.01))
    with serving() as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with postgres() as address:
        yield address
