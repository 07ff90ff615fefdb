"""Extreme inputs end in a result or a clear refusal, under a cap on memory and CPU time."""

import os
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux"),
]

PROGRAM = """
import itertools, resource
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
from tokenseam import EncodingVisualizer
visualizer = EncodingVisualizer({tokenizer!r})
try:
    print(repr(visualizer.{call}).splitlines()[0][:200])
except ValueError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("tokenizer", "call", "expected"),
    [
        ("gpt2", "render('a' * 10_000_001)", "at most 10,000,000"),
        ("gpt2", "align(['a' * 6_000_000] * 2)", "at most 10,000,000"),
        ("gpt2", "align('a' * 6_000_000, pair='a' * 6_000_000)", "at most 10,000,000"),
        (
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            "align([dict(role='user', content='a' * 10_000_001)])",
            "at most 10,000,000",
        ),
        ("gpt2", "render('a', itertools.repeat((0, 1, 'A')))", "over 250,000 annotations"),
        (
            "gpt2",
            "render('a ' * 5000, [(i, 10_000 - i, 'A') for i in range(4000)])",
            "More than 100",
        ),
        ("gpt2", "render('a' + '\\u0301' * 10_000)", "10,001 code points"),
        ("gpt2", "explain('a' * 1_000_000)", "at most 100,000"),
        ("xlm-roberta-base", "align('a' + '\\u0301' * 10_000)", "<Alignment"),
        ("gpt2", "render(' ' * 1_000_000).to_html()", "<div"),
        ("xlm-roberta-base", "render(' ' * 1_000_000 + 'a').to_html()", "<div"),
        ("gpt2", "render('ab' * 500_000).to_html()", "<div"),
        ("bert-base-uncased", "render('ab' * 500_000).to_html()", "<div"),
        ("gpt2", "render('🇯🇵' * 150_000).to_html()", "<div"),
    ],
)
def test_extreme_input(tokenizer, call, expected):
    command = [sys.executable, "-c", PROGRAM.format(tokenizer=tokenizer, call=call)]
    # Each thread reserves memory, which would tie the cap to the number of cores.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    assert expected in subprocess.check_output(command, env=environment, text=True)


def test_showing_a_huge_file_is_refused_without_reading_it_all(tmp_path):
    with (file := tmp_path / "huge.txt").open("wb") as stream:
        stream.truncate(3 << 30)
    command = f'ulimit -d 1000000; "{sys.executable}" -m tokenseam show -t hebrew-bpe -f "{file}"'
    environment = os.environ | {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    result = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert "10,000,001 or more characters, and at most 10,000,000" in line


def test_arguments_are_read_as_utf8_in_an_ascii_locale():
    command = [sys.executable, "-m", "tokenseam", "show", "שלום", "-t", "hebrew-bpe"]
    command += ["-a", "0", "4", "é"]
    ascii_only = os.environ | {"LC_ALL": "C"}
    assert subprocess.check_output(command, env=ascii_only) == subprocess.check_output(command)
