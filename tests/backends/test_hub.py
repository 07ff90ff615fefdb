"""Names and hf:// references, against a Hub that is played by a server on loopback."""

import hashlib
import json
import os
import pickle
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import pytest
import zoo
from huggingface_hub import constants, file_download, hf_hub_url
from tokenizers import Tokenizer, models

from tokenseam import EncodingVisualizer
from tokenseam.backends import load
from tokenseam.backends.files import registry
from tokenseam.backends.files.hub import Reference

VOCAB_TXT = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nhi\nHi\n"
CASED = json.dumps({"tokenizer_class": "BertTokenizer", "do_lower_case": False}).encode()


def with_id(token_id):
    return Tokenizer(models.WordLevel({"?": 0, "Hi": token_id}, "?")).to_str().encode()


# By repository and revision. A number is the status with which a file is refused.
REPOS = {
    "org/plain": {
        "main": {
            "tokenizer.json": with_id(1),
            "text/encoder/tokenizer.json": with_id(2),
            "tokenizer_config.json": b'{"model_max_length": 8}',
        },
        "v1.0": {"tokenizer.json": with_id(3), "old/tokenizer.json": with_id(4)},
        "refs/pr/7": {"old/tokenizer.json": with_id(5)},
    },
    "org/bert": {"main": {"vocab.txt": VOCAB_TXT, "tokenizer_config.json": CASED}},
    "org/uncased": {
        "main": {"vocab.txt": VOCAB_TXT, "tokenizer_config.json": CASED.replace(b"false", b"true")}
    },
    "org/mpnet": {
        "main": {"vocab.txt": VOCAB_TXT, "tokenizer_config.json": CASED.replace(b"Bert", b"MPNet")}
    },
    "org/vocab": {"main": {"vocab.txt": VOCAB_TXT}},
    "org/spm": {"main": {"tokenizer.model": Path(zoo.MISTRAL_MODEL).read_bytes()}},
    "org/refused": {
        "main": {"tokenizer.json": 403, "vocab.txt": VOCAB_TXT, "tokenizer_config.json": CASED}
    },
    "org/no-settings": {"main": {"tokenizer.json": with_id(1), "tokenizer_config.json": 403}},
    "org/chat": {
        "main": {
            "tokenizer.json": with_id(1),
            "chat_template.jinja": b"{{ 'plain' }}",
            "additional_chat_templates/rag.jinja": b"{{ 'rag' }}",
            "additional_chat_templates/tool_use.jinja": b"{{ tools | length }} tool",
        }
    },
    "org/weights": {"main": {}},
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        repo, _, rest = self.path.removeprefix("/").partition("/resolve/")
        revision, _, file = map(unquote, rest.partition("/"))
        commit = hashlib.sha1(revision.encode()).hexdigest()
        status, body, headers = 200, b"", {"X-Repo-Commit": commit}
        if repo not in REPOS:
            status, headers = (
                401,
                {"X-Error-Code": "GatedRepo" if "gated" in repo else "RepoNotFound"},
            )
        elif revision not in REPOS[repo]:
            status, headers = 404, {"X-Error-Code": "RevisionNotFound"}
        elif (content := REPOS[repo][revision].get(file)) is None:
            status, headers["X-Error-Code"] = 404, "EntryNotFound"
        elif isinstance(content, int):
            status = content
        else:
            body, headers["ETag"] = content, hashlib.sha1(content).hexdigest()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        for module in (constants, file_download):  # Older clients keep a copy.
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)
        assert hf_hub_url("org/plain", "file").startswith(server.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        # Each load is like that of a new process.
        monkeypatch.setattr(registry, "_load_named", registry._load_named.__wrapped__)
        yield server
        server.shutdown()


def align(name):
    return EncodingVisualizer(name).align("Hi")


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("org/plain", [1]),
        ("hf://org/plain", [1]),
        ("hf://org/plain/text/encoder/", [2]),
        ("hf://org/plain@v1.0", [3]),
        ("hf://org/plain@v1.0/old", [4]),
        ("hf://org/plain@v1.0/old/tokenizer.json", [4]),
        ("hf://org/plain@refs/pr/7/old", [5]),
        ("hf://models/org/plain@refs%2Fpr%2F7/old", [5]),
        ("org/bert", [2, 6, 3]),
        ("org/vocab", [2, 6, 3]),
        ("hf://org/uncased/vocab.txt", [2, 5, 3]),
        ("org/spm", zoo.library_ids("sp-mistral", "Hi")),
    ],
)
def test_what_loads(hub, name, ids):
    assert list(align(name).ids) == ids


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("org/refused", r"tokenizer\.json failed \(HTTP 403\)"),
        ("org/no-settings", r"tokenizer_config\.json failed"),
        ("org/gated", "org/gated is gated.*hf auth login"),
        ("org/typo", "no such model. Check the name"),
        ("not a name", "no such model"),
        ("org/weights", "has no tokenizer there"),
        ("hf://org/plain@v2", "has no revision 'v2'"),
        ("hf://org/plain/model.gguf", "has no such file"),
        ("hf://", "Write hf://org/name@revision/folder"),
    ],
)
def test_what_is_refused(hub, name, message):
    with pytest.raises(ValueError, match=message):
        align(name)


def test_a_cached_name_takes_one_request(hub):
    align("org/plain")
    hub.requests.clear()
    assert load.load_backend("org/plain").settings.limit.tokens == 8
    assert hub.requests == ["/org/plain/resolve/main/tokenizer.json"]


def test_offline(hub, monkeypatch):
    online = [align(name) for name in ("org/plain", "org/bert")]
    align("hf://org/plain@v1.0/tokenizer.json")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.requests.clear()
    for name, expected in zip(("org/plain", "org/bert"), online, strict=True):
        assert (align(name).ids, align(name).findings) == (expected.ids, ())
    with pytest.raises(ValueError, match=r"as in hf://org/plain@v1\.0/tokenizer\.json"):
        align("hf://org/plain@v1.0")
    assert align("hf://org/plain@v1.0/tokenizer.json").ids == (3,)
    with pytest.raises(ValueError, match="unset HF_HUB_OFFLINE"):
        align("org/spm")
    assert hub.requests == []


def prompt(**options):
    chat = [{"role": "user", "content": "Hi"}]
    return EncodingVisualizer("org/chat").align(chat, **options).text


def test_named_chat_templates(hub):
    assert [prompt(), prompt(chat_template="rag"), prompt(tools=[{}])] == ["plain", "rag", "1 tool"]
    with pytest.raises(ValueError, match="no chat template named “rga”"):
        prompt(chat_template="rga")


def test_a_pickle_still_finds_named_templates(hub):
    copied = pickle.loads(pickle.dumps(EncodingVisualizer("org/chat")))
    assert copied.align([{"role": "user", "content": "Hi"}], chat_template="rag").text == "rag"


def test_offline_a_template_that_was_never_fetched_is_not_said_to_be_missing(hub, monkeypatch):
    align("org/chat")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ValueError, match="could not be looked up"):
        prompt()
    with pytest.raises(ValueError, match="could not be looked up"):
        pickle.loads(pickle.dumps(EncodingVisualizer("org/chat"))).align(
            [{"role": "user", "content": ""}]
        )
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    prompt()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert prompt() == "plain"
    with pytest.raises(ValueError, match=r"rag\.jinja is not in the cache"):
        prompt(chat_template="rag")


@pytest.mark.parametrize("name", ["gpt2", "org/name", "hf://org/name@refs/pr/7/folder"])
def test_the_name_of_a_file_leads_to_it(name):
    place = Reference.parse(name)
    file = Reference.parse(place.name_of("vocab.txt"))
    assert file == (place.repo, place.revision or "main", f"{place.inside}/vocab.txt".lstrip("/"))


def test_the_command_prints_one_line(hub, tmp_path):
    settings = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "tokenseam", "show", "hi", "-t", "hf://org/gated@main"]
    result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert "org/gated is gated" in line
    assert result.returncode == 1


@pytest.mark.slow
def test_a_vocab_txt_of_another_class_is_loaded_from_its_folder(hub, monkeypatch):
    asked = []

    def from_pretrained(repo, subfolder, **options):
        asked.append((repo, subfolder))
        return zoo.load("byt5")

    monkeypatch.setattr("transformers.AutoTokenizer.from_pretrained", from_pretrained)
    align("hf://org/mpnet/vocab.txt")
    assert asked == [("org/mpnet", "")]
