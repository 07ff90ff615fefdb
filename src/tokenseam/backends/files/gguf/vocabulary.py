"""The tokenizer's part of a GGUF file's metadata, checked, and with llama.cpp's defaults."""

from collections.abc import Mapping
from enum import IntEnum
from pathlib import Path
from typing import Any, TypeVar

_Value = TypeVar("_Value")
_PREFIX = "tokenizer.ggml."

# The word for each role in the file's keys. The misspelling is the format's own.
_ROLE_KEYS = {"bos": "bos", "eos": "eos", "unk": "unknown", "sep": "seperator", "pad": "padding"}
# The ids that llama.cpp takes when the file gives none, by `tokenizer.ggml.model`.
_DEFAULT_IDS = {
    "llama": {"unk": 0, "bos": 1, "eos": 2},
    "bert": {"pad": 0, "unk": 100, "bos": 101, "sep": 102},
    "t5": {"pad": 0, "eos": 1, "unk": 2},
}

# llama.cpp reads these as control tokens whatever type the file gives them.
_ENDS_OF_TURN = (
    "<|eot_id|> <|eom_id|> <|eot|> <|im_end|> <|end|> <|return|> <|call|> <|calls|> <|flush|> "
    "<|endoftext|> <|end_of_text|> <end_of_turn> <end_of_utterance> </s> <eos> <turn|> <EOT> "
    "_<EOT> [EOT] [EOS] [e~[ <|tool_response> <｜end▁of▁sentence｜> <|ifm|im_end|>"
)
# So it does with one of each of these groups, unless the file has the key for its role.
_INFILL_TOKENS = {
    "fim_pre prefix": (
        "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
        "<|code_prefix|> <|prefix|>"
    ),
    "fim_suf suffix": (
        "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
        "<|code_suffix|> <|suffix|>"
    ),
    "fim_mid middle": (
        "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
        "<|code_middle|> <|middle|>"
    ),
    "fim_pad": "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    "fim_rep": "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    "fim_sep": "<|file_sep|>",
}


class TokenType(IntEnum):
    """The values of `tokenizer.ggml.token_type`."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class GGUFVocabulary:
    """The tokens of a file, and its other `tokenizer.ggml` keys.

    Attributes:
        model: The kind of vocabulary, such as `gpt2` or `llama`.
        pieces: The vocabulary strings, by id.
        ids: The id of each piece.
        types: A `TokenType` for each id.
        special_ids: The id for each of the roles `bos`, `eos`, `unk`, `sep` and `pad` that has one.
    """

    def __init__(self, metadata: Mapping[str, Any], path: Path) -> None:
        self.metadata, self.path = metadata, path
        self.model = self.setting("model", "none")
        # llama.cpp gives an empty piece this name, which keeps the pieces distinct.
        self.pieces = [
            piece or f"[EMPTY_{token_id}]"
            for token_id, piece in enumerate(self.items("tokens", str))
        ]
        if self.model in ("none", "no_vocab") or not self.pieces:
            raise ValueError(
                f"{path} is a GGUF file with no tokenizer, as an adapter, a projector or a later "
                "part of a split model is. Pass the model's main file, or its first part."
            )
        self.ids = {piece: token_id for token_id, piece in enumerate(self.pieces)}
        self.types = self._read_types()
        self.special_ids = self._read_special_ids()

    def setting(self, name: str, default: _Value) -> _Value:
        """Return a key's value, which must be of the same type as `default`."""
        value = self.metadata.get(_PREFIX + name, default)
        if type(value) is not type(default):
            raise self.invalid(name, f"is {type(value).__name__}, not {type(default).__name__}")
        return value

    def items(self, name: str, *item_types: type) -> list[Any]:
        """Return a list, which is empty if the file lacks the key."""
        items: list[Any] = self.setting(name, [])
        if items and type(items[0]) not in item_types:
            raise self.invalid(name, f"lists {type(items[0]).__name__} values")
        return items

    def scores(self) -> list[float]:
        return self._for_each_token("scores", 0.0)

    def invalid(self, name: str, problem: str) -> ValueError:
        return ValueError(
            f"{self.path} has an unusable tokenizer: {_PREFIX}{name} {problem}. Download or "
            "convert the model again."
        )

    def _for_each_token(self, name: str, default: float) -> list[Any]:
        values = self.items(name, int, type(default)) or [default] * len(self.pieces)
        if len(values) < len(self.pieces):
            raise self.invalid(name, f"has {len(values):,} values for {len(self.pieces):,} tokens")
        return values[: len(self.pieces)]

    def _read_types(self) -> list[int]:
        types = self._for_each_token("token_type", TokenType.NORMAL)
        roles_end_turns = self.setting("pre", "") == "flint"
        ends = _ENDS_OF_TURN.split() + (["<|user|>", "<|observation|>"] if roles_end_turns else [])
        for piece in self.ids.keys() & ends:
            types[self.ids[piece]] = TokenType.CONTROL
        for roles, pieces in _INFILL_TOKENS.items():
            is_named = any(self.setting(f"{role}_token_id", -1) >= 0 for role in roles.split())
            found = [self.ids[piece] for piece in pieces.split() if piece in self.ids]
            if found and not is_named:
                types[found[0]] = TokenType.CONTROL
        # In Gemma 4 and Beam, which these tokens tell, "</s>" is the HTML tag.
        if "</s>" in self.ids and self.ids.keys() & {"<|tool_response>", '<rfl:parameter name="'}:
            types[self.ids["</s>"]] = TokenType.NORMAL
        return types

    def _read_special_ids(self) -> dict[str, int]:
        defaults = _DEFAULT_IDS.get(self.model, {})
        special_ids = {}
        for role, key in _ROLE_KEYS.items():
            # An id outside the vocabulary, often -1 written unsigned, counts as not given.
            for token_id in (defaults.get(role, -1), self.setting(f"{key}_token_id", -1)):
                if 0 <= token_id < len(self.pieces):
                    special_ids[role] = token_id
        return special_ids
