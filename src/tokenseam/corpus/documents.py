"""Check a corpus's documents, and group them in batches that know where each one is."""

import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from tokenseam._base.checks import check_text
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing, quoted
from tokenseam.backends.base import Backend
from tokenseam.backends.chat.messages import Messages, is_chat
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.corpus.formats.base import MAX_DOCUMENT_CHARACTERS, Cells, too_long
from tokenseam.corpus.places import FilePart, Place

_Result = TypeVar("_Result")

_CORES = os.cpu_count() or 1
_BATCH_CHARACTERS = max(1 << 18, _CORES << 16)
_MOST_BATCH_CHARACTERS = 1 << 24
# Each document costs a tokenizer about as much memory as this many characters.
_DOCUMENT_OVERHEAD = 16
_OWN_TEMPLATE = {"chat_template": None}


class Section(NamedTuple):
    """The cells of a part of a file, or of a corpus in memory, which has no part."""

    part: FilePart | None
    cells: Cells
    allows_nulls: bool = True


@dataclass
class DocumentBatch:
    """Consecutive documents: all strings, or all chats, each a list of messages."""

    has_chats: bool
    documents: list[Any] = field(default_factory=list)
    parts: list[FilePart | None] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.documents)

    def place(self, index: int) -> Place:
        return Place(self.parts[index], self.numbers[index])

    def texts(self, backend: Backend) -> list[str]:
        """Return the text to encode. A chat's is what the template writes, with special tokens."""
        if not self.has_chats:
            return self.documents
        return self._of_each_chat(ChatTemplate(backend, _OWN_TEMPLATE).write)

    def template_ids(self, backend: Backend) -> list[list[int]] | None:
        """Return the ids of chats, unless they are what encoding `texts` gives."""
        if not self.has_chats:
            return None
        id_lists = self._of_each_chat(ChatTemplate(backend, _OWN_TEMPLATE).own_ids)
        return [ids for ids in id_lists if ids is not None] or None

    def contents(self) -> list[str]:
        """Return the documents, or what the messages of the chats say, with no template."""
        if not self.has_chats:
            return self.documents
        return [text for chat in self.documents for text in _contents(chat)]

    def _of_each_chat(self, apply: Callable[[Messages], _Result]) -> list[_Result]:
        results = []
        for index, chat in enumerate(self.documents):
            try:
                results.append(apply(chat))
            except ValueError as error:
                raise ValueError(f"{_the_document(self.place(index))}: {error}") from error
        return results


@dataclass
class Nulls:
    """How many null cells were skipped, and where the first is."""

    number: int = 0
    first: Place | None = None

    def add(self, other: "Nulls") -> None:
        self.number += other.number
        self.first = self.first or other.first

    def findings(self) -> list[Finding]:
        if not self.number:
            return []
        message = (
            f"Skipped {count(self.number, 'null or empty cell')}, the first at {self.first}. "
            "Remove such rows, or check that the option field names the right column."
        )
        return [Finding("null-cells", "warning", message)]


def worker_tokenizer(backend: Backend, has_chats: bool) -> Backend:
    """Prepare a tokenizer for a job. For chats it is the one that the template encodes with."""
    if not has_chats:
        return backend.for_workers(False)
    try:
        template = ChatTemplate(backend, _OWN_TEMPLATE)
    except ValueError as error:
        raise ValueError(
            f"The corpus holds chats, and {backend.name} has no chat template. Use an "
            "instruction-tuned model's tokenizer, or a field that holds text."
        ) from error
    return template.backend


def in_batches(
    sections: Iterable[Section], nulls: Nulls, *, has_chats: bool, most: int | None = None
) -> Iterator[DocumentBatch]:
    """Group documents by size, so that memory stays flat and every core has one to encode."""
    batch, size = DocumentBatch(has_chats), 0
    for part, cells, allows_nulls in sections:
        for number, document in cells:
            if not has_chats and _is_sound_text(document):
                size += len(document) + _DOCUMENT_OVERHEAD  # type: ignore[arg-type]
            elif allows_nulls and is_blank(document):
                nulls.add(Nulls(1, Place(part, number)))
                continue
            elif has_chats:
                document = _checked_chat(document, Place(part, number))
                size += sum(map(len, _contents(document))) + _DOCUMENT_OVERHEAD * len(document)
            else:
                _refuse_text(document, Place(part, number))
            batch.documents.append(document)
            batch.parts.append(part)
            batch.numbers.append(number)
            if size < _BATCH_CHARACTERS and most is None:
                continue
            held = len(batch.documents)
            is_full = size >= (_BATCH_CHARACTERS if held >= _CORES else _MOST_BATCH_CHARACTERS)
            if is_full or held == most:
                yield batch
                batch, size = DocumentBatch(has_chats), 0
    if batch:
        yield batch


def is_blank(value: object) -> bool:
    """Tell a null cell or a chat with no messages. An empty string is a document."""
    return value is None or (type(value) is list and not value)


def _is_sound_text(value: object) -> bool:
    if not isinstance(value, str) or len(value) > MAX_DOCUMENT_CHARACTERS:
        return False
    try:
        return value.isascii() or bool(value.encode())
    except UnicodeEncodeError:
        return False


def _refuse_text(value: object, place: Place) -> None:
    what = _the_document(place)
    if is_chat(value):
        raise _mixed_kinds(what, "is a chat, and others are text")
    if not isinstance(value, str):
        # A file's content is a value, and what a program passes is a type.
        error = ValueError if place.part else TypeError
        raise error(
            f"{what} is of type {type(value).__name__}, not str: {reprlib.repr(value)}. Give "
            "text or a list of chat messages; the option field chooses a column."
        )
    check_text(value, what)
    raise too_long(what)


def _checked_chat(value: Any, place: Place) -> Messages:
    if isinstance(value, str):
        raise _mixed_kinds(_the_document(place), "is text, and others are chats")
    if not is_chat(value):
        _refuse_text(value, place)
    for number, message in enumerate(value):
        if "role" not in message:
            raise ValueError(
                f"{_the_document(place)} is not a chat: message {number} needs a “role” and a "
                f"“content”, and has {listing([quoted(str(key)) for key in message], 8)}. Rename "
                "its keys."
            )
    if not _is_sound_text(text := "".join(_contents(value))):
        _refuse_text(text, place)
    # An export from a table gives every message every key, and templates test for keys.
    return [
        {key: item for key, item in message.items() if item is not None or key == "content"}
        for message in value
    ]


def _contents(chat: Messages) -> Iterator[str]:
    for message in chat:
        content = message.get("content")
        for part in content if isinstance(content, list) else [content]:
            text = part.get("text") if isinstance(part, Mapping) else part
            if isinstance(text, str):
                yield text


def _mixed_kinds(what: str, problem: str) -> ValueError:
    return ValueError(f"{what} {problem}. Give chats and text as separate corpora.")


def _the_document(place: Place) -> str:
    return f"{place}: the document" if place.part else f"The document at {place}"
