"""The adapter for the `tokenizers` library."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from tokenizers import Tokenizer, models

from tokenseam._base.arrays import Ints, as_ints
from tokenseam.backends.base import (
    Backend,
    Batch,
    Encoded,
    Entry,
    Limit,
    Role,
    ids_by_role,
    ordinary_entry,
    split_template,
)
from tokenseam.backends.merges import MergeRules
from tokenseam.backends.pieces import PieceRules
from tokenseam.backends.tokenizers_merges import TokenizersRules
from tokenseam.backends.tokenizers_pieces import read_piece_rules
from tokenseam.backends.tokenizers_pipeline import Pipeline

_FALLBACK_PIECE = re.compile(r"<0x([0-9A-F]{2})>")


class TokenizersBackend(Backend):
    """Encodes with private tokenizers that share the user's components but not its settings."""

    library = "tokenizers"

    def __init__(self, tokenizer: Any) -> None:
        super().__init__()
        self._source = tokenizer
        self._state = self._read_state()
        self.pipeline = Pipeline(tokenizer)
        self._model, self._added = self.pipeline.model, self.pipeline.added
        self._encoders: dict[bool, Any] = {}
        self.name = self.model_kind = type(self._model).__name__
        self.special_ids = self._read_special_ids()
        self.limit = self._read_limit()
        self.is_byte_level = self.pipeline.is_byte_level
        self._post_processor = tokenizer.post_processor
        self._template_pieces = {
            token_id: piece
            for sample in map(self._template_sample, (1, 2))
            for token_id, piece, is_added in zip(
                sample.ids, sample.tokens, sample.special_tokens_mask, strict=True
            )
            if is_added
        }
        self._corrected_ids = {
            own_id: token_id
            for token_id, added in self._added.items()
            if (own_id := self._encoder(False).token_to_id(added.content)) != token_id
        }

    @cached_property
    def vocab_size(self) -> int:  # type: ignore[override]
        return max(self.all_ids(), default=-1) + 1

    def all_ids(self) -> Sequence[int]:
        return sorted({*self._source.get_vocab().values(), *self._template_pieces})

    @cached_property
    def merge_rules(self) -> MergeRules | None:
        return TokenizersRules(self, self.pipeline) if self.model_kind == "BPE" else None

    @cached_property
    def piece_rules(self) -> PieceRules | None:
        return read_piece_rules(self, self.pipeline)

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        with_offsets: bool = False,
    ) -> Encoded:
        # Finding what an unknown token replaced takes offsets.
        with_offsets = with_offsets or self.pipeline.unknown_id is not None
        [encoding] = self._call([text], add_special_tokens, split_special_tokens, with_offsets)
        return self._read(text, encoding, add_special_tokens, with_offsets)

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        encodings = self._call(texts, add_special_tokens, split_special_tokens, with_offsets=False)
        ids, lengths = Batch.of([encoding.ids for encoding in encodings])
        return Batch(self._corrected(ids), lengths)

    def encode_each(self, texts: list[str]) -> list[Encoded]:
        encodings = self._call(texts, False, None, with_offsets=True)
        return [
            self._read(text, encoding, add_special_tokens=False, with_offsets=True)
            for text, encoding in zip(texts, encodings, strict=True)
        ]

    def template(self, texts: int) -> list[list[int]]:
        sample = self._template_sample(texts)
        if [number for number in sample.sequence_ids if number is not None] != [0, 1][:texts]:
            raise ValueError(
                f"The template of {self.name} repeats or reorders its texts. Pass "
                "add_special_tokens=False."
            )
        return split_template(sample.ids, [not mask for mask in sample.special_tokens_mask])

    def template_ends(self) -> tuple[list[int], list[int]]:
        # Unlike `template`, this also reads a template that repeats its text.
        sample = self._template_sample(1)
        around = split_template(sample.ids, [not mask for mask in sample.special_tokens_mask])
        return around[0], around[-1]

    def decode(self, ids: Sequence[int]) -> str | None:
        if self._source.decoder is None:
            return None
        return str(self._source.decode(list(ids), skip_special_tokens=False))

    def implies_space(self, before: Entry, after: Entry) -> bool:
        if self.keeps_spaces:
            return False
        if (decoder := self._source.decoder) is not None:
            return " " in decoder.decode([before.piece, after.piece]).strip()
        if self.pipeline.suffix:
            return before.piece.endswith(self.pipeline.suffix)
        return not (self.pipeline.prefix and after.piece.startswith(self.pipeline.prefix))

    def _template_sample(self, texts: int) -> Any:
        """Run the post-processor on texts of one token, which the real model may not have."""
        sampler = Tokenizer(models.WordLevel({"a": 0}, "a"))
        sampler.post_processor = self._post_processor
        return sampler.encode("a", "a" if texts == 2 else None)

    def _corrected(self, ids: Ints) -> Ints:
        """Give added tokens the user's ids; ours differ if the model was retrained under them."""
        corrected = ids.copy() if self._corrected_ids else ids
        for own_id, token_id in self._corrected_ids.items():
            corrected[ids == own_id] = token_id
        return corrected

    def id_of(self, piece: str) -> int | None:
        found: int | None = self._source.token_to_id(piece)
        return found

    def randomness(self) -> str | None:
        settings = [name for name in ("dropout", "alpha") if getattr(self._model, name, None)]
        return f"model.{settings[0]}" if settings else None

    def definition(self) -> bytes:
        if self._corrected_ids:
            raise TypeError(f"{self.name} cannot be serialized (its added tokens would change ids)")
        try:
            return str(self._encoder(split_special_tokens=False).to_str()).encode()
        except Exception as error:  # The library raises a bare Exception.
            raise TypeError(f"{self.name} cannot be serialized ({error})") from error

    def recipe(self) -> Callable[[], object]:
        return partial(_rebuild, self.definition(), self.splits_special_tokens())

    def _call(
        self,
        texts: list[str],
        add_special_tokens: bool,
        split_special_tokens: bool | None,
        with_offsets: bool,
    ) -> Any:
        if split_special_tokens is None:
            split_special_tokens = self.splits_special_tokens()
        encoder = self._encoder(split_special_tokens)
        encode_batch = encoder.encode_batch if with_offsets else encoder.encode_batch_fast
        try:
            return encode_batch(texts, add_special_tokens=add_special_tokens)
        except Exception as error:  # The library raises a bare Exception.
            raise ValueError(f"{self.name} cannot encode this text: {error}") from error

    def _read(
        self, text: str, encoding: Any, add_special_tokens: bool, with_offsets: bool
    ) -> Encoded:
        ids = self._corrected(as_ints(encoding.ids))
        if add_special_tokens and self._template_pieces:
            from_template = as_ints(encoding.special_tokens_mask).astype(bool)
        else:
            from_template = np.zeros(len(ids), bool)
        if not with_offsets:
            return Encoded(ids, from_template)

        def offsets() -> Ints:
            flat = np.fromiter(chain.from_iterable(encoding.offsets), np.int64, 2 * len(ids))
            return flat.reshape(-1, 2)

        unknown = np.flatnonzero((ids == self.pipeline.unknown_id) & ~from_template).tolist()
        return Encoded(
            ids, from_template, offsets, self.pipeline.unknown_text(text, encoding, unknown)
        )

    def normalize(self, text: str) -> str:
        return self.pipeline.normalize(text)

    def drop_unspellable(self, normalized: str) -> str:
        return self.pipeline.drop_unspellable(normalized)

    def is_current(self) -> bool:
        return self._state == self._read_state()

    def _look_up(self, token_id: int) -> Entry:
        added = self._added.get(token_id)
        piece = added.content if added else self._model.id_to_token(token_id)
        piece = self._template_pieces.get(token_id, piece)
        if piece is None:
            raise self._no_such_id(token_id)
        if token_id == self.pipeline.unknown_id:
            return Entry(piece, b"", "unknown", is_added=added is not None)
        if token_id in self._template_pieces or (added and added.special):
            return Entry(piece, piece.encode(), "special", is_added=True)
        if self.pipeline.has_byte_fallback and (fallback := _FALLBACK_PIECE.fullmatch(piece)):
            return Entry(piece, bytes.fromhex(fallback[1]), "byte")
        bare = (piece.removeprefix(self.pipeline.prefix) or piece).removesuffix(
            self.pipeline.suffix
        )
        entry = ordinary_entry(piece, self.pipeline.spell(bare))
        # An added token is plain text, unless it shares its id with a piece that the model can
        # reach from other text: adding "é" to GPT-2 reuses the id of the byte E9.
        is_shared = entry.bytes != piece.encode() and self._model.token_to_id(piece) is not None
        if added and not is_shared:
            return Entry(piece, piece.encode(), "text", is_added=True)
        return entry

    def _encoder(self, split_special_tokens: bool) -> Any:
        """Return a tokenizer of our own, with no truncation or padding."""
        if split_special_tokens not in self._encoders:
            encoder = self.pipeline.around(self._model, split_special_tokens)
            encoder.post_processor = self._post_processor
            self._encoders[split_special_tokens] = encoder
        return self._encoders[split_special_tokens]

    def splits_special_tokens(self) -> bool:
        return bool(self._source.encode_special_tokens)

    def _read_limit(self) -> Limit | None:
        truncation = self._source.truncation
        if not truncation:
            return None
        is_usual = truncation["strategy"] == "longest_first"
        stride = truncation["stride"] or None
        return Limit(truncation["max_length"], truncation["direction"], is_usual, stride=stride)

    def _read_special_ids(self) -> dict[Role, int]:
        padding = self._source.padding or {}
        return ids_by_role(pad=padding.get("pad_id"), unk=self.pipeline.unknown_id)

    def _read_state(self) -> tuple[object, ...]:
        """Summarise, cheaply, what changes when the user edits or retrains the tokenizer."""
        source = self._source
        size = source.get_vocab_size(with_added_tokens=False)
        return (
            size,
            [source.model.id_to_token(token_id) for token_id in range(0, size, size // 16 + 1)],
            {key: token.__getstate__() for key, token in source.get_added_tokens_decoder().items()},
            [_settings(part) for part in (source.normalizer, source.pre_tokenizer)],
            _settings(source.post_processor),
            self._read_limit(),
            source.padding,
        )


def _rebuild(definition: bytes, split_special_tokens: bool) -> Any:
    tokenizer = Tokenizer.from_buffer(definition)
    if isinstance(tokenizer.model, models.Unigram):
        # The library reads a score's last digit inexactly, and that can turn a tie the other way.
        saved = json.loads(definition)["model"]
        scores = list(map(tuple, saved["vocab"]))
        tokenizer.model = models.Unigram(scores, saved["unk_id"], saved["byte_fallback"])
    tokenizer.encode_special_tokens = split_special_tokens  # The JSON does not hold it.
    return tokenizer


def _settings(component: Any) -> object:
    try:
        return None if component is None else component.__getstate__()
    except Exception:  # Components written in Python cannot be serialized.
        return type(component)
