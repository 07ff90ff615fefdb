import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import zoo

from tokenseam import Report, measure, train_bpe


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, text in {"en.txt": "a cat", "he.txt": "חתול", "lang=he/en.txt": "a dog"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")


def test_report_prints_and_saves(run):
    result = run("report", "en.txt", "he.txt", "-r", "en", "-o", "r.yaml", "-o", "r.csv")
    expected = measure("gpt2", {"en": ["a cat"], "he": ["חתול"]}, reference="en")
    assert result.output == f"{Report.load('r.yaml')}\n"
    assert Report.load("r.yaml") == expected
    assert Path("r.csv").read_text().count("\n") == 3
    assert "ח²" in run("report", "he.txt", "--examples").output


@pytest.mark.parametrize(
    ("arguments", "documents"),
    [
        (["pets=en.txt", "pets=he.txt"], {"pets": 2}),
        (["en.txt", "lang=he/en.txt"], {"en.txt": 1, "lang=he/en.txt": 1}),
        (["lang=he", "*.txt"], {"lang=he": 1, "*.txt": 2}),
    ],
)
def test_how_corpora_are_named(run, arguments, documents):
    run("report", *arguments, "-o", "r.json")
    assert {row.corpus: row.documents for row in Report.load("r.json").rows} == documents


@pytest.mark.slow
def test_saved_runs_are_combined_and_plotted(run):
    run("report", "en.txt", "-o", "a.yaml")
    run("report", "he.txt", "-o", "b.json")
    loaded = run("report", "--load", "a.yaml", "--load", "b.json", "-r", "en", "-o", "r.svg")
    assert loaded.output == run("report", "en.txt", "he.txt", "-r", "en").output
    assert "relative to en" in Path("r.svg").read_text("utf-8")
    assert "old/en" in run("report", "--load", "old=a.yaml", "lang=he/en.txt").output


def test_tokenize(run):
    Path("a.jsonl").write_text('{"body": "a cat"}', "utf-16")
    options = "-t gpt2 -o a.bin --dtype uint16 --field body --encoding utf-16 --end-token"
    result = run("tokenize", "a.jsonl", *options.split(), "<|endoftext|>")
    assert result.output == "Wrote 3 tokens to a.bin\n"
    assert np.fromfile("a.bin", "<u2").tolist() == [64, 3797, 50256]


def test_a_format_several_fields_and_the_end_token(run):
    Path("a.dat").write_text('{"q": "a", "a": " cat"}')
    arguments = [
        "tokenize",
        "a.dat",
        "-t",
        "gpt2",
        "-o",
        "a.bin",
        "--format",
        "jsonl",
        "--field",
        "q",
        "--field",
        "a",
    ]
    for more, expected in [([], [64, 3797, 50256]), (["--end-token", ""], [64, 3797])]:
        assert run(*arguments, *more).exit_code == 0
        assert np.fromfile("a.bin", "<u4").tolist() == expected


def test_a_report_names_no_folder(run, tmp_path):
    paths = [tmp_path / name for name in ("en.txt", "lang=he/en.txt", "h*.txt")]
    assert run("report", *paths, "-o", "r.json").exit_code == 0
    assert str(tmp_path) not in Path("r.json").read_text()


@pytest.mark.slow
def test_tokenize_between_pipes(tmp_path):
    arguments = ["-m", "tokenseam", "tokenize", "/dev/stdin", "-t", "gpt2", "-o", "/dev/stdout"]
    done = subprocess.run([sys.executable, *arguments], input=b"a cat", capture_output=True)
    assert np.frombuffer(done.stdout, "<u4").tolist() == zoo.library_ids("gpt2", "a cat")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report", "nothing to report on"),
        ("report missing.txt", "No file or folder matches 'missing.txt'"),
        ("report en=", "lacks a name or a path"),
        ("report en.txt -r english", "not among the corpora"),
        ("report en.txt -o r.xlsx", "Cannot tell the format"),
        ("report en.txt -o missing/r.csv", "a folder that exists"),
        ("report en.txt -o en.txt", "also an input"),
        ("report --load missing.yaml", "no tokenseam report at"),
        ("report en.txt --scheduler nonsense://", "No Dask scheduler answers"),
        ("report en.txt --field text", "field is for JSON Lines"),
        ("tokenize en.txt -t gpt2 -o a.bin --field text", "field is for JSON Lines"),
        ("train en.txt -o a.json --field text", "field is for JSON Lines"),
        ("tokenize en.txt -t gpt2 -o en.txt", "also an input"),
        ("tokenize en.txt -t gpt2 -o missing/a.bin", "Cannot write missing/a.bin"),
    ],
)
def test_a_mistake_is_one_line(run, arguments, message):
    result = run(*arguments.split())
    [line] = result.output.splitlines()
    assert (result.exit_code, message in line) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tokenize en.txt -t tok.json -o tok", "a file of the tokenizer"),
        ("tokenize en.txt -t tok.json -o tok.json", "a file of the tokenizer"),
        ("tokenize en.txt -t model -o model/tokenizer.json", "a file of the tokenizer"),
        ("report en.txt -t tok.json -o model/../tok.json", "a file of the tokenizer"),
        ("report en.txt -t model -o model/tokenizer.json", "a file of the tokenizer"),
        ("tokenize en.txt -t gpt2 -o data", "would replace data.json"),
        ("tokenize en.txt -t gpt2 -o data.json", "would replace data.json"),
        ("report en.txt -o data.csv", "would replace data.csv"),
    ],
)
def test_no_output_destroys_a_file(run, arguments, message):
    Path("model").mkdir()
    content = train_bpe(["a"], 256).to_str()
    files = [Path(name) for name in ("tok.json", "model/tokenizer.json", "data.json", "data.csv")]
    for file in files:
        file.write_text(content, "utf-8")
    assert message in run(*arguments.split()).output
    assert [file.read_text("utf-8") for file in files] == [content] * 4


def test_quiet_runs_can_replace_their_own_output(run):
    for arguments in ("tokenize en.txt -t gpt2 -o a -q", "report en.txt -o r.json -q") * 2:
        assert run(*arguments.split()).exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--chart premium", "a premium needs a reference"),
        ("--load old=en.yaml --chart pie", "a pie needs one run"),
        ("--load en.yaml -r en -t hebrew-bpe", "“hebrew-bpe” was not measured on the reference"),
    ],
)
def test_a_mistake_is_found_before_the_corpus_is_read(run, arguments, message):
    run("report", "en.txt", "-o", "en.yaml")
    Path("bad.txt").write_bytes(b"\xff")
    assert message in run("report", "bad.txt", "-o", "r.svg", *arguments.split()).output


def test_a_field_needs_only_one_json_lines_input(run):
    Path("a.jsonl").write_text('{"body": "a cat"}')
    assert run("report", "en.txt", "a.jsonl", "--field", "body").exit_code == 0
