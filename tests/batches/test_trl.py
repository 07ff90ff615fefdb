"""What TRL's own trainers feed their models."""

import copy

import pytest
from batching import auto, codes_of, draw, trl_templates, warnings_of

pytestmark = pytest.mark.slow

torch = pytest.importorskip("torch")
trl = pytest.importorskip("trl")
datasets = pytest.importorskip("datasets")

ASK = [{"role": "user", "content": "When is high tide?"}]
ANSWERS = [[{"role": "assistant", "content": "It is at noon. " * n + "Go."}] for n in range(1, 7)]
CHATS = [{"messages": [*ASK, *answer, *ASK, *answer]} for answer in ANSWERS]
COMPLETIONS = [{"prompt": ASK, "completion": answer} for answer in ANSWERS]
PAIRS = [{"prompt": ASK, "chosen": one, "rejected": ANSWERS[0]} for one in ANSWERS[1:]]


@pytest.fixture
def train(tmp_path):
    from transformers import LlamaConfig, LlamaForCausalLM, LlamaForSequenceClassification

    def train(kind, rows, template=None, **settings):
        tokenizer = copy.deepcopy(auto("smollm2"))
        tokenizer.chat_template = template or tokenizer.chat_template
        sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
        config = LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, num_labels=1, **sizes)
        model = (LlamaForSequenceClassification if kind == "Reward" else LlamaForCausalLM)(config)
        settings |= {"use_cpu": True, "bf16": False, "per_device_train_batch_size": 4}
        trainer = getattr(trl, f"{kind}Trainer")(
            model,
            args=getattr(trl, f"{kind}Config")(str(tmp_path), report_to=[], **settings),
            train_dataset=datasets.Dataset.from_list(rows),
            processing_class=tokenizer,
            **({"ref_model": copy.deepcopy(model)} if kind in ("DPO", "KTO") else {}),
        )
        return tokenizer, trainer

    return train


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (CHATS, {}),
        (CHATS, {"assistant_only_loss": True}),
        (CHATS, {"packing": True, "max_length": 300, "pad_to_multiple_of": 64}),
        (COMPLETIONS, {"padding_free": True, "max_length": None}),
        ([{"prompt": "Tide?", "completion": " Noon." * n} for n in (1, 2)], {}),
        ([{"text": "High tide." * n} for n in (1, 2)], {}),
    ],
)
def test_sound_training_is_quiet(train, rows, settings):
    template = trl_templates()["smollm2_training"].read_text(encoding="utf-8")
    tokenizer, trainer = train("SFT", rows, template, **settings)
    for given in (trainer.get_train_dataloader(), trainer.train_dataset):
        assert draw(tokenizer, given).findings == ()


def test_truncated_answers_are_counted_and_a_longer_limit_mends_them(train):
    rows = [{"messages": [*ASK, *answer]} for answer in ANSWERS]
    tokenizer, trainer = train("SFT", rows, max_length=52)
    lengths = [
        len(tokenizer.apply_chat_template(row["messages"], return_dict=False)) for row in rows
    ]
    cut = tuple(number for number, length in enumerate(lengths) if length - 1 > 52)
    assert 0 < len(cut) < len(rows)
    [finding] = draw(tokenizer, trainer.train_dataset).findings
    assert (finding.code, finding.rows) == ("answer-cut", cut)
    [finding] = draw(tokenizer, trainer.get_train_dataloader()).findings
    assert (finding.code, len(finding.rows)) == ("answer-cut", len(cut))
    tokenizer, trainer = train("SFT", rows, max_length=max(lengths))
    assert draw(tokenizer, trainer.get_train_dataloader()).findings == ()


@pytest.mark.parametrize(("kind", "task"), [("DPO", "auto"), ("Reward", "preference")])
def test_preferences_are_pairs(train, kind, task):
    tokenizer, trainer = train(kind, PAIRS)
    for view in (
        draw(tokenizer, trainer.get_train_dataloader(), task=task),
        draw(tokenizer, trainer.train_dataset),
    ):
        assert view.findings == ()
        assert "preference · 5 pairs" in repr(view)
        assert repr(view).count("H│ugging") == 5


def test_kto_has_a_class_beside_its_mask(train):
    rows = [row | {"label": number % 2 == 0} for number, row in enumerate(COMPLETIONS)]
    tokenizer, trainer = train("KTO", rows)
    for given in (trainer.get_train_dataloader(), trainer.train_dataset):
        view = draw(tokenizer, given)
        assert codes_of(view) == []
        assert repr(view).count(", label False") == 3


def test_a_square_mask_of_tensors():
    ids = torch.tensor([[48, 25, 3763, 48, 25, 645]])
    sees = torch.block_diag(*[torch.ones(3, 3).tril()] * 2)
    mask = ((1 - sees) * torch.finfo(torch.bfloat16).min).bfloat16()[None, None]
    view = draw(auto("gpt2"), {"input_ids": ids, "labels": ids, "attention_mask": mask})
    assert list(warnings_of(view)) == ["no-separator"]
