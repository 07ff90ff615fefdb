"""What the adapters for version 0.x and version 1.0 of the `tokenizers` library share."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from tokenseam._base.wording import quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.libraries.tokenizers.pipeline import Pipeline
from tokenseam.backends.tokens import Batch, Encoded, Entry, fallback_byte, ordinary_entry

if TYPE_CHECKING:
    from tokenseam.backends.rules import MergeRules, PieceRules

MODEL_SETTINGS = (
    *("unk_token", "continuing_subword_prefix", "end_of_word_suffix", "max_input_chars_per_word"),
    *("fuse_unk", "byte_fallback", "ignore_merges"),
)
_ADDED_TOKEN_OPTIONS = ("single_word", "lstrip", "rstrip", "normalized")


class PipelineBackend(Backend):
    """A tokenizer that is a normalizer, a pre-tokenizer, a model and a template."""

    library = "tokenizers"

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self.pipeline = pipeline
        self._model, self._added = pipeline.model, pipeline.added
        self.name = self.model_kind = pipeline.model_kind
        self.is_byte_level = pipeline.is_byte_level
        self._template_pieces: dict[int, str] = {}

    @abstractmethod
    def _encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> list[Encoded]:
        """Encode with the pipeline alone. `split` is `split_special_tokens`."""

    @abstractmethod
    def _encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> Batch:
        """Encode to ids with the pipeline alone."""

    @cached_property
    def vocab_size(self) -> int:  # type: ignore[override]
        return max(self.all_ids(), default=-1) + 1

    @cached_property
    def merge_rules(self) -> "MergeRules | None":
        from tokenseam.backends.libraries.tokenizers.rules import (
            TokenizersRules,  # No view needs it.
        )

        return TokenizersRules(self, self.pipeline) if self.model_kind == "BPE" else None

    @cached_property
    def piece_rules(self) -> "PieceRules | None":
        from tokenseam.backends.libraries.tokenizers.rules import (
            read_piece_rules,  # No view needs it.
        )

        return read_piece_rules(self, self.pipeline)

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
    ) -> Encoded:
        if split_special_tokens is None:
            split_special_tokens = self.splits_special_tokens()

        def encode(text: str) -> Encoded:
            return self._encode([text], add_special_tokens, split_special_tokens)[0]

        if self.override and self.override.applies_to(text):
            return self.override.encode(text, add_special_tokens, split_special_tokens, encode)
        return encode(text)

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        if self._is_overridden(texts):
            return super().encode_ids(
                texts,
                add_special_tokens=add_special_tokens,
                split_special_tokens=split_special_tokens,
            )
        if split_special_tokens is None:
            split_special_tokens = self.splits_special_tokens()
        return self._encode_ids(texts, add_special_tokens, split_special_tokens)

    def encode_each(self, texts: list[str]) -> list[Encoded]:
        if self._is_overridden(texts):
            return super().encode_each(texts)
        return self._encode(texts, False, self.splits_special_tokens())

    def _is_overridden(self, texts: list[str]) -> bool:
        return self.override is not None and any(map(self.override.applies_to, texts))

    def implies_space(self, before: Entry, after: Entry) -> bool:
        if self.keeps_spaces:
            return False
        if self.pipeline.suffix:
            return before.piece.endswith(self.pipeline.suffix)
        return not (self.pipeline.prefix and after.piece.startswith(self.pipeline.prefix))

    def written_rules(self) -> dict[str, object]:
        rules: dict[str, object] = {
            f"the model's {name}": getattr(self._model, name, None) or None
            for name in MODEL_SETTINGS
        }
        for token in self._added.values():
            options = [getattr(token, name) for name in _ADDED_TOKEN_OPTIONS]
            rules[f"the options of the added token {quoted(token.content)}"] = options
        return rules

    def _repeats_or_reorders(self) -> ValueError:
        return ValueError(
            f"The template of {self.name} repeats or reorders its texts. Pass "
            "add_special_tokens=False."
        )

    def normalize(self, text: str) -> str:
        return self.pipeline.normalize(text)

    def drop_unspellable(self, normalized: str) -> str:
        return self.pipeline.drop_unspellable(normalized)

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
        if self.pipeline.has_byte_fallback and (byte := fallback_byte(piece)):
            return Entry(piece, byte, "byte")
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
