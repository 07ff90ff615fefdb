"""JSON Lines, and JSON arrays, which are read an item at a time."""

import json
import re

from tokenseam._base.files import is_stream
from tokenseam.corpus.formats.base import MAX_DOCUMENT_CHARACTERS, Cells, Format, too_long
from tokenseam.corpus.formats.text import open_text, read_lines, split_at_lines
from tokenseam.corpus.places import OnRead, Place

_BLOCK_CHARACTERS = 1 << 16
_OPENING, _COMMA = re.compile(r"\ufeff?\s*\[\s*"), re.compile(r"\s*,\s*")
_DECODER = json.JSONDecoder()


class JsonLines(Format):
    """A file with a JSON value on each line that is not blank."""

    def read(self, on_read: OnRead = None) -> Cells:
        for number, line in enumerate(read_lines(self, on_read), 1):
            try:
                if line.strip():
                    yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                raise _invalid(Place(self.part, number), error) from None

    def split(self, size: int) -> list[Format]:
        return split_at_lines(self, size)


class JsonArray(Format):
    """A `.json` file that opens with a bracket. Any other is taken for JSON Lines."""

    def checked(self) -> Format:
        array, lines = self.with_part(unit="item"), JsonLines(self.part, self.options)
        if is_stream(self.part.path):
            return array if self.options.format else lines  # A pipe cannot be looked at first.
        with open_text(self) as stream:
            return array if _OPENING.match(stream.read(1024)) else lines

    def read(self, on_read: OnRead = None) -> Cells:
        """Yield the items of an array, and hold only as much of it as the next one needs."""
        text, position, number = "", 0, 1
        with open_text(self, on_read) as stream:
            while True:
                try:
                    if not (before := (_COMMA if number > 1 else _OPENING).match(text, position)):
                        raise ValueError("Expecting a comma, or a bracket that ends the file")
                    item, position = _DECODER.raw_decode(text, before.end())
                except (ValueError, RecursionError) as error:
                    place = Place(self.part, number)
                    # The decoder cannot tell a broken item from one that is not all here yet.
                    if len(rest := text[position:]) > MAX_DOCUMENT_CHARACTERS:
                        raise too_long(f"{place}: the item is broken, or") from None
                    # Doubling keeps the time for a long item linear.
                    text, position = rest + stream.read(max(_BLOCK_CHARACTERS, len(rest))), 0
                    if text != rest:
                        continue
                    if "".join(rest.lstrip("\ufeff").split()) == ("]" if number > 1 else "[]"):
                        return
                    raise _invalid(place, error) from None
                yield number, item
                number += 1


def _invalid(place: Place, error: Exception) -> ValueError:
    other = "json for one array" if place.unit == "line" else "jsonl for a record on each line"
    return ValueError(
        f"{place}: this is not valid JSON ({getattr(error, 'msg', error)}). Mend it, or set the "
        f"option format to {other}. Records under a key such as data must be taken out first: "
        "jq -c '.data[]'."
    )
