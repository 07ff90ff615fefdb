"""OpenAI-style results, as dicts and as the client's own objects."""

import json
from math import exp, log

import pytest
import zoo
from batching import codes_of, tables_of
from dom import parse
from openai.types import Completion
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseTextDeltaEvent

from tokenseam import render_logprobs


def token(spelled, probability, top=None):
    listed = {"token": spelled.decode(errors="backslashreplace"), "bytes": list(spelled)}
    listed["logprob"] = log(probability) if probability else -9999.0
    if top is not None:
        listed["top_logprobs"] = [token(*pair) for pair in top.items()]
    return listed


TEXT = "Hi 💩!"
TOKENS = [
    token(b"Hi", 0.25, {b"Hello": 0.5, b"Hi": 0.25}),
    token(b" \xf0\x9f", 0.5, {b" \xf0\x9f": 0.5, b" there": 0.2}),
    token(b"\x92\xa9", 0.8, {b"\x92\xa9": 0.8, b"\x98\x80": 0.1}),
    token(b"!", 0.01, {b".": 0.6, b"?": 0.2}),
]
ABOUT = {"id": "1", "model": "a-model", "created": 0}


def chat(*replies, text=TEXT):
    choices = [
        {
            "index": index,
            "finish_reason": "stop",
            "message": {"role": "assistant", "content": text},
            "logprobs": tokens and {"content": tokens, "refusal": None},
        }
        for index, tokens in enumerate(replies)
    ]
    return ABOUT | {"object": "chat.completion", "choices": choices}


def completion(tokens, values, tops, text):
    logprobs = {"tokens": tokens, "token_logprobs": values, "top_logprobs": tops}
    choice = {"index": 0, "finish_reason": "length", "text": text, "logprobs": logprobs}
    return ABOUT | {"object": "text_completion", "choices": [choice]}


def legacy_name(listed):
    return ("bytes:" if "\\x" in listed["token"] else "") + listed["token"]


PART = {"type": "output_text", "text": TEXT, "annotations": [], "logprobs": TOKENS}
RESPONSE = {
    **{"id": "1", "model": "a-model", "created_at": 0, "object": "response", "tools": []},
    **{"parallel_tool_calls": False, "tool_choice": "auto"},
    "output": [
        {"type": "reasoning", "id": "2", "summary": []},
        {"type": "function_call", "call_id": "3", "name": "f", "arguments": "{}"},
        {"type": "message", "id": "4", "role": "assistant", "status": "completed"}
        | {"content": [PART]},
    ],
}
COMPLETION = completion(
    list(map(legacy_name, TOKENS)),
    [one["logprob"] for one in TOKENS],
    [{legacy_name(o): o["logprob"] for o in [*one["top_logprobs"], one]} for one in TOKENS],
    TEXT,
)
CHUNKS = [
    ABOUT | {"object": "chat.completion.chunk", "choices": choices}
    for choices in (
        [{"index": 0, "delta": {"role": "assistant"}, "logprobs": {"content": []}}],
        [{"index": 0, "delta": {"content": "Hi"}, "logprobs": {"content": TOKENS[:1]}}],
        [{"index": 0, "delta": {"content": " 💩!"}, "logprobs": {"content": TOKENS[1:]}}],
        [{"index": 0, "delta": {}, "finish_reason": "stop"}],
        [],
    )
]
DELTA = {
    **{"type": "response.output_text.delta", "delta": TEXT, "logprobs": TOKENS, "item_id": "4"},
    **{"content_index": 0, "output_index": 0, "sequence_number": 1},
}


def forms():
    as_chat, as_response = ChatCompletion(**chat(TOKENS)), Response(**RESPONSE)
    as_completion = Completion(**COMPLETION)
    [choice], message = as_chat.choices, as_response.output[-1]
    return {
        "chat dict": json.loads(as_chat.model_dump_json()),
        "chat": as_chat,
        "choices": as_chat.choices,
        "choice": choice,
        "logprobs": choice.logprobs,
        "tokens": choice.logprobs.content,
        "token dicts": TOKENS,
        "refusal": {"content": None, "refusal": TOKENS},
        "completion dict": COMPLETION,
        "completion": as_completion,
        "completion logprobs": as_completion.choices[0].logprobs,
        "response dict": RESPONSE,
        "response": as_response,
        "response output": as_response.output,
        "response part": message.content[0],
        "response tokens": message.content[0].logprobs,
        "chunks": [ChatCompletionChunk(**chunk) for chunk in CHUNKS],
        "deltas": [ResponseTextDeltaEvent(**DELTA), DELTA | {"type": "response.output_text.done"}],
        "events": [DELTA, {"type": "response.completed", "response": RESPONSE}],
    }


FORMS = forms()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_tokens(form):
    view = render_logprobs(FORMS[form])
    assert view.findings == ()
    assert [run.text for run in parse(view).runs] == ["Hi", " ", "💩", "!"]
    [table] = tables_of(view)
    assert [(row["bytes"], row["probability"], row["rank"]) for row in table] == [
        ("48 69", "0.25", "2"),
        ("20 F0 9F", "0.5", "1"),
        ("92 A9", "0.8", "1"),
        ("21", "0.01", "≥3"),
    ]
    assert table[0]["top"] == "“Hello” 0.5, “Hi” 0.25"
    assert f"perplexity {(0.25 * 0.5 * 0.8 * 0.01) ** -0.25:.2f}" in repr(view)


@pytest.mark.parametrize("form", FORMS)
def test_the_other_ways_of_drawing_name_this_one(form):
    for draw in (zoo.visualizer("gpt2").render, zoo.visualizer("gpt2").render_ids):
        with pytest.raises(TypeError, match="render_logprobs"):
            draw(FORMS[form])


def test_the_clients_own_stream_is_read():
    import openai

    httpx = pytest.importorskip(type(openai.DEFAULT_CONNECTION_LIMITS).__module__.split(".")[0])
    body = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in CHUNKS) + "data: [DONE]\n\n"
    transport = httpx.MockTransport(lambda request: httpx.Response(200, text=body))
    client = openai.OpenAI(api_key="none", http_client=httpx.Client(transport=transport))
    stream = client.chat.completions.create(model="a-model", messages=[], stream=True)
    assert render_logprobs(stream).to_html() == render_logprobs(chat(TOKENS)).to_html()


def test_the_tooltip_gives_probability_rank_and_alternatives():
    title = parse(render_logprobs(TOKENS, top=1)).runs[0].title
    assert [line.strip() for line in title.splitlines()][-3:] == [
        "logprob -1.386",
        "rank 2",
        "top “Hello” 0.5",
    ]
    assert "probability 0.25" in title


def test_print_shows_the_least_likely_tokens_first():
    printed = repr(render_logprobs(chat(TOKENS))).splitlines()
    assert printed[0].startswith("a-model · 4 scored tokens · perplexity 5.62 · finish reason")
    first, second = printed[printed.index("Least likely tokens") + 2 :][:2]
    assert first.split()[:5] == ["3", "0.01", "≥3", "1", "“!”"]
    assert second.split()[:4] == ["0", "0.25", "2", "“Hi”"]


def test_the_least_likely_tokens_are_marked_in_the_text():
    tokens = [token(b"a", 10.0**-power) for power in range(3, 15)] + [token(b"b", 0.5)]
    line = repr(render_logprobs(tokens)).splitlines()[1]
    assert line.split("│") == ["a", "a", *(f"a[{place}]" for place in range(10, 0, -1)), "b"]
    assert repr(render_logprobs(TOKENS)).splitlines()[1] == "Hi│ ┆💩²│![1]"


@pytest.mark.parametrize("width", [400, 700])
def test_the_alternatives_fit_the_view(page, width):
    top = {f" alternative{n}".encode(): 0.1 for n in range(5)}
    page.set_viewport_size({"width": width, "height": 700})
    page.set_content(render_logprobs([token(b" unlikely", 0.001, top)]).to_html(page=True))
    page.get_by_text("Least likely tokens").click()
    box = page.locator(".ts-cells").bounding_box()
    assert box["x"] + box["width"] <= width


def test_a_tokens_colour_depends_on_its_probability_alone():
    def fills(*probabilities):
        view = render_logprobs([token(b"a", one) for one in probabilities])
        return [run.attrs["style"].split(";")[0] for run in parse(view).runs]

    likely, even, *rare, unlikely, withheld = fills(0.99, 0.5, 0.1, 0.01, 1e-6, 0)
    assert len({likely, even, *rare, unlikely}) == 5
    assert withheld == unlikely
    assert fills(0.5, 0.6)[0] == even


def test_a_withheld_value_does_not_swamp_the_perplexity():
    view = render_logprobs([token(b"a", 0.5), token(b"b", 0, {b"c": 1.0})])
    assert "perplexity 2.00 without 1 very unlikely token" in repr(view)
    assert codes_of(view) == ["logprob-withheld"]
    assert tables_of(view)[0][1]["rank"] == "≥2"


def test_a_reply_that_stops_inside_a_character():
    view = render_logprobs(chat(TOKENS[:2], text="Hi \ufffd"))
    assert "".join(run.text for run in parse(view).runs) == "Hi \ufffd"
    assert codes_of(view) == ["incomplete-character"]


def test_a_server_that_loses_bytes_is_pointed_out():
    lossy = [TOKENS[0], token(" \ufffd".encode(), 0.5), token("\ufffd".encode(), 0.8), TOKENS[3]]
    assert codes_of(render_logprobs(chat(lossy))) == ["reply-differs"]


def test_tokens_without_bytes_are_spelled_by_their_strings():
    tokens = [{"token": one, "bytes": None, "logprob": -1} for one in ("\\x41", "é", "<|end|>")]
    page = parse(render_logprobs(tokens))
    assert [run.text for run in page.runs] == ["\\x41", "é"]
    assert [chip.text for chip in page.find("ts-chip")] == ["<|end|>"]


def test_an_echoed_first_token_has_no_score():
    view = render_logprobs(completion(["A", " cat"], [None, -2.0], [None, {" cat": -2.0}], "A cat"))
    assert f"1 prompt token · 1 scored token · perplexity {exp(2):.2f}" in repr(view)
    assert "«A»│ cat" in repr(view)


def test_each_choice_is_a_row_with_its_own_perplexity():
    view = render_logprobs(chat([token(b"a", 0.5)], [token(b"a", 0.125)], text="a"))
    headers = [one.text for one in parse(view).find("ts-header", "ts-heading")]
    assert [header.split("perplexity ")[1][:4] for header in headers] == ["4.00", "2.00", "8.00"]


def test_replies_are_never_run_together():
    unnumbered = {key: COMPLETION["choices"][0][key] for key in ("text", "logprobs")}
    for source in ({"choices": [unnumbered] * 2}, [chat(TOKENS)] * 2, [TOKENS] * 2):
        assert list(map(len, tables_of(render_logprobs(source)))) == [4, 4]


def test_a_choice_without_scores_keeps_its_row():
    view = render_logprobs(chat(None, TOKENS))
    assert [one.message[:6] for one in view.findings] == ["Row 0:"]
    assert len(parse(view).find("ts-ruled")) == 2
    assert codes_of(render_logprobs(chat(None, TOKENS), rows=[1])) == ["reply-differs", "not-drawn"]


def test_a_responses_stream_can_hold_events_with_no_scores():
    refusal = {"type": "response.refusal.done", "refusal": "No."}
    assert len(tables_of(render_logprobs([DELTA, refusal]))[0]) == 4


@pytest.mark.parametrize("options", [{"rows": [0]}, {"max_tokens": 1}])
def test_a_saved_view_holds_nothing_that_it_left_out(options):
    secret = token(b"SECRET", 0.001, {b"HIDDEN": 0.5})
    reply = chat(TOKENS[:1], [TOKENS[0], secret], text="Hi SECRET!") | {
        "model": "/home/jane/m.gguf"
    }
    view = render_logprobs(reply, table=True, **options)
    shown = view.to_html(page=True) + repr(view)
    assert "m.gguf" in shown
    assert not any(word in shown for word in ("SECRET", "HIDDEN", "jane"))


def test_a_replys_text_stays_text():
    markup = b'"><img src=x>\x1b[2J\t\n'
    reply = chat([token(markup, 0.5, {markup: 0.5})], text="") | {"model": markup.decode()}
    view = render_logprobs(reply, table=True)
    assert [one for one in parse(view).walk() if one.tag == "img"] == []
    assert "\x1b" not in repr(view)


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        (chat(None), ValueError, "logprobs=True"),
        (PART | {"logprobs": []}, ValueError, "message.output_text.logprobs"),
        ([], ValueError, "no log probabilities"),
        ("Hi", TypeError, "Cannot find log probabilities"),
        ([64, 65], TypeError, "Cannot find log probabilities"),
        ([{"token": "a", "logprob": 0.9}], ValueError, "0 or less"),
        ([{"token": "a", "logprob": "-1"}], TypeError, "a number as its logprob"),
        ([{"logprob": -1}], TypeError, "a string as its token"),
        ([{"token": "a", "bytes": [300], "logprob": -1}], TypeError, "0 to 255"),
        ({"tokens": ["a"], "token_logprobs": []}, ValueError, "same part of each list"),
        ({"input_ids": [64], "labels": [64]}, TypeError, "render_batch"),
        ({"input_ids": [64], "logits": [[0.0]]}, TypeError, "its tokenizer"),
    ],
)
def test_bad_input_names_its_cause(source, error, message):
    with pytest.raises(error, match=message):
        render_logprobs(source)


def test_each_message_of_a_response_starts_a_line():
    view = render_logprobs(RESPONSE | {"output": RESPONSE["output"] * 2})
    assert [line[:2] for line in repr(view).splitlines()[1:3]] == ["Hi", "Hi"]


def test_the_messages_of_a_response_are_not_taken_for_a_chat():
    part = {"type": "output_text", "text": "a", "logprobs": [{"token": "a", "logprob": -1}]}
    output = [{"type": "message", "role": "assistant", "content": [part]}]
    visualizer = zoo.visualizer("gpt2")
    for draw in (visualizer.render, visualizer.render_ids):
        with pytest.raises(TypeError, match="render_logprobs"):
            draw(output)
