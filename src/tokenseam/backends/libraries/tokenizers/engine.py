"""What the engines for version 0.x and version 1.0 of the `tokenizers` library share."""

import json
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tokenseam._base.arrays import Flags, Ints
from tokenseam._base.wording import quoted
from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries.tokenizers import engine_of_json
from tokenseam.backends.libraries.tokenizers.pipeline import MODEL_SETTINGS, Pipeline
from tokenseam.backends.rules import Rules
from tokenseam.backends.settings import Limit, ModelSettings, ids_by_role
from tokenseam.backends.tokens import TokenInfo

_PADDING_KEYS = {
    "direction": "side",
    "length": "length",
    "pad_to_multiple_of": "multiple",
    "pad_type_id": "type id",
}
_ADDED_TOKEN_OPTIONS = ("single_word", "lstrip", "rstrip", "normalized")


class PipelineEngine(Engine):
    """A tokenizer that is a normalizer, a pre-tokenizer, a model and a template.

    Args:
        pipeline: Its parts up to the model.
        runner: The library's object that looks tokens up and decodes.
    """

    library = "tokenizers"

    def __init__(self, pipeline: Pipeline, runner: Any) -> None:
        self.pipeline, self._runner = pipeline, runner
        self._notation, self._added = pipeline.notation, pipeline.added
        self.model_kind = pipeline.model_kind
        self.is_byte_level = self._notation.is_byte_level
        self._has_markers = bool(self._notation.prefix or self._notation.suffix)
        self.marks_words = self._has_markers or self.model_kind == "WordLevel"
        self._normalizes_to_bytes = "Ġ" in pipeline.run_normalizer("a a")
        self._template_pieces: dict[int, str] = {}

    @cached_property
    def rules(self) -> Rules:
        return self.pipeline.read_rules()

    def id_of(self, piece: str) -> int | None:
        found: int | None = self._runner.token_to_id(piece)
        return found

    def all_ids(self) -> Sequence[int]:
        # A Unigram model may list a piece twice, and `get_vocab` then has only one of its ids.
        if self.model_kind == "Unigram":
            listed = range(self._runner.get_vocab_size(with_added_tokens=False))
        else:
            listed = self._runner.get_vocab().values()
        return sorted({*listed, *self._added, *self._template_pieces})

    def ends_word(self, before: TokenInfo, after: TokenInfo) -> bool:
        return not self._has_markers or self._notation.ends_word(before.piece, after.piece)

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
        return engine_of_json(json.dumps(definition), "The tokenizer without its special tokens")

    def written_rules(self) -> dict[str, object]:
        rules: dict[str, object] = {
            f"the model's {name}": self.pipeline.settings.get(name) or None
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
            cuts_longer = truncation["strategy"].lower().startswith("longest")
            side, stride = truncation["direction"].lower(), truncation.get("stride") or None
            limit = Limit(truncation["max_length"], side, cuts_longer, True, stride)
        stated = {name: padding[key] for key, name in _PADDING_KEYS.items() if key in padding}
        if stated:
            stated["side"] = stated["side"].lower()
        special_ids = ids_by_role(pad=padding.get("pad_id"), unk=self.pipeline.unknown_id)
        return ModelSettings(self.model_kind, special_ids, limit, stated)

    def normalize(self, text: str) -> str:
        normalized = self.pipeline.run_normalizer(text)
        if self._normalizes_to_bytes:
            return self._notation.spell(normalized).decode(errors="replace")
        return normalized if self.is_byte_level else normalized.replace(self._notation.space, " ")

    def drop_unspellable(self, normalized: str) -> str:
        pipeline = self.pipeline
        if pipeline.unknown_id is not None or self.model_kind != "BPE":
            return normalized
        if self.is_byte_level:
            kept = normalized.encode().translate(None, pipeline.missing_bytes)
            return kept.decode(errors="surrogateescape")
        if self._notation.has_byte_fallback:
            return normalized
        return "".join([char for char in normalized if char == " " or pipeline.has_letter(char)])

    def look_up(self, token_id: int) -> TokenInfo | None:
        added = self._added.get(token_id)
        piece = added.content if added else self.pipeline.piece_of(token_id)
        piece = self._template_pieces.get(token_id, piece)
        if piece is None:
            return None
        if token_id == self.pipeline.unknown_id:
            return TokenInfo(piece, b"", "unknown", is_added=added is not None)
        if token_id in self._template_pieces or (added and added.special):
            return TokenInfo(piece, piece.encode(), "special", is_added=True)
        entry = self._notation.entry(piece)
        # An added token is plain text, unless it shares its id with a piece that the model can
        # reach from other text: adding "é" to GPT-2 reuses the id of the byte E9.
        if added and (entry.bytes == piece.encode() or self.pipeline.id_of(piece) is None):
            return TokenInfo(piece, piece.encode(), "text", is_added=True)
        return entry
