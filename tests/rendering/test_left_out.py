"""A view that leaves text out holds none of it, in any medium."""

import html

import pdf
import pytest
import zoo
from tokenizers import Tokenizer

from tokenseam import EncodingVisualizer
from tokenseam._base.wording import character_name, quoted, without_quotations

OPENING = "One two three four "


def everything_in(view, tmp_path):
    view.save(tmp_path / "view.svg")
    view.save(tmp_path / "view.pdf")
    markup = view.to_html() + view.to_html(page=True) + (tmp_path / "view.svg").read_text("utf-8")
    return html.unescape(markup) + repr(view) + pdf.text_of(tmp_path / "view.pdf")


@pytest.mark.parametrize(
    ("family", "rest", "options", "secrets"),
    [
        ("gpt2", "password", {"show_ids": True}, ["password", "9206", "70 61 73"]),
        ("bert", "pin☃code \u2062", {}, ["pin☃code", "U+2062"]),
        ("gpt2", "<|endoftext|>", {}, ["endoftext"]),
        ("gpt2", "xylophonist", {"max_length": 5, "stride": 0}, ["xylophonist"]),
        ("gpt2", "password", {"annotations": [(0, 22, "NAME")]}, ["pas"]),
        ("gpt2", "password", {"annotations": [(19, 22, "KEY"), (20, 20, "GAP")]}, ["KEY", "GAP"]),
        ("gpt2", "password", {"scores": [1, 2, 3, 4, 7531]}, ["7531"]),
    ],
)
def test_nothing_past_max_tokens_is_kept(family, rest, options, secrets, tmp_path):
    def draw(max_tokens):
        return zoo.visualizer(family).render(OPENING + rest, max_tokens=max_tokens, **options)

    whole, cut = everything_in(draw(None), tmp_path), everything_in(draw(3), tmp_path)
    assert [secret for secret in secrets if secret in whole] == secrets
    assert [secret for secret in secrets if secret in cut] == []


def test_a_program_still_reads_the_findings_in_full():
    view = zoo.visualizer("bert").render("a ☃ b c pin☃code", max_tokens=4)
    assert "in place of “☃”, “…”." in repr(view)
    assert "in place of “☃”, “pin☃code”." in view.findings[1].message


def test_a_token_that_is_drawn_in_part_does_not_show_the_next_character():
    assert "💩" not in zoo.visualizer("gpt2").render("a 💩", max_tokens=2).to_html()


def test_a_saved_view_does_not_hold_the_path_of_its_tokenizer(tmp_path):
    Tokenizer.from_pretrained("gpt2").save(str(tmp_path / "mine.json"))
    view = EncodingVisualizer(tmp_path / "mine.json").render("a")
    assert tmp_path.name not in everything_in(view, tmp_path)


@pytest.mark.parametrize("secret", ["key", "a”key", "”key“", "“key", "מפתח key", "key\n" * 20])
def test_no_quotation_mark_in_a_text_lets_it_through(secret):
    message = f"See {quoted('open')}, {quoted(secret)} and {character_name('k')}."
    assert without_quotations(message, "open") in ("See “open”, “…” and ….", "See “…” and ….")
