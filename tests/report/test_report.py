import csv
import io
import json
import os
import pickle
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import awkward
import dom
import pdf
import pytest
import zoo
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tokenseam import Report, measure, train_bpe
from tokenseam.alignment.aligner import align_text
from tokenseam.backends.load import NamedTokenizer
from tokenseam.rendering.documents import picture_document
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.view import View
from tokenseam.report.examples import Example, picture_of, with_tokens

SAMPLES = Path(__file__).parents[1] / "corpus" / "samples"
CORPORA = {"en": ["a naïve tokenizer"], "he": ["שלום 💩"]}
HOSTILE = [
    '<script>alert(1)</script><img src=x onerror="y">',
    "=HYPERLINK(1)",
    " @a\n+b",
    "{{ 7 * 7 }} $\\frac{$ '\"&",
    "\x1b[2J\u202e\0\uffff",
]


@pytest.fixture(scope="module")
def report():
    return measure({"gpt2": "gpt2", "bert": zoo.load("bert")}, CORPORA, reference="en")


@cache
def named(family):
    return NamedTokenizer(zoo.load(family))


def with_names(report, names):
    return Report(
        replace(report.rows[0], tokenizer=one, corpus=one, reference=one) for one in names
    )


@pytest.mark.parametrize("suffix", [".yaml", ".json"])
def test_version_1_loads_whole(report, suffix):
    stored = Report.load(SAMPLES / f"report-v1{suffix}")
    written = json.loads((SAMPLES / "report-v1.json").read_text("utf-8"))["rows"]
    for row, expected in zip(stored.rows, written, strict=True):
        for name in ("costly_words", "costly_characters"):
            for example, old in zip(getattr(row, name), expected.pop(name), strict=True):
                assert {key: getattr(example, key) for key in old} == old
                assert example.tokens is None
        assert row.flags == tuple(expected.pop("flags"))
        assert {key: getattr(row, key) for key in expected} == expected


def test_version_1_has_no_lengths_and_combines_with_a_new_report():
    stored = Report.load(SAMPLES / "report-v1.json")
    new = ("length_median", "length_p95", "length_p99", "length_max", "documents_cut", "tokens_cut")
    assert {getattr(row, name) for row in (*stored.rows, *stored.totals) for name in new} == {None}
    both = Report.combine([stored, measure("gpt2", {"new": ["a cat"]}, max_length=1)])
    assert [row.tokens_cut for row in both.rows if row.tokenizer == "gpt2"] == [None, None, 1]
    assert "cuts 1 doc" in both._repr_html_()
    assert "median" in str(both)
    assert len(both.plot("lengths").axes) == 6
    with pytest.raises(ValueError, match="no row holds lengths"):
        stored.plot("lengths")


def test_a_stored_row_that_did_not_count_marks_gives_way(report):
    stored = Report(replace(row, dropped_marks=None) for row in report.rows)
    assert Report.combine([stored, report]) == report


def test_a_row_of_version_1_gives_way_to_the_same_measurement_made_again(report):
    stored = Report.load(SAMPLES / "report-v1.json")
    assert Report.combine([stored, report]) == Report.combine([report, stored]) == report
    with pytest.raises(ValueError, match="two different rows"):
        Report.combine([stored, measure("gpt2", {"en": ["another text"]}, reference="en")])


@pytest.mark.parametrize("suffix", [".yaml", ".json", ".csv", ".html", ".svg"])
def test_version_1_is_saved_again(tmp_path, suffix):
    stored, path = Report.load(SAMPLES / "report-v1.json"), tmp_path / f"r{suffix}"
    stored.save(path)
    assert "gpt2" in path.read_text("utf-8")
    if suffix in (".yaml", ".json"):
        assert Report.load(path) == stored


@pytest.mark.parametrize("suffix", [".yaml", ".json"])
def test_version_2_loads_whole(tmp_path, suffix):
    def holds(saved, stored):
        if isinstance(stored, dict):
            return all(
                holds(saved[key], value) for key, value in stored.items() if key != "version"
            )
        if isinstance(stored, list):
            return len(saved) == len(stored) and all(map(holds, saved, stored))
        return saved == stored

    Report.load(SAMPLES / f"report-v2{suffix}").save(tmp_path / "r.json")
    files = (tmp_path / "r.json", SAMPLES / "report-v2.json")
    assert holds(*(json.loads(file.read_text("utf-8")) for file in files))


@pytest.mark.parametrize("counts", [[[1, 2]], [[2, 1], [1, 0]], [[1, 1, 1]], [1]], ids=range(4))
def test_damaged_lengths(report, tmp_path, counts):
    report.save(tmp_path / "r.json")
    document = json.loads((tmp_path / "r.json").read_text("utf-8"))
    document["rows"][0]["length_counts"] = counts
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"damaged: rows\[0\]\.length_counts"):
        Report.load(tmp_path / "r.json")


@pytest.mark.parametrize(
    "name", ["tokenizer.json", "mine.json", "tokenizer_config.json", "link.json"]
)
def test_a_tokenizers_file_is_not_replaced(report, tmp_path, name):
    for file in ("tokenizer.json", "mine.json"):
        train_bpe(["aa"] * 2, 257).save(str(tmp_path / file))
    (tmp_path / "tokenizer_config.json").write_text("{}")
    (tmp_path / "link.json").symlink_to(tmp_path / "tokenizer_config.json")
    before = (tmp_path / name).read_bytes()
    with pytest.raises(ValueError, match="would replace a file of a tokenizer"):
        report.save(tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


def test_any_other_file_is_replaced(report, tmp_path):
    (tmp_path / "empty.json").touch()
    (tmp_path / "notes.json").write_text('{"model": "gpt2"}')
    for name in ("empty.json", "notes.json", "vocab.json", "vocab.json"):
        report.save(tmp_path / name)
        assert Report.load(tmp_path / name) == report


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name")
def test_a_file_name_that_is_not_utf_8(tmp_path, run):
    name = os.fsdecode(b"caf\xe9.txt")
    Path(name).write_text("a cat")
    report = measure("gpt2", name, reference=name)
    [row] = report.rows
    assert (row.corpus, row.premium) == ("caf\\xe9.txt", 1)
    assert row.longest_documents[0].place == "caf\\xe9.txt, line 1"
    for suffix in ("json", "yaml", "csv", "html"):
        report.save(f"r.{suffix}")
    assert Report.load("r.json") == Report.load("r.yaml") == report
    assert run("report", name, "-r", name[:-4], "-o", "shell.json").exit_code == 0
    assert Report.load("shell.json").rows[0].corpus == "caf\\xe9"


def test_a_field_with_a_default_may_be_absent_and_a_new_one_is_ignored(report, tmp_path):
    report.save(tmp_path / "r.json")
    document = json.loads((tmp_path / "r.json").read_text("utf-8"))
    del document["rows"][0]["costly_words"], document["rows"][0]["flags"]
    document["rows"][0]["added_later"] = 1
    (tmp_path / "r.json").write_text(json.dumps(document))
    assert Report.load(tmp_path / "r.json").rows[0] == replace(report.rows[0], costly_words=())


@pytest.mark.parametrize(("key", "value"), [("end", 99), ("bytes", "G"), ("kind", "word")])
def test_a_damaged_example(report, tmp_path, key, value):
    report.save(tmp_path / "r.json")
    document = json.loads((tmp_path / "r.json").read_text("utf-8"))
    document["rows"][0]["costly_words"][0]["tokens"][0][key] = value
    (tmp_path / "r.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"damaged: .*rows\[0\]\.costly_words\[0\]"):
        Report.load(tmp_path / "r.json")


@pytest.mark.parametrize("family", ["gpt2", "bert", "t5", "sp-mistral"])
@settings(max_examples=40)
@given(text=awkward.texts.filter(lambda text: "[UNK]" not in text))  # No example holds that.
def test_a_stored_example_is_drawn_as_the_tokenizer_draws_it(family, text):
    tokenizer = named(family)
    placement = align_text(tokenizer.backend(), text, add_special_tokens=False)
    stored = picture_of(with_tokens(Example(text, 1, 1, text), tokenizer.backend()))
    live = Picture(placement, [], stored.options, "", "")
    assert View(picture_document(stored)).to_html() == View(picture_document(live)).to_html()


@pytest.mark.parametrize("name", ["r.YML", "r.json"])
@settings(max_examples=40)
@given(text=awkward.texts | st.sampled_from(["no", "1e3", "null", "~", "a: b", *HOSTILE]))
def test_any_name_loads_again(report, tmp_path_factory, name, text):
    path = tmp_path_factory.getbasetemp() / name
    with_names(report, [text]).save(path)
    assert Report.load(path) == with_names(report, [text])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:200], "is damaged"),
        (lambda text: "[]", "not a tokenseam report"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "Upgrade"),
        (lambda text: text.replace('"documents": 1', '"documents": "1"'), r"rows\[0\]\.documents"),
        (lambda text: text.replace('"tokens"', '"tokns"'), r"rows\[0\]\.tokens is missing"),
        (lambda text: text.replace('"byte_tokens": 0', '"byte_tokens": 99'), "more byte tokens"),
        (lambda text: text.replace("lost_text", "other"), r"flags\[0\]"),
        (lambda text: "!!python/object/apply:os.getcwd []", "is damaged"),
    ],
)
@pytest.mark.parametrize("name", ["r.json", "r.yaml"])
def test_a_damaged_report(tmp_path, name, edit, message):
    (tmp_path / name).write_text(edit((SAMPLES / "report-v1.json").read_text("utf-8")), "utf-8")
    with pytest.raises(ValueError, match=message):
        Report.load(tmp_path / name)


def test_combining(report):
    runs = [measure("gpt2", {name: corpus}) for name, corpus in CORPORA.items()]
    assert Report.combine(runs, reference="en").rows == report.rows[:2]
    assert Report.combine([report, report]) == report

    later = measure("gpt2", {"en": ["another text"]}, reference="en")
    with pytest.raises(ValueError, match="two different rows"):
        Report.combine([report, later])
    both = Report.combine({"old": report, "new": later})
    assert [(row.corpus, row.reference) for row in both.rows[:3]] == [
        ("old/en", "old/en"),
        ("old/he", "old/en"),
        ("new/en", "new/en"),
    ]
    assert "(old/en, new/en)" in str(both)
    assert dom.parse(both._repr_html_()).runs
    assert len(both.plot("counts").axes[1].patches) == 4


def test_tokenizers_that_share_a_name_are_kept_apart():
    first, second = (train_bpe([text] * 2, 257) for text in ("aa", "bb"))
    english, hebrew = measure(first, {"en": ["aa"]}), measure(second, {"he": ["שלום"]})
    both = Report.combine([english, hebrew])
    assert [row.tokenizer for row in both.rows] == ["BPE", "BPE (2)"]
    assert dom.parse(both._repr_html_()).runs
    with pytest.raises(ValueError, match=r"“BPE \(2\)” was not measured on the reference “en”"):
        Report.combine([english, hebrew], reference="en")
    with pytest.raises(ValueError, match="Two different tokenizers are named “BPE”"):
        Report([*english.rows, *hebrew.rows])
    same = Report.combine([english, measure(first, {"he": ["שלום"]})], reference="en")
    assert [row.premium for row in same.rows] == [1, 8]


@pytest.mark.parametrize("reports", [["r.yaml"], {"old": "r.yaml"}, "r.yaml"])
def test_only_reports_are_combined(reports):
    with pytest.raises(TypeError, match=r"Report\.load"):
        Report.combine(reports)


def test_sums_that_cannot_be_compared_are_not_given(report):
    assert len(Report.combine({"only": report}).totals) == 2
    for mixed in (Report.combine({"old": report, "new": report}), Report(report.rows[:3])):
        assert mixed.totals == ()
        assert "total" not in str(mixed)
        with pytest.raises(ValueError, match="a pie needs one run"):
            mixed.plot("pie")


def test_a_report_is_a_view(report, tmp_path):
    assert isinstance(report, View)
    assert [(one.code, one.message[:16]) for one in report.findings] == [
        ("accents-dropped", "“bert” on “en”: "),
        ("unknown-text", "“bert” on “he”: "),
    ]
    report.save(tmp_path / "r.html", page=False)
    assert (tmp_path / "r.html").read_text("utf-8") == report.to_html()
    assert pickle.loads(pickle.dumps(report)) == report
    with pytest.raises(ValueError, match="dark does not apply"):
        report.save(tmp_path / "r.png", dark=True)


def test_captions():
    page = dom.parse(measure("gpt2", {"c": ["a 💩", *["a tokenizer"] * 2]})._repr_html_()).text
    assert "2 extra, seen once" in page
    assert "2 extra, seen 2 times" in page


def test_the_table(report):
    _, heading, name, _, hebrew, *_ = str(report).split("\nTokens\n")[1].splitlines()
    row = report.rows[1]
    assert name == "gpt2"
    assert hebrew.split()[:5] == ["he", "1", "6", str(row.tokens), f"{row.premium:.2f}×"]
    assert heading.index("docs") + 3 == hebrew.index("1")


def test_rounding_hides_neither_a_few_nor_a_few_short(report):
    few = replace(report.rows[0], tokens=100_000, byte_tokens=1)
    assert "<0.1%" in str(Report([few]))
    assert ">99.9%" in str(Report([replace(few, byte_tokens=99_999)]))


def test_examples_are_drawn_by_the_visualizer(report, tmp_path):
    root = dom.parse(report._repr_html_())
    assert "💩" in [run.text for run in root.runs if "multi-token" in run.classes]
    assert sum(element.tag == "style" for element in root.walk()) == 1
    report.save(tmp_path / "r.json")
    assert Report.load(tmp_path / "r.json")._repr_html_() == report._repr_html_()
    assert "“💩”" in dom.parse(Report.load(SAMPLES / "report-v1.json")._repr_html_()).text


def test_the_page_in_a_browser(report, tmp_path, page):
    report.save(tmp_path / "r.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    assert requests == [(tmp_path / "r.html").as_uri()]
    bars = page.locator(".ts-web > .ts-section", has_text="Premium:").locator(".ts-bar")
    english, hebrew = (bars.nth(index).bounding_box()["width"] for index in (0, 2))
    assert hebrew / english == pytest.approx(report.rows[1].premium, rel=0.01)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_charts_draw_the_figures(report):
    def widths(chart):
        return [bar.get_width() for bar in report.plot(chart).axes[0].patches]

    english, hebrew = report.rows[:2]
    assert widths("premium") == [1, hebrew.premium]
    assert widths("shares")[2:] == pytest.approx([hebrew.byte_share, hebrew.non_byte_share])
    assert widths("counts")[2:] == [hebrew.byte_tokens, hebrew.tokens - hebrew.byte_tokens]
    wedge = report.plot("pie").axes[0].patches[0]
    share = (english.byte_tokens + hebrew.byte_tokens) / (english.tokens + hebrew.tokens)
    assert (wedge.theta2 - wedge.theta1) / 360 == pytest.approx(share)


def test_the_grid_and_the_histogram_as_charts():
    tokenizers = {"gpt2": "gpt2", "hebrew": "hebrew-bpe"}
    report = measure(tokenizers, {"he": ["שלום", "שלום", "שלום שלום"]}, max_length=5)
    dear, cheap = (bar.get_width() for bar in report.plot("grid").axes[0].patches)
    assert cheap / dear == report.rows[1].tokens / report.rows[0].tokens
    axes = report.plot("lengths").axes[0]
    assert [
        (bar.get_x() + 1, bar.get_height()) for bar in axes.patches if bar.get_height()
    ] == list(report.rows[0].length_counts)
    assert list(axes.lines[0].get_xdata()) == [5, 5]


def test_a_chart_says_why_it_is_empty():
    report = measure("gpt2", {"none": [], "some": ["a"]}, reference="none")
    picture = report.plot(["lengths", "premium"]).picture("svg").decode()
    assert picture.count(">–<") == 2
    assert "no documents" in picture
    assert "either is empty" in picture
    assert "either is empty" in report.to_html()


def test_a_pdf_has_a_page_for_each_chart_and_repeats(report, tmp_path):
    for name in ("a.pdf", "b.pdf"):
        report.save(tmp_path / name, charts=["grid", "premium"])
    content = (tmp_path / "a.pdf").read_bytes()
    assert content == (tmp_path / "b.pdf").read_bytes()
    assert b"/Count 2" in content
    report.save(tmp_path / "a.pdf", charts="premium")
    assert f"{report.rows[1].premium:.2f}×" in pdf.text_of(tmp_path / "a.pdf")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_pictures_repeat_and_carry_the_warnings(report, tmp_path):
    for name in ("a.svg", "b.svg", "a.PNG"):
        report.save(tmp_path / name)
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert b"clipPath" not in (tmp_path / "a.svg").read_bytes()  # Its id differs now and then.
    assert "lost to unknown tokens" in (tmp_path / "a.svg").read_text("utf-8")
    colors = {color[:3] for _, color in Image.open(tmp_path / "a.PNG").getcolors(1 << 20)}
    assert (0xE0, 0x7B, 0) in colors
    assert measure("gpt2", {"empty": []}).plot()._repr_png_().startswith(b"\x89PNG")


def test_what_cannot_be_drawn_or_saved(report, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="premium needs a reference"):
        measure("gpt2", CORPORA).plot("premium")
    with pytest.raises(ValueError, match=r"Use the suffix \.yaml"):
        report.save(tmp_path / "r.xlsx")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"tokenseam\[plot\]"):
        report.save(tmp_path / "r.png")
    report.save(tmp_path / "r.html")
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text(report, tmp_path):
    def markup(names):
        named = with_names(report, names)
        for suffix in ("html", "svg", "csv"):
            named.save(tmp_path / f"r.{suffix}", charts="premium")
        pies = Report(replace(row, corpus="c") for row in named.rows)
        pies.save(tmp_path / "pie.svg", charts="pie")
        page = dom.parse((tmp_path / "r.html").read_text("utf-8"))
        picture = ElementTree.parse(tmp_path / "r.svg").getroot()
        picture.append(ElementTree.parse(tmp_path / "pie.svg").getroot())
        elements = [(one.tag, *one.attrs) for one in page.walk()]
        elements += [(one.tag, *one.attrib) for one in picture.iter()]
        return set(elements), page.text, "".join(picture.itertext()), str(named)

    harmless = markup("abcde")[0]
    elements, *texts = markup(HOSTILE)
    assert elements == harmless
    for text in texts:
        assert HOSTILE[3] in text
        assert set(text).isdisjoint("\x1b\u202e\0")
    records = list(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text("utf-8-sig"))))
    assert [record["corpus"] for record in records[1:3]] == ["'=HYPERLINK(1)", "' @a\\n+b"]


def test_examples_from_a_saved_file_stay_text(tmp_path):
    document = json.loads((SAMPLES / "report-v1.json").read_text("utf-8"))
    document["rows"][0]["costly_words"][0]["text"] = "<i>\x1b"
    (tmp_path / "r.json").write_text(json.dumps(document))
    assert "“<i>\\x1b”" in dom.parse(Report.load(tmp_path / "r.json")._repr_html_()).text
