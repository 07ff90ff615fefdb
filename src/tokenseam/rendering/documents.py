"""The documents that several features share: one picture, and labelled pictures of one model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, SupportsIndex

from tokenseam._base.findings import Finding, with_name
from tokenseam._base.wording import count
from tokenseam.rendering import blocks
from tokenseam.rendering.picture import Picture, quoting_only

RowChoice = Literal["auto"] | int | Iterable[int] | None

MOST_TABLE_ROWS = 300


def picture_document(picture: Picture) -> blocks.Document:
    """One text under one tokenizer."""
    tokens, *others = picture.counts
    heading = blocks.Heading(tokens, [*others, picture.name], picture.library)
    sections = [Section("", (), picture)]
    return sections_document(f"Tokens of {picture.name}", heading, sections, prints_tables=True)


class Section(NamedTuple):
    """A picture with its own line of figures. The only one of a document needs no label."""

    label: str
    counts: Sequence[str]
    picture: Picture


def sections_document(
    title: str,
    heading: blocks.Heading,
    sections: Sequence[Section],
    findings: Sequence[Finding] = (),
    summary: blocks.Fold | None = None,
    prints_tables: bool = False,
) -> blocks.Document:
    """Labelled pictures under one heading, with one legend.

    Args:
        title: The title of a saved file.
        heading: The figures of the whole, however much of it is drawn.
        sections: At least one. Their pictures share their options.
        findings: What is not about one picture alone.
        summary: A table of the whole.
        prints_tables: Whether a terminal shows the token tables, which it cannot fold away.
    """
    options = sections[0].picture.options
    # That rows are left out is said even without notes.
    shown = [one for one in findings if options.notes or one.code == "not-drawn"]
    pictures = [section.picture for section in sections]
    if any(one.code == "not-drawn" for one in findings) or any(one.is_cut for one in pictures):
        shown = quoting_only(pictures, shown)
    content: list[blocks.Block] = [heading] if options.header else []
    # Warnings go above the pictures, since those can fill several screens.
    content.append(blocks.Notes([one for one in shown if one.level != "info"]))
    need: blocks.Need = "useful" if prints_tables else "optional"
    under_legend: list[blocks.Block] = []
    all_findings = list(findings)
    for label, counts, picture in sections:
        tokens, details = blocks.Tokens(picture), _details(picture, label, need)
        all_findings += with_name(label, picture.findings) if label else picture.findings
        if label:
            own = blocks.Heading(label, counts if options.header else (), level=3)
            content.append(blocks.Group([own, tokens, *details], "ruled"))
        else:
            content.append(tokens)
            under_legend += details
    if options.legend:
        content.append(blocks.Legend(tuple(content)))
    content += [blocks.Notes([one for one in shown if one.level == "info"]), *under_legend]
    if summary:
        content.append(summary)
    return blocks.Document(title, content, all_findings, options.palette)


def _details(picture: Picture, label: str, need: blocks.Need) -> Iterator[blocks.Block]:
    if picture.options.notes:
        yield blocks.Notes(picture.notes)
    if picture.options.table and picture.drawn_tokens:
        title = f"Ids and bytes of {label.lower()}" if label else "Ids and bytes"
        yield blocks.Fold(title, [blocks.TokenList(picture)], need)


def choose_rows(
    choice: Any,
    sizes: Sequence[int],
    preferred: Iterable[int] = (),
    most_rows: int = 8,
    most_tokens: int = 10_000,
) -> list[int]:
    """Return the numbers of the rows to draw.

    Args:
        choice: The user's `RowChoice`.
        sizes: How many tokens each row would draw.
        preferred: The rows to take first, if the choice is `"auto"`.
        most_rows: How many it takes at most.
        most_tokens: How many tokens they may have together.
    """
    numbers = range(len(sizes))
    if choice is None:
        return list(numbers)
    if isinstance(choice, str) and choice == "auto":
        chosen: list[int] = []
        for number in dict.fromkeys([*preferred, *numbers]):
            tokens = sum(sizes[one] for one in [*chosen, number])
            if chosen and (len(chosen) == most_rows or tokens > most_tokens):
                break
            chosen.append(number)
        return sorted(chosen)
    problem = f"rows is {choice!r:.60}, and there {'is' if len(sizes) == 1 else 'are'} "
    problem += f"{count(len(sizes), 'row')}, numbered from 0. Give their numbers, or None for all."
    choice = choice.tolist() if hasattr(choice, "tolist") else choice
    given = list(choice) if isinstance(choice, Iterable) else [choice]
    # A mask would be read as rows 0 and 1.
    if any(isinstance(one, bool) or not isinstance(one, SupportsIndex) for one in given):
        raise TypeError(problem)
    if not given or not all(-len(numbers) <= one < len(numbers) for one in given):
        raise ValueError(problem)
    return list(dict.fromkeys(numbers[one] for one in given))


def check_rows_drawn(drawn: int, total: int) -> Iterator[Finding]:
    if drawn < total:
        message = (
            f"Not drawn: {total - drawn:,} of the {total:,} rows. The figures and warnings cover "
            "them all. Choose others with rows=[...], or all with rows=None."
        )
        yield Finding("not-drawn", "info", message)
