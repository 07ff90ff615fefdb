"""Real models and real tensors. All tests that need torch are here, as it is slow to import."""

import re
import subprocess
import sys
from math import exp
from pathlib import Path

import pytest
import zoo
from batching import TEXTS, auto, codes_of, draw, tables_of, visualizer_of
from dom import parse

from tokenseam import render_logprobs

pytestmark = pytest.mark.slow

WANTED = {"return_dict_in_generate": True, "max_new_tokens": 5}


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="torch is not installed: pip install torch")


@pytest.fixture(scope="module")
def tokenizer():
    return auto("gpt2", pad_token="<|endoftext|>", padding_side="left")


@pytest.fixture(scope="module")
def model(torch):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")


def logprobs_of(view):
    return [[float(row["logprob"]) for row in table if row["logprob"]] for table in tables_of(view)]


def close_to(rows):
    return [pytest.approx(row, rel=2e-3, abs=1e-4) for row in rows]


@pytest.mark.parametrize("kind", ["scores", "logits"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_sample": True, "top_k": 3, "temperature": 0.7, "num_return_sequences": 2},
        {"num_beams": 3, "num_return_sequences": 2},
    ],
    ids=["greedy", "sampled", "beams"],
)
def test_generate_agrees_with_transformers(torch, model, tokenizer, kind, settings):
    torch.manual_seed(0)
    prompts = tokenizer(["Otters sleep in the", "The"], padding=True, return_tensors="pt")
    output = model.generate(**prompts, **WANTED, **settings, **{f"output_{kind}": True})
    expected = model.compute_transition_scores(
        output.sequences, output[kind], output.get("beam_indices"), normalize_logits=True
    )
    view = render_logprobs(output, tokenizer)
    assert logprobs_of(view) == close_to(expected.tolist())
    assert codes_of(view) == ["processed-scores"] * (kind == "scores")
    assert f"perplexity {exp(-expected.mean()):,.2f}" in repr(view).splitlines()[0]
    first, *_, last = parse(view).find("ts-ruled")
    assert "".join(run.text for run in first.find("ts-prompt")) == "Otters sleep in the"
    assert [chip.text for chip in last.find("padding-token")] == ["<|endoftext|> ×5"]
    for other_way in (visualizer_of(tokenizer).render, visualizer_of(tokenizer).render_ids):
        with pytest.raises(TypeError, match="render_logprobs"):
            other_way(output)


def test_a_row_that_stopped_early_is_not_scored_on_its_padding(model, tokenizer):
    prompts = tokenizer(["Thank you very much", "One of the"], padding=True, return_tensors="pt")
    stop = model(**prompts).logits[0, -1].argmax().item()
    output = model.generate(
        **prompts, **WANTED, output_logits=True, eos_token_id=stop, pad_token_id=50256
    )
    assert output.sequences[0, 4:].tolist() == [stop, *[50256] * 4]
    assert list(map(len, logprobs_of(render_logprobs(output, tokenizer)))) == [1, 5]


def test_a_forward_pass_has_the_models_own_loss(torch, model, tokenizer):
    batch = tokenizer(TEXTS, padding=True, padding_side="right", return_tensors="pt")
    batch["labels"] = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
    batch["labels"][:, :2] = -100
    output = model(**batch)  # It keeps its gradients, as a user's often does.
    view = render_logprobs({**batch, "logits": output.logits}, tokenizer, top=3)
    assert view.findings == ()
    assert f"perplexity {exp(output.loss.item()):,.2f}" in repr(view).splitlines()[0]

    row = tables_of(view)[0][3]
    order = output.logits[0, 2].argsort(descending=True).tolist()
    assert row["rank"] == f"{order.index(batch.input_ids[0, 3]) + 1:,}"
    assert row["top"].split("”")[0] == f"“{tokenizer.decode(order[0])}"
    assert row["top"].count("“") == 3

    half = {"input_ids": batch.input_ids[0], "logits": output.logits[0].to(torch.bfloat16)}
    expected = half["logits"].float().log_softmax(-1)[:-1].gather(1, half["input_ids"][1:, None])
    assert logprobs_of(render_logprobs(half, "gpt2")) == close_to([expected[:, 0].tolist()])


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_forward_pass_has_the_same_perplexity_without_its_mask(model, tokenizer, side):
    texts = ["One of the best days", "One of the", "It is"]
    batch = tokenizer(texts, padding=True, padding_side=side, return_tensors="pt")
    bare = {"input_ids": batch.input_ids, "logits": model(**batch).logits}
    masked, found = (
        repr(render_logprobs(source, tokenizer)).splitlines()[0]
        for source in ({**batch, **bare}, bare)
    )
    assert found == masked + " without 2 end tokens that may be padding" * (side == "right")


def test_the_bare_result_of_generate_says_how_to_get_scores(torch, tokenizer):
    with pytest.raises(TypeError, match="return_dict_in_generate=True"):
        render_logprobs(torch.tensor([[64, 65]]), tokenizer)


def test_an_encoder_decoder_model(torch):
    from transformers import AutoModelForSeq2SeqLM, DataCollatorForSeq2Seq

    tokenizer, model = auto("t5"), AutoModelForSeq2SeqLM.from_pretrained(zoo.HUB["t5"])
    texts = [f"translate English to German: {text}" for text in ("Yes.", "The house is small.")]
    output = model.generate(
        **tokenizer(texts, padding=True, return_tensors="pt"),
        **WANTED | {"max_new_tokens": 10, "num_beams": 1},
        output_logits=True,
    )
    view = render_logprobs(output, tokenizer)
    assert view.findings == ()
    lengths = (output.sequences != tokenizer.pad_token_id).sum(1).tolist()
    assert lengths[0] < lengths[1]
    assert list(map(len, logprobs_of(view))) == lengths

    rows = [tokenizer(text, text_target=text) for text in texts]
    view = draw(tokenizer, DataCollatorForSeq2Seq(tokenizer, model)(rows))
    assert view.findings == ()
    assert "Row 1, decoder labels" in repr(view)


def test_tensors_are_drawn_as_arrays_are(torch, tokenizer):
    from transformers import DataCollatorForLanguageModeling, DataCollatorWithFlattening

    rows = [tokenizer(text + tokenizer.eos_token) for text in TEXTS]
    for collator in (
        DataCollatorForLanguageModeling(tokenizer, mlm=False),
        DataCollatorWithFlattening(return_flash_attn_kwargs=True),
    ):
        tensors, arrays = (collator(rows, return_tensors=kind) for kind in ("pt", "np"))
        assert draw(tokenizer, tensors).to_html() == draw(tokenizer, arrays).to_html()
        row = {key: tensors[key][0] for key in ("input_ids", "labels")}
        assert "1 row" in repr(draw(tokenizer, row))


def test_drawing_imports_neither_torch_nor_a_client():
    program = """
import sys, tokenseam
tokenseam.EncodingVisualizer("hebrew-bpe").render_batch({"input_ids": [1], "labels": [1]}).to_html()
tokenseam.render_logprobs({"input_ids": [1, 1], "logits": [[0, 1]] * 2}, "hebrew-bpe").to_html()
assert not {"torch", "transformers", "openai"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_examples_in_the_manual_that_need_a_model(torch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "logprobs.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), {})
    assert re.findall(r"(\d+) scored tokens", capsys.readouterr().out) == ["8", "5"]
