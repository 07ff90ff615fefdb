"""Read a saved figure back."""

from contextlib import closing

import pypdfium2


def text_of(path):
    """The text of the only page, with single spaces and no invisible marks."""
    with closing(pypdfium2.PdfDocument(path)) as document:
        [page] = document
        text = page.get_textpage().get_text_range()
    return " ".join("".join(c for c in text if c.isprintable() or c.isspace()).split())


def boxes_of(path, letter=None):
    """The left, bottom, right and top of each character, or of each that is this letter."""
    with closing(pypdfium2.PdfDocument(path)) as document:
        page = document[0].get_textpage()
        indices = range(page.count_chars())
        return [
            page.get_charbox(at) for at in indices if letter in (None, page.get_text_range(at, 1))
        ]


def right_edge_of(path):
    """How many points from the left the text reaches."""
    return max(box[2] for box in boxes_of(path))
