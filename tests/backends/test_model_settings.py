"""A folder gives the ids of AutoTokenizer, without transformers."""

import json
import pickle
import shutil
import sys

import pytest
import transformers
import zoo
from huggingface_hub import hf_hub_download

from tokenseam import EncodingVisualizer
from tokenseam.backends.load import load_backend

TEXTS = ["Hello", " Café 日本 <think> a<mask> [MASK] [NEW]<|endoftext|>x </s>"]
THINK = {"content": "<think>", "special": False, "normalized": False}
CLASSES = {"gpt2": "GPT2", "roberta": "Roberta", "bert": "Bert", "t5": "T5"}


def model(folder, family, files=None, **settings):
    shutil.copy(hf_hub_download(zoo.HUB[family], "tokenizer.json"), folder)
    settings = {"tokenizer_class": f"{CLASSES[family]}Tokenizer", **settings}
    for name, content in {"tokenizer_config.json": settings, **(files or {})}.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def ids(tokenizer, text, **options):
    return list(EncodingVisualizer(tokenizer).align(text, **options).ids)


def findings(tokenizer):
    return {one.code: one.message for one in EncodingVisualizer(tokenizer).align("a").findings}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "settings", "files"),
    [
        ("roberta", {"add_prefix_space": True}, None),
        ("gpt2", {"added_tokens_decoder": {"50257": THINK}}, None),
        ("gpt2", {"split_special_tokens": True}, None),
        ("gpt2", {"pad_token": "[NEW]", "additional_special_tokens": ["<think>"]}, None),
        ("gpt2", {}, {"added_tokens.json": {"[NEW]": 50258, "<think>": 50257}}),
        ("gpt2", {}, {"special_tokens_map.json": {"pad_token": {"content": "[NEW]"}}}),
        ("gpt2", {"image_token": "<think>", "pad_token": "[NEW]", "a_token": "<mask>"}, None),
        ("gpt2", {"model_specific_special_tokens": {"video_token": "[NEW]"}}, None),
        (
            "gpt2",
            {
                "extra_special_tokens": ["<mask>"],
                "model_specific_special_tokens": {"video_token": "[NEW]"},
                "image_token": "<think>",
            },
            None,
        ),
        ("gpt2", {"extra_special_tokens": {"b_token": "[NEW]"}, "a_token": "<think>"}, None),
        ("bert", {"do_lower_case": False}, None),
        ("bert", {"strip_accents": False, "tokenize_chinese_chars": False}, None),
        (
            "roberta",
            {"added_tokens_decoder": {"2": {"content": "</s>", "lstrip": True, "special": True}}},
            None,
        ),
    ],
)
def test_the_ids_and_roles_of_auto_tokenizer(tmp_path, monkeypatch, family, settings, files):
    auto = transformers.AutoTokenizer.from_pretrained(model(tmp_path, family, files, **settings))
    expected = [auto(text).input_ids for text in TEXTS]
    assert expected != [zoo.library_ids(family, text) for text in TEXTS]

    monkeypatch.setitem(sys.modules, "transformers", None)
    backend = load_backend(tmp_path)
    assert [ids(backend, text) for text in TEXTS] == expected
    if "split_special_tokens" in settings:  # The one setting that the saved JSON does not hold.
        assert ids(pickle.loads(pickle.dumps(backend)), TEXTS[1]) == expected[1]
    assert backend.settings.findings == ()
    roles = [backend.settings.special_ids.get(role) for role in ("bos", "eos", "pad")]
    assert roles == [auto.bos_token_id, auto.eos_token_id, auto.pad_token_id]


def test_the_class_is_known_by_the_type_of_the_model(tmp_path):
    files = {"config.json": {"model_type": "roberta"}}
    model(tmp_path, "roberta", files, tokenizer_class=None, add_prefix_space=True)
    assert ids(tmp_path, "Hello") == [0, 20920, 2]
    assert load_backend(tmp_path).settings.special_ids == {"bos": 0, "eos": 2, "pad": 1}


def test_no_prefix_space_for_a_sentencepiece_model(tmp_path):
    model(tmp_path, "t5", add_prefix_space=False)
    tokens = EncodingVisualizer(tmp_path).align("the  cat ").tokens
    assert [token.piece for token in tokens] == ["the", "▁cat", "</s>"]


def test_a_translation_model_gets_its_language_code(tmp_path):
    model(tmp_path, "t5", tokenizer_class="NllbTokenizer", src_lang="<extra_id_0>")
    assert ids(tmp_path, "Hello") == [32099, 8774, 1]
    model(tmp_path, "t5", tokenizer_class="MBartTokenizer", src_lang="<extra_id_0>")
    assert ids(tmp_path, "Hello") == [8774, 1, 32099]


def test_tokenizer_json_wins_where_the_versions_of_transformers_differ():
    assert ids(zoo.HUB["smollm2"], "1  23") == zoo.library_ids("smollm2", "1  23")
    assert findings(zoo.HUB["smollm2"]) == {}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"add_bos_token": True}, "add_bos_token to true"),
        ({"do_lower_case": True}, "do_lower_case to true"),
        ({"add_prefix_space": True, "tokenizer_class": "TokenizersBackend"}, "add_prefix_space"),
        ({"added_tokens_decoder": {"60000": THINK}}, "“<think>” (60000)"),
        ({"auto_map": {"AutoTokenizer": ["own.Own", None]}}, "own code"),
    ],
)
def test_a_setting_that_is_not_applied_is_a_finding(tmp_path, settings, named):
    backend = load_backend(model(tmp_path, "gpt2", **settings))
    assert named in findings(backend)["setting-not-applied"]
    assert ids(backend, "Hello") == [15496]


def test_a_file_is_read_alone_and_says_so(tmp_path):
    file = model(tmp_path, "roberta", add_prefix_space=True) / "tokenizer.json"
    assert ids(file, "Hello") == [0, 31414, 2]
    assert "add_prefix_space. To apply them, pass the folder" in findings(file).popitem()[1]


def test_a_name_has_its_limit_and_nothing_is_faded():
    view = EncodingVisualizer("bert-base-uncased").render("word " * 600)
    [finding] = view.findings
    assert finding.message.startswith("The model takes at most 512 tokens.")
    assert "✂" in repr(view)
    assert not load_backend("bert-base-uncased").settings.limit.is_requested


def test_a_limit_is_the_one_that_the_users_own_call_applies(tmp_path):
    name = zoo.HUB["minilm"]
    file = hf_hub_download(name, "tokenizer.json")
    auto = transformers.AutoTokenizer.from_pretrained(name)
    auto.save_pretrained(tmp_path)
    long = "word " * 600
    limits = [load_backend(one).settings.limit.tokens for one in (name, auto, tmp_path, file)]
    assert limits == [256, 512, 512, 128]
    assert len(auto(long, truncation=True).input_ids) == 512
    assert len(zoo.load("minilm").encode(long).ids) == 128


def test_lower_casing_by_sentence_transformers_is_applied(tmp_path):
    model(tmp_path, "gpt2", {"sentence_bert_config.json": {"do_lower_case": True}})
    assert ids(tmp_path, "A Cat") == [64, 3797]
    assert not findings(tmp_path)


@pytest.mark.parametrize("limit", [None, 1e30, int(1e30)])
def test_no_limit(tmp_path, limit):
    assert load_backend(model(tmp_path, "bert", model_max_length=limit)).settings.limit is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_by_an_editor(tmp_path, encoding):
    config = model(tmp_path, "roberta", add_prefix_space=True) / "tokenizer_config.json"
    config.write_text(config.read_text(), encoding=encoding)
    assert ids(tmp_path, "Hello") == [0, 20920, 2]


@pytest.mark.parametrize("content", ['{"a": 1,}', "[]", '{"added_tokens_decoder": {"1": 2}}'])
def test_damaged_settings(tmp_path, content):
    (model(tmp_path, "bert") / "tokenizer_config.json").write_text(content)
    with pytest.raises(ValueError, match=r"tokenizer_config\.json"):
        load_backend(tmp_path)


@pytest.mark.parametrize(
    "files",
    [
        {"config.json": {"model_type": "bert"}},
        {"config.json": {"model_type": "t5"}},
        {"tokenizer_config.json": {"tokenizer_class": "GPT2Tokenizer"}},
    ],
)
def test_a_checkpoint_without_a_vocabulary_is_refused(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(FileNotFoundError, match="has no tokenizer"):
        EncodingVisualizer(tmp_path)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_vocab_txt_alone(tmp_path, newline):
    vocabulary = zoo.load("bert").get_vocab()
    lines = sorted(vocabulary, key=vocabulary.get)
    (tmp_path / "vocab.txt").write_text("\n".join(lines) + "\n", "utf-8-sig", newline=newline)
    for form in (tmp_path, tmp_path / "vocab.txt"):
        assert ids(form, TEXTS[1]) == zoo.library_ids("bert", TEXTS[1])
    assert load_backend(tmp_path).engine.layout(2) == zoo.backend("bert").engine.layout(2)
    assert "the text is lower-cased" in findings(tmp_path)["settings-not-read"]


def test_a_vocab_txt_has_the_hash_that_stored_reports_know_it_by(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nhi\n##s\n")
    backend = load_backend(tmp_path)
    assert backend.fingerprint().startswith("64e07e6e7e4f93ca")
    assert [slot.type_id for slot in backend.engine.layout(2)] == [0, 0, 0, 1, 1]


def test_damaged_added_tokens_are_blamed_alone(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\n")
    (tmp_path / "added_tokens.json").write_text("{")
    with pytest.raises(ValueError, match=r"^The added_tokens\.json of .*\)\. Mend it, [^.]*\.$"):
        load_backend(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("adds_space", [True, False])
def test_an_older_llama_file_puts_its_space_where_the_settings_say(tmp_path, adds_space):
    saved = json.loads(zoo.load("auto-mistral").backend_tokenizer.to_str())
    steps = [
        {"type": "Prepend", "prepend": "▁"},
        {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
    ]
    saved |= {"normalizer": {"type": "Sequence", "normalizers": steps}, "pre_tokenizer": None}
    settings = {"tokenizer_class": "LlamaTokenizer", "legacy": False}
    settings["add_prefix_space"] = adds_space
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    auto = transformers.AutoTokenizer.from_pretrained(tmp_path)
    texts = ["Hello</s>world", " two  spaces"]
    expected = [auto.encode(text, add_special_tokens=False) for text in texts]
    assert [ids(tmp_path, text, add_special_tokens=False) for text in texts] == expected
    assert ids(tmp_path / "tokenizer.json", texts[0], add_special_tokens=False) != expected[0]
