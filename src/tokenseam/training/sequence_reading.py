"""Read sequences of integers from JSON Lines."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenseam._base.wording import listing, quoted
from tokenseam.corpus.ranges import FileRange
from tokenseam.corpus.reading import Reader
from tokenseam.corpus.records import BadLineError
from tokenseam.training.integers import IntegerArray, as_integers


def read_sequences(files: list[Path], *, field: str, encoding: str) -> Iterator[IntegerArray]:
    """Yield each line's list: the line itself, or the `field` of an object."""
    reader = _SequenceReader(field=field, encoding=encoding)
    reader.check([files])
    for file in files:
        records: Iterator[str | IntegerArray] = reader.read(FileRange(file))
        for record in records:
            if isinstance(record, str):
                raise ValueError(
                    f"{file} is not named as JSON Lines. Write one list a line, such as "
                    "[60, 64, 67], in a file whose name ends in .jsonl."
                )
            yield record


class _SequenceReader(Reader):
    """Decodes, unpacks and numbers lines as for text, but takes a list from each record."""

    def _field_of(self, line: str) -> Any:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            raise BadLineError(
                "this is not valid JSON. Write one whole list a line, such as [60, 64, 67]."
            ) from None
        if isinstance(record, dict):
            if self.field not in record:
                raise BadLineError(
                    f"there is no field {quoted(self.field)}. Name the list's field with --field; "
                    f"this record has {listing([quoted(key) for key in record], 8) or 'none'}."
                )
            record = record[self.field]
        if not isinstance(record, list) or bool in map(type, record):
            raise BadLineError(
                f"{json.dumps(record)[:40]} is not a list of integers. Mend or remove the line."
            )
        try:
            return as_integers(record, "the list")
        except (TypeError, ValueError) as error:
            raise BadLineError(error) from None
