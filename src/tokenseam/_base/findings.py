"""Something that a reader of a result should know."""

import inspect
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

Level = Literal["info", "warning", "error"]
WORST_FIRST: tuple[Level, ...] = get_args(Level)[::-1]


@dataclass(frozen=True, slots=True)
class Finding:
    """Something to know about an alignment or a view, such as text that the model never sees.

    Attributes:
        code: What was found. A code is kept in every release, so a test can assert on it.
        level: `"info"`, `"warning"` or `"error"`.
        message: Plain sentences for a reader. Their wording may change.
        rows: The rows that it is about, where a view has several.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> [finding] = EncodingVisualizer("bert-base-uncased").align("a 💩").findings
        >>> finding.code, finding.level
        ('unknown-text', 'warning')
    """

    code: str
    level: Level
    message: str
    rows: tuple[int, ...] = ()


def with_name(name: str, findings: Iterable[Finding]) -> list[Finding]:
    """Open each message with the name of what it is about."""
    return [replace(one, message=f"{name}: {one.message}") for one in findings]


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line, however deep in this package the cause was found."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("tokenseam."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
