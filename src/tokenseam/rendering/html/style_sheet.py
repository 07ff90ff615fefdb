"""The style sheet that every view shares."""

import re
from functools import cache
from pathlib import Path

from tokenseam.rendering.marks import MARKS


@cache
def style_sheet() -> str:
    """Return `view.css` and the marks' rules, on one line."""
    parts = [Path(__file__).with_name("view.css").read_text("utf-8")]
    parts += [mark.html.rules for mark in MARKS]
    source = re.sub(r"/\*.*?\*/", "", "".join(parts), flags=re.DOTALL)
    compact = re.sub(r" ?([{};]) ?", r"\1", " ".join(source.split()))
    return re.sub(r"([:,]) ", r"\1", compact)
