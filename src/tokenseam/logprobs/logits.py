"""Read what transformers' `generate` or a forward pass returns. torch is never imported."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.arrays import Flags, Ints, leading, trailing
from tokenseam._base.checks import check_length
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.alignment.inputs.ids import check_decoding, place_tokens, read_ids
from tokenseam.alignment.inputs.padding import find_padding
from tokenseam.alignment.inputs.results import field_of
from tokenseam.alignment.placement import Region, TokenTable
from tokenseam.backends.base import Backend
from tokenseam.backends.tokens import TokenInfo
from tokenseam.logprobs.generation import Alternative, Generation, Prediction, ScoredText

HOW_TO_GENERATE = "Call generate with return_dict_in_generate=True and output_logits=True."
# Models round their vocabulary up for speed, by less than this.
_MOST_SPARE_IDS = 2_048
_FEWEST_TO_JUDGE = 4


class _Sequence(NamedTuple):
    ids: Ints
    steps: list[Prediction]
    is_padding: Flags
    is_prompt: Flags


def is_model_output(source: object) -> bool:
    return field_of(source, "sequences", "logits") is not None


def read_model_output(source: Any, backend: Backend, name: str, top: int) -> Generation:
    scorer = _Scorer(backend, top)
    read = _read_forward_pass if field_of(source, "sequences") is None else _read_generation
    texts = [_place(row, backend) for row in read(source, scorer, backend)]
    is_processed = field_of(source, "logits") is None
    return Generation(name, texts, list(scorer.check(is_processed)))


class _Scorer:
    """Turns one row of logits at a time into a step, so that they are never all copied."""

    def __init__(self, backend: Backend, top: int) -> None:
        self._backend, self._top = backend, top
        self._width = self._broken = 0
        self._repeats: list[bool] = []

    def score(self, logits: Any, token_id: int, previous_id: int = -1) -> Prediction:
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
            return Prediction()
        logprobs = values - highest
        logprobs -= np.log(np.exp(logprobs).sum())
        rank = 1 + int(np.count_nonzero(logprobs > logprobs[token_id]))
        self._repeats.append(rank > 1 and bool(values.argmax() == previous_id))
        # Top-k sampling leaves most tokens impossible, and those have no order.
        best = np.flatnonzero(logprobs > -np.inf)
        if len(best) > self._top:
            best = np.argpartition(-logprobs, self._top)[: self._top]
        best = best[np.lexsort((best, -logprobs[best]))]
        alternatives = [
            Alternative(self._entry(one), float(logprobs[one])) for one in best.tolist()
        ]
        logprob = float(logprobs[token_id])
        return Prediction(logprob, rank, logprob > -np.inf, alternatives)

    def _entry(self, token_id: int) -> TokenInfo:
        try:
            return self._backend.entry(token_id)
        except ValueError:  # One of the model's spare ids.
            return TokenInfo(f"<id {token_id}>", b"", "special")

    def check(self, is_processed: bool) -> Iterator[Finding]:
        backend = self._backend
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
        if is_processed:
            message = (
                "These probabilities come from scores, so they include any temperature, top-k, "
                "top-p and penalties. For the model's own, generate with output_logits=True."
            )
            yield Finding("processed-scores", "info", message)
        # A masked model's favourite at each place is the token that stands there.
        if len(self._repeats) < _FEWEST_TO_JUDGE or np.mean(self._repeats) <= 0.5:
            return
        sign = "Most rows of logits favour their own token and not the next"
        if all(self._backend.template_ends()):  # As [CLS] and [SEP] are put around a text.
            raise ValueError(
                f"{sign}, as a masked language model's do. Those give no probability for a next "
                "token. Pass the logits of a causal model, such as AutoModelForCausalLM loads."
            )
        message = f"{sign}. An untrained model's do that. If they were shifted, pass them whole."
        yield Finding("logits-not-ahead", "warning", message)


def _read_generation(output: Any, scorer: _Scorer, backend: Backend) -> list[_Sequence]:
    scores = field_of(output, "logits", "scores")
    if scores is None or not len(scores):
        raise ValueError(f"The output has neither logits nor scores. {HOW_TO_GENERATE}")
    sequences = _read_rows(field_of(output, "sequences"), backend)
    first_shape, width = _shape(scores[0]), len(sequences[0])
    # Each token of a beam search was scored in the row of the beam that it was then part of.
    if (beams := field_of(output, "beam_indices")) is not None:
        origins = np.atleast_2d(_as_array(beams))
        origins = origins[:, : (origins >= 0).sum(axis=1).max()]
    else:
        origins = np.arange(len(sequences)).repeat(len(scores)).reshape(len(sequences), -1)
    fits = len(first_shape) == 2 and len(origins) == len(sequences) and origins.shape[1] <= width
    if not fits or (beams is None and first_shape[0] != len(sequences)):
        raise ValueError(
            f"There are {count(len(scores), 'step')} of scores with the shape {first_shape}, which "
            f"does not fit {count(len(sequences), 'sequence')} of {count(width, 'token')}. Pass "
            "the whole output of generate, and choose among its sequences with rows=."
        )
    prompt_length = width - origins.shape[1]
    is_prompt = np.arange(width) < prompt_length
    paddings = _find_padding([ids[:prompt_length] for ids in sequences], None, backend)
    if (mask := field_of(output, "attention_mask")) is not None:
        paddings = list(np.atleast_2d(_as_array(mask))[:, :prompt_length] == 0)
    rows = []
    for ids, own_origins, is_prompt_padding in zip(sequences, origins, paddings, strict=True):
        steps = [Prediction()] * prompt_length
        for step, origin in enumerate(own_origins.tolist()):
            token_id = int(ids[prompt_length + step])
            steps.append(
                scorer.score(scores[step][origin], token_id) if origin >= 0 else Prediction()
            )
        rows.append(_Sequence(ids, steps, np.append(is_prompt_padding, own_origins < 0), is_prompt))
    if beams is None and len(rows) > 1:
        _mark_finished(rows, prompt_length, backend)
    return rows


def _find_padding(
    rows: Sequence[Ints], labels: Sequence[Ints] | None, backend: Backend
) -> list[Flags]:
    """Find it as in a batch, except that a decoder such as T5's starts with one pad token."""
    # Told that nothing is trained, it does not take two pad tokens for a doubled start token.
    paddings = find_padding(rows, labels or [np.full(len(ids), -100) for ids in rows], backend)
    if all(leading(is_padding).sum() == 1 for is_padding in paddings):
        for is_padding in paddings:
            is_padding[0] = False
    return paddings


def _mark_finished(rows: Sequence[_Sequence], prompt_length: int, backend: Backend) -> None:
    """Mark what `generate` appended to the rows that had stopped while others went on."""
    tails = [_find_tail(row.ids[prompt_length:], backend) + prompt_length for row in rows]
    # The last row to stop has no padding.
    latest = [tail for tail in tails if tail >= len(rows[0].ids) - 1]
    if not latest:
        return
    pairs = list(zip(rows, tails, strict=True))
    ranks = [step.rank for row, tail in pairs for step in row.steps[prompt_length:tail]]
    is_greedy = len(ranks) >= _FEWEST_TO_JUDGE and set(ranks) == {1}
    for row, tail in pairs:
        if tail == len(row.ids) or latest == [tail]:
            continue
        token_id, step = int(row.ids[tail]), row.steps[tail]
        follows_end = tail > prompt_length and _is_end(row.ids[tail - 1], backend)
        is_only_pad = token_id == backend.pad_id and token_id not in backend.end_ids()
        # After a stop string, the first end token is padding too, as its rank may show.
        was_not_chosen = step.logprob == -np.inf or (is_greedy and step.rank > 1)
        is_padding = follows_end or is_only_pad or was_not_chosen
        also_pads = backend.pad_id in (None, token_id) or tail + 1 < len(row.ids)
        row.steps[tail] = step._replace(may_be_padding=also_pads and not is_greedy)
        start = tail if is_padding else tail + 1
        row.is_padding[start:] = True
        row.steps[start:] = [Prediction()] * (len(row.ids) - start)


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


def _read_forward_pass(source: Any, scorer: _Scorer, backend: Backend) -> list[_Sequence]:
    logits = field_of(source, "logits")
    if field_of(source, "input_ids") is None:
        raise ValueError(
            'The logits come without their ids. Pass {"input_ids": ids, "logits": output.logits}.'
        )
    sequences = _read_rows(field_of(source, "input_ids"), backend)
    logits = [logits] if len(_shape(logits)) == 2 else logits
    shape, expected = _shape(logits), (len(sequences), len(sequences[0]))
    if len(shape) != 3 or shape[:2] != expected:
        raise ValueError(
            f"The logits have the shape {shape}, and the ids {expected}. Pass the logits of a "
            "causal language model as it returns them: one row for each id, not shifted or cut."
        )
    masks, labels, positions = (
        _per_token(source, key, expected) for key in ("attention_mask", "labels", "position_ids")
    )
    if labels is not None and np.array_equal(labels, sequences):
        labels = None  # A copy of the ids does not say where the text ends.
    if masks is None:
        paddings = _find_padding(sequences, None if labels is None else list(labels), backend)
    else:
        paddings = list(masks == 0)
    rows = []
    for number, (ids, is_padding) in enumerate(zip(sequences, paddings, strict=True)):
        is_prompt = np.append(True, is_padding[:-1])
        if positions is not None:
            is_prompt[1:] |= np.diff(positions[number]) <= 0
        if labels is not None:
            is_prompt |= labels[number] < 0
            if (labels[number] != ids)[~is_prompt & ~is_padding].any():
                raise ValueError(
                    "The labels are not the input ids, as a causal model's are. Leave them out. "
                    "For an encoder-decoder model, pass the decoder's input ids as input_ids."
                )
        steps = [Prediction()] * len(ids)
        for index in np.flatnonzero(~is_prompt & ~is_padding).tolist():
            steps[index] = scorer.score(logits[number][index - 1], ids[index], ids[index - 1])
        last = len(ids) - int(trailing(is_padding).sum()) - 1
        if masks is None and labels is None and 0 <= last < len(ids) - 1:
            # Padding that starts with an end token may have taken in the text's own.
            is_doubtful = _is_end(ids[last + 1], backend) and not _is_end(ids[last], backend)
            steps[last + 1] = Prediction(may_be_padding=is_doubtful)
        rows.append(_Sequence(ids, steps, is_padding, is_prompt))
    return rows


def _place(row: _Sequence, backend: Backend) -> ScoredText:
    placement = place_tokens(
        TokenTable.look_up(row.ids, backend), backend, without_text=row.is_padding
    )
    placement = placement.with_region("prompt", Region("tokens", row.is_prompt & ~row.is_padding))
    placement = placement.with_region("padding", Region("tokens", row.is_padding))
    return ScoredText(placement.with_findings(*check_decoding(placement, backend)), row.steps)


def _read_rows(ids: Any, backend: Backend) -> list[Ints]:
    check_length(prod(_shape(ids)), "ids")
    rows = [read_ids(row, backend) for row in (ids if len(_shape(ids)) > 1 else [ids])]
    if len(set(map(len, rows))) > 1 or not len(rows[0]):
        raise ValueError("The rows of ids must be equally long, and not empty. Pad them.")
    return rows


def _per_token(source: Any, key: str, shape: tuple[int, int]) -> NDArray[Any] | None:
    if (values := field_of(source, key)) is None:
        return None
    try:
        return np.broadcast_to(_as_array(values), shape)
    except ValueError:
        raise ValueError(
            f"{key} has the shape {_shape(values)}, and the ids {shape}. Give one value for each "
            "id, or leave it out."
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
