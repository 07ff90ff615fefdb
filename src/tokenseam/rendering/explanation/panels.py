"""Group traced tokens into the words that are drawn as one piece."""

from collections.abc import Sequence

from tokenseam.alignment.merges import TracedToken


def group_tokens(tokens: Sequence[TracedToken], most_bytes: int) -> list[list[TracedToken]]:
    """Start a group at each word, and between characters where one would outgrow `most_bytes`."""
    groups: list[list[TracedToken]] = []
    size, previous = 0, b""
    for token in tokens:
        spelled = token.tree.symbol.bytes
        is_inside_character = b"\x80" <= spelled[:1] < b"\xc0"
        # A tokenizer with no pre-tokenizer has one word for the whole text.
        follows_space = spelled.startswith(b" ") and not previous.endswith(b" ")
        # In some scripts hardly a token ends between characters, and a line must end somewhere.
        is_full = size + len(spelled) > most_bytes * (1.5 if is_inside_character else 1)
        if not groups or token.opens_word or follows_space or is_full:
            groups.append([])
            size = 0
        groups[-1].append(token)
        size, previous = size + len(spelled), spelled
    return groups
