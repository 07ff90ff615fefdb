"""Set annotations against tokens: which tokens they take, and which they cut."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import regex

from tokenseam._base.arrays import Flags, Ints, as_ints
from tokenseam._base.characters import is_space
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


def annotated_tokens(placement: Placement, annotations: Sequence[Span]) -> Iterator[range]:
    """Yield the tokens of each annotation. Whitespace at its ends does not count."""
    content = np.flatnonzero(_is_content(placement))
    low = content.searchsorted(as_ints([one.start for one in annotations]))
    high = content.searchsorted(as_ints([one.end for one in annotations]))
    first = np.append(placement.coverage.first[content], 0)[low]
    stop = np.append(0, placement.coverage.stop[content])[high]
    return map(range, first.tolist(), np.where(low < high, stop, 0).tolist())


def token_labels(
    placement: Placement, annotations: Sequence[Span], first_token_only: bool, outermost: bool
) -> list[str | None]:
    chosen = _without_overlaps(
        [one for one in annotations if one.start < one.end and one.label != "O"], outermost
    )
    is_special = placement.tokens.is_kind("special").tolist()
    labels: list[str | None] = [None if special else "O" for special in is_special]
    given_words = _given_words(placement)
    taken, is_head, unlabelled = 0, np.zeros(len(labels), bool), []
    for one, tokens in zip(chosen, annotated_tokens(placement, chosen), strict=True):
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
        labels[own[0]], is_head[own[0]], taken = prefix + bare, True, tokens.stop
    if unlabelled:
        warn_caller(
            f"No token is left for the annotations {listing(unlabelled)}: their text is dropped, "
            "special, or in a token that an earlier annotation has."
        )
    if not first_token_only:
        return labels
    is_head[[*given_words.values()] if placement.words else _find_word_heads(placement)] = True
    return [label if kept else None for label, kept in zip(labels, is_head.tolist(), strict=True)]


def _given_words(placement: Placement) -> dict[int, int]:
    """Map the start of each given word that has tokens to the first of them."""
    if placement.words is None:
        return {}
    starts, _, first_tokens, lengths = placement.words
    return dict(zip(starts[lengths > 0].tolist(), first_tokens[lengths > 0].tolist(), strict=True))


def _find_word_heads(placement: Placement) -> Ints:
    text = placement.text
    segments = pairwise([0, *placement.segment_breaks, len(text)])
    starts = as_ints([word.start() for span in segments for word in WORD.finditer(text, *span)])
    content = np.flatnonzero(_is_content(placement))
    places = content.searchsorted(starts)
    return placement.coverage.first.take(content[places[places < len(content)]])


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
