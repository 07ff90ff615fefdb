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
from nbconvert import HTMLExporter

from tokenseam import EncodingVisualizer, train_bpe

ROOT = Path(__file__).parents[2]
SAMPLES = json.loads((files("tokenseam") / "samples.json").read_bytes())
TEXT = {passage["language"]: passage["text"] for passage in SAMPLES["passages"]}
GPT2, ROBERTA, HEBREW, XLMR = "gpt2", "roberta-base", "hebrew-bpe", "xlm-roberta-base"
ALPHABET = [chr(code) for code in range(ord("א"), ord("ת") + 1)]


@cache
def notebook(name):
    return nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)


@cache
def visualizer(name):
    return EncodingVisualizer(name)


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


@pytest.mark.slow
def test_the_figures_in_the_prose_are_what_the_tokenizers_give():
    whole = sum(tokens(GPT2, letter) == 1 for letter in ALPHABET)
    xlmr = [tokens(XLMR, language) for language in TEXT]
    chinese = tokens(GPT2, "Chinese")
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
        f"{tokens(HEBREW, 'Yiddish')} tokens where the Hebrew takes {tokens(HEBREW, 'Hebrew')}",
        f"the Tamil in {tokens(XLMR, 'Tamil')} tokens, against {tokens(GPT2, 'Tamil')}",
        f"{size('Armenian')} bytes, {tokens(GPT2, 'Armenian')} tokens",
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


@pytest.mark.slow
def test_the_claims_about_scripts_hold():
    assert round(zoo.load("xlmr").get_vocab_size() / zoo.load(GPT2).get_vocab_size()) == 5
    assert all(share(XLMR, language) == 0 for language in TEXT)
    assert tokens(GPT2, "Russian") > len(TEXT["Russian"])
    assert share(GPT2, "Arabic") < share(GPT2, "Persian") < share(GPT2, "Urdu")
    for language in ("Tamil", "Telugu", "Armenian"):
        assert tokens(GPT2, language) == tokens(HEBREW, language) == size(language)
    assert share(GPT2, "Korean", r"\p{L}") == 1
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
        assert not regex.search(r"\wWarning|it/s|/(home|root|tmp|Users)/|site-packages", written)


def test_the_gallery_is_made_of_short_cells_and_has_no_link():
    cells = notebook("gallery").cells
    assert max(len(cell.source.splitlines()) for cell in cells if cell.cell_type == "code") <= 15
    assert not regex.search(r"\]\(|href=", nbformat.writes(notebook("gallery")))


def test_the_extended_tokenizer_keeps_the_english_and_shortens_the_hebrew():
    [cell] = [cell for cell in notebook("gallery").cells if "= extend_bpe(" in cell.source]
    written = cell.outputs[0].data["text/plain"]
    english, hebrew = (
        regex.search(rf"(?m)^{name} +(\d+)\D+(\d+)", written) for name in ("English", "Hebrew")
    )
    assert int(english[1]) == int(english[2]) == tokens(GPT2, "English")
    assert int(hebrew[2]) < int(english[2])


def assert_the_grid_works(page):
    """It has the true counts, and the keyboard unfolds a language to its whole text."""
    grid = page.locator(".tokenseam").first
    grid.locator("summary").first.wait_for()
    rows = grid.locator("summary").evaluate_all("rows => rows.map(row => row.innerHTML)")
    shown = [regex.sub("<.*?>", " ", row).split() for row in rows]
    assert shown == [
        [language, *(str(tokens(name, language)) for name in (GPT2, HEBREW, XLMR))]
        for language in TEXT
    ]
    assert grid.locator(".ts-rows:visible").count() == 0
    grid.locator("summary", has_text="Tamil").press("Enter")
    for row in range(3):
        runs = grid.locator(f".ts-r{row}:visible :is(.even-token, .odd-token, .non-token)")
        assert "".join(runs.all_text_contents()) == TEXT["Tamil"]


def test_the_grid_works_in_an_untrusted_notebook_under_another_name(lab, page):
    lab.open(page, "renamed", notebook("gallery").cells[:3])
    assert_the_grid_works(page)
    assert page.locator(".tokenseam style").count() == 0


def test_the_gallery_works_after_nbconvert(page):
    page.route("**/*", lambda route: route.abort())  # Its page asks for MathJax and others.
    page.set_content(HTMLExporter().from_notebook_node(notebook("gallery"))[0])
    assert_the_grid_works(page)
    for row in range(2):
        runs = page.locator(".tokenseam").last.locator(
            f".ts-r{row} :is(.even-token, .odd-token, .non-token)"
        )
        assert "".join(runs.all_text_contents()) == "def area(r):\n    return 3.14 * r**2"


def test_the_exported_gallery_needs_nothing_and_fits_a_phone(browser, tmp_path):
    export = runpy.run_path(str(ROOT / "scripts" / "build_notebooks.py"))["export"]
    path = tmp_path / "gallery.html"
    path.write_text(export(notebook("gallery")), encoding="utf-8")
    page = browser.new_page(viewport={"width": 320, "height": 640}, has_touch=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert page.locator("script, img").count() == 0
    assert_the_grid_works(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    run = page.locator(".multi-token:visible").first
    run.tap()
    assert "id " in run.evaluate("run => getComputedStyle(run.firstChild, '::after').content")
    page.close()
