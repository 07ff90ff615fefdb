"""What the parts of a `tokenizers.Tokenizer` make of text, and what its pieces spell."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from tokenizers import Tokenizer, models

from tokenseam.backends.tokens import bytes_of, piece_of

_WORD_ID = 0


class Pipeline:
    """The user's components up to the model, as they were when this was made.

    Attributes:
        added: The added tokens, by id.
        is_byte_level: Whether pieces are written in GPT-2's letters for bytes.
        space_marker: What stands for a space in a piece, such as `▁`.
        prefix: What a piece starts with when it goes on from another, such as `##`.
        suffix: What a piece ends with when it ends a word.
        unknown_id: `None` if no unknown token can occur.
        has_byte_fallback: Whether `<0xNN>` pieces stand for bytes.
    """

    def __init__(self, tokenizer: Any) -> None:
        self.model = tokenizer.model
        self.model_kind = type(self.model).__name__
        self.normalizer = tokenizer.normalizer
        self.pre_tokenizer = tokenizer.pre_tokenizer
        self.added = tokenizer.get_added_tokens_decoder()
        self._word_cutters: dict[bool, Any] = {}
        self._probe()

    def _probe(self) -> None:
        # Watching the pipeline work also covers custom components, which have no settings to read.
        self.is_byte_level = not {"Ġ", "Ĵ"}.isdisjoint("".join(self.words("a a💩")))
        self._normalizes_to_bytes = "Ġ" in self.run_normalizer("a a")
        markers = Counter("".join(self.words("a a"))) - Counter("".join(self.words("aa")))
        self.space_marker = next(iter(markers)) if len(markers) == 1 else " "
        self.prefix = getattr(self.model, "continuing_subword_prefix", None) or ""
        self.suffix = getattr(self.model, "end_of_word_suffix", None) or ""
        self.unknown_id, self.has_byte_fallback = self._read_fallbacks()

    def around(self, model: Any, split_special_tokens: bool) -> Any:
        """Return a tokenizer of our own, with these components before `model` and none after."""
        tokenizer = Tokenizer(model)
        tokenizer.normalizer = self.normalizer
        tokenizer.pre_tokenizer = self.pre_tokenizer
        tokenizer.add_tokens([self.added[token_id] for token_id in sorted(self.added)])
        tokenizer.encode_special_tokens = split_special_tokens
        return tokenizer

    def normalize(self, text: str) -> str:
        normalized = self.run_normalizer(text)
        if self._normalizes_to_bytes:
            return self.spell(normalized).decode(errors="replace")
        return normalized if self.is_byte_level else normalized.replace(self.space_marker, " ")

    def drop_unspellable(self, normalized: str) -> str:
        if self.unknown_id is not None or self.model_kind != "BPE":
            return normalized
        if self.is_byte_level:
            kept = normalized.encode().translate(None, self._missing_bytes)
            return kept.decode(errors="surrogateescape")
        if self.has_byte_fallback:
            return normalized
        return "".join([char for char in normalized if char == " " or self._has_letter(char)])

    def spell(self, piece: str) -> bytes:
        if self.is_byte_level:
            return bytes_of(piece)
        return piece.replace(self.space_marker, " ").encode()

    def run_normalizer(self, text: str) -> str:
        """Return the normalizer's own output, which may be in the letters of the vocabulary."""
        return text if self.normalizer is None else str(self.normalizer.normalize_str(text))

    def words(self, text: str) -> list[str]:
        """Return the strings that the model is handed for `text`."""
        normalized = self.run_normalizer(text)
        if self.pre_tokenizer is None:
            return [normalized]
        return [word for word, _ in self.pre_tokenizer.pre_tokenize_str(normalized)]

    def _has_letter(self, letter: str) -> bool:
        forms = (letter, self.prefix + letter, letter + self.suffix)
        return any(self.model.token_to_id(form) is not None for form in forms)

    @cached_property
    def _missing_bytes(self) -> bytes:
        letters = piece_of(bytes(range(256)))
        return bytes(byte for byte, letter in enumerate(letters) if not self._has_letter(letter))

    def _read_fallbacks(self) -> tuple[int | None, bool]:
        """Return the unknown token's id, and whether `<0xNN>` pieces stand for bytes."""
        if self.model_kind == "Unigram":
            # Unigram has no attributes for them. Its vocabulary is slow to parse, so it is cut out.
            saved = self.model.__getstate__()
            settings = json.loads(saved[: saved.index(b"[") + 1] + saved[saved.rindex(b"]") :])
            return settings["unk_id"], settings["byte_fallback"]
        piece = self.model.unk_token
        # Some vocabularies with every byte name their end token as unknown, though none can occur.
        is_complete = self.model_kind == "BPE" and self.is_byte_level
        if piece is None or (is_complete and not self._missing_bytes):
            return None, getattr(self.model, "byte_fallback", False)
        return self.model.token_to_id(piece), getattr(self.model, "byte_fallback", False)

    def cut(self, text: str, split_special_tokens: bool) -> Iterator[tuple[str, bool]]:
        """Yield the words that the model gets and the added tokens, with which are added."""
        cutter = self._word_cutter(split_special_tokens)
        encoding = cutter.encode(text)
        for own_id, word in zip(encoding.ids, encoding.tokens, strict=True):
            yield (word, False) if own_id == _WORD_ID else (str(cutter.id_to_token(own_id)), True)

    def unknown_stretches(self, text: str, split_special_tokens: bool) -> list[str | None]:
        """Return what each unknown token of `text` replaced, or `None` where that is not known."""
        typed = self.added.get(self.unknown_id)
        lost_in = cache(self.lost_in)
        stretches: list[str | None] = []
        for word, is_added in self.cut(text, split_special_tokens):
            if not is_added:
                stretches += lost_in(word)
            elif typed and word == typed.content:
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
        return self.spell(letters).decode(errors="surrogateescape")

    def _word_cutter(self, split_special_tokens: bool) -> Any:
        """Return a tokenizer whose tokens are the added tokens and the words that the model gets.

        Its model is a Unigram that knows nothing, which reports each word as the text of one
        unknown token. That token's id is `_WORD_ID`.
        """
        if split_special_tokens not in self._word_cutters:
            model = models.Unigram([("\0unknown\0", 0.0)], _WORD_ID)
            self._word_cutters[split_special_tokens] = self.around(model, split_special_tokens)
        return self._word_cutters[split_special_tokens]
