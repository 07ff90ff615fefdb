import gzip
import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from documents import read_documents

from tokenseam import tokenize_dataset

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
BESIDE = "README.md LICENSE LICENSE-MIT _SUCCESS dataset_info.json SHA256SUMS Thumbs.db"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(names):
    """Write files under `data`, each with its own name as its one document."""
    for name in names.split():
        (path := Path("data", name)).parent.mkdir(parents=True, exist_ok=True)
        content = (json.dumps({"text": name}) if ".json" in name else name).encode()
        if name.endswith(".parquet"):
            pq.write_table(pa.table({"text": [name]}), path)
        else:
            path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)


def read(corpus, **options):
    return " ".join(read_documents(corpus, **options))


def suggested_glob(caught):
    return re.search("such as '(.*?)'", str(caught.value))[1]


@pytest.mark.parametrize("suffix", [".txt", ".jsonl", ".parquet"])
def test_only_the_data_is_read(suffix):
    data = f"a{suffix} license_plates{suffix} more/b{suffix}"
    make(f"{data} {BESIDE} _temporary/0/a{suffix} __MACOSX/a{suffix}")
    assert read("data") == read("data/*") == read(f"data/**/*{suffix}") == data
    assert read("data/_temporary") == f"_temporary/0/a{suffix}"


def test_a_readme_is_read_when_it_is_asked_for_but_never_beside_records():
    make("README.md a.md b.jsonl")
    assert read("data/*.md") == "README.md a.md"
    assert read("data/README.md") == "README.md"
    with pytest.raises(ValueError, match=r"README\.md describes the data"):
        read(Path("data").iterdir())


def test_a_folder_with_no_data():
    make(BESIDE)
    with pytest.raises(FileNotFoundError, match="no file of data in data"):
        read("data")


def test_shards_win():
    make("a.parquet notes.txt")
    with pytest.warns(UserWarning, match=r"and not data/notes\.txt"):
        assert read("data") == "a.parquet"
    assert read([Path("data/a.parquet"), Path("data/notes.txt")]) == "a.parquet notes.txt"


def test_a_mixture_is_refused_with_remedies_that_work():
    make("a.jsonl b.jsonl clean.py")
    with pytest.raises(ValueError, match=r"mixes formats: data/a\.jsonl, data/clean\.py") as caught:
        read("data")
    assert read(suggested_glob(caught)) == "a.jsonl b.jsonl"
    assert read("data", format="text").endswith('"b.jsonl"} clean.py')


def test_the_suggested_glob_takes_every_shard():
    make(f"{(shards := 'a.jsonl.00 more/a.jsonl.01')} run.sh")
    with pytest.raises(ValueError, match="mixes formats") as caught:
        read("data")
    assert read(suggested_glob(caught)) == shards


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        ("train-0.parquet train-1.parquet", "test-0.parquet"),
        ("train/a.jsonl", "validation/a.jsonl"),
        ("wiki.train.raw", "wiki.test.raw wiki.valid.raw"),
        ("en.dev", "en.devtest"),
        ("Train.txt", "test.txt other.txt"),
    ],
)
def test_several_splits_are_refused(wanted, others):
    make(f"{wanted} {others}")
    for corpus in ("data", "data/*"):
        with pytest.raises(ValueError, match="holds several splits") as caught:
            read(corpus)
        assert read(suggested_glob(caught)) == wanted
    assert read([Path("data", name) for name in f"{wanted} {others}".split()]).startswith(wanted)


@pytest.mark.parametrize("names", ["model.py test_io.py train.py", "contest.txt train.txt"])
def test_names_that_are_no_splits(names):
    make(names)
    assert read("data") == names


def test_no_file_is_read_twice():
    make("a.txt b.txt")
    Path("link.txt").symlink_to("data/a.txt")
    assert read([Path("data/b.txt"), Path("data"), Path("link.txt")]) == "b.txt a.txt"


@pytest.mark.parametrize("names", ["d.jsonl d.jsonl.gz", "d.jsonl d.jsonl.00", "d.txt d.txt~"])
def test_a_copy_is_refused(names):
    make(names)
    with pytest.raises(ValueError, match="would be read twice"):
        read("data")


@pytest.mark.parametrize(
    ("corpus", "output", "is_refused"),
    [
        ("data", "data/ids.bin", True),
        ("data", "data/more/../ids.bin", True),
        ("data/*", "data/more/ids.bin", True),
        ("data/**/*.json", "data/more/ids.bin", True),
        ("data/*.json", "data/more/ids.bin", False),
        ("data/a.json", "data/ids.bin", False),
    ],
)
def test_no_output_is_written_where_the_next_run_would_read_it(corpus, output, is_refused):
    make("a.json more/b.json")
    if is_refused:
        with pytest.raises(ValueError, match="in the next run"):
            tokenize_dataset(corpus, "hebrew-bpe", output)
    else:
        assert len({tokenize_dataset(corpus, "hebrew-bpe", output) for _ in range(2)}) == 1
