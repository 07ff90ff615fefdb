"""Read several texts with what belongs to each, and count them all under a tokenizer."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from tokenseam._base.findings import Finding
from tokenseam._base.wording import (
    count,
    escape_controls,
    listing,
    listing_of,
    quoted,
    without_middle,
)
from tokenseam.alignment.annotations import Converter
from tokenseam.alignment.inputs import Input, are_texts
from tokenseam.alignment.inputs.results import refuse_result
from tokenseam.alignment.truncation import limit_of
from tokenseam.backends.base import Backend
from tokenseam.rendering.documents import RowChoice, choose_rows
from tokenseam.rendering.picture import Picture, make_picture, read_options
from tokenseam.rendering.picture.lanes import Agreement

Inputs: TypeAlias = Input | Mapping[Any, Input] | Iterable[Input]

# What is drawn unless the user chooses the rows.
_MOST_ROWS, _MOST_TOKENS = 50, 50_000
_LONGEST_NAME, _MOST_MENTIONED = 60, 5


class Texts:
    """Several inputs. Their keys are a mapping's, a Series' index, or else their numbers."""

    def __init__(self, items: Sequence[tuple[Any, Any]]) -> None:
        self.keys = [key for key, _ in items]
        self.inputs = [_as_list(one) for _, one in items]
        self._has_names = self.keys != list(range(len(items)))

    def name(self, number: int) -> str:
        name = str(self.keys[number]) if self._has_names else f"Row {number}"
        return escape_controls(without_middle(name, _LONGEST_NAME))

    def mention(self, numbers: Sequence[int], by_name: bool = True) -> str:
        """List some texts by their names, or by the numbers that `rows` takes."""
        if by_name and self._has_names:
            return listing_of(numbers, self.name, _MOST_MENTIONED)
        return f"Row{'s' * (len(numbers) > 1)} {listing_of(numbers, str, _MOST_MENTIONED)}"

    def one_each(self, given: Any, option: str) -> Sequence[Any]:
        """Hand out an option's values: a list by position, a mapping or a Series by name."""
        if given is None or isinstance(given, str):
            return [given] * len(self.keys)
        remedy = "Give a list with an item for each text, or a mapping from a text's name."
        if isinstance(given, Mapping) or _is_series(given):
            items = list(given.items())
            if [key for key, _ in items] == self.keys:  # An index may repeat a name.
                return [value for _, value in items]
            by_key, keys = dict(items), set(self.keys)
            if strangers := [quoted(str(key), _LONGEST_NAME) for key in by_key if key not in keys]:
                raise ValueError(f"{option} names no such text: {listing(strangers)}. {remedy}")
            return [by_key.get(key) for key in self.keys]
        if len(values := list(given)) != len(self.keys):
            problem = f"has {count(len(values), 'item')} for {count(len(self.keys), 'text')}"
            raise ValueError(f"{option} {problem}. {remedy}")
        return values

    def annotations_of_each(self, given: Any) -> Sequence[Any]:
        """A mapping that names no text names sets, such as gold and predicted, of all texts."""
        if not isinstance(given, Mapping) or not given or given.keys() & self.keys:
            return self.one_each(given, "annotations")
        sets = [self.one_each(own, f"The set {name!r}") for name, own in given.items()]
        return [dict(zip(given, own, strict=True)) for own in zip(*sets, strict=True)]


def read_texts(given: Any, is_split_into_words: bool | None, rows: RowChoice) -> Texts | None:
    """Return the inputs if there are several, or `None` for one input in any form."""
    given = _as_list(given)
    items = []
    if isinstance(given, Mapping) and "role" not in given:
        if not all(isinstance(one, str) for one in given.values()):  # A text may be named "output".
            refuse_result(given)
        if not (items := list(given.items())):
            raise ValueError('There are no texts. Give at least one, as in {"English": "Hello"}.')
    elif _is_series(given) and given.dtype.kind not in "iu":  # Integers are one sequence.
        if missing := given.index[given.isna()].tolist():
            raise ValueError(
                f"The Series has no text at {listing_of(missing, repr, _MOST_MENTIONED)}. "
                'Use .dropna() or .fillna("").'
            )
        items = list(given.items())
    elif hasattr(given, "columns"):
        raise TypeError('This is a whole table. Pass its column of texts, as in frame["text"].')
    elif are_texts(given, is_split_into_words) or _has_lists(given):
        items = list(enumerate(given))
    if not items and not (isinstance(rows, str) and rows == "auto"):
        raise ValueError("rows chooses among several texts, and this is one input. Leave it out.")
    return Texts(items) if items else None


def _as_list(given: Any) -> Any:
    """A data frame keeps a chat or a list of words as an array."""
    return given.tolist() if isinstance(given, np.ndarray) and given.dtype.kind in "OU" else given


def _has_lists(given: Any) -> bool:
    """Whether a list holds chats, lists of words or sequences."""
    if not isinstance(given, Sequence) or isinstance(given, str):
        return False
    return any(issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, given)))


def _is_series(given: object) -> bool:
    return getattr(given, "ndim", None) == 1 and hasattr(given, "items")


def reusable(given: Any) -> Any:
    """Read iterators into lists, or the first picture would use them up."""
    if isinstance(given, Mapping):
        return {name: reusable(members) for name, members in given.items()}
    return list(given) if isinstance(given, Iterator | ValuesView) else given


class CountedTexts:
    """Several texts under one tokenizer. Each is counted and checked, and few pictures are kept.

    Attributes:
        name: The tokenizer's, safe to print.
        counts: The tokens of each text.
        findings: Those of each text.
        agreements: How far the sets of annotations agree on each.
        limit: The limit that the user gave, or the tokenizer's own if a text passes it.
        over: The numbers of the texts that pass the limit and are not cut into windows.
        picture: Returns the picture of a text, by its number.
    """

    def __init__(
        self,
        backend: Backend,
        texts: Texts,
        annotations: Any,
        *,
        converter: Converter | None,
        scores: Any = None,
        pair: Any = None,
        is_split_into_words: bool | None = None,
        **options: Any,
    ) -> None:
        read_options(texts.inputs[0], **options)  # A wrong option is no one text's fault.
        # `False` spoke of the outer list. An inner one can only be words.
        options |= {"is_split_into_words": is_split_into_words or None, "converter": converter}
        annotations = list(map(reusable, texts.annotations_of_each(annotations)))
        scores = list(map(reusable, texts.one_each(scores, "scores")))
        pairs = texts.one_each(pair, "pair")

        def picture_of(number: int) -> Picture:
            own = options | {"scores": scores[number], "pair": pairs[number]}
            try:
                return make_picture(backend, texts.inputs[number], annotations[number], **own)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"{texts.mention([number])}: {error}") from error

        self.texts, self.picture = texts, lru_cache(_MOST_ROWS)(picture_of)
        self.counts: list[int] = []
        self.findings: list[list[Finding]] = []
        self.agreements: list[Agreement] = []
        for number in range(len(texts.inputs)):
            picture = self.picture(number)
            self.counts.append(len(picture.placement.tokens))
            self.findings.append(picture.findings)
            self.agreements.append(picture.agreement)
        self.name = picture.name
        self.over = [
            number
            for number, own in enumerate(self.findings)
            if any(one.code == "over-limit" for one in own)
        ]
        max_length = options.get("max_length", "auto")
        is_of_interest = max_length != "auto" or self.over
        self.limit = limit_of(backend.settings.limit, max_length) if is_of_interest else None


def choose_texts(choice: RowChoice, columns: Sequence[CountedTexts]) -> list[int]:
    """Return the numbers of the texts to draw. Unless the user chooses, warnings come first."""
    sizes = np.sum([counted.counts for counted in columns], axis=0).tolist()
    warned = [
        number
        for number in range(len(sizes))
        if any(one.level != "info" for counted in columns for one in counted.findings[number])
    ]
    return choose_rows(choice, sizes, warned, _MOST_ROWS, _MOST_TOKENS)
