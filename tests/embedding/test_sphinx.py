import shutil
import subprocess
import sys
import textwrap
import zipfile
from importlib.resources import files
from io import StringIO
from xml.etree import ElementTree

import pdf
import pytest
import zoo
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from tokenseam import EncodingVisualizer, compare

pytestmark = pytest.mark.slow

HEBREW_BPE = files("tokenseam") / "backends/bundled/hebrew-bpe/tokenizer.json"
CONF = 'extensions = ["tokenseam.sphinxext"]\nproject = copyright = "Otters"\nversion = "1"\n'


def write(folder, **pages):
    (folder / "conf.py").write_text(CONF)
    for name, source in pages.items():
        path = folder / f"{name}.rst"
        path.parent.mkdir(exist_ok=True)
        path.write_text("Title\n=====\n\n" + textwrap.dedent(source).lstrip(), encoding="utf-8")


def build(folder, builder="html"):
    """Return the warnings."""
    warnings = StringIO()
    with docutils_namespace():
        out = folder / "_build"
        Sphinx(folder, folder, out / builder, out / "trees", builder, None, None, warnings).build()
    return warnings.getvalue()


def built(folder, name="html/index.html"):
    return (folder / "_build" / name).read_text(encoding="utf-8")


def drawn(name, text, *annotations, **options):
    return EncodingVisualizer(name).render(text, annotations, **options).to_html(stylesheet=False)


def test_the_directive_draws_what_the_library_draws(tmp_path):
    write(
        tmp_path,
        index=r"""
        .. tokenize:: gpt2
           :annotations:
              0 3 FIRST WORD
              "Tel Aviv" LOC
           :name: city
           :class: wide

           Tel Aviv, *not* "Tel Aviv" -- <b>`x`</b>\n

             שלום

        .. tokenize:: bert-base-uncased
           :no-special-tokens:
           :split-special-tokens:
           :no-header:
           :no-legend:
           :no-notes:
           :no-table:
           :direction: rtl
           :max-tokens: 5

           💩 [MASK] and more words

        .. tokenize:: gpt2
           hebrew-bpe
           :width: 6
           :table:
           :max-tokens: 0
           :escapes:

           \x20שלום\tworld\u200d\\n \q

        See :ref:`the city <city>`.
        """,
    )
    assert build(tmp_path) == ""
    html = built(tmp_path)
    text = 'Tel Aviv, *not* "Tel Aviv" -- <b>`x`</b>\\n\n\n  שלום'
    city = drawn("gpt2", text, (0, 3, "FIRST WORD"), (0, 8, "LOC"), (17, 25, "LOC"))
    assert f'<div class="wide" id="city" style="margin:1em 0">{city}' in html
    off = dict.fromkeys(["add_special_tokens", "header", "legend", "notes", "table"], False)
    others = {"split_special_tokens": True, "direction": "rtl", "max_tokens": 5}
    assert drawn("bert-base-uncased", "💩 [MASK] and more words", **off, **others) in html
    both = compare(["gpt2", "hebrew-bpe"], " שלום\tworld\u200d\\n \\q", width=6, table=True)
    assert both.to_html(stylesheet=False) in html


@pytest.mark.parametrize(
    ("opening", "cause"),
    [
        ("not/a/tokenizer", "no tokenizer file"),
        ("hebrew-bpe no-such@name", "Cannot load the tokenizer 'no-such@name'"),
        ("./conf.py", "not a valid tokenizer.json"),
        ("hebrew-bpe\n   :annotations: 0 99 LOC", "does not fit"),
        ("hebrew-bpe\n   :annotations: LOC", "START END LABEL"),
        ('hebrew-bpe\n   :annotations: "Haifa" LOC', "'Haifa' is not in the text"),
    ],
)
def test_bad_input_is_a_warning_with_file_and_line_and_the_text_stays(tmp_path, opening, cause):
    write(tmp_path, index=f".. tokenize:: {opening}\n\n   Tel <Aviv>\n")
    [warning] = build(tmp_path).splitlines()
    assert "index.rst:4: WARNING" in warning
    assert cause in warning
    assert "Tel &lt;Aviv&gt;" in built(tmp_path)


def test_a_directive_with_no_text_is_reported(tmp_path):
    write(tmp_path, index=".. tokenize:: hebrew-bpe\n")
    assert "index.rst:4: ERROR: Content block expected" in build(tmp_path)


def test_a_page_follows_its_tokenizer_file_from_build_to_build(tmp_path):
    source = '.. tokenize:: "my model"\n\n   שלום\n\n.. tokenize:: /guide/a.json\n\n   עולם\n'
    write(tmp_path, index=".. toctree::\n\n   guide/page\n", **{"guide/page": source})
    folder, file = tmp_path / "guide/my model", tmp_path / "guide/a.json"
    folder.mkdir()
    shutil.copy(HEBREW_BPE, folder)
    assert "page.rst:8: WARNING" in build(tmp_path)

    shutil.copy(HEBREW_BPE, file)
    assert build(tmp_path) == ""
    before = drawn(folder, "שלום")
    assert before in built(tmp_path, "html/guide/page.html")
    assert drawn(file, "עולם") in built(tmp_path, "html/guide/page.html")

    zoo.load("gpt2").save(str(folder / "tokenizer.json"))
    assert build(tmp_path) == ""
    assert before != drawn(folder, "שלום")
    assert drawn(folder, "שלום") in built(tmp_path, "html/guide/page.html")


def test_a_folder_of_documents_does_not_hide_the_tokenizer_of_its_name(tmp_path):
    write(tmp_path, index=".. tokenize:: hebrew-bpe\n\n   שלום\n")
    (tmp_path / "hebrew-bpe").mkdir()
    assert build(tmp_path) == ""
    assert drawn("hebrew-bpe", "שלום") in built(tmp_path)


@pytest.mark.parametrize(
    ("builder", "output"),
    [
        ("text", "index.txt"),
        ("latex", "otters.tex"),
        ("man", "otters.1"),
        ("texinfo", "otters.texi"),
        ("epub", "index.xhtml"),
    ],
)
def test_other_builders_get_the_plain_text(tmp_path, monkeypatch, builder, output):
    monkeypatch.setitem(sys.modules, "typst", None)  # With it, LaTeX gets a figure.
    write(tmp_path, index=".. tokenize:: hebrew-bpe\n\n   Unbelievably\n")
    assert build(tmp_path, builder) == ""
    written = built(tmp_path, f"{builder}/{output}")
    assert "Unbelievably" in written
    assert "tokenseam" not in written
    if builder == "epub":
        with zipfile.ZipFile(tmp_path / "_build/epub/Otters.epub") as book:
            assert "Unbelievably" in "".join(ElementTree.fromstring(book.read(output)).itertext())


def test_latex_gets_a_figure_even_after_an_html_build(tmp_path):
    write(tmp_path, index=".. tokenize:: hebrew-bpe\n   :name: otters\n\n   Unbelievably\n")
    assert build(tmp_path) == build(tmp_path, "latex") == ""
    [figure] = (tmp_path / "_build/latex").glob("*.pdf")
    written = built(tmp_path, "latex/otters.tex")
    assert f"\\sphinxincludegraphics{{{figure.name}}}" in written
    assert "index:otters" in written
    assert "· hebrew-bpe" in pdf.text_of(figure)


def test_windows_and_ids(tmp_path):
    options = "   :max-length: 4\n   :stride: 0\n   :show-ids:\n"
    write(tmp_path, index=f".. tokenize:: hebrew-bpe\n{options}\n   Unbelievably\n")
    assert build(tmp_path) == ""
    expected = drawn("hebrew-bpe", "Unbelievably", max_length=4, stride=0, show_ids=True)
    assert expected in built(tmp_path)


def test_a_parallel_build_has_one_style_sheet_and_searchable_text(tmp_path):
    pages = {f"page{n}": f".. tokenize:: hebrew-bpe\n\n   Kingfisher {n}\n" for n in range(8)}
    write(tmp_path, index=".. toctree::\n   :glob:\n\n   page*\n", **pages)
    command = [sys.executable, "-m", "sphinx", "-qW", "-j2", tmp_path, tmp_path / "_build/html"]
    subprocess.run(command, check=True)

    EncodingVisualizer("hebrew-bpe").render("").save(tmp_path / "expected.css")
    sheet = (tmp_path / "expected.css").read_text().strip()
    assert built(tmp_path, "html/_static/tokenseam.css") == sheet
    for n in range(8):
        html = built(tmp_path, f"html/page{n}.html")
        assert drawn("hebrew-bpe", f"Kingfisher {n}") in html
        assert html.count("_static/tokenseam.css?v=") == 1
        assert sheet not in html
    assert "kingfish" in built(tmp_path, "html/searchindex.js")
