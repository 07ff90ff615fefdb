"""What each tokenizer library must tell about its tokenizers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tokenseam.backends.rules import Rules
from tokenseam.backends.settings import ModelSettings
from tokenseam.backends.tokens import Batch, Encoded, TokenInfo


class Slot(NamedTuple):
    """A place in what a model is handed for one text or a pair.

    Attributes:
        token: The id of a token that the template adds, or `"A"` or `"B"` for a whole text.
        type_id: The type id there, if the library gives any.
    """

    token: int | str
    type_id: int | None = None


class Engine(ABC):
    """A library's tokenizer, which is only read. Threads can share it, and a pickle is a copy.

    In its methods, `split` is `split_special_tokens`. An error in encoding is a `ValueError`.

    Attributes:
        tokenizer: The library's own object.
        library: The library that does the encoding; two may cut one model's text differently.
        model_kind: The algorithm, such as `BPE` or `WordPiece`.
        is_byte_level: Whether the tokens' bytes can be expected to rejoin to the text.
        has_target_model: Whether a decoder's text is cut by another model, as Marian's is.
        marks_words: Whether, if no token spells a space, the pieces still show where words end.
        takes_text: False if its input is integers.
        before: The ids that are put before each text, unless `layout` says otherwise.
        after: Those that are put after it.
    """

    tokenizer: Any
    library: str
    model_kind: str
    is_byte_level: bool = False
    has_target_model: bool = False
    marks_words: bool = True
    takes_text: bool = True
    before: Sequence[int] = ()
    after: Sequence[int] = ()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.tokenizer,)

    @abstractmethod
    def read_settings(self) -> ModelSettings:
        """Return what the object itself states now."""

    def read_state(self) -> object:
        """Summarise, cheaply, what changes when the user edits or retrains the tokenizer."""
        return None

    @abstractmethod
    def encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> list[Encoded]:
        """Encode each text, on every core if the library can."""

    @abstractmethod
    def encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> Batch:
        """Encode to ids alone, which is quicker."""

    @abstractmethod
    def look_up(self, token_id: int) -> TokenInfo | None:
        """Describe an id, if the vocabulary has it."""

    @abstractmethod
    def all_ids(self) -> Sequence[int]:
        """Return every id that has an entry, in order. A vocabulary may have gaps."""

    def added_ids(self) -> Collection[int]:
        """Return the ids of the added and special tokens, with no walk over the vocabulary."""
        return ()

    @cached_property
    def vocab_size(self) -> int:
        """One more than the highest id."""
        return max(self.all_ids(), default=-1) + 1

    def id_of(self, piece: str) -> int | None:
        """Find a vocabulary string that typing it may not reach, such as a control token."""
        return None

    def without_pieces(self, pieces: Collection[str]) -> "Engine | None":
        """Return a copy, with the same ids, that makes these pieces of no text; if it can."""
        return None

    def layout(self, texts: int) -> list[Slot]:
        """Return what the model is handed for one text or a pair."""
        before, after = [*map(Slot, self.before)], [*map(Slot, self.after)]
        return [slot for name in "AB"[:texts] for slot in (*before, Slot(name), *after)]

    def decode(self, ids: Sequence[int]) -> str | None:
        """Return what the library's decoder gives, with special tokens kept and no clean-up.

        It is `None` if the tokenizer has no decoder.
        """
        return None

    def ends_word(self, before: TokenInfo, after: TokenInfo) -> bool:
        """Tell whether a vocabulary that keeps no spaces ends a word between two tokens."""
        return False

    def normalize(self, text: str) -> str:
        """Apply the tokenizer's normalizer."""
        return text

    def drop_unspellable(self, normalized: str) -> str:
        """Remove what a vocabulary with no unknown token skips without a trace."""
        return normalized

    def randomness(self) -> str | None:
        """Name the setting that makes the ids differ from call to call, if one is on."""
        return None

    @cached_property
    def rules(self) -> Rules | None:
        """What is needed to replay the model, if it is of a kind that can be."""
        return None

    def written_rules(self) -> dict[str, object]:
        """Return the settings of each step by its name, as this library writes them."""
        return {}

    def model_identity(self) -> object | None:
        """Return what decides the ids of a text with no added token, if that is quick to tell."""
        return None

    def identity(self) -> bytes | None:
        """Write out all that decides the ids, alike on every run, unless some of it is code."""
        return None
