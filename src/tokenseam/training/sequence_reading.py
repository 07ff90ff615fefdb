"""Read sequences of integers from JSON Lines."""

import json
from collections.abc import Iterator
from pathlib import Path

from tokenseam.corpus.formats.base import ReadOptions
from tokenseam.corpus.formats.json_records import JsonLines
from tokenseam.corpus.formats.registry import formats_named_by
from tokenseam.corpus.places import Place
from tokenseam.training.alphabet import IntegerArray, as_integers


def read_sequences(
    files: list[Path], *, field: str | None, encoding: str
) -> Iterator[IntegerArray]:
    """Yield each line's list: the line itself, or the `field` of an object."""
    options = ReadOptions(field=field, encoding=encoding)
    json_lines = JsonLines()
    for file in files:
        if not any(isinstance(one, JsonLines) for one in formats_named_by(file)):
            raise ValueError(
                f"{file} is not named as JSON Lines. Write one list a line, such as "
                "[60, 64, 67], in a file whose name ends in .jsonl."
            )
    for part in map(json_lines.whole, files):
        for number, value in json_lines.read(part, options):
            if not isinstance(value, list) or bool in map(type, value):
                raise ValueError(
                    f"{Place(part, number)}: {json.dumps(value)[:40]} is not a list of integers. "
                    "Mend or remove the line."
                )
            try:
                yield as_integers(value, "the list")
            except (TypeError, ValueError) as error:
                raise ValueError(f"{Place(part, number)}: {error}") from None
