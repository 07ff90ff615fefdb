"""Find the tokens that contain some text, for the user to click into the text box."""

import heapq
import json

from tokenseam._base.wording import count
from tokenseam.backends.named import NamedTokenizer
from tokenseam.backends.tokens import is_whole_text
from tokenseam.rendering.html.styler import Styler
from tokenseam.vocabulary.entries import Entry, readable_parts, readable_piece
from tokenseam.vocabulary.vocabulary import search

_MOST_LISTED = 16
_element = Styler(is_inline=True).element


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
