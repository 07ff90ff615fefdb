"""The engine for version 0.x of the `tokenizers` library."""

import json
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, compress
from typing import Any

import numpy as np
from tokenizers import Tokenizer, models
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from tokenseam._base.arrays import Ints, any_between, as_ints, distinct, owners_of
from tokenseam._base.characters import CharacterTest, code_points, text_of
from tokenseam.backends.engine import Engine, Slot
from tokenseam.backends.libraries.tokenizers.engine import MODEL_SETTINGS, Pipeline, PipelineEngine
from tokenseam.backends.settings import ModelSettings
from tokenseam.backends.tokens import Batch, Encoded, TokenInfo

_RANDOM_SETTINGS = ("dropout", "alpha")
_SAMPLED_PIECES = 32
# How many characters on each side of an unknown token are taken to bear on it.
_CONTEXT = 48


class _Encoders(threading.local):
    """Each thread has its own, since a tokenizer cannot be given a model while it encodes."""

    def __init__(self) -> None:
        self.by_split: dict[bool, Any] = {}


class TokenizersEngine(PipelineEngine):
    """Encodes with private tokenizers that share the user's components but not its settings.

    Nothing cheap tells one model from another: `tokenizer.model` is a new Python object each time,
    and serializing it takes longer than most views. So `read_state` takes a sample, and each
    call encodes with the model that the user's tokenizer has by then.
    """

    def __init__(self, tokenizer: Any) -> None:
        super().__init__(Pipeline(tokenizer), tokenizer)
        self.tokenizer, self._model = tokenizer, self.pipeline.model
        self._encoders = _Encoders()
        self._unknown = _UnknownFinder(self.pipeline)
        self._piece_of = cache(self._model.id_to_token)
        self._post_processor = tokenizer.post_processor
        for sample in map(self._template_sample, (1, 2)):
            pieces = zip(sample.ids, sample.tokens, strict=True)
            self._template_pieces.update(compress(pieces, sample.special_tokens_mask))
        self._corrected_ids = {
            own_id: token_id
            for token_id, added in self._added.items()
            if (own_id := self._encoder(False).token_to_id(added.content)) != token_id
        }

    def encode_ids(self, texts: list[str], add_special_tokens: bool, split: bool) -> Batch:
        encodings = self._call(texts, add_special_tokens, split, offsets=False)
        ids, lengths = Batch.of(encoding.ids for encoding in encodings)
        return Batch(self._corrected(ids), lengths)

    def encode(self, texts: list[str], add_special_tokens: bool, split: bool) -> list[Encoded]:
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
        if list(map(self.tokenizer.model.id_to_token, used)) != list(map(self._piece_of, used)):
            raise ValueError(
                "its model was replaced by one with other tokens. Make a new visualizer."
            )

    def layout(self, texts: int) -> list[Slot]:
        sample = self._template_sample(texts)
        # A template that repeats a text numbers only one copy of it.
        names = ["AB"[number or 0] for number in sample.sequence_ids]
        places = zip(sample.ids, sample.special_tokens_mask, names, sample.type_ids, strict=True)
        return [Slot(one if is_added else name, kind) for one, is_added, name, kind in places]

    def decode(self, ids: Sequence[int]) -> str | None:
        if self.tokenizer.decoder is None:
            return None
        return str(self.tokenizer.decode(list(ids), skip_special_tokens=False))

    def ends_word(self, before: TokenInfo, after: TokenInfo) -> bool:
        if (decoder := self.tokenizer.decoder) is None:
            return super().ends_word(before, after)
        return " " in decoder.decode([before.piece, after.piece]).strip()

    def written_rules(self) -> dict[str, object]:
        return super().written_rules() | {
            "the normalizer": _settings(self.pipeline.normalizer),
            "the pre-tokenizer": _settings(self.pipeline.pre_tokenizer),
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

    def randomness(self) -> str | None:
        settings = [name for name in _RANDOM_SETTINGS if getattr(self._model, name, None)]
        return f"model.{settings[0]}" if settings else None

    def model_identity(self) -> object | None:
        parts = (self.pipeline.normalizer, self.pipeline.pre_tokenizer, self._model)
        states = tuple(map(_settings, parts))
        return None if any(isinstance(state, type) for state in states) else states

    def identity(self) -> bytes | None:
        try:
            return None if self._corrected_ids else str(self._encoder(False).to_str()).encode()
        except Exception:  # The library raises a bare Exception for a step written in Python.
            return None

    def __reduce__(self) -> tuple[object, ...]:
        if (saved := self.identity()) is None:
            raise TypeError("a step is written in Python, or its added tokens would change ids")
        source = self.tokenizer
        # A decoder that is written in Python cannot be pickled, and decides no id.
        decoder = source.decoder if isinstance(_settings(source.decoder), bytes) else None
        rest = decoder, source.encode_special_tokens, source.truncation, source.padding
        return _rebuild, (saved, *rest), {"library": self.library}

    def _call(self, texts: list[str], add_special_tokens: bool, split: bool, offsets: bool) -> Any:
        encoder = self._encoder(split)
        encode_batch = encoder.encode_batch if offsets else encoder.encode_batch_fast
        try:
            return encode_batch(texts, add_special_tokens=add_special_tokens)
        except Exception as error:  # The library raises a bare Exception.
            raise ValueError(str(error)) from error

    def _read(
        self, text: str, encoding: Any, add_special_tokens: bool, split: bool, has_offsets: bool
    ) -> Encoded:
        ids = self._corrected(as_ints(encoding.ids))
        if add_special_tokens and self._template_pieces:
            from_template = np.frombuffer(bytearray(encoding.special_tokens_mask), bool)
        else:
            from_template = np.zeros(len(ids), bool)

        def offsets() -> Ints:
            full = (
                encoding if has_offsets else self._call([text], add_special_tokens, split, True)[0]
            )
            flat = np.fromiter(chain.from_iterable(full.offsets), np.int64, 2 * len(ids))
            return flat.reshape(-1, 2)

        if not (unknown := self._unknown_places(ids, from_template)):
            return Encoded(ids, from_template, offsets)
        if has_offsets and self.model_kind == "Unigram":
            pieces = encoding.tokens  # Unigram reports the text in place of the piece.
            lost: list[str | None] = [self.pipeline.as_text(pieces[index]) for index in unknown]
        else:
            lost = self._unknown(text, ids[~from_template], split)
        return Encoded(ids, from_template, offsets, self._by_place(unknown, lost))

    def _encoder(self, split: bool) -> Any:
        """Return a tokenizer of our own, with no truncation or padding."""
        encoders = self._encoders.by_split
        if split not in encoders:
            encoders[split] = self.pipeline.around(self._model, split)
            encoders[split].post_processor = self._post_processor
        encoders[split].model = self.tokenizer.model
        return encoders[split]

    def read_settings(self) -> ModelSettings:
        saved = self._saved_settings(self.tokenizer.truncation, self.tokenizer.padding)
        return replace(saved, splits_special_tokens=bool(self.tokenizer.encode_special_tokens))

    def read_state(self) -> object:
        source, model = self.tokenizer, self.tokenizer.model
        return (
            type(model),
            [getattr(model, name, None) for name in (*MODEL_SETTINGS, *_RANDOM_SETTINGS)],
            _sample(model, source.get_vocab_size(with_added_tokens=False)),
            {key: token.__getstate__() for key, token in source.get_added_tokens_decoder().items()},
            [_settings(part) for part in (source.normalizer, source.pre_tokenizer)],
            _settings(source.post_processor),
        )


def _rebuild(saved: bytes, decoder: Any, splits: bool, truncation: Any, padding: Any) -> Engine:
    tokenizer = Tokenizer.from_buffer(saved)
    if decoder is not None:
        tokenizer.decoder = decoder
    if isinstance(tokenizer.model, models.Unigram):
        # The library reads a score's last digit inexactly, and that can turn a tie the other way.
        model = json.loads(saved)["model"]
        scores = list(map(tuple, model["vocab"]))
        tokenizer.model = models.Unigram(scores, model["unk_id"], model["byte_fallback"])
    tokenizer.encode_special_tokens = splits  # The JSON does not hold it.
    set_lengths(tokenizer, truncation, padding)
    return TokenizersEngine(tokenizer)


def set_lengths(tokenizer: Any, truncation: Any, padding: Any) -> None:
    if truncation:
        tokenizer.enable_truncation(**truncation)
    if padding:
        tokenizer.enable_padding(**padding)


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


class _UnknownFinder:
    """Finds the normalized text that unknown tokens replaced.

    Offsets cannot tell: they leave out an accent that was composed, and a rule such as `Strip`
    makes something else of an excerpt. So the model is asked about the very words that it got. That
    is slow, so it is first asked about the words near the unknown tokens, which may hold them all.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._is_lacking = CharacterTest(self._lacks)
        self._ends_word = CharacterTest(lambda char: len(pipeline.words(f"a{char}a")) > 1)
        # BERT's steps never look beyond a word.
        is_bert = isinstance(pipeline.normalizer, BertNormalizer) and isinstance(
            pipeline.pre_tokenizer, BertPreTokenizer
        )
        self._context = 0 if is_bert else _CONTEXT

    def __call__(self, text: str, ids: Ints, split: bool) -> list[str | None]:
        """Return a text for each unknown token of `ids`, or none if they cannot all be found."""
        unknown_tokens = np.count_nonzero(ids == self._pipeline.unknown_id)
        # An excerpt may cut an added token, whose parts would then pass for unknown words.
        excerpt = text if self._may_hold_added_token(text, ids) else self._suspect_words(text)
        for sample in dict.fromkeys([excerpt, text]):
            if len(found := self._pipeline.unknown_stretches(sample, split)) == unknown_tokens:
                return found
        return []

    def _may_hold_added_token(self, text: str, ids: Ints) -> bool:
        others = dict(self._pipeline.added)
        # The id of an unknown token does not tell whether it was typed.
        if unknown := others.pop(self._pipeline.unknown_id, None):
            read = self._pipeline.run_normalizer if unknown.normalized else str
            if read(unknown.content) in read(text):
                return True
        return not others.keys().isdisjoint(ids.tolist())

    def _lacks(self, char: str) -> bool:
        # A vocabulary may have a letter only for the start of a word, or only for the rest.
        return any(map(self._pipeline.lost_in, self._pipeline.words(2 * char)))

    def _suspect_words(self, text: str) -> str:
        """Keep the words near characters that the vocabulary lacks, and those that are too long."""
        codes = code_points(text)
        is_suspect, gaps = self._is_lacking(codes), np.flatnonzero(self._ends_word(codes))
        if longest := self._pipeline.settings.get("max_input_chars_per_word"):
            bounds = np.concatenate([[-1], gaps, [len(codes)]])
            is_suspect[bounds[:-1][np.diff(bounds) > longest + 1] + 1] = True
        edges = np.concatenate([[0], gaps, [len(codes)]])
        starts, ends = edges[:-1] - self._context, edges[1:] + self._context
        is_near = any_between(is_suspect, starts.clip(min=0), ends.clip(max=len(codes)))
        return text_of(codes[is_near.take(owners_of(edges))])
