"""Draw assets/view.png, the README's picture, in Chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from tokenseam import EncodingVisualizer

TEXT = (
    "Zoë moved to the Bank of New York Mellon for $5 💩\n"
    "Flag 🇯🇵, astronaut 👩🏽‍🚀, 東京は晴れ, किताब, ខ្មែរ\n"
    "שָׁלוֹם עולם, السلام عليكم"
)
ANNOTATIONS = [(0, 3, "PERSON"), (17, 40, "ORG"), (25, 33, "LOC")]
THEMES = ("background:#fff;color:#16181d", "background:#15171c;color:#e8eaf0")


def main() -> None:
    views = [
        EncodingVisualizer(model, name=name).render(TEXT, ANNOTATIONS, table=False)
        for name, model in {"GPT-2": "gpt2", "XLM-R": "xlm-roberta-base"}.items()
    ]
    panels = [
        f'<div style="flex:1;padding:18px 22px;{theme}">{view.to_html()}</div>'
        for view, theme in zip(views, THEMES, strict=True)
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 400}, device_scale_factor=1.6)
        page.set_content(f'<!doctype html><body style="margin:0;display:flex">{"".join(panels)}')
        page.locator(".multi-token", has_text="東").first.hover()
        page.locator("body").screenshot(path=Path(__file__).parents[1] / "assets" / "view.png")


if __name__ == "__main__":
    main()
