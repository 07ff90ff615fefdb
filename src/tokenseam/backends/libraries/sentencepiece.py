"""The adapter for `sentencepiece`."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from importlib import import_module
from itertools import groupby
from typing import Any

import numpy as np

from tokenseam._base.arrays import Ints, as_ints
from tokenseam.backends.base import Backend, ids_by_role
from tokenseam.backends.rules import (
    UNKNOWN_PENALTY,
    Merge,
    MergeRules,
    PieceRules,
    PreToken,
    ScoredPiece,
    Symbol,
    UnigramRules,
    Word,
    any_of,
    byte_symbols,
)
from tokenseam.backends.tokens import Batch, Encoded, Entry

# Overrides whatever the processor was made with.
_BARE = {"add_bos": False, "add_eos": False, "reverse": False, "emit_unk_piece": False}
_OPTIONS = (*_BARE, "enable_sampling", "nbest_size", "alpha")
_OLDEST_VERSION = (0, 2, 2)


class SentencePieceBackend(Backend):
    """Follows the processor's own `add_bos` and `add_eos`. Typed control pieces are plain text."""

    library = "sentencepiece"
    name = "SentencePiece"

    def __init__(self, processor: Any) -> None:
        super().__init__()
        _refuse_old_version()
        self.processor = processor
        self.vocab_size = processor.get_piece_size()
        if not self.vocab_size:
            raise ValueError("This SentencePieceProcessor has no model. Load a .model file first.")
        self._before = processor.encode("", return_type=int, add_eos=False)
        self._after = processor.encode("", return_type=int, add_bos=False)
        self.special_ids = ids_by_role(
            processor.bos_id(), processor.eos_id(), processor.pad_id(), processor.unk_id()
        )
        self._state = self._read_state()

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
    ) -> Encoded:
        result = self.processor.encode(text, return_type="offset_mapping", **_BARE)
        return self._read(result, add_special_tokens)

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        id_lists = self.processor.encode(texts, return_type=int, **_BARE)
        if add_special_tokens:
            id_lists = [self._before + ids + self._after for ids in id_lists]
        return Batch.of(id_lists)

    def encode_each(self, texts: list[str]) -> list[Encoded]:
        results = self.processor.encode(texts, return_type="offset_mapping", **_BARE)
        return [self._read(result, add_special_tokens=False) for result in results]

    def decode(self, ids: Sequence[int]) -> str:
        # The library leaves control pieces out, so it is given the stretches between them.
        parts: list[str] = []
        for is_control, group in groupby(map(int, ids), self.processor.is_control):
            if is_control:
                parts += map(self.processor.id_to_piece, group)
            else:
                parts.append(self.processor.decode(list(group)))
        return "".join(parts)

    @cached_property
    def model_kind(self) -> str:  # type: ignore[override]
        settings = self._saved.trainer_spec
        kind: str = settings.ModelType.Name(settings.model_type)
        return kind if kind == "BPE" else kind.capitalize()

    @cached_property
    def merge_rules(self) -> MergeRules | None:
        return _SentencePieceRules(self, self._saved) if self.model_kind == "BPE" else None

    @cached_property
    def piece_rules(self) -> PieceRules | None:
        if self.model_kind != "Unigram":
            return None
        return read_unigram_rules(self, self.processor, self._saved)

    @cached_property
    def _saved(self) -> Any:
        """The model file, parsed. The processor does not tell the kind of a model or a piece."""
        try:
            schema = import_module("sentencepiece.sentencepiece_model_pb2")
        except Exception as error:  # Which error it is depends on the version of protobuf.
            raise ImportError(
                "Explaining a sentencepiece model needs a protobuf as new as the one that "
                "sentencepiece was built with. Run pip install --upgrade protobuf. The reason "
                f"given: {' '.join(str(error).split())}"
            ) from error
        return schema.ModelProto.FromString(self.definition())

    def id_of(self, piece: str) -> int | None:
        found: int = self.processor.piece_to_id(piece)
        return found if self.processor.id_to_piece(found) == piece else None

    def randomness(self) -> str | None:
        return "enable_sampling" if self.processor._enable_sampling else None

    def definition(self) -> bytes:
        return bytes(self.processor.serialized_model_proto())

    def recipe(self) -> Callable[[], object]:
        # The library's own pickle loses the options in version 0.2.2.
        processor_class: Any = type(self.processor)
        return partial(processor_class, model_proto=self.definition(), **self._options())

    def pickled(self, source: object) -> Callable[[], object]:
        return self.recipe() if source is self.processor else super().pickled(source)

    def is_current(self) -> bool:
        return self._state == self._read_state()

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self.processor, f"_{name}") for name in _OPTIONS}

    def _read_state(self) -> tuple[object, ...]:
        """Summarise, cheaply, what changes when the user loads another model or sets an option."""
        size = self.processor.get_piece_size()
        sample = range(0, size, size // 16 + 1)
        pieces = [(self.processor.id_to_piece(i), self.processor.get_score(i)) for i in sample]
        return size, pieces, self._options()

    def _read(self, result: Any, add_special_tokens: bool) -> Encoded:
        before, after = (self._before, self._after) if add_special_tokens else ([], [])
        ids = as_ints([*before, *result["ids"], *after])
        own = slice(len(before), len(ids) - len(after))
        from_template = np.ones(len(ids), bool)
        from_template[own] = False

        def offsets() -> Ints:
            claims = np.zeros((len(ids), 2), np.int64)
            claims[own] = np.reshape(result["offsets"], (-1, 2))
            return claims

        unknown_text = {
            index: result["pieces"][index - own.start].replace("▁", " ")
            for index in np.flatnonzero(ids == self.processor.unk_id()).tolist()
        }
        return Encoded(ids, from_template, offsets, unknown_text)

    def template(self, texts: int) -> list[list[int]]:
        return [self._before, *[self._after + self._before] * (texts - 1), self._after]

    def normalize(self, text: str) -> str:
        return str(self.processor.normalize(text)).replace("▁", " ")

    def _look_up(self, token_id: int) -> Entry:
        if not 0 <= token_id < self.vocab_size:
            raise self._no_such_id(token_id)
        piece = self.processor.id_to_piece(token_id)
        if self.processor.is_unknown(token_id):
            return Entry(piece, b"", "unknown")
        if self.processor.is_control(token_id):
            return Entry(piece, piece.encode(), "special")
        if self.processor.is_byte(token_id):
            return Entry(piece, bytes.fromhex(piece[3:5]), "byte")
        return Entry(piece, piece.replace("▁", " ").encode(), "text")


def _refuse_old_version() -> None:
    version = sys.modules["sentencepiece"].__version__
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST_VERSION:
        raise ImportError(
            f"sentencepiece {version} is too old: 0.2.2 is the first that gives offsets in the "
            "form needed. Run pip install --upgrade sentencepiece."
        )


class _SentencePieceRules(MergeRules):
    """Any two neighbours merge if together they spell a piece; the scores give the ranks."""

    def __init__(self, backend: SentencePieceBackend, saved: Any) -> None:
        self._backend = backend
        pieces = dict(enumerate(saved.pieces))
        self._user_ids = {p.piece: i for i, p in pieces.items() if p.type == p.USER_DEFINED}
        self._user_defined = any_of(self._user_ids)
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
            elif fallback := byte_symbols(letter, self._backend.id_of):
                symbols += fallback
            else:
                lost = symbols.pop().bytes if symbols and symbols[-1].id == unknown_id else b""
                symbols.append(Symbol(unknown_id, lost + letter.encode()))
        return symbols

    def _symbol(self, token_id: int) -> Symbol:
        return Symbol(token_id, self._backend.entry(token_id).bytes)


# The library adds scores as 32-bit floats, and each sum on a path is rounded.
_SINGLE_PRECISION = 1e-6


def read_unigram_rules(backend: Backend, processor: Any, saved: Any) -> UnigramRules:
    """Describe a processor, given its parsed model file."""
    pieces = {
        piece.piece: ScoredPiece(token_id, _score_of(piece))
        for token_id, piece in enumerate(saved.pieces)
        if piece.type in (piece.NORMAL, piece.USER_DEFINED)
    }
    lowest = min((one.score for one in saved.pieces if one.type == one.NORMAL), default=0.0)

    def words(text: str, split_special_tokens: bool | None) -> list[PreToken]:
        normalized = processor.normalize(text)
        return [PreToken(normalized)] if normalized else []

    return UnigramRules(
        words,
        lambda letters: letters.replace("▁", " ").encode(),
        processor.unk_id(),
        pieces,
        lowest - UNKNOWN_PENALTY,
        partial(byte_symbols, id_of=backend.id_of),
        _SINGLE_PRECISION,
    )


def _score_of(piece: Any) -> float:
    """The library ignores a user-defined piece's stored score, and favours the longer one."""
    if piece.type == piece.USER_DEFINED:
        return 0.1 * (len(piece.piece.encode()) - 1)
    return float(piece.score)
