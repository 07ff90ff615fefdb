"""Find the classic mistakes of a training batch, and say how to mend each."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from tokenseam._base.arrays import Ints, leading, trailing
from tokenseam._base.wording import listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.turns import turns_of
from tokenseam.batches.answers import AnswerChecks, name_token
from tokenseam.batches.batch import IGNORED, BatchRow, Mistake, find_shifted, is_for_causal_model
from tokenseam.batches.canonical import Reencoding

# Masking chooses 15% of the tokens, so it misses all of this many less than once in 10,000 times.
_FEWEST_SURELY_MASKED = 60
_MOST_QUOTED_TOKENS = 5


def find_mistakes(rows: Sequence[BatchRow], backend: Backend) -> Iterator[Mistake]:
    """Check every row of one batch."""
    answers, shifted = AnswerChecks(rows, backend), set(find_shifted(rows))
    checks = _Checks(rows, backend, answers)
    for row in rows:
        mistakes = list(checks.labels(row, row in shifted))
        # Labels that are not the text's own say nothing about its turns.
        is_readable = all(one.level == "info" for one in mistakes)
        yield from mistakes
        yield from answers.check(row) if is_readable else ()
    yield from checks.nothing_trained()
    for check in (checks.padding, checks.double_start, checks.no_separator):
        for row in rows:
            yield from check(row)
    yield from checks.not_canonical()


class _Checks:
    def __init__(self, rows: Sequence[BatchRow], backend: Backend, answers: AnswerChecks) -> None:
        self._rows, self._backend, self._answers = rows, backend, answers

    def labels(self, row: BatchRow, is_shifted: bool) -> Iterator[Mistake]:
        others = np.flatnonzero(row.is_trained & ~row.opens_document & (row.targets != row.ids))
        if row.task is None:
            message = (
                "no label says what is trained on. Pass what the collator returns, with "
                'task="preference" if it is a reward model\'s.'
            )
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
        elif row.is_task_assumed and is_for_causal_model(self._backend):
            message = (
                "the labels are another text than the input, so they are drawn as a decoder's. A "
                "causal model cannot train on that: join prompt and answer in input_ids, and make "
                'the labels a copy with -100 on the prompt. For a decoder, pass task="seq2seq".'
            )
            yield Mistake(row, "labels-apart", message)
        if (row.targets[~row.has_label] != IGNORED).any():
            message = (
                "some labels are negative but not -100, and are drawn as masked. PyTorch's loss "
                "skips only -100, unless it is given another ignore_index."
            )
            yield Mistake(row, "label-negative", message, level="info")

    def nothing_trained(self) -> Iterator[Mistake]:
        rows = [row for row in self._rows if row.labels is not None and not row.counts.trained]
        is_whole_batch = not any(row.counts.trained for row in self._rows)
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
            elif row.task not in ("causal", "seq2seq"):
                remedy = "Check the code that sets the labels, or drop such rows."
            effect = " The loss of such a batch is NaN or 0." if is_whole_batch else ""
            message = f"no token is trained on.{effect} {remedy}"
            yield Mistake(row, "nothing-trained", message, level="error" if effect else "warning")

    def padding(self, row: BatchRow) -> Iterator[Mistake]:
        if len(labelled := np.flatnonzero(row.has_label & row.is_padding)):
            remedy = "Set labels[attention_mask == 0] = -100."
            if row.task == "seq2seq":
                remedy = "Pad the labels with -100, as DataCollatorForSeq2Seq does."
            elif (row.has_label & self._answers.hidden_ends(row)).any():
                remedy = (
                    "The end token of the text is among it, so keep its label. First make "
                    f"attention_mask from the lengths, and not from the ids. {remedy}"
                )
            message = f"padding has labels, so the model is trained on it. {remedy}"
            yield Mistake(row, "padding-trained", message, labelled)
        if row.task == "causal" and len(attended := self._unmasked_padding(row)):
            message = (
                "a run of pad tokens has labels and is inside the attention mask. Leave the "
                "padding to the collator, or keep the mask that came with it."
            )
            yield Mistake(row, "padding-trained", message, attended)

    def _unmasked_padding(self, row: BatchRow) -> Ints:
        own = np.flatnonzero(~row.is_padding)
        is_pad = row.ids[own] == self._backend.pad_id
        before, after = own[leading(is_pad)], own[trailing(is_pad)]
        # Where the pad token also ends a text, a template and its user may each have added one.
        if self._backend.pad_id in self._answers.end_ids:
            before, after = before[:-2], after[2:]
        run = np.union1d(before, after)
        return run[row.has_label[run]]

    def double_start(self, row: BatchRow) -> Iterator[Mistake]:
        ids = row.text_ids
        is_own, opens = ~row.is_padding, row.opens_document
        is_repeat = (ids[1:] == ids[:-1]) & is_own[1:] & is_own[:-1] & ~opens[1:]
        is_repeat &= np.isin(ids[1:], self._backend.start_ids())
        # Where the start token also ends a text, it stands twice between any two texts.
        is_repeat &= opens[:-1] | ~np.isin(ids[1:], self._answers.end_ids)
        seconds = (np.flatnonzero(is_repeat) + 1).tolist()
        # A longer run of a token that also pads is padding.
        if seconds and np.count_nonzero(ids[is_own][:3] == self._backend.pad_id) < 3:
            message = (
                f"the start token {name_token(self._backend, ids[seconds[0]])} is there twice; "
                "models expect it once. If the text already holds it, as a chat template's does, "
                "encode with add_special_tokens=False."
            )
            yield Mistake(row, "double-start", message, seconds)

    def no_separator(self, row: BatchRow) -> Iterator[Mistake]:
        for before, after in pairwise(row.documents):
            is_parted = any(map(self._meets_special, (row.ids[before[::-1]], row.ids[after])))
            # A chat's end is judged by its template, whose tags need not be special tokens.
            if not (is_parted or turns_of(self._backend).find(row.ids[before])):
                message = (
                    "packed documents follow each other with no token between them, so the model "
                    f"does not learn where a text ends. Append {self._answers.end_name} to each "
                    "before packing."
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

    def _pieces(self, ids: Sequence[int]) -> str:
        pieces = [quoted(self._backend.entry(token_id).piece, 40) for token_id in ids]
        return listing(pieces, _MOST_QUOTED_TOKENS) or "left out"
