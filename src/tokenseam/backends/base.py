"""What the rest of the package may ask of any tokenizer."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, cast

import numpy as np

from tokenseam._base.arrays import Ints
from tokenseam._base.findings import Finding
from tokenseam.backends.tokens import Batch, Encoded, Entry, Kind

if TYPE_CHECKING:
    from tokenseam.backends.rules import MergeRules, PieceRules

Role = Literal["bos", "eos", "pad", "unk"]
Messages = Sequence[Mapping[str, Any]]

_CACHED_ENTRIES = 1 << 16
NO_LIMIT = 10**9
_Derived = TypeVar("_Derived")


class Limit(NamedTuple):
    """How many tokens the model takes, and how a longer input is cut.

    Attributes:
        is_requested: True for a saved truncation, false for what is merely the model's limit.
        stride: By how many tokens windows overlap, if that was saved.
    """

    tokens: int
    side: Literal["left", "right"] = "right"
    cuts_longer_of_pair: bool = True
    caveat: str = ""
    is_requested: bool = True
    stride: int | None = None


class ChatFormat(ABC):
    """How a model's messages become its input. It can be pickled.

    The `settings` of each method are those of transformers' `apply_chat_template`.

    Attributes:
        has_template: Whether messages can be written without a `chat_template` setting.
        takes_template: Whether that setting can be applied at all.
        source: The Jinja text of the model's default template, if it has one.
        sources: The text of each of its templates, by name.
    """

    has_template: bool = True
    takes_template: bool = True

    @property
    def sources(self) -> Mapping[str, str]:
        return {}

    @property
    def source(self) -> str | None:
        return self.sources.get("default")

    @abstractmethod
    def write(self, messages: Messages, settings: Mapping[str, Any]) -> str:
        """Return the whole prompt, with its special tokens written out."""

    def ids(self, messages: Messages, settings: Mapping[str, Any]) -> list[int] | None:
        """Return the prompt's ids, or `None` if they are what encoding the written prompt gives."""
        return None

    def encoder(self) -> "Backend | None":
        """Return the adapter that encodes chats, if it is not the one that encodes plain text."""
        return None


Encode = Callable[[str], Encoded]


class Override(ABC):
    """A step that takes the place of the tokenizer's own for some texts. It can be pickled."""

    def applies_to(self, text: str) -> bool:
        return True

    @abstractmethod
    def encode(self, text: str, add_special_tokens: bool, split: bool, inner: Encode) -> Encoded:
        """Encode `text`. `split` is `split_special_tokens`; `inner` is the tokenizer's step."""


class Backend(ABC):
    """A read-only adapter, safe to share between threads.

    Attributes:
        name: What to call the tokenizer when the user gives no name.
        library: The library that does the encoding; two may cut one model's text differently.
        vocab_size: One more than the highest id.
        limit: The length limit that the tokenizer was saved with, if any.
        is_byte_level: Whether the tokens' bytes can be expected to rejoin to the text.
        has_target_model: Whether a decoder's text is cut by another model, as Marian's is.
        model_kind: The algorithm, such as `BPE` or `WordPiece`.
        special_ids: The tokens that the tokenizer or its settings name for a role.
        chat_format: What writes this model's chats, if it came with the tokenizer.
        findings: What holds for every text, such as a setting that could not be applied.
        override: What its transformers class does beyond the `tokenizer.json`, if anything.
        has_model_settings: Whether a model's files of settings were read with it.
        is_converted: Whether its steps were written here, for a format that only names them.
    """

    name: str
    library: str
    vocab_size: int
    limit: Limit | None = None
    is_byte_level: bool = False
    has_target_model: bool = False
    model_kind: str
    chat_format: ChatFormat | None = None
    findings: tuple[Finding, ...] = ()
    override: Override | None = None
    has_model_settings: bool = False
    is_converted: bool = False

    def __init__(self) -> None:
        self.entry: Callable[[int], Entry] = lru_cache(_CACHED_ENTRIES)(self._look_up)
        self.special_ids: dict[Role, int] = {}
        self._derived: dict[object, Any] = {}

    def derived(self, make: Callable[["Backend"], _Derived]) -> _Derived:
        """Return `make(self)`, which is made once and lives as long as this adapter."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return cast(_Derived, self._derived[make])

    @abstractmethod
    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
    ) -> Encoded:
        """Encode `text`. `split_special_tokens=None` follows the tokenizer's own setting."""

    @abstractmethod
    def _look_up(self, token_id: int) -> Entry:
        """Describe an id, or raise `ValueError` if the vocabulary has no such id."""

    @abstractmethod
    def definition(self) -> bytes:
        """Serialize all that decides the ids, alike on every run; `TypeError` if that cannot be."""

    @abstractmethod
    def recipe(self) -> Callable[[], object]:
        """Return a picklable function that makes an equal tokenizer in another process."""

    def pickled(self, source: object) -> Callable[[], object]:
        """Return a picklable function that copies the user's object, with all that decides ids."""
        return partial(copy.copy, source)

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        """Encode many texts to ids alone, on every core if the library can."""
        encode = partial(
            self.encode,
            add_special_tokens=add_special_tokens,
            split_special_tokens=split_special_tokens,
        )
        return Batch.of([encode(text).ids.tolist() for text in texts])

    def encode_each(self, texts: list[str]) -> list[Encoded]:
        """Encode many texts without special tokens, on every core if the library can."""
        return [self.encode(text, add_special_tokens=False) for text in texts]

    def template(self, texts: int) -> list[list[int]]:
        """Return the ids that are put before, between and after one text or a pair."""
        return [[] for _ in range(texts + 1)]

    def template_ends(self) -> tuple[list[int], list[int]]:
        """Return the ids that are put before one text, and after it."""
        before, after = self.template(1)
        return before, after

    def start_ids(self) -> list[int]:
        """Return the ids that the model expects once, at the start."""
        return self._with_role(self.template_ends()[0][:1], "bos")

    def end_ids(self) -> list[int]:
        """Return the ids that end a text: the template's last, and the end token if one is set."""
        return self._with_role(self.template_ends()[1][-1:], "eos")

    @property
    def pad_id(self) -> int | None:
        """The id that batches are padded with, if one is set."""
        return self.special_ids.get("pad")

    def all_ids(self) -> Sequence[int]:
        """Return every id that has an entry, in order. A vocabulary may have gaps."""
        return range(self.vocab_size)

    def all_entries(self) -> Iterable[tuple[int, Entry]]:
        """Describe every id, in order, and leave the cache of `entry` as it is."""
        ids = self.all_ids()
        return zip(ids, map(self._look_up, ids), strict=True)

    def decode(self, ids: Sequence[int]) -> str | None:
        """Return what the library's decoder gives, with special tokens kept and no clean-up.

        It is `None` if the tokenizer has no decoder.
        """
        return None

    def splits_special_tokens(self) -> bool:
        """Tell whether a typed special token is plain text unless a call says otherwise."""
        return False

    @cached_property
    def merge_rules(self) -> "MergeRules | None":
        """What is needed to replay the merges, or `None` unless this is a BPE on text."""
        return None

    @cached_property
    def piece_rules(self) -> "PieceRules | None":
        """What is needed to replay a WordPiece, Unigram or WordLevel model; else `None`."""
        return None

    def written_rules(self) -> dict[str, object]:
        """Return the settings of each step by its name, as this library writes them."""
        return {}

    def implies_space(self, before: Entry, after: Entry) -> bool:
        """Tell whether a vocabulary that keeps no spaces ends a word between two tokens."""
        return False

    def id_of(self, piece: str) -> int | None:
        """Find a vocabulary string that typing it may not reach, such as a control token."""
        return None

    def randomness(self) -> str | None:
        """Name the setting that makes the ids differ from call to call, if one is on."""
        return None

    def normalize(self, text: str) -> str:
        """Apply the tokenizer's normalizer."""
        return text

    def drop_unspellable(self, normalized: str) -> str:
        """Remove what a vocabulary with no unknown token skips without a trace."""
        return normalized

    def is_current(self) -> bool:
        """Tell whether the user's tokenizer is still as it was when this adapter was made."""
        return True

    @cached_property
    def keeps_spaces(self) -> bool:
        """Whether the space between two words gets into a token."""
        return any(b" " in spelled for spelled in self._spell_sample("a a"))

    @cached_property
    def inserts_space(self) -> bool:
        """Whether a space is put before the first word."""
        return any(spelled.startswith(b" ") for spelled in self._spell_sample("a")[:1])

    def _spell_sample(self, text: str) -> list[bytes]:
        try:
            ids = self.encode(text, add_special_tokens=False).ids.tolist()
        except ValueError:  # A small vocabulary with no unknown token may lack the sample.
            return []
        return [self.entry(token_id).bytes for token_id in ids]

    def fingerprint(self) -> str | None:
        """Hash what the tokenizer is, since names such as "BPE" are shared."""
        import hashlib  # It loads OpenSSL, which a view does not need.

        try:
            return hashlib.sha256(self.definition()).hexdigest()
        except TypeError:  # A component written in Python has no saved form.
            return None

    def refuse_randomness(self) -> None:
        if setting := self.randomness():
            raise ValueError(
                f"{self.name} has dropout or sampling on, so its ids differ from run to run. Turn "
                f"off its setting {setting}."
            )

    def count_kinds(self, uses: Ints) -> Counter[Kind]:
        """Add up the uses of each id by the kind of its token."""
        kinds: Counter[Kind] = Counter()
        used = np.flatnonzero(uses)
        for token_id, times in zip(used.tolist(), uses[used].tolist(), strict=True):
            kinds[self.entry(token_id).kind] += times
        return kinds

    def _with_role(self, ids: list[int], role: Role) -> list[int]:
        named = self.special_ids.get(role)
        return ids if named is None or named in ids else [*ids, named]

    def _no_such_id(self, token_id: int) -> ValueError:
        return ValueError(f"{self.name} has no token with id {token_id}. Check the tokenizer.")


def ids_by_role(
    bos: int | None = None, eos: int | None = None, pad: int | None = None, unk: int | None = None
) -> dict[Role, int]:
    """Keep the roles that are set. Libraries give `None` or -1 for the others."""
    given: dict[Role, int | None] = {"bos": bos, "eos": eos, "pad": pad, "unk": unk}
    return {role: found for role, found in given.items() if found is not None and found >= 0}
