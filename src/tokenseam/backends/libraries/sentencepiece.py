"""The engine for `sentencepiece`."""

import re
import sys
from collections.abc import Sequence
from functools import cached_property, partial
from importlib import import_module
from itertools import groupby
from typing import Any

import numpy as np

from tokenseam._base.arrays import Ints, as_ints
from tokenseam.backends import rules
from tokenseam.backends.engine import Engine
from tokenseam.backends.rules import Rules
from tokenseam.backends.settings import ModelSettings, ids_by_role
from tokenseam.backends.tokens import Batch, Encoded, Notation, TokenInfo

# Overrides whatever the processor was made with.
_BARE = {"add_bos": False, "add_eos": False, "reverse": False, "emit_unk_piece": False}
_OPTIONS = (*_BARE, "enable_sampling", "nbest_size", "alpha")
_NOTATION = Notation(has_byte_fallback=True, space="▁")
_OLDEST_VERSION = (0, 2, 2)
# The library adds scores as 32-bit floats, and each sum on a path is rounded.
_SINGLE_PRECISION = 1e-6


def private_options(processor: Any) -> dict[str, Any]:
    """Return the options that a processor was made with. It has no public way to them."""
    return {name: getattr(processor, f"_{name}") for name in _OPTIONS}


def _rebuild(processor_class: Any, model: bytes, options: dict[str, Any]) -> Engine:
    return SentencePieceEngine(processor_class(model_proto=model, **options))


class SentencePieceEngine(Engine):
    """Follows the processor's own `add_bos` and `add_eos`. Typed control pieces are plain text."""

    library = "sentencepiece"

    def __init__(self, processor: Any) -> None:
        _refuse_old_version()
        self.tokenizer = processor
        if not processor.get_piece_size():
            raise ValueError("This SentencePieceProcessor has no model. Load a .model file first.")
        self.before = processor.encode("", return_type=int, add_eos=False)
        self.after = processor.encode("", return_type=int, add_bos=False)

    def __reduce__(self) -> tuple[object, ...]:
        # The library's own pickle loses the options in version 0.2.2.
        return _rebuild, (type(self.tokenizer), self.identity(), private_options(self.tokenizer))

    def read_settings(self) -> ModelSettings:
        one = self.tokenizer
        roles = ids_by_role(one.bos_id(), one.eos_id(), one.pad_id(), one.unk_id())
        return ModelSettings("SentencePiece", roles)

    def encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> list[Encoded]:
        encode = partial(self.tokenizer.encode, return_type="offset_mapping", **_BARE)
        # A list is handed to a pool of threads, which takes longer to start than a short text.
        each = map(self._read, encode(texts) if len(texts) > 1 else map(encode, texts))
        ends = (self.before, self.after) if add_special_tokens else ((), ())
        return [one.with_template(*ends) for one in each]

    def encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> Batch:
        batch = Batch.of(self.tokenizer.encode(texts, return_type=int, **_BARE))
        return batch.with_template(self.before, self.after) if add_special_tokens else batch

    def all_ids(self) -> Sequence[int]:
        return range(self.tokenizer.get_piece_size())

    def decode(self, ids: Sequence[int]) -> str:
        # The library leaves control pieces out, so it is given the stretches between them.
        parts: list[str] = []
        for is_control, group in groupby(map(int, ids), self.tokenizer.is_control):
            if is_control:
                parts += map(self.tokenizer.id_to_piece, group)
            else:
                parts.append(self.tokenizer.decode(list(group)))
        return "".join(parts)

    @cached_property
    def model_kind(self) -> str:  # type: ignore[override]
        settings = self._saved.trainer_spec
        kind: str = settings.ModelType.Name(settings.model_type)
        return kind if kind == "BPE" else kind.capitalize()

    @cached_property
    def rules(self) -> Rules | None:
        saved = dict(enumerate(self._saved.pieces))
        # A BPE cuts its user-defined pieces out first. In a Unigram model they are scored.
        added = {
            one.piece: rules.Symbol(token_id, _NOTATION.spell(one.piece))
            for token_id, one in saved.items()
            if one.type == one.USER_DEFINED and self.model_kind == "BPE"
        }
        cut, normalize = rules.cutter_at(added), self.tokenizer.normalize
        unknown_id = self.tokenizer.unk_id()
        shared = (lambda text, _: cut(normalize(text))), _NOTATION, self.id_of, unknown_id
        if self.model_kind == "BPE":
            return rules.MergeRules(*shared, _read_merges(saved), fuses_unknown=True)
        if self.model_kind == "Unigram":
            return rules.UnigramRules(*shared, *_read_scores(saved), _SINGLE_PRECISION)
        return None

    @cached_property
    def _saved(self) -> Any:
        """The model file, parsed. The processor does not tell the kind of a model or a piece."""
        try:
            schema = import_module("sentencepiece.sentencepiece_model_pb2")
        except Exception as error:  # Which error it is depends on the version of protobuf.
            raise ImportError(
                "Reading a sentencepiece model's rules needs a protobuf as new as the one that "
                "sentencepiece was built with. Run pip install --upgrade protobuf. The reason "
                f"given: {' '.join(str(error).split())}"
            ) from error
        return schema.ModelProto.FromString(self.identity())

    def id_of(self, piece: str) -> int | None:
        found: int = self.tokenizer.piece_to_id(piece)
        return found if self.tokenizer.id_to_piece(found) == piece else None

    def randomness(self) -> str | None:
        return "enable_sampling" if private_options(self.tokenizer)["enable_sampling"] else None

    def identity(self) -> bytes:
        return bytes(self.tokenizer.serialized_model_proto())

    def read_state(self) -> object:
        size = self.tokenizer.get_piece_size()
        sample = range(0, size, size // 16 + 1)
        pieces = [(self.tokenizer.id_to_piece(i), self.tokenizer.get_score(i)) for i in sample]
        return size, pieces, private_options(self.tokenizer)

    def _read(self, result: Any) -> Encoded:
        ids = as_ints(result["ids"])
        unknown_text = {
            index: result["pieces"][index].replace("▁", " ")
            for index in np.flatnonzero(ids == self.tokenizer.unk_id()).tolist()
        }

        def offsets() -> Ints:
            return np.array(result["offsets"], np.int64).reshape(-1, 2)

        return Encoded(ids, np.zeros(len(ids), bool), offsets, unknown_text)

    def normalize(self, text: str) -> str:
        return str(self.tokenizer.normalize(text)).replace("▁", " ")

    def look_up(self, token_id: int) -> TokenInfo | None:
        if not 0 <= token_id < self.tokenizer.get_piece_size():
            return None
        piece = self.tokenizer.id_to_piece(token_id)
        if self.tokenizer.is_unknown(token_id):
            return TokenInfo(piece, b"", "unknown")
        if self.tokenizer.is_control(token_id):
            return TokenInfo(piece, piece.encode(), "special")
        if self.tokenizer.is_byte(token_id):
            return TokenInfo(piece, bytes.fromhex(piece[3:5]), "byte")
        return TokenInfo(piece, _NOTATION.spell(piece), "text")


def _refuse_old_version() -> None:
    version = sys.modules["sentencepiece"].__version__
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST_VERSION:
        raise ImportError(
            f"sentencepiece {version} is too old: 0.2.2 is the first that gives offsets in the "
            "form needed. Run pip install --upgrade sentencepiece."
        )


def _read_merges(saved: dict[int, Any]) -> rules.FindMerge:
    """Any two neighbours merge if together they spell a piece; the scores give the ranks."""
    merged = {i: p for i, p in saved.items() if p.type in (p.NORMAL, p.UNUSED) and len(p.piece) > 1}
    scores = sorted({p.score for p in merged.values()}, reverse=True)
    ranks = {score: rank for rank, score in enumerate(scores)}
    merges = {p.piece: rules.Merge(ranks[p.score], i) for i, p in merged.items()}
    return lambda left, right: merges.get(saved[left.id].piece + saved[right.id].piece)


def _read_scores(saved: dict[int, Any]) -> tuple[dict[str, rules.ScoredPiece], float]:
    """Return the pieces that text can match, and the score of a character that has none."""
    pieces = {
        piece.piece: rules.ScoredPiece(token_id, _score_of(piece))
        for token_id, piece in saved.items()
        if piece.type in (piece.NORMAL, piece.USER_DEFINED)
    }
    lowest = min((one.score for one in saved.values() if one.type == one.NORMAL), default=0.0)
    return pieces, lowest - rules.UNKNOWN_PENALTY


def _score_of(piece: Any) -> float:
    """The library ignores a user-defined piece's stored score, and favours the longer one."""
    if piece.type == piece.USER_DEFINED:
        return 0.1 * (len(piece.piece.encode()) - 1)
    return float(piece.score)
