"""Sizes past which an input is refused. Each is far above real use; see docs/limits.md."""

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
