"""Read a GGUF file's metadata, and none of its tensors; then check the tokenizer's part of it."""

import os
import struct
from enum import IntEnum
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

MAGIC = b"GGUF"

_STRING, _ARRAY = 8, 9
# The `struct` code of each other value type, by its number in the format.
_NUMBERS = dict(enumerate("BbHhIif?")) | {10: "Q", 11: "q", 12: "d"}

# A length can be absurd and still fit in a file of 60 GB, so there are limits besides the file's
# size. Gemma 4, among the largest, has 16 MB of metadata and 1.3 million items.
_MOST_BYTES = 256 << 20
_MOST_ITEMS = 8_000_000
_MOST_KEYS = 65_536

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
        metadata: Every key with its value: a number, a `bool`, a `str` or a list of one of those.
        model: The kind of vocabulary, such as `gpt2` or `llama`.
        pieces: The vocabulary strings, by id.
        ids: The id of each piece.
        types: A `TokenType` for each id.
        special_ids: The id for each of the roles `bos`, `eos`, `unk`, `sep` and `pad` that has one.
    """

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self.metadata, self.path = _Reader(file, path).metadata(), path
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

    def piece_for(self, role: str) -> str:
        if role not in self.special_ids:
            raise self.invalid("tokens", f"has no {role} token, though one is needed")
        return self.pieces[self.special_ids[role]]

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


class _Reader:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._path = file, path
        self._size = os.fstat(file.fileno()).st_size
        self._end = min(self._size, _MOST_BYTES)
        self._position = 0
        self._items = 0
        self._byte_order = "<"

    def metadata(self) -> dict[str, Any]:
        if not MAGIC.startswith(self._file.read(len(MAGIC))):
            raise ValueError(
                f"{self._path} does not start as a GGUF file does. It may be a Git LFS pointer, "
                "an error page or the older GGML format. Download the GGUF file itself."
            )
        self._position = len(MAGIC)
        self._read_version()
        _tensors, keys = self._numbers("Q", 2)
        if keys > _MOST_KEYS:
            raise self._damaged(f"it claims {keys:,} metadata keys")
        metadata = {}
        for _ in range(keys):
            [key] = self._strings(1)
            metadata[key] = self._value()
        return metadata

    def _read_version(self) -> None:
        written = self._read(4)
        version = int.from_bytes(written, "little")
        # Only the version tells a big-endian file: its low bytes come last.
        if written.startswith(b"\0\0"):
            version, self._byte_order = int.from_bytes(written, "big"), ">"
        if version not in (2, 3):
            raise ValueError(
                f"{self._path} says that it is GGUF version {version}, and only versions 2 and 3 "
                "can be read. Pass the model's Hub name or tokenizer.json."
            )

    def _value(self) -> Any:
        [value_type] = self._numbers("I", 1)
        if value_type != _ARRAY:
            return self._values(value_type, 1)[0]
        [item_type], [length] = self._numbers("I", 1), self._numbers("Q", 1)
        self._items += length
        if self._items > _MOST_ITEMS:
            raise self._damaged(f"it claims a list of {length:,} items")
        return self._values(item_type, length)

    def _values(self, value_type: int, length: int) -> list[Any]:
        if value_type == _STRING:
            return self._strings(length)
        if value_type == _ARRAY:
            raise ValueError(
                f"{self._path} has a list of lists in its metadata, which llama.cpp does not read "
                "either. Pass the model's Hub name or tokenizer.json."
            )
        if value_type not in _NUMBERS:
            raise self._damaged(f"it has a value of unknown type {value_type}")
        return self._numbers(_NUMBERS[value_type], length)

    def _numbers(self, code: str, length: int) -> list[Any]:
        layout = struct.Struct(f"{self._byte_order}{length}{code}")
        return list(layout.unpack(self._read(layout.size)))

    def _strings(self, length: int) -> list[str]:
        read, unpack_size = self._read, struct.Struct(f"{self._byte_order}Q").unpack
        return [
            read(*unpack_size(read(8))).decode(errors="backslashreplace") for _ in range(length)
        ]

    def _read(self, size: int) -> bytes:
        self._position += size
        if self._position <= self._end:
            return self._file.read(size)
        if self._position > _MOST_BYTES:
            raise self._damaged(f"it claims {self._position:,} bytes of metadata")
        raise ValueError(
            f"{self._path} is cut short: it ends after {self._size:,} bytes, inside its GGUF "
            "metadata. Download it again."
        )

    def _damaged(self, reason: str) -> ValueError:
        return ValueError(f"{self._path} is a damaged GGUF file: {reason}. Download it again.")
