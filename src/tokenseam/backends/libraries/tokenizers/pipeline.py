"""What the parts of a `tokenizers.Tokenizer` make of text."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any

from tokenizers import Tokenizer, models

from tokenseam.backends.rules import (
    UNKNOWN_PENALTY,
    Merge,
    MergeRules,
    Rules,
    ScoredPiece,
    Symbol,
    UnigramRules,
    Word,
    WordPieceRules,
)
from tokenseam.backends.tokens import Notation, piece_of

MODEL_SETTINGS = (
    *("unk_token", "continuing_subword_prefix", "end_of_word_suffix", "max_input_chars_per_word"),
    *("fuse_unk", "byte_fallback", "ignore_merges"),
)
_DOUBLE_PRECISION = 1e-12
_WORD_ID = 0


class Pipeline:
    """The user's components up to the model, as they were when this was made.

    Attributes:
        added: The added tokens, by id.
        settings: The model's settings, by their names in a `tokenizer.json`.
        id_of: Looks a piece up in the model, which does not know the added tokens.
        piece_of: Looks an id up there.
        notation: How the pieces write text.
        unknown_id: `None` if no unknown token can occur.
    """

    def __init__(self, tokenizer: Any) -> None:
        self.model = tokenizer.model
        self.model_kind = type(self.model).__name__
        self.normalizer = tokenizer.normalizer
        self.pre_tokenizer = tokenizer.pre_tokenizer
        self.added = tokenizer.get_added_tokens_decoder()
        self.settings = _settings_of(self.model)
        self.id_of: Callable[[str], int | None] = self.model.token_to_id
        self.piece_of: Callable[[int], str | None] = self.model.id_to_token
        self._word_cutters: dict[bool, Any] = {}

    @cached_property
    def notation(self) -> Notation:
        # Watching the pipeline work also covers custom components, which have no settings to read.
        markers = Counter("".join(self.words("a a"))) - Counter("".join(self.words("aa")))
        return Notation(
            is_byte_level=not {"Ġ", "Ĵ"}.isdisjoint("".join(self.words("a a💩"))),
            has_byte_fallback=bool(self.settings.get("byte_fallback")),
            space=next(iter(markers)) if len(markers) == 1 else " ",
            prefix=self.settings.get("continuing_subword_prefix") or "",
            suffix=self.settings.get("end_of_word_suffix") or "",
        )

    @cached_property
    def unknown_id(self) -> int | None:
        if (piece := self.settings.get("unk_token")) is None:
            return self.settings.get("unk_id")
        # Some vocabularies with every byte name their end token as unknown, though none can occur.
        is_on_bytes = self.model_kind == "BPE" and self.notation.is_byte_level
        return None if is_on_bytes and not self.missing_bytes else self.id_of(piece)

    def has_letter(self, letter: str) -> bool:
        forms = (letter, self.notation.prefix + letter, letter + self.notation.suffix)
        return any(self.id_of(form) is not None for form in forms)

    @cached_property
    def missing_bytes(self) -> bytes:
        letters = piece_of(bytes(range(256)))
        return bytes(byte for byte, letter in enumerate(letters) if not self.has_letter(letter))

    def around(self, model: Any, split_special_tokens: bool) -> Any:
        """Return a tokenizer of our own, with these components before `model` and none after."""
        tokenizer = Tokenizer(model)
        tokenizer.normalizer = self.normalizer
        tokenizer.pre_tokenizer = self.pre_tokenizer
        tokenizer.add_tokens([self.added[token_id] for token_id in sorted(self.added)])
        tokenizer.encode_special_tokens = split_special_tokens
        return tokenizer

    def saved_model(self) -> Any:
        """Return the model's JSON, which alone has its merges or its scores."""
        return json.loads(self.model.__getstate__())

    def run_normalizer(self, text: str) -> str:
        """Return the normalizer's own output, which may be in the letters of the vocabulary."""
        return text if self.normalizer is None else str(self.normalizer.normalize_str(text))

    def words(self, text: str) -> list[str]:
        """Return the strings that the model is handed for `text`."""
        normalized = self.run_normalizer(text)
        if self.pre_tokenizer is None:
            return [normalized]
        return [word for word, _ in self.pre_tokenizer.pre_tokenize_str(normalized)]

    def cut(self, text: str, split_special_tokens: bool) -> Iterator[Word]:
        """Yield the added tokens of a text, and the words that the model gets."""
        # A Unigram that knows nothing reports each word as the text of one unknown token.
        if (cutter := self._word_cutters.get(split_special_tokens)) is None:
            cutter = self.around(
                models.Unigram([("\0unknown\0", 0.0)], _WORD_ID), split_special_tokens
            )
            self._word_cutters[split_special_tokens] = cutter
        encoding, word_of = cutter.encode(text), cache(Word)
        for own_id, word in zip(encoding.ids, encoding.tokens, strict=True):
            yield word_of(word) if own_id == _WORD_ID else self._typed[cutter.id_to_token(own_id)]

    @cached_property
    def _typed(self) -> dict[str, Word]:
        return {
            one.content: Word(one.content, Symbol(token_id, one.content.encode()), one.normalized)
            for token_id, one in self.added.items()
        }

    def unknown_stretches(self, text: str, split_special_tokens: bool) -> list[str | None]:
        """Return what each unknown token of `text` replaced, or `None` where that is not known."""
        lost_in = cache(self.lost_in)
        stretches: list[str | None] = []
        for word, added, _ in self.cut(text, split_special_tokens):
            if not added:
                stretches += lost_in(word)
            elif added.id == self.unknown_id:
                stretches.append(word)
        return stretches

    def lost_in(self, word: str) -> list[str | None]:
        """Return the text of each unknown token that the model makes of a word."""
        encoded = word.encode()
        return [
            self.as_text(encoded[slice(*token.offsets)].decode(errors="ignore"))
            for token in self.model.tokenize(word)
            if token.id == self.unknown_id
        ]

    def as_text(self, letters: str) -> str:
        return self.notation.spell(letters).decode(errors="surrogateescape")

    def read_rules(self) -> Rules:
        shared = self.cut, self.notation, self.id_of, self.unknown_id
        if self.model_kind == "BPE":
            options = (bool(self.settings.get(name)) for name in ("ignore_merges", "fuse_unk"))
            return MergeRules(*shared, self._read_merges(), *options)
        if self.model_kind == "WordPiece":
            return WordPieceRules(*shared, self.settings["max_input_chars_per_word"])
        if self.model_kind == "Unigram":
            scores = self.saved_model()["vocab"]
            pieces = {piece: ScoredPiece(i, score) for i, (piece, score) in enumerate(scores)}
            lowest = min((score for _, score in scores), default=0.0)
            return UnigramRules(*shared, pieces, lowest - UNKNOWN_PENALTY, _DOUBLE_PRECISION)
        return Rules(*shared)

    def _read_merges(self) -> Callable[[Symbol, Symbol], Merge | None]:
        """Only the listed pairs merge, and a pair's place in the list is its rank."""
        saved = self.saved_model()
        ids, prefix = saved["vocab"], len(self.notation.prefix)
        merges = {
            (ids[left], ids[right]): Merge(rank, ids[left + right[prefix:]])
            for rank, (left, right) in enumerate(saved["merges"])
        }
        return lambda left, right: merges.get((left.id, right.id))


def _settings_of(model: Any) -> Mapping[str, Any]:
    if not isinstance(model, models.Unigram):
        return {name: getattr(model, name, None) for name in MODEL_SETTINGS}
    # Unigram has no attributes for them. Its vocabulary is slow to parse, so it is cut out.
    saved = model.__getstate__()
    return dict(json.loads(saved[: saved.index(b"[") + 1] + saved[saved.rindex(b"]") :]))
