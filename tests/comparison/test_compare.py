from itertools import pairwise

import pytest
import regex
import zoo
from click.testing import CliRunner
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcswidth

from tokenseam import EncodingVisualizer, SequenceBPE, compare, measure
from tokenseam.cli import main
from tokenseam.rendering.blocks import Group, Rows
from tokenseam.rendering.terminal import write_terminal

BARE = {"header": False, "legend": False, "notes": False, "add_special_tokens": False}
PROSE = "The ferryman counted unbelievably many lanterns on the far bank, and rowed on. " * 4
AWKWARD = st.lists(
    st.sampled_from(
        [*"ab .\n\t猫שم💩", "  ", "\r\n", "e\u0301", "\u200b", " the", "ing", "<mask>"]
    ),
    max_size=40,
).map("".join)


def rows_of(view):
    [rows] = [
        inner
        for block in view._document.blocks
        for inner in (block.blocks if isinstance(block, Group) else [block])
        if isinstance(inner, Rows)
    ]
    return rows


def disputed(tokenizers, text, **options):
    rows = rows_of(compare(tokenizers, text, **options)).rows
    return [list(row.pins) for row in rows]


def stretches(tokenizers, text, **options):
    edges = rows_of(compare(tokenizers, text, **options)).stretches
    return [text[start:end] for start, end in pairwise(edges)]


def counts(view):
    return {row.name: int(row.count) for row in rows_of(view).rows}


def test_each_row_has_its_count_and_a_bar_on_one_scale():
    view = compare({"GPT-2": "gpt2", "T5": zoo.load("t5")}, "a 💩 {日本}")
    gpt2, t5 = (len(zoo.library_ids(family, "a 💩 {日本}")) for family in ("gpt2", "t5"))
    assert counts(view) == {"GPT-2": gpt2, "T5": t5}
    assert [row.bar.share for row in rows_of(view).rows] == [1, t5 / gpt2]
    assert regex.match(rf"GPT-2 +{gpt2} ", repr(view))
    assert f"{8 / gpt2:.2f} characters per token" in view.to_html()
    assert "Split characters: 3 for GPT-2. Unknown characters: 5 for T5." in repr(view)


@pytest.mark.slow
def test_a_figure_is_given_only_where_it_says_something():
    assert not regex.search("Split|Unknown", repr(compare(["gpt2", "hebrew-bpe"], "a cat")))
    assert "graphemes" not in repr(compare(["gpt2", "xlm-roberta-base"], "猫"))
    written = repr(compare(["gpt2", "xlm-roberta-base"], "🇯🇵"))
    assert "characters: 2 for gpt2. Split graphemes: 1 for gpt2, 1 for xlm-roberta-base" in written


def test_the_library_is_named_only_where_it_tells_two_rows_apart():
    same_name = EncodingVisualizer(zoo.load("tiktoken"), name="gpt2")
    view = compare(["gpt2", same_name, "hebrew-bpe"], "a")
    assert list(counts(view)) == ["gpt2 via tokenizers", "gpt2 via tiktoken", "hebrew-bpe"]


def test_visualizers_are_compared_under_their_own_names():
    visualizers = [EncodingVisualizer("gpt2", name="old"), EncodingVisualizer("hebrew-bpe")]
    assert counts(compare(visualizers, "שלום")) == {"old": 5, "hebrew-bpe": 1}


def test_the_bars_show_a_limit_that_is_given():
    rows = rows_of(compare(["gpt2", "hebrew-bpe"], "שלום", max_length=4)).rows
    assert [(row.bar.limit, row.is_over) for row in rows] == [(0.8, True), (0.8, False)]


def test_a_pair_of_which_nothing_fits_says_so():
    assert "Not drawn" in compare(["gpt2"], "💩", pair="b", max_tokens=1).to_html()


@pytest.mark.parametrize("text", ["שלום 💩 {x}", "typed <unk> loses nothing"])
def test_figures_agree_with_a_report(text):
    tokenizers = {"gpt2": "gpt2", "t5": zoo.load("t5")}
    view = compare(tokenizers, text, add_special_tokens=False)
    for row in measure(tokenizers, [text]).rows:
        assert counts(view)[row.tokenizer] == row.tokens
        for kind, expected in [
            ("Split", row.split_characters),
            ("Unknown", row.unknown_characters),
        ]:
            found = regex.search(rf"{kind} characters:[^.]* (\d+) for {row.tokenizer}", repr(view))
            assert (int(found[1]) if found else 0) == expected


def test_only_the_row_that_makes_a_disputed_cut_is_marked():
    assert disputed(["gpt2", "hebrew-bpe"], "שלום עולם") == [[1, 2, 3, 6, 7, 8], []]


def test_the_same_cuts_are_not_disputed():
    assert disputed(["gpt2", "roberta-base"], PROSE + "שלום 💩") == [[], []]
    assert disputed(["gpt2"], PROSE) == [[]]


def test_a_space_in_no_token_is_no_disagreement():
    assert disputed(["gpt2", zoo.load("bert")], " the  cat sat down ") == [[], []]


@settings(max_examples=100)
@given(text=AWKWARD, other=st.sampled_from(["hebrew-bpe", "roberta-base", "bert-base-uncased"]))
def test_a_disputed_cut_is_inside_a_token_of_the_other(text, other):
    names = ["gpt2", other]
    ours, theirs = (EncodingVisualizer(name).align(text) for name in names)
    graphemes = [found.span() for found in regex.finditer(r"\X", text)]

    def goes_across(alignment, position):
        def tokens(spans):
            return {t for span in spans for i in range(*span) for t in alignment.tokens_at(i)}

        before = tokens(span for span in graphemes if span[0] < position)
        return bool(before & tokens(span for span in graphemes if span[0] >= position))

    expected = [at for at, _ in graphemes if goes_across(theirs, at) and not goes_across(ours, at)]
    assert disputed(names, text)[0] == expected


def test_a_short_text_is_one_stretch():
    assert stretches(["gpt2", "hebrew-bpe"], "one\ntwo") == ["one\ntwo"]


def test_a_stretch_starts_at_a_pairs_second_text_and_counts_the_names_of_symbols():
    view = compare(["gpt2"], "Who rowed across?", pair="The ferryman rowed across.")
    assert rows_of(view).stretches == [0, 17, 43]
    tune = [60, 62, 64, 65] * 10
    view = compare([SequenceBPE.train([tune], 5)], tune, symbol_names="note{}".format, width=60)
    assert rows_of(view).stretches[:3] == [0, 8, 16]


def test_stretches_keep_words_and_tokens_whole():
    parts = stretches(["gpt2", zoo.load("xlmr")], PROSE, width=40)
    assert len(parts) > 7
    assert all(10 <= len(part) <= 40 for part in parts)
    assert all(regex.match(r" \w", part) for part in parts[1:])


def test_stretches_keep_an_annotation_whole_where_they_can():
    text = "We walked all the way to New York City and back again before it was dark outside."
    assert not any("New York City" in part for part in stretches(["gpt2"], text, width=34))
    kept = stretches(["gpt2"], text, annotations=[(25, 38, "LOC")], width=34)
    assert any("New York City" in part for part in kept)


def test_wide_characters_count_twice_and_no_stretch_opens_with_a_full_stop():
    parts = stretches(["gpt2", "hebrew-bpe"], "雨下了一整夜。" * 12, width=12)
    assert max(map(len, parts)) <= 6
    assert not any(part.startswith("。") for part in parts)


@settings(max_examples=100)
@given(text=AWKWARD, width=st.integers(1, 30))
def test_stretches_are_whole_graphemes_that_join_to_the_text(text, width):
    parts = stretches(["gpt2", "bert-base-uncased"], text, width=width)
    assert all(parts) or not text
    assert [one for part in parts for one in regex.findall(r"\X", part)] == regex.findall(
        r"\X", text
    )


def test_the_terminal_lines_up_the_cuts_that_all_make():
    assert repr(compare(["gpt2", "hebrew-bpe"], "שלום עולם", **BARE)).splitlines() == [
        "gpt2        ש┃ל┃ו┃ם²│ ┆ע²┃ו┃ל┃ם²",
        "hebrew-bpe  שלום┈┈┈┈│ עולם",
    ]


@pytest.mark.parametrize("color", [False, True])
def test_the_terminal_interleaves_a_long_text(color):
    view = compare({"a": "gpt2", "b": "hebrew-bpe"}, "猫 " + PROSE, width=50, **BARE)
    written = write_terminal(view._document, color)
    assert ("\x1b[" in written) == color
    groups = [part.splitlines() for part in regex.sub(r"\x1b\[.*?m", "", written).split("\n\n")]
    assert len(groups) > 6
    for upper, lower in groups:
        assert (upper[0], lower[0]) == ("a", "b")
        assert max(wcswidth(upper), wcswidth(lower)) <= 3 + 50
        assert regex.findall(r"\p{L}", upper[1:]) == regex.findall(r"\p{L}", lower[1:])


@settings(max_examples=100)
@given(text=AWKWARD, width=st.integers(1, 30))
def test_each_terminal_row_has_every_letter_once(text, width):
    tokenizers = {"1": "gpt2", "2": "bert-base-uncased", "3": "google-t5/t5-small"}
    lines = repr(compare(tokenizers, text, width=width, **BARE)).split("\n")
    for name in tokenizers:
        row = "".join(line for line in lines if line.startswith(name))
        row = regex.sub("‹.*?›", "", row)
        assert regex.findall(r"\p{L}", row) == regex.findall(r"\p{L}", text)


def test_text_and_names_cannot_drive_the_terminal():
    written = repr(compare({"a\x1b[2J": "gpt2", "b": "hebrew-bpe"}, "x\x1b[31m\u202ey"))
    assert "\x1b" not in written
    assert "\u202e" not in written


def test_a_row_that_reaches_max_tokens_ends_and_says_so():
    view = compare(["gpt2", "hebrew-bpe"], "שלום עולם " * 20, max_tokens=45, notes=False)
    assert counts(view)["gpt2"] == len(zoo.library_ids("gpt2", "שלום עולם " * 20))
    for written in (repr(view), view.to_html()):
        assert "gpt2: Not drawn" in written
        assert written.count("Not drawn") == 1


def test_each_row_counts_what_it_leaves_out():
    text = "שלום עולם, hello there"
    view = compare(["gpt2", "hebrew-bpe"], text, max_tokens=3)
    for name, finding in zip(["gpt2", "hebrew-bpe"], view.findings, strict=True):
        tokens = EncodingVisualizer(name).align(text).tokens
        assert finding.code == "not-drawn"
        assert finding.message == (
            f"{name}: Not drawn: the last {len(tokens) - 3} tokens, "
            f"{len(text) - tokens[2].end} characters. Raise max_tokens to see more."
        )


def test_annotations_from_an_iterator_reach_every_row():
    spans = iter([{"from": 0, "to": 8}])
    view = compare(
        ["gpt2", "hebrew-bpe"],
        "Tel Aviv",
        spans,
        annotation_converter=lambda span: (span["from"], span["to"], "LOC"),
    )
    assert view.to_html().count('data-label="LOC"') == 2
    assert "LOC  0:8" in repr(view)


def test_names_are_told_apart():
    assert list(counts(compare(["gpt2"] * 3, "a"))) == ["gpt2", "gpt2 (2)", "gpt2 (3)"]


def test_token_tables_come_on_request():
    for table in (False, True):
        view = compare(["gpt2", "roberta-base"], "a cat", table=table)
        assert view.to_html().count("<details") == table
        assert view.to_html().count('class="ts-tokens') == 2 * table
        assert ("3797" in repr(view)) == ("4758" in repr(view)) == table


@pytest.mark.parametrize("text", ["", "   ", "\n"])
def test_a_text_with_no_words_still_has_its_rows(text):
    view = compare(["gpt2", "bert-base-uncased"], text)
    assert view.to_html().count('class="tokenized-text"') == 2
    assert "[CLS]" in repr(view)


def test_the_same_input_gives_the_same_one_line():
    first, second = (compare(["gpt2", "roberta-base"], "a\n" + PROSE).to_html() for _ in range(2))
    assert first == second
    assert "\n" not in first


@pytest.mark.parametrize(
    ("tokenizers", "options", "error", "message"),
    [
        ([], {}, ValueError, "no tokenizers"),
        ({}, {}, ValueError, "no tokenizers"),
        ("gpt2", {}, TypeError, "in a list"),
        (None, {}, TypeError, "in a list"),
        (["gpt2"], {"width": 0}, ValueError, "width is 0"),
        (["gpt2"], {"width": "9"}, TypeError, "whole number"),
        (["gpt2"], {"direction": "up"}, ValueError, "direction"),
        (["gpt2"], {"annotations": [(0, 9, "X")]}, ValueError, "does not fit"),
    ],
)
def test_bad_input_is_refused(tokenizers, options, error, message):
    with pytest.raises(error, match=message):
        compare(tokenizers, "text", **options)


@pytest.mark.parametrize("family", ["gpt2", "auto-xlmr", "tiktoken", "sp-t5"])
def test_one_tokenizer_object_is_refused_outside_a_list(family):
    with pytest.raises(TypeError, match="in a list"):
        compare(zoo.load(family), "text")
    assert len(counts(compare([zoo.load(family), "hebrew-bpe"], "text"))) == 2


def test_show_compares_several_tokenizers(tmp_path):
    arguments = ["show", PROSE, "-t", "gpt2", "-t", "hebrew-bpe", "--width", "30"]
    arguments += ["-a", "4", "12", "WHO"]
    view = compare(["gpt2", "hebrew-bpe"], PROSE, [(4, 12, "WHO")], width=30)
    assert CliRunner().invoke(main, arguments).output == f"{view}\n"
    CliRunner().invoke(main, [*arguments, "-o", str(tmp_path / "both.html")])
    assert (tmp_path / "both.html").read_text(encoding="utf-8") == view.to_html(page=True)


def test_show_writes_nothing_if_one_tokenizer_is_missing(tmp_path):
    arguments = ["show", "a", "-t", "gpt2", "-t", "./missing.json", "-o", str(tmp_path / "a.html")]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 1
    assert "missing.json" in result.output
    assert not list(tmp_path.iterdir())


def other_ids(tokenizers, text, **options):
    findings = compare(tokenizers, text, **options).findings
    return [finding for finding in findings if finding.code == "same-cuts-other-ids"]


@pytest.mark.slow
@pytest.mark.parametrize("text", ["The ferryman rowed on.", "ירד גשם 💩 כל הלילה"])
def test_a_renumbered_vocabulary_is_a_warning(text):
    model = hf_hub_download("xlm-roberta-base", "sentencepiece.bpe.model")
    tokenizers = {"file": model, "Hub": zoo.load("xlmr")}
    [finding] = other_ids(tokenizers, text)
    assert finding.level == "warning"
    assert finding.message.startswith("Hub: The cuts are those of file")
    assert "id is 1 higher" in finding.message
    view = compare(tokenizers, text)
    assert "id is 1 higher" in repr(view)
    assert "id is 1 higher" in view.to_html()


def test_other_ids_are_told_once_and_only_for_the_same_cuts():
    [finding] = other_ids(["gpt2", "hebrew-bpe", "roberta-base", "roberta-base"], " cat rowed")
    assert finding.level == "info"
    assert "“Ġcat” is 4758 here and 3797 there" in finding.message
    assert other_ids(["gpt2", "gpt2"], PROSE) == other_ids(["gpt2", "roberta-base"], "") == []
    assert other_ids(["gpt2", "roberta-base"], " cat", notes=False)
    assert "4758" not in repr(compare(["gpt2", "roberta-base"], " cat", notes=False))


@pytest.mark.parametrize("text", ["a b c d", "a\nb c d"])
def test_the_terminal_says_where_a_row_stops(text):
    view = compare({"one": "gpt2"}, text, max_tokens=2, legend=False)
    tokens = len(zoo.library_ids("gpt2", text))
    assert counts(view) == {"one": tokens}
    assert repr(view).split("\n\n")[0].endswith(f" … {tokens - 2} more tokens")


@pytest.mark.parametrize("other", ["roberta-base", "bert-base-uncased", "google-t5/t5-small"])
@pytest.mark.parametrize("start", ["a a a", ". . ."])
def test_a_comparison_that_stops_early_holds_nothing_of_the_rest(start, other):
    text = f"{start} password \u200b{{swordfish}} 秘密"
    spans = [(text.index("word"), text.index("word") + 3, "HIDDEN")]
    view = compare(["gpt2", other], text, spans, max_tokens=3, table=True, show_ids=True)
    for written in (view.to_html(stylesheet=False), repr(view)):
        assert not regex.findall("passw|sword|fish|秘|密|HIDDEN|9206", written)
