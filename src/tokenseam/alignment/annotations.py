"""Labelled stretches of text, and the forms in which users have them."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from tokenseam._base.checks import MOST_ANNOTATIONS
from tokenseam._base.wording import quoted

Converter = Callable[[Any], Any]

_LABEL_KEYS = ("label", "entity_group", "entity")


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
class SetAnnotation(Annotation):
    """An annotation of one of several named sets, such as gold and predicted."""

    set_name: str
    set_number: int


def shown_label(annotation: Annotation) -> str:
    prefix = f"{annotation.set_name}: " if isinstance(annotation, SetAnnotation) else ""
    return prefix + annotation.label


def read_sets(
    items: Iterable[Any] | None, text: str, converter: Converter | None = None
) -> tuple[Annotation, ...]:
    """Read annotations, or a mapping from names to sets of them."""
    if not isinstance(items, Mapping) or "start" in items:
        return read_annotations(items, text, converter)
    return tuple(
        SetAnnotation(one.start, one.end, one.label, str(name), number)
        for number, (name, members) in enumerate(items.items())
        for one in read_annotations(members, text, converter)
    )


def read_annotations(
    items: Iterable[Any] | None, text: str, converter: Converter | None = None
) -> tuple[Annotation, ...]:
    """Convert and check annotations, and sort them so that their given order does not matter."""
    if items is None:
        return ()
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise TypeError(
            f"Annotations must be a list, not {type(items).__name__}. Pass one list of them."
        )
    given = list(islice(items, MOST_ANNOTATIONS + 1))
    if len(given) > MOST_ANNOTATIONS:
        raise ValueError(f"There are over {MOST_ANNOTATIONS:,} annotations. Pass fewer at a time.")
    annotations = [_read(converter(item) if converter else item) for item in given]
    for annotation in annotations:
        if not 0 <= annotation.start <= annotation.end <= len(text):
            raise ValueError(
                f"The annotation {describe(annotation)} does not fit a text of length {len(text)}. "
                "Give character positions with 0 <= start <= end <= length."
            )
    return tuple(sorted(annotations, key=lambda one: (one.start, -one.end, one.label)))


def describe(annotation: Annotation) -> str:
    return f"({annotation.start}, {annotation.end}, {quoted(shown_label(annotation))})"


def _read(item: Any) -> Annotation:
    fields = _fields(item)
    try:
        start, end, label = fields
        return Annotation(operator.index(start), operator.index(end), str(label))
    except (TypeError, ValueError):
        raise TypeError(
            f"Cannot read the annotation {item!r:.120}. Give (start, end, label) with whole "
            "numbers for positions, or pass an annotation_converter."
        ) from None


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
