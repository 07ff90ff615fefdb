"""The words, merges and pieces of a tokenizer of the `tokenizers` library."""

import json
from collections.abc import Iterator

from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries.tokenizers.pipeline import Pipeline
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
    WordLevelRules,
    WordPieceRules,
    byte_symbols,
)

_DOUBLE_PRECISION = 1e-12


class WordCutter:
    """Yields the added tokens of a text, and the words that the model is handed."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._added_ids = {one.content: i for i, one in pipeline.added.items()}

    def __call__(self, text: str, split_special_tokens: bool) -> Iterator[PreToken]:
        for word, is_added in self._pipeline.cut(text, split_special_tokens):
            if is_added:
                added = Symbol(self._added_ids[word], word.encode())
                yield PreToken(word, added, self._pipeline.added[added.id].normalized)
            else:
                yield PreToken(word)


def read_piece_rules(pipeline: Pipeline) -> PieceRules | None:
    model = pipeline.model
    shared = WordCutter(pipeline), pipeline.spell, pipeline.unknown_id
    if pipeline.model_kind == "WordLevel":
        return WordLevelRules(*shared, model.token_to_id)
    if pipeline.model_kind == "WordPiece":
        longest_word = model.max_input_chars_per_word
        return WordPieceRules(*shared, model.token_to_id, pipeline.prefix, longest_word)
    if pipeline.model_kind != "Unigram":
        return None

    def fallback(letter: str) -> list[Symbol]:
        return byte_symbols(letter, model.token_to_id) if pipeline.has_byte_fallback else []

    scores = json.loads(model.__getstate__())["vocab"]  # Unigram has no attribute for them.
    pieces = {piece: ScoredPiece(i, score) for i, (piece, score) in enumerate(scores)}
    lowest = min((score for _, score in scores), default=0.0)
    return UnigramRules(*shared, pieces, lowest - UNKNOWN_PENALTY, fallback, _DOUBLE_PRECISION)


class TokenizersRules(MergeRules):
    """Only the listed pairs merge, and a pair's place in the list is its rank."""

    def __init__(self, engine: Engine, pipeline: Pipeline) -> None:
        self._engine, self._pipeline = engine, pipeline
        self._model = pipeline.model
        saved = json.loads(self._model.__getstate__())  # BPE has no attribute for its merges.
        ids, prefix = saved["vocab"], len(pipeline.prefix)
        self._merges = {
            (ids[left], ids[right]): Merge(rank, ids[left + right[prefix:]])
            for rank, (left, right) in enumerate(saved["merges"])
        }
        self._cut = WordCutter(pipeline)

    def words(self, text: str, split_special_tokens: bool) -> Iterator[Word]:
        for word, added, is_normalized in self._cut(text, split_special_tokens):
            if added:
                yield Word([], added, is_added=True, is_normalized=is_normalized)
            else:
                whole = self._symbol(word) if self._model.ignore_merges else None
                yield Word(self._letters(word), whole, spelled=self._pipeline.spell(word))

    def merge(self, left: Symbol, right: Symbol) -> Merge | None:
        return self._merges.get((left.id, right.id))

    def _letters(self, word: str) -> list[Symbol]:
        engine, pipeline, model = self._engine, self._pipeline, self._model
        symbols: list[Symbol] = []
        # The library holds an unknown token back until the next letter that it knows, so the bytes
        # of a fallback can overtake it.
        held: list[Symbol] = []
        for place, letter in enumerate(word, 1):
            prefix = pipeline.prefix if place > 1 else ""
            suffix = pipeline.suffix if place == len(word) else ""
            piece = prefix + letter + suffix
            if known := self._symbol(piece):
                symbols += [*held, known]
                held = []
            elif model.byte_fallback and (fallback := byte_symbols(piece, engine.id_of)):
                symbols += fallback
            elif pipeline.unknown_id is not None:
                lost = held.pop().bytes if held and model.fuse_unk else b""
                symbols += held
                held = [Symbol(pipeline.unknown_id, lost + pipeline.spell(letter))]
        return symbols + held

    def _symbol(self, piece: str) -> Symbol | None:
        found = self._model.token_to_id(piece)
        entry = None if found is None else self._engine.look_up(found)
        return entry and Symbol(found, entry.bytes)
