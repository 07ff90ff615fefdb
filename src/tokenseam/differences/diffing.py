"""Compare two tokenizers, and lay out what changed, with what a user must know first."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Unpack

from tokenseam._base.arrays import Ints
from tokenseam._base.wording import count, escape_controls, listing, quoted
from tokenseam.auditing.audit import example_blocks
from tokenseam.auditing.checks import Result, count_faults
from tokenseam.backends.base import Backend
from tokenseam.backends.load import NamedTokenizer
from tokenseam.comparison.rows import compared_rows
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Corpus
from tokenseam.differences.changes import Changes, common_subjects
from tokenseam.differences.counting import WordChange
from tokenseam.differences.pair import Pair, read_names
from tokenseam.differences.settings import Setting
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
    Table,
)
from tokenseam.rendering.phrases import Text
from tokenseam.rendering.picture import Picture, make_picture
from tokenseam.rendering.picture.descriptions import piece_text
from tokenseam.rendering.view import View
from tokenseam.vocabulary.entries import Entry, entry_as_data, entry_text
from tokenseam.vocabulary.vocabulary import EntryTable, Vocabulary, entry_table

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


class Diff(View):
    """What changed between two tokenizers: plain data, and a `View` of it. Made by `diff`.

    Attributes:
        same: Whether nothing was found. It is evidence and no proof; the view says what was tried.
        added: The new tokenizer's tokens that spell what no old token does.
        removed: The old tokenizer's tokens that spell what no new token does.
        renumbered: The `(old id, new id)` of each token that both have under different ids.
        id_offset: What is added to the id of every ordinary token that both have: 0 if they keep
            their ids, and `None` if there is no one such number.
        settings: The `(old, new)` values of the settings that changed, by name.
        examples: The smallest texts that are cut differently, one for each kind of difference.
        cut_differently: The scripts and other kinds of text, such as `"Digits"`, that are.
        documents: How many documents the corpus has; 0 if none was given.
        documents_changed: How many of them are cut differently.
        old_tokens: How many tokens the corpus takes under the old tokenizer.
        new_tokens: And under the new one.
        gained: The corpus's words that gained most tokens in all. Each is
            `(word, occurrences, old_tokens, new_tokens)`.
        lost: The words that lost most.

    Example:
        >>> changes = diff("gpt2", "hebrew-bpe", ["שלום", "a"])
        >>> changes.same, changes.documents_changed, changes.old_tokens, changes.new_tokens
        (False, 1, 6, 2)
    """

    def __init__(self, changes: Changes) -> None:
        # It is drawn at once, since the user may go on to edit a tokenizer.
        super().__init__(document(changes))
        pair, corpus = changes.pair, changes.corpus
        self._names = old_name, new_name = pair.given_names or (pair.old.name, pair.new.name)
        self.same: bool = changes.same
        self.added = Vocabulary(EntryTable(pair.added, new_name, "added"))
        self.removed = Vocabulary(EntryTable(pair.removed, old_name, "removed"))
        self.renumbered = tuple((old.id, new.id) for old, new in pair.renumbered)
        self.id_offset: int | None = pair.id_offset
        self.settings: dict[str, Setting] = dict(changes.settings)
        self.examples = tuple(changes.examples.values())
        self.cut_differently = tuple(changes.subjects)
        self.documents: int = corpus.documents
        self.documents_changed: int = corpus.documents_changed
        self.old_tokens: int = corpus.old_tokens
        self.new_tokens: int = corpus.new_tokens
        self.gained: tuple[WordChange, ...] = changes.gained
        self.lost: tuple[WordChange, ...] = changes.lost


def as_data(result: Diff) -> dict[str, Any]:
    """Return the attributes in JSON's own types, for `tokenseam diff --json`."""
    old_name, new_name = result._names
    return {
        "old": old_name,
        "new": new_name,
        **{name: value for name, value in vars(result).items() if not name.startswith("_")},
        "added": list(map(entry_as_data, result.added)),
        "removed": list(map(entry_as_data, result.removed)),
        "settings": {name: setting._asdict() for name, setting in result.settings.items()},
        "gained": [change._asdict() for change in result.gained],
        "lost": [change._asdict() for change in result.lost],
        "findings": list(map(asdict, result.findings)),
    }


def diff(
    old: object,
    new: object,
    corpus: Corpus | None = None,
    *,
    names: Sequence[str] | None = None,
    executor: Executor | None = None,
    **options: Unpack[CorpusOptions],
) -> Diff:
    """Find what changed between two tokenizers, whether it does harm, and texts that show it.

    Tokens are matched by what they spell, so the two may come from different libraries. A text is
    cut differently if its tokens differ; a token's having another id does not count.

    Args:
        old: A tokenizer, in any form that `EncodingVisualizer` takes.
        new: Another.
        corpus: One corpus, in any form that `measure` takes. It is read once. Without one, the
            examples come from the two vocabularies and from built-in probes.
        names: What to call the old and the new tokenizer.
        executor: A `concurrent.futures.Executor` whose workers can read the same files.
        **options: `field`, `format`, `encoding`, `keep_whitespace`, `whole_files` and `progress`,
            as for `measure`.

    Raises:
        FileNotFoundError: If a file is missing.
        TypeError: If a tokenizer encodes integers and not text.
        ValueError: If a file is damaged, or a tokenizer has dropout or sampling on.

    Example:
        >>> from tokenizers import Tokenizer
        >>> extended = Tokenizer.from_pretrained("gpt2")
        >>> _ = extended.add_tokens(["tokenseam"])
        >>> changes = diff("gpt2", extended)
        >>> [entry.id for entry in changes.added], changes.examples
        ([50257], ('tokenseam',))
    """
    # Whatever can be refused is refused before the long work starts.
    sources = open_corpora([] if corpus is None else [corpus], options, executor)
    given_names = read_names(names)
    before, after = (NamedTokenizer(one).backend() for one in (old, new))
    for backend in (before, after):
        backend.require_text("diff")
        backend.refuse_randomness()
    pair = Pair(before, after, given_names)
    return Diff(Changes(pair, *sources))


def document(changes: Changes) -> Document:
    pair, rest = changes.pair, changes.subjects[_LISTED_SUBJECTS:]
    names = " → ".join(map(escape_controls, pair.titles))
    drawn = [*(_note(pair, one) for one in changes.notes), Group(list(_examples(changes)))]
    blocks: list[Block] = [
        Heading(_lead(changes), [*count_faults(changes.findings), names]),
        Table([Column(""), Column("")], [(Text(a, "quiet"), b) for a, b in _facts(changes)]),
        Fold("The others that are cut differently", [Paragraph(", ".join(rest))] if rest else []),
        *drawn,
        Group(list(_words(changes))),
        Legend(drawn),
        Group(list(_token_tables(pair))),
        Group([Paragraph(changes.tried, is_quiet=True)]),
    ]
    return Document(names, blocks, changes.findings)


def _lead(changes: Changes) -> str:
    if changes.same:
        return "No difference found"
    pair = changes.pair
    return "Old ids are not kept" if pair.removed or pair.renumbered else "Old ids are kept"


def _facts(changes: Changes) -> Iterator[tuple[str, str]]:
    pair = changes.pair
    if lost := [one.message for one in changes.token_findings if one.level != "info"]:
        yield "Old ids", f"{' '.join(lost)} A model trained with one would misread the other's ids."
    if not changes.same:
        before, after = pair.old.engine.vocab_size, pair.new.engine.vocab_size
        size = f"{before:,} → {after:,}" if before != after else f"still {after:,}"
        yield "Embedding rows", f"{len(pair.added):,} new; {size} in all"
        if changes.subjects:
            yield "Cut differently", listing(changes.subjects, _LISTED_SUBJECTS)
        if alike := [name for name in common_subjects() if name not in changes.subjects]:
            named = ", ".join(alike[:_NAMED_ALIKE])
            what = f"{named} and all else" if changes.subjects else "every text"
            yield "Cut alike", f"{what} that {'both encode' if pair.refused else 'was tried'}"
    if changes.corpus.documents:
        yield "Corpus", changes.corpus.summary


def _note(pair: Pair, result: Result) -> Group:
    """Draw a finding with its example and its tokens."""
    example = result.example
    if example is None and result.entries and result.entries[0].kind == "text":
        example = entry_text(result.entries[0])
    details = _rows(pair, example) if isinstance(example, str) else example_blocks(result, pair.new)
    tokens = entry_table(result.entries, _FOLDED_TOKENS)
    details.append(Fold(count(len(result.entries), "token"), tokens, "optional"))
    return Group([Notes([result.finding]), Group(details, "indented")])


def _card(pair: Pair, text: str, *details: str) -> Group:
    blocks = [Heading(quoted(text), details, level=3), *_rows(pair, text)]
    return Group(blocks, "wide card" if len(text) > _LONGEST_IN_A_CARD else "card")


def _rows(pair: Pair, text: str) -> list[Block]:
    """Draw a text under both tokenizers."""
    pictures = []
    for backend in map(Backend.named, (pair.old, pair.new), pair.names):
        with suppress(ValueError):  # The finding may be just that one refuses this text.
            pictures.append(make_picture(backend, text, **_BARE))
    if not pictures:
        return []
    # The cuts can look alike where the tokens are not.
    pieces = [part for picture in pictures for part in (" →", *_pieces(picture))]
    return [compared_rows(pictures, _WIDTH), Paragraph(["pieces:", *pieces[1:]], is_quiet=True)]


def _pieces(picture: Picture) -> Iterator[str | Text]:
    tokens = picture.placement.tokens
    for index in range(min(len(tokens), _LISTED_PIECES)):
        yield from (" ", Text(piece_text(tokens.entry(index)), "code"))
    if not 0 < len(tokens) <= _LISTED_PIECES:
        yield " …" if tokens else " (none)"


def _examples(changes: Changes) -> Iterator[Block]:
    if drawn := [_card(changes.pair, text, kind.title) for kind, text in changes.examples.items()]:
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
    pair = changes.pair
    step = -1 if pair.inserts_space else 1
    texts = [found[0].text for own in forms if (found := pair.changed_among(own[::step]))]
    # Only a page has these, so they have a legend of their own.
    if drawn := [_card(pair, text) for text in texts]:
        yield Fold("How these words are cut", [*drawn, Legend(drawn)], "optional")
    if not changes.corpus.has_every_word:
        caveat = "Rare words were forgotten to save memory, so these counts may be too low."
        yield Paragraph(caveat, is_quiet=True)


def _word_row(change: WordChange) -> Sequence[str]:
    word, *figures = change
    difference = f"{change.new_tokens - change.old_tokens:+,}".replace("-", "−")
    return quoted(str(word)), *(f"{figure:,}" for figure in figures), difference


def _token_tables(pair: Pair) -> Iterator[Block]:
    yield from _unfolding("Added", pair.added)
    yield from _unfolding("Removed", pair.removed)
    yield from _unfolding("Renumbered", [old for old, _ in pair.renumbered], pair.new_ids)


def _unfolding(title: str, entries: list[Entry], new_ids: Ints | None = None) -> Iterator[Block]:
    """List the first tokens, and fold away the next."""
    if not entries:
        return
    heading = Heading(title, [count(len(entries), "token")], level=2)
    first, rest = entries[:_LISTED_TOKENS], entries[_LISTED_TOKENS:]
    folded = entry_table(rest, _FOLDED_TOKENS, f"Diff.{title.lower()} has them all.", new_ids)
    more = Fold(f"And {len(rest):,} more", folded, "optional")
    yield Group([heading, *entry_table(first, len(first), "", new_ids), more], "column")
