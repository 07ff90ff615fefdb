"""Logits that are made to order, for the cases that a real model seldom gives."""

import numpy as np
import pytest
import zoo
from batching import codes_of, tables_of
from dom import parse

from tokenseam import EncodingVisualizer, render_logprobs

A, B, END, SIZE = 64, 65, 50256, 50257


def favouring(ids, size=SIZE):
    """Logits that give each of these ids half of the probability."""
    logits = np.zeros((*np.shape(ids), size), np.float32)
    np.put_along_axis(logits, np.array(ids)[..., np.newaxis], np.log(size - 1), -1)
    return logits


def render(source, **options):
    return render_logprobs(source, zoo.load("gpt2"), **options)


def probabilities(view):
    return [[row["probability"] for row in table] for table in tables_of(view)]


def test_each_row_of_logits_is_for_the_next_token():
    logits = favouring([B, A, A])
    for source in (
        {"input_ids": [A, B, A], "logits": logits},
        {"input_ids": [[A, B, A]], "logits": [logits.tolist()]},
    ):
        assert probabilities(render(source)) == [["none", "0.5", "0.5"]]


def test_no_token_is_scored_from_another_document():
    source = {"input_ids": [A, B, A, B], "position_ids": [0, 1, 0, 1]}
    view = render(source | {"logits": favouring([B, A, B, A])})
    assert probabilities(view) == [["none", "0.5", "none", "0.5"]]


@pytest.mark.parametrize(
    ("short_row", "favoured", "scored"),
    [
        ([B, END, END, END], [B, END, A, A], 2),
        ([B, END, 0, 0], [B, END, A, A], 2),  # The pad token is an ordinary one.
        ([B, END, END, END], [B, A, A, A], 1),  # A stop string ended it, with no end token.
    ],
)
def test_what_follows_the_end_of_a_row_is_padding(short_row, favoured, scored):
    logits = favouring(np.transpose([[B, A, B, A], favoured]))
    output = {"sequences": [[A, B, A, B, A], [A, *short_row]], "logits": tuple(logits)}
    view = render_logprobs(output, "gpt2")
    assert probabilities(view)[1] == ["none", *["0.5"] * scored, *["none"] * (4 - scored)]
    assert f"{4 + scored} scored tokens · perplexity 2.00" in repr(view)


@pytest.mark.parametrize(
    ("rows", "figures"),
    [
        ([[A, B, A, B], [A, B, END, END]], "4 scored tokens · perplexity 2.00 without 1 end token"),
        ([[A, B, END, END]], "1 scored token · perplexity 2.00 without 1 end token that may be"),
        ([[A, B, A, B], [END, END, END, B]], "3 scored tokens · perplexity 2.00\n"),
        ([[A, B, A, END], [A, END, END, END]], "4 scored tokens · perplexity 2.00\n"),
    ],
)
def test_padding_is_found_without_a_mask(rows, figures):
    favoured = [[*row[1:], A] for row in rows]
    favoured = [
        [A if a == b == END else b for a, b in zip(*pair, strict=True)]
        for pair in zip(rows, favoured, strict=True)
    ]
    view = render_logprobs({"input_ids": rows, "logits": favouring(favoured)}, "gpt2")
    assert figures in repr(view).splitlines(keepends=True)[0]
    labelled = {"input_ids": rows, "labels": rows, "logits": favouring(favoured)}
    assert repr(render_logprobs(labelled, "gpt2")) == repr(view)
    batch = EncodingVisualizer("gpt2").render_batch({"input_ids": rows})
    chips = [[chip.text for chip in parse(one).find("padding-token")] for one in (view, batch)]
    assert chips[0] == chips[1] != []


def test_the_pad_token_that_starts_a_decoder_is_no_padding():
    source = {
        "input_ids": [[0, 5, 1], [0, 1, 0]],
        "logits": favouring([[5, 1, 0], [1, 5, 5]], 32128),
    }
    view = render_logprobs(source, zoo.HUB["t5"])
    assert probabilities(view) == [["none", "0.5", "0.5"], ["none", "0.5", "none"]]


def test_a_mask_beside_a_generation_marks_the_padding_of_its_prompts():
    output = {"sequences": [[A, B, A, B], [0, 0, A, B]], "logits": (favouring([B, B]),)}
    printed = repr(render(output | {"attention_mask": [[1, 1, 1], [0, 0, 1]]}))
    assert "Row 1 · 1 prompt token · 2 padding tokens · 1 scored token" in printed
    with pytest.raises(ValueError, match="attention_mask has the shape"):
        render(output | {"attention_mask": [[1, 1], [0, 1]]})


def test_the_mask_of_an_encoder_is_not_taken_for_its_decoders():
    output = {"sequences": [[0, 5]], "logits": (favouring([5], 32128),)}
    views = (output, output | {"attention_mask": [[0, 1, 1]]})
    assert len({repr(render_logprobs(one, zoo.HUB["t5"])) for one in views}) == 1


def test_a_sampled_end_token_that_may_be_padding_is_not_in_the_perplexity():
    logits = favouring(np.transpose([[B, A, A], [B, A, A]]))
    logits[2, 0] = favouring(A)
    logits[2, 0, B] = logits[2, 0, A] - 1e-4  # The second choice, so this is sampling.
    output = {"sequences": [[A, B, A, B], [A, B, END, END]], "logits": tuple(logits)}
    header = repr(render_logprobs(output, "gpt2")).splitlines()[0]
    assert f"perplexity {(2**3 * 3) ** 0.25:.2f} without 1 end token that may be padding" in header


def test_a_masked_models_logits_are_refused():
    ids = [101, 1037, 4937, 2938, 2182, 102]
    with pytest.raises(ValueError, match="masked language model"):
        render_logprobs(
            {"input_ids": ids, "logits": favouring(ids, 30522)}, zoo.load("bert"), top=0
        )


def test_a_models_spare_ids_can_be_alternatives():
    view = render({"input_ids": [A, B], "logits": favouring([50300, A], size=50304)})
    assert tables_of(view)[0][1]["top"].startswith("“<id 50300>” 0.5")
    assert view.findings == ()


def test_doubtful_logits_are_pointed_out():
    ids = [A, B] * 4
    assert codes_of(render({"input_ids": ids, "logits": favouring(ids)})) == ["logits-not-ahead"]
    small = favouring([B, A] * 4, size=32_000)
    assert codes_of(render({"input_ids": ids, "logits": small})) == ["vocabulary-differs"]
    broken = favouring([B, A, A])
    broken[0, 7] = np.nan
    view = render({"input_ids": [A, B, A], "logits": broken})
    assert codes_of(view) == ["logits-not-finite"]
    assert probabilities(view) == [["none", "none", "0.5"]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"logits": favouring([A])}, "without their ids"),
        ({"input_ids": np.zeros((0, 2), int), "logits": np.zeros((0, 2, 3))}, "not empty"),
        ({"input_ids": [A, B], "logits": favouring([B])}, "not shifted or cut"),
        ({"input_ids": [A, B], "logits": np.zeros((2, 3))}, "has no logit"),
        ({"input_ids": [A, B], "logits": favouring([B, A]), "labels": [B, A]}, "Leave them out"),
        ({"input_ids": [A], "logits": favouring([B]), "attention_mask": [1, 1]}, "one value"),
        ({"sequences": [[A, B]]}, "output_logits=True"),
        ({"sequences": [[A, B]], "scores": [favouring([B, B])]}, "whole output of generate"),
    ],
)
def test_bad_input_names_its_cause(source, message):
    with pytest.raises(ValueError, match=message):
        render(source)
