"""Describe what is selected: its tokens, its code points and the steps that made them."""

from collections.abc import Sequence
from typing import Any, TypedDict

from tokenseam._base.wording import (
    character_name,
    count,
    escape_invisibles,
    isolate_direction,
    quoted,
)
from tokenseam.explanation.drawing import ExplanationDrawing
from tokenseam.explanation.explanation import explain_around
from tokenseam.explorer.frames import State
from tokenseam.rendering.descriptions import HEADINGS, table_rows
from tokenseam.rendering.view import View

_MOST_LINES = 32


class Pick(TypedDict):
    """A selection, as the browser and the kernel share it.

    Attributes:
        frame: The number of the drawing that it was made in.
        row: The name of the tokenizer.
        start: The first character.
        end: One past the last.
        token: The index of one token, or `None` for all that cover the characters.
    """

    frame: int
    row: str
    start: int
    end: int
    token: int | None


def describe_pick(state: State, pick: Pick) -> dict[str, Any]:
    """Return plain strings for the browser to lay out, and the HTML of the explanation."""
    picture, start, end = state.pictures[pick["row"]], pick["start"], pick["end"]
    text = picture.placement.text[start:end]
    tokens = _tokens_of(state, pick)
    listed = tokens[:_MOST_LINES]
    code_points = [
        [
            str(position),
            isolate_direction(escape_invisibles(char)),
            character_name(char),
            _utf8(char),
        ]
        for position, char in enumerate(text[:_MOST_LINES], start)
    ]
    token_rows = table_rows(picture, listed.stop)[listed.start :]
    headings = HEADINGS[: HEADINGS.index("text")]
    tables: list[list[Sequence[str]]] = [
        [headings, *([row.cells[heading] for heading in headings] for row in token_rows)],
        [["at", "character", "code point", "UTF-8"], *code_points],
    ]
    explanation, remarks = _explain(state, pick["row"], listed) if listed else ("", [])
    if max(len(tokens), len(text)) > _MOST_LINES:
        remarks.append(f"Only the first {_MOST_LINES} tokens and characters are listed.")
    what = quoted(text) if text else "No text of its own"
    return {
        "heading": f"{what} · {start}:{end} · {count(len(tokens), 'token')} of {picture.name}",
        "tables": [table for table in tables if len(table) > 1],
        "explanation": explanation,
        "tokens": list(listed),
        "remarks": remarks,
    }


def _tokens_of(state: State, pick: Pick) -> range:
    if pick["token"] is not None:
        return range(pick["token"], pick["token"] + 1)
    coverage = state.pictures[pick["row"]].placement.coverage
    first, stop = (edge[pick["start"] : pick["end"]] for edge in (coverage.first, coverage.stop))
    return range(first[stop > 0].min(), stop.max()) if stop.any() else range(0)


def _explain(state: State, name: str, tokens: range) -> tuple[str, list[str]]:
    try:
        traced = state.trace(name)
    except (ImportError, ValueError) as error:
        return "", [str(error)]
    explanation = explain_around(traced, tokens, state.backends[name], name)
    if not explanation.tokens:
        return "", ["The tokenizer puts this token around the text. The model does not make it."]
    return View(ExplanationDrawing(explanation)).to_html(stylesheet=False), []


def _utf8(char: str) -> str:
    return char.encode().hex(" ").upper()
