"""The words of a tokenizer of the `tokenizers` library, and its models that have no merges."""

import json
from collections.abc import Iterator

from tokenseam.backends.base import Backend
from tokenseam.backends.merges import Symbol, byte_symbols
from tokenseam.backends.pieces import (
    UNKNOWN_PENALTY,
    PieceRules,
    PreToken,
    ScoredPiece,
    UnigramRules,
    WordLevelRules,
    WordPieceRules,
)
from tokenseam.backends.tokenizers_pipeline import Pipeline

_DOUBLE_PRECISION = 1e-12


class WordCutter:
    """Yields the added tokens of a text, and the words that the model is handed."""

    def __init__(self, backend: Backend, pipeline: Pipeline) -> None:
        self._backend, self._pipeline = backend, pipeline
        self._added_ids = {one.content: i for i, one in pipeline.added.items()}

    def __call__(self, text: str, split_special_tokens: bool | None) -> Iterator[PreToken]:
        if split_special_tokens is None:
            split_special_tokens = self._backend.splits_special_tokens()
        for word, is_added in self._pipeline.cut(text, split_special_tokens):
            if is_added:
                added = Symbol(self._added_ids[word], word.encode())
                yield PreToken(word, added, self._pipeline.added[added.id].normalized)
            else:
                yield PreToken(word)


def read_piece_rules(backend: Backend, pipeline: Pipeline) -> PieceRules | None:
    model = pipeline.model
    shared = WordCutter(backend, pipeline), pipeline.spell, pipeline.unknown_id
    if backend.model_kind == "WordLevel":
        return WordLevelRules(*shared, model.token_to_id)
    if backend.model_kind == "WordPiece":
        longest_word = model.max_input_chars_per_word
        return WordPieceRules(*shared, model.token_to_id, pipeline.prefix, longest_word)
    if backend.model_kind != "Unigram":
        return None

    def fallback(letter: str) -> list[Symbol]:
        return byte_symbols(letter, model.token_to_id) if pipeline.has_byte_fallback else []

    scores = json.loads(model.__getstate__())["vocab"]  # Unigram has no attribute for them.
    pieces = {piece: ScoredPiece(i, score) for i, (piece, score) in enumerate(scores)}
    lowest = min((score for _, score in scores), default=0.0)
    return UnigramRules(*shared, pieces, lowest - UNKNOWN_PENALTY, fallback, _DOUBLE_PRECISION)
