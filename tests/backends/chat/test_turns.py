"""Turns are found by the marks that the tokenizer's own template writes."""

import copy

import numpy as np
import pytest
from batching import auto

from tokenseam.backends.chat.turns import turns_of
from tokenseam.backends.load import NamedTokenizer, load_backend

CHAT = [
    {"role": "user", "content": "Tide?"},
    {"role": "assistant", "content": "Noon."},
    {"role": "user", "content": "Say Bot: hi"},
    {"role": "assistant", "content": "Bot: hi"},
]
BRACKETS = (
    "{% for m in messages %}{% if m.role == 'user' %}[ASK] {{ m.content }} [/ASK]"
    "{% else %} {{ m.content }}{{ eos_token }}{% endif %}{% endfor %}"
)
WORDS = (
    "{% for m in messages %}{{ 'Human' if m.role == 'user' else 'Bot' }}: {{ m.content }}"
    "{{ eos_token }}\n{% endfor %}"
)
NEXT_ROLE = (
    "{% for m in messages %}{{ '<repo_name>' if m.role == 'user' else '<file_sep>' }}"
    "{{ m.content }}{% endfor %}"
)


def read(tokenizer, ids):
    def spell(part):
        return tokenizer.decode(ids[part.start : part.stop]).strip()

    turns = turns_of(load_backend(tokenizer)).find(np.array(ids))
    return [(turn.role, spell(turn.content), spell(turn.closer)) for turn in turns]


@pytest.fixture(scope="module")
def tokenizer():
    return copy.deepcopy(auto("smollm2"))


@pytest.mark.parametrize(
    ("template", "closers"),
    [
        (BRACKETS, ["[/ASK]", "<|im_end|>"] * 2),
        (WORDS, ["<|im_end|>"] * 4),
        (NEXT_ROLE, ["", "<repo_name>", "", ""]),
    ],
)
def test_each_message_is_found_with_its_closer(tokenizer, template, closers):
    tokenizer.chat_template = template
    found = read(tokenizer, tokenizer.apply_chat_template(CHAT, return_dict=False))
    assert found == [(*one.values(), closer) for one, closer in zip(CHAT, closers, strict=True)]


def test_a_turn_may_be_cut_and_a_spelled_closer_closes_nothing():
    tokenizer = auto("smollm2")
    ids = tokenizer.encode("de?<|im_end|>\n<|im_start|>assistant\n")
    ids += tokenizer.encode("Type <|im_end|> and", split_special_tokens=True)
    assert read(tokenizer, ids) == [("assistant", "Type <|im_end|> and", "")]


def test_a_template_that_is_set_later_is_followed(tokenizer):
    named = NamedTokenizer(tokenizer)
    inside = WORDS.replace("{{ m.content }}", "{% generation %}{{ m.content }}")
    for template, closer, trains_closer in [
        (NEXT_ROLE, "<repo_name>", None),
        (inside.replace("\n", "{%- endgeneration %}"), "<|im_end|>", True),
        (inside.replace("{{ eos", "{% endgeneration %}{{ eos"), "<|im_end|>", False),
        ("{{ raise_exception('no') }}", "", None),
        (None, "", None),
    ]:
        tokenizer.chat_template = template
        turns = turns_of(named.backend())
        assert (turns.closer, turns.trains_closer) == (closer, trains_closer)
