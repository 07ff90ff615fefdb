import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tokenseam import SequenceBPE, train_bpe
from tokenseam.cli import main

LINES = ["שלום עולם, שלום לכולם", "the lowest of the low"] * 3
MELODIES = [[60, 64, 67, 60, 64, 67], [], [-1, 60, 64]]
BINARY = bytes(range(256)) * 3


@pytest.fixture(autouse=True)
def _corpora(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("\n".join(LINES), "utf-8")
    Path("text.json").write_text('{"text": "one record"}')
    Path("blank.txt").write_text("\n \n")
    Path("tunes.jsonl").write_text("\n".join(map(json.dumps, MELODIES)))
    Path("data.bin").write_bytes(BINARY)
    Path("empty").mkdir()


def train(arguments):
    return CliRunner().invoke(main, ["train", *arguments.split()])


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_wrote(result, model):
    assert result.exit_code == 0, result.output
    model.save("expected.json")
    assert Path("out.json").read_bytes() == Path("expected.json").read_bytes()


def test_text_gives_the_tokenizer_of_train_bpe():
    result = train("text.txt text.json -o out.json --vocab-size 270 --special-token <s>")
    assert result.output == "Wrote 270 tokens to out.json.\n"
    expected = train_bpe([*LINES, "one record"], 270, special_tokens=["<s>"])
    assert Path("out.json").read_text("utf-8") == expected.to_str()


def test_a_vocabulary_that_was_not_reached_is_reported():
    result = train("text.txt -o out.json")
    assert result.exit_code == 0
    assert "fewer than 16,000: no other pair occurs 2 times or more" in result.stderr
    assert "no more pairs" in train("text.txt -o out.json --min-frequency 1").stderr


def test_a_sequence_model_is_not_taken_for_a_damaged_tokenizer():
    train("tunes.jsonl -o out.json --kind integers")
    assert "SequenceBPE.load" in CliRunner().invoke(main, ["show", "a", "-t", "out.json"]).stderr


def test_integer_lists_give_a_sequence_model():
    result = train("tunes.jsonl -o out.json --kind integers --alphabet 0 127 --min-frequency 1")
    assert_wrote(result, SequenceBPE.train(MELODIES, 16_000, alphabet=range(128), min_frequency=1))


def test_records_saved_on_windows_and_gzipped_give_the_same_model():
    text = "\r\n\r\n".join(json.dumps({"notes": melody}) for melody in MELODIES)
    Path("T.JSONL.GZ").write_bytes(gzip.compress(text.encode("utf-8-sig")))
    result = train("T.JSONL.GZ -o out.json --kind integers --field notes")
    assert_wrote(result, SequenceBPE.train(MELODIES, 16_000))


def test_each_binary_file_is_a_sequence():
    result = train("data.bin text.* -o out.json --kind bytes --vocab-size 300")
    files = [BINARY, Path("text.txt").read_bytes(), Path("text.json").read_bytes()]
    assert_wrote(result, SequenceBPE.train(files, 300))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["text", "bytes"])
def test_the_file_is_the_same_in_any_process_with_any_number_of_threads(kind):
    for threads in "14":
        command = f"-m tokenseam train text.txt --kind {kind} -o {threads}.json".split()
        environment = os.environ | {"RAYON_NUM_THREADS": threads}
        subprocess.run([sys.executable, *command], env=environment, check=True)
    assert Path("1.json").read_bytes() == Path("4.json").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.txt -o out.json", "absent.txt"),
        ("blank.txt -o out.json", "corpus is empty"),
        ("empty -o out.json", "no file of data"),
        ("empty -o out.json --kind bytes", "no file of data"),
        ("text.txt -o out.json --vocab-size 255", "256 or more"),
        ("text.txt -o out.model", "End the name in .json"),
        ("text.txt -o empty", "is a folder"),
        ("text.json -o empty/../text.json", "also an input"),
        (". -o text.json --kind bytes", "also an input"),
        # The corpus is bad too: the output must be checked before any of it is read.
        ("data.bin -o absent/out.json", "Cannot write"),
        ("data.bin -o out.json", "--kind integers or bytes"),
        ("text.txt -o text.json", "which is not a model"),
        ("tunes.jsonl -o out.json", "--kind integers"),
        ("text.txt -o out.json --kind integers", ".jsonl"),
        ("text.txt -o out.json --alphabet 0 9", "only with --kind integers"),
        ("data.bin -o out.json --kind bytes --special-token <s>", "only with --kind text"),
        ("tunes.jsonl -o out.json --kind integers --alphabet 9 0", "lower integer first"),
    ],
)
def test_bad_input_is_explained_and_changes_no_file(arguments, message):
    before = snapshot()
    result = train(arguments)
    assert result.exit_code != 0
    assert message in result.stderr.splitlines()[-1]
    assert snapshot() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("[1, 2", "not valid JSON"),
        ("[1, 2.5]", "float 2.5 at position 1"),
        ("[1, null]", "None at position 1"),
        ("[1, true]", "not a list of integers"),
        ("7", "not a list of integers"),
        ('{"notes": [1]}', "“notes”"),
        (f"[{2**64}]", "more than 64 bits"),
    ],
)
def test_a_bad_line_of_integers_is_named(line, message):
    Path("tunes.jsonl").write_text(f"[1, 2]\n\n{line}\n")
    result = train("tunes.jsonl -o out.json --kind integers")
    assert result.exit_code == 1
    assert "tunes.jsonl, line 3: " in result.stderr
    assert message in result.stderr


def test_a_file_name_cannot_drive_the_terminal():
    result = CliRunner().invoke(main, ["train", "text.txt", "-o", "a\x1b[2J.json"], color=True)
    assert result.stdout.endswith("to a\\x1b[2J.json.\n")
