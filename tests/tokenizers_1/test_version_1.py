"""Under tokenizers 1.0, with no transformers. TOKENSEAM_PYTHON_0 is a Python that has 0.x."""

import copy
import json
import multiprocessing
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import across_versions
import numpy as np
import pytest
from click.testing import CliRunner
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation, normalizers

from tokenseam import (
    EncodingVisualizer,
    SequenceBPE,
    audit,
    compare,
    diff,
    measure,
    tokenize_dataset,
    train_bpe,
)
from tokenseam.backends.load import load_backend
from tokenseam.cli import main

TEXT = "Café otters 💩 שלום"


def under_version_0(*arguments):
    command = [os.environ["TOKENSEAM_PYTHON_0"], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


@pytest.fixture(scope="module")
def expected():
    return json.loads(under_version_0(across_versions.__file__).stdout)


@pytest.fixture
def bert():
    return Tokenizer.from_file(hf_hub_download("bert-base-uncased", "tokenizer.json"))


@pytest.mark.parametrize("subject", across_versions.SUBJECTS)
def test_ids_spans_findings_and_explanations_are_those_of_version_0(expected, subject):
    assert across_versions.describe(subject) == expected[subject]


@pytest.mark.parametrize("subject", across_versions.NAMES)
@pytest.mark.parametrize("add", [False, True])
def test_texts_get_the_same_ids_in_a_batch(subject, add):
    backend = across_versions.backend_of(subject)
    texts = across_versions.texts(1000)
    # Some of the texts hold the token by which a batch is joined, which takes the slower way.
    for batch in (texts, [text for text in texts if "<" not in text and "[" not in text], []):
        expected = [backend.encode(text, add_special_tokens=add).ids.tolist() for text in batch]
        ids, lengths = backend.encode_ids(batch, add_special_tokens=add)
        assert lengths.tolist() == list(map(len, expected))
        assert ids.tolist() == [i for one in expected for i in one]


def test_a_prefix_for_the_first_text_alone_is_kept_in_a_batch():
    definition = json.dumps({"version": "1.0", **across_versions.PIPELINES["fused unknowns"]})
    tokenizer = Tokenizer.from_str(definition)
    tokenizer.add_special_tokens(["<s>"])
    ids = load_backend(tokenizer).encode_ids(["a"] * 100).ids.tolist()
    assert ids == tokenizer.compile().encode("a").ids * 100


def test_both_classes_and_a_saved_file(bert, tmp_path):
    bert.truncation = Truncation(max_length=4)
    bert.save(tmp_path / "tokenizer.json")
    ids = bert.compile().encode(TEXT, truncation=None).ids
    for form in (bert, bert.compile(), tmp_path):
        alignment = EncodingVisualizer(form).align(TEXT)
        assert list(alignment.ids) == ids
        assert [finding.code for finding in alignment.findings][:2] == [
            "over-limit",
            "unknown-text",
        ]

    refusal = under_version_0("-m", "tokenseam", "show", "a", "-t", tmp_path).stderr
    assert "was saved by tokenizers 1.0" in refusal


def test_later_edits_are_followed(bert):
    visualizer = EncodingVisualizer(bert)
    before = visualizer.align(TEXT).ids
    bert.normalizer = normalizers.NFC()
    bert.add_tokens(["💩"])
    assert list(visualizer.align(TEXT).ids) == bert.compile().encode(TEXT).ids != list(before)


def test_the_settings_of_a_folder(tmp_path):
    (tmp_path / "tokenizer.json").symlink_to(hf_hub_download("roberta-base", "tokenizer.json"))
    settings = {
        "tokenizer_class": "RobertaTokenizer",
        "add_prefix_space": True,
        "split_special_tokens": True,
        "added_tokens_decoder": {"50265": {"content": "<think>"}},
    }
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    visualizer = EncodingVisualizer(tmp_path)
    assert visualizer.align("Hello<think>").ids == (0, 20920, 50265, 2)
    assert len(visualizer.align("<s>").ids) > 3


def test_a_chat():
    chat = EncodingVisualizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    alignment = chat.align([{"role": "user", "content": "Hi"}])
    assert alignment.text.endswith("<|im_start|>user\nHi<|im_end|>\n")
    assert alignment.ids[-6:] == (1, 4093, 198, 26843, 2, 198)


def test_corpora_and_workers(bert, tmp_path):
    compiled, lines = bert.compile(), [TEXT, "a cat"] * 50
    ids = [i for line in lines for i in compiled.encode(line, add_special_tokens=False).ids]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        tokenize_dataset(
            lines, compiled, tmp_path / "ids.bin", end_token=None, executor=pool, progress=False
        )
        [row] = measure([bert], lines, executor=pool, progress=False).rows
        assert pool.submit(EncodingVisualizer(bert).align, "a cat").result().ids[1:3] == (
            1037,
            4937,
        )
    assert np.fromfile(tmp_path / "ids.bin", "<u4").tolist() == ids
    assert (row.tokens, row.unknown_tokens) == (len(ids), 50)


def test_comparisons_the_vocabulary_and_the_shell(bert):
    assert "hebrew-bpe" in compare([bert, "hebrew-bpe"], TEXT).to_html()
    assert "otter" in [entry.piece for entry in EncodingVisualizer(bert).vocabulary("otter")]
    assert (
        "שלום│ עולם" in CliRunner().invoke(main, ["show", "שלום עולם", "-t", "hebrew-bpe"]).output
    )


def test_gguf_files_give_the_ids_of_llama_cpp():
    files = sorted(Path(os.environ.get("TOKENSEAM_DATA", "none"), "gguf").glob("*.gguf"))
    if not files:
        pytest.skip("TOKENSEAM_DATA does not name the folder of real data")
    for file in (file for file in files if Path(f"{file}.out").exists()):
        visualizer = EncodingVisualizer(file)
        texts = Path(f"{file}.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
        lines = Path(f"{file}.out").read_text().splitlines()
        for text, line in zip(texts[:-1], lines, strict=True):
            ids = visualizer.align(text, add_special_tokens=False).ids
            assert ids == tuple(map(int, line.split())), (file.name, text)


def test_a_stored_sequence_model_encodes():
    model = SequenceBPE.load(Path(__file__).parents[1] / "training" / "sequence_bpe_v1.json")
    symbols = model.decode([model.vocab_size - 1])
    assert list(model.encode(symbols)) == [model.vocab_size - 1]


def test_the_rest_says_how_to_get_version_0(tmp_path):
    remedy = 'pip install "tokenizers<1"'
    with pytest.raises(ImportError, match=remedy):
        train_bpe(["a b"], 300)
    with pytest.raises(ImportError, match=remedy):
        SequenceBPE.train([[1, 2, 1, 2]], 3)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "ByT5Tokenizer"}')
    with pytest.raises(ImportError, match=remedy):
        EncodingVisualizer(tmp_path)
    dropout = {"type": "BPE", "vocab": {"a": 0}, "merges": [], "dropout": 0.5}
    (tmp_path / "dropout.json").write_text(json.dumps({"version": "1.0", "model": dropout}))
    with pytest.raises(ValueError, match=f"(?i)dropout.*{remedy}"):
        EncodingVisualizer(tmp_path / "dropout.json")


def test_audits_diffs_and_batches(bert):
    assert len(audit("hebrew-bpe").missing_bytes) == 0
    cased = copy.copy(bert)
    cased.normalizer = normalizers.NFC()
    assert diff(bert, bert.compile()).same
    assert not diff(bert, cased).same
    batch = {"input_ids": [[101, 1037, 102, 0]], "attention_mask": [[1, 1, 1, 0]]}
    assert "padding-token" in EncodingVisualizer("bert-base-uncased").render_batch(batch).to_html()
