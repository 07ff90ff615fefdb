import json
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import zoo
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tokenseam import Report, measure
from tokenseam.report.grid import Grid

PERCENTS = (50, 95, 99, 100)


def percentiles(row):
    return [row.length_median, row.length_p95, row.length_p99, row.length_max]


def nearest_ranks(lengths):
    return [sorted(lengths)[math.ceil(p * len(lengths) / 100) - 1] for p in PERCENTS]


def word_counter(template="$A"):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "!": 1, "?": 2}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=[("!", 1)])
    return tokenizer


@pytest.mark.filterwarnings("ignore:This sequence already has")
@pytest.mark.parametrize("family", ["gpt2", "bert", "minilm", "t5", "sp-mistral", "byt5"])
def test_lengths_are_the_librarys_with_special_tokens(family, lines):
    documents = [*lines[:200], "", "a</s>", "word " * 300]
    lengths = [len(zoo.library_ids(family, text)) for text in documents]
    [row] = measure(zoo.load(family), documents, max_length=20).rows
    assert percentiles(row) == nearest_ranks(lengths)
    assert dict(row.length_counts) == {n: lengths.count(n) for n in lengths}
    assert row.documents_cut == sum(n > 20 for n in lengths)
    assert row.tokens_cut == sum(max(n - 20, 0) for n in lengths)
    assert (row.longest_documents[0].place, row.longest_documents[0].file) == ("index 202", None)


def test_percentiles_are_by_nearest_rank_and_totals_are_exact():
    corpora = {"low": ["a " * n for n in range(1, 21)], "high": ["a " * n for n in range(21, 101)]}
    report = measure(word_counter(), corpora, max_length=98)
    assert percentiles(report.rows[0]) == [10, 19, 20, 20]
    [total] = report.totals
    assert percentiles(total) == [50, 95, 99, 100]
    assert (total.documents_cut, total.tokens_cut) == (2, 3)


def test_a_template_that_repeats_its_text():
    assert measure(word_counter("$A ! $A"), ["a a a"]).rows[0].length_max == 7


def test_no_limit_no_documents_and_a_tokenizers_own_limit():
    for no_limit in (None, int(1e30)):  # The second is how transformers says it.
        [row] = measure("gpt2", ["a"], max_length=no_limit).rows
        assert (row.max_length, row.documents_cut, row.tokens_cut) == (None, None, None)
    [row] = measure("gpt2", {"empty": []}, max_length=5).rows
    assert (percentiles(row), row.documents_cut) == ([None] * 4, 0)
    rows = measure([zoo.load("minilm"), word_counter()], ["a " * 200], max_length="auto").rows
    assert [(row.max_length, row.tokens_cut) for row in rows] == [(128, 74), (None, None)]


@pytest.mark.parametrize(("limit", "error"), [(0, ValueError), (1.5, TypeError), ("8", TypeError)])
def test_a_bad_limit(limit, error):
    with pytest.raises(error, match=r"max_length is .* Give a whole number"):
        measure("gpt2", ["a"], max_length=limit)


def test_the_longest_are_named_by_file_and_line_or_row_on_any_executor(tmp_path, monkeypatch):
    import pyarrow
    import pyarrow.parquet

    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("a\n\n" + "a a\n" * 20_000 + "a a a a a\n")
    (tmp_path / "b.jsonl").write_text('{"text": "a"}\n{"text": "a a a a"}\n')
    table = pyarrow.table({"text": ["a", "a", "a a a"]})
    pyarrow.parquet.write_table(table, tmp_path / "c.parquet", row_group_size=2)
    files = [Path(name) for name in ("a.txt", "b.jsonl", "c.parquet")]
    [row] = measure(word_counter(), files).rows
    assert [(one.tokens, one.place) for one in row.longest_documents] == [
        (5, "a.txt, line 20003"),
        (4, "b.jsonl, line 2"),
        (3, "c.parquet, row 3"),
        (2, "a.txt, line 3"),
        (2, "a.txt, line 4"),
    ]
    with ThreadPoolExecutor(2) as pool:
        [sharded] = measure(word_counter(), files, executor=pool).rows
    assert (sharded, sharded.longest_documents) == (row, row.longest_documents)


def test_the_page_does_not_show_where_a_corpus_is_kept(tmp_path):
    for part in ("en", "he"):
        (tmp_path / part).mkdir()
        (tmp_path / part / "a.txt").write_text("a a" if part == "he" else "a")
    report = measure(word_counter(), {"c": tmp_path})
    longest = report.rows[0].longest_documents[0]
    assert longest.place == f"{Path('he', 'a.txt')}, line 1"
    assert longest.file == str(Path("he", "a.txt"))
    assert tmp_path.parent.name not in str(report) + report._repr_html_()


def test_a_chat_is_as_long_as_its_template_makes_it():
    from transformers import AutoTokenizer

    name = zoo.HUB["smollm2"]
    chats = [
        [{"role": "user", "content": "Hi " * n}, {"role": "assistant", "content": "Hello."}]
        for n in (1, 9, 4)
    ]
    reference = AutoTokenizer.from_pretrained(name)
    lengths = [len(reference.apply_chat_template(chat, return_dict=False)) for chat in chats]
    records = [{"messages": chat} for chat in chats]
    [row] = measure(name, {"chats": records}, field="messages").rows
    assert (row.documents, row.tokens, row.has_chats) == (3, sum(lengths), True)
    assert percentiles(row) == nearest_ranks(lengths)
    assert row.longest_documents[0].number == 1
    with pytest.raises(ValueError, match="has no chat template"):
        measure("gpt2", {"chats": records}, field="messages")


@given(st.lists(st.integers(0, 5000), min_size=1, max_size=40), st.none() | st.integers(1, 9000))
def test_a_histogram_holds_every_document_on_its_side_of_the_limit(lengths, limit):
    counts = tuple(sorted(Counter(lengths).items()))
    row = replace(measure(word_counter(), ["a"]).rows[0], length_counts=counts, max_length=limit)
    bins = Grid([row]).cells[0].histogram()
    assert len(bins) <= 34
    for one in bins:
        assert one.documents == sum(one.least <= n <= (one.most or n) for n in lengths)
    assert sum(one.documents for one in bins) == len(lengths)
    cut = sum(n > (limit or math.inf) for n in lengths)
    assert sum(one.documents for one in bins if one.is_cut) == cut
    assert not bins[-1].is_cut or [one for one in bins if not one.is_cut][-1].most == limit


def test_in_a_shell(run, tmp_path):
    (tmp_path / "a.txt").write_text("a\na b c d\n")
    result = run("report", "a.txt", "--max-length", "3", "-o", "r.json", "--examples")
    assert "a 1 4 4 4 3 1 1 a.txt, line 2" in " ".join(result.output.split())
    assert "a.txt, line 1 (1 token)" in result.output
    assert Report.load("r.json").rows[0].tokens_cut == 1
    assert json.loads((tmp_path / "r.json").read_text())["rows"][0]["length_p95"] == 4
    assert "Give a whole number" in run("report", "a.txt", "--max-length", "0").output
    assert "measured now" in run("report", "--load", "r.json", "--max-length", "2").output
