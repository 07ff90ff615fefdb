"""Write a corpus's ids to a flat binary file."""

import copy
import hashlib
import json
import operator
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import chain, groupby, repeat
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tokenseam._base.arrays import Flags
from tokenseam._base.checks import whole_number
from tokenseam._base.files import StrPath, atomic_writer, check_replaceable, is_stream
from tokenseam._base.findings import warn_caller
from tokenseam._base.quoting import short_paths
from tokenseam._base.wording import count, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.load import Encoder, load_encoder
from tokenseam.backends.tokens import Batch
from tokenseam.corpus.documents import Batches, DocumentBatch, the_document, worker_tokenizer
from tokenseam.corpus.options import CorpusOptions
from tokenseam.corpus.reading import open_corpora
from tokenseam.corpus.sources import Corpus, refuse_overwriting

_FORMAT = "tokenseam-dataset"
_FORMAT_VERSION = 1
# A shard's ids come back whole, so a large gzipped file must not be one shard.
_LARGEST_SHARD = 16 << 20
# Tokenizers cut after a lone line feed, so passages that end there get the ids of the whole file.
_AFTER_LONE_LINE_FEED = r"(?<=[^ \t\r\n]\n)(?=[^ \t\r\n])"
_BEFORE_LINE_WITH_TEXT = r"(?<=[\r\n])(?=[ \t]*[^ \t\r\n])"


def tokenize_dataset(
    corpus: Corpus,
    tokenizer: object,
    output: StrPath,
    *,
    dtype: DTypeLike = "uint32",
    end_token: str | int | None = "auto",
    add_special_tokens: bool = False,
    split_special_tokens: bool | None = None,
    batch_size: int | None = None,
    executor: Executor | None = None,
    **options: Unpack[CorpusOptions],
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
        end_token: A token to put after each document, as its text or its id. `"auto"` ends records,
            whole files and strings with the tokenizer's end token, or else parts them with a line
            break. `None` puts nothing. With either, a text file keeps all its whitespace.
        add_special_tokens: Put the tokenizer's own tokens, such as `[CLS]`, around each document.
            A chat has those that its template writes, and gets no more.
        split_special_tokens: Whether a special token that a document spells is plain text. With
            `None`, one that would become the real token is an error.
        batch_size: The most documents in one call to the tokenizer.
        executor: A `concurrent.futures.Executor` whose workers can read the same files.
        **options: `field`, `format`, `encoding`, `keep_whitespace`, `whole_files` and `progress`,
            as for `measure`.

    Raises:
        FileExistsError: If a file that is no earlier dataset would be replaced.
        FileNotFoundError: If an input is missing.
        TypeError: If the tokenizer's `encode` returns something other than ids.
        ValueError: If the corpus is damaged, is empty or would hold the output, an id does not fit
            `dtype`, or the tokenizer has dropout or sampling on.

    Example:
        >>> import numpy, tempfile
        >>> from tokenseam import tokenize_dataset
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = f"{folder}/train.bin"
        ...     count = tokenize_dataset(["a cat", "a dog"], "gpt2", path)
        ...     count, numpy.fromfile(path, "<u4").tolist()
        (6, [64, 3797, 50256, 64, 3290, 50256])
    """
    is_auto = end_token == "auto"
    seam = None
    if is_auto or end_token is None:
        seam = _BEFORE_LINE_WITH_TEXT if add_special_tokens else _AFTER_LONE_LINE_FEED
    [source] = open_corpora([corpus], options, executor, batch_size=batch_size, seam=seam)
    target = Path(output).expanduser()
    beside = Path(f"{target}.json")
    refuse_overwriting([target, beside], [source.files], [tokenizer])
    # Ids look like any bytes, so an earlier output is known by its description.
    check_replaceable(target, "a described dataset", "" if os.path.isfile(beside) else "(?!)")  # noqa: PTH113
    if not is_stream(target):
        check_replaceable(beside, "the description of a dataset", f'"{_FORMAT}"')

    encoder, id_type = load_encoder(tokenizer), _id_type(dtype)
    has_chats, backend = source.has_chats, None
    if isinstance(encoder, Backend):
        encoder = backend = worker_tokenizer(encoder, has_chats)
        backend.refuse_randomness()
        for finding in backend.settings.findings:
            if finding.level != "info":  # The ids may not be those that the model gets.
                warn_caller(finding.message)
        _check_fit(backend.engine.vocab_size - 1, id_type, backend.name)
    elif has_chats:
        raise ValueError(
            f"The corpus holds chats, and {encoder.name} has no chat template. Pass the model's "
            "Hub name or its transformers tokenizer."
        )
    job = _Encode(encoder, id_type, add_special_tokens and not has_chats, split_special_tokens)
    if is_auto:
        has_ends = source.options.whole_files or not source.files or source.has_fields
        own_ends = backend.end_ids()[-1:] if backend and has_ends else []
        job = replace(job, is_auto=True, end_ids=own_ends, break_ids=_ids_of(encoder, "\n")[-1:])
    elif end_token is not None:
        job = replace(job, end_ids=[_end_id(encoder, end_token)])

    encoded = source.map(job, target.name, use_threads=bool(backend), largest=_LARGEST_SHARD)
    with closing(encoded), ExitStack() as stack:
        # Both drafts are written before either takes its name. A pipe has nothing beside it.
        description = None if is_stream(target) else stack.enter_context(atomic_writer(beside))
        stream = stack.enter_context(atomic_writer(target))
        figures = _write(stream, chain.from_iterable(encoded), job)
        if description:
            description.write(json.dumps(figures, indent=2).encode() + b"\n")
            description.flush()
    tokens: int = figures["tokens"]
    if unknown := figures["unknown_tokens"]:
        warn_caller(
            f"Wrote {count(unknown, 'unknown token')}, {unknown / tokens:.2%} of all, in "
            f"place of text that {encoder.name} cannot spell. A report shows that text."
        )
    return tokens


class _Encoded(NamedTuple):
    """The ids of consecutive documents, and a line break that is due if another follows."""

    ids: NDArray[Any]
    due: NDArray[Any]
    documents: int
    characters: int


@dataclass(frozen=True)
class _Encode:
    """The job that a worker is sent. `end_ids` and `break_ids` each hold one id or none."""

    encoder: Encoder
    id_type: np.dtype[Any]
    add_special_tokens: bool
    split_special_tokens: bool | None
    is_auto: bool = False
    end_ids: Sequence[int] = ()
    break_ids: Sequence[int] = ()

    def __call__(self, batches: Batches) -> list[_Encoded]:
        return list(map(self._encode, batches))

    def _encode(self, batch: DocumentBatch) -> _Encoded:
        encoder, texts = self.encoder, batch.documents
        is_passage, starts_file = _find_passages(batch)
        # Unless each is wrapped in special tokens, the passages of a file are one document.
        goes_on = is_passage & ~starts_file & (not self.add_special_tokens)
        if not isinstance(encoder, Backend):
            ids, lengths = self._encode_texts(texts)
        elif batch.has_chats:
            texts, (ids, lengths) = batch.encode_chats(
                encoder, split_special_tokens=self.split_special_tokens, refuses_typed=True
            )
        else:
            ids, lengths = encoded = self._encode_passages(encoder, texts, goes_on)
            if self.split_special_tokens is None:
                self._refuse_typed(encoder, batch, encoded)

        ends = lengths.cumsum()
        gets_end, gets_break = np.full(len(texts), bool(self.end_ids)), np.zeros(len(texts), bool)
        if self.is_auto:
            has_ended = (lengths > 0) & np.isin(np.append(ids, 0)[ends - 1], self.end_ids)
            if batch.has_chats and self.end_ids and isinstance(encoder, Backend):
                piece = encoder.entry(self.end_ids[0]).piece  # A line break may follow it.
                has_ended |= [text.rstrip().endswith(piece) for text in texts]
            gets_end &= ~(has_ended | is_passage)
            if self.break_ids and not gets_end.all():
                has_break = np.fromiter(map(str.endswith, texts, repeat("\n")), bool)
                gets_break = ~(has_ended | gets_end | has_break)
        marks = np.where(gets_end, sum(self.end_ids), sum(self.break_ids))
        ids = np.insert(ids, ends[gets_end | gets_break], marks[gets_end | gets_break])
        _check_fit(int(ids.min(initial=0)) or int(ids.max(initial=0)), self.id_type, encoder.name)
        own, due = np.split(ids.astype(self.id_type), [len(ids) - gets_break[-1]])
        return _Encoded(own, due, int(np.count_nonzero(~goes_on)), sum(map(len, texts)))

    def _encode_texts(self, texts: list[str]) -> Batch:
        if self.split_special_tokens and isinstance(self.encoder, Backend):
            return self.encoder.encode_plain(texts, add_special_tokens=self.add_special_tokens)
        return self.encoder.encode_ids(
            texts,
            add_special_tokens=self.add_special_tokens,
            split_special_tokens=self.split_special_tokens,
        )

    def _encode_passages(self, backend: Backend, texts: list[str], goes_on: Flags) -> Batch:
        """Keep a tokenizer that puts a space before a text from putting one before each passage."""
        spelled = _ids_of(backend, "\n")[-1:] if goes_on.any() and backend.inserts_space else []
        if not spelled or backend.entry(spelled[0]).bytes != b"\n":
            return self._encode_texts(texts)
        # So each is encoded behind a character that it does not merge with, which is then removed.
        leads = np.where(goes_on, ["a" if text[:1].isspace() else "\n" for text in texts], "")
        ids, lengths = self._encode_texts(list(map(operator.add, leads.tolist(), texts)))
        ids_by_lead = {lead: _ids_of(backend, lead) for lead in ("", "a", "\n")}
        lead_ids, extra = Batch.of(map(ids_by_lead.__getitem__, leads.tolist()))
        kept = lengths - extra
        places = np.arange(len(lead_ids)) + np.repeat(kept.cumsum() - kept, extra)
        if not np.array_equal(ids.take(places, mode="clip"), lead_ids):
            raise ValueError(f"{backend.name} merges across lines. Add the option whole_files.")
        return Batch(np.delete(ids, places), kept)

    def _refuse_typed(self, backend: Backend, batch: DocumentBatch, encoded: Batch) -> None:
        """Stop at the first document in which a typed special token became real."""
        for index in backend.find_typed(encoded, self.add_special_tokens)[:1]:
            text, place = batch.documents[index], batch.place(index)
            # A normalizer may have made it of another spelling, so the ids name it.
            entries = map(backend.entry, _ids_of(backend, text))
            piece = next(entry.piece for entry in entries if entry.piece in backend.special_pieces)
            if place.part and place.part.unit == "passage":
                below = text.partition(piece)[0].count("\n")
                place = place._replace(number_in_part=place.number_in_part + below)
            raise ValueError(
                f"{the_document(place)} spells the special token {quoted(piece, 40)}. Set the "
                "option split_special_tokens to True if that is plain text, or to False "
                "(--no-split-special-tokens) if it is meant as the token."
            )


def _find_passages(batch: DocumentBatch) -> tuple[Flags, Flags]:
    """Mark the passages of text files, and the first of each file."""
    is_passage, starts_file = np.zeros((2, len(batch)), bool)
    start = 0
    for part, run in groupby(batch.parts):
        stop = start + len(list(run))
        if part and part.unit == "passage":
            is_passage[start:stop] = True
            starts_file[start] = not part.start and batch.numbers[start] == 1
        start = stop
    return is_passage, starts_file


def _write(stream: BinaryIO, parts: Iterable[_Encoded], job: _Encode) -> dict[str, Any]:
    """Write the ids, and return their description."""
    backend = job.encoder if isinstance(job.encoder, Backend) else None
    uses = np.zeros(backend.engine.vocab_size if backend else 0, np.int64)
    digest, due = hashlib.sha256(), np.zeros(0, job.id_type)
    documents = characters = tokens = 0
    for part in parts:
        ids, due = np.append(due, part.ids).astype(job.id_type), part.due
        stream.write(content := ids.tobytes())
        digest.update(content)
        tokens += len(ids)
        documents += part.documents
        characters += part.characters
        if backend:
            np.add.at(uses, ids, 1)
    if not documents:
        raise ValueError("The corpus has no documents. Check its path, and the option field.")
    kinds = backend.count_kinds(uses) if backend else None
    [name] = short_paths([job.encoder.name]).values()
    return {
        "format": _FORMAT,
        "version": _FORMAT_VERSION,
        "dtype": job.id_type.name,
        "byte_order": "little",
        "documents": documents,
        "characters": characters,
        "tokens": tokens,
        "byte_tokens": None if kinds is None else kinds["byte"],
        "unknown_tokens": None if kinds is None else kinds["unknown"],
        "byte_share": kinds["byte"] / tokens if kinds else None,
        "sha256": digest.hexdigest(),
        "tokenizer": name,
        "tokenizer_sha256": backend.fingerprint() if backend else None,
        "vocabulary_size": len(uses) or None,
        "end_token_id": next(iter(job.end_ids), None),
        "add_special_tokens": job.add_special_tokens,
        "split_special_tokens": job.split_special_tokens,
    }


def _ids_of(encoder: Encoder, text: str) -> list[int]:
    # A plain encoder watches its first texts for dropout, and those should be the corpus's.
    prober = encoder if isinstance(encoder, Backend) else copy.copy(encoder)
    try:
        return list(map(int, prober.encode_ids([text]).ids))
    except KeyError:  # A table of characters may lack one.
        raise ValueError(
            f"{encoder.name} cannot encode {quoted(text)}. Give an end_token."
        ) from None


def _id_type(dtype: DTypeLike) -> np.dtype[Any]:
    for allowed in (np.dtype("<u4"), np.dtype("<u2")):
        if allowed == dtype or allowed.name == dtype:
            return allowed
    raise ValueError(f"dtype is {dtype!r}. Use 'uint32' or 'uint16'.")


def _check_fit(token_id: int, id_type: np.dtype[Any], origin: str) -> None:
    if not 0 <= token_id <= np.iinfo(id_type).max:
        raise ValueError(
            f"{origin} has the id {token_id:,}, which does not fit {id_type.name}. The dtype "
            "uint32 takes ids from 0 to 4,294,967,295."
        )


def _end_id(encoder: Encoder, end_token: str | int) -> int:
    backend = encoder if isinstance(encoder, Backend) else None
    if not isinstance(end_token, str):
        end_id = whole_number("end_token", end_token, alternative="a token's text")
        if backend:
            backend.entry(end_id)  # It raises for an id that is no token's.
        return end_id
    if backend and (found := backend.engine.id_of(end_token)) is not None:
        return found
    ids = _ids_of(encoder, end_token)
    if len(ids) != 1 or (backend and backend.entry(ids[0]).kind == "unknown"):
        raise ValueError(
            f"The end token {quoted(end_token)} is not one token of {encoder.name}. Give a token "
            "of its vocabulary, or an id."
        )
    return ids[0]
