"""The explorer as Python code and the controls drive it, with no browser."""

import json
from importlib.resources import files
from itertools import islice

import numpy as np
import pytest
import zoo
from dom import parse
from tokenizers import Tokenizer, models

from tokenseam import compare, explore

NAMES = ["gpt2", "bert-base-uncased"]


@pytest.fixture
def explorer():
    return explore(NAMES, "💩 otters")


def rows_of(explorer):
    frame = explorer._canvas.frame
    numbers = iter(np.frombuffer(frame["tokens"], "<u4").tolist())
    return {
        row["name"]: list(islice(numbers, 3 * row["size"]))[: row["size"]]
        for row in json.loads(frame["layout"])["rows"]
    }


def pick(explorer, **target):
    """Deliver what a click in the browser sends."""
    canvas = explorer._canvas
    canvas.set_state({"pick": {"frame": canvas.frame["number"], "token": None, **target}})


def test_traits_and_controls_follow_each_other(explorer):
    controls = explorer._controls
    controls.text.value = "a cat"
    controls.tokenizers["gpt2"].value = False
    controls.special.value = False
    assert (explorer.text, explorer.shown) == ("a cat", ("bert-base-uncased",))
    assert rows_of(explorer) == {NAMES[1]: zoo.library_ids("bert", "a cat", False)}

    explorer.text, explorer.shown, explorer.add_special_tokens = "dog", NAMES[::-1], True
    assert controls.text.value == "dog"
    assert all(box.value for box in (*controls.tokenizers.values(), controls.special))
    assert list(rows_of(explorer).values()) == [zoo.library_ids(f, "dog") for f in ("gpt2", "bert")]


def markups_of(explorer):
    return [line["markup"] for line in json.loads(explorer._canvas.frame["layout"])["lines"]]


@pytest.mark.parametrize("share", [0, 0.3, 0.5, 0.8, 1])
def test_a_key_sends_the_lines_around_it_just_as_the_whole_frame_has_them(share):
    samples = json.loads((files("tokenseam") / "samples.json").read_text("utf-8"))["passages"]
    text = "\x01\u200b\n\n".join(passage["text"] for passage in samples)
    explorer, at = explore([*NAMES, "xlm-roberta-base"], text), int(share * len(text))
    assert None not in markups_of(explorer)

    explorer._controls.text.value = f"{text[:at]}QQQ{text[at:]}"
    part, number = markups_of(explorer), explorer._canvas.frame["number"]
    assert "QQQ" in parse("".join(filter(None, part[::3]))).text.replace("gpt2", "")
    assert part.count(None) > len(part) / 2

    explorer._canvas._handle_custom_msg("catch up", [])
    whole = markups_of(explorer)
    assert explorer._canvas.frame["number"] == number
    assert None not in whole
    assert [own or other for own, other in zip(part, whole, strict=True)] == whole


def test_a_sample_does_not_cost_the_user_their_text(explorer):
    samples = json.loads((files("tokenseam") / "samples.json").read_text("utf-8"))["passages"]
    sample = explorer._controls.sample
    for passage in samples[:3]:
        sample.label = passage["language"]
        assert explorer.text == passage["text"]
    sample.label = "Your text"
    assert explorer.text == "💩 otters"

    sample.label = "English"
    explorer._controls.text.value += "!"
    assert (sample.label, explorer.text) == ("Your text", samples[0]["text"] + "!")


def test_a_selection_is_observed_described_and_cleared_by_an_edit(explorer):
    seen = []
    explorer.observe(lambda change: seen.append(change.new), "selection")
    pick(explorer, row="gpt2", start=0, end=1)
    details = explorer._canvas.details
    tokens, characters = details["tables"]
    assert [row[3] for row in tokens[1:]] == ["F0 9F", "92", "A9"]
    assert characters[1:] == [["0", "💩", "U+1F4A9 pile of poo", "F0 9F 92 A9"]]
    assert "rank 8326" in details["merges"]
    explorer.text += "!"
    assert seen == [(0, 1), None]
    assert explorer._canvas.details is None


def test_a_selection_outlives_its_row(explorer):
    pick(explorer, row="gpt2", start=1, end=4, token=3)
    explorer.shown = "bert-base-uncased"
    assert explorer.selection == (1, 4)
    assert explorer._canvas.details["heading"].endswith("1 token of bert-base-uncased")
    assert "ts-built" in explorer._canvas.details["merges"]
    explorer.shown = []
    assert explorer.selection == (1, 4)
    assert explorer._canvas.details is None
    explorer.shown = NAMES
    assert explorer._canvas.details["heading"].endswith("of gpt2")


def test_a_click_on_a_replaced_drawing_selects_nothing(explorer):
    stale = explorer._canvas.frame["number"]
    explorer.text = "a"
    pick(explorer, frame=stale, row="gpt2", start=4, end=8, token=4)
    assert explorer.selection is None
    assert explorer._canvas.errors == []


@pytest.mark.parametrize(
    ("trait", "value", "error", "message"),
    [
        ("selection", (2, 99), ValueError, "end <= 8"),
        ("selection", (3, 2), ValueError, "start <= end"),
        ("selection", 3, TypeError, r"Give \(start, end\)"),
        ("shown", ["gpt3"], ValueError, "Choose from .*gpt2"),
        ("text", b"a", TypeError, "must be a str"),
        ("text", "\ud800", ValueError, "lone surrogate"),
    ],
    ids=range(6),
)
def test_bad_values_are_refused_and_change_nothing(explorer, trait, value, error, message):
    before = getattr(explorer, trait)
    with pytest.raises(error, match=message):
        setattr(explorer, trait, value)
    assert getattr(explorer, trait) == before


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="in a list"):
        explore("gpt2")
    with pytest.raises(ValueError, match="no tokenizers"):
        explore([])


def test_a_failing_tokenizer_is_reported_and_the_others_are_drawn(tmp_path):
    picky = Tokenizer(models.BPE({"a": 0}, [], unk_token="<unk>"))
    explorer = explore({"picky": picky, "lost": tmp_path / "no.json", "good": "gpt2"}, "a")
    assert list(rows_of(explorer)) == ["picky", "good"]
    explorer._controls.text.value = "ab"
    assert list(rows_of(explorer)) == ["good"]
    lost, failed = explorer._canvas.errors
    assert lost.startswith("lost: There is no tokenizer file")
    assert failed.startswith("picky: BPE cannot encode this text")
    explorer._controls.text.value = "aa"
    assert explorer._canvas.errors == [lost]


def test_a_failing_observer_is_reported(explorer):
    explorer.observe(lambda change: 1 / 0, "selection")
    pick(explorer, row="gpt2", start=0, end=1)
    assert explorer._canvas.errors == ["division by zero"]


def test_the_button_saves_the_present_view_and_spares_other_files(explorer, tmp_path):
    controls, path = explorer._controls, tmp_path / "view.html"
    controls.path.value = str(path)
    for text in ("first", "second"):
        explorer.text = text
        controls.save.click()
        assert path.read_text("utf-8") == compare(NAMES, text).to_html(page=True)
        assert controls.saved.value == f"Saved {path}"

    other = tmp_path / "other.html"
    other.write_text("mine")
    controls.path.value = str(other)
    controls.save.click()
    assert other.read_text() == "mine"
    assert "exists already" in explorer._canvas.errors[0]
    assert controls.saved.value == ""

    explorer.shown = []
    with pytest.raises(ValueError, match="nothing to save"):
        explorer.save(path)
