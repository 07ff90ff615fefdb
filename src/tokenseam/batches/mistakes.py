"""Find the classic mistakes of a training batch, and say how to mend each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from tokenseam._base.arrays import Ints, leading, trailing
from tokenseam._base.findings import Level
from tokenseam._base.wording import escape_controls, listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.batches.batch import IGNORED, BatchRow, find_shifted
from tokenseam.batches.canonical import Reencoding
from tokenseam.batches.spellings import Spellings

# A chat model may end its turn with a token that the tokenizer does not name as its end token.
_USUAL_END_PIECES = (
    *("<|im_end|>", "<|eot_id|>", "<end_of_turn>", "<|end|>", "<|return|>"),
    *("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>"),
    *("<|eom_id|>", "<|call|>"),  # These end a call of a tool.
)
# Masking chooses 15% of the tokens, so it misses all of this many less than once in 10,000 times.
_FEWEST_SURELY_MASKED = 60
_MOST_QUOTED_TOKENS = 5


class Mistake(NamedTuple):
    """What is wrong in one row. Those with the same code, level and message become one finding.

    Attributes:
        message: It goes on from "In row 3, ".
        tokens: The indices of the tokens to outline. They are read once, if the row is drawn.
        example: A sentence to add if this is the finding's first row.
    """

    row: BatchRow
    code: str
    message: str
    tokens: Iterable[int] = ()
    level: Level = "warning"
    example: str = ""


def find_mistakes(rows: Sequence[BatchRow], backend: Backend) -> Iterator[Mistake]:
    """Check every row of one batch. What spoils training most comes first."""
    checks, shifted = _Checks(rows, backend), set(find_shifted(rows))
    for row in rows:
        yield from checks.labels(row, row in shifted)
    yield from checks.nothing_trained()
    yield from checks.no_end_token()
    for check in (checks.end_token, checks.padding, checks.double_start, checks.no_separator):
        for row in rows:
            yield from check(row)
    yield from checks.not_canonical()


class _Checks:
    def __init__(self, rows: Sequence[BatchRow], backend: Backend) -> None:
        self._rows, self._backend = rows, backend
        self._labelled = [row for row in rows if row.labels is not None]
        usual = [one for one in map(backend.engine.id_of, _USUAL_END_PIECES) if one is not None]
        special = [one for one in usual if backend.entry(one).kind == "special"]
        self._end_ids = [*backend.end_ids(), *special]

    def labels(self, row: BatchRow, is_shifted: bool) -> Iterator[Mistake]:
        others = np.flatnonzero(row.is_trained & ~row.opens_document & (row.targets != row.ids))
        if row.task is None:
            message = "no label says what is trained on. Pass what the collator returns."
            yield Mistake(row, "no-labels", message, level="info")
        elif row.task == "causal" and is_shifted:
            message = (
                "each label is already the id of the next token. A transformers model shifts the "
                "labels itself, so it would learn to predict two tokens ahead. Make the labels a "
                "copy of input_ids, unless your own loss does not shift them."
            )
            yield Mistake(row, "labels-shifted", message, level="error")
        elif row.task == "causal" and len(others):
            message = (
                "some labels are not the id of their own token. For a causal model, put both "
                "prompt and answer in input_ids, and make the labels a copy with -100 where "
                "nothing is to be learned. For another kind of model, name it with task=."
            )
            yield Mistake(row, "labels-differ", message, others)
        elif row.is_task_assumed and not self._backend.template_ends()[1]:
            message = (
                "the labels are another text than the input, so they are drawn as a decoder's. A "
                "causal model cannot train on that: join prompt and answer in input_ids, and make "
                "the labels a copy with -100 on the prompt."
            )
            yield Mistake(row, "labels-apart", message, level="info")
        if (row.targets[~row.has_label] != IGNORED).any():
            message = (
                "some labels are negative but not -100, and are drawn as masked. PyTorch's loss "
                "skips only -100, unless it is given another ignore_index."
            )
            yield Mistake(row, "label-negative", message, level="info")

    def nothing_trained(self) -> Iterator[Mistake]:
        rows = [row for row in self._labelled if not row.counts.trained]
        is_whole_batch = len(rows) == len(self._labelled)
        is_sure = len(rows) > 1 or sum(row.counts.masked for row in rows) >= _FEWEST_SURELY_MASKED
        for row in rows:
            if row.task == "masked" and not (is_whole_batch and is_sure):
                message = "masking chose no token. In a short row, that happens by chance."
                yield Mistake(row, "none-chosen", message, level="info")
                continue
            remedy = "If truncation cut the answer off, raise max_length or drop such rows."
            if row.label_key == "assistant_masks" and is_whole_batch:
                remedy = (
                    "assistant_masks is all 0 unless the chat template wraps the assistant's turn "
                    f"in {{% generation %}} and {{% endgeneration %}}. {remedy}"
                )
            elif row.task in ("masked", "token-classification"):
                remedy = "Check the code that sets the labels, or drop such rows."
            effect = " The loss of such a batch is NaN or 0." if is_whole_batch else ""
            message = f"no token is trained on.{effect} {remedy}"
            yield Mistake(row, "nothing-trained", message, level="error" if effect else "warning")

    def no_end_token(self) -> Iterator[Mistake]:
        rows = [row for row in self._labelled if self._should_end(row)]
        if any(np.isin(row.targets, self._end_ids).any() for row in rows):
            return
        for row in rows:
            if not len(self._masked_ends(row)[0]):
                message = (
                    f"no label is the end token {self._name(self._end_ids[0])}. If these are whole "
                    "examples, end each with it, or the model will not learn to stop."
                )
                yield Mistake(row, "no-end-token", message, level="info")

    def _should_end(self, row: BatchRow) -> bool:
        return row.task in ("causal", "seq2seq") and bool(self._end_ids and row.counts.trained)

    def _masked_ends(self, row: BatchRow) -> tuple[Ints, Ints]:
        """Return the end tokens that follow a trained token and are never trained, and those."""
        ids = row.ids.clip(min=0)
        own = np.flatnonzero(~row.is_padding & ~self._backend.derived(Spellings).blanks(ids))
        before, after = own[:-1], own[1:]
        is_found = np.isin(ids[after], np.setdiff1d(self._end_ids, row.targets[1:]))
        is_found &= row.is_trained[before] & ~row.opens_document[after]
        return after[is_found], before[is_found]

    def end_token(self, row: BatchRow) -> Iterator[Mistake]:
        ends = zip(*self._masked_ends(row), strict=True) if self._should_end(row) else ()
        for end, before in ends:
            subject = f"the end token {self._name(row.ids[end])}"
            if row.ids[before] not in self._end_ids:
                remedy = "Give the end token of each answer its own id as its label."
                if row.label_key == "assistant_masks":
                    remedy = "Move it inside the template's {% generation %} block."
                elif row.ids[end] in (self._backend.pad_id, *row.ids[row.is_padding][:1]):
                    remedy = (
                        "It is also the pad token, and the collator masks every pad token. Set "
                        "tokenizer.pad_token to another token, or mask by attention_mask."
                    )
                message = f"{subject} is never trained on, so the model will not learn to stop."
                yield Mistake(row, "end-never-trained", f"{message} {remedy}", [end])
            elif row.ids[end] in self._backend.end_ids():  # `generate` stops at this one.
                message = (
                    f"{subject} is not trained on, but another end token before it is. Make sure "
                    "that generation stops at that one."
                )
                yield Mistake(row, "other-end-trained", message, level="info")

    def padding(self, row: BatchRow) -> Iterator[Mistake]:
        if len(labelled := np.flatnonzero(row.has_label & row.is_padding)):
            remedy = "Set labels[attention_mask == 0] = -100."
            if row.task == "seq2seq":
                remedy = "Pad the labels with -100, as DataCollatorForSeq2Seq does."
            elif self._is_unattended_end(row, labelled):
                remedy = (
                    "That is the end token of the text, so keep its label and put it inside "
                    "attention_mask. Make the mask from the lengths, and not from the ids."
                )
            message = f"padding has labels, so the model is trained on it. {remedy}"
            yield Mistake(row, "padding-trained", message, labelled)
        if row.task == "causal" and len(attended := self._unmasked_padding(row)):
            message = (
                "a run of pad tokens has labels and is inside the attention mask. Leave the "
                "padding to the collator, or keep the mask that came with it."
            )
            yield Mistake(row, "padding-trained", message, attended)

    def _is_unattended_end(self, row: BatchRow, labelled: Ints) -> bool:
        """Tell whether the only padding with a label is an end token that the text lacks."""
        first = int(labelled[0])
        follows_text = first > 0 and not row.is_padding[first - 1]
        is_ended = [token_id in self._end_ids for token_id in row.ids[first - 1 : first + 1]]
        return len(labelled) == 1 and follows_text and is_ended == [False, True]

    def _unmasked_padding(self, row: BatchRow) -> Ints:
        own = np.flatnonzero(~row.is_padding)
        is_pad = row.ids[own] == self._backend.pad_id
        before, after = own[leading(is_pad)], own[trailing(is_pad)]
        # Where the pad token also ends a text, a template and its user may each have added one.
        if self._backend.pad_id in self._end_ids:
            before, after = before[:-2], after[2:]
        run = np.union1d(before, after)
        return run[row.has_label[run]]

    def double_start(self, row: BatchRow) -> Iterator[Mistake]:
        ids = row.text_ids
        is_start = np.isin(ids, self._backend.start_ids()) & ~row.is_padding
        is_second = is_start[1:] & is_start[:-1] & (ids[1:] == ids[:-1])
        # Where the start token also ends a text, it stands twice between any two texts.
        has_other_use = np.isin(ids[1:], self._end_ids)
        is_second &= (row.opens_document[:-1] | ~has_other_use) & ~row.opens_document[1:]
        # A longer run of a token that also pads is padding.
        is_padded = np.count_nonzero(ids[~row.is_padding][:3] == self._backend.pad_id) == 3
        if len(seconds := np.flatnonzero(is_second) + 1) and not is_padded:
            message = (
                f"the start token {self._name(ids[seconds[0]])} is there twice; models expect it "
                "once. If the text already holds it, as a chat template's does, encode with "
                "add_special_tokens=False."
            )
            yield Mistake(row, "double-start", message, seconds)

    def no_separator(self, row: BatchRow) -> Iterator[Mistake]:
        for before, after in pairwise(row.documents):
            if not any(map(self._meets_special, (row.ids[before[::-1]], row.ids[after]))):
                token = self._name(self._end_ids[0]) if self._end_ids else "an end token"
                message = (
                    "packed documents follow each other with no token between them, so the model "
                    f"does not learn where a text ends. Append {token} to each before packing."
                )
                yield Mistake(row, "no-separator", message, before[-1:])

    def _meets_special(self, ids: Ints) -> bool:
        """Tell whether the first token that is not whitespace is a special one."""
        entries = (self._backend.entry(int(token_id)) for token_id in ids)
        return next((one.kind == "special" for one in entries if not one.bytes.isspace()), False)

    def not_canonical(self) -> Iterator[Mistake]:
        # The words of a tagged text are encoded apart on purpose, and so are sampled tokens.
        if self._rows[0].task == "token-classification" or self._backend.engine.randomness():
            return
        reencoding = Reencoding(self._backend)
        message = (
            "the ids are not what their text encodes to, so the model trains on tokens that a "
            "prompt never gives it. Encode the whole text in one call, or move the space at the "
            "end of a prompt to its answer."
        )
        for row, (tokens, expected) in reencoding.first_differences(self._rows).items():
            given = self._pieces(row.text_ids[tokens].tolist())
            example = f" At token {tokens[0]} of row {row.number}, {given} would be "
            example += f"{self._pieces(expected)}."
            all_tokens = chain.from_iterable(one.tokens for one in reencoding.differences(row))
            yield Mistake(row, "not-canonical", message, all_tokens, example=example)

    def _name(self, token_id: int) -> str:
        """Name a special token. Unlike a quotation, it is kept where its row is not drawn."""
        return escape_controls(self._backend.entry(int(token_id)).piece)

    def _pieces(self, ids: Sequence[int]) -> str:
        pieces = [quoted(self._backend.entry(token_id).piece, 40) for token_id in ids]
        return listing(pieces, _MOST_QUOTED_TOKENS) or "left out"
