"""Find what a length limit takes from an input."""

from dataclasses import replace

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.alignment.placement import Marker, Placement, Region
from tokenseam.backends.base import Limit


def apply_limit(placement: Placement, limit: Limit | None) -> Placement:
    """Mark the tokens that truncation to `limit` would remove. All the tokens stay."""
    if limit is None or len(placement.tokens) <= limit.tokens:
        return placement
    size = count(limit.tokens, "token")
    opening = f"The tokenizer is saved with a limit of {size}."
    lost = _lost_tokens(placement, limit)
    if not lost:
        message = f"{opening} This input has {len(placement.tokens) - limit.tokens:,} more."
        return placement.with_findings(Finding("over-limit", "warning", message))

    starts, ends = placement.spans
    marker = Marker(
        "truncated", lost[0], "before", f"✂ {size}", f"truncating to {size} cuts the text here"
    )
    where = f"from character {starts[lost[0]]:,}"
    if limit.side == "left":
        marker = marker._replace(token=lost[-1], side="after")
        where = f"up to character {ends[lost[-1]]:,}"
    message = (
        f"{opening} Truncated to that, the input loses {count(len(lost), 'token')}, {where}. "
        f"{limit.caveat}"
    )
    is_lost = np.zeros(len(placement.tokens), bool)
    is_lost[lost.start : lost.stop] = True
    marked = replace(placement, markers=(*placement.markers, marker))
    marked = marked.with_region("truncated", Region("tokens", is_lost))
    return marked.with_findings(Finding("over-limit", "warning", message.rstrip()))


def _lost_tokens(placement: Placement, limit: Limit) -> range:
    """Return the tokens that truncation removes, if they are known and in one stretch."""
    excess = len(placement.tokens) - limit.tokens
    own = np.flatnonzero(~placement.from_template)
    if len(placement.segments) > 1:
        in_first = own < placement.segments[1].first_token
        shorter, own = sorted((own[in_first], own[~in_first]), key=len)
        if not limit.cuts_longer_of_pair or len(own) - excess < len(shorter):
            return range(0)
    removed = own[:excess] if limit.side == "left" else own[-excess:]
    return range(removed[0], removed[-1] + 1) if len(removed) else range(0)
