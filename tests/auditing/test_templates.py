import importlib.metadata
import importlib.util
from collections import defaultdict
from functools import cache
from pathlib import Path

import pdf
import pytest
from dom import parse
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from tokenseam import audit
from tokenseam.auditing.checks import Prober
from tokenseam.auditing.template_checks import check_template
from tokenseam.backends.chat.formats import JinjaChat
from tokenseam.backends.load import load_backend

PROMPT = "{% if add_generation_prompt %}<|a|>assistant\n{% endif %}"
TURN = "<|a|>{{ m.role }}\n{{ m.content }}<|z|>"
TRAINED = (
    "<|a|>{{ m.role }}\n{% if m.role == 'assistant' %}{% generation %}{{ m.content }}INSIDE"
    "{% endgeneration %}OUTSIDE{% else %}{{ m.content }}<|z|>{% endif %}"
)
THOUGHT = "{% if loop.last and m.reasoning_content %}({{ m.reasoning_content }}){% endif %}"


def chat_tokenizer(turn, prompt):
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "ĠF"]
    model = Tokenizer(models.BPE({piece: n for n, piece in enumerate(pieces)}, [("Ġ", "F")]))
    model.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    model.decoder = decoders.ByteLevel()
    model.add_special_tokens(["<|a|>", "<|z|>"])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=model, eos_token="<|z|>")
    tokenizer.chat_template = f"{{% for m in messages %}}{turn}{{% endfor %}}{prompt}"
    return tokenizer


def audit_with(turn=TURN, prompt=PROMPT):
    return audit(chat_tokenizer(turn, prompt), name="chat")


def on_template(result):
    codes = ("template-", "prefix-")
    return {one.code: one.message for one in result.findings if one.code.startswith(codes)}


@pytest.mark.slow
def test_a_sound_template_is_listed_as_checked():
    trained = TRAINED.replace("INSIDE", "<|z|>").replace("OUTSIDE", "")
    for result in (audit_with(), audit_with(trained), audit("HuggingFaceTB/SmolLM2-135M-Instruct")):
        assert on_template(result) == {}
        assert "the chat template" in repr(result).partition("nothing found:")[2]


def test_reasoning_that_is_dropped_from_the_history_is_drawn(tmp_path):
    result = audit_with(TURN.replace("{{ m.content", THOUGHT + "{{ m.content"))
    [(code, message)] = on_template(result).items()
    assert code == "template-rewrites-history"
    assert "when it adds a turn after reasoning." in message
    shorter, _, longer = repr(result).partition(f"[{code}]")[2].partition("longer chat")
    assert "rivers" in "".join(filter(str.isalpha, shorter))
    assert "rivers" not in "".join(filter(str.isalpha, longer))
    result.save(tmp_path / "audit.pdf")
    assert "longer chat" in pdf.text_of(tmp_path / "audit.pdf").partition(code)[2]


@pytest.mark.parametrize("prompt", [PROMPT, PROMPT.replace("\n", "\n[")])
def test_only_the_fault_is_outlined_and_not_what_is_rightly_added(prompt):
    result = audit_with(TURN.replace("{{ m.content", THOUGHT + "{{ m.content"), prompt)
    outlined = "".join(run.text for run in parse(result).runs if "ts-differs" in run.classes)
    assert outlined.replace("␣", " ") == "[" * (prompt != PROMPT) + "(They live in rivers.)"


def test_each_named_template_is_audited():
    tokenizer = chat_tokenizer(TURN, PROMPT)
    faulty = chat_tokenizer(TURN, PROMPT.replace("\n", "!")).chat_template
    tools = "{% for tool in tools %}{{ tool.function.name }}{% endfor %}"
    tokenizer.chat_template = {"default": tokenizer.chat_template, "tool_use": tools + faulty}
    [(code, message)] = on_template(audit(tokenizer)).items()
    assert code == "template-prompt-differs"
    assert message.startswith("Template “tool_use”: ")


def test_a_prompt_that_opens_a_thought():
    prompt = PROMPT.replace("\n", "\n(")
    [(code, message)] = on_template(audit_with(prompt=prompt)).items()
    assert code == "template-prompt-differs"
    assert "reasoning_content" not in message
    thinking = TURN.replace("{{ m.content", THOUGHT + "{{ m.content")
    assert "reasoning_content" in on_template(audit_with(thinking, prompt))[code]


def test_a_prompt_that_ends_in_a_space_is_cut_again():
    result = audit_with(TURN.replace("\n", ": "), PROMPT.replace("\n", ": "))
    assert list(on_template(result)) == ["prefix-recut"]


def test_an_end_outside_the_generation_tags():
    result = audit_with(TRAINED.replace("INSIDE", "").replace("OUTSIDE", "<|z|>"))
    [(code, message)] = on_template(result).items()
    assert code == "template-end-not-trained"
    assert "leaves out “<|z|>”" in message
    [mark] = [line.split() for line in repr(result).splitlines() if "  not trained" in line]
    start = len("<|a|>user\nWhat do otters eat?<|z|><|a|>assistant\nFish.")
    assert mark[2] == f"{start}:{start + 5}"


@pytest.mark.parametrize("instead", ["{{ raise_exception('No tools') }}", ""])
def test_a_probe_that_is_refused_or_left_out_is_not_passed(instead):
    result = audit_with(f"{{% if m.role == 'tool' %}}{instead}{{% else %}}{TURN}{{% endif %}}")
    assert on_template(result) == {
        "template-not-checked": "Not checked, as the chat template cannot write it: a tool's reply."
    }
    assert "the chat template" not in repr(result).partition("nothing found:")[2]


def test_a_template_that_is_set_later_is_the_one_audited():
    tokenizer = chat_tokenizer(TURN, PROMPT)
    assert on_template(audit(tokenizer)) == {}
    tokenizer.chat_template = chat_tokenizer(TURN, PROMPT.replace("\n", "!")).chat_template
    assert list(on_template(audit(tokenizer))) == ["template-prompt-differs"]


def test_a_template_that_is_not_jinja_does_not_stop_the_audit():
    assert "a plain answer" in on_template(audit_with("{% nonsense %}"))["template-not-checked"]


@cache
def found_in_trl():
    """The names of TRL's templates, by the code of a finding and by each probe that it names."""
    if (spec := importlib.util.find_spec("trl")) is None:
        pytest.skip("needs trl")
    backend, found = load_backend("HuggingFaceTB/SmolLM2-135M-Instruct"), defaultdict(set)
    for path in Path(spec.origin).with_name("chat_templates").glob("*.jinja"):
        tokens = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}
        chats = JinjaChat({"default": path.read_text("utf-8")}, tokens)
        found["all"].add(path.stem)
        for result in check_template(Prober(backend.with_settings(chat_format=chats))):
            found[result.code].add(path.stem)
            for probe in ("plain answer", "reasoning", "reply"):
                if result.code == "template-rewrites-history" and probe in result.message:
                    found[probe].add(path.stem)
    return found


@pytest.mark.slow
def test_known_templates():
    found = found_in_trl()
    assert found["plain answer"] >= {"qwen3", "gptoss", "phi3"}
    assert found["reasoning"] - found["plain answer"] >= {"glm4moe", "nemotron_3_nano"}
    assert found["template-prompt-differs"] >= {"deepseekv3", "olmo3_think"}
    assert "llava_next" in found["template-not-checked"]
    failing = found["template-rewrites-history"] | found["template-prompt-differs"]
    assert not failing & {"qwen2_5", "phi4", "smollm2", "gemma3", "qwen3_training"}


@pytest.mark.slow
def test_the_figures_in_the_manual():
    found = found_in_trl()
    if importlib.metadata.version("trl") != "1.21.0":
        pytest.skip("the figures are for trl 1.21.0")
    codes = ("template-prompt-differs", "template-end-not-trained", "template-not-checked")
    counts = [len(found[key]) for key in ("all", "plain answer", "reasoning", "reply", *codes)]
    assert counts == [220, 30, 61, 11, 30, 0, 40]
