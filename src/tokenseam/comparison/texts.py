"""Several texts: count them all, and draw them as rows, or as a grid under several tokenizers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from tokenseam._base.findings import Finding, with_name
from tokenseam._base.wording import count, escape_controls, listing, quoted, without_middle
from tokenseam.alignment.annotations import Converter
from tokenseam.alignment.inputs import Input, are_texts, refuse_result
from tokenseam.alignment.truncation import limit_of
from tokenseam.backends.base import Backend
from tokenseam.comparison.rows import COUNT_COLOR, token_tables, with_counts
from tokenseam.rendering import blocks
from tokenseam.rendering.documents import RowChoice, check_rows_drawn, choose_rows
from tokenseam.rendering.phrases import Bar, Cell, Text
from tokenseam.rendering.picture import Picture, make_picture, read_options
from tokenseam.rendering.picture.lanes import Agreement
from tokenseam.rendering.picture.scores import Scores

Inputs: TypeAlias = Input | Mapping[Any, Input] | Iterable[Input]

# What is drawn unless the user chooses the rows.
_MOST_ROWS, _MOST_TOKENS = 50, 50_000
_LONGEST_NAME, _MOST_MENTIONED = 60, 5
_MOST_NOTES_OF_A_KIND = 3
_WARNING = "⚠"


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
            return listing(numbers, _MOST_MENTIONED, self.name)
        return f"Row{'s' * (len(numbers) > 1)} {listing(numbers, _MOST_MENTIONED)}"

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
                f"The Series has no text at {listing(missing, _MOST_MENTIONED, repr)}. "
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


def texts_document(
    counted: CountedTexts, choice: RowChoice, prints_tables: bool
) -> blocks.Document:
    """A row for each text. `prints_tables` says whether a terminal lists the tokens too."""
    texts, counts = counted.texts, counted.counts
    drawn = choose_texts(choice, [counted])
    pictures = _in_one_style(list(map(counted.picture, drawn)))
    options, limit = pictures[0].options, counted.limit.tokens if counted.limit else None
    rows = [blocks.Row(texts.name(n), picture) for n, picture in zip(drawn, pictures, strict=True)]
    left_out = list(check_rows_drawn(len(drawn), len(counts)))
    notes = [*_notes(counted, dict(zip(drawn, pictures, strict=True))), *left_out]
    content: list[blocks.Block] = []
    if options.header:
        rows = with_counts(rows, limit, max(counts))
        details = [counted.name, count(sum(counts), "token")]
        details += [f"at most {max(counts):,} in a text"] if left_out else []
        details += [f"{len(counted.over):,} over the limit of {limit:,}"] if counted.over else []
        details += [f"all within the limit of {limit:,}"] if max(counts) <= (limit or -1) else []
        if spans := sum(one.spans for one in counted.agreements):
            details.append(str(Agreement(sum(one.agreed for one in counted.agreements), spans)))
        if any(picture.placement.words for picture in pictures):
            details.append("words encoded apart")
        content.append(blocks.Heading(count(len(counts), "text"), details, pictures[0].library))
    content.append(blocks.Group([blocks.Rows(rows)]))
    content += [blocks.Legend([blocks.Rows(rows)])] if options.legend else []
    content.append(blocks.Notes([one for one in notes if options.notes or one.code == "not-drawn"]))
    # Without colours, only the tables give the scores.
    prints_tables |= any(picture.scores for picture in pictures)
    content.append(token_tables(rows, "useful" if prints_tables else "optional"))
    findings = [*_merged(texts, dict(enumerate(counted.findings))), *left_out]
    return blocks.Document(f"Tokens of {counted.name}", content, findings, options.palette)


def grid_document(
    columns: Sequence[CountedTexts],
    choice: RowChoice,
    compare: Callable[[Sequence[Picture]], blocks.Document],
) -> blocks.Document:
    """Texts by tokenizers. A row unfolds to what `compare` makes of its pictures."""
    texts = columns[0].texts
    drawn = choose_texts(choice, columns)
    pictures = [{number: counted.picture(number) for number in drawn} for counted in columns]
    options = _in_one_style([one for own in pictures for one in own.values()])[0].options
    most = max(1, *(max(counted.counts) for counted in columns))
    table: list[list[Cell]] = []
    folds = []
    is_chosen = choice is not None and not isinstance(choice, str)
    need: blocks.Need = "essential" if is_chosen else "optional"
    for number in drawn:
        name, row = texts.name(number), [own[number] for own in pictures]
        table.append([name, *(_cell(picture, most) for picture in row)])
        folds.append(blocks.Fold(name, compare(row).blocks, need, is_open=is_chosen))
    totals = (Text(f"{sum(counted.counts):,}", "strong") for counted in columns)
    table.append([Text(f"all {len(texts.keys):,}", "strong"), *totals])
    headings = [blocks.Column(counted.name, "figures") for counted in columns]
    grid = blocks.Table([blocks.Column("text"), *headings], table, folds=folds)

    left_out = list(check_rows_drawn(len(drawn), len(texts.keys)))
    findings, notes = [], []
    for counted, own in zip(columns, pictures, strict=True):
        findings += with_name(counted.name, _merged(texts, dict(enumerate(counted.findings))))
        notes += with_name(counted.name, _notes(counted, own))
    heading = blocks.Heading(
        count(len(texts.keys), "text"), [f"tokens under {count(len(columns), 'tokenizer')}"]
    )
    content: list[blocks.Block] = [heading] if options.header else []
    content.append(blocks.Group([grid]))
    if options.legend and any(_warnings(one) for own in pictures for one in own.values()):
        content.append(blocks.Paragraph(f"{_WARNING} a count with a warning", is_quiet=True))
    warnings = [one for one in notes if options.notes and one.level != "info"]
    content.append(blocks.Notes([*warnings, *left_out]))
    title = f"Tokens of {', '.join(counted.name for counted in columns)}"
    return blocks.Document(title, content, [*findings, *left_out], options.palette)


def _cell(picture: Picture, most: int) -> Cell:
    """Lost text costs few tokens, so a count with a warning must not pass for a good one."""
    tokens, warnings = len(picture.placement.tokens), _warnings(picture)
    sign = [Text(f"{_WARNING} ", tooltip=warnings)] if warnings else []
    return [*sign, f"{tokens:,}", Bar(tokens / most, COUNT_COLOR)]


def _warnings(picture: Picture) -> str:
    return "\n".join(one.message for one in picture.notes if one.level != "info")


def _in_one_style(pictures: list[Picture]) -> list[Picture]:
    """Give a label one colour in all the pictures, and their scores one scale."""
    labels = (one.label for picture in pictures for one in picture.annotations)
    palette = pictures[0].options.palette.with_labels(labels)
    values = [picture.scores.values for picture in pictures if picture.scores]
    limits = Scores(np.concatenate(values)).limits if values else None
    for picture in pictures:
        picture.palette = palette
        if picture.scores and not picture.scores.fixed_range:
            picture.scores = replace(picture.scores, fixed_range=limits)
    return pictures


def _merged(texts: Texts, findings: Mapping[int, Sequence[Finding]]) -> list[Finding]:
    """Tell each finding once, with the texts that have it."""
    rows: dict[Finding, list[int]] = defaultdict(list)
    for number, own in findings.items():
        for one in own:
            rows[one].append(number)
    return [
        replace(one, message=f"{texts.mention(own)}: {one.message}", rows=tuple(own))
        for one, own in rows.items()
    ]


def _notes(counted: CountedTexts, drawn: Mapping[int, Picture]) -> Iterator[Finding]:
    """Show a few findings of each kind, and count the rest. Name and quote only drawn texts."""
    if counted.limit and (over := counted.over):
        who = counted.texts.mention(over, by_name=drawn.keys() >= set(over))
        message = f"{who}: Over the limit of {count(counted.limit.tokens, 'token')}."
        yield Finding("over-limit", "warning", message)
    shown = _merged(counted.texts, {n: one.row_notes for n, one in drawn.items()})
    having: dict[str, dict[int, Finding]] = defaultdict(dict)
    for number, own in enumerate(counted.findings):
        for one in own:
            if one.code != "over-limit" and (number in drawn or one.level != "info"):
                having[one.code][number] = one
    for code, by_row in having.items():
        told = [one for one in shown if one.code == code][:_MOST_NOTES_OF_A_KIND]
        yield from told
        if rest := sorted(by_row.keys() - {number for one in told for number in one.rows}):
            who = counted.texts.mention(rest, by_name=drawn.keys() >= set(rest))
            what = "The same kind of finding." if told else f"The finding {code}."
            yield replace(by_row[rest[0]], message=f"{who}: {what}")
