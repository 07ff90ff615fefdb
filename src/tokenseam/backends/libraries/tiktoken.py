"""The engine for `tiktoken`."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Any

import regex

from tokenseam._base.wording import character_name
from tokenseam.backends import tokens
from tokenseam.backends.engine import Engine
from tokenseam.backends.rules import Merge, MergeRules, Symbol, Word, cutter_at
from tokenseam.backends.settings import ModelSettings, ids_by_role


def private_parts(encoding: Any) -> dict[str, Any]:
    """Return the arguments that an encoding was made with. It has no public way to them."""
    names = ("pat_str", "mergeable_ranks", "special_tokens")
    return {name: getattr(encoding, f"_{name}") for name in names}


def _rebuild(encoding_class: Any, name: str, parts: dict[str, Any]) -> Engine:
    return TiktokenEngine(encoding_class(name, **parts))


class TiktokenEngine(Engine):
    """tiktoken has no vocabulary strings, so pieces are written as GPT-2 writes them."""

    library = "tiktoken"
    model_kind = "BPE"
    is_byte_level = True

    def __init__(self, encoding: Any) -> None:
        self.tokenizer = encoding
        self.parts = private_parts(encoding)
        self._control_ids = set(self.parts["special_tokens"].values())

    def __reduce__(self) -> tuple[object, ...]:
        # A well-known encoding pickles as its name, which every worker would have to download.
        return _rebuild, (type(self.tokenizer), self.tokenizer.name, self.parts)

    def read_settings(self) -> ModelSettings:
        end_id = self.parts["special_tokens"].get("<|endoftext|>")
        return ModelSettings(self.tokenizer.name, ids_by_role(eos=end_id))

    def encode(
        self, texts: list[str], add_special_tokens: bool, split: bool
    ) -> list[tokens.Encoded]:
        ends = (self.before, self.after) if add_special_tokens else ((), ())
        return [tokens.Encoded.bare(ids).with_template(*ends) for ids in self._call(texts, split)]

    def encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> tokens.Batch:
        # tiktoken's encode_batch makes a task of each text, which costs more than encoding a line.
        size = len(texts) // (os.cpu_count() or 1) + 1
        shares = [texts[start : start + size] for start in range(0, len(texts), size)]
        with ThreadPoolExecutor(len(shares) or 1) as pool:
            each = chain.from_iterable(pool.map(self._call, shares, repeat(split)))
            batch = tokens.Batch.of(each)
        return batch.with_template(self.before, self.after) if add_special_tokens else batch

    def added_ids(self) -> Collection[int]:
        return self._control_ids

    def id_of(self, piece: str) -> int | None:
        found: int | None = self.parts["special_tokens"].get(piece)
        return found

    def all_ids(self) -> Sequence[int]:
        return sorted({*self.parts["mergeable_ranks"].values(), *self._control_ids})

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode(list(ids)))

    @cached_property
    def rules(self) -> MergeRules:
        """Any two neighbours merge if together they spell a token, and its id is the rank."""
        ranks, pattern = self.parts["mergeable_ranks"], regex.compile(self.parts["pat_str"])
        specials = {
            piece: Symbol(token_id, piece.encode())
            for piece, token_id in self.parts["special_tokens"].items()
        }
        cut = cutter_at(specials)

        def words(text: str, split: bool) -> Iterator[Word]:
            for part in [Word(text)] if split else cut(text):
                if part.added:
                    yield part
                else:
                    found = (one[0].encode() for one in pattern.finditer(part.text))
                    yield from map(Word, map(tokens.piece_of, found))

        def id_of(piece: str) -> Any:
            return ranks.get(tokens.bytes_of(piece))

        def merge(left: Symbol, right: Symbol) -> Merge | None:
            rank = ranks.get(left.bytes + right.bytes)
            return None if rank is None else Merge(rank, rank)

        notation = tokens.Notation(is_byte_level=True)
        return MergeRules(words, notation, id_of, None, merge, ignores_merges=True)

    def written_rules(self) -> dict[str, object]:
        return {"the pattern": self.parts["pat_str"]}

    def identity(self) -> bytes:
        ranks = {spelled.hex(): rank for spelled, rank in self.parts["mergeable_ranks"].items()}
        return json.dumps(self.parts | {"mergeable_ranks": ranks}, sort_keys=True).encode()

    def _call(self, texts: list[str], split: bool) -> list[list[int]]:
        allowed = set() if split else "all"
        encode = partial(self.tokenizer.encode, allowed_special=allowed, disallowed_special=())
        try:
            return list(map(encode, texts))
        except BaseException as error:
            # Rust's panic is no Exception, and no module has its class.
            if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
                raise ValueError(self._explain_failure(texts, error)) from error
            raise

    def _explain_failure(self, texts: list[str], error: BaseException) -> str:
        ranks = self.parts["mergeable_ranks"]
        for char in sorted(set().union(*texts)):
            for byte in char.encode(errors="replace"):
                if bytes([byte]) not in ranks:
                    return (
                        f"it has no token for the byte 0x{byte:02X} of {character_name(char)}. "
                        "Give the encoding a rank for each of the 256 bytes."
                    )
        return f"tiktoken fails ({error}). Shorten its longest run of whitespace or letters."

    def look_up(self, token_id: int) -> tokens.TokenInfo | None:
        try:
            spelled = self.tokenizer.decode_single_token_bytes(token_id)
        except (KeyError, OverflowError):
            return None
        if token_id in self._control_ids:
            return tokens.TokenInfo(spelled.decode(), spelled, "special", is_added=True)
        return tokens.ordinary_entry(tokens.piece_of(spelled), spelled)
