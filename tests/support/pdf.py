"""Read a saved figure back."""

from contextlib import closing

import pypdfium2


def text_of(path):
    """The text of the only page, with single spaces and no invisible marks."""
    with closing(pypdfium2.PdfDocument(path)) as document:
        [page] = document
        text = page.get_textpage().get_text_range()
    return " ".join("".join(c for c in text if c.isprintable() or c.isspace()).split())


def right_edge_of(path):
    """How many points from the left the text reaches."""
    with closing(pypdfium2.PdfDocument(path)) as document:
        page = document[0].get_textpage()
        return max(page.get_charbox(index)[2] for index in range(page.count_chars()))
