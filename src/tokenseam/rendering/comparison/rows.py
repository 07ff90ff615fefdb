"""What a comparison says about each tokenizer, whatever the medium."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokenseam.backends.base import Ints
from tokenseam.corpus.counting import TokenTally
from tokenseam.rendering.picture import Picture

DISPUTED = "cut that some rows lack"


@dataclass(frozen=True)
class Row:
    """One tokenizer's part in a comparison.

    Attributes:
        picture: Its tokens.
        label: Its name, as short as it can be beside the others.
        disputed_cuts: The positions of its drawn cuts that another tokenizer does not make.
        counts_graphemes: Whether to give the split graphemes beside the split characters.
    """

    picture: Picture
    label: str
    disputed_cuts: Ints
    counts_graphemes: bool

    @cached_property
    def figures(self) -> dict[str, str]:
        """The figures by their headings, for the whole text however much of it is drawn."""
        placement = self.picture.placement
        tokens = len(placement.tokens)
        # Counted as in a report, so that the two never disagree.
        tally = TokenTally(np.zeros(placement.tokens.ids.max(initial=0) + 1, np.int64))
        tally.count(placement)
        units = f"{placement.unit}s"
        figures = {
            "tokens": f"{tokens:,}",
            f"{units} per token": f"{len(placement.text) / tokens:.2f}" if tokens else "–",
            f"split {units}": f"{tally.split_characters:,}",
            "split graphemes": f"{self.picture.runs.split_graphemes:,}",
            f"unknown {units}": f"{tally.unknown_characters:,}",
        }
        if not self.counts_graphemes:
            del figures["split graphemes"]
        if placement.symbols:
            del figures[f"split {units}"]  # An integer has no parts.
        return figures


def short_labels(names: Sequence[str]) -> list[str]:
    """Leave the owner out of long Hub names, unless it is what tells them apart."""
    short = [
        name.rpartition("/")[2] if len(name) > 20 and " " not in name else name for name in names
    ]
    return short if all(short) and len(set(short)) == len(short) else list(names)


def remarks(rows: Sequence[Row]) -> Iterator[str]:
    """Yield what was left out of each row, and its notes if they are wanted."""
    for row in rows:
        picture = row.picture
        left_out = [picture.left_out] if picture.left_out else []
        for sentence in left_out + (picture.notes if picture.options.notes else []):
            yield f"{row.label}: {sentence}"
