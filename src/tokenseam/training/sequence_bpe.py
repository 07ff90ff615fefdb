"""BPE on sequences of integers."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from tokenseam._base.checks import whole_number
from tokenseam._base.files import StrPath
from tokenseam._base.wording import count
from tokenseam.backends.libraries.tokenizers import training
from tokenseam.training import check_vocab_size, run_trainer
from tokenseam.training.alphabet import Alphabet, IntegerArray, Integers, as_integers, is_bytes
from tokenseam.training.sequence_file import MAX_TOKEN_SYMBOLS, Vocabulary

# Each merge rereads every sequence it occurs in, so uncut ones would make training quadratic.
_CUT_EVERY = MAX_TOKEN_SYMBOLS


class SequenceBPE:
    """A BPE whose symbols are integers: notes, k-mers, bytes. Make one with `train` or `load`.

    The first ids are the symbols of the alphabet in rising order; the merges follow.

    Example:
        >>> model = SequenceBPE.train([[60, 64, 67, 60, 64, 67, 72]], vocab_size=6)
        >>> model.encode([60, 64, 67, 72])
        [5, 3]
        >>> model.decode([5])
        [60, 64, 67]
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        if not isinstance(vocabulary, Vocabulary):
            raise TypeError("Make a model with SequenceBPE.train or SequenceBPE.load.")
        self._vocabulary = vocabulary
        self._is_bytes = vocabulary.is_bytes
        self._pieces = vocabulary.pieces()
        self._encoder = training.MergeEncoder(self._pieces, vocabulary.merges)

    @classmethod
    def train(
        cls,
        sequences: Iterable[Integers],
        vocab_size: int,
        *,
        alphabet: Integers | None = None,
        min_frequency: int = 2,
        progress: bool = True,
    ) -> Self:
        """Learn merges. The same sequences, in any order, give the same model.

        No merge crosses from one sequence to the next. For training only, a long sequence is cut
        every 1,024 symbols.

        Args:
            sequences: Lists or arrays of 64-bit integers, or `bytes`. They are read once.
            vocab_size: The most tokens to have, counting the alphabet. The model has fewer if
                the data runs out of pairs to merge.
            alphabet: Symbols to know besides those in the data. `bytes` bring all 256.
            min_frequency: How often a pair must occur to be merged.
            progress: Show a progress bar in a terminal or a notebook.

        Raises:
            ImportError: tokenizers is version 1.0 or later, which cannot train.
            TypeError: A symbol is not an integer.
            ValueError: There is no data, or there are over 1,112,064 distinct symbols, or more
                than `vocab_size`.

        Example:
            >>> SequenceBPE.train([[60, 62, 60, 62]], 200, alphabet=range(128))
            <SequenceBPE: 128 symbols, 1 merge>
        """
        training.require_training()
        vocab_size = check_vocab_size(vocab_size, 1, "any alphabet")
        min_frequency = whole_number("min_frequency", min_frequency)
        declared = Alphabet.declared(alphabet)
        integers: list[IntegerArray] = []
        binaries: list[IntegerArray] = []
        for name, sequence in _named(sequences):
            (binaries if is_bytes(sequence) else integers).append(as_integers(sequence, name))
        if not any(map(len, integers + binaries)):
            raise ValueError("There is no data. Give at least one sequence with symbols in it.")
        known = Alphabet.of(declared, np.arange(256 if binaries else 0), *integers)
        size = len(known.symbols)
        check_vocab_size(vocab_size, size, f"the alphabet of {count(size, 'symbol')}")

        pieces = [
            text[start : start + _CUT_EVERY]
            for text in known.spell(integers + binaries, _nth_sequence)
            for start in range(0, len(text), _CUT_EVERY)
        ]
        trainer = training.BpeTrainer(vocab_size, min_frequency, known.characters)
        run_trainer(trainer, [pieces], progress=progress)
        is_binary = known.has_just_bytes and not integers
        return cls(Vocabulary(known, trainer.merges(), is_bytes=is_binary))

    @property
    def vocab_size(self) -> int:
        """The number of tokens, which is one more than the highest id.

        Example:
            >>> SequenceBPE.train([b"abab"], 1000).vocab_size
            257
        """
        return len(self._pieces)

    def encode(self, sequence: Integers) -> list[int]:
        """Turn a sequence into token ids.

        Raises:
            ValueError: A symbol is not in the alphabet.

        Example:
            >>> SequenceBPE.train([b"abab"], 257).encode(b"abc")
            [256, 99]
        """
        return self._encode([as_integers(sequence, "The sequence")], lambda _: "The sequence")[0]

    def encode_batch(self, sequences: Iterable[Integers]) -> list[list[int]]:
        """Encode several sequences, on every core.

        Example:
            >>> SequenceBPE.train([b"abab"], 257).encode_batch([b"ab", b"", b"ba"])
            [[256], [], [98, 97]]
        """
        arrays = [as_integers(sequence, name) for name, sequence in _named(sequences)]
        return self._encode(arrays, _nth_sequence)

    def decode(self, ids: Integers) -> list[int] | bytes:
        """Turn ids back into symbols: `bytes` if the model was trained on bytes, else a list.

        Raises:
            ValueError: An id is not in the vocabulary.

        Example:
            >>> SequenceBPE.train([b"abab"], 257).decode([256, 99])
            b'abc'
        """
        return self._decode(ids, "The sequence of ids")

    def decode_batch(self, batch: Iterable[Integers]) -> list[list[int] | bytes]:
        """Decode several sequences of ids.

        Example:
            >>> SequenceBPE.train([[-5, 9, -5, 9]], 3).decode_batch([[2], [1, 0]])
            [[-5, 9], [9, -5]]
        """
        return [self._decode(ids, name) for name, ids in _named(batch)]

    def save(self, path: StrPath) -> None:
        """Write the model as one JSON file, whole or not at all.

        Example:
            >>> import tempfile
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     SequenceBPE.train([b"abab"], 257).save(f"{folder}/model.json")
        """
        self._vocabulary.save(path)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that `save` wrote.

        Raises:
            ValueError: The file is damaged, of another kind, or from a later version.

        Example:
            >>> import tempfile
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     SequenceBPE.train([b"abab"], 257).save(f"{folder}/model.json")
            ...     SequenceBPE.load(f"{folder}/model.json")
            <SequenceBPE: 256 bytes, 1 merge>
        """
        return cls(Vocabulary.load(path))

    def __getstate__(self) -> dict[str, Any]:
        # The encoder is left out, because the library's own pickles do not cross its versions.
        return {name: value for name, value in vars(self).items() if name != "_encoder"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._encoder = training.MergeEncoder(self._pieces, self._vocabulary.merges)

    def __repr__(self) -> str:
        alphabet, merges, is_binary = self._vocabulary
        symbols = count(len(alphabet.symbols), "byte" if is_binary else "symbol")
        return f"<SequenceBPE: {symbols}, {count(len(merges), 'merge')}>"

    def _encode(self, arrays: list[IntegerArray], name: Callable[[int], str]) -> list[list[int]]:
        texts = self._vocabulary.alphabet.spell(arrays, name)
        return self._encoder.encode(texts)

    def _decode(self, ids: Integers, name: str) -> list[int] | bytes:
        checked = as_integers(ids, name)
        unknown = np.flatnonzero((checked < 0) | (checked >= self.vocab_size))
        if unknown.size:
            raise ValueError(
                f"{name} has the unknown id {checked[unknown[0]]} at position {unknown[0]:,}. "
                f"This model's ids are 0 to {self.vocab_size - 1}: check that it made them."
            )
        text = "".join(map(self._pieces.__getitem__, checked.tolist()))
        return text.encode("latin-1") if self._is_bytes else self._vocabulary.alphabet.read(text)


def _nth_sequence(index: int) -> str:
    return f"The sequence at index {index}"


def _named(sequences: Iterable[Integers]) -> Iterator[tuple[str, Integers]]:
    if isinstance(sequences, str) or is_bytes(sequences) or not isinstance(sequences, Iterable):
        raise TypeError(
            f"Expected several sequences, not one {type(sequences).__name__}. Pass a list of "
            "sequences, such as [[1, 2, 3]] or [path.read_bytes()]."
        )
    return ((_nth_sequence(index), sequence) for index, sequence in enumerate(sequences))
