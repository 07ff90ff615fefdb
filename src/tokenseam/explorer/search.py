"""Find the tokens that contain some text, for the user to click into the text box."""

import heapq
from typing import Any

from tokenseam._base.wording import count
from tokenseam.backends.named import NamedTokenizer
from tokenseam.backends.tokens import is_whole_text
from tokenseam.vocabulary.entries import Entry, readable_parts, readable_piece
from tokenseam.vocabulary.vocabulary import search

_MOST_LISTED = 16


def search_vocabulary(name: str, tokenizer: NamedTokenizer, query: str) -> dict[str, Any]:
    """Return a tokenizer's row of results, as plain strings for the browser to lay out."""
    try:
        backend = tokenizer.backend()
        found = search(backend, name, query)
    except Exception as error:  # A tokenizer may run the user's own code.
        return {"name": name, "summary": str(error), "tokens": []}
    listed = heapq.nsmallest(_MOST_LISTED, found.entries, key=lambda entry: len(entry.bytes))
    summary = count(len(found.entries), "token")
    if len(listed) < len(found.entries):
        summary = f"the shortest {len(listed)} of {summary}"
    summary = ". ".join([summary, *(finding.message for finding in found.findings)])
    tokens = [_describe(entry, backend.engine.model_kind == "WordPiece") for entry in listed]
    return {"name": name, "summary": summary, "tokens": tokens}


def _describe(entry: Entry, is_word_piece: bool) -> dict[str, Any]:
    """`text` is `None` for a token that cannot be typed, as it has only part of a character."""
    text = (entry.bytes.decode() or entry.piece) if is_whole_text(entry.bytes) else None
    spelling = "".join(part.text for part in readable_parts(entry))
    if is_word_piece and entry.kind == "text":
        # `cat` and `##cat` spell the same. The first is reached only at the start of a word.
        spelling = readable_piece(entry)
        text = f" {text}" if text == entry.piece else text
    return {
        "id": entry.id,
        "spelling": spelling.replace(" ", "␣"),
        "piece": readable_piece(entry),
        "text": text,
    }
