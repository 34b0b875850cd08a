import shutil

import pytest
from desks import Desk


@pytest.fixture(scope="session")
def first_store(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("first"))
    desk.update()
    return desk.store


@pytest.fixture
def desk(tmp_path, first_store):
    """After its first update."""
    desk = Desk(tmp_path / "desk")
    shutil.copy(first_store, desk.store)
    return desk
