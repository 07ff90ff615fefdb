"""Inputs on which library offsets mislead. The drawing faults are in tests/view."""

import pytest
import zoo
from tokenizers import Tokenizer, pre_tokenizers

from tokenseam import EncodingVisualizer, Token


def pieces(alignment):
    return [(token.piece, alignment.text[token.start : token.end]) for token in alignment.tokens]


def coverage(alignment):
    return [alignment.tokens_at(i) for i in range(len(alignment.text))]


def align(family, text, **options):
    return zoo.visualizer(family).align(text, **{"add_special_tokens": False} | options)


@pytest.mark.parametrize("family", ["gpt2", "roberta", "tiktoken"])
def test_a_token_holds_a_space_and_the_start_of_an_emoji(family):
    assert coverage(align(family, "a 💩")) == [(0,), (1,), (1, 2, 3)]


def test_a_token_tells_all_about_itself():
    assert align("gpt2", "a 💩").tokens[1] == Token(1, 12520, "ĠðŁ", b" \xf0\x9f", 1, 3, "byte")


def test_hebrew_letters_in_two_tokens():
    assert coverage(align("gpt2", "בני אדם"))[:5] == [(0,), (1, 2), (3,), (4,), (4, 5)]


def test_trimmed_spaces_are_in_their_tokens():
    assert pieces(align("roberta", "x    = 1")) == [
        ("x", "x"), ("Ġ", " "), ("Ġ", " "), ("Ġ", " "), ("Ġ=", " ="), ("Ġ1", " 1"),
    ]  # fmt: skip


def test_an_added_and_a_typed_start_token_are_told_apart():
    alignment = align("roberta", "<s>Hi", add_special_tokens=True)
    assert pieces(alignment) == [("<s>", ""), ("<s>", "<s>"), ("Hi", "Hi"), ("</s>", "")]
    assert [token.kind for token in alignment.tokens] == ["special", "special", "text", "special"]
    assert "“<s>”" in alignment.notes[0]


def test_whitespace_that_a_special_token_swallows_is_dropped():
    assert coverage(align("roberta", "a \n <mask>"))[:5] == [(0,), (), (), (), (1,)]


def test_unknown_is_not_decided_by_spelling():
    assert {token.kind for token in align("bert", "a chunk of funk in the trunk").tokens} == {
        "text"
    }


def test_a_character_dropped_inside_a_token():
    alignment = align("bert", "a\u200bb")
    assert coverage(alignment) == [(0,), (), (0,)]
    assert alignment.notes == ("The tokenizer dropped 1 character: U+200B zero width space.",)


def test_spaces_between_wordpiece_words_are_no_loss():
    alignment = align("bert", "a b\nc")
    assert coverage(alignment) == [(0,), (), (1,), (), (2,)]
    assert alignment.notes == ()


@pytest.mark.parametrize("family", ["t5", "sp-t5"])
def test_fused_unknowns_are_one_token(family):
    alignment = align(family, "{日本}")
    assert pieces(alignment) == [("▁", ""), ("<unk>", "{日本}")]
    assert (alignment.tokens[1].kind, alignment.tokens[1].bytes) == ("unknown", b"")


@pytest.mark.parametrize("word", ["abc💩def", "a" * 101])
def test_wordpiece_loses_the_whole_word(word):
    assert pieces(align("bert", f"{word} ok")) == [("[UNK]", word), ("ok", "ok")]


@pytest.mark.parametrize("family", ["t5", "sp-t5"])
def test_a_lone_marker_stands_for_the_space(family):
    alignment = align(family, "buy a pear")
    assert pieces(alignment)[:3] == [("▁buy", "buy"), ("▁", " "), ("a", "a")]
    assert {len(tokens) for tokens in coverage(alignment)} == {1}


def test_no_false_cut_inside_a_word():
    assert len(set(coverage(align("xlmr", "tea is sufficient"))[7:])) == 1


@pytest.mark.parametrize("family", ["xlmr", "auto-xlmr", "t5"])
def test_offsets_shifted_by_a_deleted_first_character(family):
    alignment = align(family, "\x10\x10red fox")
    assert coverage(alignment)[:3] == [(), (), (0,)]
    assert all(piece.replace("▁", " ").strip() == text.strip() for piece, text in pieces(alignment))


def test_shifted_offsets_do_not_move_an_unknown_token():
    assert pieces(align("t5", "\x01one 日本 two"))[2] == ("<unk>", "日本")


@pytest.mark.parametrize(
    ("family", "text", "expected"),
    [
        ("xlmr", "cafe\u0301", [(0,)] * 5),
        ("bert", "cafe\u0301", [(0,)] * 4 + [()]),
        ("xlmr", "Ａ\u0301x", [(0,), (), (0,)]),
        ("bert", "한", [(0, 1, 2)]),
        ("t5", "½", [(0, 1, 2)]),
        ("sp-t5", "½", [(0, 1, 2)]),
        ("xlmr", "a\u200bb", [(0,), (1,), (1,)]),
        ("xlmr", "a   b", [(0,), (), (), (1,), (1,)]),
        ("xlmr", "\ufeffa", [(), (0,)]),
        ("sp-mistral", "💩", [(1, 2, 3, 4)]),
        ("auto-mistral", "a 💩", [(0,), (1,), (2, 3, 4, 5)]),
        ("sp-mistral", " a", [(1,), (1,)]),
        ("sp-mistral", "a▁b", [(0,), (1,), (1,)]),
        ("byt5", "aé", [(0,), (1, 2)]),
    ],
)
def test_merged_dropped_expanded_and_inserted(family, text, expected):
    assert coverage(align(family, text)) == expected


def test_a_byte_that_the_vocabulary_lacks():
    alignment = align("smollm2", "(\x04) x")
    assert coverage(alignment) == [(0,), (), (0,), (1,), (1,)]
    assert alignment.tokens[0].piece == "()"
    assert "lacks some bytes of U+40000" in align("smollm2", "\U00040000").notes[0]


def test_a_fallback_piece_is_a_byte_token_even_when_it_is_valid_text():
    assert align("sp-mistral", "a\nb").tokens[1] == Token(1, 13, "<0x0A>", b"\n", 1, 2, "byte")


@pytest.mark.parametrize(
    ("family", "limit", "lost"),
    [
        ("minilm", "limit of 128", "874 tokens, from character 630."),
        ("auto-minilm", "most 512", "490"),
    ],
)
def test_saved_truncation_and_padding_are_off_and_reported(family, limit, lost):
    alignment = zoo.visualizer(family).align("word " * 1000)
    assert len(alignment.ids) == 1002
    [note] = alignment.notes
    assert f"{limit} tokens" in note
    assert f"loses {lost}" in note
    assert len(zoo.visualizer(family).align("hi").ids) == 3


@pytest.mark.parametrize("family", zoo.FAMILIES)
def test_a_lone_surrogate_is_refused(family):
    with pytest.raises(ValueError, match=r"U\+D83D, at position 2"):
        align(family, "ab\ud83d\udca9")


@pytest.mark.parametrize(
    ("family", "typed"),
    [
        ("gpt2", "<|endoftext|>"),
        ("tiktoken", "<|endoftext|>"),
        ("bert", "[MASK]"),
        ("byt5", "<pad>"),
        ("auto-roberta", "<mask>"),
    ],
)
def test_typed_special_tokens_can_be_read_as_text(family, typed):
    assert [token.kind for token in align(family, typed).tokens] == ["special"]
    plain = align(family, typed, split_special_tokens=True)
    assert {token.kind for token in plain.tokens} == {"text"}
    assert all(coverage(plain))


@pytest.mark.parametrize("cutter", [pre_tokenizers.Metaspace(), pre_tokenizers.Whitespace()])
def test_spaces_that_no_token_spells_or_implies_are_a_loss(cutter):
    tokenizer = Tokenizer(zoo.load("gpt2").model)
    tokenizer.pre_tokenizer = cutter
    [finding] = EncodingVisualizer(tokenizer).align("kelp grows fast").findings
    assert (finding.code, finding.level) == ("dropped", "warning")
    assert "2 characters" in finding.message
    assert "where a word ends" in finding.message
