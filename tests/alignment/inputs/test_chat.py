"""Chats: their ids, what is the template's, and what the template ignores."""

import copy
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import zoo
from dom import parse
from transformers import AutoTokenizer

from tokenseam import EncodingVisualizer, compare, tokenize_dataset
from tokenseam.backends.chat.template import ChatTemplate

CHAT = [{"role": "user", "content": "user\n\n1 💩"}, {"role": "assistant", "content": " Hi! "}]

# Like the templates of reasoning models: it takes reasoning from a field or out of the content.
AGENT_TEMPLATE = """
{%- if tools %}{{ '<|im_start|>system\\n' + tools | tojson + '<|im_end|>\\n' }}{% endif %}
{%- for m in messages %}
  {%- set content = m.content or '' %}
  {%- set reasoning = m.reasoning_content or '' %}
  {%- if '</think>' in content %}
    {%- set reasoning = content.split('</think>')[0].split('<think>')[-1] %}
    {%- set content = content.split('</think>')[-1].lstrip() %}
  {%- endif %}
  {%- if strict and m.role == 'tool' and not loop.previtem.tool_calls %}
    {{- raise_exception('A result needs a call') }}
  {%- endif %}
  {{- '<|im_start|>' + m.role + '\\n' }}
  {%- if reasoning %}{{ '<think>\\n' + reasoning.strip() + '\\n</think>\\n' }}{% endif %}
  {{- content }}
  {%- for call in m.tool_calls or [] %}{{ '<call>' + call.function | tojson + '</call>' }}
  {%- endfor %}
  {{- '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}
  {%- if enable_thinking is false %}<think></think>{% endif %}
{%- endif %}"""
CALL = {"type": "function", "function": {"name": "weather", "arguments": {"days": 3, "at": "Oslo"}}}
WRITTEN_CALL = '<call>{"name": "weather", "arguments": {"days": 3, "at": "Oslo"}}</call>'
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {}}}]
QUESTION = {"role": "user", "content": "Rain?"}


def agent_view(chat, **options):
    return zoo.visualizer("auto-smollm2").render(chat, chat_template=AGENT_TEMPLATE, **options)


def codes(result):
    return [finding.code for finding in result.findings]


def users_text(view):
    return "".join(run.text for run in parse(view).runs if "ts-template" not in run.classes)


@pytest.mark.slow
@pytest.mark.parametrize("prompt", [False, True])
def test_chat_ids_equal_apply_chat_template(prompt):
    tokenizer = zoo.load("auto-smollm2")
    expected = tokenizer.apply_chat_template(CHAT, add_generation_prompt=prompt, return_dict=False)
    assert (
        list(EncodingVisualizer(tokenizer).align(CHAT, add_generation_prompt=prompt).ids)
        == expected
    )


def test_by_name_a_chat_is_encoded_like_any_text_with_or_without_transformers(monkeypatch):
    chat = [{"role": "user", "content": "    1  23"}]
    text = zoo.load("auto-smollm2").apply_chat_template(chat, tokenize=False)
    for module in (sys.modules["transformers"], None):
        monkeypatch.setitem(sys.modules, "transformers", module)
        alignment = EncodingVisualizer("hf://" + zoo.HUB["smollm2"]).align(chat)
        assert (alignment.text, list(alignment.ids)) == (text, zoo.library_ids("smollm2", text))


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


def test_a_template_that_drops_reasoning():
    template = "{% for m in messages %}[{{ m.content.split('</think>')[-1] }}]{% endfor %}"
    chat = [
        {"role": "user", "content": "hi<|im_end|>"},
        {"role": "assistant", "content": "<think>x</think>ok"},
    ]
    view = zoo.visualizer("auto-smollm2").render(chat, chat_template=template)
    assert users_text(view) == "hi<|im_end|>ok"
    assert "Typed inside a message" in repr(view)


def test_calls_that_cannot_be_written_alone_leave_the_template_unmarked():
    template = "{{ tools[0].name }}: {{ messages[0].tool_calls[0].arguments | tojson }}"
    chat = [{"role": "assistant", "tool_calls": [{"arguments": {"q": "cats<|im_end|>"}}]}]
    view = zoo.visualizer("auto-smollm2").render(
        chat, chat_template=template, tools=[{"name": "f"}]
    )
    assert codes(view) == ["control-token-in-message", "template-not-marked"]


def test_a_call_is_whole_after_reasoning_that_only_a_last_turn_keeps():
    template = (
        "{% for m in messages %}[{{ m.reasoning_content if loop.last }}{{ m.content }}"
        "{% for c in m.tool_calls %} call {{ c.function.name }} now {% endfor %}]{% endfor %}"
    )
    chat = [QUESTION, CALLING | {"reasoning_content": "Hm."}, RESULT]
    view = zoo.visualizer("auto-smollm2").render(chat, chat_template=template)
    assert users_text(view) == "Rain? call weather now dry"


def test_tool_calls_are_the_assistants_content():
    calling = {"role": "assistant", "content": None, "tool_calls": [CALL, CALL]}
    chat = [QUESTION, calling, {"role": "tool", "content": "dry"}, calling]
    view = agent_view(chat, tools=TOOLS)
    assert users_text(view) == f"Rain?{WRITTEN_CALL * 2}dry{WRITTEN_CALL * 2}"
    assert codes(view) == ["template-cost"]


def test_a_call_that_the_template_will_not_do_without():
    chat = [QUESTION, {"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "content": "1"}]
    assert users_text(agent_view(chat, chat_options={"strict": True})) == f"Rain?{WRITTEN_CALL}1"


@pytest.mark.parametrize(
    "reply",
    [
        {"content": "No.", "reasoning_content": "\nThe sky is clear.\n"},
        {"content": "<think>\nThe sky is clear.\n</think>\n\nNo."},
    ],
)
def test_reasoning_is_the_assistants_content(reply):
    view = agent_view([QUESTION, {"role": "assistant", **reply}])
    assert users_text(view) == "Rain?The sky is clear.No."


@pytest.mark.parametrize(
    ("chat", "options"),
    [
        ([QUESTION], {"add_generation_prompt": True, "enable_thinking": False}),
        ([QUESTION, {"role": "assistant", "content": "It"}], {"continue_final_message": True}),
    ],
)
def test_chat_options_reach_the_template(chat, options):
    tokenizer, visualizer = zoo.load("auto-smollm2"), zoo.visualizer("auto-smollm2")
    shared = {"chat_template": AGENT_TEMPLATE}
    expected = tokenizer.apply_chat_template(chat, return_dict=False, **shared, **options)
    alignment = visualizer.align(chat, chat_options=options, **shared)
    assert list(alignment.ids) == expected != list(visualizer.align(chat, **shared).ids)
    assert codes(alignment) == ["template-cost"]


@pytest.mark.parametrize("name", ["enable_thinking", "continue_final_message", "any_variable"])
def test_a_template_variable_given_as_a_plain_option(name):
    visualizer = zoo.visualizer("auto-smollm2")
    both = {"a": zoo.load("auto-smollm2"), "b": zoo.load("auto-smollm2")}
    for call in (visualizer, visualizer.align, lambda *a, **k: compare(both, *a, **k)):
        with pytest.raises(TypeError, match=f"chat_options={{'{name}'"):
            call(CHAT, **{name: True})


def test_what_the_template_ignores_is_named():
    visualizer = zoo.visualizer("auto-smollm2")
    calling = {"role": "assistant", "content": "", "tool_calls": [CALL]}
    assert "tools-ignored" in codes(visualizer.align([QUESTION], tools=TOOLS))
    assert "never prints the tool calls" in visualizer.align([QUESTION, calling]).notes[1]
    misspelled = agent_view([QUESTION], chat_options={"enable_thinkng": False})
    assert codes(misspelled) == ["template-cost", "chat-option-ignored"]


def test_content_that_is_no_string_under_a_template_that_needs_one():
    visualizer = zoo.visualizer("auto-smollm2")
    in_parts = {"role": "user", "content": [{"type": "text", "text": "Rain?"}]}
    with pytest.raises(ValueError, match="to be a string, but message 1 has parts"):
        visualizer.align([QUESTION, in_parts])
    with pytest.raises(ValueError, match="message 1 has none"):
        visualizer.align([QUESTION, {"role": "assistant", "content": None, "tool_calls": [CALL]}])
    printed = visualizer.align([in_parts], chat_template="{{ messages[0].content }}")
    assert "content-not-string" in codes(printed)


def like(model, chat, **options):
    template = (Path(__file__).parent / "templates" / f"{model}.jinja").read_text(encoding="utf-8")
    return zoo.visualizer("auto-smollm2").render(chat, chat_template=template, **options)


ARGUMENTS = '{"days": 3, "at": "Oslo"}'
CALLING = {"role": "assistant", "content": "", "tool_calls": [CALL | {"id": "abcdefghi"}]}
RESULT = {"role": "tool", "content": "dry", "tool_call_id": "abcdefghi"}
ANSWER = {"role": "assistant", "content": "No."}


@pytest.mark.parametrize("model", ["qwen3", "llama3", "mistral", "gpt-oss"])
def test_a_call_is_content_in_the_same_way_wherever_it_stands(model):
    call = users_text(like(model, [QUESTION, CALLING])).removeprefix("Rain?")
    assert "weather" in call
    assert ARGUMENTS in call
    view = like(model, [QUESTION, CALLING, RESULT, ANSWER] * 2, tools=TOOLS)
    assert users_text(view) == f"Rain?{call}dryNo." * 2
    assert codes(view) == ["template-cost"]


@pytest.mark.parametrize("model", ["llama3", "mistral", "gpt-oss"])
def test_a_result_that_is_an_object_is_content(model):
    view = like(model, [QUESTION, CALLING, RESULT | {"content": {"mm": 3, "sky": "grey"}}])
    assert '{"mm": 3, "sky": "grey"}' in users_text(view).replace("'", '"')


def test_a_question_that_quotes_a_call_is_not_taken_for_it():
    view = agent_view([{"role": "user", "content": WRITTEN_CALL}, CALLING])
    assert users_text(view) == WRITTEN_CALL * 2


def test_gemma_has_no_tools():
    view = like("gemma", [QUESTION, CALLING, RESULT, ANSWER], tools=TOOLS)
    assert users_text(view) == "Rain?dryNo."
    assert codes(view) == ["template-cost", "tools-ignored"]


@pytest.mark.parametrize(
    ("model", "effect"), [("qwen3", "left out the parts"), ("llama3", "Python list"), ("gemma", "")]
)
def test_parts_that_a_template_takes_without_an_error(model, effect):
    view = like(model, [{"role": "user", "content": [{"type": "text", "text": "Rain?"}]}])
    messages = [one.message for one in view.findings if one.code == "content-not-string"]
    assert [effect in message for message in messages] == ([True] if effect else [])


@pytest.mark.parametrize(
    ("body", "remedy", "mended"),
    [
        (
            "{% for part in m.content %}{{ part.text }}{% endfor %}",
            "Give each content as",
            [{"role": "user", "content": [{"type": "text", "text": "Be brief. Rain?"}]}],
        ),
        (
            "{{ m.content[0].text }}",
            "Give each content as",
            [{"role": "user", "content": [{"type": "text", "text": "Be brief. Rain?"}]}],
        ),
        (
            "{% if m.role != 'system' %}{{ m.content }}{% endif %}",
            "Move it to another message",
            [{"role": "user", "content": "Be brief. Rain?"}],
        ),
    ],
)
def test_a_message_that_the_template_leaves_out(body, remedy, mended, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained("gpt2")
    tokenizer.chat_template = "{% for m in messages %}>" + body + "{% endfor %}"
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Rain?"}]
    visualizer = EncodingVisualizer(tokenizer)

    [found] = [one for one in visualizer.align(chat).findings if one.level != "info"]
    assert found.code == "message-ignored"
    assert f"message 0. {remedy}" in found.message
    with pytest.raises(ValueError, match="leaves out the text of message 0"):
        tokenize_dataset([{"text": chat}], tokenizer, tmp_path / "train.bin")
    assert visualizer.align(mended).text == ">Be brief. Rain?"
    assert codes(visualizer.align(mended)) == ["template-cost"]


def test_a_message_that_is_left_out_is_found_though_another_quotes_it():
    template = "{% for m in messages if m.role != 'tool' %}>{{ m.content }}{% endfor %}"
    chat = [QUESTION, RESULT, {"role": "assistant", "content": "It is dry."}]
    alignment = zoo.visualizer("auto-smollm2").align(chat, chat_template=template)
    assert "leaves out the text of message 1" in alignment.notes[-1]


def test_a_result_that_is_an_object_and_is_left_out():
    view = like("qwen3", [QUESTION, CALLING, RESULT | {"content": {"mm": 3}}])
    assert "left out the data of message 2. Write it out with json" in view.findings[-1].message


def test_reasoning_that_is_taken_out_costs_one_more_writing_however_long_the_chat(monkeypatch):
    source = "{% for m in messages %}>{{ m.content.split('</think>')[-1] }}{% endfor %}"
    template = ChatTemplate(zoo.backend("auto-smollm2"), {"chat_template": source})
    chat = [QUESTION, {"role": "assistant", "content": "<think>Hm.</think>No."}] * 10
    monkeypatch.setattr(template, "try_write", Mock(wraps=template.try_write))
    assert not list(template.find_faults(chat, template.write(chat)[0]))
    assert template.try_write.call_count == 1


def test_the_message_that_a_template_fails_on_is_named():
    in_parts = {"role": "user", "content": [{"type": "text", "text": "Sure?"}]}
    with pytest.raises(ValueError, match="message 4 has parts"):
        like("mistral", [QUESTION, CALLING | {"content": None}, RESULT, ANSWER, in_parts])


def test_tags_that_the_template_does_not_know_stay_content():
    question = {"role": "user", "content": "Is <b>it</b> wet?"}
    view = agent_view([question, {"role": "assistant", "content": "<think>Hm.</think>No."}])
    assert users_text(view) == "Is <b>it</b> wet?Hm.No."
