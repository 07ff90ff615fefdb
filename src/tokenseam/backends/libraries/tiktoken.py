"""The adapter for `tiktoken`."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
import regex

from tokenseam._base.arrays import as_ints
from tokenseam._base.wording import character_name
from tokenseam.backends.base import Backend, ids_by_role
from tokenseam.backends.rules import Merge, MergeRules, Symbol, Word, any_of
from tokenseam.backends.tokens import Batch, Encoded, Entry, ordinary_entry, piece_of


class TiktokenBackend(Backend):
    """tiktoken has no vocabulary strings, so pieces are written as GPT-2 writes them."""

    library = "tiktoken"
    model_kind = "BPE"
    is_byte_level = True

    def __init__(self, encoding: Any) -> None:
        super().__init__()
        self._encoding = encoding
        self._control_ids = {
            encoding.encode(piece, allowed_special="all")[0]
            for piece in encoding.special_tokens_set
        }
        self.name = encoding.name
        self.vocab_size = encoding.n_vocab
        self.special_ids = ids_by_role(eos=self.parts()["special_tokens"].get("<|endoftext|>"))

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
    ) -> Encoded:
        [ids] = self._call([text], split_special_tokens)
        return Encoded(as_ints(ids), np.zeros(len(ids), bool))

    def encode_ids(
        self,
        texts: list[str],
        *,
        add_special_tokens: bool = False,
        split_special_tokens: bool | None = None,
    ) -> Batch:
        # tiktoken's encode_batch makes a task of each text, which costs more than encoding a line.
        size = len(texts) // (os.cpu_count() or 1) + 1
        shares = [texts[start : start + size] for start in range(0, len(texts), size)]
        with ThreadPoolExecutor(len(shares) or 1) as pool:
            results = pool.map(lambda share: self._call(share, split_special_tokens), shares)
            return Batch.of(list(chain.from_iterable(results)))

    def all_ids(self) -> Sequence[int]:
        return sorted({*self.parts()["mergeable_ranks"].values(), *self._control_ids})

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._encoding.decode(list(ids)))

    @cached_property
    def merge_rules(self) -> MergeRules:
        return _TiktokenRules(self)

    def written_rules(self) -> dict[str, object]:
        return {"the pattern": self.parts()["pat_str"]}

    def definition(self) -> bytes:
        parts = self.parts()
        ranks = parts["mergeable_ranks"]
        parts["mergeable_ranks"] = {spelled.hex(): rank for spelled, rank in ranks.items()}
        return json.dumps(parts, sort_keys=True).encode()

    def recipe(self) -> Callable[[], object]:
        # A well-known encoding pickles as its name, which every worker would have to download.
        encoding_class: Any = type(self._encoding)
        return partial(encoding_class, self._encoding.name, **self.parts())

    def pickled(self, source: object) -> Callable[[], object]:
        return self.recipe() if source is self._encoding else super().pickled(source)

    def parts(self) -> dict[str, Any]:
        names = ("pat_str", "mergeable_ranks", "special_tokens")
        return {name: getattr(self._encoding, f"_{name}") for name in names}

    def _call(self, texts: list[str], split_special_tokens: bool | None) -> list[list[int]]:
        if split_special_tokens is None:
            split_special_tokens = self.splits_special_tokens()
        allowed = set() if split_special_tokens else "all"
        encode = partial(self._encoding.encode, allowed_special=allowed, disallowed_special=())
        try:
            return list(map(encode, texts))
        except BaseException as error:
            # Rust's panic is no Exception, and no module has its class.
            if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
                raise ValueError(self._explain_failure(texts, error)) from error
            raise

    def _explain_failure(self, texts: list[str], error: BaseException) -> str:
        ranks = self.parts()["mergeable_ranks"]
        for char in sorted(set().union(*texts)):
            for byte in char.encode(errors="replace"):
                if bytes([byte]) not in ranks:
                    return (
                        f"{self.name} cannot encode this text: it has no token for the byte "
                        f"0x{byte:02X} of {character_name(char)}. Give the encoding a rank for "
                        "each of the 256 bytes."
                    )
        return (
            f"tiktoken cannot encode this text ({error}). Shorten its longest run of whitespace "
            "or letters."
        )

    def _look_up(self, token_id: int) -> Entry:
        try:
            spelled = self._encoding.decode_single_token_bytes(token_id)
        except (KeyError, OverflowError):
            raise self._no_such_id(token_id) from None
        if token_id in self._control_ids:
            return Entry(spelled.decode(), spelled, "special", is_added=True)
        return ordinary_entry(piece_of(spelled), spelled)


class _TiktokenRules(MergeRules):
    """Any two neighbours merge if together they spell a token, and its id is the rank."""

    def __init__(self, backend: TiktokenBackend) -> None:
        self._backend = backend
        parts = backend.parts()
        self._ranks, self._special_ids = parts["mergeable_ranks"], parts["special_tokens"]
        self._pattern = regex.compile(parts["pat_str"])
        self._special = any_of(self._special_ids)

    def words(self, text: str, split_special_tokens: bool | None) -> Iterator[Word]:
        if split_special_tokens is None:
            split_special_tokens = self._backend.splits_special_tokens()
        for place, part in enumerate([text] if split_special_tokens else self._special.split(text)):
            if place % 2:
                yield Word([], Symbol(self._special_ids[part], part.encode()), is_added=True)
                continue
            for found in self._pattern.finditer(part):
                word = found[0].encode()
                letters = [self._symbol(bytes([byte])) for byte in word]
                yield Word(list(filter(None, letters)), self._symbol(word))

    def merge(self, left: Symbol, right: Symbol) -> Merge | None:
        rank = self._ranks.get(left.bytes + right.bytes)
        return None if rank is None else Merge(rank, rank)

    def _symbol(self, spelled: bytes) -> Symbol | None:
        return Symbol(self._ranks[spelled], spelled) if spelled in self._ranks else None
