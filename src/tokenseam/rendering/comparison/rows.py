"""What a comparison says about each tokenizer, whatever the medium."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokenseam.alignment.arrays import any_between
from tokenseam.backends.base import Ints
from tokenseam.rendering.picture import Picture

HEADINGS = ("tokens", "characters per token", "split characters", "unknown characters")
DISPUTED = "cut that not all make"


@dataclass(frozen=True)
class Row:
    """One tokenizer's part in a comparison.

    Attributes:
        picture: Its tokens.
        label: Its name, as short as it can be beside the others.
        disputed_cuts: The positions of its drawn cuts that another tokenizer does not make.
    """

    picture: Picture
    label: str
    disputed_cuts: Ints

    @cached_property
    def figures(self) -> tuple[str, ...]:
        """One figure for each of `HEADINGS`, for the whole text however much of it is drawn."""
        placement = self.picture.placement
        tokens, coverage = len(placement.tokens), placement.coverage
        is_unknown = any_between(placement.tokens.is_kind("unknown"), coverage.first, coverage.stop)
        return (
            f"{tokens:,}",
            f"{len(placement.text) / tokens:.2f}" if tokens else "–",
            f"{np.count_nonzero(placement.is_split):,}",
            f"{np.count_nonzero(is_unknown):,}",
        )


def distinct_names(names: Sequence[str]) -> list[str]:
    """Number the names that occur more than once."""
    uses, taken = Counter(names), set(names)
    distinct = []
    for name in names:
        numbered, number = name, 0
        while uses[name] > 1 and numbered in taken:
            number += 1
            numbered = f"{name} ({number})"
        taken.add(numbered)
        distinct.append(numbered)
    return distinct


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
