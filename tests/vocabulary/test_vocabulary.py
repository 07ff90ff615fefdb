import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import regex
import zoo
from tokenizers import Tokenizer, models

from tokenseam import EncodingVisualizer, Entry, Vocabulary


def search(family, *arguments, **conditions):
    return zoo.visualizer(family).vocabulary(*arguments, **conditions)


def of_words(ids):
    return EncodingVisualizer(Tokenizer(models.WordLevel(ids, "?")), name="words").vocabulary()


@pytest.mark.parametrize("family", ["gpt2", "tiktoken"])
def test_every_token_is_listed_in_id_order_with_its_bytes(family):
    assert [(e.id, e.bytes) for e in search(family)] == sorted(zoo.gpt2_bytes().items())


@pytest.mark.parametrize(
    ("family", "pattern", "piece"),
    [("gpt2", " cat", "Ġcat"), ("sp-mistral", " cat", "▁cat"), ("bert", "ization", "##ization")],
)
def test_a_substring_is_matched_on_what_a_token_spells(family, pattern, piece):
    found = search(family, pattern)
    assert piece in [entry.piece for entry in found]
    assert found == [entry for entry in search(family) if pattern.encode() in entry.bytes]


@pytest.mark.parametrize("module", [re, regex])
def test_only_a_compiled_pattern_is_a_regular_expression(module):
    found = search("gpt2", module.compile(r"^ 19[0-2]\d$"))
    assert found == [e for e in search("gpt2") if re.fullmatch(rb" 19[0-2]\d", e.bytes)]
    assert len(found) > 10
    assert search("gpt2", r"19[0-2]\d") == []


def test_bytes_find_partial_characters_and_the_replacement_character_does_not():
    assert b" \xd7" in [entry.bytes for entry in search("gpt2", b"\xd7", kind="byte")]
    assert all("�".encode() in entry.bytes for entry in search("gpt2", "�"))


@pytest.mark.parametrize("script", ["Hebrew", "han", "Katakana"])
def test_a_script_has_the_tokens_with_one_of_its_characters(script):
    found = search("gpt2", script=script)
    assert len(found) > 10
    assert found == search("gpt2", regex.compile(rf"\p{{Script={script}}}"))


def test_common_tokens_have_no_letter_and_special_tokens_no_script():
    common = {entry.bytes for entry in search("gpt2", script="Common")}
    assert {b" 2019", b"...", b"\n"} <= common
    assert not {b" cat", b"'s", b"\xd7"} & common
    assert search("gpt2", "endoftext", script="Latin") == []


def test_kinds():
    assert len(search("sp-mistral", kind="byte")) == 256
    assert (
        search("bert", kind="unknown") == search("bert", "UNK") == [(100, "[UNK]", b"", "unknown")]
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"script": "Russian"}, ValueError, "not a language"),
        ({"kind": "bytes"}, ValueError, "special, unknown, byte, text"),
        ({"pattern": 5}, TypeError, "ids="),
        ({"ids": [5, 50257]}, ValueError, "50257"),
        ({"ids": "5"}, TypeError, "whole numbers"),
    ],
)
def test_bad_conditions(arguments, error, message):
    with pytest.raises(error, match=message):
        search("gpt2", **arguments)


def test_a_search_for_a_raw_piece_says_why_it_finds_nothing():
    [finding] = search("gpt2", "Ġcat").findings
    assert finding.code == "pattern-is-piece"
    assert "“ cat”" in finding.message
    assert search("gpt2", "no such token").findings == ()


def test_it_is_plain_data():
    found = search("gpt2", " cat")
    frame = pd.DataFrame(found)
    assert list(frame.columns) == ["id", "piece", "bytes", "kind"]
    assert frame["id"].tolist() == [entry.id for entry in found]
    assert Entry(3797, "Ġcat", b" cat", "text") in found
    assert isinstance(found[1:3], Vocabulary)
    assert found[1:3] == list(found)[1:3]
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(("pattern", "rows"), [("Magikarp", 3), ("no such token", 0)])
def test_a_frame_has_its_columns_even_when_empty(pattern, rows):
    frame = pd.DataFrame(search("gpt2", pattern))
    assert list(frame.columns) == ["id", "piece", "bytes", "kind"]
    assert len(frame["id"]) == rows


def test_an_empty_result_is_a_sequence_like_any_other():
    for empty in (search("gpt2", "no such token"), search("gpt2", "cat")[:0]):
        assert list(pd.DataFrame(empty).columns) == list(Entry._fields)
        assert pd.DataFrame(empty, columns=Entry._fields).shape == (0, 4)
        assert pd.DataFrame(empty)["id"].dtype == int
        assert isinstance(empty, Vocabulary)
        assert (len(empty), list(empty), list(reversed(empty)), bool(empty)) == (0, [], [], False)
        assert empty == [] == empty[1:] == pickle.loads(pickle.dumps(empty))
        assert empty != [1]
        assert hash(empty) == hash(())
        assert "id" not in empty
        assert "0 tokens" in repr(empty)
        with pytest.raises(IndexError):
            empty[0]


def test_exact_matches_are_drawn_first_and_the_sequence_keeps_id_order():
    found = search("gpt2", "tin")
    assert [line.split()[-1] for line in repr(found).splitlines()[2:5]] == [
        "tin",
        "Ġtin",
        found[0].piece,
    ]
    assert list(found) == sorted(found)
    assert repr(found[:3]).splitlines()[2].split()[0] == str(found[0].id)


def test_ids_are_listed_in_the_order_given():
    assert [entry.id for entry in search("gpt2", ids=[3797, 64, 3797])] == [3797, 64, 3797]
    assert [one.id for one in search("gpt2", ids=np.array([3797, 0, 64]), script="Latin")] == [
        3797,
        64,
    ]
    assert search("gpt2", ids=[]) == []
    gapped = EncodingVisualizer(Tokenizer(models.WordLevel({"?": 0, "a": 7}, "?")))
    assert gapped.vocabulary(ids=[7])[0].piece == "a"
    with pytest.raises(ValueError, match="id 3"):
        gapped.vocabulary(ids=[3])


def test_a_long_result_shows_its_first_rows_and_a_count(tmp_path):
    everything = search("gpt2")
    for shown in (repr(everything), everything.to_html()):
        assert "50,257 tokens" in shown
        assert "… and 50,207 more" in shown
    assert everything.to_html().count("<tr>") == 51
    everything.save(tmp_path / "tokens.svg")
    assert "50,257 tokens" in (tmp_path / "tokens.svg").read_text(encoding="utf-8")


def test_gaps_in_the_ids_are_skipped():
    assert [entry.id for entry in of_words({"?": 0, "a": 7, "b": 3})] == [0, 3, 7]


def test_spellings_are_readable_and_stay_text():
    found = of_words({"?": 0, "<img src=x>": 1, "\x1b[2J": 2, "\n": 3, "\\n": 4})
    assert "<img" not in found.to_html()
    assert "\x1b" not in repr(found)
    assert [line.split()[2] for line in repr(found).splitlines()[-2:]] == [r"“\n”", r"“\\n”"]
    assert "“ ⟨D7⟩”" in repr(search("gpt2", b" \xd7"))


def test_the_shell(run, tmp_path):
    assert "… and 50,207 more. To see all" in run("vocabulary", "gpt2").output
    digits = run("vocabulary", "gpt2", "-e", r"^\d\d$", "--max-rows", 0)
    assert len(digits.output.splitlines()) == 2 + 100
    found = json.loads(run("vocabulary", "gpt2", "--script", "hebrew", "--json").output)
    assert [one["id"] for one in found] == [entry.id for entry in search("gpt2", script="Hebrew")]
    assert {one["bytes"]: one["text"] for one in found}.items() >= {("d799", "י"), ("d799d7", None)}
    run("vocabulary", "gpt2", "--kind", "special", "-o", "special.html")
    assert "endoftext" in (tmp_path / "special.html").read_text(encoding="utf-8")
    assert "leave out --regex" in run("vocabulary", "gpt2", "-e", "(").output


def test_a_regular_expression_in_a_string_gets_a_hint():
    [hint] = zoo.visualizer("gpt2").vocabulary(r"^\d+$").findings
    assert hint.code == "pattern-is-literal"
    assert zoo.visualizer("gpt2").vocabulary("zzzzzz").findings == ()


def test_a_word_is_shown_before_the_same_letters_inside_a_word():
    rows = repr(zoo.visualizer("bert").vocabulary("tin")).splitlines()[2:4]
    assert [row.split()[-1] for row in rows] == ["tin", "##tin"]
