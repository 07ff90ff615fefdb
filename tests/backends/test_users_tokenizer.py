"""The user's tokenizer is followed, and never changed."""

from concurrent.futures import ThreadPoolExecutor

import awkward
import pytest
import transformers
import zoo
from sentencepiece import SentencePieceProcessor
from tokenizers import AddedToken, ByteLevelBPETokenizer, Tokenizer, normalizers, trainers

from tokenseam import EncodingVisualizer


def use_in_every_way(tokenizer):
    visualizer = EncodingVisualizer(tokenizer)
    visualizer.render("word [MASK] <s> " * 200, split_special_tokens=True).to_html()
    visualizer.align("word [MASK] <s> 💩", add_special_tokens=False)


def test_a_tokenizer_keeps_its_truncation_and_padding():
    tokenizer = zoo.load("minilm")
    before = tokenizer.to_str()
    use_in_every_way(tokenizer)
    assert tokenizer.to_str() == before
    assert not tokenizer.encode_special_tokens
    assert len(tokenizer.encode("hi").ids) == 128


def test_a_transformers_tokenizer_keeps_its_backend_and_a_past_call_does_not_count():
    tokenizer = transformers.AutoTokenizer.from_pretrained(zoo.HUB["bert"])
    tokenizer("a", max_length=8, truncation=True, padding="max_length", split_special_tokens=True)
    before = tokenizer.backend_tokenizer.to_str()
    use_in_every_way(tokenizer)
    alignment = EncodingVisualizer(tokenizer).align("[MASK]" + " word" * 20)
    assert tokenizer.backend_tokenizer.to_str() == before
    assert tokenizer.backend_tokenizer.encode_special_tokens
    assert list(alignment.ids) == tokenizer.encode(alignment.text)
    assert not any("limit" in note for note in alignment.notes)


def test_a_wrapper_class():
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(["שלום עולם"] * 5, vocab_size=270, show_progress=False)
    before = tokenizer.to_str()
    use_in_every_way(tokenizer)
    assert list(EncodingVisualizer(tokenizer).align("שלום!").ids) == tokenizer.encode("שלום!").ids
    assert tokenizer.to_str() == before


@pytest.mark.parametrize("family", ["tiktoken", "sp-t5", "byt5"])
def test_other_libraries_encode_as_before(family):
    before = zoo.library_ids(family, "a <s> 💩")
    use_in_every_way(zoo.load(family))
    assert zoo.library_ids(family, "a <s> 💩") == before


def test_sentencepiece_settings_are_followed():
    processor = SentencePieceProcessor(zoo.MISTRAL_MODEL, add_bos=True, add_eos=True, out_type=str)
    visualizer = EncodingVisualizer(processor)
    assert [token.piece for token in visualizer.align("a").tokens] == processor.encode("a")
    assert [token.kind for token in visualizer.align("a").tokens] == ["special", "text", "special"]
    assert len(visualizer.align("a", add_special_tokens=False).ids) == 1


def test_later_edits_are_followed():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    visualizer, text = EncodingVisualizer(tokenizer), "Tokenseam aaaa"
    edits = [
        lambda: None,
        lambda: setattr(tokenizer, "normalizer", normalizers.Lowercase()),
        lambda: tokenizer.add_tokens(["aaaa"]),
        lambda: tokenizer.add_tokens([AddedToken("aaaa", lstrip=True)]),
    ]
    seen = set()
    for edit in edits:
        edit()
        seen.add(visualizer.align(text).ids)
        assert list(visualizer.align(text).ids) == tokenizer.encode(text).ids
    assert len(seen) == len(edits)


def test_retraining_is_followed():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    visualizer = EncodingVisualizer(tokenizer)
    visualizer.align("a cat")
    tokenizer.train_from_iterator(["abab"] * 5, trainers.BpeTrainer(show_progress=False))
    assert [token.piece for token in visualizer.align("abab").tokens] == ["abab"]
    text = "abab<|endoftext|>"
    assert list(visualizer.align(text).ids) == tokenizer.encode(text).ids


@pytest.mark.parametrize("family", ["gpt2", "auto-xlmr", "sp-mistral", "tiktoken"])
def test_eight_threads_give_the_serial_results(family):
    def draw(visualizer, n):
        text = "".join(awkward.PARTS[n:] + awkward.PARTS[:n])
        return visualizer.render(text, [(n, n + 5, "A")], split_special_tokens=n % 2 == 0).to_html()

    shared = EncodingVisualizer(zoo.load(family), name=family)
    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(draw, [shared] * 64, range(64)))
    assert threaded == [draw(zoo.visualizer(family), n) for n in range(64)]
