"""The page of a report, as a reader meets it."""

from dataclasses import replace

import pytest
import zoo
from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

from tokenseam import Report, measure
from tokenseam.report.grid import Grid

CORPORA = {
    "English": ["The library opens at nine in the morning.", "Unbelievably, it rained. " * 4],
    "Hindi": ["पुस्तकालय सुबह नौ बजे खुलता है।", "कल बारिश हुई।"],
    "Amharic": ["ትናንት ዝናብ ስለዘነበ ቤት ቆየን።", "ሰላም"],
}
# The text that lies outside the window, or outside a cell or a box that clips it.
CLIPPED = """() => {
  document.querySelectorAll("details").forEach(part => part.open = true);
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), found = [];
  while (walker.nextNode()) {
    const range = new Range(), node = walker.currentNode;
    range.selectNode(node);
    const ink = range.getBoundingClientRect();
    for (let box = node.parentElement; box && ink.width; box = box.parentElement) {
      const { left, right } = box.getBoundingClientRect();
      const confines = box.matches("html, td, th") || getComputedStyle(box).overflowX != "visible";
      if (confines && (ink.left < left - 1 || ink.right > right + 1)) found.push(node.data);
    }
  }
  return found;
}"""


@pytest.fixture(scope="module")
def report():
    tokenizers = {"gpt2": "gpt2", "hebrew-bpe": "hebrew-bpe"}
    tokenizers |= {name: zoo.load(name) for name in ("mbert", "t5", "sp-mistral")}
    return measure(tokenizers, CORPORA, reference="English", max_length=20)


def standings(rows):
    return [[cell.summary for cell in line.cells] for line in Grid(rows).lines]


def rows_like(row, corpus, *figures):
    """One row for each pair of tokens and unknown characters, in a text of 1,000."""
    blank = replace(row, corpus=corpus, characters=1000, byte_tokens=0, flags=())
    return [
        replace(blank, tokenizer=str(number), tokens=tokens, unknown_characters=lost)
        for number, (tokens, lost) in enumerate(figures)
    ]


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ([(100, 0), (169, 0), (120, 0)], ["best", "worst, +69%", "+20%"]),
        ([(10, 900), (100, 0), (200, 0)], ["loses 90.0%", "best", "worst, +100%"]),
        ([(99, 11), (100, 10), (200, 0)], ["loses 1.1%", "best", "worst, +100%"]),
        ([(95, 8), (100, 0), (200, 0)], ["loses 0.8%", "best", "worst, +100%"]),
        ([(90, 8), (100, 0)], ["best", "worst, +11%"]),
        ([(300, 500), (100, 0), (100, 0)], ["worst, loses 50.0%", "best", "best"]),
        ([(10, 900), (20, 800)], ["loses 90.0%", "loses 80.0%"]),
        ([(100, 0), (100, 0)], ["", ""]),
        ([(0, 0), (0, 0)], ["", ""]),
        ([(100, 0)], [""]),
    ],
)
def test_the_best_and_worst_of_a_row(report, figures, expected):
    assert standings(rows_like(report.rows[0], "c", *figures)) == [expected]


def test_different_texts_under_one_name_are_not_ranked(report):
    first, second = rows_like(report.rows[0], "c", (100, 0), (200, 0))
    assert standings([first, replace(second, characters=2000)]) == [["", ""]]


def test_losing_one_small_corpus_is_not_hidden_by_the_total(report):
    large = rows_like(report.rows[0], "large", (100, 0), (200, 0))
    small = [replace(row, characters=5) for row in rows_like(large[0], "small", (1, 5), (9, 0))]
    rows = Report.combine([Report(large), Report(small)], reference="large").rows
    assert standings(rows)[-1] == ["loses 0.5%", "best"]


def test_the_page_leads_with_tokens_and_folds_the_table(report, page):
    page.set_content(report._repr_html_())
    grid = page.locator("table").first
    assert grid.locator("thead th").all_inner_texts()[1:4] == ["gpt2", "hebrew-bpe", "mbert"]
    gpt2, hebrew = (row for row in report.rows[:6] if row.corpus == "Hindi")
    assert gpt2.premium > hebrew.premium  # The premium alone would point the wrong way.
    hindi = grid.locator("tr", has_text="Hindi").locator("td").all_inner_texts()
    assert [text.split()[0] for text in hindi[:2]] == [str(gpt2.tokens), str(hebrew.tokens)]
    assert ["worst" in text for text in hindi] == [False, True, False, False, False]
    assert ["best" in text for text in hindi] == [False, False, True, False, False]
    assert not page.get_by_text("Rényi eff.").first.is_visible()
    assert "divided by its own for English" in page.inner_text("body")


def test_a_cell_leads_to_its_lost_text_and_a_legend(report, page, tmp_path):
    report.save(tmp_path / "r.html")
    page.goto((tmp_path / "r.html").as_uri())
    page.locator("table tr", has_text="Amharic").first.locator("a").nth(2).press("Enter")
    target = page.locator(":target")
    target.wait_for(timeout=5000)
    assert "mbert on Amharic" in " ".join(target.inner_text().split())
    assert "Loses 84.0% of the characters: 21 in unknown tokens" in target.inner_text()
    assert "ትናንት" in target.locator(".tokenized-text").all_inner_texts()
    assert "unknown" in page.locator(".ts-legend").last.inner_text()


def test_a_cell_leads_to_its_examples_in_jupyterlab(report, lab, page):
    output = new_output("display_data", {"text/html": report._repr_html_()})
    lab.open(page, "report", [new_code_cell("", outputs=[output])])
    page.locator(".ts-tile").first.wait_for()
    page.locator("table tr", has_text="Amharic").first.locator("a").nth(2).click()
    expect(page.locator(".ts-ruled", has_text="21 in unknown").first).to_be_in_viewport()


def test_the_histogram_has_the_limit_between_what_is_kept_and_what_is_cut(report, page):
    page.set_content(Report(report.rows[:1])._repr_html_())
    limit = page.locator(".ts-limit").bounding_box()["x"]
    kept, cut = (bar.bounding_box()["x"] for bar in page.locator(".ts-histogram [title]").all())
    assert kept < limit < cut
    assert "cuts 1 doc (50.0%)" in page.inner_text("body")


@pytest.mark.parametrize(("width", "media"), [(320, "screen"), (700, "print"), (1200, "screen")])
def test_nothing_is_clipped(report, page, tmp_path, width, media):
    rows = [
        replace(row, tokenizer=f"an-organisation/{row.tokenizer}_with_a_long_name", tokens=10**10)
        for row in report.rows
    ]
    Report(rows).save(tmp_path / "r.html")
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(media=media)
    page.goto((tmp_path / "r.html").as_uri())
    assert page.get_by_text("Rényi eff.").first.is_visible() == (media == "print")
    assert page.evaluate(CLIPPED) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
