"""Find what a length limit takes from an input."""

from typing import Literal

import numpy as np

from tokenseam._base.arrays import as_ints
from tokenseam._base.checks import whole_number
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count
from tokenseam.alignment.placement import Marker, Placement, Region
from tokenseam.alignment.windows import cut_windows
from tokenseam.backends.settings import Limit

MaxLength = int | Literal["auto"] | None


def check_limit_options(max_length: MaxLength, stride: int | None) -> None:
    if max_length is not None and max_length != "auto":
        alternative = '"auto" for the tokenizer\'s own limit, or None for no limit'
        whole_number("max_length", max_length, least=1, alternative=alternative)
    if stride is not None:
        whole_number("stride", stride, alternative="None for no windows")


def limit_of(own_limit: Limit | None, max_length: MaxLength) -> Limit | None:
    """Return the limit that holds, given the tokenizer's own and the user's choice."""
    if max_length is None or max_length == "auto":
        return own_limit if max_length else None
    return Limit(int(max_length), own_limit.side if own_limit else "right")


def apply_limit(
    placement: Placement,
    own_limit: Limit | None,
    max_length: MaxLength = "auto",
    stride: int | None = None,
) -> Placement:
    """Mark where the input is truncated or, with a stride, cut into windows. All the tokens stay.

    Args:
        placement: The whole input.
        own_limit: The tokenizer's own limit.
        max_length: The user's choice, as for `EncodingVisualizer.align`.
        stride: The user's choice. It takes the place of a saved one.
    """
    if (limit := limit_of(own_limit, max_length)) is None:
        if stride is not None:
            raise ValueError("stride needs a limit to cut windows at. Give a number as max_length.")
        return placement
    stride = limit.stride if stride is None else int(stride)
    if stride is not None:
        return cut_windows(placement, limit, stride)
    if len(placement.tokens) <= limit.tokens:
        return placement

    size = count(limit.tokens, "token")
    if max_length != "auto":
        opening = f"The limit is {size}."
    elif limit.is_requested:
        opening = f"The tokenizer is saved with a limit of {size}."
    else:
        opening = f"The model takes at most {size}."
    return _truncate(placement, limit, opening)


def _truncate(placement: Placement, limit: Limit, opening: str) -> Placement:
    lost = _lost_tokens(placement, limit)
    if not lost:
        message = f"{opening} This input has {len(placement.tokens) - limit.tokens:,} more."
        return placement.with_findings(Finding("over-limit", "warning", message))

    starts, ends = placement.spans_of(as_ints([lost[0], lost[-1]]))
    size = count(limit.tokens, "token")
    marker = Marker(
        "truncated", lost[0], "before", f"✂ {size}", f"truncating to {size} cuts the text here"
    )
    where = f"from character {starts[0]:,}"
    if limit.side == "left":
        marker = marker._replace(token=lost[-1], side="after")
        where = f"up to character {ends[-1]:,}"
    message = f"{opening} Truncated to that, the input loses {count(len(lost), 'token')}, {where}."
    placement = placement.with_markers(marker)
    # Text past a limit that nobody asked for may never be cut, so it is not faded.
    if limit.is_requested:
        is_lost = np.zeros(len(placement.tokens), bool)
        is_lost[lost.start : lost.stop] = True
        placement = placement.with_region("truncated", Region("tokens", is_lost))
    return placement.with_findings(Finding("over-limit", "warning", message))


def _lost_tokens(placement: Placement, limit: Limit) -> range:
    """Return the tokens that truncation removes, if they are known and in one stretch."""
    excess = len(placement.tokens) - limit.tokens
    own = np.flatnonzero(~placement.from_template)
    if len(placement.segments) > 1:
        in_first = own < placement.segments[1].first_token
        shorter, own = sorted((own[in_first], own[~in_first]), key=len)
        if not limit.cuts_longer_of_pair or len(own) - excess < len(shorter):
            return range(0)
    if excess > len(own):  # The special tokens alone are over the limit.
        return range(0)
    removed = own[:excess] if limit.side == "left" else own[-excess:]
    return range(removed[0], removed[-1] + 1)
