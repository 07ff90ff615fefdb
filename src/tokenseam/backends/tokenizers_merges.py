"""The merge rules of a BPE of the `tokenizers` library."""

import json
from collections.abc import Iterator

from tokenseam.backends.base import Backend
from tokenseam.backends.merges import Merge, MergeRules, Symbol, Word, byte_symbols
from tokenseam.backends.tokenizers_pieces import WordCutter
from tokenseam.backends.tokenizers_pipeline import Pipeline


class TokenizersRules(MergeRules):
    """Only the listed pairs merge, and a pair's place in the list is its rank."""

    def __init__(self, backend: Backend, pipeline: Pipeline) -> None:
        self._backend, self._pipeline = backend, pipeline
        self._model = pipeline.model
        saved = json.loads(self._model.__getstate__())  # BPE has no attribute for its merges.
        ids, prefix = saved["vocab"], len(pipeline.prefix)
        self._merges = {
            (ids[left], ids[right]): Merge(rank, ids[left + right[prefix:]])
            for rank, (left, right) in enumerate(saved["merges"])
        }
        self._cut = WordCutter(backend, pipeline)

    def words(self, text: str, split_special_tokens: bool | None) -> Iterator[Word]:
        for word, added, is_normalized in self._cut(text, split_special_tokens):
            if added:
                yield Word([], added, is_added=True, is_normalized=is_normalized)
            else:
                whole = self._symbol(word) if self._model.ignore_merges else None
                yield Word(self._letters(word), whole, spelled=self._pipeline.spell(word))

    def merge(self, left: Symbol, right: Symbol) -> Merge | None:
        return self._merges.get((left.id, right.id))

    def _letters(self, word: str) -> list[Symbol]:
        backend, pipeline, model = self._backend, self._pipeline, self._model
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
            elif model.byte_fallback and (fallback := byte_symbols(piece, backend.id_of)):
                symbols += fallback
            elif pipeline.unknown_id is not None:
                lost = held.pop().bytes if held and model.fuse_unk else b""
                symbols += held
                held = [Symbol(pipeline.unknown_id, lost + pipeline.spell(letter))]
        return symbols + held

    def _symbol(self, piece: str) -> Symbol | None:
        found = self._model.token_to_id(piece)
        return None if found is None else Symbol(found, self._backend.entry(found).bytes)
