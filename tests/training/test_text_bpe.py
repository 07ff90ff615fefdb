import io
import json
import random
import sqlite3
import sys
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import ByteLevelBPETokenizer

from tokenseam import SequenceBPE, train_bpe
from tokenseam.backends.libraries.tokenizers.training import BpeTrainer
from tokenseam.training import run_trainer, text_bpe

LINES = ["שלום עולם, שלום לכולם", "the lowest of the low", "עולם קטן, the world"] * 3


@pytest.fixture(scope="module")
def tokenizer():
    return train_bpe(LINES, 290)


def test_the_model_is_the_librarys_own_byte_level_bpe(tokenizer):
    reference = ByteLevelBPETokenizer()
    reference.train_from_iterator(LINES, vocab_size=290, show_progress=False)
    assert tokenizer.get_vocab_size() == 290
    ours, theirs = (json.loads(t.to_str())["model"] for t in (tokenizer, reference))
    assert (ours["vocab"], ours["merges"]) == (theirs["vocab"], theirs["merges"])


def test_long_lines_of_ordinary_words_are_not_cut():
    chance = random.Random(0)
    words = ["lowest ", "日本語" * 40 + "。", "1999", " " * 40, "=" * 80, "a" * 1022 + "."]
    text = "".join(chance.choices(words, k=300))
    reference = ByteLevelBPETokenizer()
    reference.train_from_iterator([text], vocab_size=330, show_progress=False)
    assert train_bpe([text], 330).get_vocab() == reference.get_vocab()


@pytest.mark.parametrize("letters", ["ACGT", "😀😁😂", "0123", " \t", "日本語"])
def test_the_trainer_is_given_no_long_word(monkeypatch, letters):
    given_texts = []

    def keep(trainer, batches, progress):
        given_texts.extend(text for texts in batches for text in texts)

    monkeypatch.setattr(text_bpe, "run_trainer", keep)
    text = "a " + "".join(random.Random(0).choices(letters, k=20_000)) + " z"
    train_bpe([text], 300)
    assert "".join(given_texts) == text
    assert max(map(len, given_texts)) < 1536


@given(text=st.text())
def test_any_text_round_trips(tokenizer, text):
    assert tokenizer.decode(tokenizer.encode(text).ids) == text


def test_files_and_generators_give_the_same_tokenizer(tokenizer, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(LINES), "utf-8-sig", newline="\r\n")
    records = "\n".join(json.dumps({"body": line}) for line in LINES)
    (tmp_path / "b.jsonl").write_text(records, "utf-16")
    assert train_bpe(tmp_path / "a.txt", 290).to_str() == tokenizer.to_str()
    from_records = train_bpe(tmp_path / "b.jsonl", 290, field="body", encoding="utf-16")
    assert from_records.to_str() == tokenizer.to_str()
    assert train_bpe(reversed(LINES), 290).to_str() == tokenizer.to_str()


@pytest.mark.parametrize("option", ["keep_whitespace", "whole_files"])
def test_indentation_is_learned_and_line_breaks_when_they_are_kept(tmp_path, option):
    (tmp_path / "code.txt").write_text("if a:\r\n    b\r\n" * 5)
    by_lines = train_bpe(tmp_path, 300).get_vocab()
    assert ("ĠĠ" in by_lines, "čĊ" in by_lines) == (True, False)
    assert "čĊ" in train_bpe(tmp_path, 300, **{option: True}).get_vocab()


def test_special_tokens_come_first_and_count_towards_the_size():
    trained = train_bpe(LINES, 270, special_tokens=["<|endoftext|>", "<pad>"])
    assert trained.encode("<pad><|endoftext|>").ids == [1, 0]
    assert trained.get_vocab_size() == 270


def test_rare_pairs_are_merged_only_on_request():
    assert train_bpe(["ab"], 300).get_vocab_size() == 256
    assert train_bpe(["ab"], 300, min_frequency=1).get_vocab_size() == 257


def test_a_corpus_may_be_bound_to_its_thread():
    with closing(sqlite3.connect(":memory:")) as database:
        rows = (database.execute("select 'ab ab'").fetchone()[0] for _ in range(30_000))
        assert "Ġab" in train_bpe(rows, 300).get_vocab()


@pytest.mark.parametrize("error", [KeyboardInterrupt, LookupError])
def test_an_error_in_the_corpus_reaches_the_caller(error):
    def failing():
        yield from LINES * 2_000
        raise error

    with pytest.raises(error):
        train_bpe(failing(), 300)


def test_an_error_in_the_trainer_reaches_the_caller():
    batches = [["\ud800" * 100_000]] * 50
    with pytest.raises((UnicodeError, TypeError)):
        run_trainer(BpeTrainer(9, 2, "a"), batches, progress=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("is_terminal", "progress", "shown"),
    [(True, True, True), (True, False, False), (False, True, False)],
)
def test_progress_shows_only_in_a_terminal(monkeypatch, is_terminal, progress, shown):
    class Screen(io.StringIO):
        def isatty(self):
            return is_terminal

    def slow():
        yield from ["a b"] * 300_000  # More than a batch, whose reading comes before the bar.
        time.sleep(1.1)  # The bar waits a second before it appears.

    monkeypatch.setattr(sys, "stderr", screen := Screen())
    train_bpe(slow(), 300, progress=progress)
    assert ("Reading" in screen.getvalue()) == shown


@pytest.mark.parametrize(
    ("corpus", "options", "error", "message"),
    [
        ([], {}, ValueError, "corpus is empty"),
        (["", ""], {}, ValueError, "corpus is empty"),
        ("no-such-file.txt", {}, FileNotFoundError, "no-such-file"),
        (["a", None], {}, TypeError, "index 1"),
        (LINES, {"vocab_size": 255}, ValueError, "256 or more"),
        (LINES, {"vocab_size": 256, "special_tokens": ["<s>"]}, ValueError, "257 or more"),
        (LINES, {"vocab_size": 10**12}, ValueError, "too large"),
        (LINES, {"vocab_size": "300"}, TypeError, "whole number"),
        (LINES, {"special_tokens": "<s>"}, TypeError, "list of strings"),
        (LINES, {"special_tokens": [1]}, TypeError, "must be a string"),
        (LINES, {"special_tokens": [""]}, ValueError, "too short"),
    ],
)
def test_bad_input_names_its_cause(corpus, options, error, message):
    with pytest.raises(error, match=message):
        train_bpe(corpus, **{"vocab_size": 300, **options})


def test_real_files_give_the_token_count_published_with_them(data_dir):
    trained = train_bpe(data_dir / "hebrew" / "corpus", 16_000)
    lines = (data_dir / "udhr" / "full" / "he.txt").read_text("utf-8").splitlines()
    assert sum(len(encoding.ids) for encoding in trained.encode_batch(lines)) == 1_954


def test_nothing_is_learned_from_a_special_tokens_spelling():
    marked = train_bpe(["low<|endoftext|>low"] * 9, 300, special_tokens=["<|end", "<|endoftext|>"])
    assert {piece for piece in marked.get_vocab() if len(piece) > 1} == {
        *("<|end", "<|endoftext|>", "lo", "low")
    }


def test_a_special_token_decodes_as_itself_or_is_refused():
    with pytest.raises(ValueError, match=r"would decode as '<\ufffd>'.* ASCII"):
        train_bpe(LINES, 300, special_tokens=["<é>"])
    marked = train_bpe(LINES, 300, special_tokens=["<סוף>"])
    assert marked.decode(marked.encode("é<סוף>é").ids, skip_special_tokens=False) == "é<סוף>é"


@pytest.mark.parametrize(("train", "data"), [(train_bpe, LINES), (SequenceBPE.train, [b"abab"])])
def test_training_is_refused_under_tokenizers_1(monkeypatch, train, data):
    monkeypatch.setattr("tokenseam.backends.libraries.tokenizers.IS_VERSION_1", True)
    with pytest.raises(ImportError, match='pip install "tokenizers<1"'):
        train(data, 300)
