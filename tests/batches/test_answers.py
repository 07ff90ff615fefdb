"""Each answer is judged by itself, and each remedy mends what it is given for."""

import copy
import re
import string

import numpy as np
import pytest
from batching import CHATS, auto, codes_of, draw, flagged, warnings_of
from transformers import DataCollatorForLanguageModeling

from tokenseam import EncodingVisualizer

ASK = "<|im_start|>user\nTide?<|im_end|>\n<|im_start|>assistant\n"
END = "<|im_end|>"


def row_of(*parts, tokenizer=None):
    """The parts are masked and trained by turns."""
    encoded = [(tokenizer or auto("smollm2")).encode(part) for part in parts]
    labels = [one if n % 2 else -100 for n, ids in enumerate(encoded) for one in ids]
    return {"input_ids": [one for ids in encoded for one in ids], "labels": labels}


@pytest.mark.parametrize(
    ("parts", "code", "marked"),
    [
        ((ASK, f"At noon.{END}", "\n"), None, []),
        ((f"{ASK}Soon.{END}\n{ASK}", f"At noon.{END}\n"), None, []),
        ((f"{ASK}<think>Hm.</think>\n", f"At noon.{END}"), None, []),
        ((ASK, "At noon"), "answer-cut", ["Ġnoon"]),
        (("", f"{ASK}At noon"), "answer-cut", ["Ġnoon"]),
        (("", "<|im_start|>user\nTide"), "answer-cut", ["ide"]),
        ((ASK, "Soon", ASK, f"At noon.{END}"), "answer-cut", ["Soon"]),
        ((ASK, "At noon.", f"{END}\n"), "end-never-trained", [END]),
        (("", f"{ASK}At noon.", f"{END}\n"), "end-never-trained", [END]),
        ((ASK, "At noon.", END, "\n<|endoftext|>"), "end-never-trained", [END]),
        ((ASK, "At noon.<|endoftext|>"), "end-never-trained", ["<|endoftext|>"]),
        (("", ASK, f"At noon.{END}"), "wrong-role-trained", ["T", "ide", "?"]),
        ((ASK, f"Soon.{END}\n{ASK}At noon.{END}"), "wrong-role-trained", ["T", "ide", "?"]),
        ((ASK, f"Wait.{END}\n<|im_start|>tool\nnoon{END}"), "wrong-role-trained", ["n", "oon"]),
        ((f"{ASK}At", f" noon.{END}"), "answer-partly-trained", ["At"]),
        ((f"{ASK}4", f"{END}\n"), "answer-partly-trained", ["4"]),
        ((f"{ASK}4{END}", "\n"), "nothing-trained", ["4"]),
        ((ASK, f"{END}\n"), None, []),
        (("", f"noon.{END}\n", f"{ASK}Soon.{END}"), None, []),
        ((ASK, "At", " noon.", END), "answer-partly-trained", ["Ġnoon", "."]),
    ],
)
def test_one_fault_is_found_and_outlined(parts, code, marked):
    view = draw(auto("smollm2"), row_of(*parts))
    assert codes_of(view) == list(warnings_of(view)) == [*filter(None, [code])]
    assert flagged(view) == [marked]


def test_a_masked_end_is_a_note_if_another_answer_trains_its_own():
    view = draw(auto("smollm2"), row_of(ASK, "Soon.", f"{END}\n{ASK}", f"At noon.{END}"))
    assert (codes_of(view), warnings_of(view)) == (["end-never-trained"], {})
    assert flagged(view) == [[END]]
    assert "pad" not in view.findings[0].message


def test_each_packed_document_is_judged_and_its_turns_are_shown():
    rows = [row_of(ASK, "At"), row_of(ASK, f"At noon.{END}")]
    packed = {key: rows[0][key] + rows[1][key] for key in rows[0]}
    view = draw(auto("smollm2"), packed | {"seq_lengths": [len(row["labels"]) for row in rows]})
    assert (codes_of(view), flagged(view)) == (["answer-cut"], [["At"]])
    assert re.findall(r"§\d|\w+▸", repr(view).rpartition("\n")[0]) == [
        *("§1", "user▸", "assistant▸", "§2", "user▸", "assistant▸")
    ]


def test_a_packed_chat_that_trains_no_answer_is_found():
    rows = [row_of(ASK, f"At noon.{END}"), row_of(f"{ASK}Soon{END}\n<|im_start|>user\nAnd")]
    packed = {key: rows[0][key] + rows[1][key] for key in rows[0]}
    view = draw(auto("smollm2"), packed | {"seq_lengths": [len(row["labels"]) for row in rows]})
    assert (codes_of(view), flagged(view)) == (["nothing-trained"], [["Soon"]])


@pytest.mark.parametrize(
    ("code", "turns", "late"), [("answer-partly-trained", 3, 1), ("wrong-role-trained", 1, 0)]
)
def test_labels_from_the_prompt_in_the_whole_chat_mend_a_row(code, turns, late):
    tokenizer, chat = auto("smollm2"), [*CHATS[1], *CHATS[0]]
    ids = tokenizer.apply_chat_template(chat, return_dict=False)

    def codes(prompt):
        labels = [-100] * prompt + ids[prompt:]
        return codes_of(draw(tokenizer, {"input_ids": ids, "labels": labels}))

    def length(turns):
        return len(
            tokenizer.apply_chat_template(
                chat[:turns], add_generation_prompt=True, return_dict=False
            )
        )

    assert codes(length(turns) + late) == [code]
    assert codes(length(3)) == []


@pytest.mark.parametrize("padding", [{}, {"padding": "max_length", "max_length": 40}])
def test_short_answers_as_labels_are_not_taken_for_classes(padding):
    tokenizer = auto("smollm2")
    texts = [" ".join(string.ascii_lowercase), " ".join(string.ascii_uppercase)]
    batch = {**tokenizer(texts, **padding), "labels": tokenizer(["4", "5"], **padding).input_ids}
    with pytest.raises(ValueError, match='"causal"'):
        draw(tokenizer, batch)


def test_an_answer_as_labels_is_a_warning_where_the_tokenizer_adds_an_end():
    tokenizer = auto("smollm2", add_eos_token=True)
    batch = {**tokenizer("When is high tide?"), "labels": tokenizer("At noon.").input_ids}
    assert list(warnings_of(draw(tokenizer, batch))) == ["labels-apart"]


def test_packed_chats_whose_tags_are_plain_text_need_no_separator():
    tokenizer = copy.deepcopy(auto("smollm2"))
    tokenizer.chat_template = (
        "{% for m in messages %}<{{ m.role }}>\n{{ m.content }}\n</{{ m.role }}>\n{% endfor %}"
    )
    ids = tokenizer.apply_chat_template(CHATS[0], return_dict=False)
    packed = {"input_ids": ids * 2, "labels": ids * 2, "seq_lengths": [len(ids)] * 2}
    assert codes_of(draw(tokenizer, packed)) == []


def test_the_next_roles_marker_closes_an_answer_outside_the_template():
    view = draw(auto("smollm2"), row_of("Tide?<file_sep>", "Noon.", "<repo_name>Why?"))
    assert "<repo_name> closes a trained answer" in warnings_of(view)["end-never-trained"]
    picture = row_of("", "Look at", "<file_sep><file_sep>", f" this.{END}")
    assert codes_of(draw(auto("smollm2"), picture)) == []


@pytest.mark.slow
@pytest.mark.parametrize("family", ["smollm2", "gpt2"])
def test_the_pad_token_that_is_named_mends_the_batch(family):
    tokenizer = copy.deepcopy(auto(family))
    tokenizer.pad_token = tokenizer.eos_token
    visualizer = EncodingVisualizer(tokenizer)
    rows = [tokenizer(text + tokenizer.eos_token) for text in ("Otters nap.", "So do we.")]

    def findings():
        collate = DataCollatorForLanguageModeling(tokenizer, mlm=False, return_tensors="np")
        return visualizer.render_batch(collate(rows)).findings

    [finding] = findings()
    assert "build the labels again from the ids" in finding.message
    exec(re.search(r"tokenizer\.(pad_token = '.*?'|add_special_tokens\(.*?\))", finding.message)[0])
    assert findings() == ()


def test_a_generation_block_without_the_end_is_blamed_and_not_the_pad_token():
    tokenizer = copy.deepcopy(auto("smollm2"))
    visualizer = EncodingVisualizer(tokenizer)

    def findings(answer):
        tokenizer.chat_template = (
            "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
            + answer
            + "{% else %}{{ m.content }}<|im_end|>{% endif %}{{ '\\n' }}{% endfor %}"
        )
        row = tokenizer.apply_chat_template(
            CHATS[0], return_dict=True, return_assistant_tokens_mask=True
        )
        labels = np.where(row["assistant_masks"], row["input_ids"], -100)
        return visualizer.render_batch({"input_ids": row["input_ids"], "labels": labels}).findings

    [finding] = findings("{% generation %}{{ m.content }}{% endgeneration %}<|im_end|>")
    assert "{% generation %}" in finding.message
    assert "pad" not in finding.message
    assert findings("{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}") == ()


@pytest.mark.slow
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("family", ["smollm2", "gpt2"])
def test_a_mask_that_is_made_from_the_ids_is_a_warning(family, side):
    tokenizer = auto(family, pad_token=auto(family).eos_token, padding_side=side)
    texts = [f"{ASK}{text}{END}\n" for text in ("At noon today.", "Soon")]
    if family == "gpt2":
        texts = [text + tokenizer.eos_token for text in ("At noon today.", "Very soon")]
    batch = tokenizer(texts, padding=True, return_tensors="np")

    def draw_with(mask):
        labels = np.where(mask, batch["input_ids"], -100)
        return draw(tokenizer, {**batch, "attention_mask": mask, "labels": labels})

    [finding] = draw_with(batch["input_ids"] != tokenizer.pad_token_id).findings
    assert (finding.code, finding.level, finding.rows) == ("end-never-trained", "warning", (0, 1))
    assert "from the lengths" in finding.message
    assert draw_with(batch["attention_mask"]).findings == ()
