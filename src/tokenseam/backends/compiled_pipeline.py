"""The pipeline of a tokenizers 1.0 tokenizer, whose parts hold settings and cannot be run.

To see what a part makes of a text, it is compiled in front of a model that has one token for each
byte and no merges: that model's ids spell what it was given.
"""

import json
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from tokenseam.backends import byte_alphabet
from tokenseam.backends.tokenizers_pipeline import Pipeline
from tokenseam.backends.unknown_text import fill_unknown

_LETTERS = byte_alphabet.piece_of(bytes(range(256)))
_GOES_ON = "\0"
_WORD_STEPS = ("normalizer", "piece_normalizer", "pre_tokenizer")
# A word's first byte has its own value as id, and each later byte has 256 more.
_BYTE_MODEL = {
    "type": "BPE",
    "byte_level": True,
    "continuing_subword_prefix": _GOES_ON,
    "vocab": {piece: i for i, piece in enumerate([*_LETTERS, *(_GOES_ON + c for c in _LETTERS)])},
    "merges": [],
}


class _SavedModel:
    """A model's JSON, with the attributes and look-ups that version 0.x gives a model."""

    def __init__(self, saved: Mapping[str, Any]) -> None:
        self.saved = {"unk_id": None, "byte_fallback": False, **saved}
        self.unk_token = saved.get("unk_token")
        self.continuing_subword_prefix = saved.get("continuing_subword_prefix")
        self.end_of_word_suffix = saved.get("end_of_word_suffix")
        self.max_input_chars_per_word = saved.get("max_input_chars_per_word", 100)
        self.byte_fallback = saved.get("byte_fallback", False)
        self.fuse_unk = saved.get("fuse_unk", False)
        self.ignore_merges = saved.get("ignore_merges", False)
        vocabulary = saved["vocab"]
        if isinstance(vocabulary, dict):
            self.pieces = {token_id: piece for piece, token_id in vocabulary.items()}
        else:
            self.pieces = {token_id: piece for token_id, (piece, _) in enumerate(vocabulary)}
            vocabulary = {piece: token_id for token_id, piece in self.pieces.items()}
        self.token_to_id, self.id_to_token = vocabulary.get, self.pieces.get

    def __getstate__(self) -> str:
        return json.dumps(self.saved)


class CompiledPipeline(Pipeline):
    """Takes a tokenizer's JSON and its added tokens by id."""

    def __init__(self, definition: Mapping[str, Any], added: Mapping[int, Any]) -> None:
        self._definition = definition
        self.model = _SavedModel(definition["model"])
        self.model_kind = definition["model"]["type"]
        self.added = dict(added)
        self._reads_bytes = bool(definition["model"].get("byte_level"))
        self._normalizer = self._compile("normalizer") if definition.get("normalizer") else None
        self._word_steps = self._compile(*_WORD_STEPS)
        self._probe()

    def cut(self, text: str, split_special_tokens: bool) -> Iterator[tuple[str, bool]]:
        return self._cut(self._cutter, text, split_special_tokens)

    def unknown_stretches(self, text: str, split_special_tokens: bool) -> list[str | None]:
        """Return what each unknown token of `text` replaced, or `None` where that is not known."""
        typed = self.added.get(self.unknown_id)
        unknown_parts = cache(self._lost_in)
        stretches: list[str | None] = []
        for word, is_added in self.cut(text, split_special_tokens):
            if not is_added:
                stretches += unknown_parts(word)
            elif typed and word == typed.content:
                stretches.append(self.normalize(word).lstrip(" "))
        return stretches

    def _lost_in(self, word: str) -> list[str | None]:
        given = self.spell(word).decode() if self._reads_bytes else word
        ids = self._model_alone.encode(given).ids
        if self.unknown_id not in ids:
            return []
        spellings = [None if i == self.unknown_id else self.model.id_to_token(i) for i in ids]
        bare = [
            piece and piece.removeprefix(self.prefix).removesuffix(self.suffix)
            for piece in spellings
        ]
        lost = fill_unknown(word, bare)
        if lost is None:
            return [None] * ids.count(self.unknown_id)
        return [self.spell(part).decode(errors="surrogateescape") for part in lost]

    def run_normalizer(self, text: str) -> str:
        if self._normalizer is None:
            return text
        return bytes(token_id % 256 for token_id in self._normalizer.encode(text).ids).decode()

    def words(self, text: str) -> list[str]:
        return [word for word, _ in self._cut(self._word_steps, text, False)]

    def _cut(self, cutter: Any, text: str, split: bool) -> Iterator[tuple[str, bool]]:
        ids = np.from_dlpack(cutter.encode(text, encode_special_tokens=split).ids_dlpack)
        added = self._cutter_added if cutter is not self._word_steps else {}
        starts = np.flatnonzero((ids < 256) | (ids >= 512)).tolist()
        spelled = ids.astype(np.uint8).tobytes()
        for start, end in pairwise([*starts, len(ids)]):
            # An added token of one character may share the id of a byte.
            if end - start == 1 and (content := added.get(int(ids[start]))) is not None:
                yield content, True
            elif self._reads_bytes:
                yield byte_alphabet.piece_of(spelled[start:end]), False
            else:
                yield spelled[start:end].decode(), False

    @cached_property
    def _cutter(self) -> Any:
        return self._compile(*_WORD_STEPS, added_tokens=[self.added[i] for i in sorted(self.added)])

    @cached_property
    def _cutter_added(self) -> dict[int, str]:
        return {own_id: token.content for own_id, token in self._cutter.added_tokens.items()}

    @cached_property
    def _model_alone(self) -> Any:
        return self._compile(model=self._definition["model"])

    def _compile(self, *steps: str, model: object = _BYTE_MODEL, added_tokens: Any = ()) -> Any:
        parts = {step: self._definition.get(step) for step in steps}
        saved = {"version": self._definition["version"], **parts, "model": model}
        tokenizer: Any = Tokenizer.from_str(json.dumps(saved))
        tokenizer.add_tokens(list(added_tokens))
        return tokenizer.compile()
