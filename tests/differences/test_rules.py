"""Changes that no probe shows must not pass for `same`."""

import json

import pytest
from dom import parse
from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)

from tokenseam import diff
from tokenseam.backends.chat.formats import JinjaChat
from tokenseam.backends.load import load_backend

MERGES = [("q", "x"), ("x", "z"), ("j", "v"), ("j", "j")]
BERT_TEXT, BERT_PAIR = "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1"
# Among these, tokens that are joined at random seldom meet the merges above.
FILLER = [chr(code) for code in range(0x4E00, 0x5E00)]


def bpe(merges=MERGES, more=(), **options):
    pieces = [*"qxzjv", *map("".join, MERGES), *more, *FILLER]
    return Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, merges, **options))


def unigram(score):
    pieces = [(piece, -9.0) for piece in ["?", *"qxz", *FILLER]]
    return Tokenizer(models.Unigram([*pieces, ("qx", score), ("xz", -2.0)], 0))


def messages(result):
    return {finding.code: finding.message for finding in result.findings}


def test_two_merges_that_swap_places_are_shown_where_they_compete():
    result = diff(bpe(), bpe([MERGES[1], MERGES[0], *MERGES[2:]]))
    assert result.examples == ("qxz",)
    assert "near those that make “qx”, “xz”." in messages(result)["rules-changed"]


def test_another_order_of_merges_is_a_change_even_with_no_example():
    result = diff(bpe(), bpe([MERGES[0], MERGES[2], MERGES[1], MERGES[3]]))
    assert (result.same, result.examples) == (False, ())
    assert "The order of the merges changed" in repr(result)


def test_a_deleted_merge_is_found_though_its_token_is_looked_up_whole():
    result = diff(bpe(ignore_merges=True), bpe(MERGES[:2] + MERGES[3:], ignore_merges=True))
    assert not result.same
    assert "jv" in result.examples[0]


def test_merges_are_compared_across_libraries():
    from tiktoken import Encoding

    def encoding(*merged):
        spellings = [*(bytes([byte]) for byte in range(256)), *merged]
        ranks = {spelled: rank for rank, spelled in enumerate(spellings)}
        return Encoding("t", pat_str=r"[\s\S]+", mergeable_ranks=ranks, special_tokens={})

    pieces = [*pre_tokenizers.ByteLevel.alphabet(), "qx", "jv"]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    converted = Tokenizer(models.BPE(vocabulary, [("q", "x"), ("j", "v")]))
    converted.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    assert "rules-changed" not in messages(diff(encoding(b"qx", b"jv"), converted))
    assert "rules-changed" in messages(diff(encoding(b"jv", b"qx"), converted))


def test_a_changed_score_is_found_but_not_its_rounding():
    assert diff(unigram(-1.0), unigram(-3.0)).examples == ("qxz",)
    slight = diff(unigram(-1.0), unigram(-1.1))
    assert (slight.same, messages(slight)) == (False, {"rules-changed": "Scores changed, of “qx”."})
    assert diff(unigram(-1.0), unigram(-1.00000001)).same


def test_a_unigram_that_gains_byte_fallback_has_other_rules():
    old, new = (Tokenizer(models.Unigram([("?", 0.0)], 0, falls)) for falls in (False, True))
    assert "byte_fallback" in messages(diff(old, new))["rules-changed"]


def test_the_options_of_an_added_token_are_compared():
    old, new = bpe(), bpe()
    old.add_tokens([AddedToken("<a>", normalized=False)])
    new.add_tokens([AddedToken("<a>", normalized=True)])
    assert "options of the added token “<a>”" in messages(diff(old, new))["rules-changed"]


@pytest.mark.parametrize(
    ("single", "pair", "changed"),
    [
        (BERT_TEXT, f"{BERT_TEXT} $B [SEP]:1", {"type ids of a pair": ("0 0 0 1 1", "0 0 0 0 1")}),
        ("[CLS]:1 $A [SEP]", BERT_PAIR, {"type ids of a text": ("0 0 0", "1 0 0")}),
        (
            "[CLS] $A $A [SEP]",
            BERT_PAIR,
            {"tokens around a text": ("[CLS] … [SEP]", "[CLS] $A $A [SEP]")},
        ),
        (
            BERT_TEXT,
            "[CLS] $B [SEP] $A:1 [SEP]:1",
            {"tokens around a pair": ("[CLS] … [SEP] … [SEP]", "[CLS] $B [SEP] $A [SEP]")},
        ),
        (BERT_TEXT, BERT_PAIR, {}),
    ],
)
def test_a_template_is_compared_position_by_position(single, pair, changed):
    old, new = bpe(more=["[CLS]", "[SEP]"]), bpe(more=["[CLS]", "[SEP]"])
    start, end = ("[CLS]", 9), ("[SEP]", 10)
    old.post_processor = processors.BertProcessing(end, start)
    new.post_processor = processors.TemplateProcessing(single, pair, [start, end])
    result = diff(old, new)
    assert (result.same, result.settings) == (not changed, changed)


@pytest.mark.parametrize(
    ("padding", "truncation", "changed"),
    [
        ({"direction": "left"}, {}, {"padding side": ("right", "left")}),
        ({"length": 8}, {}, {"padding length": (None, 8)}),
        ({"pad_to_multiple_of": 8}, {}, {"padding multiple": (None, 8)}),
        ({}, {"stride": 2}, {"stride": (None, 2)}),
        (
            {},
            {"strategy": "only_second"},
            {"truncation strategy": ("longest_first", "only one text")},
        ),
    ],
)
def test_padding_and_truncation_are_compared(padding, truncation, changed):
    old, new = bpe(), bpe()
    old.enable_padding()
    old.enable_truncation(8)
    new.enable_padding(**padding)
    new.enable_truncation(8, **truncation)
    assert diff(old, new).settings == changed


@pytest.mark.parametrize(
    ("config", "changed"),
    [
        ({"padding_side": "right"}, {}),
        ({"padding_side": "left"}, {"padding side": ("right", "left")}),
        ({"model_input_names": ["input_ids"]}, {"model's inputs": (None, "input_ids")}),
        ({"sep_token": "x"}, {"way that a chat is written": ("Hiq", "Hix")}),
    ],
)
def test_what_only_a_models_files_state_is_compared(config, changed, tmp_path):
    common = {"chat_template": "{{ messages[0].content + sep_token }}", "sep_token": "q"}
    for name, own in (("old", common), ("new", common | config)):
        (tmp_path / name).mkdir()
        bpe().save(str(tmp_path / name / "tokenizer.json"))
        (tmp_path / name / "tokenizer_config.json").write_text(json.dumps(own))
    assert diff(tmp_path / "old", tmp_path / "new").settings == changed


@pytest.mark.parametrize(
    ("decoder", "message"),
    [
        (decoders.WordPiece(), "Tokens that were decoded to “aab” now give “a a b”."),
        (None, "The decoder was removed."),
    ],
)
def test_a_changed_decoder_is_found(decoder, message):
    old, new = bpe(more="ab"), bpe(more="ab")
    old.decoder, new.decoder = decoders.Fuse(), decoder
    result = diff(old, new)
    assert (result.same, messages(result)["decoder-changed"]) == (False, message)


def test_a_lost_limit_and_a_changed_template_for_tools_are_found(tmp_path):
    def folder(name, tools, **config):
        (tmp_path / name).mkdir()
        bpe().save(str(tmp_path / name / "tokenizer.json"))
        templates = [{"name": "default", "template": "a"}, {"name": "tool_use", "template": tools}]
        config["chat_template"] = templates
        (tmp_path / name / "tokenizer_config.json").write_text(json.dumps(config))
        return tmp_path / name

    result = diff(folder("old", "b", model_max_length=8), folder("new", "c"))
    assert result.settings == {"length limit": (8, None), "chat template “tool_use”": ("b", "c")}


def test_a_template_that_cannot_be_looked_up_was_not_removed():
    class Offline(JinjaChat):
        def find(self, name):
            raise ValueError("It could not be looked up.")

    backend = load_backend(bpe())
    old = backend.with_settings(chat_format=JinjaChat({"default": "{{ 'a' }}"}, {}))
    result = diff(old, backend.with_settings(chat_format=Offline({}, {})))
    assert [one.code for one in result.findings] == ["setting-not-stated"]
    assert not diff(old, backend.with_settings(chat_format=JinjaChat({}, {}))).same


def test_a_changed_option_is_found_on_one_of_several_long_added_tokens():
    old, new = bpe(), bpe()
    words = [f"{'long' * 20}{number}" for number in range(30)]
    old.add_tokens(words)
    new.add_tokens([AddedToken(word, single_word=word == words[17]) for word in words])
    assert not diff(old, new).same


def test_a_vocabulary_file_equals_its_tokenizer_json():
    from huggingface_hub import hf_hub_download

    result = diff("bert-base-uncased", hf_hub_download("bert-base-uncased", "vocab.txt"))
    assert (result.same, list(messages(result))) == (True, [])


def test_a_rule_that_two_forms_write_differently_is_only_a_note():
    from transformers import PreTrainedTokenizerFast

    old, new = bpe(), bpe()
    old.normalizer, new.normalizer = normalizers.Replace("qq", "qq"), normalizers.Replace("x", "x")
    result = diff(old, PreTrainedTokenizerFast(tokenizer_object=new))
    assert result.same
    assert "the normalizer" in messages(result)["rules-written-differently"]


def test_an_example_of_many_tokens_is_drawn_whole():
    def word_piece(longest):
        pieces = {"[UNK]": 0, "a": 1, "##a": 2}
        model = models.WordPiece(pieces, unk_token="[UNK]", max_input_chars_per_word=longest)
        return Tokenizer(model)

    old, new = word_piece(150), word_piece(300)
    found = diff(old, new, ["a" * 200])
    assert found.examples == ("a" * 151,)
    assert "".join(run.text for run in parse(found).runs) == "a" * 151 * 2
