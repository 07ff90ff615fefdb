"""Show one text under several tokenizers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tokenseam._base.checks import whole_number
from tokenseam._base.findings import Finding
from tokenseam._base.wording import listing, quoted
from tokenseam.alignment.annotations import Converter
from tokenseam.alignment.inputs import Input
from tokenseam.alignment.losses import count_unknown
from tokenseam.backends.named import Tokenizers, resolve_tokenizers
from tokenseam.comparison.rows import compared_rows, find_other_ids
from tokenseam.rendering.blocks import (
    Block,
    Column,
    Document,
    Fold,
    Group,
    Heading,
    Legend,
    Notes,
    Row,
    Rows,
    Table,
    TokenList,
)
from tokenseam.rendering.phrases import Bar, Cell, Text
from tokenseam.rendering.picture import make_picture
from tokenseam.rendering.view import View


def compare(
    tokenizers: Tokenizers,
    text: Input,
    annotations: Iterable[Any] | None = None,
    *,
    width: int = 64,
    annotation_converter: Converter | None = None,
    scores: Mapping[str, Iterable[float | None]] | None = None,
    table: bool = False,
    **options: Any,
) -> View:
    """Draw one text under several tokenizers, a row each, and mark the cuts they disagree on.

    Args:
        tokenizers: A list of anything that `EncodingVisualizer` takes, or a mapping from the name
            to show to such a tokenizer.
        text: As for `EncodingVisualizer.render`.
        annotations: As for `EncodingVisualizer.render`. They are drawn on every row.
        width: A text of more columns than this is cut into stretches, each with all the rows, so
            that the same words stay under each other.
        annotation_converter: As for `EncodingVisualizer`.
        scores: For any of the rows, by its name, one number per token to draw as a heat map.
        table: List each tokenizer's first tokens in a table.
        **options: Any other option of `EncodingVisualizer.render`. It applies to every row.

    Raises:
        TypeError: If `tokenizers` is a single tokenizer, or `scores` is not a mapping.
        ValueError: If there are no tokenizers, `width` is under 1, or `scores` names no row.

    Example:
        >>> compare(["gpt2", "hebrew-bpe"], "Shalom, שלום", header=False, legend=False)
        gpt2        Sh┈│al│om│,│ ┆ש²┃ל┃ו┃ם²
        hebrew-bpe  S┃h│al│om│,│ שלום
    """
    width = whole_number("width", width, least=1)
    named = resolve_tokenizers(tokenizers)
    scores = _checked_scores(scores, list(named))
    text, annotations = _reusable(text), _reusable(annotations)
    pictures = [
        make_picture(
            tokenizer,
            text,
            annotations,
            converter=annotation_converter,
            scores=scores.get(name),
            table=table,
            **options,
        )
        for name, tokenizer in named.items()
    ]
    return View(document(compared_rows(pictures, width)))


def _checked_scores(scores: object, names: list[str]) -> Mapping[str, Any]:
    if scores is None:
        return {}
    remedy = f"Map the name of a row to its scores. The rows are {listing(names, 10)}."
    if not isinstance(scores, Mapping):
        raise TypeError(f"Each row has its own tokens, so scores cannot be one list. {remedy}")
    if strangers := [quoted(str(name), 60) for name in scores if name not in names]:
        raise ValueError(f"There are scores for {listing(strangers)}, but no such row. {remedy}")
    return scores


def _reusable(given: Any) -> Any:
    """Read iterators into lists, or the first row would use them up."""
    if isinstance(given, Mapping):
        return {name: _reusable(members) for name, members in given.items()}
    return list(given) if isinstance(given, Iterator) else given


def document(comparison: Rows) -> Document:
    pictures = [row.picture for row in comparison.rows]
    findings = _named_findings(comparison.rows, [picture.findings for picture in pictures])
    blocks = [*blocks_above(comparison), Group([comparison]), *blocks_below(comparison)]
    title = f"Tokens of {', '.join(picture.name for picture in pictures)}"
    return Document(title, blocks, findings, pictures[0].options.palette)


def blocks_above(comparison: Rows) -> list[Block]:
    rows = comparison.rows
    return [Group([_figures(rows)])] if rows[0].picture.options.header else []


def blocks_below(comparison: Rows) -> list[Block]:
    """Return the legend, the findings and the token tables."""
    rows = comparison.rows
    options = rows[0].picture.options
    own = [[*filter(None, [row.picture.left_out]), *row.picture.notes] for row in rows]
    findings = _named_findings(rows, own)
    # That a row stops early is said even without notes.
    notes = Notes([one for one in findings if options.notes or one.code == "not-drawn"])
    tables: list[Block] = []
    for picture in (row.picture for row in rows if options.table and row.picture.drawn_tokens):
        tables.append(Group([Heading(picture.name, level=3), TokenList(picture)]))
    return [
        Group([Legend(rows), notes] if options.legend else [notes]),
        Fold("Token tables", tables, "useful"),
    ]


def _named_findings(rows: Sequence[Row], of_rows: Sequence[list[Finding]]) -> list[Finding]:
    """Open each row's findings with its name, and add what its ids say."""
    named = []
    for row, findings, other_ids in zip(rows, of_rows, find_other_ids(rows), strict=True):
        for one in filter(None, [*findings, other_ids]):
            message = one.message
            if one is row.picture.left_out:
                message = f"The row stops early. {row.picture.describe_left_out()}"
            named.append(replace(one, message=f"{row.name}: {message}"))
    return named


def _figures(rows: Sequence[Row]) -> Table:
    """Count the whole text, drawn or not."""
    counts_graphemes = any(row.picture.splits_other_graphemes for row in rows)
    is_cut = any(row.stop_sign for row in rows)
    most = max(1, *(len(row.picture.placement.tokens) for row in rows))
    table = []
    for picture in (row.picture for row in rows):
        placement = picture.placement
        tokens, units = len(placement.tokens), f"{placement.unit}s"
        figures: dict[str, Cell] = {"tokens": f"{tokens:,}", "": Bar(tokens / most)}
        if is_cut:
            figures["tokens drawn"] = f"{picture.drawn_tokens:,}"
        figures[f"{units} per token"] = f"{len(placement.text) / tokens:.2f}" if tokens else "–"
        if not placement.symbols:  # An integer has no parts.
            figures[f"split {units}"] = f"{int(placement.is_split.sum()):,}"
        if counts_graphemes:
            figures["split graphemes"] = f"{picture.runs.split_graphemes:,}"
        figures[f"unknown {units}"] = f"{count_unknown(placement):,}"
        table.append([Text(picture.name, "strong", f"via {picture.library}"), *figures.values()])
    columns = [Column(heading, "figures" if heading else "words") for heading in figures]
    return Table([Column("tokenizer"), *columns], table)
