"""What a model says about its tokenizer, beyond how text is cut."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Literal, NamedTuple

from tokenseam._base.findings import Finding
from tokenseam.backends.chat.formats import ChatFormat
from tokenseam.backends.tokens import Encoded

Role = Literal["bos", "eos", "pad", "unk"]
Encode = Callable[[str], Encoded]

NO_LIMIT = 10**9


class Limit(NamedTuple):
    """How many tokens the model takes, and how a longer input is cut.

    Attributes:
        is_requested: True if the user's own call truncates, false for merely the model's limit.
        stride: By how many tokens windows overlap, if that was saved.
    """

    tokens: int
    side: Literal["left", "right"] = "right"
    cuts_longer_of_pair: bool = True
    is_requested: bool = True
    stride: int | None = None


class Override(ABC):
    """A step that takes the place of the engine's own for some texts. It can be pickled."""

    def applies_to(self, text: str) -> bool:
        return True

    @abstractmethod
    def encode(self, text: str, add_special_tokens: bool, split: bool, inner: Encode) -> Encoded:
        """Encode `text`. `split` is `split_special_tokens`; `inner` is the engine's step."""


@dataclass(frozen=True)
class ModelSettings:
    """What a tokenizer object or a model's files state.

    Attributes:
        name: What to call the tokenizer when the user gives no name.
        special_ids: The tokens that are named for a role.
        limit: The length limit that the user's own call would apply, if any.
        padding: What is stated of its `side`, `length`, `multiple` and `type id`.
        input_names: The arrays that the model is handed, if that is stated.
        splits_special_tokens: Whether a typed special token is plain text unless a call says so.
        chat_format: What writes this model's chats, if it came with the tokenizer.
        override: What its transformers class does beyond the `tokenizer.json`, if anything.
        findings: What holds for every text, such as a setting that could not be applied.
        has_model_settings: Whether a model's files of settings were read.
        is_converted: Whether its steps were written here, for a format that only names them.
    """

    name: str
    special_ids: Mapping[Role, int] = field(default_factory=dict)
    limit: Limit | None = None
    padding: Mapping[str, object] = field(default_factory=dict)
    input_names: tuple[str, ...] | None = None
    splits_special_tokens: bool = False
    chat_format: ChatFormat | None = field(default=None, compare=False)
    override: Override | None = field(default=None, compare=False)
    findings: tuple[Finding, ...] = ()
    has_model_settings: bool = False
    is_converted: bool = False


def ids_by_role(
    bos: int | None = None, eos: int | None = None, pad: int | None = None, unk: int | None = None
) -> dict[Role, int]:
    """Keep the roles that are set. Libraries give `None` or -1 for the others."""
    given: dict[Role, int | None] = {"bos": bos, "eos": eos, "pad": pad, "unk": unk}
    return {role: found for role, found in given.items() if found is not None and found >= 0}


def model_limit(tokens: object, side: object, *, is_requested: bool = False) -> Limit | None:
    """Read a limit as transformers keeps it: `None` or a huge number if there is none."""
    if not isinstance(tokens, Real) or not 0 < float(tokens) < NO_LIMIT:
        return None
    return Limit(int(float(tokens)), "left" if side == "left" else "right", True, is_requested)
