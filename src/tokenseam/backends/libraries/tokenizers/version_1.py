"""The engine for version 1.0 of the `tokenizers` library: `Tokenizer` and `CompiledTokenizer`.

That version gives ids and nothing else. The aligner places them by what they spell.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from tokenseam._base.arrays import as_ints
from tokenseam.backends.engine import Slot
from tokenseam.backends.libraries.tokenizers.engine import Pipeline, PipelineEngine
from tokenseam.backends.rules import Word
from tokenseam.backends.settings import ModelSettings, ids_by_role
from tokenseam.backends.tokens import Batch, Encoded, TokenInfo, fill_unknown, piece_of

_JOINED_TEXTS_FOR_EACH_CORE = 8
# These come out differently if the separator takes spaces, or only a first text gets a prefix.
_SAMPLE = ["a", "a", " a ", "", "\n", "a"]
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


class CompiledPipeline(Pipeline):
    """Takes a tokenizer's JSON and its added tokens by id. Its parts cannot be run alone.

    To see what a part makes of a text, it is compiled in front of a model that has one token for
    each byte and no merges: that model's ids spell what it was given.
    """

    def __init__(self, definition: Mapping[str, Any], added: Mapping[int, Any]) -> None:
        self._definition = definition
        self.settings = definition["model"]
        self.model_kind = self.settings["type"]
        self.added = dict(added)
        vocabulary = self.settings["vocab"]
        if isinstance(vocabulary, dict):
            pieces = {token_id: piece for piece, token_id in vocabulary.items()}
        else:
            pieces = {token_id: piece for token_id, (piece, _) in enumerate(vocabulary)}
            vocabulary = {piece: token_id for token_id, piece in pieces.items()}
        self.id_of, self.piece_of = vocabulary.get, pieces.get
        self._reads_bytes = bool(self.settings.get("byte_level"))
        self._normalizer = self._compile("normalizer") if definition.get("normalizer") else None
        self._word_steps = self._compile(*_WORD_STEPS)

    def saved_model(self) -> Any:
        return self.settings

    def cut(self, text: str, split_special_tokens: bool) -> Iterator[Word]:
        return self._cut(*self._cutter, text, split_special_tokens)

    def lost_in(self, word: str) -> list[str | None]:
        given = self.notation.spell(word).decode() if self._reads_bytes else word
        ids = self._model_alone.encode(given).ids
        if self.unknown_id not in ids:
            return []
        prefix, suffix = self.notation.prefix, self.notation.suffix
        spellings = [None if i == self.unknown_id else self.piece_of(i) for i in ids]
        bare = [piece and piece.removeprefix(prefix).removesuffix(suffix) for piece in spellings]
        lost = fill_unknown(word, bare)
        if lost is None:
            return [None] * ids.count(self.unknown_id)
        return [*map(self.as_text, lost)]

    def run_normalizer(self, text: str) -> str:
        if self._normalizer is None:
            return text
        return bytes(token_id % 256 for token_id in self._normalizer.encode(text).ids).decode()

    def words(self, text: str) -> list[str]:
        return [word.text for word in self._cut(self._word_steps, {}, text, False)]

    def _cut(self, cutter: Any, added: dict[int, Word], text: str, split: bool) -> Iterator[Word]:
        ids = np.from_dlpack(cutter.encode(text, encode_special_tokens=split).ids_dlpack)
        starts = np.flatnonzero((ids < 256) | (ids >= 512)).tolist()
        spelled = ids.astype(np.uint8).tobytes()
        for start, end in pairwise([*starts, len(ids)]):
            # An added token of one character may share the id of a byte.
            if end - start == 1 and (typed := added.get(int(ids[start]))):
                yield typed
            else:
                word = spelled[start:end]
                yield Word(piece_of(word) if self._reads_bytes else word.decode())

    @cached_property
    def _cutter(self) -> tuple[Any, dict[int, Word]]:
        """The steps before the model with the added tokens, and those by their ids there."""
        added = [self.added[token_id] for token_id in sorted(self.added)]
        cutter = self._compile(*_WORD_STEPS, added_tokens=added)
        return cutter, {i: self._typed[token.content] for i, token in cutter.added_tokens.items()}

    @cached_property
    def _model_alone(self) -> Any:
        return self._compile(model=self.settings)

    def _compile(self, *steps: str, model: object = _BYTE_MODEL, added_tokens: Any = ()) -> Any:
        parts = {step: self._definition.get(step) for step in steps}
        saved = {"version": self._definition["version"], **parts, "model": model}
        tokenizer: Any = Tokenizer.from_str(json.dumps(saved))
        tokenizer.add_tokens(list(added_tokens))
        return tokenizer.compile()


class CompiledEngine(PipelineEngine):
    """Encodes with a compiled tokenizer, which cannot change. An editable one is compiled."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._is_editable = hasattr(tokenizer, "compile")
        runner = tokenizer.compile() if self._is_editable else tokenizer
        self._json = _json_of(tokenizer)
        self._saved = json.loads(self._json)
        super().__init__(CompiledPipeline(self._saved, runner.added_tokens), runner)
        self._template_pieces = {
            token: self._runner.id_to_token(token) or f"<{token}>"
            for token, _ in (*self.layout(1), *self.layout(2))
            if isinstance(token, int)
        }

    def read_settings(self) -> ModelSettings:
        saved = self._saved_settings(self._saved.get("truncation"), self._saved.get("padding"))
        named = self._saved.get("role_to_token") or {}
        pieces = (named.get(role, named.get(f"{role}_token")) for role in ("bos", "eos", "pad"))
        roles = ids_by_role(*(self.id_of(piece) if piece else None for piece in pieces))
        return replace(saved, special_ids={**saved.special_ids, **roles})

    def read_state(self) -> object:
        return self._is_editable and _json_of(self.tokenizer)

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
        return str(self._runner.decode(list(map(int, ids)), skip_special_tokens=False))

    def ends_word(self, before: TokenInfo, after: TokenInfo) -> bool:
        ids = [found for one in (before, after) if (found := self.id_of(one.piece)) is not None]
        decoded = None if len(ids) < 2 else self.decode(ids)
        return super().ends_word(before, after) if decoded is None else " " in decoded.strip()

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
            ids = _ids_of([encoding]).ids
            from_template = np.ones(len(ids), bool)
            from_template[before : len(ids) - after] = False
            unknown = self._unknown_places(ids, from_template)
            lost = self.pipeline.unknown_stretches(text, split) if unknown else []
            each.append(Encoded(ids, from_template, None, self._by_place(unknown, lost)))
        return each

    def encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> Batch:
        size = len(texts) // (_JOINED_TEXTS_FOR_EACH_CORE * (os.cpu_count() or 1)) + 1
        separator = None if split else self._separator
        if separator is None or not (joined := self._join(texts, separator, size)):
            return _ids_of(self._call(texts, add_special_tokens, split))
        return joined.with_template(*self._ends) if add_special_tokens else joined

    def _join(self, texts: list[str], separator_id: int, size: int) -> Batch | None:
        """Encode `size` texts at a time, joined by an added token, and cut the ids apart again.

        For short texts, making and reading an `Encoding` costs more than the encoding itself. A
        tokenizer treats the stretches between added tokens as texts of their own. The result is
        `None` if a text holds the separator or runs into it.
        """
        separator = self._added[separator_id].content
        groups = [texts[start : start + size] for start in range(0, len(texts), size)]
        joined = [separator.join([*group, ""]) for group in groups]
        if sum(text.count(separator) for text in joined) != len(texts):
            return None
        ids = _ids_of(self._call(joined, False, False)).ids
        is_separator = ids == separator_id
        ends = np.flatnonzero(is_separator)
        if len(ends) != len(texts):
            return None
        return Batch(ids[~is_separator], np.diff(ends, prepend=-1) - 1)

    @cached_property
    def _separator(self) -> int | None:
        """An added token that changes no id of the texts that it joins, if there is one."""
        usable: list[int] = [
            token_id
            for token_id, token in self._added.items()
            if token.special and not (token.normalized and self._saved.get("normalizer"))
        ]
        # Whether a token is a whole word would depend on the separator beside it.
        if not usable or any(token.single_word for token in self._added.values()):
            return None
        try:
            joined = self._join(_SAMPLE, usable[0], len(_SAMPLE))
            apart = _ids_of(self._call(_SAMPLE, False, False))
        except ValueError:
            return None
        return usable[0] if joined and all(map(np.array_equal, joined, apart)) else None

    def _call(self, texts: list[str], add_special_tokens: bool, split: bool) -> Any:
        try:
            return self._runner.encode_batch(
                texts,
                add_special_tokens=add_special_tokens,
                encode_special_tokens=split,
                padding=None,
                truncation=None,
            )
        except Exception as error:  # Which type the library raises depends on the model.
            raise ValueError(str(error)) from error


def _ids_of(encodings: Any) -> Batch:
    each = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
    return Batch(np.concatenate([as_ints([]), *each]), as_ints(list(map(len, each))))


def _json_of(tokenizer: Any) -> bytes:
    """A compiled tokenizer has no `to_str`, but both classes pickle as their JSON."""
    _, (saved,) = tokenizer.__reduce__()
    return bytes(saved)
