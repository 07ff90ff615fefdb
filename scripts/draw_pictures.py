"""Draw the screenshots in assets/, in Chromium."""

import shutil
import sys
import tempfile
from pathlib import Path

from nbformat.v4 import new_code_cell
from playwright.sync_api import Browser, Page, sync_playwright

from tokenseam import EncodingVisualizer, View, compare

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests" / "support"))
from jupyterlab import running_lab  # noqa: E402

TEXTS = {
    "English": "All human beings are born free and equal.",
    "German": "Alle Menschen sind frei und gleich geboren.",
    "Japanese": "すべての人間は生まれながらに自由で平等である。",
    "Hebrew": "כל בני האדם נולדו בני חורין ושווים.",
    "Hindi": "सभी मनुष्य स्वतंत्र और समान पैदा हुए हैं।",
}
COMPARED = ["gpt2", "hebrew-bpe", "xlm-roberta-base"]


def open_page(browser: Browser, width: int, views: list[View]) -> Page:
    page = browser.new_page(viewport={"width": width, "height": 100}, device_scale_factor=2)
    style = "margin:0;padding:18px 22px;display:grid;gap:20px;background:#fff;color:#16181d"
    page.set_content(f'<!doctype html><body style="{style}">{"".join(map(View.to_html, views))}')
    return page


def save(page: Page, name: str, selector: str = "body") -> None:
    page.locator(selector).screenshot(path=ROOT / "assets" / name)


def draw_view(browser: Browser) -> None:
    view = EncodingVisualizer("gpt2", name="GPT-2").render(TEXTS, table=False)
    save(open_page(browser, 760, [view]), "view.png")


def draw_comparison(browser: Browser) -> None:
    page = open_page(browser, 860, [compare(COMPARED, TEXTS)])
    page.locator("summary", has_text="Hebrew").click()
    page.mouse.move(0, 0)
    save(page, "compare.png")


def draw_merges(browser: Browser) -> None:
    views = [
        EncodingVisualizer("gpt2").explain("Unbelievably tokenized 💩"),
        EncodingVisualizer("hebrew-bpe").explain("שלום עולם"),
    ]
    save(open_page(browser, 1100, views), "explorer-merges.png")
    views = [
        EncodingVisualizer("bert-base-uncased").explain("Unbelievably naïve ab💩cd"),
        EncodingVisualizer("google-t5/t5-small").explain("Unbelievably tokenized"),
    ]
    save(open_page(browser, 1000, views), "explain-pieces.png")


def draw_explorer(browser: Browser) -> None:
    text = "Unbelievably, שלום takes six tokens 🎉"
    cell = new_code_cell(f"from tokenseam import explore\nexplore({COMPARED}, {text!r})")
    page = browser.new_page(viewport={"width": 1280, "height": 1400}, device_scale_factor=1.5)
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
        lab.open(page, "explorer", [cell])
        lab.run_cell(page, 0)
        lines = page.locator(".ts-board .ts-row")
        lines.first.get_by_text("bel", exact=True).click()
        page.locator(".ts-details .ts-rank").first.wait_for()
        lines.last.locator(".even-token, .odd-token").filter(has_text="שלום").hover()
        save(page, "explorer.png", ".ts-explorer")


def draw_figures() -> None:
    view = EncodingVisualizer("gpt2").render(
        "Unbelievably, Tel Aviv has otters 🦦", [(14, 22, "LOC")], show_ids=True
    )
    view.save(ROOT / "assets" / "figure.png", dpi=170)


def main() -> None:
    draw_figures()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for draw in (draw_view, draw_comparison, draw_merges, draw_explorer):
            draw(browser)


if __name__ == "__main__":
    main()
