import shutil

import pytest

from edge_agent.web.local import review_app
from tests.fleet.conftest import sqlite_fleet as empty_fleet  # noqa: F401
from tests.web.browser import browser, page
from tests.web.support import build_database, serving

__all__ = ["browser", "page"]


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    return build_database(tmp_path_factory.mktemp("trips") / "agent.db")


@pytest.fixture
def database(original, tmp_path):
    return shutil.copy(original, tmp_path / "agent.db")


@pytest.fixture
def review(database):
    with serving(review_app(database)) as url:
        yield url
