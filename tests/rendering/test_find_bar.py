"""Chromium's own find bar, which only a browser with a window has. `window.find` differs."""

import os
import shutil
import subprocess

import pytest
import zoo

from tokenseam import compare

pytestmark = pytest.mark.slow

TEXT = (
    "It rained all night and the boat left. " * 1200 + "A kingfisher woke. " + "So did we. " * 300
)
IS_IN_SIGHT = """() => {
    const runs = [...document.querySelectorAll('.even-token, .odd-token')];
    const run = runs.find(run => run.textContent.includes('king'));
    const scrolled = scrollY > 0 && run.getBoundingClientRect();
    return scrolled && scrolled.top >= 0 && scrolled.bottom <= innerHeight;
}"""


@pytest.fixture(scope="module")
def window(browser):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("the find bar needs Xvfb and xdotool")
    screen = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1000x800x24"]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, text=True) as server:
        try:
            environment = os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
            program = shutil.which(os.environ.get("TOKENSEAM_CHROMIUM", "chromium"))
            headed = browser.browser_type.launch(
                executable_path=program, headless=False, env=environment
            )
            yield headed, lambda *words: subprocess.run(["xdotool", *words], env=environment)
            headed.close()
        finally:
            server.terminate()


@pytest.mark.parametrize(
    "draw",
    [lambda: zoo.visualizer("gpt2").render(TEXT), lambda: compare(["gpt2", "roberta-base"], TEXT)],
    ids=["one long line", "a comparison"],
)
def test_the_find_bar_scrolls_to_a_word(window, draw, tmp_path):
    headed, xdotool = window
    draw().save(tmp_path / "view.html")
    with headed.new_page(no_viewport=True) as page:
        page.goto((tmp_path / "view.html").as_uri())
        assert page.locator(".ts-lazy").count() > 5
        xdotool("mousemove", "5", "400", "click", "1")
        page.wait_for_function("document.hasFocus()")
        xdotool("key", "ctrl+f", "sleep", "2", "type", "kingfisher")
        page.wait_for_function(IS_IN_SIGHT, polling=500, timeout=15_000)
