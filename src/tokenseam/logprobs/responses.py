"""Read the log probabilities that OpenAI-style servers, Ollama, llama.cpp and Gemini send."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from math import exp, inf, isnan, nan
from typing import Any

import numpy as np

from tokenseam._base.arrays import leading
from tokenseam._base.checks import MOST_CHARACTERS, check_length, field_of
from tokenseam._base.findings import Finding
from tokenseam._base.quoting import short_paths
from tokenseam._base.wording import count
from tokenseam.alignment.inputs.ids import place_tokens
from tokenseam.alignment.placement import Region, TokenTable
from tokenseam.backends.tokens import TokenInfo, is_whole_text, ordinary_entry
from tokenseam.logprobs.predictions import Alternative, Prediction, ScoredText

# OpenAI writes this for a token that is not among the 20 most likely.
_WITHHELD = -9999.0
# Servers round their figures, so a certain token's logprob can come out this far above zero.
_ROUNDING = 1e-3
_ESCAPED_BYTE = re.compile(rb"\\x([0-9a-fA-F]{2})")
_SPECIAL_PIECE = re.compile(r"<\|\w+\|>")
_HOW_TO_ASK = (
    "Ask for them with logprobs=True and top_logprobs=5 in a chat or from Ollama, logprobs=5 in a "
    'completion, include=["message.output_text.logprobs"] in the Responses API, n_probs=5 from '
    "llama.cpp, or response_logprobs=True and logprobs=5 from Gemini."
)
# What the servers call each thing. Gemini's client and its JSON differ too.
_SCORES = ("logprobs", "completion_probabilities", "logprobs_result", "logprobsResult")
_LOGPROB = ("logprob", "log_probability", "logProbability")
_REASON = ("finish_reason", "finishReason", "done_reason", "stop_type")
_MODEL = ("model", "model_version", "modelVersion")
_CHOSEN = ("chosen_candidates", "chosenCandidates")
_IS_LAST = ("done", "stop")


@dataclass(eq=False)
class _Reply:
    """One choice, which a stream sends in many parts. Its tokens are read once all are counted."""

    tokens: list[Any] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    part_starts: list[int] = field(default_factory=list)
    finish_reason: str = ""
    is_finished: bool = False


def read_response(source: Any, top: int) -> tuple[str, list[ScoredText]]:
    """Return the name of the model, and its replies."""
    reader = _Reader()
    reader.read(source)
    replies = [one for one in reader.replies if one.tokens or any(one.texts) or one.finish_reason]
    if not any(reply.tokens for reply in replies):
        if any(any(reply.texts) for reply in replies):
            raise ValueError(f"The response has no log probabilities. {_HOW_TO_ASK}")
        reason = "".join(f" (finish reason: {one.finish_reason})" for one in replies[:1])
        raise ValueError(
            f"The reply is empty{reason}, so there are no log probabilities. Pass one with text. "
            "A stream can be read only once."
        )
    # A local server may call a model by its file.
    [name] = short_paths([reader.model or "Response"]).values()
    return name, [_place(reply, top) for reply in replies]


class _Reader:
    """Walks down from a result, or any part of one, to its tokens."""

    def __init__(self) -> None:
        self.replies: list[_Reply] = []
        self.model = ""
        self._open: dict[object, _Reply] = {}
        self._size, self._id, self._has_chunks = 0, None, False

    def read(self, node: Any, key: object = None) -> None:
        """Add the tokens under `node` to the reply that `key` names."""
        if isinstance(node, list | tuple | Iterator):
            self._read_list(list(islice(node, MOST_CHARACTERS + 1)), key)
            return
        if not self.model and isinstance(model := field_of(node, *_MODEL), str):
            self.model = model
        kind = field_of(node, "type")
        if isinstance(kind, str) and kind.startswith(("response.", "logprobs.", "chunk")):
            self._read_event(node, kind)
        elif _has_field(node, "choices", "candidates"):
            # The chunks of Azure's content filter have no id.
            self._id = field_of(node, "id", "response_id", "responseId") or self._id
            for place, choice in enumerate(field_of(node, "choices", "candidates") or ()):
                self._read_part(choice, self._id, place)
        elif (output := field_of(node, "output")) is not None:
            self.read(output, key := object())
            reason = field_of(field_of(node, "incomplete_details"), "reason")
            self._reply(key).finish_reason = str(reason or "")
        elif _has_field(node, *_LOGPROB):
            self._add(key, 1, [node])
        elif _has_field(node, "token_logprobs"):
            self._add(key, len(field_of(node, "tokens") or ()), _read_columns(node))
        elif _has_field(node, *_CHOSEN):
            self._add(key, len(field_of(node, *_CHOSEN) or ()), _read_candidates(node))
        elif _has_field(node, "prob", "probs"):
            raise ValueError(
                "These are not log probabilities. Ask a current llama.cpp, without "
                "post_sampling_probs."
            )
        elif _has_field(node, *_SCORES, *_IS_LAST):
            self._read_part(node, key)
        elif _has_field(node, "content", "refusal"):
            for parts in (field_of(node, "content"), field_of(node, "refusal")):
                if not isinstance(parts, str):
                    self.read(parts or [], key)
                elif kind is None:  # A bare message, and not an event that repeats its text.
                    self._reply(key).texts.append(parts)
        elif kind is None:  # An item with a type, such as a tool call, just has no scores.
            raise TypeError(
                f"Cannot find log probabilities in {node!r:.60}. Pass an API's result, its stream "
                "or its list of tokens, the output of generate, or "
                '{"input_ids": ids, "logits": logits}.'
            )

    def _read_list(self, parts: list[Any], key: object) -> None:
        check_length(len(parts), "tokens", is_lower_bound=True)
        if parts and _has_field(parts[0], *_LOGPROB):
            self._add(key, len(parts), parts)
            return
        for part in parts:
            # A list within a list is a reply of its own.
            self.read(part, object() if isinstance(part, list) else key)

    def _read_event(self, event: Any, kind: str) -> None:
        """OpenAI's events give each token in a delta, and again in a chunk or in the whole."""
        content = field_of(event, "response", "logprobs", "content", "refusal")
        if kind == "chunk":
            self._has_chunks = True
            self.read(field_of(event, "chunk"))
        elif self._has_chunks or isinstance(content, str | None):
            return
        elif kind.endswith(".delta"):
            self.read({"logprobs": content, "text": field_of(event, "delta")}, "deltas")
        elif kind != "response.output_text.done":  # The response follows it.
            size, replies = self._size, len(self.replies)
            self.read(content, object())
            if "deltas" in self._open and self._size == size:
                del self.replies[replies:]
            elif deltas := self._open.pop("deltas", None):  # The whole has bytes, so it is better.
                self.replies.remove(deltas)

    def _read_part(self, node: Any, key: object, place: int | None = None) -> None:
        """Read a choice, a chunk of one, or a part of a message in the Responses API."""
        index, scores, text = field_of(node, "index"), field_of(node, *_SCORES), _text_in(node)
        index = place if index is None else index
        key = key if index is None else (key, index)
        # A message is a whole reply, except that Ollama has one in each chunk.
        is_whole = field_of(node, "message") is not None and not _has_field(node, "done")
        # Some servers repeat the finish reason in a chunk that holds nothing.
        says_more = text or (scores if isinstance(scores, list) else field_of(scores, "content"))
        if is_whole or (self._reply(key).is_finished and says_more):
            self._open.pop(key, None)
        reply = self._reply(key)
        if scores and field_of(node, "type") == "output_text":
            reply.part_starts.append(len(reply.tokens))
        reply.texts.append(text)
        self.read(scores or [], key)
        if reason := field_of(node, *_REASON):
            reply.finish_reason = str(getattr(reason, "name", reason))  # Gemini's is an enum.
        reply.is_finished |= bool(reason or field_of(node, *_IS_LAST))

    def _reply(self, key: object) -> _Reply:
        if key not in self._open:
            self._open[key] = _Reply()
            self.replies.append(self._open[key])
        return self._open[key]

    def _add(self, key: object, size: int, tokens: Iterable[Any]) -> None:
        """Take tokens in the form of a chat completion's."""
        self._size += size
        check_length(self._size, "tokens", is_lower_bound=True)
        self._reply(key).tokens += tokens


def _has_field(node: Any, *names: str) -> bool:
    if isinstance(node, Mapping):
        return not node.keys().isdisjoint(names)
    return any(hasattr(node, name) for name in names)


def _text_in(node: object) -> str:
    message = field_of(node, "message", "delta") or node
    text = field_of(message, "content", "text", "response", "refusal")
    if not text and field_of(message, "thinking", "reasoning", "reasoning_content"):
        return " "  # The reply is not empty, but its tokens need not spell its reasoning.
    if (parts := field_of(text, "parts")) is not None:
        return "".join(_text_in(part) for part in parts if not field_of(part, "thought"))
    return text if isinstance(text, str) else ""


def _read_candidates(result: Any) -> Iterator[dict[str, Any]]:
    """Read Gemini's form, which lists the alternatives apart."""
    tops = chain(field_of(result, "top_candidates", "topCandidates") or (), repeat(None))
    for one, top in zip(field_of(result, *_CHOSEN) or (), tops, strict=False):
        own = {name: field_of(one, name) for name in ("token", *_LOGPROB)}
        yield own | {"top_logprobs": field_of(top, "candidates")}


def _read_columns(logprobs: Any) -> Iterator[dict[str, Any]]:
    """Read the form of the completions API, which has one list for each field."""
    tokens, values = (field_of(logprobs, name) or [] for name in ("tokens", "token_logprobs"))
    tops: list[Any] = [
        top or {} for top in field_of(logprobs, "top_logprobs") or [None] * len(tokens)
    ]
    if not len(tokens) == len(values) == len(tops):
        raise ValueError(
            f"The result has {count(len(tokens), 'token')}, {len(values):,} token_logprobs and "
            f"{len(tops):,} top_logprobs. Take the same part of each list."
        )
    # This API adds the chosen token to those that were asked for, if it is not among them.
    pairs = zip(tokens, tops, strict=True)
    asked = max(
        (len(top) for one, top in pairs if top and min(top, key=top.__getitem__) != one), default=0
    )
    for token, value, top in zip(tokens, values, tops, strict=True):
        listed = [{"token": one, "logprob": top[one]} for one in sorted(top, key=top.get)[::-1]]
        is_appended = len(top) > asked
        yield {"token": token, "logprob": value, "top_logprobs": listed, "is_appended": is_appended}


def _predict(chosen: Alternative, token: Any, top: int) -> Prediction:
    entry, logprob = chosen
    if isnan(logprob):
        return Prediction()
    given = map(_read_token, field_of(token, "top_logprobs") or ())
    sent = [one for one in given if one.logprob > _WITHHELD]
    listed = sorted(sent, key=lambda one: -one.logprob)
    # Several tokens can be sent with the same bytes, so only one of them is the chosen one.
    alike = (one for one in listed if one.entry.bytes == entry.bytes)
    itself = next((one for one in alike if abs(one.logprob - logprob) < 10 * _ROUNDING), None)
    others = [one.logprob for one in listed if one is not itself]
    better = sum(other > logprob for other in others)
    # A token that is not listed has at most the probability that the listed ones leave over.
    left_over = 1 - sum(map(exp, [logprob, *others]))
    # Some servers put the chosen token first, whatever its rank.
    is_among_best = itself is not None and sent == listed and not field_of(token, "is_appended")
    is_exact = better < len(others) or is_among_best or left_over + _ROUNDING <= exp(logprob)
    rank = better + 1 if is_exact or better else 0
    return Prediction(logprob, rank, is_exact, listed[:top], -inf < logprob <= _WITHHELD)


def _read_token(token: Any) -> Alternative:
    value = field_of(token, *_LOGPROB)
    try:
        entry = _read_entry(field_of(token, "token"), field_of(token, "bytes"))
        logprob = nan if value is None else float(min(value, 0))
    except (TypeError, ValueError):
        raise TypeError(
            f"Cannot read the token {token!r:.100}. Give it a number as its logprob, and a string "
            "as its token or a list of numbers from 0 to 255 as its bytes."
        ) from None
    if logprob == 0 and value > _ROUNDING:
        raise ValueError(
            f"A logprob is {value}, but the logarithm of a probability is 0 or less. Pass neither "
            "probabilities nor logits in its place."
        )
    return Alternative(entry, logprob)


def _read_entry(text: str, numbers: Iterable[int] | None) -> TokenInfo:
    if not numbers and _SPECIAL_PIECE.fullmatch(text):
        return TokenInfo(text, text.encode(), "special")
    spelled = bytes(list(numbers)) if numbers else _unescape(text)
    return ordinary_entry(spelled.decode(errors="backslashreplace"), spelled)


def _unescape(text: str) -> bytes:
    r"""Without a field for bytes, part of a character is written as `bytes:\xe2\x80`."""
    written = text.encode(errors="surrogatepass")
    spelled = _ESCAPED_BYTE.sub(
        lambda match: bytes.fromhex(match[1].decode()), written.removeprefix(b"bytes:")
    )
    is_partial = not is_whole_text(spelled)
    is_escaped = written.startswith(b"bytes:") and _ESCAPED_BYTE.search(written)
    return spelled if is_partial or is_escaped else written


def _place(reply: _Reply, top: int) -> ScoredText:
    chosen = list(map(_read_token, reply.tokens))
    table = TokenTable.without_ids([one.entry for one in chosen])
    placement = place_tokens(table, segment_starts=reply.part_starts)
    # A completion that echoes its prompt has no score for the first token.
    is_prompt = leading(np.isnan([one.logprob for one in chosen]))
    placement = placement.with_region("prompt", Region("tokens", is_prompt))
    # The tokens may hold more than the reply, such as a stop string, but not less.
    spelled = b"".join(one.entry.bytes for one in chosen).decode(errors="replace")
    drawn, said = ("".join(one.split()).strip("\ufffd") for one in (spelled, "".join(reply.texts)))
    if said not in drawn:
        message = (
            "The tokens do not spell the reply's own text. The server left some tokens out, or "
            "sent other bytes than the model's. The tokens are drawn as sent."
        )
        placement = placement.with_findings(Finding("reply-differs", "warning", message))
    steps = list(map(_predict, chosen, reply.tokens, repeat(top)))
    return ScoredText(placement, steps, reply.finish_reason)
