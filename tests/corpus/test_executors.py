import multiprocessing
import os
import pickle
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
import zoo
from distributed import Client, LocalCluster
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer

from tokenseam import Report, measure, tokenize_dataset
from tokenseam.backends.adapting import adapt
from tokenseam.backends.workers import WorkerTokenizer
from tokenseam.corpus import sharding
from tokenseam.datasets import writing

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
    monkeypatch.setattr(sharding, "_SMALLEST_SHARD", 10_000)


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
    return measure(["gpt2", zoo.load("bert")], {"c": corpus}, executor=executor)


def tokenized(corpus, executor=None):
    tokenize_dataset(corpus, "gpt2", "ids.bin", end_token=50256, executor=executor)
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


def test_a_large_gzipped_file_is_sent_in_batches(executor, folder, lines, monkeypatch):
    monkeypatch.chdir(folder.parent)
    monkeypatch.setattr(writing, "_LARGEST_SHARD", 100)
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
    assert run("report", f"c={folder}", "-o", "r.json", *address).exit_code == 0
    assert Report.load("r.json") == measure("gpt2", {"c": folder})
    between = tasks_seen()
    run("tokenize", folder, "-t", "gpt2", "-o", "far.bin", "--end-token", 50256, *address)
    assert (tmp_path / "far.bin").read_bytes() == tokenized(folder)[0]
    assert before < between < tasks_seen()


def shipped(tokenizer):
    return pickle.loads(pickle.dumps(WorkerTokenizer(adapt(tokenizer)))).content


@pytest.mark.parametrize("family", ["minilm", "auto-xlmr", "byt5", "tiktoken", "sp-mistral"])
def test_a_shipped_tokenizer_is_the_same_to_the_last_digit(family):
    copy, text = shipped(zoo.load(family)), "שלום 💩 <mask>"
    assert copy.encode_ids([text]).ids.tolist() == zoo.library_ids(family, text, False)
    assert copy.definition() == adapt(zoo.load(family)).definition()


def test_shipping_keeps_the_settings_that_files_do_not_hold():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.encode_special_tokens = True
    assert len(shipped(tokenizer).encode_ids(["<|endoftext|>"]).ids) == 7
    processor = SentencePieceProcessor(model_file=zoo.MISTRAL_MODEL, add_bos=True)
    assert shipped(processor).encode_ids([""], add_special_tokens=True).ids.tolist() == [1]
