"""Measure text in the cells of a terminal."""

from functools import lru_cache

import regex
from wcwidth import wcswidth

_COLOR_CODE = regex.compile(r"\x1b\[[\d;]*m")


@lru_cache(maxsize=4096)
def width_of(text: str) -> int:
    return max(0, int(wcswidth(_COLOR_CODE.sub("", text))))


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))
