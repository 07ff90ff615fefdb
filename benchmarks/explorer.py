"""Time the explorer from a key to the paint that shows it, in JupyterLab with a local kernel.

Usage: python benchmarks/explorer.py [--quick]

The text holds 2,000 characters. Keys are pressed one at a time at its start, in its middle and at
its end. The clock runs in the browser: from the key event's own time stamp to the first task after
the frame in which the new drawing is painted. Between those turns the same keys go into an empty
box, which shows what Jupyter's round trip costs just then. Exits with 1 if a median is over the
target. `--quick` times only the slowest case.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

from nbformat.v4 import new_code_cell
from playwright.sync_api import Page, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from jupyterlab import Lab, running_lab

CHARACTERS = 2_000
KEYS = "The quick brown fox "
SECONDS_BETWEEN_KEYS = 0.2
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
    return [(names, kind, text[:CHARACTERS]) for kind, text in texts.items() for names in choices]


def open_explorer(lab: Lab, page: Page, name: str, tokenizers: list[str]) -> None:
    lab.open(page, name, [new_code_cell(f"from tokenseam import explore\nexplore({tokenizers})")])
    lab.run_cell(page, 0)
    page.locator(".ts-board .ts-row").first.wait_for()
    page.locator(".ts-board").evaluate(STOPWATCH)


def time_keys(page: Page, before: str, after: str) -> list[float]:
    """Fill the box, and type between the two texts."""
    box = page.locator(".ts-explorer textarea")
    box.fill(before + after)
    box.evaluate("(box, { length }) => box.setSelectionRange(length, length)", before)
    page.wait_for_timeout(2000)  # After a second's rest the explorer catches up.
    times = []
    for key in KEYS:
        page.evaluate("nextPaint()")
        page.keyboard.down(key)
        # Playwright stays idle meanwhile, or it would take a core from the browser or the kernel.
        time.sleep(SECONDS_BETWEEN_KEYS)
        page.keyboard.up(key)
        times.append(page.evaluate("painted"))
    assert box.input_value() == before + KEYS + after
    assert "fox" in page.locator(".ts-board .ts-rows").text_content()
    return times


def main() -> int:
    medians = []
    with (
        tempfile.TemporaryDirectory() as folder,
        running_lab(Path(folder)) as lab,
        sync_playwright() as playwright,
    ):
        program = shutil.which(os.environ.get("TOKENSEAM_CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=program)
        print(f"Chromium {browser.version}, {os.cpu_count()} cores, {3 * len(KEYS)} keys a case")
        chosen = cases()[-1:] if "--quick" in sys.argv else cases()
        for number, (tokenizers, kind, text) in enumerate(chosen):
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            open_explorer(lab, page, f"case{number}", tokenizers)
            times, empty = [], []
            for at in (0, CHARACTERS // 2, CHARACTERS):
                empty += time_keys(page, "", "")
                times += time_keys(page, text[:at], text[at:])
            page.close()
            medians.append(median := statistics.median(times))
            print(
                f"{kind:13} {', '.join(tokenizers):42} median {median:3.0f} ms   "
                f"90% {statistics.quantiles(times, n=10)[-1]:3.0f} ms   "
                f"{median / statistics.median(empty):.2f}× an empty box",
                flush=True,
            )
    return int(max(medians) > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
