"""Find the normalized text that the unknown tokens of a `tokenizers.Tokenizer` replaced.

Offsets cannot tell: they leave out an accent that was composed, and a rule such as `Strip` makes
something else of an excerpt. So the model is asked about the very words that it got. That is slow,
so it is first asked about the words near the unknown tokens, to see if those hold them all.
"""

from functools import cache
from typing import Any

import numpy as np
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from tokenseam._base.arrays import (
    CharacterTest,
    Codes,
    Flags,
    Ints,
    any_between,
    code_points,
    owners_of,
    text_of,
)
from tokenseam.backends.libraries.tokenizers.pipeline import WORD_ID, Pipeline

# How many characters on each side of an unknown token are taken to bear on it.
_CONTEXT = 48


class UnknownFinder:
    """Each method returns one text for each unknown token, or none if it cannot find them all.

    Their argument `split` is `split_special_tokens`.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._is_lacking = CharacterTest(self._lacks)
        self._ends_word = CharacterTest(lambda char: len(pipeline.words(f"a{char}a")) > 1)
        # BERT's steps never look beyond a word.
        is_bert = isinstance(pipeline.normalizer, BertNormalizer) and isinstance(
            pipeline.pre_tokenizer, BertPreTokenizer
        )
        self._context = 0 if is_bert else _CONTEXT

    def by_characters(self, text: str, ids: Ints, split: bool) -> list[str]:
        """Look near the characters that the vocabulary lacks, and at words that are too long."""
        unknown_tokens = np.count_nonzero(ids == self._pipeline.unknown_id)
        # An excerpt may cut an added token, whose parts would then pass for unknown words.
        if not unknown_tokens or self._may_hold_added_token(text, ids):
            return []
        codes = code_points(text)
        is_suspect = self._is_lacking(codes)
        if longest := getattr(self._pipeline.model, "max_input_chars_per_word", None):
            gaps = np.concatenate([[-1], np.flatnonzero(self._ends_word(codes)), [len(codes)]])
            is_suspect[gaps[:-1][np.diff(gaps) > longest + 1] + 1] = True
        found = self._lost_in(self._surroundings(codes, is_suspect), split)
        return found if len(found) == unknown_tokens else []

    def by_offsets(self, text: str, encoding: Any, indices: list[int], split: bool) -> list[str]:
        """Look near the offsets of the unknown tokens at `indices`, and then in the whole text."""
        if self._pipeline.model_kind == "Unigram":
            pieces = encoding.tokens  # Unigram reports the text in place of the piece.
            return [self._as_text(pieces[index]) for index in indices]
        is_unknown = np.zeros(len(text), bool)
        # A template that repeats its text gives no span to the tokens of one copy.
        for start, end in filter(None, map(encoding.token_to_chars, indices)):
            is_unknown[start:end] = True
        nearby = self._surroundings(code_points(text), is_unknown)
        readings = (self._lost_in(sample, split) for sample in dict.fromkeys([nearby, text]))
        return next((found for found in readings if len(found) == len(indices)), [])

    def _may_hold_added_token(self, text: str, ids: Ints) -> bool:
        others = dict(self._pipeline.added)
        # The id of an unknown token does not tell whether it was typed.
        if unknown := others.pop(self._pipeline.unknown_id, None):
            read = self._pipeline.run_normalizer if unknown.normalized else str
            if read(unknown.content) in read(text):
                return True
        return bool(np.isin(ids, list(others)).any())

    def _lacks(self, char: str) -> bool:
        # A vocabulary may have a letter only for the start of a word, or only for the rest.
        return any(map(self._unknown_parts, self._pipeline.words(2 * char)))

    def _lost_in(self, text: str, split: bool) -> list[str]:
        """Return what each unknown token of `text` stands for."""
        cutter = self._pipeline.word_cutter(split)
        cut = cutter.encode(text)
        typed = self._pipeline.added.get(self._pipeline.unknown_id)
        typed_id = cutter.token_to_id(typed.content) if typed else None
        unknown_parts = cache(self._unknown_parts)
        parts: list[str] = []
        for word_id, word in zip(cut.ids, cut.tokens, strict=True):
            if word_id == WORD_ID:
                parts += unknown_parts(word)
            elif typed and word_id == typed_id:
                parts.append(typed.content)
        return list(map(self._as_text, parts))

    def _unknown_parts(self, word: str) -> list[str]:
        encoded = word.encode()
        return [
            encoded[slice(*token.offsets)].decode(errors="ignore")
            for token in self._pipeline.model.tokenize(word)
            if token.id == self._pipeline.unknown_id
        ]

    def _as_text(self, letters: str) -> str:
        return self._pipeline.spell(letters).decode(errors="surrogateescape")

    def _surroundings(self, codes: Codes, is_suspect: Flags) -> str:
        """Leave out the words that are far from every suspect character."""
        edges = np.concatenate([[0], np.flatnonzero(self._ends_word(codes)), [len(codes)]])
        starts, ends = edges[:-1] - self._context, edges[1:] + self._context
        is_near = any_between(is_suspect, starts.clip(min=0), ends.clip(max=len(codes)))
        return text_of(codes[is_near.take(owners_of(edges))])
