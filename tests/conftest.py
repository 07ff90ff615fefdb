import gc
import gzip
import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, is_hypothesis_test, settings
from jupyterlab import running_lab

from tokenseam.cli import main

# Each vocabulary is hundreds of thousands of objects, which the collector would walk over and over.
gc.set_threshold(200_000)
# The workers already use every core, so torch's threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

DATA_SETS = ("flores", "gguf", "hebrew", "ner", "udhr", "unicode")
NO_DATA = "TOKENSEAM_DATA does not name the folder of real data"


def pytest_collection_modifyitems(items):
    """Mark what `make check` leaves out by its kind. Other slow tests carry the mark themselves."""
    for item in items:
        is_property = is_hypothesis_test(getattr(item, "obj", None))
        if is_property or {"browser", "data_dir"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.slow)


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    files = Counter(
        one.nodeid.partition("::")[0] for one in skipped if NO_DATA in str(one.longrepr)
    )
    if files:
        terminalreporter.section("real data was not tested", yellow=True)
        terminalreporter.line(f"{files.total()} tests were skipped, because {NO_DATA}:")
        for file, tests in sorted(files.items()):
            terminalreporter.line(f"  {tests:>3} in {file}")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data by other people, which is not part of the repository."""
    folder = os.environ.get("TOKENSEAM_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip(NO_DATA)
    missing = [name for name in DATA_SETS if not any(Path(folder, name).glob("*"))]
    if missing:
        pytest.fail(f"TOKENSEAM_DATA names {folder}, which lacks {', '.join(missing)}")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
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


@pytest.fixture(scope="session")
def noto_fonts():
    """For tests of figures that measure text, or draw a script that typst has no font for."""
    import typst

    if not {"Noto Sans", "Noto Sans Hebrew", "Noto Color Emoji"} <= set(typst.Fonts().families()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the Noto fonts are not installed")


@pytest.fixture(scope="session")
def lab(tmp_path_factory, browser):
    """One JupyterLab for every test. Each names its own notebook."""
    with running_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 900, "height": 700})
    yield page
    page.close()


@pytest.fixture(scope="session")
def _kept_page(browser):
    return browser.new_page()


@pytest.fixture
def reused_page(_kept_page):
    """A `page` for tests that leave nothing behind. It saves starting a process and its fonts."""
    _kept_page.set_viewport_size({"width": 900, "height": 700})
    _kept_page.emulate_media(media="null", color_scheme="light")
    yield _kept_page
    _kept_page.unroute_all()
    _kept_page.mouse.move(0, 0)
    if _kept_page.url != "about:blank":
        _kept_page.goto("about:blank")


WORDS = ["the", "cat", "unbelievably", "שלום", "עולם", "日本語", "💩", "naïve", "1999", "ကခ", "<s>"]


@pytest.fixture(scope="session")
def lines():
    chance = random.Random(0)
    return [" ".join(chance.choices(WORDS, k=chance.randint(1, 12))) for _ in range(3000)]


@pytest.fixture
def folder(tmp_path, lines):
    """`lines`, spread over text files that are saved in several ways."""
    folder = tmp_path / "corpus"
    folder.mkdir()
    (folder / "a.txt").write_bytes("\r\n".join(lines[:2000]).encode("utf-8-sig"))
    (folder / "b").write_text("\n".join(lines[2000:2500]))
    (folder / "c.txt").touch()
    (folder / "d.txt.gz").write_bytes(gzip.compress("\n".join(lines[2500:]).encode()))
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command line in the test's folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)))
