"""Write a corpus's ids to a flat binary file."""

import hashlib
import json
import operator
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tokenseam._base.files import StrPath, atomic_writer, check_writable, is_stream, printable_path
from tokenseam._base.findings import warn_caller
from tokenseam._base.wording import quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.load import Encoder, load_encoder
from tokenseam.backends.tokens import Batch
from tokenseam.corpus.documents import DocumentBatch, worker_tokenizer
from tokenseam.corpus.outputs import refuse_overwriting
from tokenseam.corpus.reading import Reader
from tokenseam.corpus.running import Batches, Runner
from tokenseam.corpus.sources import Corpus, find_source

_FORMAT = "tokenseam-dataset"
_FORMAT_VERSION = 1
# A shard's ids come back whole, so a large gzipped file must not be one shard.
_LARGEST_SHARD = 16 << 20

_Ids = NDArray[np.unsignedinteger[Any]]


def tokenize_dataset(
    corpus: Corpus,
    tokenizer: object,
    output: StrPath,
    *,
    dtype: DTypeLike = "uint32",
    end_token: str | int | None = None,
    add_special_tokens: bool = False,
    split_special_tokens: bool | None = None,
    field: str | None = None,
    encoding: str = "utf-8",
    keep_whitespace: bool = False,
    whole_files: bool = False,
    batch_size: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> int:
    """Write the ids of every document to a flat little-endian file, and return their number.

    The bytes are the same on every run. `output` appears only when it is whole, with a description
    beside it that has `.json` added to its name.

    Args:
        corpus: A file, folder or glob; an iterable of `Path`; a data frame, table or dataset; or
            an iterable of documents or dicts. Chats go through the tokenizer's template.
        tokenizer: A tokenizer in any form, or an object whose `encode` returns a list of ids or
            something with `.ids`.
        output: The file to write.
        dtype: `"uint32"`, or `"uint16"` for a vocabulary of at most 65,536.
        end_token: A token to put after each document, as its text or its id.
        add_special_tokens: Put the tokenizer's own tokens, such as `[CLS]`, around each document.
            A chat has those that its template writes, and gets no more.
        split_special_tokens: Read a special token that is typed in a document as plain text.
            `None` follows the tokenizer.
        field: The column or key that holds the text, dotted if it is nested.
            `None` looks for `text`.
        encoding: The encoding of the files.
        keep_whitespace: Keep indentation, line ends and blank lines.
        whole_files: Make each file one document, not each line.
        batch_size: The most documents in one call to the tokenizer.
        executor: A `concurrent.futures.Executor` whose workers can read the same files.
        progress: Show a progress bar in a terminal or a notebook.

    Raises:
        FileNotFoundError: If an input is missing.
        TypeError: If the tokenizer's `encode` returns something other than ids.
        ValueError: If an input is damaged, an input or an unrelated `.json` file would be
            replaced, an id does not fit `dtype`, or the tokenizer has dropout or sampling on.

    Example:
        >>> import numpy, tempfile
        >>> from tokenseam import tokenize_dataset
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = f"{folder}/train.bin"
        ...     count = tokenize_dataset(["a cat", "a dog"], "gpt2", path, end_token=50256)
        ...     count, numpy.fromfile(path, "<u4").tolist()
        (6, [64, 3797, 50256, 64, 3290, 50256])
    """
    reader = Reader(
        field=field, encoding=encoding, keep_whitespace=keep_whitespace, whole_files=whole_files
    )
    source = find_source(corpus)
    reader.check([source])
    target = Path(output).expanduser()
    refuse_overwriting([target, _description_path(target)], source, [tokenizer])
    check_writable(target)
    if not is_stream(target):
        check_writable(_description_path(target))
        _refuse_foreign_description(target)
    id_type = _id_type(dtype)
    has_chats = reader.has_chats(source)
    sendable = _prepare_tokenizer(tokenizer, has_chats, split_special_tokens)
    encoder = sendable
    add_special_tokens = add_special_tokens and not has_chats
    backend = encoder if isinstance(encoder, Backend) else None
    if backend:
        backend.refuse_randomness()
        for finding in backend.findings:
            if finding.level != "info":  # The ids may not be those that the model gets.
                warn_caller(finding.message)
        _check_fit([backend.vocab_size - 1], id_type, backend.name)
    end_id = None if end_token is None else _end_id(encoder, end_token)
    _check_fit([end_id or 0], id_type, "end_token")
    job = _Encode(sendable, id_type, end_id, add_special_tokens, split_special_tokens)
    runner = Runner(
        reader=reader,
        executor=executor,
        progress=progress,
        batch_size=batch_size,
        use_threads=backend is not None,
        largest_shard=_LARGEST_SHARD,
    )

    with ExitStack() as stack:
        # Both drafts are written before either takes its name. A pipe has nothing beside it.
        description_file = None
        if not is_stream(target):
            description_file = stack.enter_context(atomic_writer(_description_path(target)))
        writer = _Writer(stack.enter_context(atomic_writer(target)), backend)
        runner.run(job, source, target.name, writer.write)
        description = {
            "format": _FORMAT,
            "version": _FORMAT_VERSION,
            "dtype": id_type.name,
            "byte_order": "little",
            **writer.summary(),
            "tokenizer": printable_path(encoder.name),
            "tokenizer_sha256": backend.fingerprint() if backend else None,
            "vocabulary_size": backend.vocab_size if backend else None,
            "end_token_id": end_id,
            "add_special_tokens": add_special_tokens,
            "split_special_tokens": split_special_tokens,
        }
        if description_file:
            description_file.write(json.dumps(description, indent=2).encode() + b"\n")
            description_file.flush()
    return writer.tokens


def _prepare_tokenizer(
    tokenizer: object, has_chats: bool, split_special_tokens: bool | None
) -> Encoder:
    encoder = load_encoder(tokenizer)
    if has_chats and split_special_tokens:
        raise ValueError(
            "The corpus holds chats, and split_special_tokens would take apart the special tokens "
            "that the template writes. Leave it out."
        )
    if isinstance(encoder, Backend):
        return worker_tokenizer(encoder, has_chats)
    if has_chats:
        raise ValueError(
            f"The corpus holds chats, and {encoder.name} has no chat template. Pass the model's "
            "Hub name or its transformers tokenizer."
        )
    return encoder


def _description_path(output: Path) -> Path:
    return Path(f"{output}.json")


def _refuse_foreign_description(output: Path) -> None:
    """Keep a file that the user never named, unless it describes an earlier output."""
    path = _description_path(output)
    if not path.is_file():
        return
    with path.open("rb") as stream:
        opening = stream.read(1024)  # It may be a dataset of any size.
    if f'"{_FORMAT}"'.encode() not in opening:
        raise ValueError(
            f"The description of {output} would replace {path}, which tokenseam did not write as "
            "one. Give the output another name, or move that file."
        )


@dataclass(frozen=True)
class _Encoded:
    """The ids of consecutive documents, and how much text they stand for."""

    ids: _Ids
    documents: int
    characters: int


@dataclass(frozen=True)
class _Encode:
    """The job that a worker is sent."""

    tokenizer: Encoder
    id_type: np.dtype[Any]
    end_id: int | None
    add_special_tokens: bool
    split_special_tokens: bool | None

    def __call__(self, batches: Batches) -> _Encoded:
        encoder = self.tokenizer
        arrays = [np.empty(0, self.id_type)]
        documents = characters = 0
        for batch in batches:
            texts, (ids, lengths) = self._encode(batch)
            _check_fit(
                [int(ids.min(initial=0)), int(ids.max(initial=0))], self.id_type, encoder.name
            )
            if self.end_id is not None:
                ids = np.insert(ids, lengths.cumsum(), self.end_id)
            arrays.append(ids.astype(self.id_type))
            documents += len(batch)
            characters += sum(map(len, texts))
        return _Encoded(np.concatenate(arrays, dtype=self.id_type), documents, characters)

    def _encode(self, batch: DocumentBatch) -> tuple[list[str], Batch]:
        encoder = self.tokenizer
        texts = batch.documents
        if isinstance(encoder, Backend):
            texts = batch.texts(encoder)
            if (id_lists := batch.template_ids(encoder)) is not None:
                return texts, Batch.of(id_lists)
        return texts, encoder.encode_ids(
            texts,
            add_special_tokens=self.add_special_tokens,
            split_special_tokens=self.split_special_tokens,
        )


class _Writer:
    """Writes the parts, and keeps the figures that describe them."""

    def __init__(self, stream: BinaryIO, backend: Backend | None) -> None:
        self._stream, self._backend = stream, backend
        self._digest = hashlib.sha256()
        self._uses = np.zeros(backend.vocab_size if backend else 0, np.int64)
        self._documents = self._characters = self.tokens = 0

    def write(self, part: _Encoded) -> None:
        content = part.ids.tobytes()
        self._stream.write(content)
        self._digest.update(content)
        self.tokens += len(part.ids)
        self._documents += part.documents
        self._characters += part.characters
        if self._backend:
            np.add.at(self._uses, part.ids, 1)

    def summary(self) -> dict[str, object]:
        kinds = self._backend.count_kinds(self._uses) if self._backend else None
        return {
            "documents": self._documents,
            "characters": self._characters,
            "tokens": self.tokens,
            "byte_tokens": None if kinds is None else kinds["byte"],
            "unknown_tokens": None if kinds is None else kinds["unknown"],
            "byte_share": kinds["byte"] / self.tokens if kinds else None,
            "sha256": self._digest.hexdigest(),
        }


def _id_type(dtype: DTypeLike) -> np.dtype[Any]:
    for allowed in (np.dtype("<u4"), np.dtype("<u2")):
        if allowed == dtype or allowed.name == dtype:
            return allowed
    raise ValueError(f"dtype is {dtype!r}. Use 'uint32' or 'uint16'.")


def _check_fit(ids: Iterable[int], id_type: np.dtype[Any], origin: str) -> None:
    for token_id in ids:
        if not 0 <= token_id <= np.iinfo(id_type).max:
            fits_wider = 0 <= token_id <= np.iinfo(np.uint32).max
            remedy = "Use the dtype uint32." if fits_wider else "Ids must be 0 to 4,294,967,295."
            raise ValueError(
                f"{origin} has the id {token_id:,}, which does not fit {id_type.name}. {remedy}"
            )


def _end_id(encoder: Encoder, end_token: str | int) -> int:
    if not isinstance(end_token, str):
        if isinstance(end_token, bool) or not hasattr(end_token, "__index__"):
            raise TypeError(f"end_token is {end_token!r}. Give a token's text or its id.")
        end_id = operator.index(end_token)
        if isinstance(encoder, Backend) and not 0 <= end_id < encoder.vocab_size:
            raise ValueError(
                f"{encoder.name} has no token with id {end_id}. Give an end token from 0 to "
                f"{encoder.vocab_size - 1}, or add one to the tokenizer."
            )
        return end_id
    if isinstance(encoder, Backend) and (found := encoder.id_of(end_token)) is not None:
        return found
    ids = encoder.encode_ids([end_token]).ids.tolist()
    if len(ids) != 1 or (isinstance(encoder, Backend) and encoder.entry(ids[0]).kind == "unknown"):
        raise ValueError(
            f"The end token {quoted(end_token)} is not one token of {encoder.name}. Give a token "
            "of its vocabulary, or an id."
        )
    return int(ids[0])
