from contextlib import ExitStack

import pytest

from tests.display.car import Car, running
from tests.web.browser import browser, page  # noqa: F401


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a car with these [display] settings."""
    with ExitStack() as cars:
        yield lambda **display: cars.enter_context(running(Car(tmp_path, display, monkeypatch)))


@pytest.fixture
def car(start):
    return start(drivers=["driver-1", "driver-2"])


@pytest.fixture
def timed_screen(page):  # noqa: F811
    """The smallest that the display supports."""
    page.set_viewport_size({"width": 800, "height": 480})
    return page


@pytest.fixture
def screen(timed_screen):
    """One that never finds frames late or missing. Otherwise a second's stall would blank it and close its sheet."""
    timed_screen.add_init_script("window.setTimeout = performance.now = () => 0")
    return timed_screen
