"""Set annotations against tokens: which tokens they take, and which they cut."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
import regex

from tokenseam._base.arrays import Flags, as_ints, is_space
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import listing
from tokenseam.alignment.annotations import Span
from tokenseam.alignment.placement import Placement

# Letters and digits run together, except in scripts whose every character can be a word.
WORD = regex.compile(r"(?V1)[[\w\p{Cf}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+|(?=\S)\X")


def find_cut_tokens(placement: Placement, annotations: Sequence[Span]) -> dict[Span, list[int]]:
    """Find the tokens that have text on both sides of an annotation's edge, whitespace aside."""
    if not annotations:
        return {}
    content = np.flatnonzero(_is_content(placement) & ~placement.is_unaligned)
    edges = as_ints([edge for one in annotations for edge in (one.start, one.end)])
    following = np.searchsorted(content, edges)
    before = np.append(0, placement.coverage.stop[content])[following] - 1
    after = np.append(placement.coverage.first[content], len(placement.tokens))[following]
    cut: dict[Span, list[int]] = {}
    for edge in np.flatnonzero(after <= before).tolist():
        annotation, token = annotations[edge // 2], int(after[edge])
        if annotation.start < annotation.end and token not in cut.setdefault(annotation, []):
            cut[annotation].append(token)
    return cut


def tokens_of(placement: Placement, spans: Sequence[tuple[int, int]]) -> list[range]:
    """Return the tokens of each stretch of the text. Whitespace at its ends does not count."""
    content = np.flatnonzero(_is_content(placement))
    low, high = content.searchsorted(as_ints([*chain(*spans)])).reshape(-1, 2).T
    first = np.append(placement.coverage.first[content], 0)[low]
    stop = np.append(0, placement.coverage.stop[content])[high]
    return list(map(range, first.tolist(), np.where(low < high, stop, 0).tolist()))


def token_labels(
    placement: Placement, annotations: Sequence[Span], first_token_only: bool, outermost: bool
) -> list[str | None]:
    chosen = _without_overlaps(
        [one for one in annotations if one.start < one.end and one.label != "O"], outermost
    )
    is_special = placement.tokens.is_kind("special").tolist()
    labels: list[str | None] = [None if special else "O" for special in is_special]
    given_words = _given_words(placement)
    taken, heads, unlabelled = 0, set(), []
    spans = [(one.start, one.end) for one in chosen]
    for one, tokens in zip(chosen, tokens_of(placement, spans), strict=True):
        # A given word has all its tokens, a lone marker at its start too.
        head = given_words.get(one.start, tokens.start)
        # A token that two annotations share goes to the first.
        own = [i for i in range(max(head, taken), tokens.stop) if not is_special[i]]
        if not own:
            unlabelled.append(str(one))
            continue
        # An NER pipeline's own labels may have their prefixes already.
        prefix, bare = (
            (one.label[:2], one.label[2:]) if one.label[:2] in ("B-", "I-") else ("B-", one.label)
        )
        for index in own:
            labels[index] = f"I-{bare}"
        labels[own[0]], taken = prefix + bare, tokens.stop
        heads.add(own[0])
    if unlabelled:
        warn_caller(
            f"No token is left for the annotations {listing(unlabelled)}: their text is dropped, "
            "special, or in a token that an earlier annotation has."
        )
    if not first_token_only:
        return labels
    heads.update(given_words.values() if placement.words else _find_word_heads(placement))
    return [label if index in heads else None for index, label in enumerate(labels)]


def _given_words(placement: Placement) -> dict[int, int]:
    """Map the start of each given word that has tokens to the first of them."""
    words = np.transpose(placement.words or []).tolist()
    return {start: first_token for start, _, first_token, length in words if length}


def _find_word_heads(placement: Placement) -> list[int]:
    text = placement.text
    segments = pairwise([0, *placement.segment_breaks, len(text)])
    words = [word.span() for span in segments for word in WORD.finditer(text, *span)]
    return [tokens[0] for tokens in tokens_of(placement, words) if tokens]


def _is_content(placement: Placement) -> Flags:
    """Mark the characters that are in a token and are not whitespace."""
    return (placement.coverage.stop > 0) & ~is_space(placement.codes)


def _without_overlaps(annotations: Sequence[Span], outermost: bool) -> list[Span]:
    """Take annotations sorted by start, the longest first."""
    chosen: list[Span] = []
    for annotation in dict.fromkeys(annotations):
        if not chosen or annotation.start >= chosen[-1].end:
            chosen.append(annotation)
            continue
        both = f"The annotations {chosen[-1]} and {annotation}"
        if annotation.end > chosen[-1].end:
            raise ValueError(f"{both} overlap and neither holds the other. Remove or shorten one.")
        if not outermost:
            raise ValueError(
                f"{both} overlap, and a token has one label. Pass outermost=True to keep the outer."
            )
    return chosen
