import json
import re
import struct
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import gguf_files
import numpy as np
import pytest
import zoo
from gguf_files import CHATML, CONTROL, USER_DEFINED, bpe_metadata, gguf_bytes, write_gguf

from tokenseam import EncodingVisualizer, tokenize_dataset
from tokenseam.backends.files.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokenseam.backends.load import load_backend
from tokenseam.backends.tokens import piece_of

WITH_CASES = "bert-bge deepseek-coder deepseek-llm falcon gpt-2 llama-spm mpt phi-3 starcoder"
TEXT = "  Naïve cats' 12345 שלום 💩\n\n\tdon't"
MESSAGES = [{"role": "user", "content": "Hi"}]
SPECIAL = ["<s>", "</s>", "<|im_start|>", "<|im_end|>"]
START, END, IM_START, IM_END = range(257, 261)
TINY = {
    "general.architecture": "llama",
    "llama.context_length": 64,
    "model": "gpt2",
    "pre": "gpt-2",
    "tokens": [*piece_of(bytes(range(256))), "Hi", *SPECIAL],
    "token_type": [1] * 257 + [CONTROL] * 4,
    "merges": ["H i"],
    "bos_token_id": START,
    "eos_token_id": END,
}


@pytest.fixture
def load(tmp_path):
    return lambda metadata: EncodingVisualizer(write_gguf(tmp_path / "model.gguf", metadata))


@pytest.mark.parametrize("name", WITH_CASES.split())
def test_llama_cpps_own_cases(name, data_dir):
    path = data_dir / "gguf" / f"ggml-vocab-{name}.gguf"
    texts = path.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    lines = path.with_suffix(".gguf.out").read_text(encoding="utf-8").splitlines()
    assert len(lines) == 46
    visualizer = EncodingVisualizer(path)
    for text, line in zip(texts[:-1], lines, strict=True):
        alignment = visualizer.align(text, add_special_tokens=False)
        assert alignment.ids == tuple(map(int, line.split())), text
        assert "unaligned" not in [finding.code for finding in alignment.findings], text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "make", "before", "after"),
    [
        ("gpt2", bpe_metadata, [], []),
        ("bert", gguf_files.bert_metadata, [], []),
        ("sp-mistral", lambda: gguf_files.sentencepiece_metadata("sp-mistral"), [1], []),
        ("sp-t5", lambda: gguf_files.sentencepiece_metadata("sp-t5"), [], [1]),
    ],
)
def test_each_kind_gives_the_ids_of_the_model_it_was_made_from(family, make, before, after, load):
    visualizer = load(make())
    assert list(visualizer.align(TEXT).ids) == before + zoo.library_ids(family, TEXT) + after
    if family in ("gpt2", "sp-mistral"):
        assert "not-traced" not in [one.code for one in visualizer.explain("two cats").findings]


# What scripts/check_gguf.py confirms against llama.cpp, for the names that most people run.
@pytest.mark.parametrize(
    ("pre", "words"),
    [
        ("llama-bpe", "I|'LL| camelCase| |123|45|!\n"),
        ("qwen2", "I|'LL| camelCase| |1|2|3|4|5|!\n"),
        ("gpt-4o", "I'LL| camel|Case| |123|45|!\n"),
        ("llama4", "I'LL| camel|Case| |123|45|!\n"),
        ("tekken", "I|'LL| camel|Case| |1|2|3|4|5|!\n"),
        ("deepseek-v3", "I|'LL| camelCase| |123|45|!\n"),
        ("command-r", "I|'|LL| camelCase| |1|2|3|4|5|!|\n"),
        ("phi-2", "I|'|LL| camelCase| 12345|!|\n"),
    ],
)
def test_where_a_pre_tokenizer_cuts(pre, words, load):
    # Every stretch of the text is a token, so only the pre-tokenizer keeps two apart.
    text = words.replace("|", "")
    letters = piece_of(text.encode())
    stretches = {letters[a:b] for a in range(len(text)) for b in range(a + 2, len(text) + 1)}
    merges = [f"{s[:cut]} {s[cut:]}" for s in sorted(stretches) for cut in range(1, len(s))]
    tokens = [*TINY["tokens"], *sorted(stretches)]
    visualizer = load(TINY | {"pre": pre, "tokens": tokens, "token_type": None, "merges": merges})
    tokens = visualizer.align(text, add_special_tokens=False).tokens
    assert "|".join(token.bytes.decode() for token in tokens) == words


# Of the ids that llama.cpp itself gives for the probes, as scripts/check_gguf.py prints them.
FINGERPRINTS = {
    "caaa17ef": "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano",
    "e3f94d90": "glm4 glm5",
    "ac21cdba": "dbrx smaug-bpe chatglm-bpe",
    "c78190b9": "minicpm5",
    "19068f66": "gpt-4o llama4 kanana2 minimax-m2 talkie",
    "39c05beb": "inkling2 granite-embed-multi-97m",
    "2c799066": "qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez solar-open grok-2 kormo "
    "f2llmv2 domyn-edge bailingmoe bailingmoe2 llada-moe",
    "581eda17": "laguna",
    "a4deee5f": "ufakzeka",
    "b9aa7960": "qwen35",
    "87977d57": "deepseek-v3 hunyuan-dense joyai-llm hy_v4",
    "80ef5d0e": "deepseek-llm",
    "d137d6c0": "deepseek-coder",
    "9746df31": "tekken pixtral",
    "369abbd1": "tekken-num3",
    "f07307ce": "nemotron-3.5-embed",
    "ae9cede2": "gemma4 granite-embed-multi-311m",
    "ad932ee9": "sarvam-moe domyn-small",
    "e048234d": "mmbert",
    "e5b26bbd": "soprano",
    "da38a6ab": "whitespace",
    "4192775c": "command-r starcoder refact smollm codeshell exaone minerva-7b mellum2",
    "970af5fe": "gpt-2 phi-2 mpt olmo jais trillion granite-docling exaone4 gigachat a.x-4.0 "
    "mellum modern-bert roberta-bpe jina-es jina-de jina-v1-en jina-v2-es "
    "jina-v2-de jina-v2-code",
    "8e1f9637": "kimi-k2",
    "c13c6b5c": "k2-horizon",
    "2741f7ce": "falcon",
    "67d2ea2a": "bloom poro-chat gpt3-finnish",
    "0c5ae403": "viking",
    "158bd629": "seed-coder",
    "abd9078b": "jais-2",
    "44da00e1": "exaone-moe",
    "eea0268b": "tiny_aya cohere2moe",
    "56850be9": "youtu",
    "bf770a3a": "chameleon",
    "95e26fbf": "superbpe",
    "2835db43": "zonos3",
    "4f6c2e37": "flint",
    "e796d376": "spark2_5",
    "041f577f": "afmoe",
    "a36884a5": "default",
}


@pytest.mark.parametrize(("fingerprint", "names"), FINGERPRINTS.items(), ids=lambda own: own[:16])
@pytest.mark.slow
def test_every_pre_tokenizer_gives_llama_cpps_ids(fingerprint, names, tmp_path):
    first, *others = names.split()
    backend = load_backend(write_gguf(tmp_path / first, gguf_files.revealing_bpe(first)))
    ids = [backend.encode(text).ids.tolist() for text in gguf_files.PROBES]
    assert gguf_files.fingerprint(ids) == fingerprint
    assert [name for name in others if PRE_TOKENIZERS[name] != PRE_TOKENIZERS[first]] == []


def test_the_probes_cover_every_name_and_tell_any_two_rules_apart():
    assert sorted(" ".join(FINGERPRINTS.values()).split()) == sorted(PRE_TOKENIZERS)
    assert len(FINGERPRINTS) == len(set(PRE_TOKENIZERS.values()))


def test_bert_strips_an_accent_however_it_is_typed(load):
    visualizer = load(gguf_files.bert_metadata())
    assert visualizer.align("cafe\u0301").ids == visualizer.align("cafe").ids


@pytest.mark.parametrize("pre", gguf_files.OF_CHARACTERS.split())
def test_a_bpe_of_characters_is_aligned(pre, load):
    findings = load(gguf_files.revealing_bpe(pre)).align("The  camelCase\nПривет 1").findings
    assert "unaligned" not in [finding.code for finding in findings]


def test_an_unknown_pre_tokenizer_is_refused_and_a_missing_one_is_a_warning(load):
    with pytest.raises(ValueError, match=r"pre-tokenizer 'qwen9'.*tokenizer\.json"):
        load(TINY | {"pre": "qwen9"})
    [finding] = load(TINY | {"pre": None}).align("Hi").findings
    assert (finding.code, finding.level) == ("default-pre-tokenizer", "warning")


@pytest.mark.parametrize(
    ("changes", "ids"),
    [
        ({}, (256,)),
        ({"add_bos_token": True, "add_eos_token": True}, (START, 256, END)),
        ({"pre": "llama-bpe"}, (START, 256)),
        ({"pre": "llama-bpe", "add_bos_token": False}, (256,)),
    ],
)
def test_start_and_end_tokens_follow_the_file(changes, ids, load):
    assert load(TINY | changes).align("Hi").ids == ids


def test_the_context_length_is_the_limit(load):
    assert [finding.code for finding in load(TINY).align("a" * 65).findings] == ["over-limit"]


@pytest.mark.parametrize("opening", ["", "{{ bos_token }}"])
def test_a_chat_follows_the_files_template_and_starts_once(opening, load):
    visualizer = load(TINY | {"add_bos_token": True, "tokenizer.chat_template": opening + CHATML})
    alignment = visualizer.align(MESSAGES)
    assert alignment.text == "<s><|im_start|>user\nHi<|im_end|>\n"
    assert alignment.ids == (START, IM_START, *b"user\n", 256, IM_END, *b"\n")


def test_an_added_letter_that_shares_its_id_with_a_byte_decodes_to_itself(tmp_path):
    types = [USER_DEFINED if i == 0xFC else kind for i, kind in enumerate(TINY["token_type"])]
    backend = load_backend(write_gguf(tmp_path / "m.gguf", TINY | {"token_type": types}))
    assert backend.encode("ü").ids.tolist() == [0xFC]
    assert backend.engine.decode([256, 0xFC]) == "Hiü"


def test_a_file_with_no_template_says_so(load):
    with pytest.raises(ValueError, match="has no chat template"):
        load(TINY).align(MESSAGES)


@pytest.mark.parametrize("name", ["sha256-6a0746a1ec1a", "tokenizer.json", "old.model"])
def test_a_file_is_known_by_its_first_bytes(name, tmp_path):
    assert EncodingVisualizer(write_gguf(tmp_path / name, TINY)).align("Hi").ids == (256,)


def test_a_folder_with_the_parts_of_a_split_model(tmp_path):
    write_gguf(tmp_path / "m-00001-of-00002.gguf", TINY)
    second = write_gguf(tmp_path / "m-00002-of-00002.gguf", {"split.no": 1})
    assert EncodingVisualizer(tmp_path).align("Hi").ids == (256,)
    with pytest.raises(ValueError, match="its first part"):
        EncodingVisualizer(second)


def test_a_folder_with_a_projector_or_several_models(tmp_path):
    write_gguf(tmp_path / "m-Q4.gguf", TINY)
    write_gguf(tmp_path / "mmproj-m.gguf", {"general.type": "mmproj"})
    assert EncodingVisualizer(tmp_path).align("Hi").ids == (256,)
    write_gguf(tmp_path / "m-Q8.gguf", TINY)
    with pytest.raises(FileNotFoundError, match=r"m-Q4\.gguf, m-Q8\.gguf\. Pass one"):
        EncodingVisualizer(tmp_path)


def test_a_split_model_is_not_preferred_to_another_beside_it(tmp_path):
    for name in ("m-00001-of-00002.gguf", "m-00002-of-00002.gguf", "other.gguf"):
        write_gguf(tmp_path / name, TINY)
    with pytest.raises(FileNotFoundError, match=r"00002\.gguf, other\.gguf\. Pass one"):
        EncodingVisualizer(tmp_path)


def test_big_endian(tmp_path):
    (tmp_path / "m").write_bytes(gguf_bytes(TINY, byte_order=">"))
    assert EncodingVisualizer(tmp_path / "m").align("Hi").ids == (256,)


def peak_memory(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def with_60_gb(path, content):
    with path.open("wb") as file:
        file.write(content)
        file.truncate(60 << 30)  # A sparse file, which takes no room on the disk.
    return path


def test_the_tensors_are_not_read(tmp_path):
    path = with_60_gb(tmp_path / "large.gguf", gguf_bytes(TINY))
    EncodingVisualizer(path)
    assert peak_memory(lambda: EncodingVisualizer(path)) < 2 << 20
    path.unlink()


KEY = b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k"


@pytest.mark.parametrize(
    "content",
    [
        b"GGUF" + struct.pack("<IQQ", 3, 0, 1 << 60),
        KEY + struct.pack("<IQ", 8, 50 << 30),
        KEY + struct.pack("<IIQ", 9, 8, 1 << 32),
        KEY + struct.pack("<IIQ", 9, 6, 1 << 63),
        KEY + struct.pack("<I", 99),
    ],
)
def test_absurd_lengths_are_refused_before_they_are_read(content, tmp_path):
    path = with_60_gb(tmp_path / "large.gguf", content)

    def refuse():
        with pytest.raises(ValueError, match="is a damaged GGUF file"):
            EncodingVisualizer(path)

    assert peak_memory(refuse) < 2 << 20
    path.unlink()


def test_a_file_that_is_cut_anywhere_says_so(tmp_path):
    content = gguf_bytes(TINY)
    for size in [*range(40), *range(40, len(content), 97), len(content) - 1]:
        (tmp_path / "m.gguf").write_bytes(content[:size])
        with pytest.raises(ValueError, match=f"cut short: it ends after {size:,} bytes"):
            EncodingVisualizer(tmp_path / "m.gguf")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs", "Git LFS pointer"),
        (gguf_bytes(TINY, version=4), "GGUF version 4"),
        (gguf_bytes(TINY | {"model": "rwkv"}), "of the kind 'rwkv'"),
        (gguf_bytes(TINY | {"merges": None}), "merges is missing"),
        (gguf_bytes(TINY | {"token_type": [1]}), "1 values for 261 tokens"),
        (gguf_bytes(TINY | {"tokens": [1, 2]}), "lists int values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_that_cannot_be_used(content, message, tmp_path):
    (tmp_path / "m.gguf").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        EncodingVisualizer(tmp_path / "m.gguf")


def test_workers_and_the_shell(tmp_path, run):
    path = write_gguf(tmp_path / "m.gguf", TINY | {"add_bos_token": True})
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        tokenize_dataset(
            ["Hi", "Hi!"], path, tmp_path / "ids.bin", add_special_tokens=True, executor=pool
        )
    described = json.loads((tmp_path / "ids.bin.json").read_text(encoding="utf-8"))
    ids = np.fromfile(tmp_path / "ids.bin", described["dtype"]).tolist()
    assert ids == [START, 256, END, START, 256, ord("!"), END]
    assert "⟨<s>⟩Hi│!" in run("show", "-t", path, "Hi!").output


def test_the_manual_lists_every_pre_tokenizer():
    manual = (Path(__file__).parents[3] / "docs" / "tokenizers.md").read_text(encoding="utf-8")
    table = manual.partition("| Models | Names |")[2].partition("\n\n")[0]
    assert set(re.findall("`(.+?)`", table)) == set(PRE_TOKENIZERS)
