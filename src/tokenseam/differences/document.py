"""Lay out what changed between two tokenizers."""

from collections.abc import Iterator, Sequence

from tokenseam._base.wording import count, escape_controls, quoted
from tokenseam.backends.named import NamedTokenizer
from tokenseam.comparison.rows import compared_rows
from tokenseam.differences.changes import Changes
from tokenseam.differences.counting import WordChange
from tokenseam.differences.pair import Pair
from tokenseam.rendering.blocks import (
    Block,
    Column,
    Document,
    Group,
    Heading,
    Legend,
    Notes,
    Paragraph,
    Row,
    Table,
)
from tokenseam.rendering.phrases import Text
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.rendering.picture.descriptions import piece_text
from tokenseam.vocabulary.vocabulary import entry_table

_DRAWN_EXAMPLES = 9
_LISTED_TOKENS = 5
_LISTED_PIECES = 8
_LONGEST_IN_A_CARD = 16
_WIDTH = 64
_WORD_COLUMNS = [
    Column("word", "quoted"),
    *(Column(heading, "figures") for heading in ("times", "old", "new", "change")),
]
_OTHER_VERDICTS = {
    "special-changed": "special tokens changed",
    "rules-changed": "rules changed",
    "decoder-changed": "the decoder changed",
}


def document(changes: Changes) -> Document:
    pair, tokens = changes.pair, changes.pair.tokens
    old, new = escape_controls(pair.old.name), escape_controls(pair.new.name)
    blocks: list[Block] = [
        Heading([Text("old: ", "quiet"), old, Text(" → new: ", "quiet"), new]),
        Paragraph(_verdict(changes)),
        Notes([*changes.renumbering_findings(), *changes.notes]),
        *_examples(changes),
        Group(list(_corpus(changes))),
    ]
    for name, entries in (("Added", tokens.added), ("Removed", tokens.removed)):
        if entries:
            table = entry_table(entries, _LISTED_TOKENS)
            blocks.append(Group([Heading(name, level=2), *table], "column"))
    blocks.append(Group([Paragraph(changes.tried, is_quiet=True)]))
    return Document(f"From {old} to {new}", blocks, changes.findings)


def _verdict(changes: Changes) -> str:
    if changes.same:
        return "No difference found"
    tokens = changes.pair.tokens
    found = {"added": tokens.added, "removed": tokens.removed, "renumbered": tokens.renumbered}
    parts = [f"{count(len(own), 'token')} {verb}" for verb, own in found.items() if own]
    if changes.settings:
        parts.append(f"{count(len(changes.settings), 'setting')} changed")
    codes = {finding.code for finding in changes.notes}
    parts += [words for code, words in _OTHER_VERDICTS.items() if code in codes]
    if changes.examples:
        parts.append("some text is cut differently")
    return " · ".join(parts).capitalize() or "They differ"


def _examples(changes: Changes) -> Iterator[Block]:
    if not changes.examples:
        return
    yield Heading("The smallest texts that are cut differently", level=2)
    drawn: list[Row] = []
    for kind, text in changes.examples[:_DRAWN_EXAMPLES]:
        rows = compared_rows(_pictures(changes.pair, text), _WIDTH)
        drawn += rows.rows
        # The cuts can look alike where the tokens are not.
        old, new = (_pieces(row.picture) for row in rows.rows)
        pieces = Paragraph(["pieces:", *old, " →", *new], is_quiet=True)
        card: list[Block] = [Heading(quoted(text), [kind.title], level=3), rows, pieces]
        yield Group(card, "wide card" if len(text) > _LONGEST_IN_A_CARD else "card")
    yield Legend(drawn)
    if rest := [quoted(example.text) for example in changes.examples[_DRAWN_EXAMPLES:]]:
        yield Paragraph(f"More examples, not drawn: {', '.join(rest)}.", is_quiet=True)


def _pictures(pair: Pair, text: str) -> list[Picture]:
    return [
        make_picture(NamedTokenizer(backend, name), text, add_special_tokens=False, max_length=None)
        for backend, name in ((pair.old, "old"), (pair.new, "new"))
    ]


def _pieces(picture: Picture) -> Iterator[str | Text]:
    tokens = picture.placement.tokens
    for index in range(min(len(tokens), _LISTED_PIECES)):
        yield from (" ", Text(piece_text(tokens.entry(index)), "code"))
    if not 0 < len(tokens) <= _LISTED_PIECES:
        yield " …" if tokens else " (none)"


def _corpus(changes: Changes) -> Iterator[Block]:
    if (corpus := changes.corpus) is None:
        return
    yield Heading("The corpus", level=2)
    yield Paragraph(corpus.summary)
    for heading, words in (("fewer tokens", changes.lost), ("more", changes.gained)):
        if words:
            table = Table(_WORD_COLUMNS, list(map(_word_row, words)))
            yield Group([Heading(f"Words that take {heading}", level=3), table], "column")
    if not corpus.has_every_word:
        caveat = "Rare words were forgotten to save memory, so these counts may be too low."
        yield Paragraph(caveat, is_quiet=True)


def _word_row(change: WordChange) -> Sequence[str]:
    word, *figures = change
    difference = f"{change.new_tokens - change.old_tokens:+,}".replace("-", "−")
    return quoted(str(word)), *(f"{figure:,}" for figure in figures), difference
