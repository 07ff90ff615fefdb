"""What the rest of the package may ask of any tokenizer."""

import pickle
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar, cast

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam.backends.engine import Engine
from tokenseam.backends.settings import ModelSettings, Role
from tokenseam.backends.tokens import Batch, Encoded, Kind, TokenInfo

_CACHED_ENTRIES = 1 << 16
_Derived = TypeVar("_Derived")


@dataclass(frozen=True, eq=False)
class Backend:
    """An engine with its model's settings. Threads can share it.

    A pickle of it needs neither the model's files nor the network. It is written once, and read
    once in each process.

    Attributes:
        is_current: Tells whether the user's object is still as it was when this was made.
    """

    engine: Engine
    settings: ModelSettings
    is_current: Callable[[], bool] = field(default=lambda: True, repr=False)

    @classmethod
    def of(cls, engine: Engine) -> "Backend":
        """Take the settings from the user's object, and watch it for edits."""

        def watch() -> tuple[ModelSettings, object, object]:
            settings = engine.read_settings()
            templates = settings.chat_format and dict(settings.chat_format.sources)
            return settings, templates, engine.read_state()

        before = watch()
        return cls(engine, before[0], lambda: watch() == before)

    def with_settings(self, **changes: Any) -> "Backend":
        """Return a backend with other settings, which follows no object's edits."""
        return Backend(self.engine, replace(self.settings, **changes))

    def named(self, name: str | None) -> "Backend":
        """Return the same tokenizer under the user's name for it. What was derived is shared."""
        if name is None or name == self.name:
            return self
        twin = replace(self, settings=replace(self.settings, name=name))
        vars(twin).update(entry=self.entry, derived=self.derived)
        return twin

    @property
    def name(self) -> str:
        return self.settings.name

    def derived(self, make: Callable[["Backend"], _Derived]) -> _Derived:
        """Return `make(self)`, which is made once and lives as long as this backend."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return cast(_Derived, self._derived[make])

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def splits(self, split_special_tokens: bool | None) -> bool:
        """Settle the option: `None` follows the tokenizer's own setting."""
        own = self.settings.splits_special_tokens
        return own if split_special_tokens is None else split_special_tokens

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
    ) -> Encoded:
        return self._encode([text], add_special_tokens, self.splits(split_special_tokens))[0]

    def encode_each(self, texts: list[str]) -> list[Encoded]:
        """Encode many texts without special tokens, on every core if the library can."""
        return self._encode(texts, False, self.splits(None))

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        """Encode many texts to ids alone, on every core if the library can."""
        options = add_special_tokens, self.splits(split_special_tokens)
        override = self.settings.override
        if override and any(map(override.applies_to, texts)):
            return Batch.of(one.ids.tolist() for one in self._encode(texts, *options))
        with self._encoding():
            return self.engine.encode_ids(texts, *options)

    def encode_plain(self, texts: list[str], *, add_special_tokens: bool = False) -> Batch:
        """Encode to ids in which no typed special token is real.

        `split_special_tokens` is not enough: a model that lists `</s>` among its pieces, as T5's
        does, still finds it.
        """
        options = {"add_special_tokens": add_special_tokens, "split_special_tokens": True}
        batch = self.encode_ids(texts, **options)
        if not (spoilt := self.find_typed(batch, add_special_tokens)):
            return batch
        each = batch.lists()
        for index in spoilt:
            again = self.derived(_without_specials).encode_ids([texts[index]], **options)
            each[index] = again.ids.tolist()
        return Batch.of(each)

    def find_typed(self, batch: Batch, add_special_tokens: bool) -> list[int]:
        """List the texts that got more special tokens than an empty one gets."""
        specials = list(self.special_pieces.values())
        found = np.flatnonzero(np.isin(batch.ids, specials))
        counts = np.bincount(batch.lengths.cumsum().searchsorted(found, "right"))
        empty = self.encode_ids([""], add_special_tokens=add_special_tokens)
        typed: list[int] = np.flatnonzero(counts > np.isin(empty.ids, specials).sum()).tolist()
        return typed

    def _encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> list[Encoded]:
        def plain(text: str) -> Encoded:
            return self.engine.encode([text], add_special_tokens, split)[0]

        with self._encoding():
            if (override := self.settings.override) is None:
                return self.engine.encode(texts, add_special_tokens, split)
            return [
                override.encode(text, add_special_tokens, split, plain)
                if override.applies_to(text)
                else plain(text)
                for text in texts
            ]

    @contextmanager
    def _encoding(self) -> Iterator[None]:
        self.require_text("This")
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.name} cannot encode this text: {error}") from error

    @cached_property
    def entry(self) -> Callable[[int], TokenInfo]:
        """Describes an id, or raises `ValueError` if the vocabulary has no such id."""
        return lru_cache(_CACHED_ENTRIES)(self._look_up)

    def _look_up(self, token_id: int) -> TokenInfo:
        if (entry := self.engine.look_up(token_id)) is None:
            raise ValueError(f"{self.name} has no token with id {token_id}. Check the tokenizer.")
        return entry

    def count_kinds(self, uses: Ints) -> Counter[Kind]:
        """Add up the uses of each id by the kind of its token."""
        kinds: Counter[Kind] = Counter()
        used = np.flatnonzero(uses)
        for token_id, times in zip(used.tolist(), uses[used].tolist(), strict=True):
            kinds[self.entry(token_id).kind] += times
        return kinds

    @cached_property
    def special_pieces(self) -> dict[str, int]:
        """The special tokens that a text can spell, with their ids."""
        entries = {token_id: self.entry(token_id) for token_id in self.engine.added_ids()}
        return {one.piece: token_id for token_id, one in entries.items() if one.kind == "special"}

    def template(self, texts: int) -> list[list[int]]:
        """Return the ids that are put before, between and after one text or a pair."""
        around, order = self._template(texts)
        if order != "AB"[:texts]:
            raise ValueError(
                f"The template of {self.name} repeats or reorders its texts. Pass "
                "add_special_tokens=False."
            )
        return around

    def template_ends(self) -> tuple[list[int], list[int]]:
        """Return the ids that are put before one text and after it, even if it is repeated."""
        around, _ = self._template(1)
        return around[0], around[-1]

    def _template(self, texts: int) -> tuple[list[list[int]], str]:
        around: list[list[int]] = [[]]
        order = ""
        for token, _ in self.engine.layout(texts):
            if isinstance(token, str):
                around.append([])
                order += token
            else:
                around[-1].append(token)
        return around, order

    def start_ids(self) -> list[int]:
        """Return the ids that the model expects once, at the start."""
        return self._with_role(self.template_ends()[0][:1], "bos")

    def end_ids(self) -> list[int]:
        """Return the ids that end a text: the template's last, and the end token if one is set."""
        return self._with_role(self.template_ends()[1][-1:], "eos")

    def _with_role(self, ids: list[int], role: Role) -> list[int]:
        named = self.settings.special_ids.get(role)
        return ids if named is None or named in ids else [*ids, named]

    @property
    def pad_id(self) -> int | None:
        """The id that batches are padded with, if one is set."""
        return self.settings.special_ids.get("pad")

    def implies_space(self, before: TokenInfo, after: TokenInfo) -> bool:
        """Tell whether two tokens stand for a space between them that neither spells."""
        return not self.keeps_spaces and self.engine.ends_word(before, after)

    @cached_property
    def keeps_spaces(self) -> bool:
        """Whether the space between two words gets into a token."""
        return any(b" " in entry.bytes for entry in self._sample("a a"))

    @cached_property
    def loses_spaces(self) -> bool:
        """Whether the tokens of two words neither spell nor imply the space between them."""
        return not self.engine.marks_words and not self.keeps_spaces and bool(self._sample("a a"))

    @cached_property
    def inserts_space(self) -> bool:
        """Whether a space is put before the first word."""
        return any(entry.bytes.startswith(b" ") for entry in self._sample("a")[:1])

    def _sample(self, text: str) -> list[TokenInfo]:
        try:
            return list(map(self.entry, self.encode(text, add_special_tokens=False).ids.tolist()))
        except ValueError:  # A small vocabulary with no unknown token may lack the sample.
            return []

    def fingerprint(self) -> str | None:
        """Hash what the tokenizer is, since names such as "BPE" are shared."""
        import hashlib  # It loads OpenSSL, which a view does not need.

        identity = self.engine.identity()
        if identity and self.settings.is_converted:
            # Its type ids are not in its file, and stored reports know it by a hash without them.
            identity = identity.replace(b'"type_id":1}}', b'"type_id":0}}')
        return None if identity is None else hashlib.sha256(identity).hexdigest()

    def require_text(self, purpose: str, error: type[Exception] = TypeError) -> None:
        if not self.engine.takes_text:
            raise error(
                f"{purpose} needs a tokenizer of text, and a SequenceBPE encodes integers. Its "
                "tokens can be drawn with render, render_ids and compare."
            )

    def refuse_randomness(self) -> None:
        if setting := self.engine.randomness():
            raise ValueError(
                f"{self.name} has dropout or sampling on, so its ids differ from run to run. Turn "
                f"off its setting {setting}."
            )

    def __reduce__(self) -> tuple[object, ...]:
        return _unpack, (self._packed,)

    @cached_property
    def _packed(self) -> bytes:
        try:
            return zlib.compress(pickle.dumps((self.engine, self.settings)), 1)
        except TypeError as error:
            raise TypeError(
                f"{self.name} cannot be serialized ({error}), so it cannot be sent to other "
                "processes. Use no executor, or one with threads."
            ) from error


def _without_specials(backend: Backend) -> Backend:
    if (engine := backend.engine.without_pieces(backend.special_pieces)) is None:
        raise ValueError(
            f"{backend.name} cannot read a special token as plain text. Take it out of the text, "
            "or set split_special_tokens to False."
        )
    return Backend(engine, backend.settings)


@lru_cache(maxsize=32)
def _unpack(packed: bytes) -> Backend:
    backend = Backend(*pickle.loads(zlib.decompress(packed)))
    vars(backend)["_packed"] = packed  # A worker may send it on.
    return backend
