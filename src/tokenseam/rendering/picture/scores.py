"""One number per token, and the colours of their heat map."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from math import floor, inf, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenseam._base.arrays import Ints
from tokenseam._base.wording import count
from tokenseam.alignment.placement import Placement
from tokenseam.rendering.colors import tint

# Red against blue holds for colour-blind readers. Strength is opacity, which suits any background.
_POSITIVE, _NEGATIVE, NO_SCORE = "#f0403c", "#2878f0", "#00000000"
_FAINTEST, _STRONGEST = 0.05, 0.72
STEPS = 32
# A run has a stripe for each of its tokens, up to this many.
MOST_STRIPES = 32
# The level of a token with no score.
NO_LEVEL = STEPS + 1


@dataclass(frozen=True)
class Scores:
    """The scores of a picture's tokens.

    Attributes:
        values: One for each token; NaN is no score.
        fixed_range: The ends of the colour bar, if they do not follow the values.
        name: What tooltips, the table and the legend call a score.
    """

    values: NDArray[np.float64]
    fixed_range: tuple[float, float] | None = None
    name: str = "score"

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The ends of the colour bar. If the values have both signs, zero is in the middle."""
        if self.fixed_range is not None:
            return self.fixed_range
        finite = self.values[np.isfinite(self.values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        if (self.values < 0).any() and (self.values > 0).any():
            reach = max(abs(low), abs(high)) or 1.0
            return -reach, reach
        if low == high:
            low, high = min(low, 0.0), max(high, 0.0)
        if low == high:
            return (-1.0, 0.0) if (self.values < 0).any() else (0.0, 1.0)
        return low, high

    @property
    def has_both_signs(self) -> bool:
        low, high = self.limits
        return low < 0 < high

    @cached_property
    def levels(self) -> Ints:
        """Each token's step along the colour bar, from 0 to `STEPS`, or `NO_LEVEL`."""
        shares = self._shares(self.values.clip(*self.limits))
        return np.array(np.nan_to_num(np.rint(shares * STEPS), nan=NO_LEVEL), np.int64)

    def _shares(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        # Scaled first, as the width of the range could overflow.
        scale = max(map(abs, self.limits))
        low, high = (limit / scale for limit in self.limits)
        return (values / scale - low) / (high - low)

    def strength(self, level: int) -> float:
        """Return -1 for the strongest negative colour, up to 1 for the strongest positive one."""
        low, high = self.limits
        share = level / STEPS
        if low >= 0:
            return share
        if high <= 0:
            return share - 1
        # Zero has no colour, and equal distances from it are equally strong.
        reach = max(-low, high)
        return (1 - share) * low / reach + share * high / reach

    def strongest(self, levels: Iterable[int]) -> int:
        """Choose one of a run's levels, where there is room for only one colour."""
        scored = (level for level in levels if level != NO_LEVEL)
        return max(scored, key=lambda level: abs(self.strength(level)), default=NO_LEVEL)

    def color(self, level: int) -> str:
        if level == NO_LEVEL:
            return NO_SCORE
        strength = self.strength(level)
        hue = _NEGATIVE if strength < 0 or self.limits[1] <= 0 else _POSITIVE
        if strength == 0 and self.has_both_signs:
            hue = "#888888"
        return tint(hue, _FAINTEST + (_STRONGEST - _FAINTEST) * abs(strength))

    def text(self, index: int) -> str:
        value = self.values[index]
        return "none" if np.isnan(value) else f"{value:.{self._digits}g}"

    @property
    def limit_texts(self) -> list[str]:
        return [f"{limit:.{self._digits}g}" for limit in self.limits]

    @property
    def legend(self) -> str:
        """What the colour bar is called."""
        return self.name

    @cached_property
    def _digits(self) -> int:
        """Enough significant digits to tell a hundred steps of the range apart."""
        scale = max(map(abs, self.limits))
        low, high = (limit / scale for limit in self.limits)
        return max(4, 3 - floor(log10(high - low)))


@dataclass(frozen=True)
class Probabilities(Scores):
    """Scores from 0 to 1. The unlikely tokens are the ones to look at, so theirs is the colour."""

    fixed_range: tuple[float, float] | None = (0.001, 1.0)
    name: str = "probability"

    def _shares(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """On a linear scale, most tokens of a sampled text would have the strongest colour."""
        return np.asarray(1 - np.log10(values) / log10(self.limits[0]))

    def strength(self, level: int) -> float:
        # The curve keeps an even chance apart from certainty.
        return float((1 - level / STEPS) ** 0.75)

    @property
    def limit_texts(self) -> list[str]:
        low, high = self.limits
        return [f"≤{low:g}", f"{high:g}"]

    @property
    def legend(self) -> str:
        return f"{self.name} (log scale)"

    def text(self, index: int) -> str:
        value = self.values[index]
        return "none" if np.isnan(value) else probability_text(value)


def probability_text(value: float) -> str:
    """Give three digits, but round no token to certain or impossible."""
    if value == 0:
        return "≈0"
    if value > 0.999:
        return f"{value:.4f}" if value < 0.9999 else "≈1"
    return f"{value:.3g}"


def read_scores(scores: Any, placement: Placement, score_range: Any = None) -> Scores | None:
    """Accept a list, an array or a tensor on any device, with or without a batch of one."""
    fixed_range = None if score_range is None else _read_range(score_range)
    if scores is None:
        return None
    if isinstance(scores, Mapping | Set | str):
        raise TypeError(
            f"scores must be numbers in the tokens' order, not a {type(scores).__name__}."
        )
    try:
        values = np.array(scores.tolist() if hasattr(scores, "tolist") else list(scores), float)
    except (TypeError, ValueError):
        raise TypeError(f"scores must be numbers, one per token, not {scores!r:.80}.") from None
    if sum(size > 1 for size in values.shape) > 1:
        raise ValueError(f"scores has the shape {values.shape}. Reduce it to one number per token.")
    tokens, added = len(placement.tokens), int(placement.from_template.sum())
    if values.size != tokens:
        hint = "Special tokens count too, and none was added here."
        if added:
            hint = f"That includes {count(added, 'special token')}, which can be given NaN."
        if added and placement.origin == "text":
            hint += " Or draw the text with add_special_tokens=False."
        raise ValueError(f"Got {count(values.size, 'score')} for {count(tokens, 'token')}. {hint}")
    return Scores(values.ravel(), fixed_range)


def _read_range(score_range: Any) -> tuple[float, float]:
    problem = f"score_range is {score_range!r:.80}. Give two finite numbers, the lower one first."
    try:
        low, high = map(float, score_range)
    except (TypeError, ValueError):
        raise TypeError(problem) from None
    if not -inf < low < high < inf:
        raise ValueError(problem)
    return low, high
