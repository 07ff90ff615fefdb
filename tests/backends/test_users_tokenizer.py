"""The user's tokenizer is followed, and never changed."""

import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import awkward
import pytest
import sentencepiece
import tiktoken
import transformers
import zoo
from sentencepiece import SentencePieceProcessor
from tokenizers import AddedToken, ByteLevelBPETokenizer, Tokenizer, models, normalizers, trainers

from tokenseam import EncodingVisualizer, diff
from tokenseam.backends.load import NamedTokenizer, load_backend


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


@pytest.mark.slow
@pytest.mark.parametrize("family", ["gpt2", "auto-xlmr", "sp-mistral", "tiktoken"])
def test_eight_threads_give_the_serial_results(family):
    def draw(visualizer, n):
        text = "".join(awkward.PARTS[n:] + awkward.PARTS[:n])
        return visualizer.render(text, [(n, n + 5, "A")], split_special_tokens=n % 8 == 0).to_html()

    shared = EncodingVisualizer(zoo.load(family), name=family)
    with ThreadPoolExecutor(8) as pool:
        threaded = list(pool.map(draw, [shared] * 16, range(0, 64, 4)))
    assert threaded == [draw(zoo.visualizer(family), n) for n in range(0, 64, 4)]


def test_a_replaced_model_and_a_changed_unknown_token_are_followed():
    vocabulary = {"?": 0, "!": 1, "a": 2, "aa": 3}
    tokenizer = Tokenizer(models.BPE(vocabulary, [("a", "a")], unk_token="?"))
    named = NamedTokenizer(tokenizer)
    assert named.backend() is named.backend()

    visualizer = EncodingVisualizer(tokenizer)
    assert visualizer.align("aax").ids == (3, 0)
    tokenizer.model = models.BPE(vocabulary, [], unk_token="?")
    assert visualizer.align("aax").ids == (2, 2, 0)
    tokenizer.model.unk_token = "!"
    last = visualizer.align("aay").tokens[-1]  # The library has the earlier word in its cache.
    assert (last.id, last.kind, last.start) == (1, "unknown", 2)


def test_a_large_model_that_is_replaced_by_nearly_the_same():
    letters = {chr(0x4E00 + n): n for n in range(1000)}
    vocabulary = letters | {"a": 1000, "b": 1001, "ab": 1002, "z": 1003}
    tokenizer = Tokenizer(models.BPE(vocabulary, [("a", "b")]))
    visualizer = EncodingVisualizer(tokenizer)
    assert visualizer.align("ab").ids == (1002,)
    tokenizer.model = models.BPE(vocabulary, [])
    assert [(t.id, t.start) for t in visualizer.align("ab").tokens] == [(1000, 0), (1001, 1)]

    vocabulary["c"] = vocabulary.pop("b")
    tokenizer.model = models.BPE(vocabulary, [])
    with pytest.raises(ValueError, match=r"replaced by one with other tokens\. Make a new"):
        visualizer.align("ac")
    assert EncodingVisualizer(tokenizer).align("ac").ids == (1000, 1001)


@pytest.mark.parametrize("make", [transformers.ByT5Tokenizer, transformers.BertTokenizerFast])
def test_a_changed_length_limit_is_followed(make):
    tokenizer = (
        make() if make is transformers.ByT5Tokenizer else make.from_pretrained(zoo.HUB["bert"])
    )
    visualizer = EncodingVisualizer(tokenizer)
    for limit, codes in [(4, ["over-limit"]), (None, [])]:
        tokenizer.model_max_length = limit
        assert [finding.code for finding in visualizer.align("a b c d e").findings] == codes


def test_another_sentencepiece_model_is_followed():
    processor = SentencePieceProcessor(zoo.MISTRAL_MODEL)
    visualizer = EncodingVisualizer(processor)
    processor.LoadFromSerializedProto(zoo.load("sp-t5").serialized_model_proto())
    assert [token.piece for token in visualizer.align("Hello").tokens] == ["▁Hello"]


def test_workers_keep_the_options_of_sentencepiece(monkeypatch):
    # The state that version 0.2.2 pickles is the model alone.
    monkeypatch.setattr(
        SentencePieceProcessor, "__getstate__", SentencePieceProcessor.serialized_model_proto
    )
    processor = SentencePieceProcessor(zoo.MISTRAL_MODEL, add_bos=True, add_eos=True)
    in_worker = pickle.loads(pickle.dumps(load_backend(processor)))
    assert in_worker.encode("a b").ids.tolist() == [1, 264, 287, 2]


def test_an_old_sentencepiece_is_refused(monkeypatch):
    monkeypatch.setattr(sentencepiece, "__version__", "0.2.1")
    with pytest.raises(ImportError, match=r"0\.2\.1 is too old.*pip install --upgrade"):
        EncodingVisualizer(sentencepiece.SentencePieceProcessor(model_file=str(zoo.MISTRAL_MODEL)))


@pytest.mark.parametrize("has_version_check", [True, False])
@pytest.mark.slow
def test_only_explain_and_diff_need_a_recent_protobuf(monkeypatch, has_version_check):
    monkeypatch.delitem(sys.modules, "sentencepiece.sentencepiece_model_pb2", raising=False)
    monkeypatch.setattr("google.protobuf.runtime_version.MAJOR", 5)
    if not has_version_check:  # As in protobuf 3 and 4.
        monkeypatch.delattr("google.protobuf.runtime_version")
        monkeypatch.setitem(sys.modules, "google.protobuf.runtime_version", None)
    visualizer = EncodingVisualizer(zoo.MISTRAL_MODEL)
    assert "▁a" in repr(visualizer.render("a"))
    with pytest.raises(ImportError, match="pip install --upgrade protobuf"):
        visualizer.explain("a")
    with pytest.raises(ImportError, match="pip install --upgrade protobuf"):
        diff(zoo.MISTRAL_MODEL, zoo.load("sp-t5"))


def test_a_byte_that_a_tiktoken_encoding_lacks():
    encoding = tiktoken.Encoding("ab", pat_str=".+", mergeable_ranks={b"a": 0}, special_tokens={})
    with pytest.raises(ValueError, match=r"no token for the byte 0xC3 of U\+00E9"):
        EncodingVisualizer(encoding).align("aé")
    with pytest.raises(ValueError, match="no token for the byte"):
        load_backend(encoding).encode_ids(["a", "b"])


def test_a_visualizer_goes_to_another_process():
    splitting = Tokenizer.from_str(zoo.load("minilm").to_str())
    splitting.encode_special_tokens = True
    text = "[MASK] 💩" + " word" * 130
    forms = [splitting, zoo.load("tiktoken"), zoo.load("sp-t5")]
    calls = [(EncodingVisualizer(form), text) for form in forms]
    calls.append((EncodingVisualizer("bert-base-uncased"), text * 4))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for visualizer, given in calls:
            there, here = pool.submit(visualizer.align, given).result(), visualizer.align(given)
            assert (there.tokens, there.findings) == (here.tokens, here.findings)


def test_a_copied_visualizer_has_a_tokenizer_of_its_own():
    visualizer = EncodingVisualizer(transformers.ByT5Tokenizer(), name="mine")
    copied = pickle.loads(pickle.dumps(visualizer))
    copied.tokenizer.add_tokens(["abc"])
    assert [len(one.align("abc").ids) for one in (visualizer, copied)] == [4, 2]
    assert repr(copied.render("a")).splitlines()[0].endswith(" · mine")
