"""What 0.x and 1.0 of the `tokenizers` library share: a pipeline, and the engine around it."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from tokenizers import Tokenizer, models

from tokenseam._base.arrays import Flags, Ints
from tokenseam._base.wording import quoted
from tokenseam.backends import rules
from tokenseam.backends.engine import Engine
from tokenseam.backends.libraries.tokenizers import engine_of_json
from tokenseam.backends.rules import Rules
from tokenseam.backends.settings import Limit, ModelSettings, ids_by_role
from tokenseam.backends.tokens import Notation, TokenInfo, piece_of

MODEL_SETTINGS = (
    *("unk_token", "continuing_subword_prefix", "end_of_word_suffix", "max_input_chars_per_word"),
    *("fuse_unk", "byte_fallback", "ignore_merges"),
)
_DOUBLE_PRECISION = 1e-12
_WORD_ID = 0
_PADDING_KEYS = {
    "direction": "side",
    "length": "length",
    "pad_to_multiple_of": "multiple",
    "pad_type_id": "type id",
}
_ADDED_TOKEN_OPTIONS = ("single_word", "lstrip", "rstrip", "normalized")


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

    def around(self, model: Any, split: bool) -> Any:
        """Return a tokenizer of our own, with these components before `model` and none after."""
        tokenizer = Tokenizer(model)
        tokenizer.normalizer = self.normalizer
        tokenizer.pre_tokenizer = self.pre_tokenizer
        tokenizer.add_tokens([self.added[token_id] for token_id in sorted(self.added)])
        tokenizer.encode_special_tokens = split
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

    def cut(self, text: str, split: bool) -> Iterator[rules.Word]:
        """Yield the added tokens of a text, and the words that the model gets."""
        # A Unigram that knows nothing reports each word as the text of one unknown token.
        if (cutter := self._word_cutters.get(split)) is None:
            cutter = self.around(models.Unigram([("\0unknown\0", 0.0)], _WORD_ID), split)
            self._word_cutters[split] = cutter
        encoding, word_of = cutter.encode(text), cache(rules.Word)
        for own_id, word in zip(encoding.ids, encoding.tokens, strict=True):
            yield word_of(word) if own_id == _WORD_ID else self._typed[cutter.id_to_token(own_id)]

    @cached_property
    def _typed(self) -> dict[str, rules.Word]:
        words = {}
        for token_id, token in self.added.items():
            symbol = rules.Symbol(token_id, token.content.encode())
            words[token.content] = rules.Word(token.content, symbol, token.normalized)
        return words

    def unknown_stretches(self, text: str, split: bool) -> list[str | None]:
        """Return what each unknown token of `text` replaced, or `None` where that is not known."""
        lost_in = cache(self.lost_in)
        stretches: list[str | None] = []
        for word, added, _ in self.cut(text, split):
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
            return rules.MergeRules(*shared, self._read_merges(), *options)
        if self.model_kind == "WordPiece":
            return rules.WordPieceRules(*shared, self.settings["max_input_chars_per_word"])
        if self.model_kind == "Unigram":
            scores = self.saved_model()["vocab"]
            pieces = {piece: rules.ScoredPiece(i, score) for i, (piece, score) in enumerate(scores)}
            unknown = min((score for _, score in scores), default=0.0) - rules.UNKNOWN_PENALTY
            return rules.UnigramRules(*shared, pieces, unknown, _DOUBLE_PRECISION)
        return Rules(*shared)

    def _read_merges(self) -> rules.FindMerge:
        """Only the listed pairs merge, and a pair's place in the list is its rank."""
        saved = self.saved_model()
        ids, prefix = saved["vocab"], len(self.notation.prefix)
        merges = {
            (ids[left], ids[right]): rules.Merge(rank, ids[left + right[prefix:]])
            for rank, (left, right) in enumerate(saved["merges"])
        }
        return lambda left, right: merges.get((left.id, right.id))


def _settings_of(model: Any) -> Mapping[str, Any]:
    if not isinstance(model, models.Unigram):
        return {name: getattr(model, name, None) for name in MODEL_SETTINGS}
    # Unigram has no attributes for them. Its vocabulary is slow to parse, so it is cut out.
    saved = model.__getstate__()
    return dict(json.loads(saved[: saved.index(b"[") + 1] + saved[saved.rindex(b"]") :]))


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
        settings = self.pipeline.settings
        written = {f"the model's {name}": settings.get(name) or None for name in MODEL_SETTINGS}
        for token in self._added.values():
            name = f"the options of the added token {quoted(token.content, len(token.content))}"
            written[name] = [getattr(token, option) for option in _ADDED_TOKEN_OPTIONS]
        return written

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
