"""The engine for version 1.0 of the `tokenizers` library: `Tokenizer` and `CompiledTokenizer`.

That version gives ids and nothing else. The aligner places them by what they spell.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from tokenseam._base.arrays import as_ints
from tokenseam.backends.engine import Engine, Slot
from tokenseam.backends.libraries.tokenizers.engine import PipelineEngine
from tokenseam.backends.libraries.tokenizers.pipeline import Pipeline
from tokenseam.backends.settings import ModelSettings, ids_by_role
from tokenseam.backends.tokens import Batch, Encoded, TokenInfo, fill_unknown, piece_of

# Encodes texts with no template, and returns an `Encoding` for each.
EncodeBatch = Callable[[list[str]], Any]

_JOINED_TEXTS_FOR_EACH_CORE = 8
# These come out differently if the separator takes spaces, or only a first text gets a prefix.
_SAMPLE = ["a", "a", " a ", "", "\n", "a"]


def ids_of(encodings: Any) -> Batch:
    each = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
    return Batch(np.concatenate([as_ints([]), *each]), as_ints(list(map(len, each))))


class Joiner:
    """Encodes texts joined by an added token, and cuts the ids apart again.

    For short texts, making and reading an `Encoding` costs more than the encoding itself. A
    tokenizer treats the stretches between added tokens as texts of their own.
    """

    def __init__(self, encode_batch: EncodeBatch, separator: str, separator_id: int) -> None:
        self._encode_batch = encode_batch
        self._separator, self._separator_id = separator, separator_id

    @classmethod
    def find(
        cls, encode_batch: EncodeBatch, added: Mapping[int, Any], has_normalizer: bool
    ) -> "Joiner | None":
        """Return a joiner that changes no id, or `None` if this tokenizer has none."""
        usable = [
            (token.content, token_id)
            for token_id, token in added.items()
            if token.special and not (token.normalized and has_normalizer)
        ]
        # Whether a token is a whole word would depend on the separator beside it.
        if not usable or any(token.single_word for token in added.values()):
            return None
        joiner = cls(encode_batch, *usable[0])
        try:
            joined, apart = joiner.encode(_SAMPLE, len(_SAMPLE)), ids_of(encode_batch(_SAMPLE))
        except ValueError:
            return None
        return joiner if joined and all(map(np.array_equal, joined, apart)) else None

    def encode(self, texts: list[str], group_size: int | None = None) -> Batch | None:
        """Return the ids, or `None` if a text holds the separator or runs into it."""
        size = group_size or len(texts) // (_JOINED_TEXTS_FOR_EACH_CORE * (os.cpu_count() or 1)) + 1
        groups = [texts[start : start + size] for start in range(0, len(texts), size)]
        joined = [self._separator.join([*group, ""]) for group in groups]
        if sum(text.count(self._separator) for text in joined) != len(texts):
            return None
        ids = ids_of(self._encode_batch(joined)).ids
        is_separator = ids == self._separator_id
        ends = np.flatnonzero(is_separator)
        if len(ends) != len(texts):
            return None
        return Batch(ids[~is_separator], np.diff(ends, prepend=-1) - 1)


_LETTERS = piece_of(bytes(range(256)))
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

    def __getstate__(self) -> bytes:
        return json.dumps(self.saved).encode()


class CompiledPipeline(Pipeline):
    """Takes a tokenizer's JSON and its added tokens by id. Its parts cannot be run alone.

    To see what a part makes of a text, it is compiled in front of a model that has one token for
    each byte and no merges: that model's ids spell what it was given.
    """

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

    def lost_in(self, word: str) -> list[str | None]:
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
        return [*map(self.as_text, lost)]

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
                yield piece_of(spelled[start:end]), False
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


class CompiledEngine(PipelineEngine):
    """Encodes with a compiled tokenizer, which cannot change. An editable one is compiled."""

    pipeline: CompiledPipeline

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._is_editable = hasattr(tokenizer, "compile")
        self._compiled = tokenizer.compile() if self._is_editable else tokenizer
        self._json = _json_of(tokenizer)
        self._saved = json.loads(self._json)
        super().__init__(CompiledPipeline(self._saved, self._compiled.added_tokens))
        self._template_pieces = {
            token: self._compiled.id_to_token(token) or f"<{token}>"
            for token, _ in (*self.layout(1), *self.layout(2))
            if isinstance(token, int)
        }

    def __reduce__(self) -> tuple[object, ...]:
        return CompiledEngine, (self.tokenizer,)

    def read_settings(self) -> ModelSettings:
        saved = self._saved_settings(self._saved.get("truncation"), self._saved.get("padding"))
        named = self._saved.get("role_to_token") or {}
        pieces = (named.get(role, named.get(f"{role}_token")) for role in ("bos", "eos", "pad"))
        roles = ids_by_role(*(self.id_of(piece) if piece else None for piece in pieces))
        return replace(saved, special_ids={**saved.special_ids, **roles})

    def read_state(self) -> object:
        return self._is_editable and _json_of(self.tokenizer)

    @staticmethod
    def of_tokenizer(tokenizer: Any) -> Engine:
        return CompiledEngine(tokenizer)

    def all_ids(self) -> Sequence[int]:
        return sorted({*self._model.pieces, *self._added, *self._template_pieces})

    def layout(self, texts: int) -> list[Slot]:
        if (processor := self._saved.get("post_processor")) is None:
            return [Slot("A", 0), Slot("B", 1)][:texts]
        return [
            Slot(token, step.get("type_id", 0))
            for step in processor["single" if texts == 1 else "pair"]
            for token in step.get("ids") or step["seq"]
        ]

    @cached_property
    def _ends(self) -> tuple[list[int], list[int]]:
        """The ids that are put before one text, and after it."""
        tokens: list[Any] = [slot.token for slot in self.layout(1)]
        if tokens.count("A") != 1:
            raise ValueError("its template repeats the text. Pass add_special_tokens=False.")
        return tokens[: tokens.index("A")], tokens[tokens.index("A") + 1 :]

    def decode(self, ids: Sequence[int]) -> str | None:
        if self._saved.get("decoder") is None:
            return None
        return str(self._compiled.decode(list(map(int, ids)), skip_special_tokens=False))

    def ends_word(self, before: TokenInfo, after: TokenInfo) -> bool:
        ids = [found for one in (before, after) if (found := self.id_of(one.piece)) is not None]
        decoded = None if len(ids) < 2 else self.decode(ids)
        return super().ends_word(before, after) if decoded is None else " " in decoded.strip()

    def id_of(self, piece: str) -> int | None:
        found: int | None = self._compiled.token_to_id(piece)
        return found

    def written_rules(self) -> dict[str, object]:
        return super().written_rules() | {
            "the normalizer": [self._saved.get(key) for key in ("normalizer", "piece_normalizer")],
            "the pre-tokenizer": self._saved.get("pre_tokenizer"),
        }

    def identity(self) -> bytes:
        if not (self._saved.get("truncation") or self._saved.get("padding")):
            return self._json
        unlimited: Any = Tokenizer.from_str(self._json.decode())
        unlimited.truncation = unlimited.padding = None
        return _json_of(unlimited)

    def encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> list[Encoded]:
        before, after = map(len, self._ends) if add_special_tokens else (0, 0)
        each = []
        for text, encoding in zip(texts, self._call(texts, add_special_tokens, split), strict=True):
            ids = ids_of([encoding]).ids
            from_template = np.ones(len(ids), bool)
            from_template[before : len(ids) - after] = False
            unknown = self._unknown_places(ids, from_template)
            lost = self.pipeline.unknown_stretches(text, split) if unknown else []
            each.append(Encoded(ids, from_template, None, self._by_place(unknown, lost)))
        return each

    def encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> Batch:
        joined = self._joiner.encode(texts) if self._joiner and not split else None
        if joined is None:
            return ids_of(self._call(texts, add_special_tokens, split))
        return joined.with_template(*self._ends) if add_special_tokens else joined

    @cached_property
    def _joiner(self) -> Joiner | None:
        encode_batch = partial(self._call, add_special_tokens=False, split=False)
        return Joiner.find(encode_batch, self._added, bool(self._saved.get("normalizer")))

    def _call(self, texts: list[str], add_special_tokens: bool, split: bool) -> Any:
        try:
            return self._compiled.encode_batch(
                texts,
                add_special_tokens=add_special_tokens,
                encode_special_tokens=split,
                padding=None,
                truncation=None,
            )
        except Exception as error:  # Which type the library raises depends on the model.
            raise ValueError(str(error)) from error


def _json_of(tokenizer: Any) -> bytes:
    """A compiled tokenizer has no `to_str`, but both classes pickle as their JSON."""
    _, (saved,) = tokenizer.__reduce__()
    return bytes(saved)
