"""Show a text, or several, under several tokenizers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tokenseam._base.checks import whole_number
from tokenseam._base.findings import Finding, with_name
from tokenseam._base.wording import listing, quoted
from tokenseam.alignment.annotations import Converter
from tokenseam.alignment.findings import find_unknown
from tokenseam.backends.load import Tokenizers, resolve_tokenizers
from tokenseam.comparison.rows import compared_rows, find_other_ids, token_tables
from tokenseam.comparison.texts import CountedTexts, Inputs, grid_document, read_texts, reusable
from tokenseam.rendering.blocks import Block, Document, Group, Legend, Notes, Paragraph, Row, Rows
from tokenseam.rendering.documents import RowChoice
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.rendering.view import View


def compare(
    tokenizers: Tokenizers,
    text: Inputs,
    annotations: Iterable[Any] | None = None,
    *,
    width: int = 64,
    annotation_converter: Converter | None = None,
    scores: Mapping[str, Iterable[Any]] | None = None,
    table: bool = False,
    rows: RowChoice = "auto",
    **options: Any,
) -> View:
    """Draw one text under several tokenizers, a row each, and mark the cuts they disagree on.

    Several texts make a grid of counts, in which each text unfolds to its comparison.

    Args:
        tokenizers: A list of visualizers, or of anything that `EncodingVisualizer` takes; or a
            mapping from the name to show to one of those.
        text: As for `EncodingVisualizer.render`.
        annotations: As for `EncodingVisualizer.render`. They are drawn on every row.
        width: A text of more columns than this is cut into stretches, each with all the rows, so
            that the same words stay under each other.
        annotation_converter: As for `EncodingVisualizer`.
        scores: For any of the tokenizers, by its name, what `render` takes as `scores`.
        table: List each tokenizer's first tokens in a table.
        rows: Which of several texts to list, as for `EncodingVisualizer.render`.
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
    named = {name: one.backend() for name, one in resolve_tokenizers(tokenizers).items()}
    scores = _checked_scores(scores, list(named))
    text, annotations = reusable(text), reusable(annotations)
    options = {name: reusable(value) for name, value in options.items()}
    options |= {"converter": annotation_converter, "table": table}
    limit = None if (max_length := options.get("max_length")) == "auto" else max_length

    def compared(pictures: Sequence[Picture]) -> Document:
        return document(compared_rows(pictures, width, limit))

    if texts := read_texts(text, options.get("is_split_into_words"), rows):
        columns = [
            CountedTexts(backend, texts, annotations, scores=scores.get(name), **options)
            for name, backend in named.items()
        ]
        return View(grid_document(columns, rows, compared))
    pictures = [
        make_picture(backend, text, annotations, scores=scores.get(name), **options)
        for name, backend in named.items()
    ]
    return View(compared(pictures))


def _checked_scores(scores: object, names: list[str]) -> Mapping[str, Any]:
    if scores is None:
        return {}
    remedy = f"Map the name of a row to its scores. The rows are {listing(names, 10)}."
    if not isinstance(scores, Mapping):
        raise TypeError(f"Each row has its own tokens, so scores cannot be one list. {remedy}")
    if strangers := [quoted(str(name), 60) for name in scores if name not in names]:
        raise ValueError(f"There are scores for {listing(strangers)}, but no such row. {remedy}")
    return scores


def document(comparison: Rows) -> Document:
    pictures = [row.picture for row in comparison.rows]
    findings = _named_findings(comparison.rows, [picture.findings for picture in pictures])
    title = f"Tokens of {', '.join(picture.name for picture in pictures)}"
    blocks = [Group([comparison]), *blocks_below(comparison)]
    return Document(title, blocks, findings, pictures[0].options.palette)


def blocks_below(comparison: Rows) -> list[Block]:
    """Return the legend, the further figures, the findings and the token tables."""
    rows = comparison.rows
    options = rows[0].picture.options
    below: list[Block] = [Legend([comparison])] if options.legend else []
    if options.header:
        below.append(Paragraph(" ".join(_figures(rows)), is_quiet=True))
    findings = _named_findings(rows, [row.picture.row_notes for row in rows])
    # That a row stops early is said even without notes.
    below.append(Notes([one for one in findings if options.notes or one.code == "not-drawn"]))
    return [Group(below), token_tables(rows, "useful")]


def _named_findings(rows: Sequence[Row], of_rows: Sequence[list[Finding]]) -> list[Finding]:
    """Open each row's findings with its name, and add what its ids say."""
    each = zip(rows, of_rows, find_other_ids(rows), strict=True)
    return [one for row, own, about_ids in each for one in with_name(row.name, own + about_ids)]


def _figures(rows: Sequence[Row]) -> Iterator[str]:
    """Yield each figure that is not zero for every row. They count the whole text, drawn or not."""
    pictures = [row.picture for row in rows]
    figures = {"Split characters": [int(one.placement.is_split.sum()) for one in pictures]}
    if any(one.splits_other_graphemes for one in pictures):
        figures["Split graphemes"] = [one.runs.split_graphemes for one in pictures]
    figures[f"Unknown {pictures[0].placement.unit}s"] = [
        int(find_unknown(one.placement).sum()) for one in pictures
    ]
    for heading, numbers in figures.items():
        if own := [f"{n:,} for {row.name}" for row, n in zip(rows, numbers, strict=True) if n]:
            yield f"{heading}: {', '.join(own)}."
    if any(one.placement.words for one in pictures):
        yield "The words were encoded apart."
