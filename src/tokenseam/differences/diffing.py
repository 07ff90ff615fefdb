"""Compare two tokenizers."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from typing import Any, Unpack

from tokenseam.backends.load import NamedTokenizer
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Corpus
from tokenseam.differences.changes import Changes
from tokenseam.differences.counting import WordChange
from tokenseam.differences.document import document
from tokenseam.differences.pair import Pair, read_names
from tokenseam.differences.settings import Setting
from tokenseam.rendering.view import View
from tokenseam.vocabulary.entries import entry_as_data
from tokenseam.vocabulary.vocabulary import EntryTable, Vocabulary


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
