"""Classes that give no offsets, or do more than the tokenizer in them: the ids are a call's."""

import json
import pickle
import shutil
import sys

import pytest
import transformers
import zoo
from across_versions import texts
from huggingface_hub import hf_hub_download

from tokenseam import EncodingVisualizer, measure
from tokenseam.backends.load import load_backend
from tokenseam.backends.tokens import fill_unknown

FILL = "def add(a):<FILL_ME>\n    return a"


def write_json(path, content):
    path.write_text(json.dumps(content))
    return str(path)


@pytest.fixture(scope="module")
def python_tokenizers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabularies")
    spiece = hf_hub_download(zoo.HUB["t5"], "spiece.model")
    # As in a real Marian model, the ids are not sentencepiece's, and some pieces have none.
    pieces = [zoo.load("sp-t5").id_to_piece(i) for i in range(3, 20_000)]
    marian = {
        piece: i for i, piece in enumerate(["</s>", "<unk>", "<pad>", ">>fr<<", *pieces[::-1]])
    }
    letters = {piece: i for i, piece in enumerate(["<pad>", "<s>", "</s>", "<unk>", *"|ETAHLOC'"])}
    (folder / "dict.txt").write_text("the 1\nc@@ 1\nat 1\na 1\n")
    (folder / "bpe.codes").write_text("t h 1\nth e</w> 1\na t</w> 1\n")
    return {
        "canine": transformers.CanineTokenizer(),
        "marian": transformers.MarianTokenizer(
            spiece, spiece, write_json(folder / "marian.json", marian)
        ),
        "wav2vec2": transformers.Wav2Vec2CTCTokenizer(write_json(folder / "ctc.json", letters)),
        "wordpiece": transformers.ProphetNetTokenizer(
            hf_hub_download(zoo.HUB["bert"], "vocab.txt")
        ),
        "fastbpe": transformers.PhobertTokenizer(f"{folder}/dict.txt", f"{folder}/bpe.codes"),
        "fallback": transformers.BertGenerationTokenizer(zoo.MISTRAL_MODEL),
    }


def cut(tokenizer, text):
    alignment = EncodingVisualizer(tokenizer).align(text, add_special_tokens=False)
    assert "unaligned" not in [finding.code for finding in alignment.findings]
    return "/".join(
        text[token.start : token.end] + ("?" if token.kind == "unknown" else "")
        for token in alignment.tokens
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "text", "expected"),
    [
        ("canine", "a▁ ##💩", "a/▁/ /#/#/💩"),
        ("marian", "Hello  ﬁne 日本 world", "Hello/ ﬁne/ /日本?/ world"),
        ("marian", ">>fr<< Hello", ">>fr<</ Hello"),
        ("wav2vec2", "HELLO xy CAT", "H/E/L/L/O/ /x?/y?/ /C/A/T"),
        ("wordpiece", "Café otters, a💩b-c", "Café/otter/s/,/a💩b?/-/c"),
        ("wav2vec2", "A\nT\tO", "A/\n?/T/\t?/O"),
        ("wordpiece", "ለጃፓን። 鰯鰯\n💩💩 [MASK]", "ለጃፓን?/።?/鰯?/鰯?/💩💩?/[MASK]"),
        ("fastbpe", "the cat é a", "the/c/at/é?/a"),
        ("fallback", "a 💩", "a/ /💩/💩/💩/💩"),
    ],
)
def test_tokens_are_placed_by_their_spelling(python_tokenizers, family, text, expected):
    assert cut(python_tokenizers[family], text) == expected


@pytest.mark.parametrize(
    "family", ["canine", "marian", "wav2vec2", "wordpiece", "fastbpe", "fallback"]
)
@pytest.mark.slow
def test_the_ids_are_those_of_a_call(python_tokenizers, family):
    tokenizer = python_tokenizers[family]
    visualizer = EncodingVisualizer(tokenizer)
    samples = texts(60)
    for text in samples:
        assert list(visualizer.align(text).ids) == tokenizer(text).input_ids
    assert list(visualizer.align("a", pair="the").ids) == tokenizer("a", "the").input_ids
    in_worker = pickle.loads(pickle.dumps(load_backend(tokenizer)))
    expected = [tokenizer(text, add_special_tokens=False).input_ids for text in samples]
    assert in_worker.encode_ids(samples).ids.tolist() == [i for ids in expected for i in ids]
    assert "No steps are drawn" in repr(visualizer.explain("the cat"))
    with pytest.raises(ValueError, match="2000000"):
        visualizer.align_ids([2_000_000])


def test_ids_are_spelled_with_their_spaces(python_tokenizers):
    for family, text in [("fastbpe", "the cat"), ("wordpiece", "two otters"), ("wav2vec2", "A LL")]:
        tokenizer = python_tokenizers[family]
        ids = tokenizer(text, add_special_tokens=False).input_ids
        assert EncodingVisualizer(tokenizer).align_ids(ids).text == text


def test_a_corpus_counts_what_a_python_tokenizer_loses(python_tokenizers):
    [row] = measure([python_tokenizers["wav2vec2"]], ["HELLO xy"]).rows
    assert (row.tokens, row.unknown_tokens) == (8, 2)


@pytest.mark.slow
def test_what_cannot_be_placed_is_marked():
    class Backwards(transformers.CanineTokenizer):
        def _tokenize(self, text):
            return list(text.replace("a b", "ba"))

    alignment = EncodingVisualizer(Backwards()).align("x a b y", add_special_tokens=False)
    assert alignment.findings[0].code == "unaligned"
    assert alignment.tokens_at(0) == (0,)


@pytest.mark.parametrize(
    ("word", "spellings", "expected"),
    [
        ("aXYb", ["a", None, "b"], ["XY"]),
        ("XbYb", [None, "b", None, "b"], ["X", "Y"]),
        ("aXY", ["a", None, None], ["X", "Y"]),
        ("aXYZ", ["a", None, None], None),
        ("ab", ["a", None, "b"], None),
        ("cXb", ["a", None, "b"], None),
    ],
)
def test_the_text_of_unknown_tokens(word, spellings, expected):
    assert fill_unknown(word, spellings) == expected


@pytest.fixture(scope="module")
def code_llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code-llama")
    shutil.copy(zoo.MISTRAL_MODEL, folder / "tokenizer.model")
    transformers.CodeLlamaTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    return folder


@pytest.mark.slow
def test_code_llama_fills_a_gap(code_llama, monkeypatch):
    tokenizer = transformers.AutoTokenizer.from_pretrained(code_llama)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "transformers", None)
        backends = [load_backend(code_llama), load_backend(tokenizer)]
    backends.append(pickle.loads(pickle.dumps(backends[1])))
    cases = [("def f", True), ("a<FILL_ME>", True), (FILL, True), ("<FILL_ME>x", False)]
    before = tokenizer.backend_tokenizer.to_str()
    found = [
        [
            list(EncodingVisualizer(one).align(text, add_special_tokens=add).ids)
            for text, add in cases
        ]
        for one in backends
    ]
    assert tokenizer.backend_tokenizer.to_str() == before
    expected = [tokenizer(text, add_special_tokens=add).input_ids for text, add in cases]
    assert found == [expected] * 3
    assert backends[2].encode_ids([FILL], add_special_tokens=True).ids.tolist() == expected[2]
    assert cut(backends[0], "a b<FILL_ME> c") == "/a/ b/<FILL_ME>/ c/"
    for split in (False, True):
        typed = EncodingVisualizer(backends[0]).align("a</s><FILL_ME>b", split_special_tokens=split)
        assert typed.notes[0] == "The tokenizer reads “<FILL_ME>” as the special token “▁<SUF>”."
        assert any("“</s>”. To read it as plain" in note for note in typed.notes) != split
    with pytest.raises(ValueError, match="fills one gap"):
        EncodingVisualizer(backends[0]).align("a<FILL_ME>b<FILL_ME>c")


def test_a_subclass_that_changes_the_text():
    class Rewriting(transformers.BertTokenizerFast):
        def __call__(self, text, **options):
            return super().__call__(text.replace("cat", "dog"), **options)

    tokenizer = Rewriting.from_pretrained(zoo.HUB["bert"])
    visualizer = EncodingVisualizer(tokenizer)
    assert list(visualizer.align("a cat").ids) == tokenizer("a cat").input_ids
    assert visualizer.align("a cat").findings[0].code == "unaligned"
    assert visualizer.align("a dog").findings == ()
