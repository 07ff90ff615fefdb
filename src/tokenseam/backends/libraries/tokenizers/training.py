"""The calls into the tokenizers library that train a BPE, and that run one made of given merges."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from tokenseam.backends.libraries.tokenizers import IS_VERSION_1, require_version_0

TrainedTokenizer: TypeAlias = Tokenizer


def require_training() -> None:
    require_version_0("and later cannot train")


class BpeTrainer:
    """An empty BPE and the settings to train it with.

    Without `symbols`, it is a byte-level one of GPT-2's kind. With them, it takes each text as one
    word, or else parts words at `gap`.

    Attributes:
        tokenizer: The tokenizer, which `train` fills.
    """

    def __init__(
        self,
        vocab_size: int,
        min_frequency: int,
        symbols: str = "",
        gap: str | None = None,
        special_tokens: Sequence[str] = (),
    ) -> None:
        from tokenizers import trainers

        self.tokenizer = Tokenizer(models.BPE())
        if not symbols:
            self.tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
            self.tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
            self.tokenizer.decoder = decoders.ByteLevel()
        elif gap:
            self.tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(gap)
        self._trainer = trainers.BpeTrainer(
            vocab_size=vocab_size,
            min_frequency=min_frequency,
            initial_alphabet=list(symbols or pre_tokenizers.ByteLevel.alphabet()),
            special_tokens=list(special_tokens),
            show_progress=False,
        )

    def train(self, batches: Iterable[list[str]]) -> None:
        self.tokenizer.train_from_iterator(batches, self._trainer)

    def merges(self) -> list[tuple[int, int]]:
        """Return the learned merges in order, each as the ids of its two parts."""
        learned = json.loads(self.tokenizer.to_str())["model"]
        ids = learned["vocab"]
        return [(ids[left], ids[right]) for left, right in learned["merges"]]


class MergeEncoder:
    """A BPE of given pieces and merges, which takes each text as one word."""

    def __init__(self, pieces: Sequence[str], merges: Iterable[tuple[int, int]]) -> None:
        ids = {piece: token_id for token_id, piece in enumerate(pieces)}
        pairs = [(pieces[left], pieces[right]) for left, right in merges]
        bpe: Any = Tokenizer(models.BPE(ids, pairs))
        self._encode_batch = bpe.compile().encode_batch if IS_VERSION_1 else bpe.encode_batch_fast

    def encode(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._encode_batch(texts)]


def decode_byte_level(piece: str) -> str:
    """Return the text that a byte-level decoder makes of a vocabulary string."""
    text: str = decoders.ByteLevel().decode([piece])
    return text
