import subprocess
import sys
import tarfile
from collections import Counter
from importlib.resources import files
from itertools import product
from pathlib import Path

import pytest
from tokenizers import Tokenizer

FOLDER = files("tokenseam.backends") / "bundled" / "hebrew-bpe"
SCRIPT = Path(__file__).parents[2] / "scripts" / "build_hebrew_bpe.py"


@pytest.fixture(scope="module")
def hebrew():
    return Tokenizer.from_file(str(FOLDER / "tokenizer.json"))


def split_characters(tokenizer, lines):
    split = []
    for line, encoding in zip(lines, tokenizer.encode_batch(lines), strict=True):
        covers = Counter(i for start, end in encoding.offsets for i in range(start, end))
        split += [line[i] for i, tokens in covers.items() if tokens > 1]
    return split


@pytest.mark.slow
def test_the_script_rebuilds_the_file_byte_for_byte(tmp_path):
    subprocess.run([sys.executable, SCRIPT, tmp_path / "rebuilt.json"], check=True)
    assert (tmp_path / "rebuilt.json").read_bytes() == (FOLDER / "tokenizer.json").read_bytes()


def test_it_has_16000_tokens_and_its_licence_beside_it(hebrew):
    assert hebrew.get_vocab_size() == 16_000
    assert "CC BY-SA 4.0" in (FOLDER / "LICENSE.md").read_text("utf-8")


def test_prose_with_points_quotes_and_numbers_has_no_split_character(hebrew):
    lines = [
        "בְּרֵאשִׁית בָּרָא אֱלֹהִים",
        "ד״ר ג׳ונס אמרה: „בית־הספר נפתח ב-1948” – ועלה 3,500 ₪ (כ־12%)…",
        "\u200f“שלום”, ‘עולם’\u00a0— 25°",
    ]
    assert split_characters(hebrew, lines) == []
    assert split_characters(hebrew, ["שלום 💩"]) == ["💩"]


def test_no_hebrew_letter_is_split_whatever_its_neighbours(hebrew):
    letters = [chr(point) for point in range(ord("א"), ord("ת") + 1)]
    words = list(map("".join, product(["", " "], letters, letters, letters)))
    assert split_characters(hebrew, words) == []


def test_flores_devtest_meets_the_targets(hebrew, data_dir):
    with tarfile.open(data_dir / "flores" / "flores200-subset.tar.xz") as archive:
        lines = archive.extractfile("devtest/heb_Hebr.devtest").read().decode().splitlines()
    characters = sum(map(len, lines))
    tokens = sum(len(encoding.ids) for encoding in hebrew.encode_batch(lines))
    split = len(split_characters(hebrew, lines))
    assert characters / tokens >= 3.3
    assert split / characters < 0.001
