"""The pieces and scores of a sentencepiece Unigram model."""

from functools import partial
from typing import Any

from tokenseam.backends.base import Backend
from tokenseam.backends.merges import byte_symbols
from tokenseam.backends.pieces import UNKNOWN_PENALTY, PreToken, ScoredPiece, UnigramRules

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
