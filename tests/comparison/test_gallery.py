"""The notebooks as committed, and the claims of their prose. nbval checks their outputs."""

import json
import runpy
import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

import nbformat
import pytest
import regex
import zoo
from playwright.sync_api import expect

from tokenseam import EncodingVisualizer, train_bpe

ROOT = Path(__file__).parents[2]
SAMPLES = json.loads((files("tokenseam") / "samples.json").read_bytes())
TEXT = {passage["language"]: passage["text"] for passage in SAMPLES["passages"]}
GPT2, ROBERTA, HEBREW, XLMR = "gpt2", "roberta-base", "hebrew-bpe", "auto-xlmr"
ALPHABET = [chr(code) for code in range(ord("א"), ord("ת") + 1)]


@cache
def notebook(name):
    return nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)


@cache
def visualizer(name):
    return EncodingVisualizer(zoo.load(name) if name == XLMR else name)


def align(name, text):
    """`text` is a text, or the language of a passage."""
    return visualizer(name).align(TEXT.get(text, text), add_special_tokens=False)


def pieces(name, text):
    return [token.piece for token in align(name, text).tokens]


def tokens(name, text):
    return len(align(name, text).ids)


def size(language):
    return len(TEXT[language].encode())


def split(name, text, pattern="."):
    """Tell for each character that matches whether it is in several tokens."""
    alignment = align(name, text)
    places = [found.start() for found in regex.finditer(pattern, alignment.text)]
    assert places
    return [len(alignment.tokens_at(place)) > 1 for place in places]


def share(name, text, pattern="."):
    return sum(flags := split(name, text, pattern)) / len(flags)


def premiums(name):
    return [tokens(name, language) / tokens(name, "English") for language in TEXT]


def cat(family):
    encoding = zoo.load(family).encode("a cat", add_special_tokens=False)
    return encoding.ids[1], "{}:{}".format(*encoding.offsets[1])


def says(sentence):
    prose = [cell.source for cell in notebook("gallery").cells if cell.cell_type == "markdown"]
    return sentence in "\n".join(prose)


def test_the_samples_cover_the_scripts_and_say_who_wrote_them():
    assert len(TEXT) == len(SAMPLES["passages"]) >= 24
    assert "model-written" in SAMPLES["note"]
    assert says("model-written")
    for passage in SAMPLES["passages"]:
        script = {"Japanese": r"Han}\p{Hiragana"}.get(passage["script"], passage["script"])
        letters = "".join(regex.findall(r"\p{L}", passage["text"]))
        assert regex.fullmatch(rf"[\p{{{script}}}]+", letters)
        assert unicodedata.is_normalized("NFC", passage["text"])


def test_the_figures_in_the_prose_are_what_the_tokenizers_give():
    whole = sum(tokens(GPT2, letter) == 1 for letter in ALPHABET)
    xlmr = [tokens(XLMR, language) for language in TEXT]
    chinese, thai = tokens(GPT2, "Chinese"), split(GPT2, "Thai", r"\p{Thai}")
    sentences = [
        f"One passage, {len(TEXT)} languages",
        f"{tokens(GPT2, 'English')} tokens for GPT-2 in English",
        f"and {tokens(GPT2, 'Tamil')} in Tamil",
        f"only {whole} of the {len(ALPHABET)} letter forms. The other {len(ALPHABET) - whole} take",
        f"{tokens(HEBREW, 'Hebrew')} tokens where GPT-2 needs {tokens(GPT2, 'Hebrew')}",
        f"from {tokens(GPT2, 'English')} tokens to {tokens(HEBREW, 'English')}",
        f"is {cat('gpt2')[0]} for GPT-2 and {cat('roberta')[0]} for RoBERTa",
        f"reports {cat('roberta')[1]} for `Ġcat`, where GPT-2's reports {cat('gpt2')[1]}",
        f"between {min(xlmr)} and {max(xlmr)} tokens",
        f"Vietnamese has {sum(split(GPT2, 'Vietnamese'))} split characters",
        f"takes {tokens(GPT2, 'Vietnamese')} tokens, against {tokens(XLMR, 'Vietnamese')}",
        f"its {tokens(HEBREW, 'Greek')} tokens are the text's {size('Greek')} bytes",
        f"{tokens(HEBREW, 'Yiddish')} tokens where the Hebrew takes {tokens(HEBREW, 'Hebrew')}",
        f"the Tamil in {tokens(XLMR, 'Tamil')} tokens, against {tokens(GPT2, 'Tamil')}",
        f"splits all {sum(thai)} Thai",
        f"all {len(thai)} Thai characters",
        f"takes {tokens(GPT2, 'Thai')} tokens where XLM-R takes {tokens(XLMR, 'Thai')}",
        f"{tokens(GPT2, 'Georgian')} tokens for {size('Georgian')} bytes",
        f"{size('Armenian')} bytes, {tokens(GPT2, 'Armenian')} tokens",
        f"only {len(TEXT['Amharic'])} characters long",
        f"takes {tokens(GPT2, 'Amharic')} tokens in GPT-2",
        f"Chinese gets only {len(TEXT['Chinese']) / chinese:.2f}",
        f"in {len(TEXT['Chinese'])} characters, and so takes {chinese} tokens",
        f"{tokens(GPT2, 'French')} tokens, the same as French",
        f"which GPT-2 cuts into {tokens(GPT2, ' 👩🏽‍🚀')} tokens",
        f"up to {max(premiums(GPT2)):.1f} times",
    ]
    assert [sentence for sentence in sentences if not says(sentence)] == []


def test_the_hebrew_story_holds():
    assert {letter.encode()[0] for letter in ALPHABET} == {0xD7}
    assert {pieces(GPT2, f" {letter}")[0] for letter in ALPHABET} == {"Ġ×"}
    assert [(t.start, t.end) for t in align(GPT2, "בני אדם").tokens[4:6]] == [(3, 5), (4, 5)]
    assert tokens(GPT2, "א") == 1
    assert share(HEBREW, "Hebrew") == share(HEBREW, "Yiddish") == share(HEBREW, "English") == 0
    words = regex.findall(r" ?\w+", TEXT["English"])
    assert sum(tokens(HEBREW, word) > 1 for word in words) > len(words) / 2


def test_gpt2_and_roberta_cut_alike():
    assert all(pieces(GPT2, language) == pieces(ROBERTA, language) for language in TEXT)
    assert pieces(GPT2, "a <mask>")[1:] == ["Ġ<", "mask", ">"]
    assert pieces(ROBERTA, "a <mask>")[1:] == ["<mask>"]


def test_the_claims_about_scripts_hold():
    assert round(len(zoo.load(XLMR)) / zoo.load(GPT2).get_vocab_size()) == 5
    assert all(share(XLMR, language) == 0 for language in TEXT)
    for language in ("Russian", "Ukrainian"):
        assert tokens(GPT2, language) > len(TEXT[language])
        assert share(HEBREW, language, r"\p{L}") == 1
    assert share(GPT2, "Arabic") < share(GPT2, "Persian") < share(GPT2, "Urdu")
    for language in ("Tamil", "Telugu", "Armenian"):
        assert tokens(GPT2, language) == tokens(HEBREW, language) == size(language)
    assert share(GPT2, "Georgian", r"\p{L}") == share(GPT2, "Korean", r"\p{L}") == 1
    assert share(GPT2, "Japanese", r"\p{Hiragana}") < 0.5 < share(GPT2, "Japanese", r"\p{Han}")
    assert max(premiums(XLMR)) < 2


def test_the_claims_about_hard_cases_hold():
    assert pieces(XLMR, "💩")[-1] == "<unk>"
    for name in (HEBREW, XLMR):
        assert (tokens(name, "שלום"), tokens(name, "שלום שָׁלוֹם")) == (1, 1 + 6)
    assert pieces(GPT2, " Vi\u1ec7t") != pieces(GPT2, " Vie\u0323\u0302t")
    assert "".join(pieces(XLMR, "Vie\u0323\u0302t")) == "▁Viẹt"
    assert pieces(GPT2, ":\n    return")[2:] == ["Ġ", "Ġ", "Ġ", "Ġreturn"]
    assert pieces(XLMR, "a:\n    return") == pieces(XLMR, "a: return")
    assert not any(regex.fullmatch("ĠĠ+", piece) for piece in zoo.load(GPT2).get_vocab())


def test_training_never_merges_a_letter_with_its_mark():
    trained = train_bpe(["किताब"] * 50, 1000, progress=False)
    assert len(trained.encode("किताब").ids) == len("किताब")


@pytest.mark.parametrize("name", ["gallery", "your_language"])
def test_a_notebook_is_committed_executed_small_and_clean(name):
    nbformat.validate(notebook(name))
    assert (ROOT / "notebooks" / f"{name}.ipynb").stat().st_size < 4_000_000
    cells = [cell for cell in notebook(name).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert outputs
    for output in outputs:
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        assert set(output.get("data", ())) <= {
            "text/plain",
            "text/html",
            "text/markdown",
            "image/png",
        }
        written = output.get("text") or output.data["text/plain"]
        assert not regex.search(r"Warning|it/s|/(home|root|tmp|Users)/|site-packages", written)


@pytest.fixture(scope="module")
def phone(browser, tmp_path_factory):
    """The exported gallery, which asks for no other file, on a small dark screen."""
    export = runpy.run_path(str(ROOT / "scripts" / "build_notebooks.py"))["export"]
    path = tmp_path_factory.mktemp("gallery") / "gallery.html"
    path.write_text(export(notebook("gallery"), "gallery"), encoding="utf-8")
    page = browser.new_page(
        viewport={"width": 320, "height": 640}, has_touch=True, color_scheme="dark"
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    yield page
    page.close()


def test_the_overview_comes_first_and_has_the_tokenizers_counts(phone):
    assert phone.locator("table, .tokenseam").first.get_attribute("class") == "overview"
    rows = phone.locator(".overview tr:has(a)").all_inner_texts()
    shown = {language: figures for language, *figures in map(str.split, rows)}
    assert shown == {
        language: [
            figure
            for name in (GPT2, HEBREW, XLMR)
            for figure in (
                str(tokens(name, language)),
                f"×{tokens(name, language) / tokens(name, 'English'):.1f}",
            )
        ]
        for language in TEXT
    }


def test_on_a_phone_nothing_is_cut_off(phone):
    assert phone.evaluate("document.documentElement.scrollWidth") == 320
    overflowing = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)"
    assert phone.locator(".overview :is(th, td, div), .ts-measured").evaluate_all(overflowing) == []


def test_every_link_lands_on_its_heading(phone):
    landings = phone.locator("a:not(.anchor-link)").evaluate_all(
        """links => links.map(link => {
            link.click();
            const heading = document.querySelector(':target');
            return [link.textContent, heading.firstChild.data, heading.getBoundingClientRect().top];
        })"""
    )
    assert {link for link, _, _ in landings} > set(TEXT)
    assert [link for link, heading, top in landings if link != heading or top < 0] == []
    # The page ends soon after its last heading, which cannot reach the top.
    assert max(top for _, _, top in landings[:-1]) < 40


def test_links_land_at_the_first_click_in_jupyterlab(lab, page):
    cells = notebook("gallery").cells
    stop = next(i for i, cell in enumerate(cells) if cell.source.startswith("### Greek"))
    lab.open(page, "gallery", cells[:stop])
    for name in ("Russian", "French", "Cyrillic"):
        heading = page.locator(f"[data-jupyter-id='{name}']")
        page.locator("[data-jupyter-id='Ukrainian']").wait_for(state="attached")
        page.locator(f"a[href*='gallery.ipynb'][href$='#{name}']").first.click()
        expect(heading).to_be_in_viewport(timeout=60_000)
        # The cells around it take their true heights over the next frames.
        for _ in range(10):
            page.evaluate("new Promise(requestAnimationFrame)")
        top = page.locator(".jp-Notebook").bounding_box()["y"]
        assert 0 <= heading.bounding_box()["y"] - top < 60


def test_every_token_of_every_view_is_in_a_table_that_the_keyboard_opens(phone):
    views = phone.locator(".tokenseam").evaluate_all(
        r"""views => views.map(view => [
            view.querySelector('.ts-header')
                ? [view.querySelector('.ts-header').textContent.match(/(\d+) tokens/)[1]]
                : [...view.querySelectorAll('[scope=row] + td')].map(cell => cell.textContent),
            [...view.querySelectorAll('details .ts-tokens tbody')].map(one => `${one.rows.length}`),
        ])"""
    )
    assert len(views) > len(TEXT)
    assert [counts for counts, _ in views] == [listed for _, listed in views]

    phone.locator(".overview").get_by_text("Tamil").press("Enter")
    phone.keyboard.press("Tab")
    phone.keyboard.press("Enter")
    phone.keyboard.press("Tab")
    assert phone.locator(":focus tbody tr").count() == tokens(GPT2, "Tamil")


def test_a_tap_shows_a_tokens_tooltip(phone):
    run = phone.locator("#Hindi + .tokenseam .multi-token").first
    run.tap()
    tooltip = "run => getComputedStyle(run.firstChild, '::after').content"
    assert "id " in run.evaluate(tooltip)


def test_the_exported_gallery_is_whole_and_needs_nothing(phone):
    assert phone.locator("script, img").count() == 0
    rows = phone.eval_on_selector_all(
        ".ts-rows",
        """all => all.flatMap(view => {
            const texts = {};
            for (const row of view.querySelectorAll('.ts-row')) {
                const name = row.firstChild.textContent;
                const runs = [...row.querySelectorAll('.even-token, .odd-token, .non-token')];
                texts[name] = (texts[name] ?? '') + runs.map(run => run.textContent).join('');
            }
            return Object.entries(texts);
        })""",
    )
    names = ("GPT-2", "RoBERTa", "Hebrew BPE", "XLM-R")
    texts = [*TEXT.values(), "def area(r):\n    return 3.14 * r**2"]
    assert {(name, text) for name in names for text in texts} <= set(map(tuple, rows))
