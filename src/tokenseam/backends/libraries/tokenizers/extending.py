"""The calls into the tokenizers library that cut words with a BPE, and give it more tokens."""

import copy
import itertools
import os
from collections.abc import Iterable, Sequence
from typing import Any

import regex
from tokenizers import Tokenizer, models

from tokenseam.backends.base import Backend
from tokenseam.backends.files.tokenizer_json import FILENAME
from tokenseam.backends.files.transformers_folder import load_auto_tokenizer
from tokenseam.backends.libraries.tokenizers.version_0 import TokenizersEngine, set_lengths
from tokenseam.backends.libraries.transformers import import_transformers
from tokenseam.backends.load import load_backend
from tokenseam.backends.tokens import Batch

# A new token: the two tokens that a merge joins, or one character that the vocabulary lacks.
NewToken = tuple[str, ...]

# As sentencepiece trains: no token spans two words, joins letters to signs, or holds a digit.
_WORD = regex.compile(r"[▁ ]?(?:[\p{L}\p{M}\p{Join_Control}]+|[^▁\s\p{L}\p{M}\p{N}]+)|[^\s▁]")
# The decoder would read such a token as one byte.
_BYTE_PIECE = regex.compile(r"<0x\+?[0-9A-Fa-f]{1,2}>")


class ExtensibleBpe:
    """A BPE that runs on tokenizers, which is never changed.

    Attributes:
        ids: The id of each token. Added tokens are among them, since those that follow the model's
            own would get other ids on loading once it has grown.
        added: The added and special tokens, which are found before any merge.
    """

    def __init__(self, backend: Backend) -> None:
        backend.require_text("extend_bpe")
        if (kind := backend.engine.model_kind) != "BPE":
            raise ValueError(
                f"{backend.name} is a {kind} model, and only a BPE has merges to go on from. Use "
                "the tokenizer's add_tokens, or train a new one."
            )
        if not isinstance(backend.engine, TokenizersEngine):
            raise ValueError(
                f"{backend.name} runs on {backend.engine.library}, with no list of merges. Pass "
                "the model's tokenizer.json, or its fast transformers tokenizer."
            )
        self._pipeline = backend.engine.pipeline
        if backend.engine.marks_words:
            raise ValueError(
                f"{backend.name} marks where words end or go on, so its tokens cannot be joined as "
                "they are spelled. Use the tokenizer's add_tokens, or train a new one."
            )
        self._backend, self._model = backend, self._pipeline.saved_model()
        self.added = {token.content: token_id for token_id, token in self._pipeline.added.items()}
        self.ids: dict[str, int] = self._model["vocab"] | self.added

    def words_in(self, text: str) -> list[str]:
        """Return the words that no token may span, spelled as the model gets them."""
        words = self._pipeline.words(text)
        return words if self._backend.engine.is_byte_level else _WORD.findall("\n".join(words))

    def cut(self, words: list[str]) -> tuple[Batch, dict[int, str]]:
        """Cut words with the old merges, and spell each id. A missing character gets a new one."""
        new: list[NewToken] = [(one,) for one in sorted(set("".join(words)) - self.ids.keys())]
        is_usable = not new and not self._model["dropout"]
        model = self._pipeline.model if is_usable else self._with(new, dropout=None)
        encodings = Tokenizer(model).encode_batch_fast(words, add_special_tokens=False)
        pieces = {token_id: piece for piece, token_id in self._ids_with(new).items()}
        return Batch.of(encoding.ids for encoding in encodings), pieces

    def choose(self, learned: Iterable[NewToken], most: int) -> tuple[list[NewToken], int]:
        """Return the first `most` new tokens that can be reached, and how many there are."""
        known, usable = set(self.ids), []
        for parts in learned:
            piece = "".join(parts)
            is_reserved = piece in self.added or _BYTE_PIECE.fullmatch(piece)
            if not is_reserved and (len(parts) == 1 or known.issuperset(parts)):
                known.add(piece)
                usable.append(parts)
        # A merge may spell an old token, which needs no id but may set off the old merges again.
        model = self._with(usable, dropout=None, ignore_merges=False)
        chosen, added = [], 0
        for parts in usable:
            if added < most and len(model.tokenize(piece := "".join(parts))) == 1:
                chosen.append(parts)
                added += piece not in self.ids
        return chosen, added

    def extended(self, new: Sequence[NewToken], given: Any) -> Any:
        """Return a copy with the new tokens: of `given` if that is of transformers."""
        given = getattr(given, "tokenizer", given)  # A pipeline or a processor holds one.
        old = self._backend.engine.tokenizer
        # Copying the whole would write and parse the old model, only to replace it.
        tokenizer = self._pipeline.around(self._with(new), self._backend.splits(None))
        for step in ("normalizer", "pre_tokenizer", "post_processor", "decoder"):
            if (own := getattr(old, step)) is not None:
                setattr(tokenizer, step, copy.deepcopy(own))
        set_lengths(tokenizer, old.truncation, old.padding)
        if not hasattr(given, "backend_tokenizer"):
            return tokenizer
        result = copy.deepcopy(given, {id(given.backend_tokenizer): tokenizer})
        result.backend_tokenizer.model = tokenizer.model  # A class may copy itself in its own way.
        result.vocab_file = None  # Saving would copy the old sentencepiece model along.
        return result

    def _ids_with(self, new: Sequence[NewToken]) -> dict[str, int]:
        pieces = dict.fromkeys(piece for piece in map("".join, new) if piece not in self.ids)
        return self.ids | dict(zip(pieces, itertools.count(self._backend.engine.vocab_size)))

    def _with(self, new: Sequence[NewToken], **changes: Any) -> Any:
        merges = [*map(tuple, self._model["merges"]), *(parts for parts in new if len(parts) == 2)]
        settings = {**self._pipeline.settings, "dropout": self._model["dropout"], **changes}
        given = {name: value for name, value in settings.items() if value is not None}
        return models.BPE(self._ids_with(new), merges, **given)


def load_savable(name: str) -> Any:
    """Load a name or a path as a transformers tokenizer, which can write a model's folder."""
    backend, transformers = load_backend(name), import_transformers("Writing a model's folder")
    if backend.settings.has_model_settings and not backend.settings.is_converted:
        origin = os.path.expanduser(name).removesuffix(FILENAME)  # noqa: PTH111
        savable, own = load_auto_tokenizer(origin or "."), backend.engine.tokenizer
        # A class writes its own rules over the file's: GPT2Tokenizer would join SmolLM2's digits.
        if isinstance(own, Tokenizer) and savable.is_fast:
            for step in ("normalizer", "pre_tokenizer", "decoder"):
                setattr(savable.backend_tokenizer, step, getattr(own, step))
        return savable
    ExtensibleBpe(backend)  # It refuses one that does not run on tokenizers.
    chats, roles = backend.settings.chat_format, backend.settings.special_ids
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend.engine.tokenizer,
        chat_template=(dict(chats.sources) or None) if chats else None,
        **{f"{role}_token": backend.entry(token_id).piece for role, token_id in roles.items()},
    )
