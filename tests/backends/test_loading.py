import gc
import json
import os
import pickle
import shutil
import subprocess
import sys
import time
import weakref

import pytest
import tiktoken
import transformers
import zoo
from dom import parse
from huggingface_hub import hf_hub_download

from tokenseam import EncodingVisualizer
from tokenseam.backends.files import registry
from tokenseam.backends.load import load_backend

TEXT = "Tel Aviv 💩"


def ids(tokenizer):
    return list(EncodingVisualizer(tokenizer).align(TEXT).ids)


def header(tokenizer):
    [shown] = parse(EncodingVisualizer(tokenizer).render(TEXT)).find("ts-header")
    return f"{shown.text.rpartition(' · ')[2]} via {shown.title.removeprefix('encoded with ')}"


def test_a_hub_name():
    assert ids("gpt2") == zoo.library_ids("gpt2", TEXT)
    assert header("gpt2") == "gpt2 via tokenizers"


def test_a_hub_model_without_tokenizer_json():
    name = "dslim/bert-base-NER"
    assert ids(name) == transformers.AutoTokenizer.from_pretrained(name).encode(TEXT)
    assert header(name) == f"{name} via tokenizers"


def test_a_file_and_its_folder(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    file = folder / "tokenizer.json"
    file.write_text(zoo.load("bert").to_str(), encoding="utf-8-sig")
    for form in (file, str(file), folder):
        assert ids(form) == zoo.library_ids("bert", TEXT)
        assert header(form) == "mine via tokenizers"


def test_a_path_is_read_again_only_when_one_of_its_files_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_COARSEST_FILE_TIME", 0.05)
    zoo.load("bert").save(str(tmp_path / "tokenizer.json"))
    config = tmp_path / "tokenizer_config.json"
    config.write_text('{"model_max_length": 11}')
    # A second change within one tick of the file system's clock could not be seen.
    with monkeypatch.context() as patch:
        patch.setattr(registry, "_COARSEST_FILE_TIME", 60)
        assert load_backend(tmp_path) is not load_backend(tmp_path)
    time.sleep(0.1)
    for form in (tmp_path, tmp_path / "tokenizer.json"):
        assert load_backend(form) is load_backend(str(form))

    # As `cp -p` leaves it: the same file, size and time.
    before = config.stat()
    config.write_text('{"model_max_length": 22}')
    os.utime(config, ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(0.1)
    for form in (tmp_path, tmp_path / "tokenizer.json"):
        assert load_backend(form).settings.limit.tokens == 22
    config.unlink()
    assert load_backend(tmp_path).settings.limit is None


def test_only_the_latest_reading_of_a_path_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_COARSEST_FILE_TIME", 0.05)
    path = shutil.copy(hf_hub_download(zoo.HUB["bert"], "vocab.txt"), tmp_path / "Vocab.txt")
    readings = []
    for lowers, expected in ((True, 7592), (False, 100)):
        (tmp_path / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": lowers}))
        time.sleep(0.1)
        readings.append(weakref.ref(load_backend(path)))
        assert EncodingVisualizer(path).align("Hello").ids[1] == expected
    gc.collect()
    assert [reading() for reading in readings] == [None, load_backend(path)]


def test_a_sentencepiece_file_and_its_folder(tmp_path):
    shutil.copy(hf_hub_download(zoo.HUB["t5"], "spiece.model"), tmp_path)
    assert ids(tmp_path / "spiece.model") == ids(tmp_path) == zoo.library_ids("sp-t5", TEXT)
    assert ids(zoo.MISTRAL_MODEL) == zoo.library_ids("sp-mistral", TEXT)


def test_a_folder_of_a_byte_tokenizer(tmp_path):
    zoo.load("byt5").save_pretrained(tmp_path)
    assert ids(tmp_path) == zoo.library_ids("byt5", TEXT)


@pytest.mark.parametrize("name", ["tiktoken:r50k_base", "tiktoken:davinci"])
def test_tiktoken_names(monkeypatch, name):
    # r50k_base is GPT-2's vocabulary; registering it spares the download.
    monkeypatch.setitem(tiktoken.registry.ENCODINGS, "r50k_base", zoo.load("tiktoken"))
    assert ids(name) == zoo.library_ids("gpt2", TEXT)


@pytest.mark.parametrize(
    ("tokenizer", "error", "message"),
    [
        ("missing/tokenizer.json", FileNotFoundError, "no tokenizer file or folder"),
        ("./missing", FileNotFoundError, "no tokenizer file or folder"),
        ("file:///gpt2", FileNotFoundError, "no tokenizer file or folder.*hf://org/name"),
        ("", ValueError, "name is empty"),
        ("tiktoken:nothing", ValueError, "o200k_base"),
        (None, TypeError, "offsets.*NoneType"),
        (str.split, TypeError, "offsets"),
    ],
)
def test_what_is_no_tokenizer(tokenizer, error, message):
    with pytest.raises(error, match=message):
        EncodingVisualizer(tokenizer)


@pytest.mark.parametrize("name", ["tokenizer.json", "spiece.model"])
@pytest.mark.parametrize("content", [b"", b'{"model": ', b"\xff\xfe\x00"])
def test_a_damaged_file(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} is not a"):
        EncodingVisualizer(tmp_path / name)


def test_a_clone_without_its_large_files(tmp_path):
    (tmp_path / "tokenizer.json").write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(ValueError, match="Run git lfs pull"):
        EncodingVisualizer(tmp_path)


def test_a_file_of_weights_is_refused_unread(tmp_path):
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.write(b"\x88\x01")
        file.truncate(60 << 30)
    with pytest.raises(ValueError, match="pass the model's folder"):
        EncodingVisualizer(tmp_path / "model.safetensors")


def test_one_special_token_where_a_list_belongs(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n")
    (tmp_path / "tokenizer_config.json").write_text('{"additional_special_tokens": "<x>"}')
    with pytest.raises(ValueError, match="additional_special_tokens is not a list"):
        EncodingVisualizer(tmp_path)


def test_a_folder_without_a_tokenizer(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"has no tokenizer\.json"):
        EncodingVisualizer(tmp_path)


def test_a_chat_by_name_needs_no_transformers(monkeypatch):
    name, chat = zoo.HUB["smollm2"], [{"role": "user", "content": "Hi"}]
    expected = zoo.load("auto-smollm2").apply_chat_template(chat, return_dict=False)
    monkeypatch.setitem(sys.modules, "transformers", None)
    visualizer = EncodingVisualizer(f"hf://{name}")
    assert list(visualizer.align(chat).ids) == expected


def test_a_chat_template_in_a_file_of_its_own(tmp_path):
    zoo.load("gpt2").save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text('{"eos_token": "!", "chat_template": "old"}')
    (tmp_path / "chat_template.jinja").write_text("{{ messages[0].content }}{{ eos_token }}")
    copied = pickle.loads(pickle.dumps(EncodingVisualizer(tmp_path)))
    assert copied.align([{"role": "user", "content": "Hi"}]).text == "Hi!"


@pytest.mark.slow
def test_importing_transformers_prints_nothing(tmp_path):
    zoo.load("byt5").save_pretrained(tmp_path)
    program = f"import tokenseam; tokenseam.EncodingVisualizer({str(tmp_path)!r})"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with pytest.raises(ImportError, match=r"tokenseam\[sentencepiece\]"):
        EncodingVisualizer(shutil.copy(zoo.MISTRAL_MODEL, tmp_path))


def test_code_in_a_model_folder_is_never_run(tmp_path):
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "tokenizer_config.json").write_text(
        '{"tokenizer_class": "Custom", "auto_map": {"AutoTokenizer": ["custom.Custom", null]}}'
    )
    with pytest.raises(ValueError, match="Load it yourself"):
        EncodingVisualizer(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_drawing_loads_no_heavy_library():
    program = (
        "import sys, tokenseam; tokenseam.EncodingVisualizer('hebrew-bpe')('a', table=False);"
        "print({'transformers', 'matplotlib', 'ipywidgets', 'IPython', 'jinja2'} & {*sys.modules})"
    )
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.splitlines()[-1] == "set()"
