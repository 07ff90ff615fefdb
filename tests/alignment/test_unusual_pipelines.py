"""Tokenizers built to break offsets in ways that no popular model does."""

import pytest
import zoo
from dom import parse
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors

from tokenseam import EncodingVisualizer


def letters(alphabet, normalizer=None, pre_tokenizer=None, **options):
    vocabulary = {piece: i for i, piece in enumerate(alphabet)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], **options))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    return tokenizer


def coverage(tokenizer, text):
    alignment = EncodingVisualizer(tokenizer).align(text, add_special_tokens=False)
    assert not any("aligned" in note for note in alignment.notes)
    return [alignment.tokens_at(i) for i in range(len(text))]


def copy_of(family):
    return Tokenizer.from_str(zoo.load(family).to_str())


def test_bpe_without_an_unknown_token_drops_characters():
    assert coverage(letters("ab"), "a💩bbXb") == [(0,), (), (1,), (2,), (), (3,)]


@pytest.mark.parametrize(("fuse", "expected"), [(False, [0, 1, 2, 3]), (True, [0, 1, 1, 2])])
def test_bpe_unknowns(fuse, expected):
    tokenizer = letters("ab?", unk_token="?", fuse_unk=fuse)
    assert coverage(tokenizer, "aé\nb") == [(index,) for index in expected]


def test_one_character_expands_into_several_unknowns():
    tokenizer = letters("a1?", normalizers.NFKC(), unk_token="?")
    assert coverage(tokenizer, "a½a") == [(0,), (1, 2, 3), (4,)]


def test_unigram_byte_fallback_is_counted_out():
    pieces = ["<unk>", "a", "b", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0, True))
    assert coverage(tokenizer, "aéñb") == [(0,), (1, 2), (3, 4), (5,)]


def test_tokens_out_of_order_are_flagged_and_not_guessed():
    tokenizer = letters(["a", "b", "?", "<0xC3>", "<0xA9>"], unk_token="?", byte_fallback=True)
    visualizer = EncodingVisualizer(tokenizer)
    assert "tokens 1 to 3 at characters 1:3" in visualizer.align("aXéb").notes[0]
    runs = parse(visualizer.render("aXéb")).runs
    assert [(run.text, run.tokens) for run in runs] == [("a", (0,)), ("Xé", (1, 2, 3)), ("b", (4,))]
    assert "ts-unaligned" in runs[1].classes
    assert "multi-token" not in runs[1].classes


def test_a_replacement_covers_its_whole_match():
    tokenizer = letters("Zd ", normalizers.Replace("abc", "Z"))
    assert coverage(tokenizer, "abcabc d") == [(0,)] * 3 + [(1,)] * 3 + [(2,), (3,)]


def test_text_that_a_pattern_removes_is_dropped():
    tokenizer = letters("ab#", pre_tokenizer=pre_tokenizers.Split(Regex("#a"), "removed"))
    assert coverage(tokenizer, "#aab#a") == [(), (), (0,), (1,), (), ()]


def test_a_pattern_removed_inside_a_token_is_dropped():
    tokenizer = copy_of("gpt2")
    tokenizer.normalizer = normalizers.Replace(Regex("<[a-z]+>"), "")
    assert coverage(tokenizer, "c<b>at") == [(0,), (), (), (), (0,), (0,)]


def test_reordered_marks_stay_with_their_grapheme():
    tokenizer = letters("a\u0301\u0323", normalizers.NFD())
    assert coverage(tokenizer, "a\u0301\u0323") == [(0,), (1, 2), (1, 2)]


def test_composed_jamo():
    assert coverage(letters("한a", normalizers.NFC()), "\u1112\u1161\u11aba") == [(0,)] * 3 + [(1,)]


def test_a_prefix_added_by_the_normalizer():
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    assert coverage(letters("▁ab", normalizers.Sequence(steps)), "a b") == [(1,), (2,), (3,)]


def test_another_space_marker():
    tokenizer = letters("_ab", pre_tokenizer=pre_tokenizers.Metaspace("_"))
    assert coverage(tokenizer, "a b") == [(1,), (2,), (3,)]


def test_end_of_word_suffix():
    split = pre_tokenizers.Whitespace()
    tokenizer = letters(["a", "b</w>"], pre_tokenizer=split, end_of_word_suffix="</w>")
    assert coverage(tokenizer, "ab b") == [(0,), (1,), (), (2,)]


def test_word_level():
    tokenizer = Tokenizer(models.WordLevel({"red": 0, "?": 1}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    assert coverage(tokenizer, "ox red") == [(0,), (0,), (), (1,), (1,), (1,)]


def test_a_prefix_space_is_inserted_and_trimming_eats_nothing():
    tokenizer = copy_of("roberta")
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    assert coverage(tokenizer, "a<mask>b") == [(0,), *[(1,)] * 6, (2,)]
    assert coverage(tokenizer, "\n") == [(1,)]


def test_a_byte_level_normalizer():
    tokenizer = copy_of("gpt2")
    tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), normalizers.ByteLevel()])
    tokenizer.pre_tokenizer = None
    assert coverage(tokenizer, "A 💩") == [(0,), (1,), (1, 2, 3)]


def test_added_tokens_are_plain_text_and_not_the_byte_alphabet():
    tokenizer = copy_of("gpt2")
    tokenizer.add_tokens(["é!", "Ġzz"])
    tokens = EncodingVisualizer(tokenizer).align("é!Ġzz").tokens
    assert [(token.bytes.decode(), token.kind) for token in tokens] == [
        ("é!", "text"),
        ("Ġzz", "text"),
    ]


def test_an_added_token_that_shares_its_id_with_a_byte():
    tokenizer = copy_of("gpt2")
    tokenizer.add_tokens(["é"])
    assert coverage(tokenizer, "aéb") == [(0,), (1,), (2,)]


def test_a_word_that_is_spelled_like_a_continuation():
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0, "a": 1, "##a": 2}))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    assert coverage(tokenizer, "aa ##a") == [(0,), (1,), (), (2,), (2,), (2,)]


def test_a_pre_tokenizer_written_in_python():
    class OnCommas:
        def pre_tokenize(self, text):
            text.split(lambda _, part: part.split(",", "removed"))

    tokenizer = letters("ab,", pre_tokenizer=pre_tokenizers.PreTokenizer.custom(OnCommas()))
    assert coverage(tokenizer, "a,b") == [(0,), (), (1,)]


def test_text_that_a_tiktoken_pattern_skips():
    encoding = zoo.tiktoken_gpt2(r" |[a-z]+")
    assert coverage(encoding, "a, \nb") == [(0,), (), (1,), (), (2,)]


def test_dropout_gives_ids_and_spans_from_one_call():
    tokenizer = copy_of("roberta")
    tokenizer.model.dropout = 0.5
    visualizer, text = EncodingVisualizer(tokenizer), "unbelievable <mask> tokenization"
    results = [visualizer.align(text, add_special_tokens=False) for _ in range(30)]
    assert len({alignment.ids for alignment in results}) > 1
    for alignment in results:
        assert all(text[t.start : t.end].encode() == t.bytes for t in alignment.tokens)


def test_truncation_from_the_left():
    tokenizer = copy_of("bert")
    tokenizer.enable_truncation(4, direction="left")
    runs = parse(EncodingVisualizer(tokenizer).render("a b c d e")).runs
    assert [run.text for run in runs if "ts-truncated" in run.classes] == ["a", "b", "c"]


def test_an_untrained_tokenizer_drops_everything():
    assert coverage(Tokenizer(models.BPE()), "ab") == [(), ()]


def test_an_unknown_token_missing_from_the_vocabulary():
    with pytest.raises(ValueError, match=r"cannot encode this text.*\[UNK\]"):
        EncodingVisualizer(letters("a", unk_token="[UNK]")).align("b")


def test_a_normalizer_that_rewrites_digits():
    tokenizer = copy_of("bert")
    tokenizer.normalizer = normalizers.Replace(Regex(r"\d"), "0")
    assert coverage(tokenizer, "a 1984") == [(0,), (), (1,), (1,), (1,), (2,)]


def test_a_replacement_that_its_match_happens_to_contain():
    tokenizer = copy_of("bert")
    tokenizer.normalizer = normalizers.Replace(Regex(r"http\S+"), "url")
    assert set(coverage(tokenizer, "http://a/curl")) == {(0, 1)}


def test_an_unknown_word_may_hold_spaces():
    tokenizer = Tokenizer(models.WordPiece({"?": 0, "a": 1, "##a": 2, "## ": 3}, unk_token="?"))
    tokenizer.model.max_input_chars_per_word = 1000
    text = "a " * 200 + "💩" + " a" * 200
    assert set(coverage(tokenizer, text)) == {(0,)}


def test_a_word_is_unknown_for_its_length_alone():
    text = f"one {'a' * 101} two 💩 {'b' * 101}"
    tokens = zoo.visualizer("bert").align(text, add_special_tokens=False).tokens
    lost = [text[token.start : token.end] for token in tokens if token.kind == "unknown"]
    assert lost == ["a" * 101, "💩", "b" * 101]


@pytest.mark.parametrize("normalizer", [normalizers.Lowercase(), normalizers.Prepend("▁")])
@pytest.mark.parametrize("pre_tokenizer", [None, pre_tokenizers.WhitespaceSplit()])
def test_a_typed_unknown_token_is_not_normalized(normalizer, pre_tokenizer):
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in ("[UNK]", "a", "▁")], 0))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.add_special_tokens(["[UNK]"])
    text = "aéa[UNK]a"
    tokens = EncodingVisualizer(tokenizer).align(text).tokens
    assert [text[one.start : one.end] for one in tokens if one.kind == "unknown"] == ["é", "[UNK]"]
    assert all(len(one) == 1 for one in coverage(tokenizer, text))


@pytest.mark.parametrize("added", ["<💩>", "<💩A>"])
def test_part_of_an_added_token_is_not_taken_for_an_unknown_word(added):
    tokenizer = copy_of("bert")
    tokenizer.add_tokens([added.lower()])
    text = f"[UNK] ☃ 💩 {added}"
    tokens = EncodingVisualizer(tokenizer).align(text, add_special_tokens=False).tokens
    assert [text[token.start : token.end] for token in tokens] == text.split()


def test_an_unknown_token_that_cannot_be_placed_is_not_called_a_space():
    tokenizer = copy_of("bert")
    tokenizer.post_processor = processors.TemplateProcessing("$A $A")
    notes = EncodingVisualizer(tokenizer).align("a 💩 b").notes
    assert "The model sees 2 unknown tokens in place of “💩”, text that is not known." in notes
