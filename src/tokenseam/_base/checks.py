"""Read and check arguments, sizes and optional dependencies, as several features do."""

import importlib
import numbers
from collections.abc import Container, Iterable, Mapping
from types import ModuleType
from typing import Any


def whole_number(name: str, value: object, *, least: int = 0, alternative: str = "") -> int:
    """Return `value` as an `int`. `alternative` names anything else that the caller accepts."""
    remedy = f"Give a whole number of {least:,} or more"
    remedy += f", or {alternative}." if alternative else "."
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {value!r}. {remedy}")
    if int(value) < least:
        raise ValueError(f"{name} is {value}. {remedy}")
    return int(value)


def check_options(given: Iterable[str], known: Container[str], remedy: str) -> None:
    """Refuse a keyword that Python lets through to `**options`. The remedy may name it as `{}`."""
    for name in given:
        if name not in known:
            raise TypeError(f"There is no option {name!r}. {remedy.format(name)}")


def check_text(text: object, what: str = "The text") -> None:
    """Refuse what no tokenizer can encode; the libraries' own errors for it mislead."""
    if not isinstance(text, str):
        remedy = "Decode it first." if isinstance(text, bytes) else "Pass one string."
        raise TypeError(f"{what} must be a str, not {type(text).__name__}. {remedy}")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{what} has a lone surrogate, U+{ord(text[error.start]):04X}, at position "
            f"{error.start}. Remove it, or decode the text again with the right encoding."
        ) from None


def field_of(source: Any, *names: str) -> Any:
    """Read the first of these keys of a mapping, or attributes of an object, that is not `None`."""
    is_mapping = isinstance(source, (dict, Mapping))  # The first is far quicker to tell.
    for name in names:
        if (value := source.get(name) if is_mapping else getattr(source, name, None)) is not None:
            return value
    return None


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say that `purpose` needs the given extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}, which cannot be imported. Install the extra "
            f"tokenseam[{extra}]: run pip install '.[{extra}]' in the tokenseam folder."
        ) from error


# Each size is far above real use; see docs/performance.md.
# Encoding takes up to 1 kB of memory for a character, before anything is drawn.
MOST_CHARACTERS = 10_000_000
MOST_ANNOTATIONS = 250_000
# Each lane adds an element around every stretch above it.
MOST_LANES = 100
# Browsers take quadratic time to stack marks on one letter.
LONGEST_GRAPHEME = 1_000
# A model is replayed in Python, with an object for each merge or piece.
LONGEST_TRACED = 100_000


def check_length(length: int, unit: str = "characters", *, is_lower_bound: bool = False) -> None:
    if length > MOST_CHARACTERS:
        size = f"{length:,} or more" if is_lower_bound else f"{length:,}"
        raise ValueError(
            f"The input has {size} {unit}, and at most {MOST_CHARACTERS:,} can be aligned at "
            "once. Pass a part of it, or use measure for a whole corpus."
        )


def check_traceable(text: str) -> None:
    if len(text) > LONGEST_TRACED:
        raise ValueError(
            f"The text has {len(text):,} characters, and at most "
            f"{LONGEST_TRACED:,} can be traced. Pass the part that you want explained."
        )
