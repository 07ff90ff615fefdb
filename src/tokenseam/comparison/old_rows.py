"""What a comparison says about each tokenizer, whatever the medium."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tokenseam._base.arrays import Flags, Ints
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.alignment.losses import count_unknown
from tokenseam.comparison.cuts import find_crowded
from tokenseam.rendering.picture import Picture

DISPUTED = "cut that some rows lack"
DISPUTED_COLOR = "#d6249f"


@dataclass(frozen=True)
class ComparisonRow:
    """One tokenizer's part in a comparison.

    Attributes:
        picture: Its tokens.
        label: Its name, as short as it can be beside the others.
        disputed_cuts: The positions of its drawn cuts that another tokenizer does not make.
        other_ids: How its ids differ from those of an earlier row that has the same cuts.
    """

    picture: Picture
    label: str
    disputed_cuts: Ints
    other_ids: Finding | None

    @cached_property
    def is_crowded(self) -> Flags:
        """Marks the disputed cuts that are among many others."""
        return find_crowded(self.picture, self.disputed_cuts)

    @property
    def findings(self) -> list[Finding]:
        """Every finding, whether or not it is shown. Each opens with the row's label."""
        return self._labelled([self._left_out, *self.picture.notes, self.other_ids])

    @property
    def shown_findings(self) -> list[Finding]:
        if self.picture.options.notes:
            return self.findings
        return self._labelled([self._left_out])

    @property
    def stop_sign(self) -> str:
        """What to write where the row stops, if `max_tokens` stops it."""
        left_out = len(self.picture.placement.tokens) - self.picture.drawn_tokens
        return f"… {count(left_out, 'more token')}" if left_out else ""

    @property
    def _left_out(self) -> Finding | None:
        """The picture's own note opens with an ellipsis, which suits only the end of its text."""
        if (finding := self.picture.left_out) is None:
            return None
        return replace(finding, message=f"The row stops early. {self.picture.describe_left_out()}")

    def _labelled(self, findings: Sequence[Finding | None]) -> list[Finding]:
        return [replace(one, message=f"{self.label}: {one.message}") for one in findings if one]


def find_figures(rows: Sequence[ComparisonRow]) -> list[dict[str, str]]:
    """Return each row's figures by heading. They count the whole text, drawn or not."""
    counts_graphemes = any(row.picture.splits_other_graphemes for row in rows)
    is_cut = any(row.stop_sign for row in rows)
    table = []
    for picture in (row.picture for row in rows):
        placement = picture.placement
        tokens, units = len(placement.tokens), f"{placement.unit}s"
        figures = {"tokens": f"{tokens:,}"}
        if is_cut:
            figures["tokens drawn"] = f"{picture.drawn_tokens:,}"
        figures[f"{units} per token"] = f"{len(placement.text) / tokens:.2f}" if tokens else "–"
        if not placement.symbols:  # An integer has no parts.
            figures[f"split {units}"] = f"{int(placement.is_split.sum()):,}"
        if counts_graphemes:
            figures["split graphemes"] = f"{picture.runs.split_graphemes:,}"
        figures[f"unknown {units}"] = f"{count_unknown(placement):,}"
        table.append(figures)
    return table


def short_labels(names: Sequence[str]) -> list[str]:
    """Leave the owner out of long Hub names, unless it is what tells them apart."""
    short = [
        name.rpartition("/")[2] if len(name) > 20 and " " not in name else name for name in names
    ]
    return short if all(short) and len(set(short)) == len(short) else list(names)


def shown_findings(rows: Sequence[ComparisonRow]) -> list[Finding]:
    return [finding for row in rows for finding in row.shown_findings]
