"""Find the classic mistakes of a training batch, and say how to mend each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tokenseam._base.arrays import Ints, as_ints, leading, trailing
from tokenseam._base.findings import Finding, Level
from tokenseam._base.wording import count, listing, quoted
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
_MOST_NAMED_RUNS = 12
_MOST_QUOTED_TOKENS = 5
_NO_TOKENS = as_ints([])


@dataclass(frozen=True)
class Mistake:
    """A finding, and where it is.

    Attributes:
        finding: What to tell the user.
        rows: The rows that it is about.
        find_tokens: Returns the indices of the tokens to mark in one of those rows.
    """

    finding: Finding
    rows: Sequence[BatchRow] = ()
    find_tokens: Callable[[BatchRow], Ints] = field(default=lambda row: _NO_TOKENS)


def find_mistakes(rows: Sequence[BatchRow], backend: Backend) -> list[Mistake]:
    """Check every row. What spoils training most comes first."""
    checks = _Checks(rows, backend)
    return [
        *checks.labels(),
        *checks.nothing_trained(),
        *checks.end_tokens(),
        *checks.padding_trained(),
        *checks.double_start(),
        *checks.no_separator(),
        *checks.not_canonical(),
    ]


def name_rows(rows: Sequence[BatchRow]) -> str:
    """Write `row 3`, or `rows 0 to 5, 7 and 9`."""
    numbers = np.unique([row.number for row in rows])
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    names: list[str] = []
    for run in runs[:_MOST_NAMED_RUNS]:
        names += [f"{run[0]} to {run[-1]}"] if len(run) > 4 else map(str, run)
    if more := sum(map(len, runs[_MOST_NAMED_RUNS:])):
        names.append(f"{more:,} more")
    *others, last = names
    noun = "row" if len(numbers) == 1 else "rows"
    return f"{noun} {', '.join(others)} and {last}" if others else f"{noun} {last}"


def _in_rows(code: str, level: Level, rows: Sequence[BatchRow], message: str) -> Iterator[Mistake]:
    if rows:
        yield Mistake(Finding(code, level, f"In {name_rows(rows)}, {message}"), rows)


def _at_tokens(code: str, places: Mapping[BatchRow, Ints], message: str) -> Mistake:
    finding = Finding(code, "warning", f"In {name_rows(list(places))}, {message}")
    return Mistake(finding, list(places), places.__getitem__)


def _places(rows: Sequence[BatchRow], find: Callable[[BatchRow], Ints]) -> dict[BatchRow, Ints]:
    return {row: tokens for row in rows if len(tokens := find(row))}


class _Checks:
    def __init__(self, rows: Sequence[BatchRow], backend: Backend) -> None:
        self._rows, self._backend = rows, backend
        self._labelled = [row for row in rows if row.labels is not None]
        self._task, self._label_key = rows[0].task, rows[0].label_key
        usual = [one for one in map(backend.engine.id_of, _USUAL_END_PIECES) if one is not None]
        special = [one for one in usual if backend.entry(one).kind == "special"]
        self._end_ids = [*backend.end_ids(), *special]

    def labels(self) -> Iterator[Mistake]:
        rows = self._labelled
        if self._task is None:
            message = (
                "The batch has no labels, so it does not say what is trained on. Pass what the "
                "collator returns."
            )
            yield Mistake(Finding("no-labels", "info", message))
        if self._task == "causal":
            message = (
                "each label is already the id of the next token. A transformers model shifts the "
                "labels itself, so it would learn to predict two tokens ahead. Make the labels a "
                "copy of input_ids, unless your own loss does not shift them."
            )
            shifted = find_shifted(rows)
            yield from _in_rows("labels-shifted", "error", shifted, message)
            if places := _places([row for row in rows if row not in shifted], _other_labels):
                message = (
                    "some labels are not the id of their own token. For a causal model, put both "
                    "prompt and answer in input_ids, and make the labels a copy with -100 where "
                    "nothing is to be learned. For another kind of model, name it with task=."
                )
                yield _at_tokens("labels-differ", places, message)
        if self._rows[0].is_task_assumed and not self._backend.template_ends()[1]:
            message = (
                "The labels are another text than the input, so they are drawn as a decoder's. A "
                "causal model cannot train on that: join prompt and answer in input_ids, and make "
                "the labels a copy with -100 on the prompt."
            )
            yield Mistake(Finding("labels-apart", "info", message))
        message = (
            "some labels are negative but not -100, and are drawn as masked. PyTorch's loss skips "
            "only -100, unless it is given another ignore_index."
        )
        strays = [row for row in rows if (row.targets[~row.has_label] != IGNORED).any()]
        yield from _in_rows("label-negative", "info", strays, message)

    def nothing_trained(self) -> Iterator[Mistake]:
        rows = [row for row in self._labelled if not row.counts.trained]
        is_whole_batch = len(rows) == len(self._labelled)
        if self._task == "masked":
            is_long = sum(row.counts.masked for row in rows) >= _FEWEST_SURELY_MASKED
            if not (is_whole_batch and (is_long or len(rows) > 1)):
                message = "masking chose no token. In a short row, that happens by chance."
                yield from _in_rows("none-chosen", "info", rows, message)
                return
        remedy = "If truncation cut the answer off, raise max_length or drop such rows."
        if self._label_key == "assistant_masks" and is_whole_batch:
            remedy = (
                "assistant_masks is all 0 unless the chat template wraps the assistant's turn in "
                f"{{% generation %}} and {{% endgeneration %}}. {remedy}"
            )
        elif self._task in ("masked", "token-classification"):
            remedy = "Check the code that sets the labels, or drop such rows."
        effect = " The loss of such a batch is NaN or 0." if is_whole_batch else ""
        message = f"no token is trained on.{effect} {remedy}"
        yield from _in_rows("nothing-trained", "error" if effect else "warning", rows, message)

    def end_tokens(self) -> Iterator[Mistake]:
        if self._task not in ("causal", "seq2seq") or not self._end_ids:
            return
        rows = [row for row in self._labelled if row.counts.trained]
        untrained = _places(rows, self._untrained_ends)
        if places := _places(list(untrained), lambda row: self._after_text(row, untrained[row])):
            row, tokens = next(iter(places.items()))
            end_id = int(row.ids[tokens[0]])
            remedy = "Give the end token of each answer its own id as its label."
            if self._label_key == "assistant_masks":
                remedy = "Move it inside the template's {% generation %} block."
            elif self._pads_with(end_id):
                remedy = (
                    "It is also the pad token, and the collator masks every pad token. Set "
                    "tokenizer.pad_token to another token, or mask by attention_mask and not by id."
                )
            message = (
                f"the end token {self._piece(end_id)} is there but is never trained on, so the "
                f"model will not learn to stop. {remedy}"
            )
            yield _at_tokens("end-never-trained", places, message)
        elif places := _places(list(untrained), lambda row: self._own_ends(row, untrained[row])):
            row, tokens = next(iter(places.items()))
            message = (
                f"the end token {self._piece(row.ids[tokens[0]])} is not trained on, but another "
                "end token before it is. Make sure that generation stops at that one."
            )
            yield from _in_rows("other-end-trained", "info", list(places), message)
        elif rows and not any(np.isin(row.targets, self._end_ids).any() for row in rows):
            end_id = self._end_ids[0]
            message = (
                f"No label is the end token {self._piece(end_id)}. If these rows are whole "
                "examples, end each with it, or the model will not learn to stop."
            )
            if self._pads_with(end_id):
                message += " It is also the pad token, so it may have been masked with the padding."
            yield Mistake(Finding("no-end-token", "info", message))

    def _untrained_ends(self, row: BatchRow) -> Ints:
        # The end of a prompt is rightly masked, and a start token can have the end token's id.
        could_end = np.logical_or.accumulate(row.is_trained) & ~row.opens_document
        never_trained = np.setdiff1d(self._end_ids, row.targets[could_end])
        return np.flatnonzero(np.isin(row.ids, never_trained) & could_end & ~row.is_padding)

    def _after_text(self, row: BatchRow, ends: Ints) -> Ints:
        """Leave out the ends that follow a trained end of a turn, where the model stops first."""
        spellings = self._backend.derived(Spellings)
        spellings.learn(row.ids.clip(min=0))
        trained = np.flatnonzero(row.is_trained & ~spellings.is_blank[row.ids.clip(min=0)])
        is_end = np.isin(row.ids[trained], self._end_ids) & ~row.opens_document[trained]
        follows_end = np.append(False, is_end)[np.searchsorted(trained, ends)]
        return np.extract(~follows_end, ends)

    def _own_ends(self, row: BatchRow, ends: Ints) -> Ints:
        """Keep the tokenizer's own end token, which is the one that `generate` stops at."""
        return ends[np.isin(row.ids[ends], self._backend.end_ids())]

    def _pads_with(self, token_id: int) -> bool:
        is_used = any((row.ids[row.is_padding] == token_id).any() for row in self._rows)
        return is_used or token_id == self._backend.pad_id

    def padding_trained(self) -> Iterator[Mistake]:
        rows = self._labelled
        if places := _places(rows, lambda row: np.flatnonzero(row.has_label & row.is_padding)):
            remedy = "Set labels[attention_mask == 0] = -100."
            if self._task == "seq2seq":
                remedy = "Pad the labels with -100, as DataCollatorForSeq2Seq does."
            elif all(self._is_unattended_end(row, found) for row, found in places.items()):
                remedy = (
                    "That is the end token of the text, so keep its label and put it inside "
                    "attention_mask. Make the mask from the lengths, and not from the ids."
                )
            tokens = count(sum(map(len, places.values())), "padding token")
            message = f"the loss counts {tokens}, so the model is trained on padding. {remedy}"
            yield _at_tokens("padding-trained", places, message)
        if self._task == "causal" and (places := _places(rows, self._unmasked_padding)):
            message = (
                "a run of pad tokens has labels and is inside the attention mask. Leave the "
                "padding to the collator, or keep the mask that came with it."
            )
            yield _at_tokens("padding-trained", places, message)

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

    def double_start(self) -> Iterator[Mistake]:
        start_ids = self._backend.start_ids()

        def second_starts(row: BatchRow) -> Ints:
            ids = row.text_ids
            is_start = np.isin(ids, start_ids) & ~row.is_padding
            is_second = is_start[1:] & is_start[:-1] & (ids[1:] == ids[:-1])
            # Where the start token also ends a text, it stands twice between any two texts.
            has_other_use = np.isin(ids[1:], self._end_ids)
            is_second &= (row.opens_document[:-1] | ~has_other_use) & ~row.opens_document[1:]
            # A longer run of a token that also pads is padding.
            if np.count_nonzero(ids[~row.is_padding][:3] == self._backend.pad_id) == 3:
                return _NO_TOKENS
            return np.flatnonzero(is_second) + 1

        if places := _places(self._rows, second_starts):
            row, tokens = next(iter(places.items()))
            message = (
                f"the start token {self._piece(row.text_ids[tokens[0]])} is there "
                "twice; models expect it once. If the text already holds it, as a chat template's "
                "does, encode with add_special_tokens=False."
            )
            yield _at_tokens("double-start", places, message)

    def no_separator(self) -> Iterator[Mistake]:
        def bare_ends(row: BatchRow) -> Ints:
            return as_ints(
                [
                    before[-1]
                    for before, after in pairwise(row.documents)
                    if not self._meets_special(row.ids[before[::-1]])
                    and not self._meets_special(row.ids[after])
                ]
            )

        if places := _places([row for row in self._rows if row.breaks], bare_ends):
            ends = self._end_ids
            token = f"the end token {self._piece(ends[0])}" if ends else "an end token"
            message = (
                "packed documents follow each other with no token between them, so the model does "
                f"not learn where a text ends. Append {token} to each document before packing."
            )
            yield _at_tokens("no-separator", places, message)

    def _meets_special(self, ids: Ints) -> bool:
        """Tell whether the first token that is not whitespace is a special one."""
        entries = (self._backend.entry(int(token_id)) for token_id in ids)
        return next((one.kind == "special" for one in entries if not one.bytes.isspace()), False)

    def not_canonical(self) -> Iterator[Mistake]:
        # The words of a tagged text are encoded apart on purpose, and so are sampled tokens.
        if self._task == "token-classification" or self._backend.engine.randomness():
            return
        reencoding = Reencoding(self._backend)
        firsts = reencoding.first_differences(self._rows)
        if not firsts:
            return
        row, (start, stop, expected) = next(iter(firsts.items()))
        given = row.text_ids[start:stop].tolist()
        message = (
            f"In {name_rows(list(firsts))}, the ids are not what their text encodes to, so the "
            f"model trains on tokens that a prompt never gives it. At token {start} of row "
            f"{row.number}, {self._pieces(given)} would be {self._pieces(expected)}. Encode the "
            "whole text in one call, or move the space at the end of a prompt to its answer."
        )

        def find_tokens(row: BatchRow) -> Ints:
            places = reencoding.differences(row)
            return as_ints([index for one in places for index in range(one.start, one.stop)])

        yield Mistake(Finding("not-canonical", "warning", message), list(firsts), find_tokens)

    def _piece(self, token_id: int) -> str:
        return quoted(self._backend.entry(int(token_id)).piece, 40)

    def _pieces(self, ids: Sequence[int]) -> str:
        return listing(list(map(self._piece, ids)), _MOST_QUOTED_TOKENS) or "left out"


def _other_labels(row: BatchRow) -> Ints:
    return np.flatnonzero(row.is_trained & ~row.opens_document & (row.targets != row.ids))
