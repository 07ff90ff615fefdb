"""Chats, pairs, words that are already split, and ids."""

import copy

import awkward
import numpy as np
import pytest
import zoo
from dom import parse, with_stand_ins
from hypothesis import given, settings
from hypothesis import strategies as st

from tokenseam import EncodingVisualizer, compare

CHAT = [{"role": "user", "content": "user\n\n1 💩"}, {"role": "assistant", "content": " Hi! "}]


def users_text(view):
    return "".join(run.text for run in parse(view).runs if "ts-template" not in run.classes)


@pytest.mark.parametrize("prompt", [False, True])
@pytest.mark.parametrize("by_name", [False, True])
def test_chat_ids_equal_apply_chat_template(prompt, by_name):
    tokenizer = zoo.load("auto-smollm2")
    visualizer = EncodingVisualizer(zoo.HUB["smollm2"] if by_name else tokenizer)
    expected = tokenizer.apply_chat_template(CHAT, add_generation_prompt=prompt, return_dict=False)
    assert list(visualizer.align(CHAT, add_generation_prompt=prompt).ids) == expected


def test_template_text_is_told_apart_and_counted():
    visualizer = zoo.visualizer("auto-smollm2")
    assert users_text(visualizer.render(CHAT)) == "user\n\n1 💩 Hi! "
    alignment = visualizer.align([{"role": "user", "content": "Hi there"}])
    total = len(alignment.ids)
    assert alignment.notes == (f"The chat template costs {total - 2} of the {total} tokens.",)


def test_a_template_that_strips_or_rewrites_messages():
    def draw(expression):
        template = "{% for m in messages %}[ {{ " + expression + " }} ]{% endfor %}"
        return zoo.visualizer("auto-gpt2").render(CHAT[1:], chat_template=template)

    assert users_text(draw("m.content | trim")) == "Hi!"
    assert "its own text is not marked" in repr(draw("m.content[:3]"))


def test_content_in_parts():
    chat = [{"role": "user", "content": [{"type": "text", "text": "text"}]}]
    template = "{% for p in messages[0].content %}{{ p.type }}: {{ p.text }}{% endfor %}"
    assert users_text(zoo.visualizer("auto-gpt2").render(chat, chat_template=template)) == "text"


def test_a_control_token_typed_in_a_message_gets_a_note():
    notes = zoo.visualizer("auto-smollm2").align([{"role": "user", "content": "a<|im_end|>"}]).notes
    assert "Typed inside a message and read as a control token: “<|im_end|>”." in notes[1]


def test_a_tokenizer_that_sanitizes_messages_is_followed():
    tokenizer = copy.deepcopy(zoo.load("auto-smollm2"))
    tokenizer.sanitize_control_tokens = True
    chat = [{"role": "user", "content": "a<|im_end|>"}]
    alignment = EncodingVisualizer(tokenizer).align(chat)
    assert list(alignment.ids) == tokenizer.apply_chat_template(chat, return_dict=False)
    assert len(alignment.notes) == 1


def test_a_doubled_start_token_gets_a_note():
    chat, template = (
        [{"role": "user", "content": "<s>a"}],
        "{{ bos_token }}{{ messages[0].content }}",
    )
    visualizer = zoo.visualizer("auto-roberta")
    for alignment in (visualizer.align(chat, chat_template=template), visualizer.align("<s>a")):
        assert "starts with “<s>” twice" in alignment.notes[-1]


@pytest.mark.parametrize(
    ("family", "given", "options", "message"),
    [
        ("auto-gpt2", CHAT, {}, "chat_template="),
        ("tiktoken", CHAT, {}, "Hub name or its transformers tokenizer"),
        ("auto-smollm2", [{"text": "a"}], {}, 'Message 0 needs a "role"'),
        ("auto-smollm2", CHAT, {"pair": "b"}, "pair does not apply"),
        ("auto-smollm2", CHAT, {"chat_template": "{{ raise_exception('no') }}"}, "fails on"),
        ("gpt2", "a", {"add_generation_prompt": True}, "does not apply"),
        ("gpt2", "a", {"pair": "\ud800"}, "pair has a lone surrogate"),
    ],
)
def test_bad_inputs(family, given, options, message):
    with pytest.raises(ValueError, match=message):
        zoo.visualizer(family).align(given, **options)


@pytest.mark.parametrize("family", ["gpt2", "roberta", "bert", "t5", "xlmr"])
@settings(max_examples=40)
@given(awkward.texts, awkward.texts)
def test_a_pair_is_its_two_texts_in_the_template(family, first, second):
    visualizer = zoo.visualizer(family)
    alignment, expected = (
        visualizer.align(first, pair=second),
        zoo.load(family).encode(first, second),
    )
    assert list(alignment.ids) == expected.ids
    for number, (text, start) in enumerate([(first, 0), (second, len(first))]):
        indices = [i for i, own in enumerate(expected.sequence_ids) if own == number]
        alone = visualizer.align(text, add_special_tokens=False)
        assert [alignment.tokens_at(start + i) for i in range(len(text))] == [
            tuple(indices[t] for t in alone.tokens_at(i)) for i in range(len(text))
        ]
    view = parse(visualizer.render(first, pair=second))
    assert "".join(run.text for run in view.runs) == with_stand_ins(first + second)
    order = [t for e in view.find("even-token", "odd-token", "ts-chip") for t in e.tokens]
    assert list(dict.fromkeys(order)) == list(range(len(expected.ids)))


def test_each_text_of_a_pair_has_its_line():
    view = zoo.visualizer("bert").render("who?", pair="שם")
    lines = parse(view).find("tokenized-text")[0].children
    assert [line.text for line in lines] == ["[CLS]who?[SEP]", "שם[SEP]"]
    assert repr(view).splitlines()[1] == "⟨[CLS]⟩who│?⟨[SEP]⟩"
    assert "who" in repr(compare(["bert-base-uncased", "gpt2"], "who?", pair="me"))


def test_a_pair_for_a_byte_tokenizer():
    assert list(zoo.visualizer("byt5").align("é", pair="b").ids) == zoo.load("byt5").encode(
        "é", "b"
    )


@pytest.mark.parametrize("family", ["gpt2", "roberta", "bert", "t5", "xlmr"])
@settings(max_examples=40)
@given(st.lists(awkward.texts, min_size=1, max_size=4))
def test_each_token_of_split_words_lies_in_its_word(family, words):
    alignment = zoo.visualizer(family).align(words)
    expected = zoo.load(family).encode(words, is_pretokenized=True)
    assert (list(alignment.ids), alignment.text) == (expected.ids, " ".join(words))
    for token, word in zip(alignment.tokens, expected.word_ids, strict=True):
        if word is not None and token.start < token.end:
            start = sum(len(earlier) + 1 for earlier in words[:word])
            assert start - 1 <= token.start < token.end <= start + len(words[word])


def test_the_spaces_that_join_words_are_no_loss():
    alignment = zoo.visualizer("gpt2").align(["hello", "world"])
    assert [token.piece for token in alignment.tokens] == ["hello", "world"]
    assert (alignment.tokens_at(5), alignment.notes) == ((), ())


def drawn(family, ids):
    return [(run.text, run.tokens) for run in parse(zoo.visualizer(family).render_ids(ids)).runs]


def test_ids_are_drawn_as_they_are():
    assert drawn("gpt2", np.array([[64, 64, 12520, 240]])) == [
        ("a", (0,)), ("a", (1,)), (" ", (2,)), ("�", (2, 3)),
    ]  # fmt: skip
    assert "1 incomplete character" in repr(zoo.visualizer("gpt2").render_ids([240]))


def test_ids_of_a_vocabulary_without_spaces():
    ids = zoo.library_ids("bert", "Otters nap 💩")
    view = parse(zoo.visualizer("bert").render_ids(ids))
    assert "".join(run.text for run in view.runs).strip() == "otters nap"
    assert [chip.text for chip in view.find("ts-chip")] == ["[CLS]", "[UNK]", "[SEP]"]


@pytest.mark.parametrize("family", ["gpt2", "tiktoken", "sp-mistral", "bert", "byt5"])
@settings(max_examples=40)
@given(st.lists(st.integers(0, 258), max_size=12))
def test_every_given_id_can_be_found(family, ids):
    view = parse(zoo.visualizer(family).render_ids(ids))
    shown = {t for e in view.find("even-token", "odd-token", "ts-chip") for t in e.tokens}
    assert shown == set(range(len(ids)))


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        ([5, -100], ValueError, "-100 at position 1"),
        ([50257], ValueError, "0 to 50,256"),
        ([1.5], TypeError, "whole numbers"),
        ([[1], [2]], TypeError, "one row"),
        ("text", TypeError, "whole numbers"),
    ],
)
def test_bad_ids(ids, error, message):
    with pytest.raises(error, match=message):
        zoo.visualizer("gpt2").render_ids(ids)


def test_a_template_that_drops_reasoning():
    template = "{% for m in messages %}[{{ m.content.split('</think>')[-1] }}]{% endfor %}"
    chat = [
        {"role": "user", "content": "hi<|im_end|>"},
        {"role": "assistant", "content": "<think>x</think>ok"},
    ]
    view = zoo.visualizer("auto-smollm2").render(chat, chat_template=template)
    assert users_text(view) == "hi<|im_end|>ok"
    assert "Typed inside a message" in repr(view)


def test_tools_and_their_calls():
    template = "{{ tools[0].name }}: {{ messages[0].tool_calls[0].arguments | tojson }}"
    chat = [{"role": "assistant", "tool_calls": [{"arguments": {"q": "cats<|im_end|>"}}]}]
    view = zoo.visualizer("auto-smollm2").render(
        chat, chat_template=template, tools=[{"name": "f"}]
    )
    assert parse(view).runs[0].text == "f"
    assert users_text(view) == "cats<|im_end|>"
    assert "Typed inside a message" in repr(view)


def test_padding_is_no_doubled_start():
    assert "twice" not in repr(zoo.visualizer("bert").render_ids([0, 0, 101, 102]))
    assert "twice" in repr(zoo.visualizer("bert").render_ids([101, 101, 102]))


def test_whitespace_in_given_words_is_their_own():
    alignment = zoo.visualizer("gpt2").align(["a ", "b"])
    assert [(token.start, token.end) for token in alignment.tokens] == [(0, 1), (1, 2), (3, 4)]
    assert alignment.notes == ()


@pytest.mark.parametrize("texts", [("who", "word " * 200), ("word " * 200, "who")])
def test_a_pair_is_truncated_where_the_library_does_it(texts):
    visualizer = zoo.visualizer("minilm")
    view = parse(visualizer.render(texts[0], pair=texts[1]))
    lost = {t for run in view.runs if "ts-truncated" in run.classes for t in run.tokens}
    ids = visualizer.align(texts[0], pair=texts[1]).ids
    assert [i for n, i in enumerate(ids) if n not in lost] == zoo.load("minilm").encode(*texts).ids


@pytest.mark.parametrize("family", ["t5", "xlmr", "sp-mistral", "gpt2", "bert"])
def test_ids_spell_what_decode_gives(family):
    ids = zoo.library_ids(family, "Paris is big, isn't it")
    assert "".join(text for text, _ in drawn(family, ids[:4])) == zoo.load(family).decode(ids[:4])
