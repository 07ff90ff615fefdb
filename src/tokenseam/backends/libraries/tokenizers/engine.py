"""What the engines for version 0.x and version 1.0 of the `tokenizers` library share."""

import json
from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Any, Literal

import numpy as np
from tokenizers import Tokenizer

from tokenseam._base.arrays import Flags, Ints
from tokenseam._base.wording import quoted
from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries.tokenizers.pipeline import Pipeline
from tokenseam.backends.libraries.tokenizers.rules import TokenizersRules, read_piece_rules
from tokenseam.backends.rules import MergeRules, PieceRules
from tokenseam.backends.settings import Limit, ModelSettings, ids_by_role
from tokenseam.backends.tokens import TokenInfo, fallback_byte, ordinary_entry

MODEL_SETTINGS = (
    *("unk_token", "continuing_subword_prefix", "end_of_word_suffix", "max_input_chars_per_word"),
    *("fuse_unk", "byte_fallback", "ignore_merges"),
)
_PADDING_KEYS = {
    "direction": "side",
    "length": "length",
    "pad_to_multiple_of": "multiple",
    "pad_type_id": "type id",
}
_ADDED_TOKEN_OPTIONS = ("single_word", "lstrip", "rstrip", "normalized")


class PipelineEngine(Engine):
    """A tokenizer that is a normalizer, a pre-tokenizer, a model and a template."""

    library = "tokenizers"

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._model, self._added = pipeline.model, pipeline.added
        self.model_kind = pipeline.model_kind
        self.is_byte_level = pipeline.is_byte_level
        self.marks_words = (
            bool(pipeline.prefix or pipeline.suffix) or self.model_kind == "WordLevel"
        )
        self._template_pieces: dict[int, str] = {}

    @cached_property
    def merge_rules(self) -> MergeRules | None:
        return TokenizersRules(self, self.pipeline) if self.model_kind == "BPE" else None

    @cached_property
    def piece_rules(self) -> PieceRules | None:
        return read_piece_rules(self.pipeline)

    def ends_word(self, before: TokenInfo, after: TokenInfo) -> bool:
        if self.pipeline.suffix:
            return before.piece.endswith(self.pipeline.suffix)
        return not (self.pipeline.prefix and after.piece.startswith(self.pipeline.prefix))

    @staticmethod
    @abstractmethod
    def of_tokenizer(tokenizer: Any) -> Engine:
        """Return this version's engine for another of the library's own tokenizers."""

    def added_ids(self) -> Collection[int]:
        return list(self._added)

    def without_pieces(self, pieces: Collection[str]) -> Engine | None:
        if (saved := self.identity()) is None or self.model_kind == "BPE":  # Merges name pieces.
            return None
        # A piece keeps its id, and gets a noncharacter that no text has.
        hidden = {piece: f"\uffff{piece}" for piece in pieces}
        definition = json.loads(saved)
        model = definition["model"]
        if isinstance(model["vocab"], dict):
            model["vocab"] = {hidden.get(one, one): own for one, own in model["vocab"].items()}
        else:
            model["vocab"] = [[hidden.get(one, one), score] for one, score in model["vocab"]]
        for token in definition["added_tokens"]:
            token["content"] = hidden.get(token["content"], token["content"])
        return self.of_tokenizer(Tokenizer.from_str(json.dumps(definition)))

    def written_rules(self) -> dict[str, object]:
        rules: dict[str, object] = {
            f"the model's {name}": getattr(self._model, name, None) or None
            for name in MODEL_SETTINGS
        }
        for token in self._added.values():
            options = [getattr(token, name) for name in _ADDED_TOKEN_OPTIONS]
            rules[f"the options of the added token {quoted(token.content, len(token.content))}"] = (
                options
            )
        return rules

    def _unknown_places(self, ids: Ints, from_template: Flags) -> list[int]:
        if (unknown_id := self.pipeline.unknown_id) is None:
            return []
        places: list[int] = np.flatnonzero((ids == unknown_id) & ~from_template).tolist()
        return places

    @staticmethod
    def _by_place(places: list[int], lost: list[str | None]) -> dict[int, str]:
        pairs = zip(places, lost, strict=True) if len(lost) == len(places) else ()
        return {place: text for place, text in pairs if text}

    def _saved_settings(self, truncation: Any, padding: Any) -> ModelSettings:
        """Describe the truncation and padding that the library's own call applies."""
        limit, padding = None, padding or {}
        if truncation:
            # The library's attributes say longest_first where its JSON says LongestFirst.
            side: Literal["left", "right"] = (
                "left" if truncation["direction"].lower() == "left" else "right"
            )
            cuts_longer = truncation["strategy"].lower().startswith("longest")
            limit = Limit(
                truncation["max_length"], side, cuts_longer, True, truncation.get("stride") or None
            )
        stated = {name: padding[key] for key, name in _PADDING_KEYS.items() if key in padding}
        if stated:
            stated["side"] = stated["side"].lower()
        special_ids = ids_by_role(pad=padding.get("pad_id"), unk=self.pipeline.unknown_id)
        return ModelSettings(self.model_kind, special_ids, limit, stated)

    def normalize(self, text: str) -> str:
        return self.pipeline.normalize(text)

    def drop_unspellable(self, normalized: str) -> str:
        return self.pipeline.drop_unspellable(normalized)

    def look_up(self, token_id: int) -> TokenInfo | None:
        added = self._added.get(token_id)
        piece = added.content if added else self._model.id_to_token(token_id)
        piece = self._template_pieces.get(token_id, piece)
        if piece is None:
            return None
        if token_id == self.pipeline.unknown_id:
            return TokenInfo(piece, b"", "unknown", is_added=added is not None)
        if token_id in self._template_pieces or (added and added.special):
            return TokenInfo(piece, piece.encode(), "special", is_added=True)
        if self.pipeline.has_byte_fallback and (byte := fallback_byte(piece)):
            return TokenInfo(piece, byte, "byte")
        bare = (piece.removeprefix(self.pipeline.prefix) or piece).removesuffix(
            self.pipeline.suffix
        )
        entry = ordinary_entry(piece, self.pipeline.spell(bare))
        # An added token is plain text, unless it shares its id with a piece that the model can
        # reach from other text: adding "é" to GPT-2 reuses the id of the byte E9.
        is_shared = entry.bytes != piece.encode() and self._model.token_to_id(piece) is not None
        if added and not is_shared:
            return TokenInfo(piece, piece.encode(), "text", is_added=True)
        return entry
