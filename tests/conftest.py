import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real text by other people, which is not part of the repository."""
    folder = os.environ.get("TOKENSEAM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TOKENSEAM_DATA does not name the folder of real text")
    return Path(folder).resolve()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = (
        os.environ.get("TOKENSEAM_CHROMIUM", ""),
        "chromium",
        "chromium-browser",
        "google-chrome",
    )
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Chromium was not found: put it on PATH, or name it in TOKENSEAM_CHROMIUM")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 900, "height": 700})
    yield page
    page.close()
