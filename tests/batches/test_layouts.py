"""The keys of other trainers, and more than one batch at a time."""

import tracemalloc

import numpy as np
import pytest
from batching import auto, codes_of, draw, tables_of, warnings_of
from dom import parse

END = 50256
IDS = [48, 25, 3763, 13, END]  # Q: yes.
LABELS = [-100, -100, *IDS[2:]]
SHIFTED = [*LABELS[1:], -100]


def render(batch, **options):
    return draw(auto("gpt2"), batch, **options)


def headings(view):
    return [one.text for one in parse(view).find("ts-heading")]


@pytest.mark.parametrize(
    "batch",
    [
        {"tokens": [IDS], "labels": [LABELS]},
        {"tokens": [IDS], "labels": [SHIFTED]},
        {"input_ids": [IDS], "labels": [IDS], "shift_labels": [SHIFTED]},
        {"input_ids": [IDS], "loss_mask": [[0.0, 0.0, 1.0, 1.0, 1.0]]},
        {"input_ids": [IDS], "labels": [IDS], "loss_mask": [[0, 0, 1, 1, 1]]},
        {"tokens": [IDS[:-1]], "labels": [IDS[1:]], "loss_mask": [[0, 1, 1, 1]]},
    ],
)
def test_other_keys_draw_the_same_row(batch):
    assert render(batch).to_html() == render({"input_ids": IDS, "labels": LABELS}).to_html()


DOCUMENT = np.array([1] * 5 + [2] * 5 + [0] * 2)
SEES = np.tril((DOCUMENT[:, None] == DOCUMENT) & (DOCUMENT > 0))
POSITIONS = np.array([0, 1, 2, 3, 4] * 2 + [0, 0])
# The tokens of a picture share a time, and go back along its other axes.
AXES = np.array([[0, 1, 1, 1, 3] * 2 + [0, 0], [0, 1, 2, 1, 3] * 2 + [0, 0], POSITIONS])


@pytest.mark.parametrize(
    "keys",
    [
        {"attention_mask": np.where(SEES, 0, -np.inf)[None, None]},
        {"attention_mask": SEES[None, None].repeat(2, 0).tolist()},
        {"attention_mask": SEES[None].repeat(2, 0)},
        {"position_ids": AXES[:, None].repeat(2, 1)},
        {"position_ids": AXES[None].repeat(2, 0)},
        {"input_pos": [POSITIONS] * 2},
        {"seq_lengths": [[5, 5]] * 2},
    ],
)
def test_other_keys_part_the_same_documents(keys):
    batch = {"input_ids": [IDS * 2 + [END] * 2] * 2, "labels": [LABELS * 2 + [-100] * 2] * 2}
    expected = render(batch | {"attention_mask": [DOCUMENT] * 2})
    assert "2 documents · 12 tokens · 6 trained · 4 masked · 2 padding" in repr(expected)
    assert render(batch | keys).to_html() == expected.to_html()


def test_a_mask_may_mark_what_is_hidden():
    row = {"input_ids": IDS * 2, "labels": LABELS * 2, "attention_mask": ~SEES[:10, :10]}
    assert "2 documents · 10 tokens · 6 trained" in repr(render(row))


def test_the_span_of_an_extracted_answer_is_trained():
    batch = auto("bert")(["Where?"] * 3, ["In Tel Aviv."] * 3)
    view = draw(auto("bert"), {**batch, "start_positions": [5, 0, 6], "end_positions": [6, 0, 40]})
    assert [row["piece"] for row in tables_of(view)[0] if row["label"] != "-100"] == ["tel", "aviv"]
    assert "question answering" in repr(view)
    assert headings(view)[1].startswith("Row 1, no answer")
    assert [(one.code, one.rows) for one in view.findings] == [("nothing-trained", (2,))]


def test_whispers_labels_are_a_decoders():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(
        "openai/whisper-tiny", language="en", task="transcribe"
    )
    encoded = tokenizer([" Otters nap here.", " No."], padding=True, return_tensors="np")
    batch = {"input_features": np.zeros((2, 80, 30)), "labels": encoded["input_ids"][:, 1:]}
    assert list(warnings_of(draw(tokenizer, batch))) == ["padding-trained"]
    batch["labels"][encoded["attention_mask"][:, 1:] == 0] = -100
    view = draw(tokenizer, batch)
    assert view.findings == ()
    assert ["".join(run.text for run in one.runs) for one in parse(view).find("ts-ruled")] == [
        *(" Otters nap here.", " No.")
    ]
    rows = [dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True)]
    assert draw(tokenizer, rows).to_html() == view.to_html()
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    assert list(warnings_of(draw(tokenizer, batch))) == ["end-never-trained"]


def test_pairs_are_drawn_with_their_prompt_once():
    other = [645, 13, END]
    dataset = [{"prompt_ids": IDS[:2], "chosen_ids": IDS[2:], "rejected_ids": other}]
    collated = {"input_ids": [IDS, IDS[:2] + other], "completion_mask": [[0, 0, 1, 1, 1]] * 2}
    view = render(dataset)
    assert render(collated).to_html() == view.to_html()
    assert "preference · 1 pair · 10 tokens · 6 trained" in repr(view)
    assert headings(view) == [
        "Row 0, shared prompt · 2 tokens · 0 trained · 2 masked · 0 padding",
        "Row 0, chosen · from token 2 · 3 tokens · 3 trained · 0 masked · 0 padding",
        "Row 0, rejected · from token 2 · 3 tokens · 3 trained · 0 masked · 0 padding",
    ]
    assert len(headings(render(collated, task="causal"))) == 2
    assert codes_of(render([dataset[0] | {"rejected_ids": other[:-1]}])) == ["answer-cut"]

    rewarded = render({"input_ids": collated["input_ids"]}, task="preference")
    assert (len(headings(rewarded)), rewarded.findings) == (3, ())
    with pytest.raises(ValueError, match="as many rejected"):
        render({"input_ids": [IDS]}, task="preference")


def batches(number, faulty=()):
    for first in range(0, 4 * number, 4):
        ends = [-100 if first + row in faulty else END for row in range(4)]
        labels = [[*LABELS[:-1], end] for end in ends]
        yield {"input_ids": [IDS] * 4, "attention_mask": [[1] * 5] * 4, "labels": labels}


def test_rows_are_numbered_through_all_batches():
    view = render(batches(30, faulty=(5, 118)))
    assert [(one.code, one.rows) for one in view.findings] == [
        ("end-never-trained", (5, 118)),
        ("not-drawn", ()),
    ]
    assert "120 rows · 600 tokens · 358 trained" in repr(view)
    assert headings(view)[-1].startswith("Row 118 ")
    chosen = render(batches(30), rows=iter([50, -2]))
    assert [one.split()[1] for one in headings(chosen)] == ["50", "118"]
    with pytest.raises(ValueError, match="Row 8 of input_ids has the id 99999"):
        render([*batches(2), {"input_ids": [[99999]]}])


@pytest.mark.slow
def test_a_dataset_is_not_held_in_memory(monkeypatch):
    monkeypatch.setattr("tokenseam.batches.columns._TOKENS_PER_BATCH", 20_000)
    monkeypatch.setattr("tokenseam._base.checks.MOST_CHARACTERS", 30_000)

    def peak(size):
        rows = (
            {"input_ids": np.tile(IDS, 400), "labels": np.tile(LABELS, 400)} for _ in range(size)
        )
        tracemalloc.start()
        try:
            assert f"{size} row" in repr(render(rows, rows=0, max_tokens=5))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(120) < 1.3 * peak(30)


def test_a_padded_prompt_and_completion_are_joined_without_their_padding():
    batch = {"prompt_ids": [[END, *IDS[:2]]], "prompt_mask": [[0, 1, 1]]}
    batch |= {"completion_ids": [[*IDS[2:], END]], "completion_mask": [[1, 1, 1, 0]]}
    assert render(batch).to_html() == render({"input_ids": IDS, "labels": LABELS}).to_html()
