"""What the explorer sends to the browser: a text's drawing, a selection's details, a search."""

import heapq
import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil
from typing import Any, TypedDict

import numpy as np
from markupsafe import escape

from tokenseam._base.characters import common_prefix_length
from tokenseam._base.wording import character_name, count, escape_controls, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.load import NamedTokenizer
from tokenseam.backends.tokens import is_whole_text
from tokenseam.comparison import blocks_below, document
from tokenseam.comparison.rows import compared_rows
from tokenseam.explanation.explanation import explain_around
from tokenseam.explanation.tracing import TracedWord, trace_words
from tokenseam.rendering.blocks import Block, Column, Group, Paragraph, Row, Rows, Table
from tokenseam.rendering.html import write_blocks
from tokenseam.rendering.html.lines import LINE_HEIGHT
from tokenseam.rendering.html.rows import GAP, Margin, write_row_lines
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.rendering.picture.descriptions import token_columns
from tokenseam.rendering.view import View
from tokenseam.vocabulary.entries import Entry, readable_parts, readable_piece
from tokenseam.vocabulary.vocabulary import search

# In pixels: the box that the lines scroll in.
BOX_HEIGHT = 340
_COLUMNS = 64
_MOST_LINES = 32
_MOST_LISTED = 16
_element = Styler(is_inline=True).element


class Frame:
    """One state of the explorer, tokenized once for the drawing and for every selection in it.

    Attributes:
        number: Counts the frames.
        edited: Where the text first differs from that of the frame before, if it does.
        pictures: By name, for each tokenizer that could encode the text.
        backends: The adapters that they were made with.
        errors: A sentence for each of the others, and for each that could not be loaded.
    """

    def __init__(
        self,
        tokenizers: Mapping[str, NamedTokenizer],
        load_errors: Sequence[str],
        text: str,
        options: Mapping[str, Any],
        before: "Frame | None",
    ) -> None:
        self.number: int = before.number + 1 if before else 0
        self._text, self._options = text, options
        old = before._text if before else text
        self.edited = None if text == old else common_prefix_length(text, old)
        self.pictures: dict[str, Picture] = {}
        self.backends: dict[str, Backend] = {}
        self.errors = list(load_errors)
        self._traces: dict[str, list[TracedWord]] = {}
        for name, tokenizer in tokenizers.items():
            try:
                self.backends[name] = backend = tokenizer.backend()
                self.pictures[name] = make_picture(backend, text, table=False, **options)
            except Exception as error:  # A tokenizer may run the user's own code.
                reason = str(error).removeprefix(f"{name} ")
                self.errors.append(escape_controls(f"{name}: {reason}"))
        pictures = list(self.pictures.values())
        self._rows = compared_rows(pictures, _COLUMNS) if pictures else None

    def view(self) -> View:
        if self._rows is None:
            raise ValueError("There is nothing to save. Show at least one tokenizer.")
        return View(document(self._rows))

    def static_copy(self, name: str) -> dict[str, Any]:
        """Return an ordinary output, whose class is `name` and whose metadata names this frame."""
        parts = [*self.errors, *([self.view()] if self._rows else [])]
        body = "".join(f"<div>{escape(part)}</div>" for part in parts)
        data = {
            "text/html": f'<div class="{name}">{body}</div>',
            "text/plain": "\n".join(map(str, parts)),
        }
        return {"data": data, "metadata": {name: self.number}}

    def trace(self, name: str) -> list[TracedWord]:
        """Return a row's tokens by word, with the steps that led to them."""
        if name not in self._traces:
            placement, split = self.pictures[name].placement, self._options["split_special_tokens"]
            self._traces[name] = trace_words(self.backends[name], placement, split)
        return self._traces[name]

    def pack(self, styler: Styler, *, in_part: bool = False) -> dict[str, Any]:
        """Return what the browser shows. With `in_part`, only the lines in sight of the edit."""
        layout: dict[str, Any] = {"below": "", "lines": []}
        if self._rows:
            layout = _lay_out(self._rows, styler, self.edited if in_part else None)
        return {
            "number": self.number,
            "edited": self.edited,
            "is_whole": layout["below"] is not None,
            # Bytes travel as they are; ipywidgets would walk through a list and escape a string.
            "layout": json.dumps(layout | {"rules": styler.rules()}).encode(),
            "rows": list(map(_pack_row, self._rows.rows)) if self._rows else [],
        }


def _lay_out(block: Rows, styler: Styler, near: int | None) -> dict[str, Any]:
    """A line that is left out is `None`. So are the notes then, which are slow in a long text."""
    rows, edges = block.rows, block.stretches
    starts = None if near is None else _in_sight(edges, near, len(rows))
    markups = write_row_lines(block, styler, starts)
    lines = [
        {"row": number, "start": start, "end": end, "markup": markups.get((stretch, number))}
        for stretch, (start, end) in enumerate(pairwise(edges))
        for number, row in enumerate(rows)
        if start < max(row.picture.end, 1)
    ]
    is_whole = all(line["markup"] is not None for line in lines)
    return {
        "below": "".join(write_blocks(blocks_below(block), styler)) if is_whole else None,
        "lines": lines,
        "margin": sum(Margin.of(rows)),
    }


def _in_sight(edges: Sequence[int], position: int, rows: int) -> range:
    """Return where the stretches start that can be in the box together with a position."""
    reach = ceil((BOX_HEIGHT - rows * LINE_HEIGHT) / (rows * LINE_HEIGHT + GAP))
    own = bisect_right(edges, position, hi=len(edges) - 1) - 1
    stop = own + reach + 1
    return range(
        edges[max(own - reach, 0)], edges[stop] if stop < len(edges) - 1 else edges[-1] + 1
    )


def _pack_row(row: Row) -> dict[str, Any]:
    """Its tokens are the ids, then the starts, then the ends."""
    picture = row.picture
    columns = np.array([picture.placement.tokens.ids, *picture.placement.spans], "<u4")
    tokens = columns[:, : picture.drawn_tokens].tobytes()
    # The count in the first line scrolls out of sight, and the one beside the ids does not.
    return {"name": picture.name, "label": f"{row.name} · {row.count}", "tokens": tokens}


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


def describe_pick(frame: Frame, pick: Pick) -> dict[str, Any]:
    """Return the HTML, and the tokens for the browser to outline in it."""
    picture, start, end = frame.pictures[pick["row"]], pick["start"], pick["end"]
    text, tokens = picture.placement.text[start:end], _tokens_of(picture, pick)
    listed = tokens[:_MOST_LINES]
    characters = [
        [str(at), quoted(char), character_name(char), char.encode().hex(" ").upper()]
        for at, char in enumerate(text[:_MOST_LINES], start)
    ]
    columns = token_columns(picture, listed)
    del columns["text"]  # The other table spells it out.
    tables: dict[tuple[str, ...], list[Any]] = {
        tuple(columns): list(zip(*columns.values(), strict=True)),
        ("at", "character", "code point", "UTF-8"): characters,
    }
    blocks: list[Block] = [
        Group([Table([Column(heading, "code") for heading in headings], rows)], "column")
        for headings, rows in tables.items()
    ]
    blocks += _explain(frame, pick["row"], listed) if listed else []
    if max(len(tokens), len(text)) > _MOST_LINES:
        blocks.append(Paragraph(f"Only the first {_MOST_LINES} tokens and characters are listed."))
    what = quoted(text) if text else "No text of its own"
    heading = f"{what} · {start}:{end} · {count(len(tokens), 'token')} of {picture.name}"
    styler = Styler(is_inline=True, is_scripted=True)
    parts = [styler.element("b", "", heading), *write_blocks(blocks, styler)]
    return {"markup": "".join(parts), "tokens": list(listed)}


def _tokens_of(picture: Picture, pick: Pick) -> range:
    if pick["token"] is not None:
        return range(pick["token"], pick["token"] + 1)
    coverage = picture.placement.coverage
    first, stop = (edge[pick["start"] : pick["end"]] for edge in (coverage.first, coverage.stop))
    return range(first[stop > 0].min(), stop.max()) if stop.any() else range(0)


def _explain(frame: Frame, name: str, tokens: range) -> list[Block]:
    try:
        traced = frame.trace(name)
    except (ImportError, ValueError) as error:
        return [Paragraph(str(error))]
    explanation = explain_around(traced, tokens, frame.backends[name])
    if explanation is None:
        return [Paragraph("The tokenizer puts this token around the text, not the model.")]
    return list(explanation.blocks)


def search_vocabulary(name: str, tokenizer: NamedTokenizer, query: str) -> str:
    """Return the HTML of a tokenizer's row of results."""
    try:
        backend = tokenizer.backend()
        found = search(backend, query)
    except Exception as error:  # A tokenizer may run the user's own code.
        return _element("div.ts-hint", "", _element("b", "", name), f" · {error}")
    listed = heapq.nsmallest(_MOST_LISTED, found.entries, key=lambda entry: len(entry.bytes))
    summary = count(len(found.entries), "token")
    if len(listed) < len(found.entries):
        summary = f"the shortest {len(listed)} of {summary}"
    summary = ". ".join([summary, *(finding.message for finding in found.findings)])
    heading = _element("div.ts-hint", "", _element("b", "", name), f" · {summary}")
    buttons = (_write_button(entry, backend.engine.model_kind == "WordPiece") for entry in listed)
    return _element("div", "", heading, *buttons)


def _write_button(entry: Entry, is_word_piece: bool) -> str:
    """Its value is the text to type, as JSON, since HTML cannot hold every character."""
    text = (entry.bytes.decode() or entry.piece) if is_whole_text(entry.bytes) else None
    spelling = "".join(part.text for part in readable_parts(entry))
    if is_word_piece and entry.kind == "text":
        # `cat` and `##cat` spell the same. The first is reached only at the start of a word.
        spelling = readable_piece(entry)
        text = f" {text}" if text == entry.piece else text
    hint = "Click to put it into the text." if text else "Part of a character cannot be typed."
    label = _element("bdi", "", spelling.replace(" ", "␣")), " ", _element("small", "", entry.id)
    title = f"{readable_piece(entry)}\n{hint}"
    return _element("button", "", *label, title=title, value=json.dumps(text), disabled=not text)
