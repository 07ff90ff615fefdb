"""Find the normalized text that the unknown tokens of a `tokenizers.Tokenizer` replaced.

Offsets cannot tell: they leave out an accent that was composed, and a rule such as `Strip` makes
something else of an excerpt. So the model is asked about the very words that it got. That is slow,
so it is first asked about the words near the unknown tokens, to see if those hold them all.
"""

import numpy as np
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from tokenseam._base.arrays import CharacterTest, Ints, any_between, code_points, owners_of, text_of
from tokenseam.backends.libraries.tokenizers.pipeline import Pipeline

# How many characters on each side of an unknown token are taken to bear on it.
_CONTEXT = 48


class UnknownFinder:
    """Remembers which characters the vocabulary lacks, and which end a word."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._is_lacking = CharacterTest(self._lacks)
        self._ends_word = CharacterTest(lambda char: len(pipeline.words(f"a{char}a")) > 1)
        # BERT's steps never look beyond a word.
        is_bert = isinstance(pipeline.normalizer, BertNormalizer) and isinstance(
            pipeline.pre_tokenizer, BertPreTokenizer
        )
        self._context = 0 if is_bert else _CONTEXT

    def __call__(self, text: str, ids: Ints, split: bool) -> list[str | None]:
        """Return a text for each unknown token of `ids`, or none if they cannot all be found."""
        unknown_tokens = np.count_nonzero(ids == self._pipeline.unknown_id)
        # An excerpt may cut an added token, whose parts would then pass for unknown words.
        excerpt = text if self._may_hold_added_token(text, ids) else self._suspect_words(text)
        for sample in dict.fromkeys([excerpt, text]):
            if len(found := self._pipeline.unknown_stretches(sample, split)) == unknown_tokens:
                return found
        return []

    def _may_hold_added_token(self, text: str, ids: Ints) -> bool:
        others = dict(self._pipeline.added)
        # The id of an unknown token does not tell whether it was typed.
        if unknown := others.pop(self._pipeline.unknown_id, None):
            read = self._pipeline.run_normalizer if unknown.normalized else str
            if read(unknown.content) in read(text):
                return True
        return not others.keys().isdisjoint(ids.tolist())

    def _lacks(self, char: str) -> bool:
        # A vocabulary may have a letter only for the start of a word, or only for the rest.
        return any(map(self._pipeline.lost_in, self._pipeline.words(2 * char)))

    def _suspect_words(self, text: str) -> str:
        """Keep the words near characters that the vocabulary lacks, and those that are too long."""
        codes = code_points(text)
        is_suspect, gaps = self._is_lacking(codes), np.flatnonzero(self._ends_word(codes))
        if longest := self._pipeline.settings.get("max_input_chars_per_word"):
            bounds = np.concatenate([[-1], gaps, [len(codes)]])
            is_suspect[bounds[:-1][np.diff(bounds) > longest + 1] + 1] = True
        edges = np.concatenate([[0], gaps, [len(codes)]])
        starts, ends = edges[:-1] - self._context, edges[1:] + self._context
        is_near = any_between(is_suspect, starts.clip(min=0), ends.clip(max=len(codes)))
        return text_of(codes[is_near.take(owners_of(edges))])
