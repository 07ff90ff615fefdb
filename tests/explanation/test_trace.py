import io
import json
from functools import cache
from itertools import pairwise
from pathlib import Path

import awkward
import hypothesis
import pytest
import zoo
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers, trainers

from tokenseam.alignment.aligner import align_text
from tokenseam.backends.load import load_backend
from tokenseam.explanation.tracing import tokens_of, trace_words

BPES = ["gpt2", "roberta", "smollm2", "tiktoken", "sp-mistral", "auto-mistral"]
WORDS = "the unbelievably tokenized aaaaa Mississippi's 2024 שלום לישראלים בְּרֵאשִׁית 💩 👩🏽‍🚀 🇮🇱"
prose = st.lists(
    st.sampled_from([*WORDS.split(), " ", " ", ", ", "\n"])
    | st.text("etaoinshrdlu", max_size=12)
    | st.text("אבגדהוילמנרשתם", max_size=8)
    | st.characters(min_codepoint=0x1F300, max_codepoint=0x1F64F),
    max_size=10,
).map("".join)
few = hypothesis.settings(max_examples=80)


@cache
def backend_of(family):
    return load_backend(family) if family == "hebrew-bpe" else zoo.backend(family)


def trace(tokenizer, text, split_special_tokens=None):
    backend = load_backend(tokenizer)
    placement = align_text(backend, text, split_special_tokens=split_special_tokens)
    return tokens_of(trace_words(backend, placement, split_special_tokens))


def traced_ids(tokens):
    assert [token for token in tokens if token.origin == "untraced"] == []
    return [token.tree.symbol.id for token in tokens]


def merges_of(tokens):
    return [node for token in tokens for node in token.tree.walk() if node.parts]


def toy(pieces, merges, **settings):
    return Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, merges, **settings))


@pytest.mark.parametrize("family", BPES)
@few
@given(text=prose | awkward.texts)
def test_the_trace_ends_in_the_real_tokens(family, text):
    tokens = trace(backend_of(family), text)
    assert traced_ids(tokens) == zoo.library_ids(family, text, add_special_tokens=False)
    for node in merges_of(tokens):
        spelled = backend_of(family).entry(node.symbol.id).bytes
        assert spelled == b"".join(part.symbol.bytes for part in node.parts)


@few
@given(text=prose)
def test_a_byte_level_trace_starts_from_the_bytes_of_the_text(text):
    tokens = trace(backend_of("hebrew-bpe"), text)
    leaves = [node.symbol.bytes for token in tokens for node in token.tree.walk() if not node.parts]
    assert leaves == [bytes([byte]) for byte in text.encode()]


@cache
def gpt2_merge_lines():
    return Path(hf_hub_download("gpt2", "merges.txt")).read_text("utf-8").split("\n")[1:]


@cache
def gpt2_merge_set():
    return set(gpt2_merge_lines())


@few
@given(text=prose)
def test_a_rank_is_the_line_of_merges_txt(text):
    piece = zoo.load("gpt2").id_to_token
    for node in merges_of(trace(backend_of("gpt2"), text)):
        assert gpt2_merge_lines()[node.rank] == " ".join(piece(p.symbol.id) for p in node.parts)


@few
@given(word=st.text("etaoinsr", min_size=2, max_size=12))
def test_each_step_is_where_the_library_gets_with_the_merges_so_far(word):
    merges = sorted(merges_of(trace(backend_of("gpt2"), word)), key=lambda node: node.step)
    assert [node.step for node in merges] == list(range(len(merges)))
    assert [node.rank for node in merges] == sorted(node.rank for node in merges)
    pairs = list(dict.fromkeys(tuple(gpt2_merge_lines()[node.rank].split()) for node in merges))
    pieces = list(dict.fromkeys([*word, *map("".join, pairs)]))
    assert toy(pieces, pairs).encode(word).tokens == zoo.load("gpt2").encode(word).tokens


@few
@given(text=prose)
def test_no_merge_joins_neighbours_in_a_word_and_rivals_lost_fairly(text):
    piece, lines = zoo.load("gpt2").id_to_token, gpt2_merge_set()
    for before, token in pairwise(trace(backend_of("gpt2"), text)):
        if not token.opens_word:
            assert f"{piece(before.tree.symbol.id)} {piece(token.tree.symbol.id)}" not in lines
        if token.conflict:
            loser, winner = token.conflict
            assert winner.rank <= loser.rank
            assert set(winner.parts) & set(loser.parts)
            assert loser.parts[0] in before.tree.walk()
            assert loser.parts[1] in token.tree.walk()


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"end_of_word_suffix": "</w>"},
        {"continuing_subword_prefix": "##"},
        {"unk_token": "<unk>"},
        {"unk_token": "<unk>", "fuse_unk": True},
        {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_every_setting_of_the_model_is_followed(settings):
    tokenizer = Tokenizer(models.BPE(**settings))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    affixes = {key: value for key, value in settings.items() if key.endswith("fix")}
    some_bytes = ["<unk>", "<0xC3>", "<0xA9>"]
    trainer = trainers.BpeTrainer(special_tokens=some_bytes, show_progress=False, **affixes)
    tokenizer.train_from_iterator([WORDS], trainer)
    tokenizer.model = Tokenizer.from_str(tokenizer.to_str()).model
    backend = load_backend(tokenizer)

    @few
    @given(st.lists(prose | st.sampled_from("éXZ"), max_size=5).map("".join))
    def check(text):
        assert traced_ids(trace(backend, text)) == tokenizer.encode(text).ids

    check()


def test_sentencepiece_user_symbols_and_unknown_text():
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([WORDS] * 3),
        model_writer=model,
        model_type="bpe",
        vocab_size=90,
        user_defined_symbols=["ken"],
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    text = "tokenized XZ 日本 the"
    tokens = trace(processor, text)
    assert traced_ids(tokens) == processor.encode(text)
    assert [token.entry.piece for token in tokens if token.origin == "added"] == ["ken"]
    lost = [token.tree.symbol.bytes for token in tokens if token.entry.kind == "unknown"]
    assert lost == [b"XZ", "日本".encode()]


def test_a_word_that_is_looked_up_whole_gets_no_invented_merges():
    tokenizer = toy(["a", "b", "c", "ab", "abc"], [("a", "b")], ignore_merges=True)
    assert [(t.origin, t.tree.parts) for t in trace(tokenizer, "abc")] == [("whole", None)]
    assert [t.entry.piece for t in trace(tokenizer, "abca")] == ["ab", "c", "a"]


def test_added_tokens_are_cut_out_as_the_tokenizer_does_it():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.add_tokens([AddedToken("seam", single_word=True, lstrip=True), "é"])
    text = "seams  seam café"
    tokens = trace(tokenizer, text)
    assert traced_ids(tokens) == tokenizer.encode(text).ids
    assert [t.tree.symbol.bytes.decode() for t in tokens if t.origin == "added"] == ["seam", "é"]


@pytest.mark.parametrize("family", ["gpt2", "tiktoken"])
def test_special_tokens_can_be_read_as_text(family):
    tokens = trace(backend_of(family), "<|endoftext|>", split_special_tokens=True)
    assert traced_ids(tokens) == zoo.load("tiktoken").encode_ordinary("<|endoftext|>")


def test_a_word_that_the_replay_misses_is_given_up_and_the_next_is_traced():
    saved = json.loads(zoo.load("gpt2").to_str())
    saved["model"]["dropout"] = 1.0
    tokens = trace(Tokenizer.from_str(json.dumps(saved)), "the! cat.")
    assert [token.entry.piece for token in tokens] == list("the!Ġcat.")
    assert [token.entry.piece for token in tokens if token.origin == "merges"] == ["!", "."]
    assert merges_of(tokens) == []
