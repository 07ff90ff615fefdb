"""Checks of arguments that several features take."""

import numbers


def whole_number(name: str, value: object, *, least: int = 0, alternative: str = "") -> int:
    """Return `value` as an `int`. `alternative` names anything else that the caller accepts."""
    remedy = f"Give a whole number of {least:,} or more"
    remedy += f", or {alternative}." if alternative else "."
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {value!r}. {remedy}")
    if int(value) < least:
        raise ValueError(f"{name} is {value}. {remedy}")
    return int(value)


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
