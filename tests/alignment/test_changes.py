"""Where the model reads other text than was typed, the picture says so, and says no more."""

import unicodedata

import pytest
import zoo
from dom import parse
from tokenizers import AddedToken, Tokenizer, models, normalizers, processors
from tokenizers.implementations import SentencePieceBPETokenizer

from tokenseam import EncodingVisualizer, compare, measure

BARE = {"header": False, "legend": False, "notes": False, "table": False}


def toy(pieces, normalizer, **options):
    vocabulary = {piece: number for number, piece in enumerate(["[UNK]", *pieces])}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], unk_token="[UNK]", **options))
    tokenizer.normalizer = normalizer
    return tokenizer


def codes(result):
    return [finding.code for finding in result.findings]


def marked(view):
    return [run.text for run in parse(view).runs if "ts-rewritten" in run.classes]


@pytest.mark.parametrize(
    ("tokenizer", "text", "spans", "unknown"),
    [
        (toy("ae", normalizers.NFC(), fuse_unk=True), "za\u0308", [(0, 3)], 3),
        (toy("ae", normalizers.NFC()), "e\u0308", [(0, 2)], 2),
        (toy("a", normalizers.Strip()), "a #", [(0, 1), (1, 2), (2, 3)], 2),
    ],
)
def test_an_unknown_token_covers_all_that_it_replaced(tokenizer, text, spans, unknown):
    alignment = EncodingVisualizer(tokenizer).align(text)
    assert [(token.start, token.end) for token in alignment.tokens] == spans
    assert codes(alignment) == ["unknown-text"]
    [row] = measure(tokenizer, {"texts": [text]}).rows
    assert (row.unknown_characters, row.dropped_characters) == (unknown, 0)


def test_unknown_tokens_in_a_template_that_repeats_its_text_keep_their_ids():
    tokenizer = toy("a", None)
    tokenizer.post_processor = processors.TemplateProcessing("$A a $A", special_tokens=[("a", 1)])
    assert EncodingVisualizer(tokenizer).align("az").ids == (1, 0, 1, 1, 0)


def test_vietnamese_under_an_english_vocabulary_is_aligned(data_dir):
    folder = data_dir / "udhr" / "full"
    tokenizer = SentencePieceBPETokenizer()
    tokenizer.train([str(folder / "en.txt")], vocab_size=500, show_progress=False)
    visualizer = EncodingVisualizer(tokenizer)
    lines = (folder / "vi.txt").read_text(encoding="utf-8").splitlines()
    assert {code for line in lines for code in codes(visualizer.align(line))} == {"unknown-text"}


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_removed_accent_is_marked_alike_in_both_forms(form):
    word = unicodedata.normalize(form, "café")
    view = zoo.visualizer("bert").render(f"The {word}", add_special_tokens=False, **BARE)
    assert repr(view) == f"The {word}≈"
    assert marked(view) == [word]
    assert f"“{word}” is read as “cafe”" in parse(view).runs[-1].title
    assert [(one.code, one.message) for one in view.findings] == [
        (
            "accents-dropped",
            "The normalizer dropped 1 combining mark: U+0301 combining acute accent.",
        )
    ]


@pytest.mark.parametrize(
    ("family", "text", "expected"),
    [
        ("xlmr", "a ﬁne day", [" ﬁne"]),
        ("sp-t5", "a ﬁne day", [" ﬁne"]),
        ("xlmr", "é e\u0301\nb", []),
        ("bert", "UPPER 한 日本", []),
        ("gpt2", "ﬁ é", []),
    ],
)
def test_only_more_than_case_and_composition_is_marked(family, text, expected):
    view = zoo.visualizer(family).render(text)
    assert marked(view) == expected
    assert ("changed by the normalizer" in view.to_html()) == bool(expected)


def test_the_word_after_a_dropped_carriage_return_is_not_marked():
    runs = parse(zoo.visualizer("t5").render("one\r\ntwo")).runs
    [dotted] = [run for run in runs if "dotted" in run.attrs.get("style", "")]
    assert dotted.text == "␍\n"
    assert "dropped: U+000D carriage return" in dotted.title


def extended_t5(token):
    tokenizer = Tokenizer.from_str(zoo.load("t5").to_str())
    tokenizer.add_tokens([token])
    return tokenizer


def test_a_space_inserted_after_an_added_token_is_marked():
    tokenizer = extended_t5("oken")
    assert tokenizer.decode(tokenizer.encode("brokenly").ids) == "broken ly"
    view = EncodingVisualizer(tokenizer).render("a brokenheart", add_special_tokens=False)
    assert "oken│␣heart" in repr(view)
    assert [(one.code, one.level) for one in view.findings] == [("space-inserted", "warning")]
    page = parse(view)
    assert "␣" in [chip.text for chip in page.find("ts-chip")]
    assert "a space that the tokenizer inserts" in page.find("ts-legend")[0].text
    assert "".join(run.text for run in page.runs) == "a brokenheart"
    assert "␣heart" in repr(compare([tokenizer, zoo.load("t5")], "a brokenheart"))


def test_the_remedy_for_an_inserted_space_works():
    tokenizer = extended_t5(AddedToken("oken", single_word=True))
    assert codes(EncodingVisualizer(tokenizer).align("a brokenheart")) == []
    before_comma = EncodingVisualizer(tokenizer).align("oken, yes").findings
    assert [(one.code, "single_word" in one.message) for one in before_comma] == [
        ("space-inserted", False)
    ]


@pytest.mark.parametrize("family", ["xlmr", "t5", "sp-mistral", "auto-mistral", "bert"])
def test_the_space_that_opens_a_text_or_a_given_word_is_no_finding(family):
    align = zoo.visualizer(family).align
    assert "space-inserted" not in codes(align("one\ntwo  a ﷺ"))
    assert "space-inserted" not in codes(align(["one", "two"]))
    assert "space-inserted" not in codes(align("one", pair="two", add_special_tokens=False))
