import gzip
import os
import subprocess
import sys
import threading
from itertools import count, islice
from pathlib import Path

import pytest
from documents import read_documents
from hypothesis import given
from hypothesis import strategies as st

from tokenseam.corpus import reading
from tokenseam.corpus.formats import text as plain_text
from tokenseam.corpus.formats.base import MAX_DOCUMENT_CHARACTERS
from tokenseam.corpus.reading import open_corpora


def read(corpus, **options):
    return list(read_documents(corpus, **options))


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix.lower() == ".gz" else content)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["a.txt", "a.TXT.GZ", "a", "a.jsonl", "a.JSONL.gz", "a.json.gz"])
def test_every_way_of_saving_gives_the_same_documents(tmp_path, name, end, encoding):
    lines = ["  één\t", "", " ", "two\u2028still two"]
    if "json" in name.lower():
        lines = ['{"text": "  één\\t"}', "", " ", '{"id": 2, "text": "two\u2028still two"}']
    path = written(tmp_path / name, end.join(lines).encode(encoding))
    assert read(path) == ["  één\t", "two\u2028still two"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [" a", "b "]),
        ({"keep_whitespace": True}, [" a\r\n", "\r\n", "b \r\n"]),
        ({"whole_files": True}, [" a\r\n\r\nb \r\n"]),
    ],
)
def test_options(tmp_path, options, expected):
    assert read(written(tmp_path / "a.txt", b"\xef\xbb\xbf a\r\n\r\nb \r\n"), **options) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp1255"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding):
    path = written(tmp_path / "a.txt", "שלום\nעולם".encode(encoding))
    with pytest.raises(ValueError, match=r"a\.txt, line 1: .* option encoding"):
        read(path)
    assert read(path, encoding=encoding) == ["שלום", "עולם"]


def test_strings_and_json_fields_are_taken_as_they_are(tmp_path):
    path = written(tmp_path / "a.jsonl", b'{"body": " a\\nb "}\n{"body": ""}')
    assert read(path, field="body") == read([" a\nb ", ""]) == [" a\nb ", ""]


@pytest.mark.parametrize(
    "names", [["a.py"], ["a.py", "missing.jsonl.gz"], ["data"], ["da*"], ["**/*.rs"]]
)
def test_strings_that_name_files_are_refused(tmp_path, monkeypatch, names):
    monkeypatch.chdir(tmp_path)
    written(tmp_path / "a.py", b"a")
    written(tmp_path / "data" / "b", b"b")
    for corpus in (names, iter(names)):
        with pytest.raises(ValueError, match=r"each file as a pathlib\.Path"):
            read(corpus)
    assert read([{"text": name} for name in names]) == names


def test_documents_that_only_look_like_paths():
    for documents in (["."], ["*"], [__file__, "a cat"], ["a\0"], ["a" * 5000], ["see a.txt"]):
        assert read(documents) == documents


@pytest.mark.parametrize(
    ("name", "line", "options"),
    [
        ("a.txt", " a\r\n", {}),
        ("a.txt", " a\r\n", {"keep_whitespace": True}),
        ("a.txt", " a\r\n", {"whole_files": True}),
        ("a.jsonl", '{"text": "a"}\r\n', {}),
    ],
)
def test_joined_files_read_like_one(tmp_path, name, line, options):
    joined = b"".join(part.encode("utf-8-sig") for part in (line, "", line, ""))
    clean = read(written(tmp_path / name, line.encode() * 2), **options)
    assert read(written(tmp_path / name, joined), **options) == clean


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.tar.xz", "a.ZIP"])
def test_archives_are_named(tmp_path, name):
    with pytest.raises(ValueError, match=f"{name} is an archive .* Unpack it"):
        read_documents(written(tmp_path / name, b"a").parent)


@pytest.mark.parametrize("whole_files", [False, True])
def test_a_nul_is_refused(tmp_path, whole_files):
    path = written(tmp_path / "a.txt", b"a\nb\n" + "cat".encode("utf-16-le"))
    with pytest.raises(ValueError, match=r"a\.txt, line 3: there is a NUL.*utf-16-le"):
        read(path, whole_files=whole_files)


def test_a_stream_is_not_read_ahead():
    assert list(islice(read_documents(map(str, count())), 2)) == ["0", "1"]


def test_order_of_folders_globs_and_lists(tmp_path):
    for name in ["b.txt", "sub/c.txt", "a[1].txt", ".git/d.txt", ".DS_Store"]:
        written(tmp_path / name, name.encode())
    (tmp_path / "sub" / "loop").symlink_to(tmp_path / "sub")
    everything = ["a[1].txt", "b.txt", "sub/c.txt"]
    assert read(tmp_path) == read(str(tmp_path)) == everything
    assert read(f"{tmp_path}/*.txt") == read(tmp_path.glob("*.txt")) == everything[:2]
    assert read([tmp_path / "b.txt", tmp_path / "a[1].txt"]) == ["b.txt", "a[1].txt"]


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["a\nb"], daemon=True).start()
    assert read(pipe) == ["a", "b"]


@pytest.mark.parametrize("name", ["missing.txt", "missing/*.txt", "", "a long text " * 100])
def test_a_missing_input_is_reported_before_reading(name):
    with pytest.raises(FileNotFoundError, match="No file or folder matches"):
        read_documents(name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"fine\r\n" * 50_000 + b"caf\xe9\n", "line 50001: the bytes are not utf-8"),
        ("a.txt.gz", b"fine\n\xff", "line 2: the bytes are not utf-8"),
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b', "line 3: this is not valid JSON"),
        ("a.jsonl", b"[" * 100_000, "line 1: this is not valid JSON"),
        ("a.jsonl", b'[\n  {"text": "a"}\n]', "line 1: .* json for one array"),
        ("a.jsonl", b'[{"text": "a"}]', "line 1: .* format to json"),
        ("a.jsonl", b'["a", "b"]', "line 1: the document is of type list"),
        ("a.jsonl", b'{"body": "a"}', "line 1: there is no field “text”.* has “body”"),
        ("a.jsonl", b'{"text": 7}', "line 1: the document is of type int, not str: 7"),
        ("a.jsonl", b'{"text": "\\ud83d"}', "line 1: .* lone surrogate"),
    ],
    ids=range(10),
)
def test_damage_is_reported_with_its_place(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"{name}, {message}"):
        read(written(tmp_path / name, content))


@pytest.mark.parametrize(
    "content", [b"plain text", gzip.compress(b"some text\n" * 99, mtime=0)[:-9]]
)
def test_a_broken_gzip_file(tmp_path, content):
    (tmp_path / "a.gz").write_bytes(content)
    with pytest.raises(ValueError, match=r"a\.gz cannot be unpacked"):
        read(tmp_path / "a.gz")


@pytest.mark.parametrize(
    ("corpus", "error", "message"),
    [
        ([{"body": "a"}], ValueError, "index 0: there is no field “text”.* has “body”"),
        (["a", None], TypeError, "index 1 is of type NoneType"),
        (["a", "\ud800"], ValueError, "index 1 has a lone surrogate"),
        ([Path(), "a"], TypeError, "mixes paths with documents"),
        ({"a", "b"}, TypeError, "no fixed order"),
        ({"train": ["a"]}, TypeError, "type dict"),
        (7, TypeError, "type int"),
    ],
)
def test_what_is_not_a_corpus(corpus, error, message):
    with pytest.raises(error, match=message):
        read(corpus)


def test_options_that_cannot_apply(tmp_path):
    with pytest.raises(ValueError, match="no encoding 'hex'"):
        read([], encoding="hex")
    with pytest.raises(ValueError, match="one of text, jsonl"):
        read([], format="xml")
    for field in ([], 3, ["a", None]):
        with pytest.raises(TypeError, match="a list of names"):
            read([], field=field)
    with pytest.raises(ValueError, match="field is for JSON Lines"):
        read(written(tmp_path / "a.txt", b"body"), field="body")
    assert read(tmp_path / "a.txt", field="text") == read(tmp_path / "a.txt", field=["text"])
    with pytest.raises(TypeError, match=r"no option 'seam'. A corpus takes field, format"):
        read([], seam="a")
    with pytest.raises(ValueError, match="has the format jsonl"):
        read(written(tmp_path / "a.jsonl", b"{}"), whole_files=True)


def test_the_limit_is_exact(tmp_path):
    longest = "a" * MAX_DOCUMENT_CHARACTERS
    assert read(written(tmp_path / "a.txt", f"{longest}\nb".encode())) == [longest, "b"]
    for corpus in (written(tmp_path / "b.txt", f"{longest}a\n".encode()), [longest + "a"]):
        with pytest.raises(ValueError, match="limit of 10,000,000 characters"):
            read(corpus)


@pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's")
@pytest.mark.parametrize("options", [{}, {"whole_files": True}])
def test_a_gigabyte_line_is_refused_within_caps_on_memory_and_time(tmp_path, options):
    with (tmp_path / "line.txt").open("wb") as stream:
        stream.write(b"a" * (MAX_DOCUMENT_CHARACTERS + 2))
        stream.truncate(1 << 30)
    program = f"""
import resource
from tokenseam.corpus.reading import open_corpora
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (200 << 20), -1))
resource.setrlimit(resource.RLIMIT_CPU, (10, -1))
list(open_corpora(["line.txt"], {options})[0].contents())
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"ValueError: line.txt, line 1: the document is longer than the limit" in done.stderr


@given(
    st.lists(
        st.sampled_from(["a", "שש", " ", "\n", "\r", "\r\n", "\ufeff", "\u0a0a"]), max_size=40
    ),
    st.integers(1, 12),
    st.sampled_from([{}, {"keep_whitespace": True}, {"seam": "(?<=a\\n)(?=a)"}]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_shards_hold_the_same_documents(tmp_path_factory, parts, size, options, encoding):
    path = written(tmp_path_factory.getbasetemp() / "shards.txt", "".join(parts).encode(encoding))
    given = {"encoding": encoding, "keep_whitespace": "keep_whitespace" in options}
    [source] = open_corpora([path], given, seam=options.get("seam"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_SMALLEST_SHARD", size)
        shards = list(reading.plan_shards(source.readers, float("inf")))
        patch.setattr(plain_text, "_BUFFER_BYTES", size)  # A block may end anywhere.
        documents = [text for shard, _ in shards for one in shard for _, text in one.read()]
    assert documents == [text for texts in source.contents() for text in texts]


@pytest.mark.parametrize(
    ("encoding", "line", "bad"), [("utf-8", "fine\r", b"\xff"), ("utf-16-le", "ઊ\n", b"\0\xdc")]
)
def test_bad_bytes_are_placed_by_characters_that_end_lines(tmp_path, encoding, line, bad):
    path = written(tmp_path / "a.txt", (line * 20_000).encode(encoding) + bad + b"aa")
    with pytest.raises(ValueError, match="line 20001: the bytes are not"):
        read(path, encoding=encoding)


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
@pytest.mark.parametrize("bad", [b"\xff", b"\0"])
@pytest.mark.parametrize("block", range(1, 9))
def test_a_fault_has_its_line_wherever_a_block_ends(tmp_path, monkeypatch, end, bad, block):
    monkeypatch.setattr(plain_text, "_BUFFER_BYTES", block)
    with pytest.raises(ValueError, match="line 4: "):
        read(written(tmp_path / "a.txt", f"a{end}bc{end}{end}".encode() + bad))
