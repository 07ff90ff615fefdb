"""What the parts of a `tokenizers.Tokenizer` make of text, and what its pieces spell."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import Any

from tokenizers import Tokenizer, models

from tokenseam.backends import byte_alphabet

WORD_ID = 0
# How many characters on each side of an unknown token are taken to bear on it.
_CONTEXT = 48


class Pipeline:
    """The user's components up to the model, as they were when this was made.

    Attributes:
        added: The added tokens, by id.
        is_byte_level: Whether pieces are written in GPT-2's letters for bytes.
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
        self.is_byte_level = not {"Ġ", "Ĵ"}.isdisjoint("".join(self._words("a a💩")))
        self._normalizes_to_bytes = "Ġ" in self._normalize("a a")
        markers = Counter("".join(self._words("a a"))) - Counter("".join(self._words("aa")))
        self._space_marker = next(iter(markers)) if len(markers) == 1 else " "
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
        normalized = self._normalize(text)
        if self._normalizes_to_bytes:
            return self.spell(normalized).decode(errors="replace")
        return normalized if self.is_byte_level else normalized.replace(self._space_marker, " ")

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
            return byte_alphabet.bytes_of(piece)
        return piece.replace(self._space_marker, " ").encode()

    def _normalize(self, text: str) -> str:
        return text if self.normalizer is None else str(self.normalizer.normalize_str(text))

    def _words(self, text: str) -> list[str]:
        """Return the strings that the model is handed for `text`."""
        normalized = self._normalize(text)
        if self.pre_tokenizer is None:
            return [normalized]
        return [word for word, _ in self.pre_tokenizer.pre_tokenize_str(normalized)]

    def _has_letter(self, letter: str) -> bool:
        forms = (letter, self.prefix + letter, letter + self.suffix)
        return any(self.model.token_to_id(form) is not None for form in forms)

    @cached_property
    def _missing_bytes(self) -> bytes:
        letters = byte_alphabet.piece_of(bytes(range(256)))
        return bytes(byte for byte, letter in enumerate(letters) if not self._has_letter(letter))

    def _read_fallbacks(self) -> tuple[int | None, bool]:
        """Return the unknown token's id, and whether `<0xNN>` pieces stand for bytes."""
        if self.model_kind == "Unigram":
            settings = json.loads(self.model.__getstate__())  # Unigram has no attributes for them.
            return settings["unk_id"], settings["byte_fallback"]
        piece = self.model.unk_token
        # Some vocabularies with every byte name their end token as unknown, though none can occur.
        is_complete = self.model_kind == "BPE" and self.is_byte_level
        if piece is None or (is_complete and not self._missing_bytes):
            return None, getattr(self.model, "byte_fallback", False)
        return self.model.token_to_id(piece), getattr(self.model, "byte_fallback", False)

    def cut(self, text: str, split_special_tokens: bool) -> Iterator[tuple[str, bool]]:
        """Yield the words that the model gets and the added tokens, with which are added."""
        cutter = self.word_cutter(split_special_tokens)
        encoding = cutter.encode(text)
        for own_id, word in zip(encoding.ids, encoding.tokens, strict=True):
            yield (word, False) if own_id == WORD_ID else (str(cutter.id_to_token(own_id)), True)

    def word_cutter(self, split_special_tokens: bool) -> Any:
        """Return a tokenizer whose tokens are the added tokens and the words that the model gets.

        Its model is a Unigram that knows nothing, which reports each word as the text of one
        unknown token. That token's id is `WORD_ID`.
        """
        if split_special_tokens not in self._word_cutters:
            model = models.Unigram([("\0unknown\0", 0.0)], WORD_ID)
            self._word_cutters[split_special_tokens] = self.around(model, split_special_tokens)
        return self._word_cutters[split_special_tokens]

    def unknown_text(self, text: str, encoding: Any, indices: list[int]) -> dict[int, str]:
        """Find the normalized text that each of the unknown tokens at `indices` replaced.

        Offsets cannot tell: they leave out an accent that was composed, and a rule such as `Strip`
        makes something else of an excerpt. So the model is asked about the very words that it got.
        """
        if not indices:
            return {}
        if self.model_kind == "Unigram":
            pieces = encoding.tokens  # Unigram reports the text in place of the piece.
            stretches = [pieces[index] for index in indices]
        else:
            # A template that repeats its text gives no span to the tokens of one copy.
            nearby = _surroundings(text, filter(None, map(encoding.token_to_chars, indices)))
            # The whole text is slower. The encoding does not say if it read typed special tokens.
            readings = (
                self._unknown_stretches(sample, split_special_tokens)
                for split_special_tokens in (False, True)
                for sample in dict.fromkeys([nearby, text])
            )
            stretches = next((found for found in readings if len(found) == len(indices)), [])
        return {
            index: self.spell(stretch).decode(errors="surrogateescape")
            for index, stretch in zip(indices, stretches, strict=False)
        }

    def _unknown_stretches(self, text: str, split_special_tokens: bool) -> list[str]:
        """Return what each unknown token of `text` stands for."""
        cutter = self.word_cutter(split_special_tokens)
        cut = cutter.encode(text)
        typed = self.added.get(self.unknown_id)
        typed_id = cutter.token_to_id(typed.content) if typed else None
        unknown_parts = cache(self._unknown_parts)
        stretches: list[str] = []
        for word_id, word in zip(cut.ids, cut.tokens, strict=True):
            if word_id == WORD_ID:
                stretches += unknown_parts(word)
            elif typed and word_id == typed_id:
                stretches.append(self._normalize(typed.content).lstrip(self._space_marker))
        return stretches

    def _unknown_parts(self, word: str) -> list[str]:
        encoded = word.encode()
        return [
            encoded[slice(*token.offsets)].decode(errors="ignore")
            for token in self.model.tokenize(word)
            if token.id == self.unknown_id
        ]


def _surroundings(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Cut out of `text` what is far from all the spans, at spaces."""
    parts, done = [], 0
    for start, end in spans:
        if done < min(end + _CONTEXT, len(text)):
            first = max(text.rfind(" ", done, max(start - _CONTEXT, 0)), done)
            # Twice the context, so that the spans that follow closely need no search.
            space = text.find(" ", end + 2 * _CONTEXT)
            done = len(text) if space < 0 else space
            parts.append(text[first:done])
    return "".join(parts)
