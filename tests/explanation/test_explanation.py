import re

import pytest
import zoo
from tokenizers import Tokenizer, models

from tokenseam import EncodingVisualizer, SequenceBPE
from tokenseam.backends.loading import load_backend
from tokenseam.explanation.explanation import explain
from tokenseam.rendering.view import View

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
    return View(explain(load_backend(tokenizer), text, name))


def test_the_text_lists_merges_in_order_with_the_reason_for_each_cut():
    assert str(view_of("gpt2", " tokenized", "gpt2")).splitlines() == [
        "gpt2 via tokenizers · 2 tokens · 8 merges",
        "␣token│ized  ids 11241 1143",
        "  rank 0      ␣ + t → ␣t",
        "  rank 12     e + n → en",
        "  rank 20     e + d → ed",
        "  rank 28     ␣t + o → ␣to",
        "  rank 272    i + z → iz",
        "  rank 887    iz + ed → ized",
        "  rank 3208   k + en → ken",
        "  rank 10985  ␣to + ken → ␣token",
        "  No merge joins “␣token + ized”. “en + i” (rank 43594) would have crossed the cut, but "
        "“i + z” (rank 272) came first.",
    ]


@pytest.mark.parametrize(
    ("family", "kind"),
    [("bert", "WordPiece"), ("t5", "Unigram"), ("sp-t5", "Unigram"), ("byt5", "per-byte")],
)
def test_other_models_get_an_error_that_names_them(family, kind):
    with pytest.raises(ValueError, match=f"{kind} tokenizer, so it has no merges.*Use a BPE"):
        view_of(zoo.load(family), "text")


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


def test_a_changed_text_and_a_long_one_get_notes():
    assert "as the model is handed it: “ Hi”" in str(view_of(zoo.load("sp-mistral"), "Hi"))
    long = view_of("gpt2", " a" * 250)
    assert "Not drawn: the last 50 tokens" in str(long)
    assert long.to_html().count('class="ts-built"') == 200


def test_empty_text():
    assert str(view_of("gpt2", "")) == "it via tokenizers · 0 tokens · 0 merges"
    assert "0 tokens" in view_of("gpt2", "").to_html()


def test_text_stays_text(page):
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    markup = '"><img src=x>'
    tokenizer.add_tokens([markup])
    view = view_of(tokenizer, f"a{markup}\x1b[31m\u202e\n<i>", name=markup)
    assert not re.search("[\x1b\u202e]", str(view))
    assert not re.search("[\x1b\u202e\n]", view.to_html())
    page.set_content(view.to_html())
    assert page.locator("img, i").count() == 0
    assert page.locator(".ts-built").nth(1).get_attribute("title").split("\n")[0].count(markup) == 1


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


def test_hebrew_runs_from_the_right(page):
    page.set_content(view_of("hebrew-bpe", "שלום לך").to_html())
    boxes = sorted(page.evaluate(BOXES, ".ts-character"), key=lambda box: -box["left"])
    assert "".join(box["text"] for box in boxes) == "שלום␣לך"


@pytest.mark.parametrize("tokenizer", ["gpt2", "hebrew-bpe", zoo.MISTRAL_MODEL], ids=range(3))
def test_no_label_covers_another_and_the_page_keeps_its_width(page, tokenizer):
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


def test_refusals_name_the_model_truly():
    with pytest.raises(ValueError, match="merges of a SequenceBPE cannot be drawn"):
        EncodingVisualizer(SequenceBPE.train([[1, 2]], 3)).explain([1, 2])
    with pytest.raises(ValueError, match=r"^This is a Unigram tokenizer"):
        EncodingVisualizer(Tokenizer(models.Unigram([("a", 0.0)], 0))).explain("a")
