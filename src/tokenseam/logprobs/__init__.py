"""`render_logprobs`: turn scored tokens into heat maps."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import exp, isnan
from typing import Any, Literal, Unpack

import numpy as np

from tokenseam._base.checks import field_of, whole_number
from tokenseam._base.findings import Finding, with_name
from tokenseam._base.wording import count, escape_controls, quoted
from tokenseam.backends.load import NamedTokenizer
from tokenseam.backends.tokens import TokenInfo
from tokenseam.logprobs.logits import HOW_TO_GENERATE, read_model_output
from tokenseam.logprobs.predictions import Prediction, ScoredText
from tokenseam.logprobs.responses import read_response
from tokenseam.rendering.blocks import Column, Document, Fold, Heading, Table
from tokenseam.rendering.documents import Section, check_rows_drawn, choose_rows, sections_document
from tokenseam.rendering.options import AppearanceOptions, Options, read_appearance
from tokenseam.rendering.picture import Picture, TokenDetails
from tokenseam.rendering.picture.scores import Probabilities, probability_text
from tokenseam.rendering.view import View

_MOST_UNLIKELY_TOKENS = 10
# Of those, the ones below this probability are marked in the text.
_MARKED_BELOW = 0.1
# A token's mark in the text, which may be empty, its row and its index.
_Unlikely = tuple[str, int, int]
_Texts = Sequence[ScoredText]


def render_logprobs(
    source: Any,
    tokenizer: object = None,
    *,
    top: int = 5,
    name: str | None = None,
    rows: Literal["auto"] | int | Iterable[int] | None = "auto",
    **appearance: Unpack[AppearanceOptions],
) -> View:
    """Draw how likely each token of a generation was, and what the model nearly said.

    The less likely a token, the stronger its colour. The scale is the same in every view.

    Args:
        source: A result of an OpenAI-style server, Ollama, llama.cpp or Gemini, as a dict or as the
            client's object; its list of tokens; or its stream. Or, from transformers, the output
            of `generate` with logits or scores, or `{"input_ids": ids, "logits": logits}`.
        tokenizer: The model's tokenizer, in any form. An API's result needs none.
        top: How many alternatives to give for each token. An API sends only those asked for.
        name: What the view calls the model.
        rows: The numbers of the choices or sequences to draw, or `None` for all. `"auto"` draws
            up to eight.
        **appearance: `direction`, `max_tokens` (of each row), `show_ids` (an API's tokens have
            none) and the other options of the look, as for `EncodingVisualizer.render`. A terminal
            shows the least likely tokens, and the table of all tokens only with `table=True`.

    Raises:
        TypeError: If the source is none of these, or needs a tokenizer and has none.
        ValueError: If it holds no scores, or its scores do not fit its tokens.

    Example:
        >>> from tokenseam import render_logprobs
        >>> tokens = [{"token": "Yes", "logprob": -0.1}, {"token": "!", "logprob": -2.3}]
        >>> print(repr(render_logprobs(tokens)).splitlines()[0])
        Response · 2 scored tokens · perplexity 3.32
    """
    options = read_appearance("render_logprobs", appearance)
    model, texts, findings = _read(source, tokenizer, whole_number("top", top))
    name = escape_controls(model if name is None else str(name))
    chosen = choose_rows(rows, [len(text.steps) for text in texts])
    pictures = {number: _picture(texts[number], name, options) for number in chosen}
    return View(document(name, texts, pictures, findings, appearance.get("table", False)))


def document(
    name: str, texts: _Texts, pictures: dict[int, Picture], found: list[Finding], has_tables: bool
) -> Document:
    """Draw the rows that have `pictures`, under the figures of them all."""
    steps = [step for text in texts for step in text.steps]
    is_alone = len(texts) == 1
    unlikely = _least_likely(texts, pictures)
    for number, picture in pictures.items():
        labels = {index: mark for mark, row, index in unlikely if mark and row == number}
        picture.details = replace(picture.details, labels=labels, label_name="least likely, from 1")
    sections = [
        Section("" if is_alone else f"Row {number}", _describe(texts[number]), picture)
        for number, picture in pictures.items()
    ]
    counts = (
        _describe(texts[0]) if is_alone else [count(len(texts), "row"), *_describe_scores(steps)]
    )
    findings = [*found, *_check_withheld(steps)]
    findings += [
        finding
        for number, text in enumerate(texts)
        for finding in with_name(f"Row {number}", text.placement.findings)
        if number not in pictures and finding.level != "info"
    ]
    return sections_document(
        f"Generation of {name}",
        Heading(name, counts),
        sections,
        [*findings, *check_rows_drawn(len(pictures), len(texts))],
        _summary(texts, unlikely),
        has_tables,
    )


def _read(source: Any, tokenizer: object, top: int) -> tuple[str, _Texts, list[Finding]]:
    """Return the name of the model, at least one text, and what holds for all of them."""
    if field_of(source, "sequences", "logits") is not None:
        if tokenizer is None:
            raise TypeError(
                "A model's output holds ids, which only its tokenizer can spell. Call "
                "render_logprobs(output, tokenizer)."
            )
        backend = NamedTokenizer(tokenizer).backend()
        return backend.name, *read_model_output(source, backend, top)
    if field_of(source, "input_ids") is not None:
        raise TypeError(
            'There are input_ids but no logits. Add the model\'s as "logits", or draw a training '
            "batch with render_batch."
        )
    if hasattr(source, "shape"):
        raise TypeError(f"This is a bare tensor, with no scores for its tokens. {HOW_TO_GENERATE}")
    return *read_response(source, top), []


def _describe(text: ScoredText) -> list[str]:
    regions = text.placement.regions
    sizes = {
        name: int(regions[name].flags.sum()) for name in ("prompt", "padding") if name in regions
    }
    figures = [count(size, f"{name} token") for name, size in sizes.items() if size]
    remarks = [f"finish reason: {escape_controls(text.finish_reason)}"] * bool(text.finish_reason)
    return [*figures, *_describe_scores(text.steps), *remarks]


def _describe_scores(steps: Sequence[Prediction]) -> list[str]:
    scored = [step for step in steps if not isnan(step.logprob)]
    known = [step.logprob for step in scored if not (step.is_withheld or step.may_be_padding)]
    figures = [count(len(scored), "scored token")]
    if known:
        with np.errstate(over="ignore"):
            perplexity = float(np.exp(-np.mean(known)))
        value = f"{perplexity:,.2f}" if perplexity < 1e6 else f"{perplexity:.3g}"
        without = []
        if withheld := sum(step.is_withheld for step in steps):
            without.append(count(withheld, "very unlikely token"))
        if ends := sum(step.may_be_padding for step in steps):
            without.append(f"{count(ends, 'end token')} that may be padding")
        figures.append(" without ".join([f"perplexity {value}", *without]))
    return figures


def _check_withheld(steps: Sequence[Prediction]) -> Iterator[Finding]:
    if withheld := sum(step.is_withheld for step in steps):
        message = (
            f"For {count(withheld, 'token')} the API gives -9999, which means very unlikely. Such "
            "a token has the strongest colour, and the perplexity would be higher with it."
        )
        yield Finding("logprob-withheld", "info", message)


def _picture(text: ScoredText, name: str, options: Options) -> Picture:
    steps = text.steps
    columns = {
        "logprob": lambda index: _logprob_text(steps[index]),
        "rank": lambda index: _rank_text(steps[index]),
        "top": lambda index: _alternatives_text(steps[index]),
    }
    scores = Probabilities(np.exp([step.logprob for step in steps]))
    return Picture(text.placement, [], options, name, "", scores, TokenDetails(columns=columns))


def _least_likely(texts: _Texts, pictures: Mapping[int, Picture]) -> list[_Unlikely]:
    """List only tokens that are drawn, since a saved view must not hold what it left out."""
    scored = (
        (step.logprob, number, index)
        for number, picture in pictures.items()
        for index, step in enumerate(texts[number].steps[: picture.drawn_tokens])
        if not isnan(step.logprob)
    )
    least = heapq.nsmallest(_MOST_UNLIKELY_TOKENS, scored)
    # A longer mark, such as the probability, would pull a word's tokens apart.
    return [
        (str(place) if exp(logprob) < _MARKED_BELOW else "", number, index)
        for place, (logprob, number, index) in enumerate(least, 1)
    ]


def _summary(texts: _Texts, unlikely: Sequence[_Unlikely]) -> Fold:
    columns = [Column(heading) for heading in ("row", "#", "probability", "rank", "mark")]
    columns += [Column("token", "quoted"), Column("top", "quoted")]
    first = 1 if len(texts) == 1 else 0
    rows = []
    for mark, number, index in unlikely:
        step, entry = texts[number].steps[index], texts[number].placement.tokens.entry(index)
        figures = [str(number), str(index), probability_text(exp(step.logprob)), _rank_text(step)]
        rows.append([*figures, mark, _token_text(entry), _alternatives_text(step)][first:])
    return Fold("Least likely tokens", [Table(columns[first:], rows)] if rows else [])


def _logprob_text(step: Prediction) -> str:
    if step.is_withheld:
        return "not given"
    return "" if isnan(step.logprob) else f"{step.logprob:.4g}"


def _rank_text(step: Prediction) -> str:
    return f"{'' if step.is_rank_exact else '≥'}{step.rank:,}" if step.rank else ""


def _alternatives_text(step: Prediction) -> str:
    return ", ".join(
        f"{_token_text(entry)} {probability_text(exp(logprob))}"
        for entry, logprob in step.alternatives
    )


def _token_text(entry: TokenInfo) -> str:
    """Quote what a token spells, which is easier to read than its piece."""
    spelled = entry.bytes.decode(errors="backslashreplace")
    # Only the piece shows that a token continues a word, as `##ing` does.
    return quoted(entry.piece if spelled in entry.piece else spelled, 40)
