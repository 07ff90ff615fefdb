"""Under TRL's templates, sound batches stay quiet and each fault is found.

A seeded sample runs. Set TOKENSEAM_ALL_TEMPLATES=1 to run them all.
"""

import os
import random

import jinja2
import numpy as np
import pytest
from batching import tokenizer_for_templates, trl_templates, visualizer_of

NAMES = list(trl_templates())
# Each of these closes or opens a turn in a way of its own.
ODD = ("glm4moe_training", "gptoss_training", "gemma4_training", "mistral_nemo", "tinyllama")
if not os.environ.get("TOKENSEAM_ALL_TEMPLATES"):
    NAMES = [
        *(name for name in ODD if name in NAMES),
        *random.Random(0).sample(NAMES, len(NAMES))[:6],
    ]

ASK = {"role": "user", "content": "When is high tide?"}
SAY = {"role": "assistant", "content": "It is at noon today."}
FUNCTION = {"name": "tide", "arguments": {"port": "Oslo"}}
CALL = SAY | {
    "content": "",
    "tool_calls": [{"id": "a12345678", "type": "function", "function": FUNCTION}],
}
REPLY = {"role": "tool", "name": "tide", "tool_call_id": "a12345678", "content": "twelve sharp"}
THINK = {"reasoning_content": "Look it up first.", "thinking": "Look it up first."}
CHATS = [
    [ASK, SAY],
    [{"role": "system", "content": "Be brief."}, ASK, SAY, ASK, SAY],
    [ASK, SAY | THINK, ASK, SAY | THINK],
    [ASK, CALL, REPLY, SAY],
    [ASK, CALL, REPLY, REPLY, SAY, ASK, SAY],
]


@pytest.fixture(params=NAMES)
def tokenizer(request):
    tokenizer = tokenizer_for_templates()
    tokenizer.chat_template = trl_templates()[request.param].read_text(encoding="utf-8")
    return tokenizer


def encode(tokenizer, chat, **options):
    """Return `None` for a chat that the template cannot write."""
    in_parts = [one | {"content": [{"type": "text", "text": one["content"]}]} for one in chat]
    for messages in (chat, in_parts):
        try:
            encoded = tokenizer.apply_chat_template(messages, return_dict=True, **options)
        except (jinja2.TemplateError, TypeError):
            continue
        text = tokenizer.decode(encoded["input_ids"])
        if ASK["content"] in text and "'type': 'text'" not in text:
            return encoded
    return None


def labelled(ids, is_trained):
    return {"input_ids": ids, "labels": np.where(is_trained, ids, -100)}


def last_answer(tokenizer, chat):
    """Mask what the prompt shares with the chat, as TRL does for a prompt and a completion."""
    ids = encode(tokenizer, chat)["input_ids"]
    prompt = encode(tokenizer, chat[:-1], add_generation_prompt=True)["input_ids"]
    shared = np.cumprod([one == other for one, other in zip(ids, prompt, strict=False)]).sum()
    return labelled(ids, np.arange(len(ids)) >= shared)


def warnings_of(tokenizer, row):
    findings = visualizer_of(tokenizer).render_batch(row).findings
    return {one.code for one in findings if one.level != "info"}


@pytest.mark.slow
def test_sound_rows_are_quiet(tokenizer):
    chats = [chat for chat in CHATS if encode(tokenizer, chat)]
    assert chats
    for chat in chats:
        ids = encode(tokenizer, chat)["input_ids"]
        rows = {"full": labelled(ids, True), "last": last_answer(tokenizer, chat)}
        if "endgeneration" in tokenizer.chat_template:
            masks = encode(tokenizer, chat, return_assistant_tokens_mask=True)["assistant_masks"]
            rows["assistant"] = labelled(ids, masks)
        # Such a template never trains the model to end its last answer.
        expected = {"answer-cut"} if tokenizer.decode(ids).endswith(SAY["content"]) else set()
        for kind, row in rows.items():
            # Where the prompt does not start the chat, TRL's mask really begins at a user's turn.
            is_early = kind == "last" and "When" in tokenizer.decode(row["labels"].clip(min=0))
            found = warnings_of(tokenizer, row)
            assert found == ({"wrong-role-trained"} if is_early else expected), (
                kind,
                CHATS.index(chat),
            )


@pytest.mark.slow
def test_each_fault_is_found(tokenizer):
    row = last_answer(tokenizer, CHATS[0])
    ids, is_trained = row["input_ids"], row["labels"] >= 0
    places, noon = np.arange(len(ids)), ids.index(*tokenizer.encode(" noon"))
    after = noon + len(tokenizer.encode(" noon today."))
    assert warnings_of(tokenizer, labelled(ids[:noon], True)) == {"answer-cut"}
    assert warnings_of(tokenizer, labelled(ids, ~is_trained)) == {"wrong-role-trained"}
    if after < len(ids):
        assert warnings_of(tokenizer, labelled(ids, places >= noon)) == {"answer-partly-trained"}
        assert warnings_of(tokenizer, labelled(ids, places < after)) == {"end-never-trained"}
