"""Checks of a chat template: its tokens, and whether what it trains is what it serves."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import regex

from tokenseam._base.findings import Level
from tokenseam._base.wording import listing, quoted
from tokenseam.alignment.inputs import InputOptions, align_input
from tokenseam.alignment.placement import Placement
from tokenseam.auditing.checks import Marked, Prober, Result
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import Messages
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.chat.turns import Turns
from tokenseam.comparison.parting import Parting

# Nobody writes these forms but as control tokens.
_CONTROL = regex.compile(r"<[|｜][\w▁/.:-]+[|｜]>|</?s>|<(?:bos|eos|(?:start|end)_of_\w+)>")
# Some models were trained with these as plain text, as Llama 2 was with [INST].
_MARKER = regex.compile(r"\[/?[A-Z][A-Z_]{2,}\]|<</?SYS>>|</?(?:think|tool_call)>")
_TOKEN_FORMS: list[tuple[regex.Pattern[str], Level, str]] = [
    (_CONTROL, "error", "Add each as a special token, or use the model's own template."),
    (_MARKER, "warning", "That is right only if the model was trained so."),
]

_QUESTION = {"role": "user", "content": "What do otters eat?"}
_ANSWER = {"role": "assistant", "content": "Fish."}
_REASONED = {**_ANSWER, "reasoning_content": "They live in rivers."}
_FOLLOW_UP = {"role": "user", "content": "Anything else?"}
TOOL = {"type": "function", "function": {"name": "search", "description": "", "parameters": {}}}
# Mistral's templates want an id of nine letters and digits.
_SEARCH = {"name": "search", "arguments": {"query": "otter"}}
_CALL = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"id": "call00001", "type": "function", "function": _SEARCH}],
}
_REPLY = {"role": "tool", "name": "search", "tool_call_id": "call00001", "content": "Fish, crabs."}
# The last message of each is what makes it longer.
LONGER_CHATS: dict[str, Messages] = {
    "a turn after a plain answer": [_QUESTION, _ANSWER, _FOLLOW_UP],
    "a turn after reasoning": [_QUESTION, _REASONED, _FOLLOW_UP],
    "a tool's reply": [_QUESTION, _CALL, _REPLY],
}


def check_template(subject: Prober) -> Iterator[Result]:
    if chats := subject.backend.settings.chat_format:
        for name in chats.sources:
            opening = "" if name == "default" else f"Template {quoted(name)}: "
            for result in _Checks(subject.backend, name).run():
                yield result._replace(message=opening + result.message)


class _Checks:
    """The checks of the template that has one name."""

    def __init__(self, backend: Backend, name: str) -> None:
        options = InputOptions(chat_template=name, tools=[TOOL] if name == "tool_use" else None)
        self._backend, self._options, self._turns = backend, options, Turns(backend, options)
        self._template = ChatTemplate(backend, options)
        self._unwritten: list[str] = []

    def run(self) -> Iterator[Result]:
        for check in (self._tokens, self._end, self._prompt, self._history):
            yield from check()
        if unwritten := "; ".join(self._unwritten):
            message = f"Not checked, as the chat template cannot write it: {unwritten}."
            yield Result("template-not-checked", "info", message)

    def _place(self, messages: Messages, *, prompts: bool = False) -> Placement | None:
        """Return `None` if the template refuses the chat, or leaves its last message out."""
        options = self._options | InputOptions(add_generation_prompt=prompts)
        with suppress(ValueError):
            placement = align_input(self._backend, messages, **options)
            if messages[-1]["content"] in placement.text:
                return placement
        return None

    def _history(self) -> Iterator[Result]:
        """The longer chat is served, so it ends with the generation prompt."""
        rewritten: dict[str, Parting] = {}
        for what, messages in LONGER_CHATS.items():
            shorter, longer = self._place(messages[:-1]), self._place(messages, prompts=True)
            if shorter is None or longer is None:
                self._unwritten.append(what)
            elif not longer.text.startswith(shorter.text):
                # The added turn is no fault, from its opener on.
                added = _start_of(messages[-1], longer)
                own = [one for one in self._turns.find(longer.tokens.ids) if added in one.content]
                end = next((one.start for one in own if one.role != "assistant"), added)
                names = ("shorter chat", "longer chat")
                rewritten[what] = Parting(shorter, longer, names, second_end=end)
        if rewritten:
            message = (
                "A longer chat does not start with the shorter one, when it adds "
                f"{', or '.join(rewritten)}. A prompt cache misses from there, and a whole chat "
                "does not hold its earlier answers as they are generated. Train on each answer as "
                "the last turn of a chat."
            )
            first = next(iter(rewritten.values()))
            yield Result("template-rewrites-history", "warning", message, first)

    def _prompt(self) -> Iterator[Result]:
        served, trained = self._place([_QUESTION], prompts=True), self._place([_QUESTION, _ANSWER])
        if served is None or trained is None:
            self._unwritten.append("an answer after the generation prompt")
            return
        answer = _start_of(_ANSWER, trained)
        parting = Parting(served, trained, ("served", "trained"), second_end=answer)
        if not trained.text.startswith(served.text):
            reasoned = self._place([_QUESTION, _REASONED])
            remedy = "Train on the generation prompt followed by the answer."
            if reasoned is not None and reasoned.text.startswith(served.text):
                remedy = "It does start an answer with reasoning_content, so train on those."
            message = (
                "The generation prompt does not start a plain answer as the template writes it, so "
                f"a model that is trained on one is served another start. {remedy}"
            )
            yield Result("template-prompt-differs", "warning", message, parting)
        elif not parting.is_prefix:
            message = (
                "The generation prompt starts the trained answer's text but not its tokens, since "
                "its end is cut another way when the answer follows. For training, encode the "
                "prompt and the answer apart."
            )
            yield Result("prefix-recut", "warning", message, parting)

    def _end(self) -> Iterator[Result]:
        if self._turns.trains_closer is not False:
            return
        closer = self._turns.closer
        message = (
            f"The chat template's {{% generation %}} leaves out {quoted(closer, 40)}, which ends "
            "an answer. With loss on the answers alone, the model never learns to stop. Move "
            "{% endgeneration %} to after that token."
        )
        text = self._template.try_write([_QUESTION, _ANSWER, _FOLLOW_UP]) or ""
        found = regex.search(rf"{_ANSWER['content']}.*?({regex.escape(closer)})", text, regex.S)
        example = [Marked(text, [(*found.span(1), "not trained")])] if found else None
        yield Result("template-end-not-trained", "warning", message, example)

    def _tokens(self) -> Iterator[Result]:
        # Writing a chat also finds the tokens that a template puts together from a role's name.
        written = self._template.try_write([_QUESTION, _ANSWER], add_generation_prompt=True)
        for form, level, remedy in _TOKEN_FORMS:
            pieces = dict.fromkeys(form.findall(f"{self._template.source} {written}"))
            if found := [one for one in pieces if not self._is_token(one)]:
                message = (
                    f"The chat template writes {listing([quoted(one, 40) for one in found])}, "
                    f"which the vocabulary does not have as one token. {remedy}"
                )
                yield Result("template-token-missing", level, message, found[0])
                return

    def _is_token(self, piece: str) -> bool:
        with suppress(ValueError):
            ids = self._backend.encode_ids([piece], split_special_tokens=False).ids.tolist()
            return any(self._backend.entry(one).bytes.strip() == piece.encode() for one in ids)
        return False


def _start_of(message: Mapping[str, Any], chat: Placement) -> int:
    """Return the first token of the chat's last message."""
    return int(chat.coverage.first[chat.text.rindex(message["content"])])
