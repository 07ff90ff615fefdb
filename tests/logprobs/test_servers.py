"""Replies as the makers' own clients return them, from transports that reach no server."""

import itertools
import json

import httpx
import ollama
import openai
import pytest
from batching import codes_of, tables_of
from google import genai
from google.genai import types

from tokenseam import render_logprobs
from tokenseam._base.checks import MOST_CHARACTERS

WORDS = {"Low": -0.5, " tide": -3.0, ".": -0.1}
RIVAL = -0.2
MESSAGES = [{"role": "user", "content": "When?"}]


def token(text, logprob):
    own = {"token": text, "logprob": logprob, "bytes": list(text.encode())}
    top = [own, {"token": "x", "logprob": RIVAL, "bytes": [120]}]
    return own | {"top_logprobs": sorted(top, key=lambda one: -one["logprob"])}


TOKENS = [token(*pair) for pair in WORDS.items()]


def events(chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)


def answering(body, library=httpx):
    return library.MockTransport(lambda request: library.Response(200, text=body))


def assert_is_the_reply(source, reason):
    view = render_logprobs(source)
    [table] = tables_of(view)
    assert [(row["logprob"], row["rank"]) for row in table] == [
        ("-0.5", "2"),
        ("-3", "2"),
        ("-0.1", "1"),
    ]
    assert view.findings == ()
    assert repr(view).splitlines()[0] == (
        f"m · 3 scored tokens · perplexity 3.32 · finish reason: {reason}"
    )


def chunk(**choice):
    about = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    return about | {"choices": [{"index": 0, **choice}]}


CHUNKS = [
    chunk(delta={"role": "assistant", "content": ""}, logprobs={"content": []}),
    *(chunk(delta={"content": one["token"]}, logprobs={"content": [one]}) for one in TOKENS),
    chunk(delta={}, finish_reason="stop"),
]


def openai_client(chunks):
    library = pytest.importorskip(type(openai.DEFAULT_CONNECTION_LIMITS).__module__.split(".")[0])
    transport = answering(events(chunks) + "data: [DONE]\n\n", library)
    return openai.OpenAI(api_key="none", http_client=library.Client(transport=transport))


def test_openais_events_give_each_token_once():
    with openai_client(CHUNKS).chat.completions.stream(model="m", messages=MESSAGES) as stream:
        received = list(stream)
    assert_is_the_reply(iter(received), "stop")
    for kinds in ("logprobs.content.delta", "logprobs.content.done", "logprobs."):
        some = [event for event in received if event.type.startswith(kinds)]
        assert list(map(len, tables_of(render_logprobs(some)))) == [3]


def test_azures_filter_adds_no_row():
    blank = {"id": "", "object": "", "created": 0, "model": ""}
    verdict = chunk(finish_reason=None, content_filter_results={}) | blank
    chunks = [blank | {"choices": []}, *CHUNKS[:2], verdict, *CHUNKS[2:], verdict]
    stream = openai_client(chunks).chat.completions.create(model="m", messages=[], stream=True)
    assert_is_the_reply(stream, "stop")


def test_a_repeated_finish_reason_adds_no_row():
    again = chunk(delta={"content": ""}, logprobs={"content": []}, finish_reason="stop")
    assert_is_the_reply([*CHUNKS, again], "stop")


def ask_ollama(call, parts, stream):
    """`parts` are pairs of a text and its tokens, and the last ends the reply."""
    chunks = [
        {"model": "m", "done": False, "logprobs": tokens}
        | (
            {"message": {"role": "assistant", "content": text}}
            if call == "chat"
            else {"response": text}
        )
        for text, tokens in parts
    ]
    chunks[-1] |= {"done": True, "done_reason": "stop"}
    client = ollama.Client(transport=answering("\n".join(map(json.dumps, chunks))))
    return getattr(client, call)("m", stream=stream, logprobs=True), chunks


@pytest.mark.parametrize("call", ["chat", "generate"])
def test_ollama(call):
    whole, [whole_json] = ask_ollama(call, [("Low tide.", TOKENS)], stream=False)
    parts = [*((one["token"], [one]) for one in TOKENS), ("", None)]
    stream, stream_json = ask_ollama(call, parts, stream=True)
    for source in (whole, whole_json, stream, stream_json):
        assert_is_the_reply(source, "stop")
    for two in ([whole, whole], stream_json * 2):
        assert list(map(len, tables_of(render_logprobs(two)))) == [3, 3]


@pytest.mark.parametrize("call", ["chat", "generate"])
def test_ollama_loses_the_bytes_of_a_split_character(call):
    lossy = [token(text, -1) for text in ("Hi", " \ufffd", "\ufffd")]
    reply, _ = ask_ollama(call, [("Hi 🦦", lossy)], stream=False)
    assert codes_of(render_logprobs(reply)) == ["reply-differs"]


def test_llama_cpp():
    last = {"index": 0, "model": "/srv/models/m", "stop": True, "stop_type": "eos"}
    assert_is_the_reply(last | {"content": "Low tide.", "completion_probabilities": TOKENS}, "eos")
    chunks = [
        {"index": 0, "content": one["token"], "stop": False, "completion_probabilities": [one]}
        for one in TOKENS
    ]
    assert_is_the_reply(iter([*chunks, last | {"content": ""}]), "eos")
    with pytest.raises(ValueError, match="n_probs"):
        render_logprobs(last | {"content": "Low tide."})
    with pytest.raises(ValueError, match="post_sampling_probs"):
        render_logprobs(last | {"completion_probabilities": [{"token": "a", "prob": 0.5}]})


def gemini_chunk(tokens, **more):
    def candidate(one):
        return {"token": one["token"], "logProbability": one["logprob"]}

    result = {
        "chosenCandidates": list(map(candidate, tokens)),
        "topCandidates": [{"candidates": list(map(candidate, t["top_logprobs"]))} for t in tokens],
    }
    parts = [{"text": "Hm.", "thought": True}, *({"text": one["token"]} for one in tokens)]
    choice = {"content": {"role": "model", "parts": parts}, "logprobsResult": result, **more}
    return {"candidates": [choice], "modelVersion": "m", "responseId": "1"}


def gemini_client(body):
    options = types.HttpOptions(httpx_client=httpx.Client(transport=answering(body)))
    return genai.Client(api_key="none", http_options=options)


def test_gemini():
    whole = gemini_chunk(TOKENS, finishReason="STOP")
    client = gemini_client(json.dumps(whole))
    reply = client.models.generate_content(model="m", contents="When?")
    chunks = [gemini_chunk(TOKENS[:1]), gemini_chunk(TOKENS[1:], finishReason="STOP")]
    client = gemini_client(events(chunks))
    stream = client.models.generate_content_stream(model="m", contents="When?")
    for source in (whole, reply, reply.model_dump(), chunks, stream):
        assert_is_the_reply(source, "STOP")
    for part in (reply.candidates, reply.candidates[0].logprobs_result):
        assert tables_of(render_logprobs(part)) == tables_of(render_logprobs(reply))
    whole["candidates"][0]["content"]["parts"][1]["text"] = "High"
    assert codes_of(render_logprobs(whole)) == ["reply-differs"]


@pytest.mark.parametrize(("chosen", "rank"), [(-0.2, "1"), (-3.0, "3"), (-5.0, "≥4")])
def test_alternatives_with_the_same_bytes_count_in_the_rank(chosen, rank):
    top = [{"token": "\ufffd", "logprob": value} for value in (-0.2, -2.2, -3.0)]
    view = render_logprobs([{"token": "\ufffd", "logprob": chosen, "top_logprobs": top}])
    assert tables_of(view)[0][0]["rank"] == rank


def test_an_empty_reply_is_not_told_to_ask_for_log_probabilities():
    chunks = [CHUNKS[0], chunk(delta={}, finish_reason="length")]
    with pytest.raises(ValueError, match=r"reply is empty \(finish reason: length\)") as caught:
        render_logprobs(chunks)
    assert "Ask" not in str(caught.value)


@pytest.mark.parametrize(
    "source",
    [
        {"role": "assistant", "content": "Hi"},
        chunk(delta={"content": None, "refusal": "No"}),
        chunk(message={"content": None, "reasoning": "Hm"}),
        {"done": True, "message": {"content": "", "thinking": "Hm"}},
    ],
)
def test_a_reply_with_any_text_is_told_to_ask(source):
    with pytest.raises(ValueError, match="logprobs=True"):
        render_logprobs(source)


def test_the_tokens_of_a_reply_may_hold_its_reasoning():
    texts = [
        ("<think>", {}),
        ("Hm", {"thinking": "Hm"}),
        ("</think>", {}),
        ("Hi", {"content": "Hi"}),
    ]
    chunks = [{"done": False, "message": said, "logprobs": [token(one, -1)]} for one, said in texts]
    assert render_logprobs(chunks).findings == ()


class Unread(dict):
    def get(self, key, default=None):
        assert key not in ("token", "bytes"), "A token was read before the input was refused"
        return super().get(key, default)


@pytest.mark.slow
def test_too_many_tokens_are_refused_before_any_is_read():
    one, half = Unread(TOKENS[0]), MOST_CHARACTERS // 2 + 1
    for source in (
        itertools.repeat(one),
        itertools.repeat(chunk(logprobs={"content": [one]})),
        [chunk(logprobs={"content": [one] * half})] * 2,
        {"tokens": [None] * 2 * half, "token_logprobs": []},
        {"input_ids": [[None] * half] * 2, "logits": []},
    ):
        with pytest.raises(ValueError, match="at most 10,000,000"):
            render_logprobs(source, "gpt2")
