"""Read what transformers' `generate` or a forward pass returns. torch is never imported."""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.arrays import Ints, leading, trailing
from tokenseam._base.checks import check_length, field_of
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.alignment.inputs.ids import check_decoding, find_padding, place_tokens, read_ids
from tokenseam.alignment.placement import Region, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import TokenInfo
from tokenseam.logprobs.predictions import Alternative, Prediction, ScoredText

HOW_TO_GENERATE = "Call generate with return_dict_in_generate=True and output_logits=True."
# Models round their vocabulary up for speed, by less than this.
_MOST_SPARE_IDS = 2_048
_FEWEST_TO_JUDGE = 4


def read_model_output(
    source: Any, backend: Backend, top: int
) -> tuple[list[ScoredText], list[Finding]]:
    """Return the rows, and what holds for all of them."""
    if (sequences := field_of(source, "sequences")) is not None:
        findings = _read_generation(source, output := _Output(sequences, backend, top))
    elif (ids := field_of(source, "input_ids")) is not None:
        findings = _read_forward_pass(source, output := _Output(ids, backend, top))
    else:
        raise ValueError(
            'The logits come without their ids. Pass {"input_ids": ids, "logits": output.logits}.'
        )
    return list(map(output.text, range(len(output.ids)))), [*output.check(), *findings]


class _Output:
    """Rows of ids, with what has been read of each token. The logits are never all copied.

    Attributes:
        backend: The tokenizer.
        ids: By row and then by token, as are the others.
        steps: What the model thought.
        is_prompt: Marks what the model was given.
        is_padding: Marks what is no part of the text.
    """

    def __init__(self, ids: Any, backend: Backend, top: int) -> None:
        check_length(prod(_shape(ids)), "ids")
        rows = [read_ids(row, backend) for row in (ids if len(_shape(ids)) > 1 else [ids])]
        if len(set(map(len, rows))) != 1 or not len(rows[0]):
            raise ValueError("The rows of ids must be equally long, and not empty. Pad them.")
        self.backend, self.ids, self._top = backend, np.array(rows), top
        self.steps = [[Prediction()] * len(row) for row in rows]
        self.is_prompt, self.is_padding = np.zeros((2, *self.ids.shape), bool)
        self._width = self._broken = 0

    def score(self, row: int, index: int, logits: Any) -> int | None:
        """Score a token, and return the id that the model favoured if that is another."""
        token_id = self.ids[row, index]
        values = _as_array(logits).astype(np.float64)
        self._width = len(values)
        if token_id >= len(values):
            raise ValueError(
                f"The id {token_id} has no logit: there are {len(values):,} for each token. Pass "
                "the logits of the whole vocabulary, from the model that goes with these ids."
            )
        highest = values.max()
        if not np.isfinite(highest):
            self._broken += 1
            return None
        logprobs = values - highest
        logprobs -= np.log(np.exp(logprobs).sum())
        rank = 1 + int(np.count_nonzero(logprobs > logprobs[token_id]))
        # Top-k sampling leaves most tokens impossible, and those have no order.
        best = np.flatnonzero(logprobs > -np.inf)
        if len(best) > self._top:
            best = np.argpartition(-logprobs, self._top)[: self._top]
        best = best[np.lexsort((best, -logprobs[best]))]
        alternatives = [
            Alternative(self._entry(one), float(logprobs[one])) for one in best.tolist()
        ]
        logprob = float(logprobs[token_id])
        self.steps[row][index] = Prediction(logprob, rank, logprob > -np.inf, alternatives)
        return int(values.argmax()) if rank > 1 else None

    def _entry(self, token_id: int) -> TokenInfo:
        try:
            return self.backend.entry(token_id)
        except ValueError:  # One of the model's spare ids.
            return TokenInfo(f"<id {token_id}>", b"", "special")

    def check(self) -> Iterator[Finding]:
        backend = self.backend
        if self._width and abs(self._width - backend.engine.vocab_size) > _MOST_SPARE_IDS:
            message = (
                f"The model scores {self._width:,} tokens, but the tokenizer has "
                f"{backend.engine.vocab_size:,}. If it is not the model's own, the text is wrong."
            )
            yield Finding("vocabulary-differs", "warning", message)
        if self._broken:
            message = (
                f"The logits are NaN or infinite at {count(self._broken, 'token')}, so those have "
                "no score. If the model ran in float16, try bfloat16 or float32."
            )
            yield Finding("logits-not-finite", "warning", message)

    def text(self, row: int) -> ScoredText:
        backend, is_padding = self.backend, self.is_padding[row]
        tokens = TokenTable.look_up(self.ids[row], backend)
        placement = place_tokens(tokens, backend, without_text=is_padding)
        for name, flags in ("prompt", self.is_prompt[row] & ~is_padding), ("padding", is_padding):
            placement = placement.with_region(name, Region("tokens", flags))
        findings = check_decoding(placement, backend)
        return ScoredText(placement.with_findings(*findings), self.steps[row])

    def find_padding(self, width: int, labels: Ints | None = None) -> None:
        """Mark it in the first columns as in a batch, but for a pad token that starts a decoder."""
        ids = self.ids[:, :width]
        # Told that nothing is trained, it does not take two pad tokens for a doubled start token.
        labels = np.full_like(ids, -100) if labels is None else labels
        self.is_padding[:, :width] = paddings = find_padding(list(ids), list(labels), self.backend)
        if all(leading(is_padding).sum() == 1 for is_padding in paddings):
            self.is_padding[:, 0] = False


def _read_generation(source: Any, output: _Output) -> list[Finding]:
    scores = field_of(source, "logits", "scores")
    if scores is None or not len(scores):
        raise ValueError(f"The output has neither logits nor scores. {HOW_TO_GENERATE}")
    first_shape, (rows, width) = _shape(scores[0]), output.ids.shape
    # Each token of a beam search was scored in the row of the beam that it was then part of.
    if (beams := field_of(source, "beam_indices")) is not None:
        origins = np.atleast_2d(_as_array(beams))
        origins = origins[:, : (origins >= 0).sum(axis=1).max()]
    else:
        origins = np.arange(rows).repeat(len(scores)).reshape(rows, -1)
    fits = len(first_shape) == 2 and len(origins) == rows and origins.shape[1] <= width
    if not fits or (beams is None and first_shape[0] != rows):
        raise ValueError(
            f"There are {count(len(scores), 'step')} of scores with the shape {first_shape}, which "
            f"does not fit {count(rows, 'sequence')} of {count(width, 'token')}. Pass the whole "
            "output of generate, and choose among its sequences with rows=."
        )
    start = width - origins.shape[1]
    output.is_prompt[:, :start], output.is_padding[:, start:] = True, origins < 0
    # A decoder starts from one token, and then a mask is that of its encoder.
    if start > 1 and (mask := _per_token(source, "attention_mask", (rows, start))) is not None:
        output.is_padding[:, :start] = mask == 0
    else:
        output.find_padding(start)
    for row, step in np.argwhere(origins >= 0).tolist():
        output.score(row, start + step, scores[step][int(origins[row, step])])
    if beams is None and rows > 1:
        _mark_finished(output, start)
    message = (
        "These probabilities come from scores, so they include any temperature, top-k, top-p and "
        "penalties. For the model's own, generate with output_logits=True."
    )
    is_processed = field_of(source, "logits") is None
    return [Finding("processed-scores", "info", message)] if is_processed else []


def _mark_finished(output: _Output, prompt_length: int) -> None:
    """Mark what `generate` appended to the rows that had stopped while others went on."""
    backend, width = output.backend, output.ids.shape[1]
    tails = [_find_tail(ids[prompt_length:], backend) + prompt_length for ids in output.ids]
    # The last row to stop has no padding.
    latest = [tail for tail in tails if tail >= width - 1]
    if not latest:
        return
    rows = list(zip(output.ids, output.steps, output.is_padding, tails, strict=True))
    ranks = [step.rank for _, steps, _, tail in rows for step in steps[prompt_length:tail]]
    is_greedy = len(ranks) >= _FEWEST_TO_JUDGE and set(ranks) == {1}
    for ids, steps, is_padding, tail in rows:
        if tail == width or latest == [tail]:
            continue
        token_id, step = int(ids[tail]), steps[tail]
        follows_end = tail > prompt_length and _is_end(ids[tail - 1], backend)
        is_only_pad = token_id == backend.pad_id and token_id not in backend.end_ids()
        # After a stop string, the first end token is padding too, as its rank may show.
        was_not_chosen = step.logprob == -np.inf or (is_greedy and step.rank > 1)
        also_pads = backend.pad_id in (None, token_id) or tail + 1 < width
        steps[tail] = step._replace(may_be_padding=also_pads and not is_greedy)
        start = tail if follows_end or is_only_pad or was_not_chosen else tail + 1
        is_padding[start:], steps[start:] = True, [Prediction()] * (width - start)


def _find_tail(generated: Ints, backend: Backend) -> int:
    """Return where the last run of equal tokens starts, if that could be padding."""
    start = len(generated) - int(trailing(generated == generated[-1]).sum())
    follows_end = start > 0 and _is_end(generated[start - 1], backend)
    is_special = backend.entry(int(generated[-1])).kind == "special"
    return start if follows_end or is_special else len(generated)


def _is_end(token_id: int, backend: Backend) -> bool:
    """A bare `tokenizer.json` does not say which of its special tokens ends a text."""
    if end_ids := backend.end_ids():
        return token_id in end_ids
    return backend.entry(int(token_id)).kind == "special"


def _read_forward_pass(source: Any, output: _Output) -> list[Finding]:
    logits, ids = field_of(source, "logits"), output.ids
    logits = [logits] if len(_shape(logits)) == 2 else logits
    if _shape(logits)[:-1] != ids.shape:
        raise ValueError(
            f"The logits have the shape {_shape(logits)}, and the ids {ids.shape}. Pass the logits "
            "of a causal model as it returns them: one row for each id, not shifted or cut."
        )
    mask, labels, positions = (
        _per_token(source, key, ids.shape) for key in ("attention_mask", "labels", "position_ids")
    )
    if labels is not None and np.array_equal(labels, ids):
        labels = None  # A copy of the ids does not say where the text ends.
    if mask is None:
        output.find_padding(ids.shape[1], labels)
    else:
        output.is_padding = mask == 0
    output.is_prompt[:, 0], output.is_prompt[:, 1:] = True, output.is_padding[:, :-1]
    if positions is not None:
        output.is_prompt[:, 1:] |= np.diff(positions) <= 0
    if labels is not None:
        output.is_prompt |= labels < 0
    is_scored = ~output.is_prompt & ~output.is_padding
    if labels is not None and (labels != ids)[is_scored].any():
        raise ValueError(
            "The labels are not the input ids, as a causal model's are. Leave them out. For an "
            "encoder-decoder model, pass the decoder's input ids as input_ids."
        )
    if mask is None and labels is None:
        # Padding that starts with an end token may have taken in the text's own.
        for row, last in np.argwhere(output.is_padding[:, 1:] > output.is_padding[:, :-1]).tolist():
            own, padding = (_is_end(one, output.backend) for one in ids[row, last : last + 2])
            output.steps[row][last + 1] = Prediction(may_be_padding=padding and not own)
    repeats = [
        output.score(row, index, logits[row][index - 1]) == ids[row, index - 1]
        for row, index in np.argwhere(is_scored).tolist()
    ]
    # A masked model's favourite at each place is the token that stands there.
    if len(repeats) < _FEWEST_TO_JUDGE or np.mean(repeats) <= 0.5:
        return []
    sign = "Most rows of logits favour their own token and not the next"
    if all(output.backend.template_ends()):  # As [CLS] and [SEP] are put around a text.
        raise ValueError(
            f"{sign}, as a masked language model's do. Those give no probability for a next "
            "token. Pass the logits of a causal model, such as AutoModelForCausalLM loads."
        )
    message = f"{sign}. An untrained model's do that. If they were shifted, pass them whole."
    return [Finding("logits-not-ahead", "warning", message)]


def _per_token(source: Any, key: str, shape: tuple[int, ...]) -> NDArray[Any] | None:
    if (values := field_of(source, key)) is None:
        return None
    try:
        return np.broadcast_to(_as_array(values), shape)
    except ValueError:
        raise ValueError(
            f"{key} has the shape {_shape(values)}, and the input ids {shape}. Give one value "
            "for each id, or leave it out."
        ) from None


def _shape(values: Any) -> tuple[int, ...]:
    """Measure a tensor or nested lists without copying them."""
    if hasattr(values, "shape"):
        return tuple(values.shape)
    if isinstance(values, list | tuple):
        return (len(values), *(_shape(values[0]) if values else ()))
    return ()


def _as_array(values: Any) -> NDArray[Any]:
    """Copy a tensor from any device. NumPy has no bfloat16."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = (values.float() if values.is_floating_point() else values).numpy()
    return np.asarray(values)
