import pickle

import pytest
import zoo
from jinja2.exceptions import SecurityError

from tokenseam.backends.chat.formats import JinjaChat

MESSAGES = [{"role": "user", "content": "<b>é</b>"}, {"role": "assistant", "content": "Sure, "}]
WITH_EVERYTHING = """{{ bos_token }}{{ strftime_now("%Y") | length }}{{ mood }}
{% if tools %}{{ tools | tojson(indent=1) }}{% endif %}
{% for message in messages %}
    {% if loop.index > 5 %}{% break %}{% endif %}
    {{ message | tojson }}
    {% generation %}{{ message.content | trim }}{% endgeneration %}{{ eos_token }}
{% endfor %}"""


def add(a: int, b: int):
    """Add two numbers.

    Args:
        a: One.
        b: The other.
    """


@pytest.mark.parametrize("template", [None, WITH_EVERYTHING])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"add_generation_prompt": True},
        {"continue_final_message": True},
        {"tools": [{"name": "é<", "a": 1}, add], "mood": "calm"},
    ],
)
def test_a_chat_is_written_as_transformers_writes_it(template, settings):
    tokenizer = zoo.load("auto-smollm2")
    chat = JinjaChat({"default": tokenizer.chat_template}, tokenizer.special_tokens_map)
    settings = {"chat_template": template, **settings}
    expected = tokenizer.apply_chat_template(MESSAGES, tokenize=False, **settings)
    if "continue_final_message" in settings and template:
        # The message is written twice, and each library leaves its own end mark in the first.
        expected = expected.replace("CONTINUE_FINAL_MESSAGE_TAG", "TOKENSEAM_END_OF_MESSAGE")
    assert pickle.loads(pickle.dumps(chat)).write(MESSAGES, settings) == expected


def test_named_templates():
    chat = JinjaChat({"default": "plain", "tool_use": "with tools", "rag": "with documents"}, {})
    assert chat.write(MESSAGES, {}) == "plain"
    assert chat.write(MESSAGES, {"tools": [{}]}) == "with tools"
    assert chat.write(MESSAGES, {"chat_template": "rag"}) == "with documents"


def test_a_template_cannot_change_the_messages():
    with pytest.raises(SecurityError):
        JinjaChat({"default": "{{ messages[0].clear() }}"}, {}).write(MESSAGES, {})
