"""The engines for the tokenizers of `transformers` that are written in Python.

They give no offsets and have no normalizer to ask. What their pieces spell is worked out from the
vocabulary's conventions, and the rest from how they cut single words.
"""

import json
from collections.abc import Collection, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import zip_longest
from typing import Any

import numpy as np
import regex

from tokenseam._base.arrays import Ints, as_ints
from tokenseam.backends import tokens
from tokenseam.backends.engine import Engine, Slot
from tokenseam.backends.libraries.transformers import call_class, options_of, settings_of
from tokenseam.backends.settings import ModelSettings

_WORD = regex.compile(r"\S+")
# Other whitespace stays inside, since some classes make an unknown token of it.
_BETWEEN_SPACES = regex.compile(r"[^ ]+")
# BERT's way to cut a word further: at punctuation, and around each Chinese character.
_STANDS_ALONE = r"\p{P}$+<=>^`|~\p{Han}"
_PART_OF_WORD = regex.compile(rf"[{_STANDS_ALONE}]|[^{_STANDS_ALONE}\s]+")
_SAMPLE = "the unbelievable tokenization of everything"
_SAMPLINGS = 8


class PythonEngine(Engine):
    """The ids are those of calling the tokenizer."""

    library = "transformers"
    model_kind = "Python"

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._added = dict(tokenizer.added_tokens_decoder)
        self._control_ids = set(tokenizer.all_special_ids)
        self.has_target_model = hasattr(tokenizer, "spm_target")
        delimiter = getattr(tokenizer, "word_delimiter_token", None)
        self._word_delimiter = None if delimiter is None else str(delimiter)
        sample = self._sample = "".join(tokenizer.tokenize("a a"))
        self.is_byte_level = self.is_byte_level or "Ġ" in sample
        # Byte-level vocabularies name their end token as unknown, though none can occur.
        self._unknown_id = None if self.is_byte_level else tokenizer.unk_token_id
        self._normalize_word = lru_cache(1 << 15)(self._read_word)

    def all_ids(self) -> Sequence[int]:
        if self._has_id_for_every_character:
            return range(len(self.tokenizer))
        return sorted({*self.tokenizer.get_vocab().values(), *self._added})

    def encode(
        self, texts: list[str], add_special_tokens: bool, split: bool
    ) -> list[tokens.Encoded]:
        return [self._encode(text, add_special_tokens, split) for text in texts]

    def _encode(self, text: str, add_special_tokens: bool, split: bool) -> tokens.Encoded:
        ids, own = self._call(text, add_special_tokens, split)
        from_template = np.ones(len(ids), bool)
        from_template[own] = False
        by_word = cache(partial(self._locate, text, ids, own, split))
        has_unknown = self._unknown_id in ids[own]
        unknown_text = by_word()[1] if has_unknown else {}
        return tokens.Encoded(as_ints(ids), from_template, lambda: by_word()[0], unknown_text)

    def encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> tokens.Batch:
        return tokens.Batch.of(self._call(text, add_special_tokens, split)[0] for text in texts)

    def layout(self, texts: int) -> list[Slot]:
        samples = [[-1], [-2]][:texts]
        ids = self.tokenizer.build_inputs_with_special_tokens(*samples)
        type_ids = self.tokenizer.create_token_type_ids_from_sequences(*samples)
        names = {-1: "A", -2: "B"}
        pairs = zip_longest(ids, type_ids[: len(ids)])
        return [Slot(names.get(token_id, token_id), type_id) for token_id, type_id in pairs]

    def added_ids(self) -> Collection[int]:
        return self._added.keys()

    def written_rules(self) -> dict[str, object]:
        target = getattr(self.tokenizer, "spm_target", None)
        return {} if target is None else {"the target model": target.serialized_model_proto()}

    def decode(self, ids: Sequence[int]) -> str:
        # A speech tokenizer would take a doubled letter for one that was heard for two frames.
        options = {"group_tokens": False} if self._word_delimiter else {}
        return str(self.tokenizer.decode(list(ids), clean_up_tokenization_spaces=False, **options))

    def id_of(self, piece: str) -> int | None:
        if self._has_id_for_every_character and len(piece) != 1:
            return self.tokenizer.added_tokens_encoder.get(piece)  # type: ignore[no-any-return]
        found: int | None = self.tokenizer.convert_tokens_to_ids(piece)
        return None if found is None or self._piece_of(found) != piece else found

    def ends_word(self, before: tokens.TokenInfo, after: tokens.TokenInfo) -> bool:
        return self._notation.ends_word(before.piece, after.piece)

    def randomness(self) -> str | None:
        # Each class has its own setting for sampling, so it is watched for.
        cuts = {tuple(self.tokenizer.tokenize(_SAMPLE)) for _ in range(_SAMPLINGS)}
        return "for sampling, such as sp_model_kwargs" if len(cuts) > 1 else None

    def normalize(self, text: str) -> str:
        if self.is_byte_level:
            return text
        return _WORD.sub(lambda word: self._normalize_word(word[0]), text)

    def read_settings(self) -> ModelSettings:
        return settings_of(self.tokenizer)

    def read_state(self) -> object:
        added = {i: one.__getstate__() for i, one in self.tokenizer.added_tokens_decoder.items()}
        return added, options_of(self.tokenizer)

    def _call(self, text: str, add_special: bool, split: bool) -> tuple[list[int], slice]:
        """Return the ids, and where among them the text's own are."""
        own = call_class(
            self.tokenizer, text, add_special_tokens=False, split_special_tokens=split
        )["input_ids"]
        if None in own:
            raise ValueError(
                "some of it is not in the vocabulary, and there is no unknown token. Set unk_token."
            )
        if not add_special:
            return own, slice(0, len(own))
        start = self.tokenizer.build_inputs_with_special_tokens([-1]).index(-1)
        return self.tokenizer.build_inputs_with_special_tokens(own), slice(start, start + len(own))

    def _locate(
        self, text: str, ids: list[int], own: slice, split: bool
    ) -> tuple[Ints, dict[int, str]]:
        """Cut each word alone, to find the word of each token and the text of the unknown ones.

        From the first word that is cut otherwise alone, the tokens get the whole rest of the text.
        """
        offsets = np.zeros((len(ids), 2), np.int64)
        unknown_text: dict[int, str] = {}
        spelling = [index for index in range(own.start, own.stop) if self._spells(ids[index])]
        cut = cache(partial(self._cut_word, split=split))
        done = end = 0
        for word in _BETWEEN_SPACES.finditer(text):
            word_ids, lost = cut(word[0])
            indices = spelling[done : done + len(word_ids)]
            if [ids[index] for index in indices] != word_ids:
                break
            offsets[indices] = word.span()
            unknown = [index for index in indices if ids[index] == self._unknown_id]
            unknown_text.update(zip(unknown, lost, strict=False))
            done, end = done + len(indices), word.end()
        offsets[spelling[done:]] = end, len(text)
        return offsets, unknown_text

    def _cut_word(self, word: str, split: bool) -> tuple[list[int], list[str]]:
        """Return a word's ids but for those of spaces, and the text of each unknown token."""
        ids = [token_id for token_id in self._call(word, False, split)[0] if self._spells(token_id)]
        if self._unknown_id not in ids:
            return ids, []
        spellings = self._spellings(word, split)
        # Some classes keep the text as the piece, and lose it only when they look up its id.
        kept = [spelled for spelled, is_unknown in spellings if is_unknown]
        if None not in kept:
            return ids, [str(spelled).strip(" ") for spelled in kept]
        if len(words := _PART_OF_WORD.findall(word)) > 1:
            parts = [self._cut_word(part, split) for part in words]
            if [token_id for part_ids, _ in parts for token_id in part_ids] == ids:
                lost = [text for _, texts in parts for text in texts]
                return ids, lost if len(lost) == len(kept) else []
        known = [None if is_unknown else str(spelled).strip() for spelled, is_unknown in spellings]
        return ids, tokens.fill_unknown("".join(self.normalize(word).split()), known) or []

    def _read_word(self, word: str) -> str:
        """Take what a word's pieces spell for its normalized form."""
        spellings = [spelled for spelled, _ in self._spellings(word, split=True)]
        if None in spellings:
            return word if len(word) == 1 else "".join(map(self._normalize_word, word))
        spelled = "".join(filter(None, spellings))
        inserts_space = self._sample.startswith(self._notation.space)
        return spelled.removeprefix(" ") if inserts_space else spelled

    def _spellings(self, word: str, split: bool) -> list[tuple[str | None, bool]]:
        """Return each piece's text, or `None` if that is lost, and whether it is unknown."""
        pieces = self.tokenizer.tokenize(word, split_special_tokens=split)
        unknown = self.tokenizer.unk_token if self._unknown_id is not None else None
        spellings: list[tuple[str | None, bool]] = []
        held = b""  # The first bytes of a character that is spelled in `<0xNN>` pieces.
        for piece in pieces:
            if piece == unknown:
                is_typed = word.count(piece) == pieces.count(piece)
                spellings.append((piece if is_typed else None, True))
                continue
            held += self._entry(piece).bytes
            if tokens.is_whole_text(held):
                is_unknown = self.tokenizer.convert_tokens_to_ids(piece) == self._unknown_id
                spellings.append((held.decode(), is_unknown))
                held = b""
        return spellings

    def _spells(self, token_id: int) -> bool:
        """Tell whether a token stands for more than a space."""
        return token_id == self._unknown_id or bool(
            (entry := self.look_up(token_id)) and entry.bytes.strip()
        )

    def _entry(self, piece: str) -> tokens.TokenInfo:
        return self._notation.entry(piece)

    def look_up(self, token_id: int) -> tokens.TokenInfo | None:
        piece = self._piece_of(token_id)
        if piece is None:
            return None
        if token_id == self._unknown_id:
            return tokens.TokenInfo(piece, b"", "unknown", is_added=True)
        added = self._added.get(token_id)
        if piece == self._word_delimiter:
            return tokens.TokenInfo(piece, b" ", "text")
        if token_id in self._control_ids or (added and added.special):
            return tokens.TokenInfo(piece, piece.encode(), "special", is_added=True)
        if added:
            return tokens.TokenInfo(piece, piece.encode(), "text", is_added=True)
        return self._entry(piece)._replace(piece=piece.encode(errors="backslashreplace").decode())

    def _piece_of(self, token_id: int) -> str | None:
        if token_id in self._added:
            return str(self._added[token_id].content)
        try:
            piece = self.tokenizer.convert_ids_to_tokens(token_id) if token_id >= 0 else None
        except (LookupError, OverflowError, ValueError):
            return None
        # Most classes give the unknown token for an id that they do not have.
        is_stand_in = piece == self.tokenizer.unk_token and token_id != self.tokenizer.unk_token_id
        return None if piece is None or is_stand_in else str(piece)

    @cached_property
    def _has_id_for_every_character(self) -> bool:
        """True of Canine, whose million pieces take a second to list."""
        return bool(self.tokenizer.convert_tokens_to_ids(list("a💩")) == list(map(ord, "a💩")))

    @cached_property
    def _notation(self) -> tokens.Notation:
        if self._word_delimiter or "▁" in self._sample:
            return tokens.Notation(has_byte_fallback=True, space=self._word_delimiter or "▁")
        if self.is_byte_level or " " in self._sample:
            return tokens.Notation(self.is_byte_level)
        pieces = self.tokenizer.get_vocab()
        counts = {
            tokens.Notation(prefix="##"): sum(piece[:-1].startswith("##") for piece in pieces),
            tokens.Notation(joiner="@@"): sum(piece[1:].endswith("@@") for piece in pieces),
            tokens.Notation(suffix="</w>"): sum(piece.endswith("</w>") for piece in pieces),
        }
        commonest = max(counts, key=counts.__getitem__)
        return commonest if counts[commonest] else tokens.Notation()


class ByteEngine(PythonEngine):
    """One token for each byte, such as ByT5's. A byte's piece is the character of that number."""

    model_kind = "one-token-per-byte"
    is_byte_level = True

    def identity(self) -> bytes:
        return json.dumps(self.tokenizer.get_vocab(), sort_keys=True).encode()

    def _entry(self, piece: str) -> tokens.TokenInfo:
        return tokens.ordinary_entry(piece, piece.encode("latin-1"))

    def _piece_of(self, token_id: int) -> str | None:
        piece = super()._piece_of(token_id)  # The class makes a character of any id.
        return piece if token_id in self._added or (piece and piece <= "\xff") else None


def python_engine_of(tokenizer: Any) -> Engine:
    sample = "Aé 日💩"
    try:
        pieces = tokenizer.tokenize(sample)
        call_class(tokenizer, "a")
    except Exception as error:  # Each tokenizer class fails in its own way.
        raise TypeError(
            f"{type(tokenizer).__name__} does not encode plain text "
            f"({error.__cause__ or error}). Pass a tokenizer that can be called with a string."
        ) from error
    if pieces == list(sample.encode().decode("latin-1")):
        return ByteEngine(tokenizer)
    return PythonEngine(tokenizer)
