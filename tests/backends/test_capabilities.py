"""What every engine tells about its tokenizer, beyond the ids of a text."""

import pickle
from pathlib import Path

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
    assert backend.engine.decode(zoo.library_ids(family, "Hi , é")) == decoded
    assert list(backend.engine.all_ids()) == list(range(backend.engine.vocab_size))


def test_sentencepiece_keeps_control_pieces_when_it_decodes():
    ids = [1, *zoo.library_ids("sp-mistral", "a b"), 2]
    assert load_backend(zoo.load("sp-mistral")).engine.decode(ids) == "<s>a b</s>"


def test_a_vocabulary_with_gaps_and_no_decoder():
    backend = load_backend(Tokenizer(models.WordLevel({"?": 0, "a": 5}, "?")))
    assert (backend.engine.all_ids(), backend.engine.vocab_size, backend.engine.decode([5])) == (
        [0, 5],
        6,
        None,
    )


def test_a_saved_truncation_is_told_from_the_limit_of_a_model():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.enable_truncation(8, stride=2)
    saved, mere = (load_backend(one).settings.limit for one in (tokenizer, zoo.load("auto-xlmr")))
    assert (saved.tokens, saved.is_requested, saved.stride) == (8, True, 2)
    assert (mere.tokens, mere.is_requested, mere.stride) == (512, False, None)


def test_sequence_models_are_told_apart_and_rebuilt():
    one, other = (load_backend(SequenceBPE.train([[1, 2, 1, 2]], size)) for size in (2, 3))
    assert (
        pickle.loads(pickle.dumps(other)).fingerprint() == other.fingerprint() != one.fingerprint()
    )
    assert other.engine.encode_symbols([1, 2]).tolist() == [2]


@pytest.mark.parametrize(
    ("family", "layout"),
    [
        ("bert", [(101, 0), ("A", 0), (102, 0), ("B", 1), (102, 1)]),
        ("gpt2", [("A", 0), ("B", 1)]),
        ("byt5", [("A", 0), (1, 0), ("B", 0), (1, 0)]),
        ("tiktoken", [("A", None), ("B", None)]),
    ],
)
def test_the_layout_of_a_pair(family, layout):
    assert zoo.backend(family).engine.layout(2) == layout


def test_the_private_attributes_that_are_read_are_still_there():
    """A library may rename one in any release."""
    from mistral_common.tokens.tokenizers.sentencepiece import SentencePieceTokenizer
    from sentencepiece import SentencePieceProcessor
    from tokenizers import ByteLevelBPETokenizer

    from tokenseam.backends.libraries import mistral, sentencepiece, tiktoken, tokenizers

    parts = tiktoken.private_parts(zoo.load("tiktoken"))
    assert (parts["mergeable_ranks"][b" the"], parts["special_tokens"]["<|endoftext|>"]) == (
        262,
        50256,
    )
    assert "'" in parts["pat_str"]
    processor = SentencePieceProcessor(model_file=zoo.MISTRAL_MODEL, add_eos=True)
    options = sentencepiece.private_options(processor)
    assert (options["add_bos"], options["add_eos"]) == (False, True)
    encoder, path = mistral.private_parts(SentencePieceTokenizer(zoo.MISTRAL_MODEL))
    assert (encoder.get_piece_size(), path) == (32000, Path(zoo.MISTRAL_MODEL))
    assert tokenizers.engine_of_wrapper(ByteLevelBPETokenizer({"a": 0}, [])).id_of("a") == 0
