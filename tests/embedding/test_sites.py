"""One single view and one comparison in every kind of host, checked in Chromium."""

import functools
import io
import json
import re
import subprocess
import sys

import jinja2
import markdown
import numpy as np
import pytest
import zoo
from markdown_it import MarkdownIt
from matplotlib.image import imread
from tokenizers import Tokenizer
from tooltip import hover_and_read

from tokenseam import EncodingVisualizer, compare

pytestmark = pytest.mark.slow

TEXT = "Tel Aviv *is* `$5` <b>[a](b)</b> 💩\n\n    שלום עולם"
NAMES = ["gpt2", "hebrew-bpe"]
INDENTED = "".join(f"   {line}\n" for line in TEXT.splitlines())
RST = f"""
Title
=====

Before, with *stress* and ``code``.

====== =====
animal count
====== =====
otter  2
====== =====

.. tokenize:: gpt2
   :annotations: 0 8 LOC

{INDENTED}
.. tokenize:: gpt2 hebrew-bpe

{INDENTED}
After.
"""
MARKDOWN = """
# Title

Before, with *stress* and `code`.

| animal | count |
|---|---|
| otter | 2 |

{}

{}

After.
"""
INDENTED_MARKDOWN = """
!!! note

    --8<-- "0.html"

=== "Tab"

    --8<-- "1.html"

- Item

    --8<-- "2.html"
"""
PUNCTUATED = "A *simple* __bold__ `x` [a](b) \\* ~~s~~ ^u^ ==m== :smile: $x$ {{ name }} {% if %} {#"
MKDOCS = """
site_name: Otters
extra_css: [tokenseam.css]
markdown_extensions:
  [admonition, attr_list, pymdownx.caret, pymdownx.emoji, pymdownx.mark, pymdownx.snippets,
   pymdownx.tabbed, pymdownx.tilde]
theme:
  name: material
  font: false
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, toggle: {icon: material/sun-angle, name: Dark}}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, toggle: {icon: material/moon-new, name: Light}}
"""  # noqa: E501
OPENING = '<!DOCTYPE html><meta charset="utf-8"><meta name="color-scheme" content="light dark">'

HOST_STYLES = """() => [...document.querySelectorAll('html, body, body *')]
    .filter(e => !e.closest('.tokenseam'))
    .map(e => {
        const style = getComputedStyle(e);
        // The views' own height may change, and with it that of whatever holds them.
        // Chromium reports an automatic margin as 0 at times, so the place is compared instead.
        window.names ??= [...style].filter(
            n => !/^--|height|block|origin|top$|bottom$|^margin/.test(n)
        );
        const values = names.map(n => style.getPropertyValue(n));
        return [e.tagName, e.getBoundingClientRect().left, ...values].join();
    })"""
DISABLE_OUR_SHEETS = """() => [...document.styleSheets]
    .filter(sheet => sheet.cssRules[0]?.cssText.includes('.tokenseam'))
    .map(sheet => sheet.disabled = true).length"""
RUN_STYLES = """runs => runs.map(run => {
    const style = getComputedStyle(run);
    return [run.textContent, style.backgroundColor, style.backgroundImage, style.fontSize];
})"""
RUNS = ".even-token, .odd-token, .non-token"


def views():
    return EncodingVisualizer("gpt2").render(TEXT, [(0, 8, "LOC")]), compare(NAMES, TEXT)


@functools.cache
def punctuated_views():
    """The punctuation is in every string that a user gives: text, name, label and token."""
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.add_tokens([PUNCTUATED])
    visualizer = EncodingVisualizer(tokenizer, name=PUNCTUATED)
    annotations = [(0, 9, "*a* `b` :smile:")]
    return [
        visualizer.render(PUNCTUATED, annotations),
        compare({PUNCTUATED: "gpt2", "b": tokenizer}, PUNCTUATED, annotations, table=True),
        zoo.visualizer("gpt2").explain(PUNCTUATED),
    ]


def run_module(folder, *arguments):
    subprocess.run([sys.executable, "-m", *arguments], cwd=folder, check=True)


def sphinx_site(folder):
    (folder / "conf.py").write_text('extensions = ["tokenseam.sphinxext"]\nhtml_theme = "furo"')
    (folder / "index.rst").write_text(RST, encoding="utf-8")
    run_module(folder, "sphinx", "-qW", ".", "site")


def mkdocs_site(folder):
    single, comparison = views()
    (folder / "docs").mkdir()
    (folder / "mkdocs.yml").write_text(MKDOCS)
    single.save(folder / "docs/tokenseam.css")
    single.save(folder / "single.html", page=False, stylesheet=False)
    source = MARKDOWN.format('--8<-- "single.html"', comparison.to_html(stylesheet=False))
    (folder / "docs/index.md").write_text(source, encoding="utf-8")
    for number, view in enumerate(punctuated_views()):
        view.save(folder / f"{number}.html", page=False, stylesheet=number == 0)
    (folder / "docs/indented.md").write_text(INDENTED_MARKDOWN)
    run_module(folder, "mkdocs", "build", "--quiet", "--strict")


def write_page(folder, body):
    (folder / "site").mkdir()
    (folder / "site/index.html").write_text(OPENING + body, encoding="utf-8")


def pasted():
    single, comparison = views()
    return MARKDOWN.format(single.to_html(), comparison.to_html(stylesheet=False))


def commonmark_page(folder):
    write_page(folder, MarkdownIt().enable("table").render(pasted()))


def python_markdown_page(folder):
    write_page(folder, markdown.markdown(pasted(), extensions=["tables"]))


def jinja_page(folder):
    source = "<p>Before</p>{{ a }}{{ b.to_html(stylesheet=False) | safe }}<p>After.</p>"
    single, comparison = views()
    write_page(folder, jinja2.Template(source, autoescape=True).render(a=single, b=comparison))


SITES = [sphinx_site, mkdocs_site]
on_themed_sites = pytest.mark.parametrize("host", SITES)
on_every_host = pytest.mark.parametrize(
    "host", [*SITES, commonmark_page, python_markdown_page, jinja_page]
)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @functools.cache
    def build(host):
        folder = tmp_path_factory.mktemp(host.__name__)
        host(folder)
        return folder / "site/index.html"

    return build


@pytest.fixture
def index(build, host):
    return build(host)


@on_every_host
def test_the_text_and_its_shades_are_as_on_a_page_of_their_own(page, visit, index):
    page.set_content(OPENING + "".join(view.to_html() for view in views()))
    expected = page.locator(RUNS).evaluate_all(RUN_STYLES)
    visit(index)
    assert page.locator(RUNS).evaluate_all(RUN_STYLES) == expected
    single = page.locator(".tokenseam").first.locator(RUNS).evaluate_all(RUN_STYLES)
    assert "".join(text for text, *_ in single) == TEXT
    assert len({"rgba(0, 0, 0, 0)", single[0][1], single[1][1]}) == 3


@on_themed_sites
def test_tooltips_are_whole_at_the_edges_of_the_view(page, visit, index):
    visit(index)
    runs = page.locator(".tokenseam").first.locator(RUNS)
    # Python-Markdown turns the tabs between the columns into spaces.
    assert " ".join(hover_and_read(page, runs.first).split()) == "#0 id 33317 Tel 54 65 6C"
    assert "id " in hover_and_read(page, page.locator(RUNS).last)


@on_themed_sites
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_text_stands_out_from_shades_that_differ(page, visit, index, scheme):
    page.emulate_media(color_scheme=scheme)
    visit(index)
    shades = []
    for run in page.locator(RUNS).all()[:2]:
        pixels = imread(io.BytesIO(run.screenshot()))[..., :3].reshape(-1, 3)
        shades.append(np.median(pixels, axis=0))
        assert (shades[-1].mean() < 0.5) == (scheme == "dark")
        assert np.abs(pixels - shades[-1]).mean(axis=1).max() > 0.4
    assert np.abs(shades[0] - shades[1]).max() > 0.08


@on_every_host
def test_the_host_page_is_unchanged(page, visit, index):
    visit(index)
    assert page.locator(".tokenseam").count() == 2
    assert page.locator("p:not(.tokenseam *)", has_text="After.").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.add_style_tag(content="* { transition: none !important }")
    styled = page.evaluate(HOST_STYLES)
    assert page.evaluate(DISABLE_OUR_SHEETS) == 1
    assert page.evaluate(HOST_STYLES) == styled


def test_indented_fragments_come_through_mkdocs_whole(page, visit, build):
    read = """views => views.map(view => [...view.querySelectorAll(':not(style)')].map(
        e => [e.tagName, e.className, e.title, e.getAttribute('style'), e.textContent]
    ))"""
    rules = "style => style.sheet.cssRules.length"
    page.set_content(OPENING + "".join(view.to_html() for view in punctuated_views()))
    expected = page.locator(".tokenseam").evaluate_all(read)
    rules_alone = page.locator(".tokenseam style").first.evaluate(rules)
    visit(build(mkdocs_site).parent / "indented/index.html")
    assert page.locator(".tokenseam").evaluate_all(read) == expected
    # The sheet that is in the fragment serves, less a few rules with child combinators.
    assert page.locator(".tokenseam style").evaluate(rules) > 0.9 * rules_alone
    page.locator("link[href$='tokenseam.css']").evaluate("link => link.remove()")
    assert "id 50257" in hover_and_read(page, page.locator(RUNS).first)


def test_a_template_engine_finds_nothing_to_fill_in():
    for view in punctuated_views():
        html = view.to_html()
        assert jinja2.Template(html).render() == html


# Gradio frames every row and cell. Bootstrap, as in Quarto, paints stripes as shadows.
TABLE_THEME = """<style>
    .host.prose :is(table, tr, td, th) { border: 1px solid red }
    .host.prose .ts-label * { color: red }
    .host.prose tr:nth-child(odd) { background: red }
    .host.prose tr > * { box-shadow: inset 0 0 0 9999px red; background-color: red }
</style>"""


def test_a_theme_adds_no_border_or_stripe_to_the_tables(page):
    html = compare(NAMES, "Tel Aviv", [(0, 8, "LOC")], table=True).to_html()
    shots = []
    for theme in ("", TABLE_THEME):
        page.set_content(f"{OPENING}{theme}<div class='host prose'>{html}</div>")
        page.locator("summary").click()
        shots.append(page.screenshot())
    assert shots[0] == shots[1]


def test_tables_take_the_colour_of_their_box_on_a_page_with_no_doctype(page):
    html = compare(NAMES, "Tel Aviv", table=True).to_html()
    page.set_content(f"<div style='color:white'>{html}</div>")
    colors = page.locator("th, td").evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert set(colors) == {"rgb(255, 255, 255)"}


def test_a_sites_search_gets_only_the_text(tmp_path):
    view = zoo.visualizer("bert").render("Noa swims", {"gold": [(0, 3, "PERSON")]}, show_ids=True)
    (tmp_path / "docs").mkdir()
    (tmp_path / "mkdocs.yml").write_text("site_name: Otters\ntheme: {name: material, font: false}")
    (tmp_path / "docs/index.md").write_text(f"# Title\n\n{view.to_html()}\n\nAfter", "utf-8")
    run_module(tmp_path, "mkdocs", "build", "--quiet")
    [page] = json.loads((tmp_path / "site/search/search_index.json").read_bytes())["docs"]
    assert re.sub("<.*?>", " ", page["text"]).split() == ["Noa", "swims", "After"]

    (tmp_path / "docs/conf.py").touch()
    source = f"Title\n=====\n\n.. raw:: html\n\n   {view.to_html()}\n"
    (tmp_path / "docs/index.rst").write_text(source, "utf-8")
    run_module(tmp_path, "sphinx", "-q", "docs", "built")
    index = (tmp_path / "built/searchindex.js").read_text("utf-8")
    assert set(json.loads(index[index.index("{") : -1])["terms"]) == {"noa", "swim"}
