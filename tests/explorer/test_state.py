"""The explorer as Python code and the controls drive it, with no browser."""

import json
from importlib.resources import files
from xml.etree import ElementTree

import numpy as np
import pytest
import zoo
from dom import parse
from ipywidgets.widgets.widget import _instances as open_widgets
from tokenizers import Tokenizer, models

from tokenseam import compare, explore

NAMES = ["gpt2", "bert-base-uncased"]


@pytest.fixture
def explorer():
    explorer = explore(NAMES, "💩 otters")
    yield explorer
    explorer.close()


def rows_of(explorer):
    return {
        row["name"]: np.split(np.frombuffer(row["tokens"], "<u4"), 3)[0].tolist()
        for row in explorer._packed_frame["rows"]
    }


def send(explorer, *events):
    """Deliver what the browser sends when the user acts."""
    numbered = [
        {"number": number, "name": name, "value": value}
        for number, (name, value) in enumerate(events, explorer._answered + 1)
    ]
    explorer.set_state({"_events": numbered})


def typed(text, name="Your text"):
    return "text", {"name": name, "text": text}


def pick(explorer, **target):
    send(explorer, ("pick", {"frame": explorer._packed_frame["number"], "token": None, **target}))


def heading_of(explorer):
    return details_of(explorer).findtext("b")


def tables_of(explorer):
    bodies = details_of(explorer).iter("tbody")
    return [[["".join(cell.itertext()) for cell in row] for row in body] for body in bodies]


def details_of(explorer):
    return ElementTree.fromstring(f"<div>{explorer._details['markup']}</div>")


def test_traits_and_controls_follow_each_other(explorer):
    send(explorer, typed("a cat"), ("shown", NAMES[1:]), ("add_special_tokens", False))
    assert (explorer.text, explorer.shown) == ("a cat", ("bert-base-uncased",))
    assert rows_of(explorer) == {NAMES[1]: zoo.library_ids("bert", "a cat", False)}

    explorer.text, explorer.shown, explorer.add_special_tokens = "dog", NAMES[::-1], True
    sent = explorer.get_state(["text", "shown", "add_special_tokens"])
    assert sent == {"text": "dog", "shown": tuple(NAMES), "add_special_tokens": True}
    assert list(rows_of(explorer).values()) == [zoo.library_ids(f, "dog") for f in ("gpt2", "bert")]


def test_a_key_is_answered_in_one_message_and_only_once(explorer, monkeypatch):
    messages = []
    monkeypatch.setattr(explorer, "_send", lambda message, buffers: messages.append(message))
    send(explorer, typed("a"))
    assert [set(message["state"]) for message in messages] == [
        {"text", "_packed_frame", "_answered"}
    ]

    explorer.text = "b"
    later = {"number": 2, "name": "shown", "value": ["gpt2"]}
    explorer.set_state({"_events": [*explorer._events, later]})
    assert (explorer.text, explorer.shown) == ("b", ("gpt2",))


def test_the_options_that_the_notes_name_are_there():
    text = "a <|endoftext|> b"
    explorer = explore(["gpt2"], text, max_tokens=3)
    notes = json.loads(explorer._packed_frame["layout"])["below"]
    assert "max_tokens" in notes
    assert "split_special_tokens" in notes
    assert rows_of(explorer) == {"gpt2": [64, 220, 50256]}

    explorer.max_tokens, explorer.split_special_tokens = None, True
    assert "ts-note" not in json.loads(explorer._packed_frame["layout"])["below"]
    assert rows_of(explorer) == {"gpt2": [64, 1279, 91, 437, 1659, 5239, 91, 29, 275]}
    pick(explorer, row="gpt2", start=1, end=3, token=1)
    assert "ts-rank" in explorer._details["markup"]
    assert "not traced" not in explorer._details["markup"]


def markups_of(explorer):
    return [line["markup"] for line in json.loads(explorer._packed_frame["layout"])["lines"]]


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.3, 0.5, 0.8, 1])
def test_a_key_sends_the_lines_around_it_just_as_the_whole_frame_has_them(share):
    samples = json.loads((files("tokenseam") / "samples.json").read_text("utf-8"))["passages"]
    text = "\x01\u200b\n\n".join(passage["text"] for passage in samples)
    explorer, at = explore([*NAMES, "xlm-roberta-base"], text), int(share * len(text))
    assert None not in markups_of(explorer)

    send(explorer, typed(f"{text[:at]}QQQ{text[at:]}"))
    part, number = markups_of(explorer), explorer._packed_frame["number"]
    assert "QQQ" in parse("".join(filter(None, part[::3]))).text.replace("gpt2", "")
    assert part.count(None) > len(part) / 2
    assert json.loads(explorer._packed_frame["layout"])["below"] is None

    send(explorer, ("catch up", None))
    whole = markups_of(explorer)
    # The browser may get only this frame, and must still scroll to the edit.
    assert (explorer._packed_frame["number"], explorer._packed_frame["edited"]) == (number, at)
    assert None not in whole
    assert "unknown token" in json.loads(explorer._packed_frame["layout"])["below"]
    assert [own or other for own, other in zip(part, whole, strict=True)] == whole


def test_every_text_is_kept_and_python_replaces_only_the_users_own(explorer):
    french = explorer._texts["kept"]["French"]
    edited = "French (edited)"
    send(explorer, typed("mine"), typed(french, "French"), typed("a", edited), typed("ab", edited))
    assert (explorer._texts["chosen"], explorer.text) == (edited, "ab")
    assert explorer._texts["kept"]["Your text"] == "mine"

    explorer.text = "from Python"
    assert explorer._texts["chosen"] == "Your text"
    kept = explorer._texts["kept"]
    assert (kept["Your text"], kept["French"], kept[edited]) == ("from Python", french, "ab")


def test_a_selection_is_observed_described_and_cleared_by_an_edit(explorer):
    seen = []
    explorer.observe(lambda change: seen.append(change.new), "selection")
    pick(explorer, row="gpt2", start=0, end=1)
    tokens, characters = tables_of(explorer)[:2]
    assert [row[3] for row in tokens] == ["F0 9F", "92", "A9"]
    assert characters == [["0", "“💩”", "U+1F4A9 pile of poo", "F0 9F 92 A9"]]
    assert "rank 8326" in explorer._details["markup"]
    explorer.text += "!"
    assert seen == [(0, 1), None]
    assert explorer._details is None


def test_a_selection_past_max_tokens_is_described(explorer):
    explorer.max_tokens, explorer.selection = 1, (1, 4)
    assert tables_of(explorer)[0] == [["3", "30972", "Ġot", "20 6F 74", "1:4", "text"]]


def test_a_selection_outlives_its_row(explorer):
    pick(explorer, row="gpt2", start=1, end=4, token=3)
    explorer.shown = "bert-base-uncased"
    assert explorer.selection == (1, 4)
    assert heading_of(explorer).endswith("1 token of bert-base-uncased")
    assert "ts-built" in explorer._details["markup"]
    explorer.shown = []
    assert explorer.selection == (1, 4)
    assert explorer._details is None
    explorer.shown = NAMES
    assert heading_of(explorer).endswith("of gpt2")


@pytest.mark.parametrize("family", ["gpt2", "bert", "t5", "sp-t5"])
def test_the_panel_explains_every_model(family):
    explorer = explore({"it": zoo.load(family)}, "an unbelievably odd word")
    explorer.selection = (3, 15)
    drawn = parse(explorer._details["markup"]).find("ts-built")
    indices = {int(token.attrs["data-token"]) for token in drawn}
    assert indices >= set(explorer._details["tokens"]) > set()
    assert "not traced" not in explorer._details["markup"]


def test_a_click_on_a_replaced_drawing_selects_nothing(explorer):
    stale = explorer._packed_frame["number"]
    explorer.text = "a"
    pick(explorer, frame=stale, row="gpt2", start=4, end=8, token=4)
    assert explorer.selection is None
    assert explorer._errors == []


@pytest.mark.parametrize(
    ("trait", "value", "error", "message"),
    [
        ("selection", (2, 99), ValueError, "end <= 8"),
        ("selection", (3, 2), ValueError, "start <= end"),
        ("selection", 3, TypeError, r"Give \(start, end\)"),
        ("shown", ["gpt3"], ValueError, "Choose from .*gpt2"),
        ("text", b"a", TypeError, "must be a str"),
        ("text", "\ud800", ValueError, "lone surrogate"),
        ("max_tokens", 0, ValueError, "1 or more, or None"),
    ],
    ids=range(7),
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
    send(explorer, typed("ab"))
    assert list(rows_of(explorer)) == ["good"]
    lost, failed = explorer._errors
    assert lost.startswith("lost: There is no tokenizer file")
    assert failed.startswith("picky: cannot encode this text")
    send(explorer, typed("aa"))
    assert explorer._errors == [lost]


def test_a_failing_observer_is_reported(explorer):
    explorer.observe(lambda change: 1 / 0, "selection")
    pick(explorer, row="gpt2", start=0, end=1)
    assert explorer._errors == ["division by zero"]


def test_the_button_and_save_give_the_present_view(explorer, tmp_path, monkeypatch):
    replies, path = [], tmp_path / "view.html"
    monkeypatch.setattr(explorer, "send", lambda message: replies.append(message["reply"]))
    for text in ("first", "second"):
        send(explorer, typed(text), ("page", None))
        explorer.save(path)
        assert replies[-1] == path.read_text("utf-8") == compare(NAMES, text).to_html(page=True)

    explorer.shown = []
    send(explorer, ("page", None))
    assert len(replies) == 2
    assert "nothing to save" in explorer._errors[0]
    with pytest.raises(ValueError, match="nothing to save"):
        explorer.save(path)


def test_the_search_lists_the_shortest_tokens_of_each_shown_vocabulary(explorer, monkeypatch):
    replies = []
    monkeypatch.setattr(explorer, "send", lambda message: replies.append(message["reply"]))

    def search(query, *shown):
        send(explorer, ("shown", shown), ("search", query))
        return ElementTree.fromstring(f"<div>{replies.pop()}</div>")

    def texts(row):
        return [(one.findtext("bdi"), json.loads(one.get("value"))) for one in row.iter("button")]

    gpt2, bert = search("cat", *NAMES)
    matches = sum("cat" in piece for piece in zoo.load("gpt2").get_vocab())
    assert "".join(gpt2[0].itertext()) == f"gpt2 · the shortest 16 of {matches} tokens"
    assert texts(gpt2)[:2] == [("cat", "cat"), ("␣cat", " cat")]
    assert (gpt2[2].findtext("small"), gpt2[2].get("title").split()[0]) == ("3797", "Ġcat")
    assert texts(bert)[:2] == [("cat", " cat"), ("##cat", "cat")]

    assert texts(search("[UNK]", NAMES[1])) == [("[UNK]", "[UNK]")]
    assert "the piece “Ġcat” spells “ cat”" in "".join(search("Ġcat", "gpt2").itertext())
    found = search("י", "gpt2")
    assert texts(found) == [("י", "י"), ("י⟨D7⟩", None)]
    assert found.findtext(".//button[@disabled]/bdi") == "י⟨D7⟩"
    assert len(search("", "gpt2")) == 0


def test_no_widget_stays_open_after_close_or_a_refusal():
    before = set(open_widgets)
    explorer = explore(["hebrew-bpe"])
    assert explorer.model_id in open_widgets
    with pytest.raises(ValueError, match="max_tokens is 0"):
        explore(["hebrew-bpe"], max_tokens=0)
    explorer.close()
    explorer.close()
    assert set(open_widgets) <= before
