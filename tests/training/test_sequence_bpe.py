import json
import pickle
import random
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokenseam import SequenceBPE
from tokenseam.training.alphabet import Alphabet

AWKWARD = [0, 10, 13, 32, 0xD800, 0xFEFF, 0x110000, -1, -(2**63), 2**63 - 1, 2**63, 2**64 - 1]
symbols = st.sampled_from(AWKWARD) | st.integers(-(2**63), 2**64 - 1)


@st.composite
def corpora(draw):
    """Sequences over a few symbols, so that pairs repeat, tie and overlap."""
    alphabet = draw(st.lists(symbols, min_size=1, max_size=4, unique=True))
    sequence = st.lists(st.sampled_from(alphabet), max_size=40)
    return alphabet, draw(st.lists(sequence, min_size=1, max_size=6).filter(any)), draw(sequence)


def saved(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.json"))
        return Path(folder, "model.json").read_bytes()


def replace_pair(ids, pair, new_id):
    result = []
    for token_id in ids:
        if result and (result[-1], token_id) == pair:
            result[-1] = new_id
        else:
            result.append(token_id)
    return result


def naive_merges(sequences, alphabet, vocab_size, min_frequency):
    """Count every pair afresh, and merge the commonest; ties go to the lowest ids."""
    sequences = [[alphabet.index(symbol) for symbol in sequence] for sequence in sequences]
    merges = []
    for new_id in range(len(alphabet), vocab_size):
        counts = Counter(pair for sequence in sequences for pair in pairwise(sequence))
        pair = min(counts, key=lambda pair: (-counts[pair], pair), default=None)
        if pair is None or counts[pair] < min_frequency:
            break
        merges.append(pair)
        sequences = [replace_pair(sequence, pair, new_id) for sequence in sequences]
    return merges


@given(corpora(), st.integers(0, 20), st.integers(1, 3))
def test_merges_and_ids_are_those_of_a_naive_bpe(corpus, room, min_frequency):
    alphabet, sequences, unseen = corpus
    size = len(alphabet) + room
    model = SequenceBPE.train(sequences, size, alphabet=alphabet, min_frequency=min_frequency)
    merges = naive_merges(sequences, sorted(alphabet), size, min_frequency)
    assert list(map(tuple, json.loads(saved(model))["merges"])) == merges
    ids = [sorted(alphabet).index(symbol) for symbol in unseen]
    for new_id, pair in enumerate(merges, len(alphabet)):
        ids = replace_pair(ids, pair, new_id)
    assert model.encode(unseen) == ids


@settings(max_examples=50)
@given(corpora())
def test_integers_round_trip_singly_in_batches_and_through_a_file(corpus):
    alphabet, sequences, unseen = corpus
    model = SequenceBPE.train(iter(sequences), 30, alphabet=set(alphabet))
    batch = [*sequences, unseen]
    ids = model.encode_batch(iter(batch))
    assert ids == list(map(model.encode, batch))
    assert model.decode_batch(ids) == list(map(model.decode, ids)) == batch
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.json")
        loaded = SequenceBPE.load(f"{folder}/model.json")
    assert loaded.encode_batch(batch) == ids
    assert loaded.decode_batch(ids) == batch


@settings(max_examples=50)
@given(st.lists(st.binary(min_size=1), min_size=1), st.binary())
def test_any_bytes_round_trip_as_bytes(sequences, unseen):
    model = SequenceBPE.train(sequences, 280, min_frequency=1)
    batch = [*sequences, unseen]
    assert model.decode_batch(model.encode_batch(batch)) == batch
    assert model.encode(list(unseen)) == model.encode(memoryview(unseen)) == model.encode(unseen)


@settings(max_examples=50)
@given(corpora())
def test_the_order_of_the_sequences_does_not_change_the_file(corpus):
    _, sequences, _ = corpus
    assert saved(SequenceBPE.train(sequences, 30)) == saved(SequenceBPE.train(sequences[::-1], 30))


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u4", "i8", "u8", ">u8", object])
def test_arrays_of_every_integer_type_give_the_model_of_lists(dtype):
    rows = [[1, 2, 100, 1, 2], [100, 1, 2, 2, 7]]
    model = SequenceBPE.train(np.array(rows, dtype), 10)
    assert saved(model) == saved(SequenceBPE.train(rows, 10))
    assert model.decode(np.array(model.encode(np.array(rows[0], dtype)), dtype)) == rows[0]


@pytest.mark.parametrize("dtype", ["u8", ">u8"])
def test_signed_and_unsigned_arrays_meet_without_rounding_or_wrapping(dtype):
    high, low = np.array([2**64 - 1, 2**64 - 2], dtype), np.array([-1, -2])
    model = SequenceBPE.train([high, low], 4)
    assert model.encode_batch([high, low]) == [[3, 2], [1, 0]]
    with pytest.raises(ValueError, match="symbol -1 at position 0"):
        SequenceBPE.train([high], 4).encode(low)
    with pytest.raises(ValueError, match=f"symbol {2**64 - 1} at position 0"):
        SequenceBPE.train([low], 4).encode(high)


@pytest.mark.parametrize("buffer", [np.zeros(2, int), bytearray(2), [0, 0]])
def test_a_generator_may_reuse_its_buffer(buffer):
    def refilled():
        for pair in [(1, 2), (1, 2), (3, 4)]:
            buffer[:] = pair
            yield buffer

    model = SequenceBPE.train(refilled(), 300)
    assert list(map(len, model.encode_batch([[1, 2], [3, 4]]))) == [1, 2]


def test_bytes_among_integers_make_a_model_of_integers():
    model = SequenceBPE.train([b"abab", [-1]], 300)
    assert model.decode(model.encode(b"ab\xff")) == [97, 98, 255]


def test_merges_do_not_cross_sequences():
    assert SequenceBPE.train([[1], [2]] * 50, 10, min_frequency=1).vocab_size == 2


def test_long_sequences_are_cut_for_training_but_not_for_encoding():
    model = SequenceBPE.train([[7] * 100_000], 100)
    assert max(len(model.decode([i])) for i in range(model.vocab_size)) == 1024
    motif = SequenceBPE.train([[0], [1, 2, 1, 2]], 4)
    assert motif.encode([0] + [1, 2] * 5_000) == [0] + [3] * 5_000


def test_an_alphabet_that_reaches_past_the_surrogates():
    size = 0xE001
    sequence = [0, 0xD7FF, 0xD800, 0xDFFF, size - 1] * 2
    model = SequenceBPE.train([sequence], size + 4, alphabet=range(size), progress=False)
    assert model.encode(sequence) == [size + 3] * 2
    assert model.decode([size + 3] * 2) == sequence


def test_the_largest_alphabet_is_spelled_and_one_more_symbol_is_refused():
    limit = 1_112_064
    largest = Alphabet(np.arange(limit))
    assert largest.spell([np.array([0, limit - 1])], str) == ["\0\U0010ffff"]
    assert largest.read(largest.characters) == list(range(limit))
    with pytest.raises(ValueError, match="more than 1,112,064 distinct"):
        SequenceBPE.train([np.arange(limit + 1)], 2_000_000)


def test_a_model_can_be_sent_to_another_process():
    data = bytes(random.Random(0).choices(b"\n\r \0#", k=500))
    model = SequenceBPE.train([data], 300)
    assert pickle.loads(pickle.dumps(model)).encode(data) == model.encode(data)


@pytest.mark.parametrize(
    ("sequences", "options", "error", "message"),
    [
        ([], {}, ValueError, "no data"),
        ([[], b"", np.array([])], {"alphabet": [1]}, ValueError, "no data"),
        ([[1], [1, 2.0]], {}, TypeError, r"index 1 has the float 2\.0 at position 1"),
        ([np.array([1.0])], {}, TypeError, "the float64 .* at position 0"),
        ([["1"]], {}, TypeError, "str '1' at position 0"),
        ([[[1, 2]]], {}, TypeError, "flat list"),
        ([np.zeros((2, 2), int)], {}, ValueError, r"shape \(2, 2\)"),
        ([np.array(1)], {}, ValueError, r"shape \(\)"),
        (["ACGT"], {}, TypeError, r"text\.encode"),
        ([{1, 2}], {}, TypeError, "of type set"),
        ([1, 2, 3], {}, TypeError, "single one in a list"),
        (b"abc", {}, TypeError, "several sequences"),
        ([[0, 2**64]], {}, ValueError, "more than 64 bits at position 1"),
        ([[-(2**63) - 1]], {}, ValueError, "more than 64 bits"),
        ([[1]], {"alphabet": range(2**64)}, ValueError, "1,112,064"),
        ([[1]], {"alphabet": [0.5]}, TypeError, "The alphabet has the float"),
        ([[1, 2, 3]], {"vocab_size": 2}, ValueError, "alphabet of 3 symbols"),
        ([b"a"], {"vocab_size": 255}, ValueError, "256 or more"),
        ([[1]], {"vocab_size": 10**12}, ValueError, "too large"),
        ([[1]], {"vocab_size": 10.0}, TypeError, "whole number"),
        ([[1]], {"min_frequency": -1}, ValueError, "min_frequency"),
    ],
)
def test_bad_training_input_names_its_cause(sequences, options, error, message):
    with pytest.raises(error, match=message):
        SequenceBPE.train(sequences, **{"vocab_size": 300, **options})


@pytest.mark.parametrize("stranger", [-7, 15, 99])
def test_a_symbol_outside_the_alphabet_is_named_with_its_position(stranger):
    model = SequenceBPE.train([[10, 20]], 5)
    with pytest.raises(ValueError, match=f"symbol {stranger} at position 2"):
        model.encode([10, 20, stranger])
    with pytest.raises(ValueError, match=f"index 2 has the symbol {stranger} at position 0"):
        model.encode_batch([[10], [], [stranger, 10]])


@pytest.mark.parametrize("unknown", [-1, 2, 2**63])
def test_an_unknown_id_is_named_with_its_position(unknown):
    with pytest.raises(ValueError, match=f"unknown id {unknown} at position 1"):
        SequenceBPE.train([[10, 20]], 5).decode([0, unknown])
