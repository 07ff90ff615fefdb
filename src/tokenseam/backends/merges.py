"""Read a BPE's merge ranks, and the words that its model is handed."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import regex
from tokenizers import models

from tokenseam._base.extras import import_extra
from tokenseam.backends.base import Backend
from tokenseam.backends.sentencepiece_backend import SentencePieceBackend
from tokenseam.backends.sequence_backend import SequenceBackend
from tokenseam.backends.tiktoken_backend import TiktokenBackend
from tokenseam.backends.tokenizers_backend import TokenizersBackend


class Symbol(NamedTuple):
    """A vocabulary entry and the bytes that it stands for; for an unknown token, the lost ones."""

    id: int
    bytes: bytes


class Word(NamedTuple):
    """A stretch that no merge can leave.

    Attributes:
        symbols: What the merging starts from.
        whole: The token that the tokenizer looks up in place of merging, if there is one.
        is_added: Whether that is an added token, found in the text before the model sees it.
    """

    symbols: list[Symbol]
    whole: Symbol | None = None
    is_added: bool = False


class Merge(NamedTuple):
    """What two neighbours become. The lowest rank in a word goes first; of ties, the leftmost."""

    rank: int
    id: int


class MergeRules(ABC):
    """All that is needed to replay a BPE."""

    @abstractmethod
    def words(self, text: str, split_special_tokens: bool | None) -> Iterator[Word]:
        """Yield the words of `text`, normalized and cut as the tokenizer does it."""

    @abstractmethod
    def merge(self, left: Symbol, right: Symbol) -> Merge | None:
        """Return the merge that joins two neighbours, if there is one."""


def read_merge_rules(backend: Backend) -> MergeRules | str:
    """Return the rules of a BPE, or else the name of the tokenizer's kind of model."""
    return backend.derived(_read_rules)


def _read_rules(backend: Backend) -> MergeRules | str:
    if isinstance(backend, SequenceBackend):
        raise ValueError(
            "The merges of a SequenceBPE cannot be drawn; only those of a BPE on text can. Use "
            "render(sequence) to see its tokens."
        )
    if isinstance(backend, TiktokenBackend):
        return _TiktokenRules(backend)
    if isinstance(backend, TokenizersBackend):
        model = backend.pipeline.model
        return _TokenizersRules(backend) if isinstance(model, models.BPE) else type(model).__name__
    if isinstance(backend, SentencePieceBackend):
        rules = _SentencePieceRules(backend)
        return rules if rules.model_type == "BPE" else rules.model_type.capitalize()
    return "one-token-per-byte"


class _TokenizersRules(MergeRules):
    def __init__(self, backend: TokenizersBackend) -> None:
        self._backend, self._pipeline = backend, backend.pipeline
        self._model = backend.pipeline.model
        saved = json.loads(self._model.__getstate__())  # BPE has no attribute for its merges.
        ids, prefix = saved["vocab"], len(backend.pipeline.prefix)
        self._merges = {
            (ids[left], ids[right]): Merge(rank, ids[left + right[prefix:]])
            for rank, (left, right) in enumerate(saved["merges"])
        }
        self._added_ids = {one.content: i for i, one in self._pipeline.added.items()}
        self._cutter = lru_cache(2)(self._make_cutter)

    def words(self, text: str, split_special_tokens: bool | None) -> Iterator[Word]:
        if split_special_tokens is None:
            split_special_tokens = self._backend.splits_special_tokens()
        cutter = self._cutter(split_special_tokens)
        encoding = cutter.encode(text)
        for cutter_id, word in zip(encoding.ids, encoding.tokens, strict=True):
            if cutter_id:
                content = str(cutter.id_to_token(cutter_id))
                added = Symbol(self._added_ids[content], content.encode())
                yield Word([], added, is_added=True)
            else:
                whole = self._symbol(word) if self._model.ignore_merges else None
                yield Word(self._letters(word), whole)

    def merge(self, left: Symbol, right: Symbol) -> Merge | None:
        return self._merges.get((left.id, right.id))

    def _make_cutter(self, split_special_tokens: bool) -> Any:
        """Return the user's pipeline around a model that gives each word back as it got it."""
        # A Unigram model that knows nothing reports a whole word as the text of one unknown token.
        return self._pipeline.around(
            models.Unigram([("\0unknown\0", 0.0)], 0), split_special_tokens
        )

    def _letters(self, word: str) -> list[Symbol]:
        backend, pipeline, model = self._backend, self._pipeline, self._model
        symbols: list[Symbol] = []
        # The library holds an unknown token back until the next letter that it knows, so the bytes
        # of a fallback can overtake it.
        held: list[Symbol] = []
        for place, letter in enumerate(word, 1):
            piece = pipeline.prefix * (place > 1) + letter + pipeline.suffix * (place == len(word))
            if known := self._symbol(piece):
                symbols += [*held, known]
                held = []
            elif model.byte_fallback and (fallback := _byte_symbols(piece, backend)):
                symbols += fallback
            elif pipeline.unknown_id is not None:
                lost = held.pop().bytes if held and model.fuse_unk else b""
                symbols += held
                held = [Symbol(pipeline.unknown_id, lost + pipeline.spell(letter))]
        return symbols + held

    def _symbol(self, piece: str) -> Symbol | None:
        found = self._model.token_to_id(piece)
        return None if found is None else Symbol(found, self._backend.entry(found).bytes)


class _TiktokenRules(MergeRules):
    """Any two neighbours merge if together they spell a token, and its id is the rank."""

    def __init__(self, backend: TiktokenBackend) -> None:
        parts = backend.parts()
        self._ranks, self._special_ids = parts["mergeable_ranks"], parts["special_tokens"]
        self._pattern = regex.compile(parts["pat_str"])
        self._special = _any_of(self._special_ids)

    def words(self, text: str, split_special_tokens: bool | None) -> Iterator[Word]:
        for place, part in enumerate([text] if split_special_tokens else self._special.split(text)):
            if place % 2:
                yield Word([], Symbol(self._special_ids[part], part.encode()), is_added=True)
                continue
            for found in self._pattern.finditer(part):
                word = found[0].encode()
                letters = [self._symbol(bytes([byte])) for byte in word]
                yield Word(list(filter(None, letters)), self._symbol(word))

    def merge(self, left: Symbol, right: Symbol) -> Merge | None:
        rank = self._ranks.get(left.bytes + right.bytes)
        return None if rank is None else Merge(rank, rank)

    def _symbol(self, spelled: bytes) -> Symbol | None:
        return Symbol(self._ranks[spelled], spelled) if spelled in self._ranks else None


class _SentencePieceRules(MergeRules):
    """Any two neighbours merge if together they spell a piece; the scores give the ranks."""

    def __init__(self, backend: SentencePieceBackend) -> None:
        schema = import_extra(
            "sentencepiece.sentencepiece_model_pb2", "sentencepiece", "Reading a model's merges"
        )
        saved = schema.ModelProto.FromString(backend.definition())
        self.model_type: str = schema.TrainerSpec.ModelType.Name(saved.trainer_spec.model_type)
        self._backend = backend
        pieces = dict(enumerate(saved.pieces))
        self._user_ids = {p.piece: i for i, p in pieces.items() if p.type == p.USER_DEFINED}
        self._user_defined = _any_of(self._user_ids)
        ordinary = {i: p for i, p in pieces.items() if p.type in (p.NORMAL, p.UNUSED)}
        self._letter_ids = {p.piece: i for i, p in ordinary.items() if len(p.piece) == 1}
        merged = {i: p for i, p in ordinary.items() if len(p.piece) > 1}
        scores = sorted({p.score for p in merged.values()}, reverse=True)
        ranks = {score: rank for rank, score in enumerate(scores)}
        self._merges = {p.piece: Merge(ranks[p.score], i) for i, p in merged.items()}

    def words(self, text: str, split_special_tokens: bool | None) -> Iterator[Word]:
        normalized = self._backend.processor.normalize(text)
        for place, part in enumerate(self._user_defined.split(normalized)):
            if place % 2:
                yield Word([], self._symbol(self._user_ids[part]), is_added=True)
            else:
                yield Word(self._letters(part))

    def merge(self, left: Symbol, right: Symbol) -> Merge | None:
        entry = self._backend.entry
        return self._merges.get(entry(left.id).piece + entry(right.id).piece)

    def _letters(self, word: str) -> list[Symbol]:
        symbols: list[Symbol] = []
        unknown_id = self._backend.processor.unk_id()
        for letter in word:
            if letter in self._letter_ids:
                symbols.append(self._symbol(self._letter_ids[letter]))
            elif fallback := _byte_symbols(letter, self._backend):
                symbols += fallback
            else:
                lost = symbols.pop().bytes if symbols and symbols[-1].id == unknown_id else b""
                symbols.append(Symbol(unknown_id, lost + letter.encode()))
        return symbols

    def _symbol(self, token_id: int) -> Symbol:
        return Symbol(token_id, self._backend.entry(token_id).bytes)


def _byte_symbols(letter: str, backend: Backend) -> list[Symbol]:
    """Spell a letter in `<0xNN>` pieces, or return none if the vocabulary lacks one of them."""
    symbols = []
    for byte in letter.encode():
        if (found := backend.id_of(f"<0x{byte:02X}>")) is None:
            return []
        symbols.append(Symbol(found, bytes([byte])))
    return symbols


def _any_of(strings: Iterable[str]) -> regex.Pattern[str]:
    """Return a pattern that captures the longest of these strings."""
    options = "|".join(map(regex.escape, sorted(strings, key=len, reverse=True)))
    return regex.compile(f"({options or '(?!)'})")
