"""What the explorer tells on request: the selected tokens, and those that a search finds."""

import heapq
import json
from typing import Any, TypedDict

from tokenseam._base.wording import character_name, count, quoted
from tokenseam.backends.load import NamedTokenizer
from tokenseam.backends.tokens import is_whole_text
from tokenseam.explanation.explanation import explain_around
from tokenseam.explorer.frames import Frame
from tokenseam.rendering.blocks import Block, Column, Group, Paragraph, Table
from tokenseam.rendering.html import write_blocks
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.picture.descriptions import token_columns
from tokenseam.vocabulary.entries import Entry, readable_parts, readable_piece
from tokenseam.vocabulary.vocabulary import search

_MOST_LINES = 32
_MOST_LISTED = 16
_element = Styler(is_inline=True).element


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
