"""What a comparison says about each tokenizer, whatever the medium."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tokenseam._base.arrays import Ints
from tokenseam._base.findings import Finding
from tokenseam.alignment.losses import count_unknown
from tokenseam.rendering.picture import Picture

DISPUTED = "cut that some rows lack"


@dataclass(frozen=True)
class ComparisonRow:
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

    def labelled(self, finding: Finding) -> Finding:
        return replace(finding, message=f"{self.label}: {finding.message}")

    @cached_property
    def figures(self) -> dict[str, str]:
        """The figures by their headings, for the whole text however much of it is drawn."""
        placement = self.picture.placement
        tokens = len(placement.tokens)
        units = f"{placement.unit}s"
        figures = {
            "tokens": f"{tokens:,}",
            f"{units} per token": f"{len(placement.text) / tokens:.2f}" if tokens else "–",
            f"split {units}": f"{int(placement.is_split.sum()):,}",
            "split graphemes": f"{self.picture.runs.split_graphemes:,}",
            f"unknown {units}": f"{count_unknown(placement):,}",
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


def shown_findings(rows: Sequence[ComparisonRow]) -> list[Finding]:
    return [row.labelled(finding) for row in rows for finding in row.picture.shown_findings]
