"""Time the explorer from a key to the paint that shows it, in JupyterLab with a local kernel.

Usage: python benchmarks/explorer.py

The text holds 2,000 characters, and keys are pressed one at a time at the start of it, which
moves every token after it. The clock runs in the browser: from the key event's own time stamp to
the first task after the frame in which the new drawing is painted. Exits with 1 if a median is over
the target.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from nbformat.v4 import new_code_cell
from playwright.sync_api import Page, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jupyterlab import Lab, running_lab

CHARACTERS = 2_000
KEYS = "The quick brown fox jumps over the lazy dog. "
WARM_UP = 5
TARGET_MS = 100

STOPWATCH = """board => {
  let pressed;
  document.addEventListener("keydown", event => { pressed = event.timeStamp; }, true);
  window.nextPaint = () => { window.painted = new Promise(resolve => { window.done = resolve; }); };
  new MutationObserver(() => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => window.done(performance.now() - pressed);
    port2.postMessage(null);
  })).observe(board, { attributeFilter: ["data-frame"] });
}"""


def cases() -> list[tuple[list[str], str, str]]:
    samples = json.loads((files("tokenseam") / "samples.json").read_text(encoding="utf-8"))
    texts = {
        "English": " ".join(json.__doc__.split()),
        "27 languages": " ".join(passage["text"] for passage in samples["passages"]) * 2,
    }
    choices = (["gpt2"], ["gpt2", "hebrew-bpe"], ["gpt2", "bert-base-uncased", "xlm-roberta-base"])
    full = [(names, kind, text[:CHARACTERS]) for kind, text in texts.items() for names in choices]
    # Next to no text shows what the round trip through Jupyter costs by itself.
    return [*full, (["gpt2"], "almost empty", "\n")]


def time_keys(lab: Lab, page: Page, name: str, tokenizers: list[str], text: str) -> list[float]:
    source = (
        f"from tokenseam import explore\nexplore({tokenizers}, open('text', 'rb').read().decode())"
    )
    (lab.folder / "text").write_bytes(text.encode())
    lab.open(page, name, [new_code_cell(source)])
    lab.run_cell(page, 0)
    page.locator(".ts-board .ts-row").first.wait_for()
    page.locator(".ts-explorer textarea").click()
    page.keyboard.press("Control+Home")
    page.locator(".ts-board").evaluate(STOPWATCH)
    times = []
    for key in KEYS:
        page.evaluate("nextPaint()")
        page.keyboard.type(key)
        times.append(page.evaluate("painted"))
        page.wait_for_timeout(100)
    drawn = page.locator(".ts-board .tokenized-text").first.text_content()
    assert drawn.startswith(KEYS), drawn
    return times[WARM_UP:]


def main() -> int:
    medians = []
    with (
        tempfile.TemporaryDirectory() as folder,
        running_lab(Path(folder)) as lab,
        sync_playwright() as playwright,
    ):
        program = shutil.which(os.environ.get("TOKENSEAM_CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=program)
        print(
            f"Chromium {browser.version}, {os.cpu_count()} cores, {len(KEYS) - WARM_UP} keys a case"
        )
        for number, (tokenizers, kind, text) in enumerate(cases()):
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            times = time_keys(lab, page, f"case{number}", tokenizers, text)
            page.close()
            medians.append(statistics.median(times))
            print(
                f"{kind:13} {', '.join(tokenizers):42} median {medians[-1]:4.0f} ms   "
                f"90% {statistics.quantiles(times, n=10)[-1]:4.0f} ms   "
                f"load {os.getloadavg()[0]:.1f}",
                flush=True,
            )
    return int(max(medians) > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
