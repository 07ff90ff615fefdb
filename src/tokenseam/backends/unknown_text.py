"""Find what unknown tokens replaced, for libraries that do not tell."""

from collections.abc import Sequence
from itertools import groupby


def fill_unknown(word: str, spellings: Sequence[str | None]) -> list[str] | None:
    """Return the text of each unknown token in a word, or `None` if it cannot be told.

    Args:
        word: The text that the model was given.
        spellings: What each of its tokens spells, with `None` for an unknown token.
    """
    runs = [list(run) for _, run in groupby(spellings, lambda spelled: spelled is None)]
    found: list[str] = []
    cursor = unknown = 0
    for number, run in enumerate([*runs, []]):
        if run and run[0] is None:
            unknown = len(run)
            continue
        known = "".join(filter(None, run))
        if not unknown:
            start = cursor
        elif number >= len(runs) - 1:
            start = len(word) - len(known)
        else:
            start = word.find(known, cursor + unknown)
        if start < cursor + unknown or not word.startswith(known, start):
            return None
        # Unknown tokens in a row can be told apart only if each stands for one character.
        lost = word[cursor:start]
        if unknown > 1 and len(lost) != unknown:
            return None
        found += [lost] if unknown == 1 else lost
        cursor, unknown = start + len(known), 0
    return found if cursor == len(word) else None
