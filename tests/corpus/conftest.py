import gzip
import json
import random

import pytest
from click.testing import CliRunner

from tokenseam.cli import main

WORDS = ["the", "cat", "unbelievably", "שלום", "עולם", "日本語", "💩", "naïve", "1999", "ကခ", "<s>"]


@pytest.fixture(scope="session")
def lines():
    chance = random.Random(0)
    return [" ".join(chance.choices(WORDS, k=chance.randint(1, 12))) for _ in range(3000)]


@pytest.fixture
def folder(tmp_path, lines):
    """`lines`, spread over every kind of file."""
    folder = tmp_path / "corpus"
    folder.mkdir()
    records = (json.dumps({"text": line}) for line in lines[2000:2500])
    (folder / "a.txt").write_bytes("\r\n".join(lines[:2000]).encode("utf-8-sig"))
    (folder / "b.jsonl").write_text("\n".join(records))
    (folder / "c.txt").touch()
    (folder / "d.txt.gz").write_bytes(gzip.compress("\n".join(lines[2500:]).encode()))
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command line in the test's folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)))
