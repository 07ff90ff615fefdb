"""Read the log probabilities of OpenAI-style chat, completion and Responses results."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import inf, nan
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from tokenseam._base.arrays import leading
from tokenseam._base.checks import check_length
from tokenseam._base.findings import Finding
from tokenseam._base.quoting import short_paths
from tokenseam._base.wording import count
from tokenseam.alignment.inputs.ids import place_tokens
from tokenseam.alignment.inputs.results import field_of
from tokenseam.alignment.placement import Region, TokenTable
from tokenseam.backends.tokens import TokenInfo, is_whole_text, ordinary_entry
from tokenseam.logprobs.generation import Alternative, Generation, Prediction, ScoredText

# OpenAI writes this for a token that is not among the 20 most likely.
_WITHHELD = -9999.0
# Servers round their figures, so a certain token's logprob can come out this far above zero.
_ROUNDING = 1e-3
_ESCAPED_BYTE = re.compile(rb"\\x([0-9a-fA-F]{2})")
_SPECIAL_PIECE = re.compile(r"<\|\w+\|>")
_HOW_TO_ASK = (
    "Ask for them with logprobs=True and top_logprobs=5 in a chat, logprobs=5 in a completion, or "
    'include=["message.output_text.logprobs"] in the Responses API.'
)


class _Token(NamedTuple):
    entry: TokenInfo
    step: Prediction


@dataclass
class _Reply:
    """One choice, which a stream sends in many parts."""

    tokens: list[_Token] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    part_starts: list[int] = field(default_factory=list)
    finish_reason: str = ""


def read_response(source: Any, top: int) -> Generation:
    reader = _Reader(top)
    reader.read(source)
    replies = list(reader.replies.values())
    if not any(reply.tokens for reply in replies):
        raise ValueError(f"The response has no log probabilities. {_HOW_TO_ASK}")
    # A local server may call a model by its file.
    [name] = short_paths([reader.model or "Response"]).values()
    return Generation(name, list(map(_place, replies)))


class _Reader:
    """Walks down from a result, or any part of one, to its tokens."""

    def __init__(self, top: int) -> None:
        self.replies: dict[object, _Reply] = {}
        self.model = ""
        self._top, self._tokens = top, 0

    def read(self, node: Any, key: object = None) -> None:
        """Add the tokens under `node` to the reply that `key` names."""
        if isinstance(model := field_of(node, "model"), str):
            self.model = self.model or model
        kind = field_of(node, "type")
        if isinstance(kind, str) and kind.startswith("response."):
            self._read_event(node, kind)
        elif (choices := field_of(node, "choices")) is not None:
            for place, choice in enumerate(choices):
                self._read_holder(choice, field_of(node, "id"), place)
        elif (output := field_of(node, "output")) is not None:
            key = object()
            self.read(output, key)
            reason = field_of(field_of(node, "incomplete_details"), "reason")
            self._reply(key).finish_reason = str(reason or "")
        elif _has_field(node, "logprob"):
            self._add(key, [self._read_token(node)])
        elif _has_field(node, "token_logprobs"):
            self._add(key, self._read_columns(node))
        elif _has_field(node, "logprobs"):
            self._read_holder(node, key)
        elif _has_field(node, "content") or _has_field(node, "refusal"):
            for name in ("content", "refusal"):
                if not isinstance(parts := field_of(node, name), str | None):
                    self.read(parts, key)
        elif isinstance(node, list | tuple | Iterator):
            for part in node:
                # A list within a list is the tokens of a reply of its own.
                self.read(part, object() if isinstance(part, list) else key)
        elif kind is None:  # An item with a type, such as a tool call, just has no scores.
            raise TypeError(
                f"Cannot find log probabilities in {node!r:.60}. Pass an OpenAI-style result or "
                "its list of tokens, the output of generate, or "
                '{"input_ids": ids, "logits": logits}.'
            )

    def _read_event(self, event: Any, kind: str) -> None:
        """Read the deltas of a Responses stream, and then prefer the whole, which has bytes."""
        if kind == "response.output_text.delta":
            self._read_part(event, "deltas", field_of(event, "delta"))
        elif (response := field_of(event, "response")) is not None:
            whole = _Reader(self._top)
            whole.read(response)
            self.model = self.model or whole.model
            if any(reply.tokens for reply in whole.replies.values()):
                self.replies.pop("deltas", None)
                self.replies |= whole.replies

    def _read_holder(self, node: Any, key: object, place: int | None = None) -> None:
        """Read a choice, or a part of a message in the Responses API."""
        index = field_of(node, "index")
        index = place if index is None else index
        # The chunks of a stream continue each other, and whole messages do not.
        if field_of(node, "message") is not None:
            key = object()
        elif index is not None:
            key = (key, index)
        reply = self._reply(key)
        if field_of(node, "type") == "output_text" and reply.tokens and field_of(node, "logprobs"):
            reply.part_starts.append(len(reply.tokens))
        message = field_of(node, "message") or field_of(node, "delta")
        self._read_part(node, key, field_of(message, "content") or field_of(node, "text"))
        reply.finish_reason = str(field_of(node, "finish_reason") or reply.finish_reason)

    def _read_part(self, node: Any, key: object, text: object) -> None:
        if isinstance(text, str):
            self._reply(key).texts.append(text)
        if logprobs := field_of(node, "logprobs"):
            self.read(logprobs, key)

    def _reply(self, key: object) -> _Reply:
        return self.replies.setdefault(key, _Reply())

    def _add(self, key: object, tokens: list[_Token]) -> None:
        self._tokens += len(tokens)
        check_length(self._tokens, "tokens", is_lower_bound=True)
        self._reply(key).tokens += tokens

    def _read_token(self, token: Any) -> _Token:
        entry, logprob = _read_entry(token), _read_logprob(field_of(token, "logprob"))
        listed = [
            Alternative(_read_entry(one), _read_logprob(field_of(one, "logprob")))
            for one in field_of(token, "top_logprobs") or ()
        ]
        # Some servers put the chosen token first, whatever its rank.
        is_in_order = listed == _by_probability(listed)
        return _Token(entry, self._step(entry, logprob, listed, is_top_only=is_in_order))

    def _read_columns(self, logprobs: Any) -> list[_Token]:
        """Read the form of the completions API, which has one list for each field."""
        tokens, values = (field_of(logprobs, name) or [] for name in ("tokens", "token_logprobs"))
        tops = field_of(logprobs, "top_logprobs") or [None] * len(tokens)
        if not len(tokens) == len(values) == len(tops):
            raise ValueError(
                f"The result has {count(len(tokens), 'token')}, {len(values):,} token_logprobs and "
                f"{len(tops):,} top_logprobs. Take the same part of each list."
            )
        entries = [_read_entry({"token": token}) for token in tokens]
        lists = [
            _by_probability(
                Alternative(_read_entry({"token": token}), _read_logprob(value))
                for token, value in (top or {}).items()
            )
            for top in tops
        ]
        # This API adds the chosen token to those that were asked for, if it is not among them.
        pairs = list(zip(entries, lists, strict=True))
        asked = max((len(top) for entry, top in pairs if top and top[-1].entry != entry), default=0)
        return [
            _Token(entry, self._step(entry, _read_logprob(value), top, len(top) <= asked))
            for (entry, top), value in zip(pairs, values, strict=True)
        ]

    def _step(
        self, entry: TokenInfo, logprob: float, listed: list[Alternative], is_top_only: bool
    ) -> Prediction:
        """`is_top_only` says that no token is listed merely because it was chosen."""
        if np.isnan(logprob):
            return Prediction()
        listed = _by_probability(one for one in listed if one.logprob > _WITHHELD)
        others = [one for one in listed if one.entry.bytes != entry.bytes]
        better = sum(one.logprob > logprob for one in others)
        # A token that is not listed has at most the probability that the listed ones leave over.
        left_over = 1 - np.exp([logprob, *(one.logprob for one in others)]).sum()
        is_exact = (
            better < len(others)
            or (is_top_only and len(others) < len(listed))
            or bool(left_over + _ROUNDING <= np.exp(logprob))
        )
        rank = better + 1 if is_exact or better else 0
        is_withheld = -inf < logprob <= _WITHHELD
        return Prediction(logprob, rank, is_exact, listed[: self._top], is_withheld)


def _has_field(node: object, name: str) -> bool:
    return name in node if isinstance(node, Mapping) else hasattr(node, name)


def _by_probability(alternatives: Iterable[Alternative]) -> list[Alternative]:
    return sorted(alternatives, key=lambda one: -one.logprob)


def _read_logprob(value: object) -> float:
    if value is None:
        return nan
    if not isinstance(value, Real):
        raise TypeError(f"A logprob is {value!r:.60}. It must be a number.")
    if float(value) > _ROUNDING:
        raise ValueError(
            f"A logprob is {value}, but the logarithm of a probability is 0 or less. Pass neither "
            "probabilities nor logits in its place."
        )
    return min(float(value), 0.0)


def _read_entry(token: Any) -> TokenInfo:
    text, numbers = field_of(token, "token"), field_of(token, "bytes")
    if numbers:
        try:
            spelled = bytes(list(numbers))
        except (TypeError, ValueError):
            raise ValueError(
                f"A token has the bytes {numbers!r:.60}. They must be a list of numbers from 0 to "
                "255."
            ) from None
    elif not isinstance(text, str):
        raise TypeError(f"{token!r:.60} has neither bytes nor a string as its token. Give one.")
    elif _SPECIAL_PIECE.fullmatch(text):
        return TokenInfo(text, text.encode(), "special")
    else:
        spelled = _unescape(text)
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


def _place(reply: _Reply) -> ScoredText:
    steps = [token.step for token in reply.tokens]
    table = TokenTable.without_ids([token.entry for token in reply.tokens])
    placement = place_tokens(table, segment_starts=reply.part_starts)
    # A completion that echoes its prompt has no score for the first token.
    is_prompt = leading(np.isnan([step.logprob for step in steps]))
    placement = placement.with_region("prompt", Region("tokens", is_prompt))
    placement = placement.with_findings(*_check_text("".join(reply.texts), reply))
    remark = f"finish reason: {reply.finish_reason}" if reply.finish_reason else ""
    return ScoredText(placement, steps, remark)


def _check_text(text: str, reply: _Reply) -> Iterator[Finding]:
    """The tokens may hold more than the reply, such as a stop string, but not less."""
    spelled = b"".join(token.entry.bytes for token in reply.tokens).decode(errors="replace")
    drawn, said = ("".join(one.split()).strip("\ufffd") for one in (spelled, text))
    if said not in drawn:
        message = (
            "The tokens do not spell the reply's own text. The server left some tokens out, or "
            "sent other bytes than the model's. The tokens are drawn as sent."
        )
        yield Finding("reply-differs", "warning", message)
