"""Pairs, words that are already split, and ids."""

import awkward
import numpy as np
import pytest
import zoo
from dom import parse, with_stand_ins
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tokenseam import EncodingVisualizer, compare


@pytest.mark.parametrize("family", ["gpt2", "roberta", "bert", "t5", "xlmr"])
@settings(max_examples=40)
@given(awkward.texts, awkward.texts)
def test_a_pair_is_its_two_texts_in_the_template(family, first, second):
    visualizer = zoo.visualizer(family)
    alignment, expected = (
        visualizer.align(first, pair=second),
        zoo.load(family).encode(first, second),
    )
    assert list(alignment.ids) == expected.ids
    for number, (text, start) in enumerate([(first, 0), (second, len(first))]):
        indices = [i for i, own in enumerate(expected.sequence_ids) if own == number]
        alone = visualizer.align(text, add_special_tokens=False)
        assert [alignment.tokens_at(start + i) for i in range(len(text))] == [
            tuple(indices[t] for t in alone.tokens_at(i)) for i in range(len(text))
        ]
    view = parse(visualizer.render(first, pair=second))
    assert "".join(run.text for run in view.runs) == with_stand_ins(first + second)
    order = [t for e in view.find("even-token", "odd-token", "ts-chip") for t in e.tokens]
    assert list(dict.fromkeys(order)) == list(range(len(expected.ids)))


def test_a_marker_of_the_second_text_does_not_take_a_space_of_the_first():
    tokenizer = Tokenizer(models.WordLevel({"▁a": 0, "▁b": 1}, unk_token="?"))
    tokenizer.normalizer = normalizers.Strip(left=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    alignment = EncodingVisualizer(tokenizer).align(" a ", pair="b")
    assert [(token.start, token.end) for token in alignment.tokens] == [(0, 2), (3, 4)]


def test_each_text_of_a_pair_has_its_line():
    view = zoo.visualizer("bert").render("who?", pair="שם")
    lines = parse(view).find("tokenized-text")[0].children
    assert [line.text for line in lines] == ["[CLS]who?[SEP]", "שם[SEP]"]
    assert repr(view).splitlines()[1] == "⟨[CLS]⟩who│?⟨[SEP]⟩"
    assert "who" in repr(compare(["bert-base-uncased", "gpt2"], "who?", pair="me"))


def test_a_pair_for_a_byte_tokenizer():
    assert list(zoo.visualizer("byt5").align("é", pair="b").ids) == zoo.load("byt5").encode(
        "é", "b"
    )


@pytest.mark.parametrize("family", ["gpt2", "roberta", "bert", "t5", "xlmr"])
@settings(max_examples=40)
@given(st.lists(awkward.texts, min_size=1, max_size=4))
def test_each_token_of_split_words_lies_in_its_word(family, words):
    alignment = zoo.visualizer(family).align(words, is_split_into_words=True)
    expected = zoo.load(family).encode(words, is_pretokenized=True)
    assert (list(alignment.ids), alignment.text) == (expected.ids, " ".join(words))
    for token, word in zip(alignment.tokens, expected.word_ids, strict=True):
        if word is not None and token.start < token.end:
            start = sum(len(earlier) + 1 for earlier in words[:word])
            assert start - 1 <= token.start < token.end <= start + len(words[word])


def test_the_spaces_that_join_words_are_no_loss():
    alignment = zoo.visualizer("gpt2").align(["hello", "world"])
    assert [token.piece for token in alignment.tokens] == ["hello", "world"]
    assert (alignment.tokens_at(5), alignment.notes) == ((), ())


def drawn(family, ids):
    return [(run.text, run.tokens) for run in parse(zoo.visualizer(family).render_ids(ids)).runs]


def test_ids_are_drawn_as_they_are():
    assert drawn("gpt2", np.array([[64, 64, 12520, 240]])) == [
        ("a", (0,)), ("a", (1,)), (" ", (2,)), ("�", (2, 3)),
    ]  # fmt: skip
    assert "1 incomplete character" in repr(zoo.visualizer("gpt2").render_ids([240]))


def test_ids_of_a_vocabulary_without_spaces():
    ids = zoo.library_ids("bert", "Otters nap 💩")
    view = parse(zoo.visualizer("bert").render_ids(ids))
    assert "".join(run.text for run in view.runs).strip() == "otters nap"
    assert [chip.text for chip in view.find("ts-chip")] == ["[CLS]", "[UNK]", "[SEP]"]


@pytest.mark.parametrize("family", ["gpt2", "tiktoken", "sp-mistral", "bert", "byt5"])
@settings(max_examples=40)
@given(st.lists(st.integers(0, 258), max_size=12))
def test_every_given_id_can_be_found(family, ids):
    view = parse(zoo.visualizer(family).render_ids(ids))
    shown = {t for e in view.find("even-token", "odd-token", "ts-chip") for t in e.tokens}
    assert shown == set(range(len(ids)))


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        ([5, -100], ValueError, "-100 at position 1"),
        ([50257], ValueError, "0 to 50,256"),
        ([1.5], TypeError, "whole numbers"),
        ([[1], [2]], TypeError, "one row"),
        ("text", TypeError, "whole numbers"),
    ],
)
def test_bad_ids(ids, error, message):
    with pytest.raises(error, match=message):
        zoo.visualizer("gpt2").render_ids(ids)


def test_padding_is_no_doubled_start():
    assert "twice" not in repr(zoo.visualizer("bert").render_ids([0, 0, 101, 102]))
    assert "twice" in repr(zoo.visualizer("bert").render_ids([101, 101, 102]))


def test_whitespace_in_given_words_is_their_own():
    alignment = zoo.visualizer("gpt2").align(["a ", "b"])
    assert [(token.start, token.end) for token in alignment.tokens] == [(0, 1), (1, 2), (3, 4)]
    assert alignment.notes == ()


@pytest.mark.parametrize("texts", [("who", "word " * 200), ("word " * 200, "who")])
def test_a_pair_is_truncated_where_the_library_does_it(texts):
    visualizer = zoo.visualizer("minilm")
    view = parse(visualizer.render(texts[0], pair=texts[1]))
    lost = {t for run in view.runs if "ts-truncated" in run.classes for t in run.tokens}
    ids = visualizer.align(texts[0], pair=texts[1]).ids
    assert [i for n, i in enumerate(ids) if n not in lost] == zoo.load("minilm").encode(*texts).ids


@pytest.mark.slow
@pytest.mark.parametrize("family", ["t5", "xlmr", "sp-mistral", "gpt2", "bert"])
def test_ids_spell_what_decode_gives(family):
    ids = zoo.library_ids(family, "Paris is big, isn't it")
    assert "".join(text for text, _ in drawn(family, ids[:4])) == zoo.load(family).decode(ids[:4])


def test_align_ids_is_the_data_behind_render_ids():
    alignment = zoo.visualizer("gpt2").align_ids([64, 12520, 240, 102])
    assert (alignment.text, alignment.ids) == ("a 💩", (64, 12520, 240, 102))
    assert alignment.tokens_at(2) == (1, 2, 3)


def test_the_tail_of_a_cut_emoji_is_one_character():
    alignment = zoo.visualizer("gpt2").align_ids([240, 102])
    assert (alignment.text, alignment.tokens_at(0)) == ("�", (0, 1))
    for family in ("gpt2", "byt5"):
        cut = zoo.visualizer(family).align_ids(zoo.library_ids(family, "💩 a")[1:])
        assert [finding.code for finding in cut.findings] == ["incomplete-character"]


def test_an_added_token_that_decodes_as_other_text():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.add_tokens(["café"])
    assert tokenizer.decode([50257]) == "caf�"
    [finding] = EncodingVisualizer(tokenizer).render_ids([50257]).findings
    assert (finding.code, finding.level) == ("decode-differs", "warning")
    assert "decodes “caf�” where these ids spell “café”" in finding.message


@pytest.mark.parametrize("family", zoo.FAMILIES)
@settings(max_examples=25)
@given(awkward.texts)
def test_ids_of_a_sound_tokenizer_decode_as_they_are_drawn(family, text):
    ids = zoo.library_ids(family, text)
    findings = zoo.visualizer(family).align_ids(ids).findings
    assert [one.message for one in findings if one.code == "decode-differs"] == []


def test_ids_are_written_by_their_tokens():
    view = zoo.visualizer("gpt2").render("a cat 💩", show_ids=True, table=False)
    for token_id in zoo.library_ids("gpt2", "a cat 💩"):
        assert str(token_id) in repr(view)
    assert "".join(run.text for run in parse(view).runs) == "a cat 💩"
