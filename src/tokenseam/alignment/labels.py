"""Set annotations against tokens: which tokens they take, and which they cut."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import regex

from tokenseam._base.arrays import Flags, Ints, as_ints, is_space
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import listing
from tokenseam.alignment.annotations import Annotation, describe
from tokenseam.alignment.placement import Placement

# Letters and digits run together, except in scripts whose every character can be a word.
WORD = regex.compile(r"(?V1)[[\w\p{Cf}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+|(?=\S)\X")


def find_cut_tokens(
    placement: Placement, annotations: Sequence[Annotation]
) -> dict[Annotation, list[int]]:
    """Find the tokens that have text on both sides of an annotation's edge, whitespace aside."""
    if not annotations:
        return {}
    content = np.flatnonzero(is_content(placement) & ~placement.is_unaligned)
    edges = as_ints([edge for one in annotations for edge in (one.start, one.end)])
    following = np.searchsorted(content, edges)
    before = np.append(0, placement.coverage.stop[content])[following] - 1
    after = np.append(placement.coverage.first[content], len(placement.tokens))[following]
    cut: dict[Annotation, list[int]] = {}
    for edge in np.flatnonzero(after <= before).tolist():
        annotation, token = annotations[edge // 2], int(after[edge])
        if annotation.start < annotation.end and token not in cut.setdefault(annotation, []):
            cut[annotation].append(token)
    return cut


def token_labels(
    placement: Placement, annotations: Sequence[Annotation], first_token_only: bool, outermost: bool
) -> list[str | None]:
    chosen = _without_overlaps(
        [one for one in annotations if one.start < one.end and one.label != "O"], outermost
    )
    content = np.flatnonzero(is_content(placement))
    first = np.append(placement.coverage.first[content], len(placement.tokens))
    stop = np.append(0, placement.coverage.stop[content])

    def tokens_between(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        return first[np.searchsorted(content, starts)], stop[np.searchsorted(content, ends)]

    starts, ends = as_ints([one.start for one in chosen]), as_ints([one.end for one in chosen])
    has_text = np.searchsorted(content, ends) > np.searchsorted(content, starts)
    is_special = placement.tokens.is_kind("special").tolist()
    labels: list[str | None] = ["O"] * len(placement.tokens)
    is_kept = np.full(len(labels), not first_token_only)
    word_lists = [segment.words for segment in placement.segments if segment.words is not None]
    given_words = {
        start: token
        for words in word_lists
        for start, token in zip(words.starts.tolist(), words.first_tokens.tolist(), strict=True)
        if token >= 0
    }
    taken, unlabelled = 0, []
    for one, head, tail, is_seen in zip(
        chosen, *tokens_between(starts, ends), has_text, strict=True
    ):
        # A given word has all its tokens, a lone marker at its start too.
        head = given_words.get(one.start, head)
        # A token that two annotations share goes to the first.
        own = [i for i in range(max(head, taken), tail if is_seen else 0) if not is_special[i]]
        if not own:
            unlabelled.append(describe(one))
            continue
        # An NER pipeline's own labels may have their prefixes already.
        prefix, bare = (
            (one.label[:2], one.label[2:]) if one.label[:2] in ("B-", "I-") else ("B-", one.label)
        )
        for index in own:
            labels[index] = f"I-{bare}"
        labels[own[0]], is_kept[own[0]], taken = prefix + bare, True, tail
    if unlabelled:
        warn_caller(
            f"No token is left for the annotations {listing(unlabelled)}: their text is dropped, "
            "special, or in a token that an earlier annotation has."
        )
    if first_token_only:
        heads = as_ints(list(given_words.values()))
        if not word_lists:
            word_starts = _find_word_starts(placement)
            heads = tokens_between(word_starts, word_starts)[0]
        is_kept[heads[heads < len(labels)]] = True
    return [
        label if kept and not special else None
        for label, kept, special in zip(labels, is_kept.tolist(), is_special, strict=True)
    ]


def _find_word_starts(placement: Placement) -> Ints:
    text = placement.text
    segments = pairwise([0, *placement.segment_breaks, len(text)])
    return as_ints([word.start() for span in segments for word in WORD.finditer(text, *span)])


def is_content(placement: Placement) -> Flags:
    """Mark the characters that are in a token and are not whitespace."""
    return (placement.coverage.stop > 0) & ~is_space(placement.codes)


def _without_overlaps(annotations: Sequence[Annotation], outermost: bool) -> list[Annotation]:
    """Take annotations sorted by start, the longest first."""
    chosen: list[Annotation] = []
    for annotation in dict.fromkeys(annotations):
        if not chosen or annotation.start >= chosen[-1].end:
            chosen.append(annotation)
            continue
        both = f"The annotations {describe(chosen[-1])} and {describe(annotation)}"
        if annotation.end > chosen[-1].end:
            raise ValueError(f"{both} overlap and neither holds the other. Remove or shorten one.")
        if not outermost:
            raise ValueError(
                f"{both} overlap, and a token has one label. Pass outermost=True to keep the outer."
            )
    return chosen
