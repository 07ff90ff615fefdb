"""The replay of WordPiece, Unigram and WordLevel models, and the stages, against the libraries."""

import io
import json
from collections import namedtuple
from functools import cache
from inspect import signature
from itertools import chain, product
from unittest.mock import patch

import awkward
import pytest
import zoo
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers

from tokenseam.alignment.aligner import align_text
from tokenseam.backends.libraries import adapt
from tokenseam.explanation.explanation import document, explain
from tokenseam.explanation.replays import score_of
from tokenseam.explanation.sentences import margin_text
from tokenseam.explanation.stages import stages_shown
from tokenseam.explanation.tracing import group_tokens, tokens_of, trace_words

Drawn = namedtuple("Drawn", signature(document).parameters)
WORDS = "the Unbelievably tokenized aaaaa ----- ..... 1000000 naïve שלום 東京は晴れです ab💩cd"
texts = awkward.texts | st.lists(
    st.sampled_from([*WORDS.split(), " ", " ", "\n", "a" * 50]) | st.text("etaoins", max_size=12),
    max_size=8,
).map("".join)


def explained(tokenizer, text):
    backend = zoo.backend(tokenizer) if isinstance(tokenizer, str) else adapt(tokenizer)
    with patch("tokenseam.explanation.explanation.document", Drawn):
        return explain(backend, text)


def lattices_of(explanation):
    return list(dict.fromkeys(token.lattice for token in explanation.tokens if token.lattice))


def replayed_ids(explanation):
    """Read the ids from the steps that are drawn, not from the tokens that they are hung on."""
    ids = []
    for first, *_ in group_tokens(explanation.tokens, 0):
        if first.lattice:
            ids += [symbol.id for arc in first.lattice.best for symbol in arc.symbols]
        elif first.search and not first.search.is_unknown:
            ids += [step.found.id for step in first.search.matches]
        else:
            assert first.origin in ("added", "lookup") or first.search.is_unknown
            ids.append(first.tree.symbol.id)
    return ids


def row(explanation, stage):
    return [getattr(column, stage) for column in explanation.passages]


@pytest.mark.parametrize("family", ["bert", "mbert", "t5", "xlmr", "sp-t5"])
@settings(max_examples=100)
@given(text=texts)
def test_the_replay_ends_in_the_real_ids_and_the_stages_hold_the_whole_text(family, text):
    explanation = explained(family, text)
    real = zoo.library_ids(family, text, add_special_tokens=False)
    assert replayed_ids(explanation) == real[: max(len(explanation.tokens), 200)]
    assert list(chain(*row(explanation, "tokens"))) == explanation.tokens
    if len(real) <= 200:
        assert "".join(row(explanation, "typed")) == text
        if not any(token.origin == "added" for token in explanation.tokens):
            assert "".join(row(explanation, "normalized")) == zoo.backend(family).engine.normalize(
                text
            )


@cache
def vocabulary_of(family):
    return zoo.load(family).get_vocab()


@settings(max_examples=50)
@given(word=st.text("etaoinsré", min_size=1, max_size=14))
def test_a_failed_match_is_no_token_and_every_longer_match_failed(word):
    search = explained("mbert", word).tokens[0].search
    for step in search.matches:
        failed = [piece.decode() for piece in search.failed(step)]
        assert not set(failed) & vocabulary_of("mbert").keys()
        assert len(failed) == len(word) - step.end
        assert vocabulary_of("mbert")[search.piece(step.start, step.end).decode()] == step.found.id


@settings(max_examples=100)
@given(word=st.text("etaoinsr", min_size=1, max_size=12))
def test_the_two_best_paths_are_those_of_sentencepiece(word):
    processor = zoo.load("sp-t5")
    [lattice] = lattices_of(explained("sp-t5", word))
    real = [sum(map(processor.get_score, ids)) for ids in processor.nbest_encode_as_ids(word, 2)]
    ours = [score_of(path) for path in (lattice.best, lattice.runner_up) if path]
    assert ours == pytest.approx(real, abs=1e-4)
    if real[1:] and real[0] - real[1] > 0.02:
        margin = margin_text(lattice.best, lattice.runner_up).removesuffix(" behind")
        assert float(margin) == pytest.approx(real[0] - real[1], abs=0.0051)


def test_a_long_unknown_run_has_a_runner_up_in_linear_time():
    lattice = lattices_of(explained("t5", "tokenized" + "💩" * 30_000))[0]
    assert lattice.runner_up[-1] == lattice.best[-1]
    assert lattice.best[-1].kind == "unknown"


def test_a_lattice_holds_every_piece_that_fits_with_its_score():
    scores = dict(json.loads(zoo.load("t5").to_str())["model"]["vocab"])
    word = "▁unbelievably"
    parts = [(a, b) for a, b in product(range(len(word) + 1), repeat=2) if a < b]
    expected = [(a, b, scores[word[a:b]]) for a, b in parts if word[a:b] in scores]
    [lattice] = lattices_of(explained("t5", word[1:]))
    assert [arc[:3] for arc in lattice.arcs] == expected


def test_a_long_text_keeps_to_the_rounding_of_sentencepiece():
    text = "wait..... ----- aaaaaaa 1000000 unbelievably " * 400
    backend = zoo.backend("sp-t5")
    traced = tokens_of(trace_words(backend, align_text(backend, text)))
    assert {token.origin for token in traced} == {"lattice"}


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_sentencepiece_user_symbols_unknown_text_and_bytes(byte_fallback):
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([WORDS] * 3),
        model_writer=model,
        vocab_size=400,
        hard_vocab_limit=False,
        byte_fallback=byte_fallback,
        user_defined_symbols=["ken", "ke", "é"],
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    text = "tokenized XZ日本 keen café ken the"
    assert replayed_ids(explained(processor, text)) == processor.encode(text)


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_unigram_with_unknown_letters_inside_its_pieces(byte_fallback):
    pieces = [("<unk>", 0), ("a", -1), ("aa", -2), ("éa", -30), ("xé", -3), ("<0x78>", -9)]
    pieces += [("<0xC3>", -9), ("<0xA9>", -9)]
    tokenizer = Tokenizer(models.Unigram(pieces, 0, byte_fallback))

    @settings(max_examples=50)
    @given(st.text("aéx", max_size=30))
    def check(text):
        assert replayed_ids(explained(tokenizer, text)) == tokenizer.encode(text).ids

    check()


def test_a_sampled_path_is_not_passed_off_as_the_best():
    import sentencepiece

    proto = zoo.load("sp-t5").serialized_model_proto()
    processor = sentencepiece.SentencePieceProcessor(
        model_proto=proto, enable_sampling=True, alpha=0.01
    )
    explanation = explained(processor, "unbelievably tokenized " * 5)
    assert {"random-merges", "not-traced"} <= {finding.code for finding in explanation.findings}
    assert lattices_of(explanation) == []


def test_a_word_level_model_looks_each_word_up():
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "cat": 1}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    assert replayed_ids(explained(tokenizer, "cat dog")) == [1, 0]


@pytest.mark.parametrize(
    ("family", "text", "shown"),
    [
        ("bert", "cat", "tokens"),
        ("bert", "Cat", "normalized tokens"),
        ("bert", "a cat", "words tokens"),
        ("bert", "a [MASK]", "words tokens"),
        ("bert", "A cat", "normalized words tokens"),
        ("t5", "cat", "words tokens"),
        ("sp-t5", "a cat", "normalized tokens"),
        ("gpt2", "a cat", "words tokens"),
    ],
)
def test_a_stage_that_changes_nothing_is_left_out(family, text, shown):
    assert stages_shown(explained(family, text).passages) == ["as typed", *shown.split()]


def test_only_an_added_token_that_skips_the_normalizer_is_shown_as_typed():
    tokenizer = Tokenizer(models.WordPiece({"[UNK]": 0, "a": 1}))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.add_tokens([AddedToken("RAW", normalized=False), AddedToken("low")])
    explanation = explained(tokenizer, "ARAWLOW")
    assert row(explanation, "normalized") == ["a", "RAW", "low"]


def test_a_word_that_the_model_drops_is_in_the_stages():
    explanation = explained("smollm2", "a\x04 b")
    assert [[word.bytes for word in words] for words in row(explanation, "words")] == [
        [b"a"],
        [b"\x04"],
        [b" b"],
    ]
    assert list(map(len, row(explanation, "tokens"))) == [1, 0, 1]
