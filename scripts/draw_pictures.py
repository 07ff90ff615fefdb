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

TEXT = (
    "Zoë moved to the Bank of New York Mellon for $5 💩\n"
    "東京は晴れ, flag 🇯🇵, astronaut 👩🏽‍🚀, किताब, ខ្មែរ\n"
    "שָׁלוֹם עולם, السلام عليكم"
)
ANNOTATIONS = [(0, 3, "PERSON"), (17, 40, "ORG"), (25, 33, "LOC")]
COMPARED = ["gpt2", "hebrew-bpe", "xlm-roberta-base"]
LIGHT, DARK = "background:#fff;color:#16181d", "background:#15171c;color:#e8eaf0"


def open_panels(browser: Browser, width: int, *panels: tuple[str, list[View]]) -> Page:
    """Show columns side by side, each with its colours and its views."""
    columns = [
        f'<div style="flex:1;display:grid;gap:20px;padding:18px 22px;{theme}">'
        f"{''.join(view.to_html() for view in views)}</div>"
        for theme, views in panels
    ]
    page = browser.new_page(viewport={"width": width, "height": 400}, device_scale_factor=1.6)
    page.set_content(f'<!doctype html><body style="margin:0;display:flex">{"".join(columns)}')
    return page


def save(page: Page, name: str, selector: str = "body") -> None:
    page.locator(selector).screenshot(path=ROOT / "assets" / name)


def draw_view(browser: Browser) -> None:
    gpt2, xlmr = (
        EncodingVisualizer(model, name=name).render(TEXT, ANNOTATIONS, table=False)
        for name, model in {"GPT-2": "gpt2", "XLM-R": "xlm-roberta-base"}.items()
    )
    page = open_panels(browser, 1280, (LIGHT, [gpt2]), (DARK, [xlmr]))
    page.locator(".multi-token", has_text="京").first.hover()
    save(page, "view.png")


def draw_comparison(browser: Browser) -> None:
    text = "It rained all night in Jerusalem.\nירד גשם כל הלילה בירושלים."
    save(open_panels(browser, 720, (LIGHT, [compare(COMPARED, text, width=40)])), "compare.png")


def draw_merges(browser: Browser) -> None:
    views = [
        EncodingVisualizer("gpt2").explain("Unbelievably tokenized 💩"),
        EncodingVisualizer("hebrew-bpe").explain("שלום עולם"),
    ]
    save(open_panels(browser, 1100, (LIGHT, views)), "explorer-merges.png")
    views = [
        EncodingVisualizer("bert-base-uncased").explain("Unbelievably naïve ab💩cd"),
        EncodingVisualizer("google-t5/t5-small").explain("Unbelievably tokenized"),
    ]
    save(open_panels(browser, 1000, (LIGHT, views)), "explain-pieces.png")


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
