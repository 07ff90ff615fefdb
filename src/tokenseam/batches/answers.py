"""Check that each answer is trained whole, with the token that closes it, and nothing else is."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Flags, Ints, leading
from tokenseam._base.findings import Level
from tokenseam._base.wording import escape_controls
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.turns import Turn, turns_of
from tokenseam.batches.batch import BatchRow, Mistake
from tokenseam.batches.canonical import Spellings

# For rows that follow no known template, and for a tokenizer that names no end token.
_USUAL_END_PIECES = (
    *("<|im_end|>", "<|eot_id|>", "<end_of_turn>", "<|end|>", "<|return|>"),
    *("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>"),
    *("<|eom_id|>", "<|call|>"),  # These end a call of a tool.
)
_CLOSING_TAG = re.compile(r"[<\[]/\w+[>\]]$")
_NEVER_STOPS = "so the model does not learn to stop there."
_OTHERS_STOP = "though other answers of the row train theirs."
_COUNT_THE_PROMPT = (
    "If the labels are made from the length of the prompt, count it in the tokens of the whole "
    "chat, before any padding."
)


class _Message(NamedTuple):
    """The indices of its tokens in the row, whitespace left out."""

    content: Ints
    closer: Ints
    role: str = "assistant"

    @classmethod
    def of(cls, turn: Turn, document: Ints) -> "_Message":
        content, closer = (document[one.start : one.stop] for one in (turn.content, turn.closer))
        return cls(content, closer, turn.role)


class AnswerChecks:
    """The checks of one batch.

    Attributes:
        end_ids: The tokens that may end a text, the tokenizer's own first.
        end_name: What a remedy calls the first of them.
    """

    def __init__(self, rows: Sequence[BatchRow], backend: Backend) -> None:
        self._backend, self._turns = backend, turns_of(backend)
        self._choose_pad_token = cache(partial(_choose_pad_token, backend))
        self._spellings = backend.derived(Spellings)
        usual = [*map(backend.special_pieces.get, (self._turns.closer, *_USUAL_END_PIECES))]
        self.end_ids = [*backend.end_ids(), *(one for one in usual if one is not None)]
        self.end_name = name_token(backend, self.end_ids[0]) if self.end_ids else "an end token"
        self._closer_name = escape_controls(self._turns.closer) or self.end_name
        self._trains_end = any(np.isin(row.targets, self.end_ids).any() for row in rows)
        padded = np.concatenate([row.ids[row.is_padding][:1] for row in rows]).tolist()
        self._pad_id = padded[0] if padded else backend.pad_id
        self._trains_pad = any((row.targets == self._pad_id).any() for row in rows)
        # A mask that is made from the ids has the pad token nowhere, and has holes or no full row.
        self._hides_ends = (
            self._pad_id in ([*backend.end_ids(), usual[0]] if backend.end_ids() else self.end_ids)
            and not any((row.ids[~row.is_padding] == self._pad_id).any() for row in rows)
            and (len(padded) == len(rows) or any(np.diff(row.is_padding).sum() > 2 for row in rows))
        )

    def hidden_ends(self, row: BatchRow) -> Flags:
        """Mark the end tokens that were taken for padding because they also pad."""
        if not self._hides_ends:
            return np.zeros(len(row.ids), bool)
        is_text = ~row.is_padding & ~np.isin(row.ids, self.end_ids)
        flags: Flags = row.is_padding & np.append(False, is_text)[:-1]
        return flags

    def check(self, row: BatchRow) -> Iterator[Mistake]:
        if row.task not in ("causal", "seq2seq") or not row.counts.trained:
            return
        mistakes = list(self._check_documents(row)) if row.task == "causal" else []
        yield from mistakes
        is_judged = mistakes or self._trains_end or self._turns.find(row.ids.clip(min=0))
        if not self.end_ids or is_judged:
            return
        message = f"no label is the end token {self.end_name}"
        # Whisper's tokenizer ends every text with the token that it pads with.
        if row.side == "decoder" and self._backend.pad_id in self._backend.template_ends()[1]:
            message += f", {_NEVER_STOPS} It also pads, so mask the labels by their attention mask."
            yield Mistake(row, "end-never-trained", message)
        else:
            message += ". End each whole example with it, or the model will not learn to stop."
            yield Mistake(row, "no-end-token", message, level="info")

    def _check_documents(self, row: BatchRow) -> Iterator[Mistake]:
        is_own = ~row.is_padding | self.hidden_ends(row)
        own = np.flatnonzero(is_own & ~self._spellings.blanks(row.ids))
        answers: list[_Message] = []
        for document in np.split(own, np.searchsorted(own, row.breaks)) if row.breaks else [own]:
            yield from self._other_end(row, document[~row.is_padding[document]][-2:])
            if not (turns := self._turns.find(row.ids[document])):
                answers += self._trained_stretches(row, document)
                continue
            chat = [_Message.of(turn, document) for turn in turns]
            trained, mistakes = [*self._trained_answers(row, chat)], [*self._check_roles(row, chat)]
            answers += trained
            yield from mistakes
            if not (trained or mistakes):
                yield from self._check_untrained(row, document, turns)
        trains_closer = any(len(one.closer) and row.has_label[one.closer].all() for one in answers)
        for answer in answers:
            yield from self._check_answer(row, answer, trains_closer)

    def _text(self, row: BatchRow, *parts: Ints) -> Ints:
        """Leave out special tokens, such as a picture's, which a sound batch may mask anywhere."""
        tokens: Ints = np.concatenate([np.zeros(0, np.int64), *parts])
        return tokens.compress(~self._spellings.is_special[row.ids[tokens]])

    def _check_roles(self, row: BatchRow, chat: Sequence[_Message]) -> Iterator[Mistake]:
        def text_of(role: str) -> Ints:
            return self._text(row, *(one.content for one in chat if one.role == role))

        asked, answered = text_of("user"), text_of("assistant")
        if not len(answered) or (row.is_trained[asked].all() and row.is_trained[answered].any()):
            return  # The loss may be on the whole chat.
        for role, tokens in (("user", asked), ("tool", text_of("tool"))):
            if len(trained := tokens[row.is_trained[tokens]]):
                message = (
                    f"a {role}'s turn is trained while other turns are masked, so the model learns "
                    f"to write as the {role}. Give labels to the assistant's turns alone."
                )
                yield Mistake(row, "wrong-role-trained", message, trained)

    def _check_untrained(
        self, row: BatchRow, document: Ints, turns: Sequence[Turn]
    ) -> Iterator[Mistake]:
        answers = [one for one in turns if one.role == "assistant" and (one.content or one.closer)]
        if not answers:
            yield self._cut(row, int(document[-1]))
        # A row that is cut from a stream of chats may start with the rest of a trained answer.
        elif not row.is_trained[self._text(row, document[: turns[0].start])].any():
            message = (
                "no answer of a chat is trained on. If truncation cut the last one off, raise "
                f"max_length or drop such rows. {_COUNT_THE_PROMPT}"
            )
            yield Mistake(row, "nothing-trained", message, document[answers[-1].content])

    def _trained_answers(self, row: BatchRow, chat: Sequence[_Message]) -> Iterator[_Message]:
        answers = [one for one in chat if one.role == "assistant"]
        trained = [one for one in answers if row.is_trained[one.content].any()]
        # Labels that start late can miss all of a short answer but its closer.
        for answer in trained or [one for one in answers[-1:] if row.is_trained[one.closer].any()]:
            content, closer, _ = answer
            # `generate` stops at the tokenizer's own end token, whatever the template writes.
            if not len(closer) and row.ids[content[-1]] in self._backend.end_ids():
                yield _Message(content[:-1], content[-1:])
            # In a template of plain text, the next turn's opener is all that ends an answer.
            elif len(closer) or self._turns.closer or answer is chat[-1]:
                yield answer

    def _trained_stretches(self, row: BatchRow, document: Ints) -> Iterator[_Message]:
        """Where no turn is known, take a run of labels that a special token follows for one."""
        edges = np.flatnonzero(np.diff(row.is_trained[document], prepend=False, append=False))
        ids, is_special = row.ids[document], self._spellings.is_special[row.ids[document]]
        starts, stops = edges[::2].tolist(), edges[1::2].tolist()
        for start, stop, following in zip(starts, stops, [*starts[1:], len(ids)], strict=False):
            is_followed = stop < len(ids) and is_special[stop]
            if ids[stop - 1] in self.end_ids:
                if stop - start > 1:
                    yield _Message(document[start : stop - 1], document[stop - 1 : stop])
            elif is_followed and (
                ids[stop] in self.end_ids
                or not (is_special[stop - 1] or is_special[stop:following].all())
            ):
                yield _Message(document[start:stop], document[stop : stop + 1])
            elif stop == len(ids) and not (is_special[-1] or is_special[1:start].all()):
                yield _Message(document[start:], document[:0])  # It follows a masked prompt.

    def _check_answer(
        self, row: BatchRow, answer: _Message, others_stop: bool
    ) -> Iterator[Mistake]:
        content, closer, _ = answer
        text = self._text(row, content[self._count_masked_thought(row, content) :])
        is_trained = row.is_trained[text]
        if len(text) and not (is_trained[0] and is_trained[-1]):
            message = f"the labels start late or end early in an answer. {_COUNT_THE_PROMPT}"
            yield Mistake(row, "answer-partly-trained", message, text[~is_trained])
        if not len(closer) and row.ids[content[-1]] in self.end_ids:
            message = (
                f"an answer ends with {name_token(self._backend, row.ids[content[-1]])}, which is "
                f"not how the chat template closes it. End each answer with {self._closer_name}."
            )
            yield Mistake(row, "end-never-trained", message, content[-1:])
        elif not len(closer):
            yield self._cut(row, int(content[-1]))
        elif len(masked := closer[~row.has_label[closer]]):
            name = "".join(name_token(self._backend, one) for one in row.ids[closer])
            effect = _OTHERS_STOP if others_stop else _NEVER_STOPS
            message = f"{name} closes a trained answer but is not trained itself, {effect} "
            message += self._remedy(row, int(closer[-1]))
            level: Level = "info" if others_stop else "warning"
            yield Mistake(row, "end-never-trained", message, masked, level)

    def _count_masked_thought(self, row: BatchRow, content: Ints) -> int:
        """Some templates leave the reasoning out of the loss, up to a tag such as `</think>`."""
        masked = row.ids[content[leading(~row.is_trained[content])]].tolist()
        spelled = "".join(self._backend.entry(token_id).piece for token_id in masked)
        return len(masked) if _CLOSING_TAG.search(spelled) else 0

    def _cut(self, row: BatchRow, last: int) -> Mistake:
        message = (
            f"an answer is cut off or has no end token, {_NEVER_STOPS} If it was truncated, raise "
            f"max_length or drop such rows. If not, end each answer with {self._closer_name}."
        )
        return Mistake(row, "answer-cut", message, [last])

    def _other_end(self, row: BatchRow, last: Ints) -> Iterator[Mistake]:
        """Say so if a document's last two tokens are ends, and only the first is trained."""
        ids, own_ids = row.ids[last].tolist(), self._backend.end_ids()
        if row.is_trained[last].tolist() != [True, False] or ids[0] in own_ids:
            return
        if ids[0] in self.end_ids and ids[1] in own_ids:
            message = (
                f"the end token {name_token(self._backend, ids[1])} is not trained on, but another "
                "end token before it is. Make sure that generation stops at that one."
            )
            yield Mistake(row, "other-end-trained", message, level="info")

    def _remedy(self, row: BatchRow, closer: int) -> str:
        if row.is_padding[closer]:
            return (
                "It is outside attention_mask, as when that is made by comparing the ids with the "
                "pad token. End each answer with it, and make mask and labels from the lengths."
            )
        if row.label_key == "assistant_masks" or self._turns.trains_closer is False:
            return "Move it inside the template's {% generation %} block, and tokenize again."
        if row.ids[closer] != self._pad_id or self._trains_pad:
            return "Give it its own id as its label."
        return (
            "It is also the pad token, which many collators mask wherever it stands. "
            f"{self._choose_pad_token()} Then build the labels again from the ids."
        )


def _choose_pad_token(backend: Backend) -> str:
    """Say how to set a pad token that no text of this model holds."""
    chat_format = backend.settings.chat_format
    written = "".join(chat_format.sources.values()) if chat_format else ""
    taken = {backend.pad_id, *backend.start_ids(), *backend.end_ids()}
    free = {
        piece: token_id
        for piece, token_id in backend.special_pieces.items()
        if token_id not in taken and piece not in written
    }
    spare = [
        piece for word in ("pad", "unused", "reserved") for piece in free if word in piece.lower()
    ]
    spare += [piece for piece in free if free[piece] == backend.settings.special_ids.get("unk")]
    if spare:
        return f"Set tokenizer.pad_token = {spare[0]!r}."
    return (
        "Add one with tokenizer.add_special_tokens({'pad_token': '<|pad|>'}), and call "
        "model.resize_token_embeddings(len(tokenizer))."
    )


def name_token(backend: Backend, token_id: int) -> str:
    """Name a special token. Unlike a quotation, this is kept where its row is not drawn."""
    return escape_controls(backend.entry(int(token_id)).piece)
