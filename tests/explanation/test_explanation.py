import re

import pdf
import pytest
import zoo
from tokenizers import Tokenizer, models

from tokenseam import EncodingVisualizer, SequenceBPE
from tokenseam.explanation import explanation
from tokenseam.explanation.tracing import trace_words

BOXES = """selector => [...document.querySelectorAll(selector)].map(element => {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return { text: element.textContent, left, right, top, bottom };
})"""
OVERLAPS = """() => {
  const inks = [...document.querySelectorAll(".ts-panel > div")].filter(box => box.textContent)
    .map(box => {
      const range = new Range();
      range.selectNodeContents(box);
      const { left, right } = range.getBoundingClientRect();
      const { top, bottom } = box.getBoundingClientRect();
      return { text: box.textContent, left, right, top, bottom };
    });
  return inks.flatMap((a, i) => inks.slice(i + 1)
    .filter(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
    .map(b => [a.text, b.text]));
}"""


def view_of(tokenizer, text, name="it"):
    return EncodingVisualizer(tokenizer, name=name).explain(text)


def test_the_text_lists_merges_in_order_with_the_reason_for_each_cut():
    assert str(view_of("gpt2", " tokenized", "gpt2")).splitlines() == [
        "2 tokens · 8 merges · byte-level BPE · gpt2",
        "as typed  ␣tokenized",
        "tokens    ␣token│ized",
        "",
        "␣token│ized · ids 11241 1143",
        "    rank 0      ␣ + t → ␣t",
        "    rank 12     e + n → en",
        "    rank 20     e + d → ed",
        "    rank 28     ␣t + o → ␣to",
        "    rank 272    i + z → iz",
        "    rank 887    iz + ed → ized",
        "    rank 3208   k + en → ken",
        "    rank 10985  ␣to + ken → ␣token",
        "    No merge joins “␣token + ized”. “en + i” (rank 43594) would have crossed the cut, but "
        "“i + z” (rank 272) came first.",
    ]


def test_wordpiece_lists_the_longer_matches_that_failed():
    assert str(view_of(zoo.backend("bert"), "otters")).splitlines()[-3:] == [
        "otter│##s · ids 22279 2015",
        "    found otter; not in the vocabulary: otters",
        "    found ##s",
    ]


@pytest.mark.parametrize(
    ("word", "reason", "remark"),
    [
        ("a" * 101, "has 101 characters and the model searches at most 100", "too long: 101"),
        ("ab💩cd", "No piece fits “💩” inside a word", "no piece for 💩"),
        ("💩ab", "No piece fits “💩” at the start of a word", "no piece for 💩"),
    ],
    ids=range(3),
)
def test_wordpiece_says_why_a_word_is_unknown(word, reason, remark):
    view = view_of(zoo.backend("bert"), word)
    assert reason in str(view)
    assert f">{remark}" in view.to_html()


def test_unigram_lists_the_best_path_and_the_runner_up():
    pieces = [("<unk>", 0.0), ("a", -1.0), ("b", -2.0), ("c", -2.0), ("ab", -2.5), ("bc", -3.25)]
    view = view_of(Tokenizer(models.Unigram(pieces, 0)), "abc")
    assert str(view).splitlines()[-3:] == [
        "a│bc · ids 1 5",
        "    best       −4.25  a −1.00 │ bc −3.25",
        "    runner-up  −4.50  ab −2.50 │ c −2.00  (0.25 behind)",
    ]
    assert "“ab” would cross the cut, but no path through one scores higher" in view.to_html()


def test_a_model_with_no_steps_shows_its_stages_and_says_so():
    view = view_of(zoo.backend("byt5"), "é!")
    assert str(view).splitlines()[1:3] == ["as typed  é!", "tokens    ‹C3›│‹A9›│!"]
    assert [finding.code for finding in view.findings] == ["no-steps"]


@pytest.mark.parametrize(("text", "error"), [(b"a", TypeError), ("\ud800", ValueError)])
def test_bad_text_is_refused(text, error):
    with pytest.raises(error, match="The text"):
        view_of("gpt2", text)


def test_both_media_say_what_was_not_traced():
    model = models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")], dropout=1.0)
    view = view_of(Tokenizer(model), "ab")
    for shown in (str(view), view.to_html(stylesheet=False)):
        assert "Not traced: 2 tokens" in shown
        assert "model.dropout" in shown
        assert "rank" not in shown


def test_a_long_text_gets_a_note():
    long = view_of("gpt2", " a" * 250)
    assert "Not drawn: the last 50 tokens" in str(long)
    assert long.to_html().count('class="ts-built"') == 200


@pytest.mark.parametrize("family", ["bert", "t5", "smollm2"])
def test_a_view_holds_nothing_of_the_text_that_it_leaves_out(family):
    view = view_of(zoo.backend(family), "a " * 250 + "secret💩word \x04 ê </s> [SEP] <|im_end|>")
    short = view_of(zoo.backend(family), "a " * 251)
    assert [one.code for one in view.findings] == [one.code for one in short.findings]
    assert not re.search("secret|💩|U\\+0004|SEP|im_end", view.to_html() + str(view))


def test_the_limit_counts_the_tokens_around_the_text():
    def codes(words):
        return [one.code for one in view_of("bert-base-uncased", "a " * words).findings]

    assert "over-limit" not in codes(510)
    assert "over-limit" in codes(511)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gpt2", "sp-mistral", "bert", "t5"])
@pytest.mark.parametrize("text", ["💩", "שלום", "unbelievably ", "-"])
def test_a_long_text_is_drawn_as_if_all_of_it_were_traced(family, text, monkeypatch):
    quick = view_of(zoo.backend(family), text * 500).to_html()
    monkeypatch.setattr(explanation, "trace_words", lambda *given: trace_words(*given[:3]))
    assert quick == view_of(zoo.backend(family), text * 500).to_html()


def test_empty_text():
    assert str(view_of("gpt2", "")) == "0 tokens · byte-level BPE · it"
    assert "0 tokens" in view_of("gpt2", "").to_html()


def test_each_stage_of_a_word_lies_under_it_also_where_lines_wrap(page):
    page.set_viewport_size({"width": 320, "height": 700})
    page.set_content(
        view_of(zoo.backend("bert"), "Naïve otters float on their backs").to_html(True)
    )
    cells = (page.evaluate(BOXES, f".ts-pile > :nth-child({row})") for row in range(1, 5))
    columns = list(zip(*cells, strict=True))
    assert [cell["text"] for cell in columns[0]] == ["Naïve", "naive", "naive", "naive"]
    assert [cell["text"] for cell in columns[2]] == ["otters", "otters", "otters", "otter##s"]
    assert all(len({cell["left"] for cell in column}) == 1 for column in columns)
    lines = sorted({column[0]["top"] for column in columns})
    names = page.evaluate(BOXES, ".ts-piles > [aria-hidden] > div")
    assert len(lines) > 1
    assert [name["top"] for name in names[: len(lines)]] == lines


def test_each_piece_of_a_lattice_lies_under_its_letters(page):
    page.set_content(view_of(zoo.backend("t5"), "tokenized").to_html())
    letters = page.evaluate(BOXES, ".ts-character")
    bars = page.locator(".ts-piece, .ts-runner-up")
    titles = bars.evaluate_all("all => all.map(one => one.title)")
    assert len(titles) > 15
    for bar, title in zip(page.evaluate(BOXES, ".ts-piece, .ts-runner-up"), titles, strict=True):
        above = [one for one in letters if bar["left"] <= one["left"] < bar["right"]]
        assert "".join(one["text"] for one in above) == title.split("\n")[0]
        assert bar["text"].split()[0] == title.split("\n")[0]


@pytest.mark.parametrize("family", ["gpt2", "bert", "t5"])
def test_text_stays_text(page, family):
    tokenizer = Tokenizer.from_str(zoo.load(family).to_str())
    markup = '"><img src=x>'
    tokenizer.add_tokens([markup])
    view = view_of(tokenizer, f"a{markup}\x1b[31m\u202e\n<i>", name=markup)
    assert not re.search("[\x1b\u202e]", str(view))
    assert not re.search("[\x1b\u202e\n]", view.to_html())
    page.set_content(view.to_html())
    assert page.locator("img, i").count() == 0
    titles = page.locator(".ts-built").evaluate_all("all => all.map(one => one.title)")
    assert sum(markup in title.split("\n")[0] for title in titles) == 1


@pytest.mark.parametrize("form", [{"page": True}, {"stylesheet": False}], ids=str)
def test_the_picture_runs_from_characters_down_to_tokens(page, form):
    page.set_content(view_of("gpt2", "cats 💩").to_html(**form))
    tokens = page.evaluate(BOXES, ".ts-built")
    assert [token["text"] for token in tokens] == ["cats", "␣F09F", "92", "A9"]
    ids = page.locator(".ts-id").all_text_contents()
    assert list(map(int, ids)) == zoo.library_ids("gpt2", "cats 💩")
    emoji = page.evaluate(BOXES, ".ts-character")[-1]
    assert emoji["text"] == "💩"
    assert emoji["left"] < tokens[1]["right"] < tokens[3]["left"] < emoji["right"]
    ranks = page.evaluate(BOXES, ".ts-rank")
    assert len(ranks) == 5
    assert all(emoji["bottom"] < rank["top"] < tokens[0]["top"] for rank in ranks)


@pytest.mark.parametrize(("family", "text"), [("gpt2", "a cat"), ("hebrew-bpe", "שלום לך")])
def test_the_rows_of_bytes_and_ids_are_named(page, family, text):
    page.set_content(view_of(family, text).to_html())
    names = {box["text"]: box["top"] for box in page.evaluate(BOXES, ".ts-row-name")}
    rows = {"bytes": ".ts-byte", "tokens": ".ts-built", "ids": ".ts-id"}
    assert names == {name: page.evaluate(BOXES, row)[0]["top"] for name, row in rows.items()}


def test_hebrew_runs_from_the_right(page):
    page.set_content(view_of("hebrew-bpe", "שלום לך").to_html())
    boxes = sorted(page.evaluate(BOXES, ".ts-character"), key=lambda box: -box["left"])
    assert "".join(box["text"] for box in boxes) == "שלום␣לך"


@pytest.mark.parametrize("tokenizer", ["gpt2", "hebrew-bpe", "sp-mistral", "mbert", "t5", "xlmr"])
def test_no_label_covers_another_and_the_page_keeps_its_width(page, tokenizer):
    tokenizer = tokenizer if tokenizer == "hebrew-bpe" else zoo.backend(tokenizer)
    text = (
        "WWW Unbelievably לישראלים 👩🏽‍🚀 東京は晴れですが明日は雨が降るでしょう \u200b\x00\t"
        + "-" * 64
    )
    page.set_content(view_of(tokenizer, text).to_html(page=True))
    assert page.evaluate(OVERLAPS) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_word_that_runs_against_the_text_has_an_edge_where_it_starts(page):
    page.set_content(view_of("hebrew-bpe", "a לך").to_html())
    [edge] = page.evaluate(BOXES, ".ts-edge")
    assert edge["left"] > max(box["right"] for box in page.evaluate(BOXES, ".ts-character"))
    page.set_content(view_of("hebrew-bpe", "לך a").to_html())
    [edge] = page.evaluate(BOXES, ".ts-edge")
    assert edge["right"] < min(box["left"] for box in page.evaluate(BOXES, ".ts-character"))


@pytest.mark.parametrize(
    ("family", "step"), [("gpt2", "8326"), ("bert", "no piece for"), ("t5", "runner-up")]
)
def test_a_figure_holds_the_stages_and_the_steps_within_its_width(family, step, tmp_path):
    view_of(zoo.backend(family), "#panic() Unbelievably 💩").save(tmp_path / "a.pdf", width=200)
    assert pdf.right_edge_of(tmp_path / "a.pdf") <= 200
    text = pdf.text_of(tmp_path / "a.pdf")
    assert "as typed" in text
    assert step in text


def test_a_sequence_model_is_refused():
    with pytest.raises(ValueError, match="SequenceBPE encodes integers"):
        EncodingVisualizer(SequenceBPE.train([[1, 2]], 3)).explain([1, 2])
