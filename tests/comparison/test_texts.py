"""Several texts: as rows under one tokenizer, and as a grid under several."""

import dom
import numpy as np
import pandas as pd
import pytest
import regex
import zoo

from tokenseam import EncodingVisualizer, SequenceBPE, compare
from tokenseam.rendering.blocks import Group, Rows, Table

TEXTS = {"English": "Good morning", "German": "Guten Morgen, liebe Otter", "Hebrew": "בוקר טוב"}
CHAT = [{"role": "user", "content": "Do otters nap?"}]
GPT2, BERT = EncodingVisualizer("gpt2"), EncodingVisualizer("bert-base-uncased")
COUNTS = [len(GPT2.align(text).ids) for text in TEXTS.values()]


def block_of(view, kind):
    groups = [block for block in view._document.blocks if isinstance(block, Group)]
    [block] = [inner for group in groups for inner in group.blocks if isinstance(inner, kind)]
    return block


def rows_of(view):
    return block_of(view, Rows).rows


@pytest.mark.parametrize(
    ("texts", "names"),
    [
        (TEXTS, list(TEXTS)),
        (pd.Series(TEXTS), list(TEXTS)),
        (pd.Series(TEXTS.values(), [7, 7, 9]), ["7", "7", "9"]),
        (list(TEXTS.values()), ["Row 0", "Row 1", "Row 2"]),
        (np.array(list(TEXTS.values())), ["Row 0", "Row 1", "Row 2"]),
        (TEXTS.values(), ["Row 0", "Row 1", "Row 2"]),
    ],
)
def test_each_text_has_a_row_with_its_count_and_a_bar_on_one_scale(texts, names):
    view = GPT2.render(texts)
    rows = rows_of(view)
    assert [(row.name, int(row.count)) for row in rows] == list(zip(names, COUNTS, strict=True))
    assert [row.bar.share for row in rows] == [count / max(COUNTS) for count in COUNTS]
    page = dom.parse(view)
    assert "".join(run.text for run in page.runs) == "".join(TEXTS.values())
    assert (len(page.find("ts-header")), len(page.find("ts-legend"))) == (1, 1)
    assert regex.match(rf"3 texts.*gpt2 · {sum(COUNTS)} tokens", repr(view))


def test_a_list_is_words_unless_one_has_whitespace_or_the_call_says_so():
    assert "encoded apart" in repr(GPT2.render(["Good", "morning"])).splitlines()[0]
    assert repr(GPT2.render(["Good", "morning"], is_split_into_words=False)).startswith("2 texts")
    assert repr(GPT2.render(["Good morning", "Hello"])).startswith("2 texts")
    assert "texts" not in repr(GPT2.render(["New York", "naps"], is_split_into_words=True))
    assert repr(GPT2.render(pd.Series(["Good", "morning"]))).startswith("2 texts")
    assert "encoded apart" in repr(GPT2.render([["a", "b"], ["c"]])).splitlines()[0]


def test_inputs_may_be_chats_or_sequences():
    smollm = EncodingVisualizer(zoo.HUB["smollm2"])
    chats = [CHAT, [*CHAT, {"role": "assistant", "content": "Yes."}]]
    sizes = [str(len(smollm.align(chat).ids)) for chat in chats]
    for given in (chats, dict(enumerate(chats)), pd.Series(map(np.array, chats))):
        assert [row.count for row in rows_of(smollm.render(given))] == sizes
    assert [row.count for row in rows_of(smollm.render(["Hi", CHAT]))] == ["1", sizes[0]]
    tunes = EncodingVisualizer(SequenceBPE.train([[1, 2] * 9], 3))
    assert [row.count for row in rows_of(tunes.render([[1, 2], [2, 2, 2]]))] == ["1", "3"]
    assert repr(tunes.render(pd.Series([1, 2]))) == repr(tunes.render([1, 2]))


def test_annotations_scores_and_pairs_go_with_their_rows():
    texts = {"a": "Tel Aviv", "b": "a cat"}
    by_position = GPT2.render(
        texts, [[(0, 8, "LOC")], []], scores=[None, [1, 3, 2]], pair=[None, "b"]
    )
    by_name = GPT2.render(
        texts, {"a": iter([(0, 8, "LOC")])}, scores=pd.Series({"b": [1, 3, 2]}), pair={"b": "b"}
    )
    assert by_position.to_html() == by_name.to_html()
    first, second = (row.picture for row in rows_of(by_name))
    assert ([one.label for one in first.annotations], first.scores) == (["LOC"], None)
    assert (second.placement.text, second.scores.values.tolist()) == ("a catb", [1, 3, 2])
    same_pair = rows_of(GPT2.render(texts, pair="?"))
    assert [row.picture.placement.text for row in same_pair] == ["Tel Aviv?", "a cat?"]


def test_named_sets_may_come_before_the_texts_or_after_them():
    words, gold, guess = [["a", "b"], ["c"]], [["B-X", "O"], ["B-Y"]], [["O", "O"], ["B-Y"]]
    by_set = GPT2.render(words, {"gold": gold, "guess": guess})
    by_text = GPT2.render(
        words, [{"gold": a, "guess": b} for a, b in zip(gold, guess, strict=True)]
    )
    assert by_set.to_html() == by_text.to_html()
    assert [len(row.picture.annotations) for row in rows_of(by_set)] == [1, 2]


def test_questions_of_one_word_need_the_option_that_the_error_names():
    questions, contexts = ["Who?", "What?"], ["a cat", "Two dogs"]
    answers = [{"text": ["cat"], "answer_start": [2]}, {"text": [], "answer_start": []}]
    with pytest.raises(ValueError, match="With False"):
        BERT.render(questions, answers, pair=contexts)
    view = BERT.render(questions, answers, pair=contexts, is_split_into_words=False)
    assert [len(row.picture.annotations) for row in rows_of(view)] == [1, 0]


def test_a_text_may_be_named_like_a_field_of_a_response():
    assert repr(GPT2.render({"input": "a", "output": "b"})).startswith("2 texts")


def test_scores_have_one_scale_and_a_label_one_colour():
    labels = [f"label{number}" for number in range(6)]
    annotations = [[(0, 1, label) for label in labels], [(0, 1, labels[-1])]]
    view = GPT2.render(["a b", "c d"], annotations, scores=[[1, 2], [3, 9]])
    first, second = (row.picture for row in rows_of(view))
    assert first.scores.limits == second.scores.limits == (1, 9)
    assert first.palette.labels == second.palette.labels


@pytest.mark.parametrize(
    ("texts", "options", "error", "message"),
    [
        ({}, {}, ValueError, "no texts"),
        ({"a": "b", "c": None}, {}, TypeError, "^c: "),
        (TEXTS, {"annotations": [[]]}, ValueError, "annotations has 1 item for 3 texts"),
        (TEXTS, {"annotations": [(0, 1, "X")] * 3}, TypeError, "^English: Cannot read"),
        (TEXTS, {"scores": {"Dutch": [1]}}, ValueError, "no such text: “Dutch”"),
        (TEXTS, {"legnd": False}, TypeError, "^There is no option"),
        (TEXTS, {"direction": "up"}, ValueError, "^direction must"),
        (TEXTS, {"rows": [3]}, ValueError, "there are 3 rows"),
        ({"a": ["b c", "d e"]}, {}, ValueError, "^a: .*is_split_into_words=True"),
        ("a b", {"rows": [0]}, ValueError, "one input"),
        ({"input_ids": [[1]]}, {}, TypeError, "render_batch"),
    ],
)
def test_what_does_not_fit_is_refused(texts, options, error, message):
    with pytest.raises(error, match=message):
        GPT2.render(texts, **options)


def test_a_limit_is_shown_and_the_rows_past_it_are_marked():
    view = GPT2.render(TEXTS, max_length=COUNTS[0])
    assert [row.is_over for row in rows_of(view)] == [False, True, True]
    assert {row.bar.limit for row in rows_of(view)} == {COUNTS[0] / max(COUNTS)}
    assert "2 over the limit of 2" in repr(view)
    assert "Warning: German, Hebrew: Over the limit of 2 tokens." in repr(view)
    assert [(one.code, one.rows) for one in view.findings] == [("over-limit", (n,)) for n in (1, 2)]
    assert not any(row.is_over for row in rows_of(GPT2.render(TEXTS, max_length=3, stride=1)))
    assert "all within the limit of 40" in repr(GPT2.render(TEXTS, max_length=40))


def test_the_models_own_limit_is_shown_only_if_it_is_passed():
    assert rows_of(BERT.render(["a b", "a " * 510]))[0].bar.limit is None
    assert rows_of(BERT.render(["a b", "a " * 1022]))[0].bar.limit == 0.5


@pytest.mark.slow
def test_all_of_many_texts_are_counted_and_checked_and_those_with_warnings_are_drawn():
    texts = ["a cat"] * 500 + ["a 💩 b c"]
    view = BERT.render(texts)
    assert [row.name for row in rows_of(view)] == [f"Row {n}" for n in (*range(49), 500)]
    assert regex.match("501 texts.*2,006 tokens · at most 6 in a text", repr(view))
    assert [(one.code, one.rows) for one in view.findings] == [
        ("unknown-text", (500,)),
        ("not-drawn", ()),
    ]
    assert len(rows_of(BERT.render(texts, rows=None))) == 501


@pytest.mark.parametrize("draw", [BERT.render, lambda *a, **k: compare([BERT, GPT2], *a, **k)])
def test_a_view_holds_nothing_of_the_texts_that_it_leaves_out(draw):
    texts = {"public": "a cat", "private": "swordfish 💩 " * 3}
    view = draw(texts, {"private": [(1, 3, "SECRET")]}, rows=[0], max_length=5, table=True)
    for written in (view.to_html(stylesheet=False), repr(view)):
        assert not regex.findall("private|sword|💩|SECRET", written)
        assert "Row 1: The finding unknown-text." in written


def test_names_stay_text():
    name = "<img src=x>\x1b[2J"
    for view in (GPT2.render({name: "a"}), compare([GPT2], {name: "a"})):
        assert "<img" not in view.to_html()
        assert "\x1b" not in repr(view)


def test_a_grid_counts_each_text_under_each_tokenizer():
    view = compare(["gpt2", "hebrew-bpe"], TEXTS)
    hebrew = [len(EncodingVisualizer("hebrew-bpe").align(text).ids) for text in TEXTS.values()]
    lines = [regex.findall(r"[\w-]+", line) for line in repr(view).split("\n\n")[1].splitlines()]
    assert lines == [
        ["text", "gpt2", "hebrew-bpe"],
        *([name, str(a), str(b)] for name, a, b in zip(TEXTS, COUNTS, hebrew, strict=True)),
        ["all", "3", str(sum(COUNTS)), str(sum(hebrew))],
    ]


def test_a_count_that_lost_text_made_small_is_marked():
    view = compare([BERT, GPT2], {"cat": "a cat", "poo": "💩💩💩"}, notes=False)
    assert regex.findall(r"(?m)^(\w+) +⚠", repr(view)) == ["poo"]
    assert [(one.code, one.rows) for one in view.findings] == [("unknown-text", (1,))]


def test_a_terminal_unfolds_the_rows_that_are_chosen():
    assert "Gut" not in repr(compare([GPT2, BERT], TEXTS)).replace("│", "")
    assert repr(compare([GPT2, BERT], TEXTS["German"])) in repr(
        compare([GPT2, BERT], TEXTS, rows=[1])
    )


def test_scores_in_a_grid_go_by_tokenizer_and_then_by_text():
    view = compare([GPT2, BERT], TEXTS, scores={"gpt2": {"English": [0.25, 0.75]}})
    pictures = [
        row.picture for fold in block_of(view, Table).folds for row in fold.blocks[0].blocks[0].rows
    ]
    assert [picture.scores is not None for picture in pictures] == [True] + [False] * 5


@pytest.mark.parametrize("stylesheet", [True, False])
def test_a_row_unfolds_by_keyboard_with_no_script_and_no_link(stylesheet, browser):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(
        "<!DOCTYPE html>" + compare([GPT2, BERT], TEXTS).to_html(stylesheet=stylesheet)
    )
    assert page.locator("a, script, .ts-rows:visible").count() == 0
    page.locator("summary", has_text="German").press("Enter")
    runs = page.locator(".ts-r0:visible :is(.even-token, .odd-token)").all_text_contents()
    assert "".join(runs) == TEXTS["German"]
    page.close()


def test_a_frame_and_a_missing_text_are_refused_with_a_remedy():
    frame = pd.DataFrame({"text": ["a b", None]}, index=[5, 7])
    gpt2 = zoo.visualizer("gpt2")
    with pytest.raises(TypeError, match="Pass its column"):
        gpt2.render(frame)
    with pytest.raises(ValueError, match=r"no text at 7\. Use \.dropna"):
        gpt2.render(frame["text"])
    assert repr(gpt2.render(frame["text"].dropna())).startswith("1 text")
    assert repr(gpt2.render(frame["text"].fillna(""))).startswith("2 texts")


def test_a_terminal_with_no_colours_gives_the_scores_or_says_how_to_get_them():
    assert "0.625" in repr(zoo.visualizer("gpt2").render(["a b c"], scores=[[0, 0.625, 1]]))
    scored = {"tokenizers": ["gpt2"], "text": "a b c", "scores": {"gpt2": [0, 0.625, 1]}}
    assert "use table=True" in repr(compare(**scored))
    assert "0.625" in repr(compare(**scored, table=True))
