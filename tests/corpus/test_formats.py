import bz2
import csv
import gzip
import io
import json
import lzma
import math
import os
import sys
import threading
import tracemalloc
import warnings
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from documents import read_documents
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather

from tokenseam.corpus.formats import json_records

TEXTS = ['Hello, "wörld"', "two\nlines;\t\tshalom", " שלום "]
RECORDS = [{"id": n, "text": text, "meta": {"Body": text}} for n, text in enumerate(TEXTS)]
COMPRESSORS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".XZ": lzma.compress,
    ".zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("error", UserWarning)  # pytest restores the filters after each test.


def read(corpus, **options):
    return list(read_documents(corpus, **options))


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def as_csv(rows, **dialect):
    csv.writer(stream := io.StringIO(), **dialect).writerows(rows)
    return stream.getvalue()


def write_table(name, records=RECORDS):
    table = pa.Table.from_pylist(records)
    with Path(name).open("wb") as file:
        if name.endswith(".parquet"):
            pq.write_table(table, file, row_group_size=2)
        elif name.endswith(".feather"):
            feather.write_feather(table, file, chunksize=2)
        else:
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table, max_chunksize=2)
    return name


def write_records(name, records=RECORDS):
    if name.endswith(".json"):
        return written(name, json.dumps(records, indent=2))
    if name.endswith(".jsonl"):
        return written(name, "\n".join(map(json.dumps, records)))
    return write_table(name, records)


TABLES = ["a.parquet", "a.feather", "a.arrow"]
NESTING = ["a.json", "a.jsonl", *TABLES]
ROWS = [("id", "text"), *enumerate(TEXTS)]
TEXT_FORMATS = {
    "a.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "a.json": json.dumps(RECORDS),
    "a.csv": as_csv(ROWS),
    "a.tsv": as_csv(ROWS, delimiter="\t"),
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_every_compression_around_every_text_format(name, suffix):
    content, compress = TEXT_FORMATS[name].encode("utf-8-sig"), COMPRESSORS[suffix]
    # Parallel compressors write several streams, one after another.
    assert read(written(name + suffix, compress(content[:20]) + compress(content[20:]))) == TEXTS


@pytest.mark.parametrize("suffix", [".bz2", ".XZ", ".zst"])
def test_a_compressed_file_that_is_cut_short_or_is_not_compressed(suffix):
    for content in (COMPRESSORS[suffix](b"some text\n" * 99)[:-5], b"some plain text\n"):
        with pytest.raises(ValueError, match=rf"a\.txt{suffix} cannot be unpacked"):
            read(written(f"a.txt{suffix}", content))


@pytest.mark.parametrize("field", ["text", "TEXT", "meta.Body", "Meta.body"])
@pytest.mark.parametrize("name", NESTING)
def test_fields(name, field):
    assert read(write_records(name), field=field) == TEXTS


@pytest.mark.parametrize("name", NESTING)
def test_the_exact_name_wins_and_an_unclear_one_is_refused(name):
    write_records(name, [{"Text": "a", "TEXT": "b", "x.y": "c", "x": {"y": "d"}}])
    assert (read(name, field="TEXT"), read(name, field="x.y")) == (["b"], ["c"])
    with pytest.raises(ValueError, match="could be any of “Text”, “TEXT”"):
        read(name)


@pytest.mark.parametrize("name", NESTING)
def test_a_wrong_field(name):
    with pytest.raises(ValueError, match=f"{name}.*no field “body”.* “id”, “text”, “meta.Body”"):
        read(write_records(name), field="body")
    with pytest.raises(ValueError, match=rf"{name}, \w+ 1: the document is of type int"):
        read(name, field="id")


@pytest.mark.parametrize("name", NESTING)
def test_nulls_are_skipped_and_counted(name):
    write_records(name, [{"m": {"t": "a"}}, {"m": None}, {"m": {"t": None}}, {"m": {"t": ""}}])
    with pytest.warns(UserWarning, match=rf"Skipped 2 null .* first at {name}, \w+ 2\.") as caught:
        assert read(name, field="m.t") == ["a", ""]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_nan_in_json_is_a_null(name):
    write_records(name, [{"m": {"t": math.nan}}, {"m": math.nan}, {"m": {"t": "a"}}])
    with pytest.warns(UserWarning, match="Skipped 2 null"):
        assert read(name, field="m.t") == ["a"]


@pytest.mark.parametrize("name", ["a.parquet", "a.feather"])
def test_only_the_one_column_is_read(name):
    blob = os.urandom(1 << 20)
    content = bytearray(Path(write_table(name, [{"blob": blob, "text": "a"}])).read_bytes())
    start = 4 if name == "a.parquet" else content.index(blob[:16]) - 16
    content[start : start + 1000] = b"\xff" * 1000
    assert read(written(name, content)) == ["a"]
    with pytest.raises(ValueError, match="cannot be read as"):
        read(name, field="blob")


@pytest.mark.parametrize("name", TABLES)
def test_a_damaged_table(name):
    content = Path(write_table(name)).read_bytes()
    with pytest.raises(ValueError, match=f"{name} cannot be read as .* downloaded whole"):
        read(written(name, content[:-30]))


def test_a_table_names_its_extra(monkeypatch):
    write_table("a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"Reading Parquet needs .*tokenseam\[parquet\]"):
        read("a.parquet")


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name")
def test_a_name_that_is_not_utf8():
    name = write_table(os.fsdecode(b"caf\xe9.parquet"), [{"text": "a"}, {"text": None}])
    with pytest.warns(UserWarning, match=r"at caf\\xe9\.parquet, row 2"):
        assert read(name) == ["a"]


@pytest.mark.parametrize(
    "name", ["a.jl", "a.jsonl.00", "a.jsonl.aa", "a.json-00001-of-00016", "a.tab", "a.CSV.1"]
)
def test_names_that_shards_and_other_tools_have(name):
    content = TEXT_FORMATS["a.jsonl" if ".j" in name else "a.tsv"]
    assert read(written(name, content)) == TEXTS
    assert read(written(f"{name}.gz", gzip.compress(content.encode()))) == TEXTS


@pytest.mark.parametrize("name", [*TEXT_FORMATS, "a.parquet", "a.arrow"])
def test_format_overrides_the_suffix(name):
    written(name, TEXT_FORMATS[name]) if name in TEXT_FORMATS else write_table(name)
    assert read(Path(name).rename("part-0.txt"), format=name[2:]) == TEXTS


def test_json_lines_with_no_such_name_are_asked_about():
    with pytest.raises(ValueError, match="option format: jsonl or text"):
        read(written("xaa", '{"text": "a"}\n'))
    assert read("xaa", format="text") == ['{"text": "a"}']


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.json", "a.jsonl.gz", "a.parquet"])
def test_a_git_lfs_pointer(name):
    with pytest.raises(ValueError, match="git lfs pull"):
        read(written(name, "version https://git-lfs.github.com/spec/v1\nsize 12\n"))


@pytest.mark.parametrize("padding", [0, 4, 200_000])
def test_xz_with_padding_between_its_streams(padding):
    streams = [lzma.compress(text) + bytes(padding) for text in (b"a\n", b"", b"b\n" * 99_999)]
    assert read(written("a.xz", b"".join(streams))) == ["a", *"b" * 99_999]


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".XZ"])
def test_no_flipped_bit_loses_a_document(suffix):
    lines = [f"document {number}" for number in range(3)]
    content = b"".join(COMPRESSORS[suffix](f"{line}\n".encode()) for line in lines)
    for position in range(len(content)):
        damaged = bytearray(content)
        damaged[position] ^= 1 << position % 8
        with suppress(ValueError):
            assert read(written(f"a{suffix}", damaged)) == lines


@pytest.mark.parametrize("name", [*NESTING, "a.csv"])
def test_several_fields_are_one_document(name):
    records = [{"q": "Tide? ", "a": "High."}, {"q": None, "a": "Low."}]
    if name == "a.csv":
        written(name, as_csv([["q", "a"], *map(dict.values, records)]))
    else:
        write_records(name, records)
    assert read(name, field=["q", "a"]) == ["Tide? High.", "Low."]
    assert read(name, field=["a", "q"]) == ["High.Tide? ", "Low."]
    with pytest.raises(ValueError, match="no field “b”"):
        read(name, field=["q", "b"])


@pytest.mark.parametrize(
    "content",
    [
        "id,text\n1,a b\n2,c\n",
        "id;Text\r\n1;a b\r\n;\r\n\r\n2;c",
        'id, text\n1, "a b"\n2, c\n',
        '"id"|"text"\n"1"|"a b"\n"2"|"c"\n',
        "Reviews\nid,text\n1,a b\n2,c\n",
        "Reviews,,\n,,\nid,text,\n1,a b,\n2,c,\n",
        "Exported,today\n\nid,text\n1,a b\n2,c\n",
        "sep=;\nid;text\n1;a b\n2;c\n",
        ",text\n0,a b\n1,c\n",
        "\ufeffid,text\n1,a b\n\ufeffid,text\n2,c\n",
        "id,text\r\r\n1,a b\r\r\n2,c\r\r\n",
        "text\na b\n\nc\n",
        "# Exported today\ntext\na b\nc\n",
        "Reviews\n\ntext\na b\nc\n",
        'text,"stars\ngiven"\na b,1\nc,2\n',
        'id;"stars\ngiven";text;note\n1;5;a b;\n2;4;c;\n',
        '"Reviews, all\nof them, by text",\nid,text\n1,a b\n2,c\n',
        "id,text\n1,a b\ntext,id\nc,2\n",
    ],
)
def test_csv_as_spreadsheets_save_it(content):
    assert read(written("a.csv", content)) == ["a b", "c"]
    content = content.replace("text", "body").replace("Text", "Body")
    assert read(written("b.CSV", content), field="body") == ["a b", "c"]


def test_a_comma_is_text_in_a_file_of_one_column():
    assert read(written("a.csv", 'text\na, b\n"c, d"\ntext\n')) == ["a, b", "c, d", "text"]


@pytest.mark.parametrize("texts", [['"Hi," she said', "b"], ['"open', "b"], ['5" nail']])
def test_tsv_that_was_written_without_quoting(texts):
    lines = [f"{number}\t{text}" for number, text in [("id", "text"), *enumerate(texts)]]
    assert read(written("a.tsv", "\n".join(lines))) == texts


def test_a_stray_quote_in_a_tsv_that_is_longer_than_any_cell():
    texts = ['"open', *["a" * 1_000_000] * 11]
    assert read(written("a.tsv", "\n1\t".join(["id\ttext", *texts]))) == texts


def test_a_cell_may_be_longer_than_the_csv_modules_limit():
    assert read(written("a.csv", "id,text\n1," + "a" * 200_000)) == ["a" * 200_000]


def test_empty_cells_and_files():
    with pytest.warns(UserWarning, match=r"Skipped 2 null or empty .* at a\.csv, line 4"):
        assert read(written("a.csv", 'id,text\n1,"a\nb"\n2,\n3,\n')) == ["a\nb"]
    with pytest.warns(UserWarning, match=r"Skipped 1 null or empty .* at a\.csv, line 3"):
        assert read(written("a.csv", 'text\na\n""\n\nb\n')) == ["a", "b"]
    assert read(written("a.csv", "")) == read(written("a.json", " [ ] ")) == []


@pytest.mark.parametrize(
    "content", ["id,body\n1,a", "id,type\n1,text", ",type\n0,text", "id,type\n\n1,text\n\n2,b"]
)
def test_csv_with_no_text_column_lists_its_columns(content):
    with pytest.raises(ValueError, match=r"no field “text”.* has .*“(body|type)”.* format to text"):
        read_documents(written("a.csv", content))
    assert read("a.csv", format="text") == content.split()
    assert read("a.csv", format="text", whole_files=True) == [content]


def test_the_default_field_is_required_of_a_table_once_it_is_named():
    files = [Path(write_records("a.jsonl")), Path(written("b.csv", "id,body\n1,a\n"))]
    with pytest.raises(ValueError, match=r"b\.csv: there is no field “text”.* “id”, “body”"):
        read_documents(files, field="text")  # Nothing has been read yet.
    assert read(written("c.txt", "a"), field="text") == read(["a"], field="text") == ["a"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Title\nid;note\n1;body", "a.csv: there is no field “body”.* has “id”, “note”"),
        ("a.csv", "Title\nbody\na", "If line 2 is the header, put an empty line above it"),
        ("a.csv", "id,body\n1,a\n2,b, c", "line 3: the row has 3 cells.* double quotes"),
        ("a.csv", 'id,body\n1,"a\n2,b', "line 2: a cell opens with a double quote"),
        ("a.tsv", 'id\tbody\n1\t"a\nb', "line 2: a cell opens with a double quote"),
        ("a.tsv", 'id\tbody\n1\t"a\n2\tb"', "line 2: .* one cell or several rows"),
        ("a.csv", "body,body\na,b", "line 1: the field “body” could be any of"),
        ("a.csv", b"id,body\n1,caf\xe9", "line 2: the bytes are not utf-8"),
        ("a.json", '["a", {"body": "b"', "item 2: this is not valid JSON"),
        ("a.json", '["a", "b"', "item 3: .* a bracket that ends"),
        ("a.json", '["a"]\n["b"]', r"item 2: .* format to jsonl"),
        ("a.json", "[" * 100_000, "item 1: .* recursion"),
        ("a.json", b'["a",\n"caf\xe9"]', "a.json: the bytes are not utf-8"),
        (
            "a.json",
            '["' + "a" * 30_000_000,
            "item 1: the item is broken, or is longer than the limit",
        ),
        ("a.json", '{\n"data": [{"body": "a"}]}', r"line 1: .* jq -c '\.data\[\]'"),
        ("a.jsonl.zst", bytes.fromhex("28b52ffd00a8110000") + b'""', "too much memory.* unpack it"),
        ("a.xlsx", "PK", "Save its sheet as CSV"),
    ],
    ids=range(17),
)
def test_damage_is_reported_with_its_place(name, content, message):
    with pytest.raises(ValueError, match=message):
        read(written(name, content), field="body")


@settings(max_examples=60)
@given(st.lists(st.text()), st.integers(1, 9), st.sampled_from([None, 1]))
def test_an_array_is_read_the_same_in_blocks_of_any_size(tmp_path_factory, texts, size, indent):
    items = [text if len(text) % 2 else {"n": 12.5, "text": text} for text in texts]
    path = written(tmp_path_factory.getbasetemp() / "blocks.json", json.dumps(items, indent=indent))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_records, "_BLOCK_CHARACTERS", size)
        assert read(path) == texts


def test_an_array_need_not_fit_in_memory():
    written("a.json", json.dumps([{"text": "a" * 10_000}] * 2000))
    tracemalloc.start()
    try:
        assert sum(map(len, read_documents("a.json"))) == 20_000_000
        assert tracemalloc.get_traced_memory()[1] < 2 * max(2e6, os.cpu_count() << 17)
    finally:
        tracemalloc.stop()


def test_a_command_prints_each_warning_once_and_plainly(run):
    warnings.simplefilter("always", UserWarning)
    written("a.csv", "id,text\n1,hello\n2,\n")
    result = run("tokenize", "a.csv", "-t", "hebrew-bpe", "-o", "a.bin", "--field", "text")
    assert result.exit_code == 0
    assert result.stderr.startswith("Warning: Skipped 1 null or empty cell, the first at a.csv")
    assert len(result.stderr.splitlines()) == 1


def test_a_command_refuses_a_typed_field_that_the_table_lacks(run):
    written("a.csv", "id,body\n1,hello\n")
    result = run("tokenize", "a.csv", "-t", "hebrew-bpe", "-o", "a.bin", "--field", "text")
    assert result.exit_code == 1
    assert "a.csv: there is no field “text”" in result.stderr
    assert "“id”, “body”" in result.stderr


def test_a_table_from_a_pipe():
    os.mkfifo("a.csv")
    threading.Thread(target=written, args=["a.csv", "id,text\n1,a\n"], daemon=True).start()
    assert read("a.csv") == ["a"]


@pytest.mark.parametrize(
    "content", ["id,text\n1,high\ntide\n2,low\n", "id,text,label\n1,high\ntide,0\n2,low,1\n"]
)
def test_a_row_that_may_be_the_rest_of_a_cell(content):
    with pytest.raises(ValueError, match=r"line 3: .* the rest of the cell above"):
        read(written("a.csv", content))
    mended = content.replace("high\ntide", '"high\ntide"')
    assert read(written("a.csv", mended)) == ["high\ntide", "low"]
