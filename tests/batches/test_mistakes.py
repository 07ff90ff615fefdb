"""Each classic mistake is found in the rows that have it, and in no sound batch."""

import copy
import json
import random

import numpy as np
import pdf
import pytest
import zoo
from batching import TEXTS, auto, codes_of, draw, flagged, warnings_of
from dom import parse
from tokenizers import Tokenizer

from tokenseam import EncodingVisualizer
from tokenseam.batches.canonical import Reencoding
from tokenseam.batches.reading import BatchReader

END = 50256
MIXED = (
    "Otters don't nap.\n\nThey  float: שלום עולם, 日本語のテキスト 💩💩 naïve 1999000...\n"
    "def f(x):\n    return x['a']\t# ½ ﬁne नमस्ते दुनिया "
)


def encode(text):
    return zoo.library_ids("gpt2", text)


def sound(rows=3, width=20):
    """Whole examples under GPT-2, padded with its end token."""
    examples = [[*encode(TEXTS[row % 2]), END] for row in range(rows)]
    ids = np.array([one + [END] * (width - len(one)) for one in examples])
    mask = (np.arange(width) < np.array([[len(one)] for one in examples])).astype(int)
    return {"input_ids": ids, "attention_mask": mask, "labels": np.where(mask, ids, -100)}


def render(batch, **options):
    return draw(auto("gpt2", pad_token="<|endoftext|>"), batch, **options)


def mask_end(row):
    row["labels"][row["input_ids"] == END] = -100


def mask_all(row):
    row["labels"][:] = -100


def keep_first_label(row):
    row["labels"][1:] = -100


def label_padding(row):
    row["labels"][-2:] = END


def attend_to_padding(row):
    row["labels"][:], row["attention_mask"][:] = row["input_ids"], 1


def shift(row):
    row["labels"][:-1] = row["labels"][1:].copy()


def change_label(row):
    row["labels"][2] = 5000


def start_twice(row):
    row["input_ids"][:2] = row["labels"][:2] = END


def cut_apart(row):
    row["input_ids"][:2] = row["labels"][:2] = [*encode("Hel"), *encode("lo")]


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (mask_end, "end-never-trained"),
        (mask_all, "nothing-trained"),
        (keep_first_label, "nothing-trained"),
        (label_padding, "padding-trained"),
        (attend_to_padding, "padding-trained"),
        (shift, "labels-shifted"),
        (change_label, "labels-differ"),
        (start_twice, "double-start"),
        (cut_apart, "not-canonical"),
    ],
)
def test_a_mistake_far_down_is_found_named_and_drawn(spoil, code):
    batch = sound(rows=40)
    assert codes_of(render(batch)) == ["not-drawn"]
    spoil({key: rows[37] for key, rows in batch.items()})
    for options in ({}, {"rows": [0]}):
        view = render(batch, **options)
        assert list(warnings_of(view)) == [code]
        assert warnings_of(view)[code].startswith("In row 37, ")
        assert ("\nRow 37 " in repr(view)) == (not options)
        [line] = [line for line in repr(view).splitlines() if line.startswith("37 ")]
        assert line.endswith(code)


def test_many_rows_are_named_in_runs():
    batch = sound(rows=40)
    batch["labels"][[*range(10), 20, 21]] = -100
    assert "In rows 0 to 9, 20 and 21, " in warnings_of(render(batch))["nothing-trained"]


def test_answers_of_one_token_can_be_shifted_too():
    ids = encode("Is it so? yes")
    labels = [-100] * (len(ids) - 2) + [ids[-1], -100]
    view = render({"input_ids": [ids] * 2, "labels": [labels] * 2})
    assert list(warnings_of(view)) == ["labels-shifted"]


def test_rows_without_tokens_are_drawn():
    batch = {"input_ids": [[], [END], [64, END]], "attention_mask": [[], [0], [1, 1]]}
    view = render(batch | {"labels": [[], [-100], [64, END]]}, show_ids=True, table=True)
    assert warnings_of(view)["nothing-trained"].startswith("In rows 0 and 1, ")
    assert len(parse(view).find("ts-ruled")) == repr(view).count("\nRow ") == 3


def test_rows_can_be_chosen():
    def drawn(**options):
        headers = parse(render(sound(rows=12), **options)).find("ts-heading")
        return [int(header.text.split()[1]) for header in headers]

    assert drawn() == list(range(8))
    assert drawn(rows=None) == list(range(12))
    assert drawn(rows=np.array([9, 2])) == [9, 2]
    assert drawn(rows=-1) == [11]


@pytest.mark.parametrize("options", [{"rows": [0]}, {"max_tokens": 3}])
def test_a_saved_view_holds_nothing_that_it_left_out(options, tmp_path):
    secret = [*encode(" swordf"), *encode("ish"), *encode(" tiger"), END]
    rows = [[*encode("One two three"), END], [*encode("One two three"), *secret]]
    labels = [rows[0], [*rows[1][:-2], *encode(" camel"), END]]
    positions = [[0, 1, 2, 3], [0, 1, 2, *range(len(secret))]]
    batch = {"input_ids": rows, "labels": labels, "position_ids": positions}

    def saved(**chosen):
        view = render(batch, table=True, show_ids=True, **chosen)
        assert {"not-canonical", "labels-differ"} <= set(codes_of(view))
        view.save(tmp_path / "batch.pdf")
        return view.to_html(), repr(view), pdf.text_of(tmp_path / "batch.pdf")

    for whole, part in zip(saved(), saved(**options), strict=True):
        for word in ("sword", "tiger", "camel", str(secret[0])):
            assert word in whole
            assert word not in part


def test_only_the_padding_that_has_a_label_is_marked():
    batch = sound(rows=1)
    batch["labels"][0, -2:] = END
    chips = parse(render(batch)).find("padding-token")
    unlabelled = (batch["attention_mask"] == 0).sum() - 2
    assert [(chip.text.split("×")[1], "ts-flagged" in chip.classes) for chip in chips] == [
        (str(unlabelled), False),
        ("2", True),
    ]


def test_padding_is_found_without_an_attention_mask():
    batch = sound()
    header = repr(render(batch)).splitlines()[0]
    del batch["attention_mask"]
    assert repr(render(batch)).splitlines()[0] == header
    assert render(batch).findings == ()
    # This tokenizer names no pad token.
    assert repr(draw(auto("gpt2"), batch)).splitlines()[0] == header

    doubled = [END, END, *encode("Otters"), END]
    assert codes_of(render({"input_ids": doubled, "labels": doubled})) == ["double-start"]


def test_a_pad_token_that_is_set_later_is_followed():
    tokenizer = copy.deepcopy(auto("gpt2"))
    visualizer = EncodingVisualizer(tokenizer)
    tokenizer.pad_token = "!"
    assert "2 padding" in repr(visualizer.render_batch({"input_ids": [64, 0, 0]}))


def test_only_the_answer_of_a_truncated_row_needs_an_end():
    prompt, answer = [*encode("Who naps?"), END], encode("Otters do, and")
    view = render({"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer})
    assert (codes_of(view), flagged(view)) == (["answer-cut"], [["Ġand"]])
    assert codes_of(render({"input_ids": answer, "labels": answer})) == ["no-end-token"]


def test_a_start_token_from_the_text_and_one_from_the_tokenizer():
    tokenizer = auto("roberta")
    view = draw(tokenizer, tokenizer(["Otters", "<s>Otters"], padding=True, padding_side="left"))
    assert warnings_of(view)["double-start"].startswith("In row 1, ")
    assert flagged(view) == [[], ["<s>"]]


def test_an_answer_as_labels_of_its_own_is_pointed_out():
    view = render({"input_ids": encode("Who naps now?"), "labels": [*encode("Otters"), END]})
    assert list(warnings_of(view)) == ["labels-apart"]


def test_another_ignore_index_is_pointed_out():
    batch = sound()
    batch["labels"][batch["labels"] < 0] = -1
    assert codes_of(render(batch)) == ["label-negative"]


def test_a_prompt_and_its_answer_that_were_encoded_apart():
    ids = [*encode("Q: "), *encode("yes"), *encode("\nQ: "), *encode("no"), END]
    view = render({"input_ids": ids, "labels": ids})
    assert "At token 2 of row 0, “Ġ”, “yes” would be “Ġyes”." in warnings_of(view)["not-canonical"]
    assert flagged(view) == [["Ġ", "yes", "Ġ", "no"]]
    assert "«Q»│:│⚠{ │yes}│↵" in repr(view)


@pytest.mark.parametrize(
    ("family", "pieces", "marked"),
    [
        ("bert", ["a", "play", "##ing", "cat"], ["play", "##ing"]),
        ("t5", ["▁the", "▁play", "ing", "▁cat"], ["▁play", "ing"]),
        ("t5", ["▁Q", ":", "▁", "▁yes", "▁please"], ["▁"]),
        ("smollm2", ["a", "Ċ", "Ċ", "<|im_end|>"], ["Ċ", "Ċ"]),
    ],
)
def test_other_kinds_of_tokenizer_are_checked_too(family, pieces, marked):
    ids = list(map(zoo.load(family).token_to_id, pieces))
    assert flagged(zoo.visualizer(family).render_batch({"input_ids": ids})) == [marked]


@pytest.mark.slow
@pytest.mark.parametrize("family", [family for family in zoo.FAMILIES if "xlmr" not in family])
def test_encoded_text_is_canonical_wherever_it_is_cut(family):
    ids = zoo.library_ids(family, MIXED * 2)
    rows = [ids[:edge] for edge in range(1, len(ids))] + [ids[edge:] for edge in range(len(ids))]
    view = zoo.visualizer(family).render_batch({"input_ids": rows}, rows=0)
    assert warnings_of(view) == {}


@pytest.mark.parametrize("family", ["gpt2", "smollm2", "mbert", "xlmr", "t5", "sp-mistral"])
def test_blocks_of_real_text_in_many_scripts_are_canonical(family, data_dir):
    files = sorted(path for path in (data_dir / "udhr").rglob("*.txt"))
    assert files
    chosen = random.Random(0).sample(files, min(len(files), 20))
    texts = [path.read_text(encoding="utf-8")[:1500] for path in chosen]
    encoded = [zoo.library_ids(family, text) for text in texts]
    rows = [ids[start : start + 37] for ids in encoded for start in range(0, len(ids), 37)]
    assert warnings_of(zoo.visualizer(family).render_batch({"input_ids": rows}, rows=0)) == {}


def test_random_ids_are_flagged_exactly_when_they_encode_to_others():
    chance, tokenizer = random.Random(0), zoo.load("gpt2")
    pool = encode("Otters play. Hello there, a lo ing\n\nThe 12 cats' s")
    for _ in range(200):
        ids = [END, *chance.choices(pool, k=chance.randint(1, 5)), END]
        differs = encode(tokenizer.decode(ids, skip_special_tokens=False)) != ids
        assert ("not-canonical" in codes_of(render({"input_ids": ids, "labels": ids}))) == differs


@pytest.mark.parametrize("family", ["gpt2", "smollm2", "bert", "t5", "sp-mistral"])
def test_the_rows_named_are_those_that_encoding_all_of_them_would_mark(family):
    chance = random.Random(0)
    ids = zoo.library_ids(family, MIXED * 12, add_special_tokens=False)
    rows = [list(ids) for _ in range(30)]
    for row in rows[5:]:
        row.insert(chance.randrange(len(row)), chance.choice(ids))
    visualizer = zoo.visualizer(family)
    backend = visualizer._tokenizer.backend()
    reencoding, batch = (
        Reencoding(backend),
        next(BatchReader(backend, "auto", None).read({"input_ids": rows})),
    )
    in_full = {row: next(reencoding.differences(row), None) for row in batch}
    expected = {row: first for row, first in in_full.items() if first}
    assert 0 < len(expected) < 25
    assert reencoding.first_differences(batch) == expected


def test_a_token_that_spans_a_space_is_not_overlooked():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.add_tokens([" Tel Aviv"])
    rows = [encode("In Aviv or Tel"), encode("In Tel Aviv"), tokenizer.encode("In Tel Aviv").ids]
    view = EncodingVisualizer(tokenizer).render_batch({"input_ids": rows})
    assert warnings_of(view)["not-canonical"].startswith("In row 1, ")


@pytest.fixture(scope="module")
def chat_model():
    """Like Gemma's, it has a mask token. Like Llama's, it ends a call with a token of its own."""
    tokenizer = Tokenizer.from_str(zoo.load("smollm2").to_str())
    tokenizer.add_special_tokens(["<mask>", "<end_of_turn>", "<|eom_id|>", "</answer>"])
    return EncodingVisualizer(tokenizer)


@pytest.mark.parametrize(
    ("trained", "masked", "codes"),
    [
        ("Oslo<end_of_turn>", "\n", []),
        ("Oslo", "<end_of_turn>\n", ["end-never-trained"]),
        ("Oslo</answer>", "<|im_end|>", ["end-never-trained"]),
        ("", "", ["nothing-trained"]),
        ("Oslo<|im_end|>\n", "<|endoftext|>", []),
        ("find()<|eom_id|>", "Oslo<|im_end|>", []),
    ],
)
def test_the_ends_of_a_chat_that_trains_only_its_answer(chat_model, trained, masked, codes):
    prompt = "Which city is the capital of Norway?<end_of_turn>"
    before, own, after = (list(chat_model.align(text).ids) for text in (prompt, trained, masked))
    labels = [-100] * len(before) + own + [-100] * len(after)
    view = chat_model.render_batch({"input_ids": before + own + after, "labels": labels})
    assert codes_of(view) == codes
    assert "causal language model" in repr(view)


def test_a_masked_end_token_after_a_trained_end_of_turn_is_a_note():
    tokenizer = auto("smollm2", eos_token="<|endoftext|>")
    ids = tokenizer.encode("Oslo<|im_end|>\n<|endoftext|>")
    view = draw(tokenizer, {"input_ids": ids, "labels": [*ids[:-1], -100]})
    assert (codes_of(view), warnings_of(view)) == (["other-end-trained"], {})


def test_a_trained_end_of_text_does_not_hide_a_masked_end_of_turn(chat_model):
    ids = chat_model.align("It is Oslo.<end_of_turn>\n<|endoftext|>").ids
    view = chat_model.render_batch({"input_ids": ids, "labels": [*ids[:-3], -100, *ids[-2:]]})
    assert flagged(view) == [["<end_of_turn>"]]


def test_a_mask_token_of_another_spelling():
    tokenizer = Tokenizer.from_str(zoo.load("gpt2").to_str())
    tokenizer.add_special_tokens(["<|MASK|>"])
    ids = encode("Otters sleep now")
    batch = {"input_ids": [*ids[:2], END + 1, ids[3]], "labels": [-100, -100, ids[2], -100]}
    assert EncodingVisualizer(tokenizer).render_batch(batch).findings == ()


def test_an_answer_that_is_padded_to_the_length_of_its_prompt_is_a_warning():
    """A causal model takes such a batch with no error."""
    batch = {"input_ids": encode("Who is asleep?"), "labels": [*encode("Cats"), END, -100]}
    assert list(warnings_of(render(batch))) == ["labels-differ"]
    assert render(batch, task="seq2seq").findings == ()


def test_labels_that_lack_the_first_id_are_shifted():
    ids = [*encode(TEXTS[0]), END]
    assert codes_of(render({"input_ids": ids, "labels": ids[1:]})) == ["labels-shifted"]


def test_a_mask_that_was_made_from_the_ids_does_not_cost_the_end_its_label():
    batch = sound()
    batch["attention_mask"] = batch["input_ids"] != END
    assert "keep its label" in warnings_of(render(batch))["padding-trained"]


def test_padding_on_the_left_that_is_attended_to():
    ids = [END] * 5 + [*encode(TEXTS[0]), END]
    view = render({"input_ids": ids, "labels": ids, "attention_mask": [1] * len(ids)})
    assert codes_of(view) == ["padding-trained"]


@pytest.mark.filterwarnings("ignore:Recommended")
def test_a_decoder_whose_text_is_cut_by_another_model(tmp_path):
    from transformers import MarianTokenizer

    source, target = zoo.load("sp-t5"), zoo.load("sp-mistral")
    pieces = [model.encode(TEXTS[0], out_type=str) for model in (source, target)]
    assert pieces[0] != pieces[1]
    vocabulary = dict.fromkeys(["</s>", "<unk>", "<pad>", "▁a", *pieces[0], *pieces[1]])
    (tmp_path / "vocab").write_text(json.dumps({one: i for i, one in enumerate(vocabulary)}))
    for name, model in (("source", source), ("target", target)):
        (tmp_path / name).write_bytes(model.serialized_model_proto())
    tokenizer = MarianTokenizer(*(str(tmp_path / name) for name in ("source", "target", "vocab")))
    assert draw(tokenizer, tokenizer(TEXTS[0], text_target=f"{TEXTS[0]} {TEXTS[0]}")).findings == ()


def test_a_bare_tokenizer_is_taken_to_pad_with_its_usual_token():
    source, target = (zoo.library_ids("t5", text) for text in TEXTS)
    view = zoo.visualizer("t5").render_batch({"input_ids": source, "labels": [*target, 0, 0]})
    assert codes_of(view) == ["padding-trained"]
