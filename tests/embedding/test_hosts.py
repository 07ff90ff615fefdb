"""Views and the explorer in real marimo and Streamlit apps, served on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import zoo
from dom import parse
from jupyterlab import PATIENCE_MS
from playwright.sync_api import expect
from tooltip import hover_and_read

pytestmark = pytest.mark.slow

TEXT = "a  💩 *b* $3 or $4\nשלום"
SHOW = f"tokenseam.EncodingVisualizer('gpt2')({TEXT!r})"
MARIMO_APP = f"""
import marimo

app = marimo.App()

@app.cell
def _():
    import marimo as mo
    import tokenseam
    {SHOW}
    6 * 7000
    return mo, tokenseam

@app.cell
def _(mo, tokenseam):
    explorer = mo.ui.anywidget(tokenseam.explore(["gpt2", "hebrew-bpe"], "start"))
    explorer
    return (explorer,)

@app.cell
def _(explorer, mo):
    mo.plain_text(f"Python sees {{explorer.value['text']}} {{explorer.value['selection']}}")
    return
"""


@contextmanager
def serving(folder, page, *arguments):
    """Run a module with a free port as its last argument, and open its page."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = folder / "log"
    with log.open("wb") as stream:
        server = subprocess.Popen(
            [sys.executable, "-m", *arguments, str(port)],
            cwd=folder,
            env=os.environ | {"MARIMO_SERVER_SKIP_UPDATE_CHECK": "1"},
            stdout=stream,
            stderr=stream,
        )
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while not is_listening(port):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        # The hosts' own pages ask for fonts and the like.
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"http://127.0.0.1:{port}")
        yield
    finally:
        server.kill()
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(autouse=True)
def patient_expectations():
    expect.set_options(timeout=PATIENCE_MS / 2)
    yield
    expect.set_options(timeout=None)


def check_the_view(page):
    view = page.locator(".tokenseam").filter(has_text="💩").first
    assert view.locator(".tokenized-text").text_content() == TEXT
    split = view.locator(".tokenized-text .multi-token").first
    assert "gradient" in split.evaluate("run => getComputedStyle(run).backgroundImage")
    assert "id 12520" in hover_and_read(page, split)


def test_streamlit(tmp_path, page):
    (tmp_path / "app.py").write_text(f"import tokenseam\n{SHOW}\n", encoding="utf-8")
    options = ["--server.headless=true", "--browser.gatherUsageStats=false"]
    address = ["--server.address=127.0.0.1", "--server.port"]
    with serving(tmp_path, page, "streamlit", "run", "app.py", *options, *address):
        check_the_view(page)


def test_marimo(tmp_path, page):
    (tmp_path / "app.py").write_text(MARIMO_APP, encoding="utf-8")
    options = ["--headless", "--host=127.0.0.1", "--port"]
    with serving(tmp_path, page, "marimo", "run", "app.py", *options):
        page.get_by_text("Python sees start None").wait_for()
        check_the_view(page)
        expect(page.get_by_text("42000")).to_be_visible()

        box, rows = page.locator(".ts-explorer textarea"), page.locator(".ts-board .ts-row")
        box.fill("")
        page.keyboard.type("my שלום")
        expect(page.locator(".ts-ids").first.locator("span")).to_have_text(
            list(map(str, zoo.library_ids("gpt2", "my שלום")))
        )
        rows.nth(1).locator(".even-token, .odd-token").filter(has_text="שלום").click()
        expect(page.locator(".ts-details .ts-picked")).to_have_text("␣שלום")
        page.get_by_text("Python sees my שלום (2, 7)").wait_for()
        page.keyboard.press("ArrowUp")
        expect(page.locator(".ts-details > b")).to_contain_text("of gpt2")

        page.get_by_label("hebrew-bpe").uncheck()
        expect(rows).to_have_count(1)
        page.locator(".ts-explorer select").select_option(label="French")
        expect(rows.first).to_contain_text("Il a plu")
        page.get_by_label("Search the vocabularies").fill("cat")
        page.get_by_role("button", name="␣cat 3797").click()
        with page.expect_download() as downloading:
            page.get_by_role("button", name="Save as HTML").click()
        assert "bateau. cat" in parse(downloading.value.path().read_text("utf-8")).text


def test_a_host_that_is_imported_but_not_running_gets_nothing():
    program = f"import marimo, streamlit, tokenseam\n{SHOW}"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert result.stdout.splitlines()[0].endswith(b" gpt2")
