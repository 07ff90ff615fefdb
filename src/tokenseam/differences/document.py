"""Lay out what changed between two tokenizers, with what a user must know first."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from tokenseam._base.wording import count, escape_controls, listing, quoted
from tokenseam.auditing.audit import example_blocks
from tokenseam.auditing.checks import Result, count_faults
from tokenseam.backends.named import NamedTokenizer
from tokenseam.comparison.rows import compared_rows
from tokenseam.differences.changes import Changes
from tokenseam.differences.counting import WordChange
from tokenseam.differences.pair import Pair
from tokenseam.differences.verdict import common_subjects
from tokenseam.rendering.blocks import (
    Block,
    Column,
    Document,
    Fold,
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
from tokenseam.vocabulary.entries import Entry, entry_text, readable
from tokenseam.vocabulary.vocabulary import entry_table

_Item = TypeVar("_Item")

_UNFOLDED_EXAMPLES = 9
_LISTED_TOKENS, _FOLDED_TOKENS = 5, 200
_LISTED_PIECES = 8
_LISTED_SUBJECTS, _NAMED_ALIKE = 10, 4
_LONGEST_IN_A_CARD = 16
_WIDTH = 64
_BARE: dict[str, Any] = {"add_special_tokens": False, "max_length": None, "header": False}
_WORD_COLUMNS = [
    Column("word", "quoted"),
    *(Column(heading, "figures") for heading in ("times", "old", "new", "change")),
]
_MOVE_COLUMNS = [
    Column("old id", "figures"),
    Column("new id", "figures"),
    Column("spells", "quoted"),
]
_OTHER_CHANGES = {
    "special-changed": "which tokens are special",
    "rules-changed": "the rules",
    "decoder-changed": "the decoder",
}


def document(changes: Changes) -> Document:
    names = " → ".join(map(escape_controls, changes.pair.titles))
    cards, rest = _Cards(changes.pair), changes.subjects[_LISTED_SUBJECTS:]
    blocks: list[Block] = [
        Heading(_lead(changes), [*count_faults(changes.findings), names]),
        Table([Column(""), Column("")], [(Text(a, "quiet"), b) for a, b in _facts(changes)]),
        Fold("The others that are cut differently", [Paragraph(", ".join(rest))] if rest else []),
        *map(cards.note, changes.notes),
        Group(list(_examples(changes, cards))),
        Group(list(_words(changes))),
        Legend(cards.drawn),
        Group(list(_token_tables(changes))),
        Group([Paragraph(changes.tried, is_quiet=True)]),
    ]
    return Document(names, blocks, changes.findings)


def _lead(changes: Changes) -> str:
    if changes.same:
        return "No difference found"
    tokens = changes.pair.tokens
    return "Old ids are not kept" if tokens.removed or tokens.renumbered else "Old ids are kept"


def _facts(changes: Changes) -> Iterator[tuple[str, str]]:
    pair, tokens = changes.pair, changes.pair.tokens
    if lost := [one.message for one in changes.token_findings if one.level != "info"]:
        yield "Old ids", f"{' '.join(lost)} A model trained with one would misread the other's ids."
    if not changes.same:
        before, after = pair.old.engine.vocab_size, pair.new.engine.vocab_size
        size = f"{before:,} → {after:,}" if before != after else f"still {after:,}"
        yield "Embedding rows", f"{len(tokens.added):,} new; {size} in all"
        if changes.subjects:
            yield "Cut differently", listing(changes.subjects, _LISTED_SUBJECTS)
        if alike := [name for name in common_subjects() if name not in changes.subjects]:
            named = ", ".join(alike[:_NAMED_ALIKE])
            what = f"{named} and all else" if changes.subjects else "every text"
            yield "Cut alike", f"{what} that {'both encode' if pair.refused else 'was tried'}"
    if changes.corpus:
        yield "Corpus", changes.corpus.summary
    codes = {result.code for result in changes.notes}
    others = [f"the {name}" for name in changes.settings]
    others += [words for code, words in _OTHER_CHANGES.items() if code in codes]
    if others:
        yield "Also changed", ", ".join(others)


class _Cards:
    """Draws texts under both tokenizers, and remembers them for the legend."""

    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        self.drawn: list[Picture | Row] = []
        self._old, self._new = map(NamedTokenizer, (pair.old, pair.new), pair.names)

    def card(self, text: str, *details: str) -> Group:
        blocks = [Heading(quoted(text), details, level=3), *self._rows(text)]
        return Group(blocks, "wide card" if len(text) > _LONGEST_IN_A_CARD else "card")

    def note(self, result: Result) -> Block:
        """Draw a finding with its example and its tokens."""
        example = result.example
        if example is None and result.entries and result.entries[0].kind == "text":
            example = entry_text(result.entries[0])
        if isinstance(example, str):
            details = self._rows(example)
        else:
            details, pictures = example_blocks(result, self._new)
            self.drawn += pictures
        if result.entries:
            tokens = entry_table(result.entries, _FOLDED_TOKENS)
            details.append(Fold(count(len(result.entries), "token"), tokens, "optional"))
        return Group([Notes([result.finding]), Group(details, "indented")])

    def _rows(self, text: str) -> list[Block]:
        pictures = []
        for tokenizer in (self._old, self._new):
            with suppress(ValueError):  # The finding may be just that one refuses this text.
                pictures.append(make_picture(tokenizer, text, **_BARE))
        if not pictures:
            return []
        rows = compared_rows(pictures, _WIDTH)
        self.drawn += rows.rows
        # The cuts can look alike where the tokens are not.
        pieces = [part for picture in pictures for part in (" →", *_pieces(picture))]
        return [rows, Paragraph(["pieces:", *pieces[1:]], is_quiet=True)]


def _pieces(picture: Picture) -> Iterator[str | Text]:
    tokens = picture.placement.tokens
    for index in range(min(len(tokens), _LISTED_PIECES)):
        yield from (" ", Text(piece_text(tokens.entry(index)), "code"))
    if not 0 < len(tokens) <= _LISTED_PIECES:
        yield " …" if tokens else " (none)"


def _examples(changes: Changes, cards: _Cards) -> Iterator[Block]:
    if drawn := [cards.card(text, kind.title) for kind, text in changes.examples]:
        yield Heading("The smallest texts that are cut differently", level=2)
        yield from drawn[:_UNFOLDED_EXAMPLES]
    if rest := drawn[_UNFOLDED_EXAMPLES:]:
        yield Fold(f"And {len(rest):,} more", rest)


def _words(changes: Changes) -> Iterator[Block]:
    for heading, words in (("fewer tokens", changes.lost), ("more", changes.gained)):
        if words:
            table = Table(_WORD_COLUMNS, list(map(_word_row, words)))
            yield Group([Heading(f"Words that take {heading}", level=2), table], "column")
    # A word may differ only after a space, or only without one.
    forms = ([f" {one.word}", one.word] for one in (*changes.lost, *changes.gained))
    cards = _Cards(changes.pair)  # Only a page has these, so they have a legend of their own.
    step = -1 if cards.pair.inserts_space else 1
    texts = [found[0].text for own in forms if (found := cards.pair.changed_among(own[::step]))]
    if drawn := list(map(cards.card, texts)):
        yield Fold("How these words are cut", [*drawn, Legend(cards.drawn)], "optional")
    if changes.corpus and not changes.corpus.has_every_word:
        caveat = "Rare words were forgotten to save memory, so these counts may be too low."
        yield Paragraph(caveat, is_quiet=True)


def _word_row(change: WordChange) -> Sequence[str]:
    word, *figures = change
    difference = f"{change.new_tokens - change.old_tokens:+,}".replace("-", "−")
    return quoted(str(word)), *(f"{figure:,}" for figure in figures), difference


def _token_tables(changes: Changes) -> Iterator[Block]:
    tokens = changes.pair.tokens
    yield from _unfolding("Added", tokens.added, entry_table)
    yield from _unfolding("Removed", tokens.removed, entry_table)
    yield from _unfolding("Renumbered", tokens.renumbered, _move_table)


def _unfolding(
    title: str, items: Sequence[_Item], table: Callable[[Sequence[_Item], int, str], list[Block]]
) -> Iterator[Block]:
    """List the first items, and fold away the next."""
    if not items:
        return
    heading = Heading(title, [count(len(items), "token")], level=2)
    rest = table(items[_LISTED_TOKENS:], _FOLDED_TOKENS, f"Diff.{title.lower()} has them all.")
    more = Fold(f"And {len(items) - _LISTED_TOKENS:,} more", rest, "optional")
    yield Group([heading, *table(items[:_LISTED_TOKENS], _LISTED_TOKENS, ""), more], "column")


def _move_table(moves: Sequence[tuple[Entry, Entry]], most: int, remedy: str) -> list[Block]:
    rows = [(str(old.id), str(new.id), readable(old)) for old, new in moves[:most]]
    rest = f"… and {len(moves) - most:,} more. {remedy}" if len(moves) > most else ""
    return [Table(_MOVE_COLUMNS, rows), Paragraph(rest, is_quiet=True)] if rows else []
