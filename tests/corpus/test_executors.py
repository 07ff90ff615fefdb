import itertools
import multiprocessing
import os
import pickle
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zoo
from distributed import Client, LocalCluster
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from tokenseam import Report, datasets, measure, tokenize_dataset
from tokenseam.backends.libraries import adapt
from tokenseam.corpus import reading
from tokenseam.corpus.reading import open_corpora

pytestmark = pytest.mark.slow

# A task that kills its worker the first time, written so that any process can unpickle it.
DIE_ONCE = """
import os, pathlib
if not pathlib.Path(mark).exists():
    pathlib.Path(mark).write_text(str(os.getpid()))
    os._exit(1)
"""


class Watched(Executor):
    """Counts the tasks. Given a file to mark, it has a worker die as the fourth is submitted."""

    def __init__(self, executor, mark=None):
        self.executor, self.mark, self.tasks = executor, mark, 0

    def submit(self, function, *arguments):
        self.tasks += 1
        if self.mark and self.tasks == 4:
            self.death = self.executor.submit(exec, DIE_ONCE, {"mark": str(self.mark)})
        return self.executor.submit(function, *arguments)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(reading, "_SMALLEST_SHARD", 10_000)


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        yield client


def process_pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client").get_executor()
    else:
        with ThreadPoolExecutor(3) if request.param == "threads" else process_pool() as pool:
            yield pool


def measured(corpus, executor=None):
    return measure(["hebrew-bpe", zoo.load("bert")], {"c": corpus}, executor=executor)


def tokenized(corpus, executor=None):
    tokenize_dataset(corpus, "hebrew-bpe", "ids.bin", end_token=7, executor=executor)
    return Path("ids.bin").read_bytes(), Path("ids.bin.json").read_bytes()


@pytest.fixture(params=[measured, tokenized])
def work(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return request.param


def test_results_equal_the_serial_run(work, executor, folder, lines):
    serial = work(lines)
    watched = Watched(executor)
    assert work(Path(folder.name), watched) == serial
    assert watched.tasks > 2 * len(list(folder.iterdir()))
    assert work(iter(lines), executor) == serial


@pytest.mark.parametrize("options", [{}, {"add_special_tokens": True}])
def test_running_text_is_the_same_in_shards(tmp_path, lines, options):
    breaks = itertools.cycle(["\n", "\n\n", "\n  ", " \n", "\r\n"])
    text = "".join(line.replace("<s>", "s") + next(breaks) for line in lines)
    (path := tmp_path / "a.txt").write_bytes(text.encode())
    with ThreadPoolExecutor(2) as pool:
        for name, executor in [("here", None), ("far", watched := Watched(pool))]:
            tokenize_dataset(
                path, zoo.load("sp-mistral"), tmp_path / name, executor=executor, **options
            )
    assert watched.tasks > 3
    assert (tmp_path / "far.json").read_text() == (tmp_path / "here.json").read_text()


def test_parquet_is_sharded_by_row_group(work, executor, lines):
    table = pa.table({"text": [None, *lines, None]})
    pq.write_table(table, "a.parquet", row_group_size=400, compression="none")
    watched = Watched(executor)
    with pytest.warns(UserWarning, match=r"Skipped 2 null .* first at a\.parquet, row 1\."):
        result = work("a.parquet", watched)
    assert watched.tasks > 3
    # A report names its longest documents by their places, so those must be the same too.
    with pytest.warns(UserWarning, match="Skipped 2 null"):
        assert result == work("a.parquet")


def test_workers_write_chats_with_the_template(executor, tmp_path):
    chats = [[{"role": "user", "content": f"Is {number} odd?"}] for number in range(5)]
    pq.write_table(pa.table({"messages": chats}), corpus := tmp_path / "a.parquet")
    name, output = zoo.HUB["smollm2"], tmp_path / "ids.bin"
    tokenize_dataset(corpus, name, output, field="messages", executor=executor)
    expected = zoo.load("auto-smollm2").apply_chat_template(chats, return_dict=False)
    assert np.fromfile(output, "<u4").tolist() == np.concatenate(expected).tolist()


def test_places_are_counted_from_the_start_of_the_file(tmp_path, monkeypatch):
    def places(batches):
        return [
            (text, str(batch.place(index)))
            for batch in batches
            for index, text in enumerate(batch.documents)
        ]

    monkeypatch.chdir(tmp_path)
    numbers = [str(number) for number in range(1, 6000)]
    Path("a.txt").write_text("\r\n".join(["", *numbers[1:]]))
    table = pa.table({"text": numbers})
    pq.write_table(table, "a.parquet", row_group_size=500)
    with pa.ipc.new_file("a.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=500)
    for name, unit, first in [("a.txt", "line", 1), ("a.parquet", "row", 0), ("a.arrow", "row", 0)]:
        with ThreadPoolExecutor(2) as pool:
            [source] = open_corpora([name], {}, watched := Watched(pool))
            found = list(itertools.chain(*source.map(places, "")))
        assert watched.tasks > 2
        assert found == [(number, f"{name}, {unit} {number}") for number in numbers[first:]]


def test_a_large_gzipped_file_is_sent_in_batches(executor, folder, lines, monkeypatch):
    monkeypatch.chdir(folder.parent)
    monkeypatch.setattr(datasets, "_LARGEST_SHARD", 100)
    assert tokenized(folder, executor) == tokenized(lines)


def test_a_worker_names_the_line_in_the_whole_file(executor, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"a good line\r\n" * 5000 + b"\xff")
    with pytest.raises(ValueError, match=r"a\.txt, line 5001: "):
        measured(tmp_path / "a.txt", executor)


def test_a_dask_worker_dies(work, client, folder, tmp_path):
    watched = Watched(client.get_executor(pure=False), tmp_path / "died")
    assert work(folder, watched) == work(folder)
    watched.death.result()
    assert int(watched.mark.read_text()) not in client.run(os.getpid).values()


def test_a_pool_worker_dies(work, folder, tmp_path):
    with process_pool() as pool, pytest.warns(RuntimeWarning, match="A worker died"):
        result = work(folder, Watched(pool, tmp_path / "died"))
    assert result == work(folder)


def test_the_commands_take_a_scheduler(run, client, folder, tmp_path):
    def tasks_seen():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    address = ["--scheduler", client.scheduler.address]
    before = tasks_seen()
    assert run("report", f"c={folder}", "-t", "hebrew-bpe", "-o", "r.json", *address).exit_code == 0
    assert Report.load("r.json") == measure("hebrew-bpe", {"c": folder})
    between = tasks_seen()
    run("tokenize", folder, "-t", "hebrew-bpe", "-o", "far.bin", "--end-token", 7, *address)
    assert (tmp_path / "far.bin").read_bytes() == tokenized(folder)[0]
    assert before < between < tasks_seen()


def shipped(tokenizer):
    return pickle.loads(pickle.dumps(adapt(tokenizer)))


@pytest.mark.parametrize("family", ["minilm", "auto-t5", "byt5", "tiktoken", "sp-mistral"])
def test_a_shipped_tokenizer_is_the_same_to_the_last_digit(family):
    copy, text = shipped(zoo.load(family)), "שלום 💩 <mask>"
    assert copy.encode_ids([text]).ids.tolist() == zoo.library_ids(family, text, False)
    assert copy.engine.identity() == adapt(zoo.load(family)).engine.identity()


def test_shipping_keeps_the_settings_that_files_do_not_hold():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.encode_special_tokens = True
    assert len(shipped(tokenizer).encode_ids(["<|endoftext|>"]).ids) == 7
    processor = SentencePieceProcessor(model_file=zoo.MISTRAL_MODEL, add_bos=True)
    assert shipped(processor).encode_ids([""], add_special_tokens=True).ids.tolist() == [1]
