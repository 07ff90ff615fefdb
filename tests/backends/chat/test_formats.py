import copy
import importlib.util
import pickle
from pathlib import Path

import pytest
import zoo
from jinja2.exceptions import SecurityError

from tokenseam import EncodingVisualizer
from tokenseam.backends.chat.formats import JinjaChat
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.load import NamedTokenizer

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


CALL = {"type": "function", "function": {"name": "tide", "arguments": {"port": "Hull"}}}
REPLIES = [
    {"content": "", "tool_calls": [CALL]},
    {"content": None, "tool_calls": [CALL]},
    {"content": None, "tool_calls": [CALL], "reasoning": "The moon is up."},
    {"content": "High.", "tool_calls": None, "thinking": "The moon is up."},
]


@pytest.mark.slow
def test_every_template_of_trl_is_written_as_transformers_writes_it():
    if (trl := importlib.util.find_spec("trl")) is None:
        pytest.skip("trl is not installed")
    tokenizer = zoo.load("auto-smollm2")
    files = sorted(Path(trl.origin).with_name("chat_templates").glob("*.jinja"))
    compared = 0
    for file in files:
        source = file.read_text(encoding="utf-8")
        ours = JinjaChat({"default": source}, tokenizer.special_tokens_map)
        for reply in REPLIES:
            chat = [{"role": "user", "content": "Tide?"}, {"role": "assistant", **reply}]
            try:
                theirs = tokenizer.apply_chat_template(chat, chat_template=source, tokenize=False)
            except Exception:
                continue
            assert ours.write(chat, {}) == theirs, file.name
            compared += 1
    assert compared > 2 * len(files) > 0


def test_reasoning_can_be_continued_under_any_of_its_names():
    chat = JinjaChat({"default": "<think>{{ messages[-1].reasoning_content }}</think>"}, {})
    started = [{"role": "assistant", "reasoning": "First, "}]
    assert chat.write(started, {"continue_final_message": "reasoning"}) == "<think>First, "


def test_a_template_gets_no_object_with_methods(tmp_path):
    chat = [{"role": "user", "content": "a", "image": tmp_path / "file"}]
    template = "{{ messages[0].image.touch is defined }}"
    assert zoo.visualizer("auto-smollm2").align(chat, chat_template=template).text == "False"


@pytest.mark.parametrize("by_folder", [False, True])
def test_an_unknown_name_is_no_template(tmp_path, by_folder):
    tokenizer = copy.deepcopy(zoo.load("auto-smollm2"))
    tokenizer.chat_template = {"default": "{{ 'plain' }}", "rag": "{{ 'with documents' }}"}
    tokenizer.save_pretrained(tmp_path)
    visualizer = EncodingVisualizer(tmp_path if by_folder else tokenizer)
    assert visualizer.align(MESSAGES, chat_template="rag").text == "with documents"
    with pytest.raises(ValueError, match=r"no chat template named “rga”.*“default” or “rag”"):
        visualizer.align(MESSAGES, chat_template="rga")


def test_the_only_template_is_named_default():
    visualizer = zoo.visualizer("auto-smollm2")
    named = visualizer.align(MESSAGES, chat_template="default")
    assert named.text == zoo.load("auto-smollm2").apply_chat_template(MESSAGES, tokenize=False)


def test_a_path_is_no_template(tmp_path):
    with pytest.raises(TypeError, match="read_text"):
        zoo.visualizer("auto-smollm2").align(MESSAGES, chat_template=tmp_path / "a.jinja")


def test_a_folders_template_is_read_with_its_vocabulary(tmp_path):
    zoo.load("auto-smollm2").save_pretrained(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{{ 'first' }}")
    visualizer = EncodingVisualizer(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{{ 'second' }}")
    assert visualizer.align(MESSAGES).text == "first"


def test_workers_get_a_template_that_was_edited():
    tokenizer = copy.deepcopy(zoo.load("auto-smollm2"))
    named = NamedTokenizer(tokenizer)
    pickle.dumps(named.backend())
    tokenizer.chat_template = "{{ 'edited' }}"
    assert ChatTemplate(pickle.loads(pickle.dumps(named.backend()))).write(MESSAGES)[0] == "edited"


def test_a_message_in_parts_is_continued_after_its_last_text():
    template = (
        "{% for m in messages %}{% for p in m.content %}{{ p.text or '<p>' }}{% endfor %}|"
        "{% endfor %}"
    )
    parts = [{"type": "text", "text": "One, "}, {"type": "text", "text": "two"}, {"type": "image"}]
    chat, options = JinjaChat({"default": template}, {}), {"continue_final_message": True}
    messages = [{"role": "assistant", "content": parts}]
    expected = zoo.load("auto-smollm2").apply_chat_template(
        messages, chat_template=template, tokenize=False, **options
    )
    assert chat.write(messages, options) == expected == "One, two"
    with pytest.raises(ValueError, match="no text to continue"):
        chat.write([{"role": "assistant", "content": parts[2:]}], options)
