"""Scored tokens, whichever API or model they came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

from tokenseam.alignment.placement import Placement
from tokenseam.backends.tokens import TokenInfo


class Alternative(NamedTuple):
    """One of the most likely tokens at a place."""

    entry: TokenInfo
    logprob: float


class Prediction(NamedTuple):
    """What the model thought at one token.

    Attributes:
        logprob: The natural logarithm of the token's probability. NaN is no score.
        rank: 1 for the most likely token, or 0 if nothing is known.
        is_rank_exact: If not, the token has this rank or a worse one.
        alternatives: The most likely tokens in order, of which this token can be one.
        is_withheld: Whether an API said only that the token is very unlikely.
        may_be_padding: Whether it is an end token that cannot be told from padding.
    """

    logprob: float = nan
    rank: int = 0
    is_rank_exact: bool = True
    alternatives: Sequence[Alternative] = ()
    is_withheld: bool = False
    may_be_padding: bool = False


@dataclass(frozen=True)
class ScoredText:
    """One choice of a response, or one row of a model's output.

    Attributes:
        placement: The tokens on their text, with the regions `prompt` and `padding`.
        steps: One for each token.
        finish_reason: Why it stopped, in a server's own word. It is not yet escaped.
    """

    placement: Placement
    steps: Sequence[Prediction]
    finish_reason: str = ""
