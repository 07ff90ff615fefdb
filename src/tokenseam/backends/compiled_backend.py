"""The adapter for version 1.0 of the `tokenizers` library: `Tokenizer` and `CompiledTokenizer`.

That version gives ids and nothing else. The aligner places them by what they spell.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from tokenseam.backends.base import Batch, Encoded, Entry, Limit, ids_by_role
from tokenseam.backends.compiled_batches import Joiner, ids_of
from tokenseam.backends.compiled_pipeline import CompiledPipeline
from tokenseam.backends.tokenizers_base import PipelineBackend
from tokenseam.backends.tokenizers_version import GET_VERSION_0


class CompiledBackend(PipelineBackend):
    """Encodes with a compiled tokenizer, which cannot change.

    Args:
        tokenizer: Either class. An editable one is compiled.
        split_special_tokens: Whether a typed special token is plain text unless a call says so.
    """

    pipeline: CompiledPipeline

    def __init__(self, tokenizer: Any, split_special_tokens: bool = False) -> None:
        self._editable = tokenizer if hasattr(tokenizer, "compile") else None
        self._json = _json_of(tokenizer)
        try:
            self._compiled = tokenizer if self._editable is None else tokenizer.compile()
        except ValueError as error:
            raise ValueError(
                f"tokenizers 1.0 cannot run this tokenizer ({error}). Version 0.x runs more kinds "
                f"of pipeline: {GET_VERSION_0}"
            ) from error
        self._saved = json.loads(self._json)
        super().__init__(CompiledPipeline(self._saved, self._compiled.added_tokens))
        self._splits_special_tokens = split_special_tokens
        self.limit = _read_limit(self._saved.get("truncation"))
        padding = self._saved.get("padding") or {}
        self.special_ids = ids_by_role(pad=padding.get("pad_id"), unk=self.pipeline.unknown_id)
        named = self._saved.get("role_to_token") or {}
        pieces = (named.get(role, named.get(f"{role}_token")) for role in ("bos", "eos", "pad"))
        self.special_ids |= ids_by_role(*(self.id_of(piece) if piece else None for piece in pieces))
        self._template_pieces = {
            token_id: self._compiled.id_to_token(token_id) or f"<{token_id}>"
            for texts in (1, 2)
            for step in self._template_steps(texts)
            for token_id in step.get("ids", ())
        }

    def all_ids(self) -> Sequence[int]:
        return sorted({*self._model.pieces, *self._added, *self._template_pieces})

    def template(self, texts: int) -> list[list[int]]:
        around: list[list[int]] = [[]]
        order = ""
        for step in self._template_steps(texts):
            if "seq" in step:
                around.append([])
                order += step["seq"]
            else:
                around[-1] += step["ids"]
        if order != "AB"[:texts]:
            raise self._repeats_or_reorders()
        return around

    def decode(self, ids: Sequence[int]) -> str | None:
        if self._saved.get("decoder") is None:
            return None
        return str(self._compiled.decode(list(map(int, ids)), skip_special_tokens=False))

    def implies_space(self, before: Entry, after: Entry) -> bool:
        ids = [found for one in (before, after) if (found := self.id_of(one.piece)) is not None]
        decoded = None if self.keeps_spaces or len(ids) < 2 else self.decode(ids)
        return super().implies_space(before, after) if decoded is None else " " in decoded.strip()

    def id_of(self, piece: str) -> int | None:
        found: int | None = self._compiled.token_to_id(piece)
        return found

    def splits_special_tokens(self) -> bool:
        return self._splits_special_tokens

    def written_rules(self) -> dict[str, object]:
        return super().written_rules() | {
            "the normalizer": [self._saved.get(key) for key in ("normalizer", "piece_normalizer")],
            "the pre-tokenizer": self._saved.get("pre_tokenizer"),
        }

    def definition(self) -> bytes:
        if not (self._saved.get("truncation") or self._saved.get("padding")):
            return self._json
        unlimited: Any = Tokenizer.from_str(self._json.decode())
        unlimited.truncation = unlimited.padding = None
        return _json_of(unlimited)

    def recipe(self) -> Callable[[], object]:
        return partial(CompiledBackend, self._compiled, self._splits_special_tokens)

    def is_current(self) -> bool:
        return self._editable is None or self._json == _json_of(self._editable)

    def _encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> list[Encoded]:
        before, after = map(len, self.template(1)) if add_special_tokens else (0, 0)
        each = []
        for text, encoding in zip(texts, self._call(texts, add_special_tokens, split), strict=True):
            ids = ids_of([encoding]).ids
            from_template = np.ones(len(ids), bool)
            from_template[before : len(ids) - after] = False
            unknown = np.flatnonzero((ids == self.pipeline.unknown_id) & ~from_template).tolist()
            lost = self.pipeline.unknown_stretches(text, split) if unknown else []
            pairs = zip(unknown, lost, strict=True) if len(lost) == len(unknown) else ()
            unknown_text = {index: stretch for index, stretch in pairs if stretch}
            each.append(Encoded(ids, from_template, None, unknown_text))
        return each

    def _encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> Batch:
        joined = self._joiner.encode(texts) if self._joiner and not split else None
        if joined is None:
            return ids_of(self._call(texts, add_special_tokens, split))
        return joined.with_template(*self.template(1)) if add_special_tokens else joined

    @cached_property
    def _joiner(self) -> Joiner | None:
        encode_batch = partial(self._call, add_special_tokens=False, split=False)
        return Joiner.find(encode_batch, self._added, bool(self._saved.get("normalizer")))

    def _call(self, texts: list[str], add_special_tokens: bool, split: bool) -> Any:
        try:
            return self._compiled.encode_batch(
                texts,
                add_special_tokens=add_special_tokens,
                encode_special_tokens=split,
                padding=None,
                truncation=None,
            )
        except Exception as error:  # Which type the library raises depends on the model.
            raise ValueError(f"{self.name} cannot encode this text: {error}") from error

    def _template_steps(self, texts: int) -> list[dict[str, Any]]:
        processor = self._saved.get("post_processor")
        if processor is None:
            return [{"seq": name} for name in "AB"[:texts]]
        return list(processor["single" if texts == 1 else "pair"])


def _json_of(tokenizer: Any) -> bytes:
    """A compiled tokenizer has no `to_str`, but both classes pickle as their JSON."""
    _, (saved,) = tokenizer.__reduce__()
    return bytes(saved)


def _read_limit(truncation: Mapping[str, Any] | None) -> Limit | None:
    if not truncation:
        return None
    return Limit(
        truncation["max_length"],
        "left" if truncation["direction"] == "Left" else "right",
        truncation["strategy"] == "LongestFirst",
        stride=truncation.get("stride") or None,
    )
