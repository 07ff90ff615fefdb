import json
import pickle
import shutil
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import pytest
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from tokenizers import Tokenizer, models

from tokenseam import EncodingVisualizer, measure
from tokenseam.backends.load import load_backend

DATA = Path(str(files("mistral_common"))) / "data"
TEXTS = ["", " ", "Hello [INST] <s>", "שָׁלוֹם हिन्दी 💩 12345\r\n\tcamelCase  "]
MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "é [INST] 💩"}]
TOOLS = [{"type": "function", "function": {"name": "add", "description": "", "parameters": {}}}]


@cache
def small_tekken():
    """The real file with its first 3,000 tokens, which loads in no time."""
    saved = json.loads((DATA / "tekken_240718.json").read_bytes())
    saved["vocab"] = saved["vocab"][:3500]
    saved["config"]["default_vocab_size"] = 4000
    return json.dumps(saved)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "tekken.json").write_text(small_tekken(), encoding="utf-8")
    return tmp_path / "tekken.json"


def chat_ids(tokenizer, messages, **settings):
    request = ChatCompletionRequest.from_openai(messages, **settings)
    return tuple(tokenizer.encode_chat_completion(request).tokens)


def wrapper(path, **settings):
    import transformers

    if not transformers.utils.is_mistral_common_available():
        pytest.skip("this mistral-common is older than transformers needs")
    # transformers 5 renamed it.
    found = getattr(transformers, "MistralCommonBackend", None)
    return (found or transformers.MistralCommonTokenizer)(path, **settings)


@pytest.mark.slow
def test_a_whole_real_file():
    path = DATA / "tekken_240911.json"
    raw = MistralTokenizer.from_file(path).instruct_tokenizer.tokenizer
    visualizer = EncodingVisualizer(path)
    for text in TEXTS:
        assert list(visualizer.align(text).ids) == raw.encode(text, bos=True, eos=False)
    assert len(visualizer.vocabulary()) == raw.n_words == 131_072
    assert [entry.piece for entry in visualizer.vocabulary(kind="special")] == raw.vocab()[:1000]


FORMS = {
    "path": lambda path: path,
    "folder": lambda path: path.parent,
    "MistralTokenizer": MistralTokenizer.from_file,
    "Tekkenizer": lambda path: MistralTokenizer.from_file(path).instruct_tokenizer.tokenizer,
    "MistralCommonBackend": wrapper,
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_mistral_commons_ids(form, path):
    (path.parent / "config.json").write_text("{}")
    reference = MistralTokenizer.from_file(path)
    raw = reference.instruct_tokenizer.tokenizer
    tokenizer = FORMS[form](path)
    visualizer = EncodingVisualizer(tokenizer)
    encode = partial(raw.encode, bos=True, eos=False)
    if form == "MistralCommonBackend":
        encode = tokenizer.encode  # Early versions end every text.
    for text in TEXTS:
        assert list(visualizer.align(text).ids) == encode(text)
        bare = visualizer.align(text, add_special_tokens=False)
        assert b"".join(token.bytes for token in bare.tokens) == text.encode()

    chat = visualizer.align(MESSAGES, add_generation_prompt=True)
    assert chat.ids == chat_ids(reference, MESSAGES)
    assert chat.text == "<s>[INST]Be brief.\n\né [INST] 💩[/INST]"
    assert [finding.code for finding in chat.findings] == ["template-cost"]
    assert visualizer.align(MESSAGES, tools=TOOLS).ids == chat_ids(reference, MESSAGES, tools=TOOLS)


@pytest.mark.parametrize(
    "name", ["tokenizer.model.v1", "mistral_instruct_tokenizer_241114.model.v7"]
)
def test_a_mistral_tokenizer_from_before_tekken(name):
    tokenizer = MistralTokenizer.from_file(DATA / name)
    visualizer = EncodingVisualizer(tokenizer)
    expected = tokenizer.instruct_tokenizer.tokenizer.encode(TEXTS[-1], bos=True, eos=False)
    assert list(visualizer.align(TEXTS[-1]).ids) == expected
    chat = visualizer.align(MESSAGES)
    assert chat.ids == chat_ids(tokenizer, MESSAGES)
    assert [finding.code for finding in chat.findings] == ["template-cost"]


def test_a_chat_that_ends_with_an_answer(path):
    answered = [*MESSAGES, {"role": "assistant", "content": "Yes"}]
    visualizer = EncodingVisualizer(path)
    assert visualizer.align(answered).text.endswith("[/INST]Yes</s>")
    continued = visualizer.align(answered, chat_options={"continue_final_message": True})
    assert continued.text.endswith("[/INST]Yes")


def test_what_a_chat_cannot_have(path):
    visualizer = EncodingVisualizer(path)
    with pytest.raises(ValueError, match="takes no template"):
        visualizer.align(MESSAGES, chat_template="{{ messages }}")
    with pytest.raises(ValueError, match="leave out the image_url"):
        visualizer.align([{"role": "user", "content": [{"type": "image_url", "image_url": ""}]}])


def test_the_wrappers_mode_and_limit_are_followed(path):
    tokenizer = wrapper(path, mode="finetuning")
    visualizer = EncodingVisualizer(tokenizer)
    assert list(visualizer.align("a b c").ids) == tokenizer.encode("a b c")
    assert visualizer.align("a b c").tokens[-1].piece == "</s>"
    tokenizer.model_max_length = 3
    assert [finding.code for finding in visualizer.align("a b c").findings] == ["over-limit"]


def test_workers_corpora_explain_and_the_shell(path, run):
    backend = load_backend(path)
    copy = pickle.loads(pickle.dumps(backend))
    batch = copy.encode_ids(TEXTS, add_special_tokens=True)
    assert batch.ids.tolist() == [i for text in TEXTS for i in backend.encode(text).ids.tolist()]
    [row] = measure([path], {"texts": TEXTS[2:]}).rows
    assert row.tokens == len(backend.encode_ids(TEXTS[2:]).ids)
    assert EncodingVisualizer(path).explain("the cats [INST]").findings == ()
    assert "⟨<s>⟩the" in run("show", "-t", path, "the").output


def test_listed_special_tokens(path):
    saved = json.loads(small_tekken())
    pieces = ["<unk>", "<s>", "</s>", "[THINK]"]
    saved["special_tokens"] = [
        {"rank": rank, "token_str": piece, "is_control": True} for rank, piece in enumerate(pieces)
    ]
    path.write_text(json.dumps(saved), encoding="utf-8-sig")
    found = EncodingVisualizer(path).vocabulary(kind="special")
    assert [entry.piece for entry in found[:5]] == [*pieces, "<SPECIAL_4>"]


def test_a_file_under_another_name(path):
    copy = shutil.copy(path, path.with_name("mistral.json"))
    assert EncodingVisualizer(copy).align("the").ids == EncodingVisualizer(path).align("the").ids
    with pytest.raises(ValueError, match=r"rename .* to tekken\.json"):
        EncodingVisualizer(copy).align(MESSAGES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:5000], "not a valid Tekken file"),
        (lambda text: "[]", "not a valid Tekken file"),
        (lambda text: text.replace('"pattern"', '"other"'), "it has no 'pattern'"),
        (lambda text: text.replace('size": 4000', 'size": 9000'), "claims 8,000 ordinary tokens"),
        (lambda text: text.replace('"v3"', '"v13"'), "it has no 'special_tokens'"),
    ],
)
def test_damaged_files(change, message, path):
    path.write_text(change(small_tekken()), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        EncodingVisualizer(path)


def test_a_tokenizer_json_may_have_the_keys_of_a_tekken_file_as_pieces(tmp_path):
    pieces = {"token_bytes": 0, "default_num_special_tokens": 1}
    Tokenizer(models.WordLevel(pieces, "token_bytes")).save(str(tmp_path / "code.json"))
    assert EncodingVisualizer(tmp_path / "code.json").align("token_bytes").ids == (0,)
