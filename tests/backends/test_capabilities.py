"""What every adapter tells about its tokenizer, beyond the ids of a text."""

import pytest
import zoo
from tokenizers import Tokenizer, models

from tokenseam import SequenceBPE
from tokenseam.backends.load import load_backend


@pytest.mark.parametrize(
    ("family", "end_ids", "pad_id", "decoded"),
    [
        ("roberta", [2], None, "<s>Hi , é</s>"),
        ("minilm", [102], 0, "[CLS] hi, e [SEP]"),
        ("auto-xlmr", [2], 1, "<s> Hi , é</s>"),
        ("byt5", [1], 0, "Hi , é</s>"),
        ("tiktoken", [50256], None, "Hi , é"),
        ("sp-t5", [1], 0, "Hi , é"),
    ],
)
def test_ends_padding_and_decoding(family, end_ids, pad_id, decoded):
    backend = load_backend(zoo.load(family))
    assert (backend.end_ids(), backend.pad_id) == (end_ids, pad_id)
    assert backend.decode(zoo.library_ids(family, "Hi , é")) == decoded
    assert list(backend.all_ids()) == list(range(backend.vocab_size))


def test_sentencepiece_keeps_control_pieces_when_it_decodes():
    ids = [1, *zoo.library_ids("sp-mistral", "a b"), 2]
    assert load_backend(zoo.load("sp-mistral")).decode(ids) == "<s>a b</s>"


def test_a_vocabulary_with_gaps_and_no_decoder():
    backend = load_backend(Tokenizer(models.WordLevel({"?": 0, "a": 5}, "?")))
    assert (backend.all_ids(), backend.vocab_size, backend.decode([5])) == ([0, 5], 6, None)


def test_a_saved_truncation_is_told_from_the_limit_of_a_model():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.enable_truncation(8, stride=2)
    saved, mere = (load_backend(one).limit for one in (tokenizer, zoo.load("auto-xlmr")))
    assert (saved.tokens, saved.is_requested, saved.stride) == (8, True, 2)
    assert (mere.tokens, mere.is_requested, mere.stride) == (512, False, None)


def test_sequence_models_are_told_apart_and_rebuilt():
    one, other = (load_backend(SequenceBPE.train([[1, 2, 1, 2]], size)) for size in (2, 3))
    assert load_backend(other.recipe()()).fingerprint() == other.fingerprint() != one.fingerprint()
    assert other.encode([1, 2]).ids.tolist() == [2]
