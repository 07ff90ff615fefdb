"""Labelled stretches of text: the forms in which users have them, and the tokens that they take."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from numbers import Real
from typing import Any

import numpy as np
import regex

from tokenseam._base.arrays import Flags, Ints, as_ints
from tokenseam._base.characters import is_space
from tokenseam._base.checks import MOST_ANNOTATIONS
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import count, listing, quoted
from tokenseam.alignment.placement import Placement

Converter = Callable[[Any], Any]

_LABEL_KEYS = ("label", "entity_group", "entity")
_PREDICTED, _SQUAD = ("answer", "start"), ("text", "answer_start")
# The prefixes of BIO, and of its variants BIOES and BILOU.
_TAG = regex.compile(r"(?:([BIESLU])-(?=.))?(.*)", regex.DOTALL)
_BETWEEN_PIECES = regex.compile(r"[\s\p{Cf}]*")
# Scripts that are written without spaces can start a word at any letter.
_WITHIN_WORD = regex.compile(r"(?V1)[\w--[\p{lb=SA}\p{lb=ID}\p{lb=CJ}]]{2}")
# Letters and digits run together, except in scripts whose every character can be a word.
WORD = regex.compile(r"(?V1)[[\w\p{Cf}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+|(?=\S)\X")


@dataclass(frozen=True, slots=True)
class Annotation:
    """A label on the characters `text[start:end]`.

    Example:
        >>> Annotation(0, 8, "LOC").label
        'LOC'
    """

    start: int
    end: int
    label: str


@dataclass(frozen=True, slots=True)
class Span(Annotation):
    """An annotation as it was read, in whatever form it came.

    Attributes:
        score: The confidence that a model gave it.
        set_name: Which of several named sets it is in, such as gold and predicted.
        set_number: That set's place among them.
        sets: How many sets were given, empty ones too.
    """

    score: float | None = field(default=None, compare=False)
    set_name: str | None = None
    set_number: int = 0
    sets: int = 0

    @property
    def shown_label(self) -> str:
        return self.label if self.set_name is None else f"{self.set_name}: {self.label}"

    def __str__(self) -> str:
        return f"({self.start}, {self.end}, {quoted(self.shown_label)})"


def read_sets(
    items: Iterable[Any] | None, placement: Placement, converter: Converter | None = None
) -> tuple[Span, ...]:
    """Read annotations, or a mapping from names to sets of them."""
    if not isinstance(items, Mapping) or "start" in items or _is_answer(items):
        return read_annotations(items, placement, converter)
    return tuple(
        Span(one.start, one.end, one.label, one.score, str(name), number, len(items))
        for number, (name, members) in enumerate(items.items())
        for one in read_annotations(members, placement, converter)
    )


def read_annotations(
    items: Iterable[Any] | None, placement: Placement, converter: Converter | None = None
) -> tuple[Span, ...]:
    """Convert and check annotations, and sort them so that their given order does not matter."""
    if items is None:
        return ()
    if _is_answer(items):
        items = [items]
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise TypeError(
            f"Annotations must be a list, not {type(items).__name__}. Pass one list of them."
        )
    given = list(islice(items, MOST_ANNOTATIONS + 1))
    if len(given) > MOST_ANNOTATIONS:
        raise ValueError(f"There are over {MOST_ANNOTATIONS:,} annotations. Pass fewer at a time.")
    given = list(map(converter, given)) if converter else given
    if given and all(isinstance(item, str | Real) for item in given):
        annotations = _joined(_tagged_words(given, placement), placement)
    elif all(map(_is_answer, given)):
        annotations = list(dict.fromkeys(a for item in given for a in _answers(item, placement)))
    else:
        annotations = [_checked(_read(item), placement.text) for item in given]
        if all(map(_is_piece, given)):
            annotations = _joined(sorted(annotations, key=lambda one: one.start), placement)
    return tuple(sorted(annotations, key=lambda one: (one.start, -one.end, one.label)))


def _checked(annotation: Span, text: str) -> Span:
    if not 0 <= annotation.start <= annotation.end <= len(text):
        raise ValueError(
            f"The annotation {annotation} does not fit a text of length {len(text)}. "
            "Give character positions with 0 <= start <= end <= length."
        )
    return annotation


def _read(item: Any) -> Span:
    fields = _fields(item)
    try:
        start, end, label = fields
        return Span(operator.index(start), operator.index(end), str(label), _given_score(item))
    except (TypeError, ValueError):
        raise TypeError(
            f"Cannot read the annotation {item!r:.120}. Give (start, end, label) with whole "
            "numbers for positions, or pass an annotation_converter."
        ) from None


def _given_score(item: Any) -> float | None:
    score = item.get("score") if isinstance(item, Mapping) else getattr(item, "score", None)
    return float(score) if isinstance(score, Real) else None


def _fields(item: Any) -> tuple[Any, ...]:
    if type(item) in (tuple, list):
        return tuple(item)
    if isinstance(item, Mapping):
        labels = [item[key] for key in _LABEL_KEYS if key in item]
        return item.get("start"), item.get("end"), *labels[:1]
    # In a spaCy span, start and end count words and label is a hash.
    for names in (("start_char", "end_char", "label_"), ("start", "end", "label")):
        if all(hasattr(item, name) for name in names):
            return operator.attrgetter(*names)(item)
    return tuple(item) if isinstance(item, tuple | list) else ()


def _tagged_words(tags: Sequence[Any], placement: Placement) -> list[Span]:
    """Put each tag on its word. The words of a pair's second text follow those of its first."""
    if placement.words is None:
        raise TypeError(
            f"Cannot read the annotation {tags[0]!r:.120}. Give (start, end, label), or pass the "
            "text as a list of words if this is a word's tag."
        )
    starts, ends = placement.words.starts.tolist(), placement.words.ends.tolist()
    if len(tags) != len(starts):
        given = f"{count(len(tags), 'tag')} for {count(len(starts), 'word')}"
        raise ValueError(f'You gave {given}. Give each word one tag, and "O" for no label.')
    if not all(isinstance(tag, str) for tag in tags):
        raise TypeError("The tags are numbers. Pass their names, as in [names[i] for i in tags].")
    return list(map(Span, starts, ends, map(str, tags)))


def _is_piece(item: Any) -> bool:
    """Whether this is one token's result from a pipeline that was given no aggregation_strategy."""
    return isinstance(item, Mapping) and item.keys() & _LABEL_KEYS == {"entity"}


def _joined(pieces: Sequence[Span], placement: Placement) -> list[Span]:
    """Join tagged words or tokens into spans, each with the mean of their scores."""
    spans: list[tuple[str, list[Span]]] = []
    text, open_label, end = placement.text, None, 0
    for piece in pieces:
        prefix, label = _TAG.findall(piece.label)[0]
        # A model that was trained on the first token of each word gives the others B- as well.
        is_in_word = piece.start <= end and _WITHIN_WORD.match(text, max(piece.start - 1, 0))
        goes_on = prefix in ("I", "E", "L") or (prefix == "B" and is_in_word)
        is_next = _BETWEEN_PIECES.fullmatch(text[end : piece.start])
        if goes_on and is_next and label == open_label and piece.start not in placement.breaks_at:
            spans[-1][1].append(piece)
        elif piece.label != "O":
            spans.append((label, [piece]))
        open_label, end = label if prefix in ("B", "I") else None, piece.end
    joined = []
    for label, own in spans:
        scores = [one.score for one in own if one.score is not None]
        mean = sum(scores) / len(scores) if scores else None
        joined.append(Span(own[0].start, own[-1].end, label, mean))
    return joined


def _is_answer(item: Any) -> bool:
    """Whether this is a question-answering pipeline's result, or SQuAD's `answers`."""
    if not isinstance(item, Mapping) or item.keys() & _LABEL_KEYS:
        return False
    return item.keys() >= {*_PREDICTED} or item.keys() >= {*_SQUAD}


def _answers(item: Mapping[str, Any], placement: Placement) -> Iterator[Span]:
    """An answer's position counts from the start of its context, which is either text of a pair."""
    texts, starts = (item[key] for key in (_PREDICTED if "answer" in item else _SQUAD))
    answers = [(texts, starts)] if isinstance(texts, str) else zip(texts, starts, strict=True)
    contexts = list(pairwise([0, *placement.segment_breaks, len(placement.text)]))[::-1]
    for answer, start in answers:
        if not answer:  # The question has none.
            continue
        for opening, end in contexts:
            if start >= 0 and placement.text.startswith(answer, at := opening + int(start), end):
                yield Span(at, at + len(answer), "answer", _given_score(item))
                break
        else:
            raise ValueError(
                f"The answer {quoted(answer)} is not at character {start} of the context. Pass the "
                "context unchanged: as the text, or as pair= after the question."
            )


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
        tagged = one.label if one.label[:2] in ("B-", "I-") else f"B-{one.label}"
        for index in own:
            labels[index] = f"I-{tagged[2:]}"
        labels[own[0]], is_head[own[0]], taken = tagged, True, tokens.stop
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
