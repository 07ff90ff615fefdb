import hashlib
import io
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import zoo
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer, models, pre_tokenizers

from tokenseam import tokenize_dataset
from tokenseam.corpus.formats import text as plain_text

TEXTS = ["a 💩", "", "שלום <mask> 日本", "hi " * 300]


@pytest.fixture
def output(tmp_path):
    return tmp_path / "ids.bin"


def ids_in(output, dtype="<u4"):
    return np.memmap(output, dtype, "r").tolist()


def description(output):
    return json.loads(Path(f"{output}.json").read_text())


def encoder(function):
    return SimpleNamespace(encode=function)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Wrote .* unknown")
@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("family", zoo.FAMILIES)
def test_ids_are_the_librarys(output, family, special):
    expected = [i for text in TEXTS for i in [*zoo.library_ids(family, text, special), 1]]
    count = tokenize_dataset(
        TEXTS,
        zoo.load(family),
        output,
        end_token=1,
        add_special_tokens=special,
        split_special_tokens=False,
    )
    assert (count, ids_in(output)) == (len(expected), expected)


def test_the_bytes_do_not_depend_on_batches_or_files(output, folder, lines):
    expected = [i for line in lines for i in [*zoo.library_ids("gpt2", line), 7]]
    for corpus, batch_size in [(lines, None), (folder, 7), (iter(lines), 1000)]:
        tokenize_dataset(corpus, "gpt2", output, end_token=7, batch_size=batch_size)
        assert output.read_bytes() == b"".join(i.to_bytes(4, "little") for i in expected)


@pytest.mark.parametrize("length", [253, 300])
def test_a_name_too_long_for_the_ids_or_their_description(tmp_path, length):
    with pytest.raises(OSError, match=r"Cannot write .* Choose a shorter name"):
        tokenize_dataset(["a"], "hebrew-bpe", tmp_path / ("a" * length))
    assert list(tmp_path.iterdir()) == []


def test_the_description_matches_the_stored_sample(output):
    sample = Path(__file__).parents[1] / "corpus" / "samples" / "dataset-v1.bin"
    tokenize_dataset(["a 💩", "a cat"], "gpt2", output, dtype="uint16", end_token="<|endoftext|>")
    assert ids_in(sample, "<u2") == [64, 12520, 240, 102, 50256, 64, 3797, 50256]
    assert output.read_bytes() == sample.read_bytes()
    # The library may add settings to its saved form, and they are part of the fingerprint.
    anyhow = {"tokenizer_sha256": None}
    assert description(output) | anyhow == description(sample) | anyhow
    assert description(output)["sha256"] == hashlib.sha256(output.read_bytes()).hexdigest()
    assert description(output)["byte_share"] == 3 / 8


def test_the_fingerprint_follows_the_tokenizer_not_its_form(output):
    def fingerprint(tokenizer):
        tokenize_dataset(["a"], tokenizer, output)
        return description(output)["tokenizer_sha256"]

    copy = Tokenizer.from_str(zoo.load("gpt2").to_str())
    copy.enable_truncation(5)
    assert fingerprint(copy) == fingerprint("gpt2")
    copy.add_tokens(["tokenseam"])
    others = [copy, "gpt2", *map(zoo.load, ["tiktoken", "sp-t5", "sp-mistral", "byt5"])]
    assert len({bytes.fromhex(fingerprint(one)) for one in others}) == len(others)


@pytest.mark.parametrize(
    ("family", "piece", "expected"),
    [
        ("gpt2", "\n", 198),
        ("tiktoken", "<|endoftext|>", 50256),
        ("sp-mistral", "</s>", 2),
        ("byt5", "</s>", 1),
        ("bert", "[SEP]", 102),
    ],
)
def test_an_end_token_by_its_text(output, family, piece, expected):
    tokenize_dataset([""], zoo.load(family), output, end_token=piece)
    assert ids_in(output) == [expected]


@pytest.mark.parametrize(
    ("family", "options", "error", "message"),
    [
        ("gpt2", {"end_token": "</s>"}, ValueError, "not one token"),
        ("bert", {"end_token": "💩"}, ValueError, "not one token"),
        ("gpt2", {"end_token": 50257}, ValueError, "no token with id 50257"),
        ("gpt2", {"end_token": True}, TypeError, "or a token's text"),
        ("mbert", {"dtype": np.uint16}, ValueError, "119,546, which does not fit uint16"),
        ("gpt2", {"dtype": "int64"}, ValueError, "'uint32' or 'uint16'"),
        ("gpt2", {"dtype": "nonsense"}, ValueError, "'uint32' or 'uint16'"),
        ("gpt2", {"batch_size": 0}, ValueError, "1 or more"),
    ],
)
def test_bad_options_leave_no_file(output, family, options, error, message):
    with pytest.raises(error, match=message):
        tokenize_dataset(["a"], zoo.load(family), output, **options)
    assert not list(output.parent.iterdir())


CODE = "It was the best of\ntimes.\n\n\nif x:\n    return 1  \n\treturn 2\n \nשלום\n\nend"


@pytest.mark.parametrize("end_token", ["auto", None])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("family", ["gpt2", "auto-smollm2", "sp-mistral"])
@pytest.mark.slow
def test_a_text_file_gets_the_ids_of_its_whole_text(output, tmp_path, family, line_end, end_token):
    text = CODE.replace("\n", line_end)
    (tmp_path / "a.py").write_bytes(text.encode("utf-8-sig"))
    tokenize_dataset(tmp_path / "a.py", zoo.load(family), output, end_token=end_token, batch_size=1)
    assert ids_in(output) == zoo.library_ids(family, text, False)
    assert (description(output)["documents"], description(output)["end_token_id"]) == (1, None)


def test_text_with_no_seam_is_cut_at_any_line_and_gets_no_space(output, tmp_path, monkeypatch):
    monkeypatch.setattr(plain_text, "_LONGEST_PASSAGE", 1)
    (tmp_path / "a.txt").write_text(CODE)
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenize_dataset(tmp_path / "a.txt", tokenizer, output)
    assert tokenizer.decode(ids_in(output)) == f" {CODE}"


@pytest.mark.slow
@pytest.mark.parametrize("batch_size", [None, 1])
def test_what_comes_between_documents(output, tmp_path, batch_size):
    def written(corpus, tokenizer="gpt2", **options):
        tokenize_dataset(corpus, tokenizer, output, batch_size=batch_size, **options)
        return zoo.load("gpt2").decode(ids_in(output), False).replace("<|endoftext|>", "¶")

    texts = ["a", "b\n", "c"]
    files = [tmp_path / f"{number}.txt" for number in range(3)]
    list(map(Path.write_text, files, texts))
    assert written(texts) == written(files, whole_files=True) == "a¶b\n¶c¶"
    assert written(["a<|endoftext|>", "", "b"], split_special_tokens=False) == "a¶¶b¶"
    # A bare tokenizer names no end token.
    assert written(texts, zoo.load("gpt2")) == written(files) == "a\nb\nc"
    assert written(texts, end_token=None) == "ab\nc"
    assert written(files, end_token=50256) == "a¶b¶c¶"


def test_special_tokens_go_around_each_line_with_text(output, tmp_path):
    (tmp_path / "a.txt").write_text("a\n\n  b\n")
    for corpus in (tmp_path / "a.txt", ["a", "b"]):
        tokenize_dataset(corpus, "bert-base-uncased", output, add_special_tokens=True)
        assert ids_in(output) == [101, 1037, 102, 101, 1038, 102]


def test_a_document_that_spells_a_special_token(output, tmp_path):
    (path := tmp_path / "a.txt").write_text("a\nb\n\n c <|endoftext|>")
    with pytest.raises(ValueError, match=r"a\.txt, line 4: .*endoftext.* split_special_tokens"):
        tokenize_dataset(path, "gpt2", output)
    with pytest.raises(ValueError, match=r"index 1 spells the special token “\[SEP\]”"):
        tokenize_dataset(["a", "[SEP]"], "bert-base-uncased", output, add_special_tokens=True)
    for split in (True, False):
        tokenize_dataset(path, "gpt2", output, split_special_tokens=split)
        assert (50256 in ids_in(output)) != split


@pytest.mark.filterwarnings("ignore:Wrote .* unknown")
def test_a_special_token_that_the_model_lists_as_a_piece_stays_text(output):
    tokenize_dataset(["old</s> price"], zoo.load("t5"), output, split_special_tokens=True)
    assert ids_in(output).count(1) == 1


def test_unknown_tokens_are_reported(output):
    with pytest.warns(UserWarning, match=r"1 unknown token, 25\.00% of all"):
        tokenize_dataset(["a 💩 b"], "bert-base-uncased", output)


def test_the_description_names_no_folder(output, tmp_path):
    zoo.load("gpt2").save(str(tmp_path / "tokenizer.json"))
    tokenize_dataset(["a"], tmp_path / "tokenizer.json", output)
    assert str(tmp_path) not in json.dumps(description(output))


@pytest.mark.skipif(not hasattr(models.Unigram, "alpha"), reason="this Unigram cannot sample")
def test_a_sampling_unigram_is_refused(output):
    unigram = Tokenizer(models.Unigram([("a", -1.0)], 0))
    unigram.model.alpha = 0.1
    with pytest.raises(ValueError, match="dropout or sampling"):
        tokenize_dataset(["a"], unigram, output)


def test_dropout_and_sampling_are_refused(output):
    chance = random.Random(0)
    for tokenizer in [
        Tokenizer(models.BPE({"a": 0}, [], dropout=1e-6)),
        SentencePieceProcessor(model_file=zoo.MISTRAL_MODEL, enable_sampling=True),
        encoder(lambda text: [chance.randrange(1000)]),
    ]:
        with pytest.raises(ValueError, match="dropout or sampling"):
            tokenize_dataset(["a"], tokenizer, output)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: list(text.encode()),
        lambda text: SimpleNamespace(ids=list(np.frombuffer(text.encode(), np.uint8))),
        lambda text, add_special_tokens=True: [0] * add_special_tokens + list(text.encode()),
    ],
)
def test_any_object_that_encodes(output, encode):
    assert tokenize_dataset(["ab", "c"], encoder(encode), output, end_token="\n") == 5
    assert ids_in(output) == list(b"ab\nc\n")
    assert description(output)["byte_share"] is None


def test_a_component_written_in_python(output):
    tokenizer = Tokenizer(models.WordLevel({"a": 0}, "a"))
    tokenizer.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(
        SimpleNamespace(pre_tokenize=lambda text: None)
    )
    assert tokenize_dataset(["a"], tokenizer, output) == 1
    assert description(output)["tokenizer_sha256"] is None


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        ("abc", TypeError, "returned str"),
        (None, TypeError, "returned NoneType"),
        ({"input_ids": [1]}, TypeError, "returned dict"),
        (["a"], TypeError, "returned list holding str"),
        ([1.5], TypeError, "returned list holding float"),
        ([-1], ValueError, "id -1"),
        ([70_000], ValueError, "70,000, which does not fit uint16"),
        ([1 << 70], ValueError, "beyond 64 bits"),
    ],
)
def test_what_is_not_ids(output, result, error, message):
    with pytest.raises(error, match=message):
        tokenize_dataset(["a"], encoder(lambda text: result), output, dtype="uint16")


def test_missing_and_empty_inputs_leave_the_earlier_output(output, tmp_path, earlier):
    (hidden := tmp_path / ".inputs").mkdir()
    for corpus in (hidden, hidden / "a.txt"):
        with pytest.raises(FileNotFoundError):
            tokenize_dataset(corpus, "gpt2", output)
    (hidden / "a.txt").touch()
    for corpus in (hidden, []):
        with pytest.raises(ValueError, match="no documents"):
            tokenize_dataset(corpus, "gpt2", output)
    assert earlier()


def test_the_output_may_not_be_an_input(tmp_path):
    (text := tmp_path / "a.json").write_text('{"text": "a"}')
    (tmp_path / "link.bin").symlink_to(text)
    for name in ["a.json", "link.bin", "a"]:
        with pytest.raises(ValueError, match="also an input"):
            tokenize_dataset(text, "gpt2", tmp_path / name)
    assert text.read_text() == '{"text": "a"}'


@pytest.fixture
def earlier(output):
    """The folder's visible files after a good run; call it to compare again."""

    def snapshot():
        return {path.name: path.read_bytes() for path in output.parent.glob("[!.]*")}

    tokenize_dataset(["the earlier run"], "gpt2", output)
    before = snapshot()
    return lambda: snapshot() == before


def start(output, program):
    opening = """
import itertools, resource, types, tokenseam
letters = types.SimpleNamespace(encode=lambda text: list(text.encode()))
"""
    command = [sys.executable, "-c", opening + program]
    return subprocess.Popen(command, cwd=output.parent, stderr=subprocess.PIPE)


def test_an_error_leaves_the_earlier_output(output, earlier):
    with pytest.raises(TypeError):
        tokenize_dataset(["a"] * 50 + [None], "gpt2", output, batch_size=2)
    assert earlier()
    assert not list(output.parent.glob(".*"))


@pytest.mark.parametrize("documents", [1, 100_000], ids=["in the description", "in the ids"])
def test_a_full_disk_leaves_the_earlier_output(output, earlier, documents):
    program = f"""
write = tokenseam.tokenize_dataset
resource.setrlimit(resource.RLIMIT_FSIZE, (100, -1))
write(["a"] * {documents}, letters, "ids.bin")
"""
    last_line = start(output, program).communicate()[1].splitlines()[-1].decode()
    name = "ids.bin.json" if documents == 1 else "ids.bin"
    assert last_line.startswith(f"OSError: Cannot write {name}: File too large. Raise the limit")
    assert earlier()
    assert not list(output.parent.glob(".*"))


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_leaves_the_earlier_output(output, earlier, sent):
    program = """
import tokenseam.cli.tokenize as module
write = module.tokenize_dataset
module.tokenize_dataset = lambda *_, **__: write(itertools.repeat("a cat"), letters, "ids.bin")
tokenseam.cli.main(["tokenize", "ids.bin", "-t", "gpt2", "-o", "ids.bin"])
"""
    with start(output, program) as process:
        try:
            while not any(draft.stat().st_size for draft in output.parent.glob(".*")):
                assert process.poll() is None
                time.sleep(0.02)
        finally:
            process.send_signal(sent)
    assert earlier()
    assert process.returncode == (-sent if sent == signal.SIGKILL else 128 + sent)
    assert len(list(output.parent.glob(".*"))) == (2 if sent == signal.SIGKILL else 0)


@pytest.mark.parametrize("progress", [True, False])
@pytest.mark.slow
def test_progress_in_a_terminal(output, monkeypatch, progress):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    slow = encoder(lambda text: time.sleep(0.3) or [1])
    tokenize_dataset(["a", "b"], slow, output, batch_size=1, progress=progress)
    assert ("documents" in terminal.getvalue()) == progress


def test_a_doubt_about_the_tokenizer_is_a_warning(output, tmp_path):
    (folder := tmp_path / "model").mkdir()
    zoo.load("gpt2").save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text("{")
    with pytest.warns(UserWarning, match="tokenizer_config"):
        assert tokenize_dataset(["a cat"], folder / "tokenizer.json", output, end_token=None) == 2


def test_a_write_protected_output_is_kept(output, earlier):
    output.chmod(0o444)
    with pytest.raises(PermissionError, match=r"ids\.bin: it is write-protected"):
        tokenize_dataset(["a"], "gpt2", output)
    assert earlier()
