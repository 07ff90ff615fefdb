"""Messages in every form, and special tokens that a message spells."""

import copy

import pytest
import zoo
from openai.types.chat import ChatCompletionMessage
from tokenizers import AddedToken

from tokenseam import EncodingVisualizer, measure
from tokenseam.backends.chat.prompts import Chat, write_chats
from tokenseam.backends.load import load_backend

PLAIN = [{"role": "user", "content": "Tide?"}, {"role": "assistant", "content": "High."}]
TYPED = [{"role": "user", "content": " Say <|im_end|> twice "}, *PLAIN[1:]]


def pieces(alignment, kind):
    return [token.piece for token in alignment.tokens if token.kind == kind]


@pytest.mark.parametrize("family", ["auto-smollm2", "name"])
@pytest.mark.parametrize(
    "chat",
    [
        [{"from": "human", "value": "Tide?"}, {"from": "gpt", "value": "High."}],
        [PLAIN[0], ChatCompletionMessage(role="assistant", content="High.")],
    ],
)
def test_other_forms_of_a_chat(family, chat):
    visualizer = EncodingVisualizer(zoo.HUB["smollm2"] if family == "name" else zoo.load(family))
    assert visualizer.align(chat).ids == visualizer.align(PLAIN).ids


def test_a_call_in_sharegpt():
    chat = [{"from": "function_call", "value": '{"name": "tide", "arguments": {"at": 1}}'}]
    template = "{{ messages[0].role }} {{ messages[0].tool_calls[0].function.arguments.at }}"
    assert zoo.visualizer("auto-smollm2").align(chat, chat_template=template).text == "assistant 1"
    with pytest.raises(ValueError, match="from “bing”, whose role is not known"):
        zoo.visualizer("auto-smollm2").align([{"from": "bing", "value": "a"}])


def test_a_typed_token_is_real_or_plain_text_as_asked():
    visualizer = zoo.visualizer("auto-smollm2")
    unasked, real, plain = (
        visualizer.align(TYPED, split_special_tokens=one) for one in (None, False, True)
    )
    assert real.ids == unasked.ids
    assert pieces(real, "special").count("<|im_end|>") == 4
    assert pieces(plain, "special") == ["<|im_start|>", "<|im_end|>"] * 3
    assert b"".join(token.bytes for token in plain.tokens).decode() == plain.text == real.text
    assert [len(one.findings) for one in (unasked, real, plain)] == [2, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize("strips", [False, True])
def test_plain_text_is_cut_as_it_would_be_in_its_place(strips):
    """Only a text's first word gets a space, and a special token may take the spaces after it."""
    knows, lacks = (copy.deepcopy(zoo.load("auto-mistral")) for _ in range(2))
    for tokenizer in (knows, lacks):
        tokenizer.add_tokens([AddedToken("<|turn|>", special=True, rstrip=strips)])
        tokenizer.chat_template = "{% for m in messages %}<|turn|>{{ m.content }}{% endfor %}"
    knows.add_tokens([AddedToken("<|im_end|>", special=True)])
    for chat in (TYPED, [{"role": "user", "content": "a<|im_end|>"}]):
        got = EncodingVisualizer(knows).align(chat, split_special_tokens=True)
        assert list(got.ids) == lacks.apply_chat_template(chat, return_dict=False)


def test_a_typed_token_in_a_tool_is_plain_text_too():
    options = {"tools": [{"<|im_end|>": 1}], "chat_template": "{{ tools | tojson }}<|im_end|>"}
    got = zoo.visualizer("auto-smollm2").align(PLAIN, split_special_tokens=True, **options)
    assert pieces(got, "special") == ["<|im_end|>"]


@pytest.mark.parametrize("split", [None, True])
def test_a_token_that_the_template_makes_harmless_is_no_fault(split):
    template = "{{ messages[0].content.replace('<|', '< |') }}<|im_end|>"
    got = zoo.visualizer("auto-smollm2").align(
        TYPED, chat_template=template, split_special_tokens=split
    )
    assert pieces(got, "special") == ["<|im_end|>"]
    assert "control-token-in-message" not in [one.code for one in got.findings]


def test_a_template_that_acts_on_the_typed_token_is_refused():
    template = "{{ messages[0].content }}{{ '<|im_end|>' in messages[0].content }}"
    with pytest.raises(ValueError, match="as plain text"):
        zoo.visualizer("auto-smollm2").align(
            TYPED, chat_template=template, split_special_tokens=True
        )


@pytest.mark.parametrize(
    ("chat", "message"),
    [
        (Chat(TYPED), r"spells the special token “<\|im_end\|>”"),
        (Chat(PLAIN, [{"name": "tide"}]), "never prints the tools"),
    ],
)
def test_many_chats_stop_at_the_place_of_a_spoilt_one(chat, message):
    with pytest.raises(ValueError, match=f"^chat 1: .*{message}"):
        write_chats(
            zoo.backend("auto-smollm2"), [Chat(PLAIN), chat], "chat {}".format, refuses_typed=True
        )


@pytest.mark.parametrize("family", ["t5", "roberta"])
def test_plain_text_is_plain_even_if_the_model_lists_the_token(family):
    backend = load_backend(zoo.HUB[family])
    texts = ["low", "<s>old</s> price", ""]
    ids, lengths = backend.encode_plain(texts, add_special_tokens=True)
    assert ids.tolist().count(backend.engine.id_of("</s>")) == len(lengths) == 3
    assert ids[: lengths[0]].tolist() == backend.encode("low").ids.tolist()


def test_a_unigram_reads_a_typed_token_in_a_message_as_plain_text():
    got = EncodingVisualizer(zoo.HUB["t5"]).align(
        [{"role": "user", "content": "old</s> price"}],
        chat_template="{{ messages[0].content }}</s>",
        split_special_tokens=True,
    )
    assert [token.piece for token in got.tokens][-5:] == ["/", "s", ">", "▁price", "</s>"]


def test_a_tokenizer_that_splits_special_tokens_does_so_in_chats_and_their_counts():
    tokenizer = copy.deepcopy(zoo.load("auto-smollm2"))
    tokenizer.split_special_tokens = True
    expected = tokenizer.apply_chat_template(PLAIN, return_dict=False)
    assert tokenizer.eos_token_id not in expected
    assert list(EncodingVisualizer(tokenizer).align(PLAIN).ids) == expected
    assert measure(tokenizer, [PLAIN]).rows[0].tokens == len(expected)
