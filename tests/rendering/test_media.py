"""Each view says the same in HTML, in a terminal and in a figure."""

import pickle
import re

import dom
import pdf
import pytest
import zoo

import tokenseam
from tokenseam import compare, render_logprobs

TEXT = "Otters nap unbelievably"
STEPS = [{"token": "Otters", "logprob": -0.1}, {"token": " nap", "logprob": -2.3}]
BATCH = {"input_ids": [[48, 25, 3763, 50256]] * 2, "labels": [[-100, -100, 3763, -100]] * 2}
VIEWS = {
    "single": lambda: zoo.visualizer("bert").render(f"{TEXT} ☃", [(0, 3, "ANIMAL")], max_tokens=6),
    "comparison": lambda: compare(["gpt2", "roberta-base"], TEXT),
    "batch": lambda: zoo.visualizer("gpt2").render_batch(BATCH),
    "logprobs": lambda: render_logprobs(STEPS),
    "explanation": lambda: zoo.visualizer("gpt2").explain("otters"),
    "vocabulary": lambda: zoo.visualizer("gpt2").vocabulary("Magikarp"),
    "audit": lambda: tokenseam.audit("hebrew-bpe"),
    "diff": lambda: tokenseam.diff("bert-base-uncased", "bert-base-cased"),
    "report": lambda: tokenseam.measure(["gpt2", "hebrew-bpe"], [TEXT]),
}
# A report says this only where it has links and bars.
ON_LINKS_AND_BARS = re.compile(r"Each row of bars[^.]*\.|A cell leads to[^.]*\.")
WORDED = {"ts-header", "ts-heading", "ts-paragraph", "ts-note", "ts-cells", "ts-name", "ts-label"}


def words_of(text):
    return set(re.findall(r"[A-Za-z]{2,}|\d+", text))


def spaced_text(element):
    return " ".join(c if isinstance(c, str) else spaced_text(c) for c in element.children)


def words_in_sight(element):
    if element.tag == "details" or "ts-web" in element.classes:
        return set()
    if element.classes & WORDED:
        return words_of(spaced_text(element))
    return set().union(*(words_in_sight(c) for c in element.children if not isinstance(c, str)))


@pytest.mark.parametrize("name", VIEWS)
def test_a_terminal_and_a_figure_say_what_the_page_says(name, tmp_path):
    view = VIEWS[name]()
    said = words_in_sight(dom.parse(ON_LINKS_AND_BARS.sub("", view.to_html())))
    assert len(said) > 4
    assert said - words_of(repr(view)) == set()
    tokenseam.View.save(view, tmp_path / "view.pdf", width=900)
    in_figure = pdf.text_of(tmp_path / "view.pdf").replace(" ", "")
    assert {word for word in said if word not in in_figure} == set()


def test_a_view_that_was_shown_can_be_pickled():
    view = zoo.visualizer("bert").render("a\u200bb ☃")
    shown = repr(view)
    assert repr(pickle.loads(pickle.dumps(view))) == shown
