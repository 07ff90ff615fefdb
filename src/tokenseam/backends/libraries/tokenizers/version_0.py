"""The adapter for version 0.x of the `tokenizers` library."""

import json
import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain, groupby
from typing import Any

import numpy as np
from tokenizers import Tokenizer, models

from tokenseam._base.arrays import Ints, as_ints, distinct
from tokenseam.backends.base import Backend, Limit, Role, ids_by_role
from tokenseam.backends.libraries.tokenizers.base import MODEL_SETTINGS, PipelineBackend
from tokenseam.backends.libraries.tokenizers.pipeline import Pipeline
from tokenseam.backends.libraries.tokenizers.unknown import UnknownFinder
from tokenseam.backends.tokens import Batch, Encoded, Entry, split_template

_RANDOM_SETTINGS = ("dropout", "alpha")
_SAMPLED_PIECES = 32


class _Encoders(threading.local):
    """Each thread has its own, since a tokenizer cannot be given a model while it encodes."""

    def __init__(self) -> None:
        self.by_split: dict[bool, Any] = {}


class TokenizersBackend(PipelineBackend):
    """Encodes with private tokenizers that share the user's components but not its settings.

    Nothing cheap tells one model from another: `tokenizer.model` is a new Python object each time,
    and serializing it takes longer than most views. So `is_current` compares a sample, and each
    call encodes with the model that the user's tokenizer has by then.
    """

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(Pipeline(tokenizer))
        self._source = tokenizer
        self._state = self._read_state()
        self._encoders = _Encoders()
        self._unknown = UnknownFinder(self.pipeline)
        self._piece_of = cache(self._model.id_to_token)
        self.special_ids = self._read_special_ids()
        self.limit = self._read_limit()
        self._post_processor = tokenizer.post_processor
        self._template_pieces = {
            token_id: piece
            for sample in map(self._template_sample, (1, 2))
            for token_id, piece, is_added in zip(
                sample.ids, sample.tokens, sample.special_tokens_mask, strict=True
            )
            if is_added
        }
        self._corrected_ids = {
            own_id: token_id
            for token_id, added in self._added.items()
            if (own_id := self._encoder(False).token_to_id(added.content)) != token_id
        }

    def all_ids(self) -> Sequence[int]:
        # A Unigram model may list a piece twice, and `get_vocab` then has only one of its ids.
        if self.model_kind == "Unigram":
            listed = range(self._source.get_vocab_size(with_added_tokens=False))
            added = self._source.get_added_tokens_decoder()
            return sorted({*listed, *added, *self._template_pieces})
        return sorted({*self._source.get_vocab().values(), *self._template_pieces})

    def _encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> Batch:
        encodings = self._call(texts, add_special_tokens, split, with_offsets=False)
        ids, lengths = Batch.of(encoding.ids for encoding in encodings)
        return Batch(self._corrected(ids), lengths)

    def _encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> list[Encoded]:
        # Offsets take a third longer and are seldom needed, so one text is encoded again for them.
        # That would be slow for many texts, and wrong if two calls can give different tokens.
        with_offsets = len(texts) > 1 or self.randomness() is not None
        encodings = self._call(texts, add_special_tokens, split, with_offsets)
        each = [
            self._read(text, encoding, add_special_tokens, split, with_offsets)
            for text, encoding in zip(texts, encodings, strict=True)
        ]
        self._refuse_other_pieces(np.concatenate([as_ints([]), *(one.ids for one in each)]))
        return each

    def _refuse_other_pieces(self, ids: Ints) -> None:
        """Catch a replaced model that differs only in pieces which are not in the sample."""
        used = distinct(ids)[0]
        if list(map(self._source.model.id_to_token, used)) != list(map(self._piece_of, used)):
            raise ValueError(
                f"The model of {self.name} was replaced by one with other tokens. Make a new "
                "visualizer."
            )

    def template(self, texts: int) -> list[list[int]]:
        sample = self._template_sample(texts)
        if [number for number in sample.sequence_ids if number is not None] != [0, 1][:texts]:
            raise self._repeats_or_reorders()
        return split_template(sample.ids, [not mask for mask in sample.special_tokens_mask])

    def template_ends(self) -> tuple[list[int], list[int]]:
        # Unlike `template`, this also reads a template that repeats its text.
        sample = self._template_sample(1)
        around = split_template(sample.ids, [not mask for mask in sample.special_tokens_mask])
        return around[0], around[-1]

    def decode(self, ids: Sequence[int]) -> str | None:
        if self._source.decoder is None:
            return None
        return str(self._source.decode(list(ids), skip_special_tokens=False))

    def implies_space(self, before: Entry, after: Entry) -> bool:
        if self.keeps_spaces or (decoder := self._source.decoder) is None:
            return super().implies_space(before, after)
        return " " in decoder.decode([before.piece, after.piece]).strip()

    def written_rules(self) -> dict[str, object]:
        return super().written_rules() | {
            "the normalizer": _settings(self.pipeline.normalizer),
            "the pre-tokenizer": _settings(self.pipeline.pre_tokenizer),
            "the type ids of a pair": [
                key for key, _ in groupby(self._template_sample(2).type_ids)
            ],
        }

    def _template_sample(self, texts: int) -> Any:
        """Run the post-processor on texts of one token, which the real model may not have."""
        sampler = Tokenizer(models.WordLevel({"a": 0}, "a"))
        sampler.post_processor = self._post_processor
        return sampler.encode("a", "a" if texts == 2 else None)

    def _corrected(self, ids: Ints) -> Ints:
        """Give added tokens the user's ids; ours differ if the model was retrained under them."""
        corrected = ids.copy() if self._corrected_ids else ids
        for own_id, token_id in self._corrected_ids.items():
            corrected[ids == own_id] = token_id
        return corrected

    def id_of(self, piece: str) -> int | None:
        found: int | None = self._source.token_to_id(piece)
        return found

    def randomness(self) -> str | None:
        settings = [name for name in _RANDOM_SETTINGS if getattr(self._model, name, None)]
        return f"model.{settings[0]}" if settings else None

    def definition(self) -> bytes:
        return self._serialize(self._encoder(split_special_tokens=False))

    def _serialize(self, tokenizer: Any) -> bytes:
        if self._corrected_ids:
            raise TypeError(f"{self.name} cannot be serialized (its added tokens would change ids)")
        try:
            return str(tokenizer.to_str()).encode()
        except Exception as error:  # The library raises a bare Exception.
            raise TypeError(f"{self.name} cannot be serialized ({error})") from error

    def recipe(self) -> Callable[[], object]:
        decoder = self._source.decoder
        # A decoder that is written in Python cannot be pickled, and decides no id.
        decoder = decoder if isinstance(_settings(decoder), bytes) else None
        return partial(_rebuild, self.definition(), self.splits_special_tokens(), decoder)

    def pickled(self, source: object) -> Callable[[], object]:
        if source is self._source:
            return partial(_rebuild, self._serialize(source), self.splits_special_tokens())
        return super().pickled(source)

    def _call(
        self,
        texts: list[str],
        add_special_tokens: bool,
        split_special_tokens: bool,
        with_offsets: bool,
    ) -> Any:
        encoder = self._encoder(split_special_tokens)
        encode_batch = encoder.encode_batch if with_offsets else encoder.encode_batch_fast
        try:
            return encode_batch(texts, add_special_tokens=add_special_tokens)
        except Exception as error:  # The library raises a bare Exception.
            raise ValueError(f"{self.name} cannot encode this text: {error}") from error

    def _read(
        self, text: str, encoding: Any, add_special_tokens: bool, split: bool, has_offsets: bool
    ) -> Encoded:
        ids = self._corrected(as_ints(encoding.ids))
        if add_special_tokens and self._template_pieces:
            from_template = np.frombuffer(bytearray(encoding.special_tokens_mask), bool)
        else:
            from_template = np.zeros(len(ids), bool)

        def with_offsets() -> Any:
            return (
                encoding if has_offsets else self._call([text], add_special_tokens, split, True)[0]
            )

        def offsets() -> Ints:
            flat = np.fromiter(chain.from_iterable(with_offsets().offsets), np.int64, 2 * len(ids))
            return flat.reshape(-1, 2)

        if self.pipeline.unknown_id is None:
            return Encoded(ids, from_template, offsets)
        unknown = np.flatnonzero((ids == self.pipeline.unknown_id) & ~from_template).tolist()
        lost = [] if has_offsets else self._unknown.by_characters(text, ids[~from_template], split)
        if len(lost) != len(unknown):
            lost = self._unknown.by_offsets(text, with_offsets(), unknown, split)
        return Encoded(ids, from_template, offsets, dict(zip(unknown, lost, strict=False)))

    def is_current(self) -> bool:
        return self._state == self._read_state()

    def _encoder(self, split_special_tokens: bool) -> Any:
        """Return a tokenizer of our own, with no truncation or padding."""
        encoders = self._encoders.by_split
        if split_special_tokens not in encoders:
            encoders[split_special_tokens] = self.pipeline.around(self._model, split_special_tokens)
            encoders[split_special_tokens].post_processor = self._post_processor
        encoders[split_special_tokens].model = self._source.model
        return encoders[split_special_tokens]

    def splits_special_tokens(self) -> bool:
        return bool(self._source.encode_special_tokens)

    def _read_limit(self) -> Limit | None:
        truncation = self._source.truncation
        if not truncation:
            return None
        is_usual = truncation["strategy"] == "longest_first"
        stride = truncation["stride"] or None
        return Limit(truncation["max_length"], truncation["direction"], is_usual, stride=stride)

    def _read_special_ids(self) -> dict[Role, int]:
        padding = self._source.padding or {}
        return ids_by_role(pad=padding.get("pad_id"), unk=self.pipeline.unknown_id)

    def _read_state(self) -> tuple[object, ...]:
        """Summarise, cheaply, what changes when the user edits or retrains the tokenizer."""
        source, model = self._source, self._source.model
        return (
            type(model),
            [getattr(model, name, None) for name in (*MODEL_SETTINGS, *_RANDOM_SETTINGS)],
            _sample(model, source.get_vocab_size(with_added_tokens=False)),
            {key: token.__getstate__() for key, token in source.get_added_tokens_decoder().items()},
            [_settings(part) for part in (source.normalizer, source.pre_tokenizer)],
            _settings(source.post_processor),
            self._read_limit(),
            self._read_special_ids(),
        )


def adapt_wrapper(wrapper: Any) -> Backend:
    """Adapt a class such as `ByteLevelBPETokenizer`."""
    return TokenizersBackend(wrapper._tokenizer)


def adapt_definition(definition: bytes) -> Backend:
    return TokenizersBackend(_rebuild(definition, split_special_tokens=False))


def _rebuild(definition: bytes, split_special_tokens: bool, decoder: Any = None) -> Any:
    tokenizer = Tokenizer.from_buffer(definition)
    if decoder is not None:
        tokenizer.decoder = decoder
    if isinstance(tokenizer.model, models.Unigram):
        # The library reads a score's last digit inexactly, and that can turn a tie the other way.
        saved = json.loads(definition)["model"]
        scores = list(map(tuple, saved["vocab"]))
        tokenizer.model = models.Unigram(scores, saved["unk_id"], saved["byte_fallback"])
    tokenizer.encode_special_tokens = split_special_tokens  # The JSON does not hold it.
    return tokenizer


def _sample(model: Any, size: int) -> tuple[object, ...]:
    """Return the model's size, some of its pieces, and how it cuts them when they are joined."""
    ids = range(size - 1, -1, -(size // _SAMPLED_PIECES + 1))
    pieces = list(filter(None, map(model.id_to_token, ids)))
    if any(getattr(model, name, None) for name in _RANDOM_SETTINGS):
        return size, pieces
    try:
        return size, pieces, [token.id for token in model.tokenize("".join(pieces))]
    except Exception:  # The library raises a bare Exception if it lacks its unknown token.
        return size, pieces


def _settings(component: Any) -> object:
    try:
        return None if component is None else component.__getstate__()
    except Exception:  # Components written in Python cannot be serialized.
        return type(component)
