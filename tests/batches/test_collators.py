"""What transformers' collators really return is read and drawn as it is."""

import numpy as np
import pytest
import zoo
from batching import CHATS, TEXTS, auto, codes_of, draw, tables_of, warnings_of
from dom import parse

from tokenseam import EncodingVisualizer

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}"
    "{% else %}{{ m.content }}<|im_end|>{% endif %}{{ '\\n' }}{% endfor %}"
)


def collate(kind, rows, *arguments, **settings):
    import transformers

    collator = getattr(transformers, f"DataCollator{kind}")
    return collator(*arguments, return_tensors="np", **settings)(rows)


def chats_for(tokenizer):
    return [dict(tokenizer.apply_chat_template(chat, return_dict=True)) for chat in CHATS]


def each_row(batch):
    return [{key: rows[i] for key, rows in batch.items()} for i in range(len(batch["input_ids"]))]


def test_the_stock_collator_never_trains_the_end_token_of_smollm2():
    tokenizer = auto("smollm2")
    batch = collate("ForLanguageModeling", chats_for(tokenizer), tokenizer, mlm=False)
    view = draw(tokenizer, batch)
    [(code, message)] = warnings_of(view).items()
    assert code == "end-never-trained"
    assert "rows 0 and 1" in message
    assert "tokenizer.pad_token" in message
    assert {chip.text for chip in parse(view).find("ts-chip") if "ts-flagged" in chip.classes} == {
        "<|im_end|>"
    }
    for row in each_row(batch):
        assert list(warnings_of(draw(tokenizer, row))) == [code]
    for other_form in (zoo.HUB["smollm2"], zoo.load("smollm2")):
        assert list(warnings_of(EncodingVisualizer(other_form).render_batch(batch))) == [code]


@pytest.mark.parametrize("side", ["left", "right"])
def test_another_pad_token_mends_it_and_the_counts_are_the_batchs(side):
    tokenizer = auto("smollm2", pad_token="<|endoftext|>", padding_side=side)
    batch = collate("ForLanguageModeling", chats_for(tokenizer), tokenizer, mlm=False)
    batch["labels"][:, :20] = -100
    view = draw(tokenizer, batch)
    assert view.findings == ()

    def figures(part):
        trained, padding = (part["labels"] != -100).sum(), (part["attention_mask"] == 0).sum()
        masked = part["labels"].size - trained - padding
        return f"{trained} trained · {masked} masked · {padding} padding"

    page = parse(view)
    headers = [one.text for one in page.find("ts-header", "ts-heading")]
    for header, part in zip(headers, [batch, *each_row(batch)], strict=True):
        assert header.endswith(figures(part))
        assert header in repr(view)
    [padding] = page.find("padding-token")
    assert padding.text == f"<|endoftext|> ×{(batch['attention_mask'] == 0).sum()}"


def test_the_three_kinds_differ_without_colour():
    ids, mask = [48, 25, 3763, 50256, 50256], [1, 1, 1, 1, 0]
    batch = {"input_ids": ids, "attention_mask": mask, "labels": [-100, -100, 3763, 50256, -100]}
    view = zoo.visualizer("gpt2").render_batch(batch)
    assert repr(view).splitlines()[1] == "«Q│:»│ yes⟨<|endoftext|>⟩⟨<|endoftext|> ×1⟩"
    assert [run.text for run in parse(view).find("masked-token")] == ["Q", ":"]


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_masked_batches_are_sound_whatever_is_chosen(family):
    tokenizer = auto(family)
    rows = [tokenizer(text) for text in TEXTS * 3]
    for seed in range(1, 25):
        batch = collate("ForLanguageModeling", rows, tokenizer, seed=seed)
        for part in (batch, *each_row(batch)[:2]):
            view = draw(tokenizer, part, rows=0)
            assert warnings_of(view) == {}
            assert "masked language model" in repr(view)


def test_a_masked_row_may_have_a_label_on_every_token():
    tokenizer = auto("bert")
    batch = {**tokenizer("Oslo is a [MASK]."), "labels": tokenizer.encode("Oslo is a city.")}
    view = draw(tokenizer, batch)
    assert view.findings == ()
    assert "masked language model" in repr(view)


def test_a_hidden_token_shows_its_label():
    tokenizer = auto("bert")
    batch = collate(
        "ForLanguageModeling", [tokenizer(TEXTS[0])], tokenizer, mlm_probability=0.5, seed=3
    )
    [ids], [labels] = batch["input_ids"], batch["labels"]
    expected = tokenizer.convert_ids_to_tokens(labels[(labels != -100) & (labels != ids)])
    assert expected
    assert [one.text for one in parse(draw(tokenizer, batch)).find("ts-caption")] == expected


@pytest.mark.parametrize("padding", [{}, {"padding": "max_length", "max_length": 24}])
@pytest.mark.parametrize("family", ["t5", "roberta"])
def test_a_decoders_labels_are_a_row_of_their_own(family, padding):
    tokenizer = auto(family)
    targets = ["Otter schlafen.", "Tel Aviv ist heute sehr warm."]
    rows = [tokenizer(text, text_target=one) for text, one in zip(TEXTS, targets, strict=True)]
    batch = collate("ForSeq2Seq", rows, tokenizer, **padding)
    view = draw(tokenizer, batch)
    assert view.findings == ()
    panels = parse(view).find("ts-ruled")
    texts = ["".join(run.text for run in panel.runs) for panel in panels]
    assert texts == [TEXTS[0], targets[0], TEXTS[1], targets[1]]
    assert f"-100 ×{(batch['labels'][0] == -100).sum()}" in panels[1].text
    assert "decoder labels" in repr(draw(tokenizer, each_row(batch)[0]))

    batch["labels"][batch["labels"] == -100] = tokenizer.pad_token_id
    assert list(warnings_of(draw(tokenizer, batch))) == ["padding-trained"]


def test_the_seq2seq_collator_also_serves_causal_models():
    tokenizer = auto("smollm2")
    rows = [row | {"labels": row["input_ids"]} for row in chats_for(tokenizer)]
    view = draw(tokenizer, collate("ForSeq2Seq", rows, tokenizer))
    assert view.findings == ()
    assert "causal language model" in repr(view)


@pytest.mark.parametrize(
    "names", [["O", "B-LOC", "I-LOC"], {"0": "O", "1": "B-LOC", "2": "I-LOC"}, None]
)
def test_classes_are_shown_on_their_tokens(names):
    tokenizer = auto("bert")
    rows = [
        tokenizer("Otters in Tel Aviv") | {"labels": [-100, 0, -100, 0, 1, 2, -100]},
        tokenizer("Hi") | {"labels": [-100, 0, -100]},
    ]
    view = draw(tokenizer, collate("ForTokenClassification", rows, tokenizer), label_names=names)
    assert view.findings == ()
    outside, begin, inside = ("O", "B-LOC", "I-LOC") if names else "012"
    assert f"in[{outside}] tel[{begin}] aviv[{inside}]" in repr(view)


@pytest.mark.parametrize("family", ["bert", "t5", "gpt2"])
@pytest.mark.parametrize("tags", [[0, 0, 0, 0], [0, 1, 0, 1]])
def test_classes_on_every_token_are_not_taken_for_a_text(family, tags):
    ids = zoo.library_ids(family, "the cat sat on the mat")[:4]
    view = zoo.visualizer(family).render_batch({"input_ids": ids, "labels": tags})
    assert view.findings == ()
    assert "token classification" in repr(view)


def test_a_class_for_each_row_is_in_its_heading():
    tokenizer = auto("bert")
    rows = [tokenizer(text) | {"label": label} for label, text in enumerate(TEXTS)]
    batch = collate("WithPadding", rows, tokenizer)
    view = draw(tokenizer, batch, label_names=["animals", "<b>cities"])
    assert view.findings == ()
    assert parse(view).find("ts-heading")[1].text.startswith("Row 1, label <b>cities")


@pytest.mark.parametrize(
    ("labels", "names", "heading"),
    [
        ([[0, 0, 1], [1, 0, 1]], None, "1, 0, 1"),
        ([[0, 0, 1], [1, 0, 1]], ["a", "b", "c"], "a, c"),
        ([[0.0, 0.0, 1.0], [1.0, 0.0, 1.0]], ["a", "b", "c"], "a, c"),
        ([[3.0, 4.0], [2.5, -1.0]], None, "2.5, -1"),
    ],
)
def test_several_classes_or_scores_for_each_row(labels, names, heading):
    tokenizer = auto("roberta")
    view = draw(tokenizer, {**tokenizer(TEXTS, padding=True), "labels": labels}, label_names=names)
    assert view.findings == ()
    assert f"Row 1, label {heading} ·" in repr(view)


def test_labels_that_do_not_show_their_task_are_asked_about():
    batch = {"input_ids": zoo.library_ids("bert", "in Oslo"), "labels": [-100, 9000, -100, -100]}
    with pytest.raises(ValueError, match='task="token-classification", "masked"'):
        zoo.visualizer("bert").render_batch(batch)
    assert zoo.visualizer("bert").render_batch(batch, task="masked").findings == ()


def test_the_first_label_of_a_causal_row_is_not_in_the_loss():
    view = draw(auto("gpt2"), {"input_ids": [64, 3797, 50256], "labels": [64, 3797, 50256]})
    assert "2 trained · 1 masked" in repr(view)
    assert [run.text for run in parse(view).find("masked-token")] == ["a"]


def test_a_class_does_not_hide_a_completion_mask():
    batch = {"input_ids": [[64, 3797, 50256]], "completion_mask": [[0] * 3], "label": [True]}
    assert codes_of(draw(auto("gpt2"), batch)) == ["nothing-trained"]


def test_with_two_masks_only_what_both_mark_is_trained():
    masks = {"assistant_masks": [0, 1, 1], "completion_mask": [0, 0, 1]}
    view = zoo.visualizer("gpt2").render_batch({"input_ids": [64, 3797, 50256], **masks})
    assert "1 trained · 2 masked" in repr(view)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"return_position_ids": False, "return_seq_idx": True},
        {"return_position_ids": False, "return_flash_attn_kwargs": True},
    ],
)
def test_packed_documents_are_parted(settings):
    tokenizer = auto("gpt2")

    def pack(ending):
        rows = [{"input_ids": tokenizer.encode(text + ending)} for text in TEXTS]
        return draw(tokenizer, collate("WithFlattening", rows, **settings))

    assert list(warnings_of(pack(""))) == ["no-separator"]
    view = pack(tokenizer.eos_token)
    assert view.findings == ()
    [text] = parse(view).find("tokenized-text")
    assert [line.text for line in text.children] == [
        f"§{number}{text}<|endoftext|>" for number, text in enumerate(TEXTS, 1)
    ]


def test_packed_chats_are_sound():
    tokenizer = auto("smollm2")
    assert draw(tokenizer, collate("WithFlattening", chats_for(tokenizer))).findings == ()


def test_assistant_masks_say_what_is_trained():
    tokenizer = auto("smollm2")

    def apply(chats, template, **settings):
        return tokenizer.apply_chat_template(
            chats,
            chat_template=template,
            return_dict=True,
            return_assistant_tokens_mask=True,
            **settings,
        )

    view = draw(tokenizer, apply(CHATS[0], TEMPLATE))
    assert view.findings == ()
    trained = [row["piece"] for row in tables_of(view)[0] if row["label"] != "-100"]
    assert trained == ["Hello", "Ġthere", ",", "Ġfriend", ".", "<|im_end|>"]
    for settings in ({}, {"padding": True, "return_tensors": "np"}):
        assert draw(tokenizer, apply(CHATS, TEMPLATE, **settings)).findings == ()

    # The model's own template marks nothing.
    assert "{% generation %}" in warnings_of(draw(tokenizer, apply(CHATS, None)))["nothing-trained"]
    outside = TEMPLATE.replace("<|im_end|>{% endgeneration %}", "{% endgeneration %}<|im_end|>")
    assert list(warnings_of(draw(tokenizer, apply(CHATS, outside)))) == ["end-never-trained"]


def test_rows_are_read_before_they_are_collated():
    import datasets

    tokenizer = auto("bert")
    rows = [dict(tokenizer(text)) for text in TEXTS]
    view = draw(tokenizer, rows)
    assert codes_of(view) == ["no-labels"]
    dataset = datasets.Dataset.from_list(rows)
    arrays = dataset.with_format("numpy")[:2]
    for form in (dataset, dataset[:2], arrays, dataset.to_pandas(), iter(rows)):
        assert draw(tokenizer, form).to_html() == view.to_html()


@pytest.mark.parametrize(
    ("batch", "options", "error", "message"),
    [
        ([64, 65], {}, TypeError, "A batch is a mapping"),
        ([], {}, ValueError, "no rows"),
        ({"text": ["a"]}, {}, ValueError, "no input_ids; its keys are 'text'"),
        ({"input_ids": []}, {}, ValueError, "holds no tokens"),
        ({"input_ids": [64, -100]}, {}, ValueError, "Only labels may hold -100"),
        ({"input_ids": [[64], [60000]]}, {}, ValueError, "Row 1 of input_ids has the id 60000"),
        ({"input_ids": [[1, [2]]]}, {}, TypeError, "whole numbers"),
        ({"input_ids": [0.5]}, {}, TypeError, "whole numbers"),
        ({"input_ids": np.ones((1, 2, 3), int)}, {}, TypeError, r"shape \(2, 3\)"),
        ({"input_ids": [64, 65], "attention_mask": [1]}, {}, ValueError, "2 ids but 1 value"),
        ({"input_ids": [[64], [65]], "labels": [[64]]}, {}, ValueError, "same rows of every key"),
        ({"input_ids": [64], "labels": [3]}, {"label_names": ["O"]}, ValueError, "only 1 name"),
        ({"input_ids": [64] * 3, "labels": [0, 1]}, {"label_names": [*"abc"]}, ValueError, "3 ids"),
        ({"input_ids": [64]}, {"label_names": "O"}, TypeError, "id2label"),
        ({"input_ids": [64]}, {"task": "mlm"}, ValueError, "one of causal, masked"),
        ({"input_ids": [64]}, {"rows": [1]}, ValueError, "there is 1 row"),
        ({"input_ids": [[64]] * 2}, {"rows": np.array([False, True])}, TypeError, "their numbers"),
        ({"input_ids": [64]}, {"rows": "all"}, TypeError, "None for all"),
        ({"input_ids": [64]}, {"stride": 1}, TypeError, "no option 'stride'"),
        ({"input_ids": [[64]], "position_ids": 3}, {}, ValueError, "position_ids does not"),
        ({"chosen_ids": [[64]]}, {}, ValueError, "its keys are 'chosen_ids'"),
        ({"chosen_ids": [[64]], "rejected_ids": [[64]] * 2}, {}, ValueError, "rejected_ids does"),
        ({"choices": []}, {}, TypeError, "render_logprobs"),
        ({"input_ids": np.zeros((3000, 4096), np.uint8)}, {}, ValueError, "at most 10,000,000"),
    ],
)
def test_bad_input_names_its_cause(batch, options, error, message):
    with pytest.raises(error, match=message):
        zoo.visualizer("gpt2").render_batch(batch, **options)
