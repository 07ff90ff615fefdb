"""Check a corpus's documents, and group them in batches that know where each one is."""

import json
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tokenseam._base.checks import check_text
from tokenseam._base.findings import Finding, warn_caller
from tokenseam._base.wording import count
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import is_chat, read_messages
from tokenseam.backends.chat.prompts import Chat, Prompt, encode_prompts, write_chats
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.tokens import Batch
from tokenseam.corpus.fields import FieldError, extras_in, value_of
from tokenseam.corpus.formats.base import MAX_DOCUMENT_CHARACTERS, Format, too_long
from tokenseam.corpus.objects import InMemory
from tokenseam.corpus.places import FilePart, OnRead, Place

# What reads a file, a part of one, or a corpus in memory.
Reader = Format | InMemory
Batches = Iterable["DocumentBatch"]

_CORES = os.cpu_count() or 1
_BATCH_CHARACTERS = max(1 << 18, _CORES << 16)
_MOST_BATCH_CHARACTERS = 1 << 24
# Each document costs a tokenizer about as much memory as this many characters.
_DOCUMENT_OVERHEAD = 16
# The opening of a message that is written out as JSON, or as Python prints it.
_MESSAGE = r"""\s*\{\s*(["'](content|value|name)["']\s*:.*?)?["'](role|from)["']\s*:"""
_WRITTEN_MESSAGE = re.compile(_MESSAGE, re.DOTALL)
_WRITTEN_CHAT = re.compile(rf"\s*\[{_MESSAGE}", re.DOTALL)


@dataclass
class Nulls:
    """How many null cells were skipped, and where the first is."""

    number: int = 0
    first: Place | None = None

    def add(self, other: "Nulls") -> None:
        self.number += other.number
        self.first = self.first or other.first

    def counted_in(self, batches: Batches) -> Iterator["DocumentBatch"]:
        """Add the nulls of each batch, and yield it unless it has nothing else."""
        for batch in batches:
            self.add(batch.nulls)
            if batch:
                yield batch

    def warn(self) -> tuple[Finding, ...]:
        """Warn of any that were skipped, and return the same as findings."""
        if not self.number:
            return ()
        message = (
            f"Skipped {count(self.number, 'null or empty cell')}, the first at {self.first}. "
            "Remove such rows, or check that the option field names the right column."
        )
        warn_caller(message)
        return (Finding("null-cells", "warning", message),)


@dataclass
class DocumentBatch:
    """Consecutive documents: each a string, or each a `Chat`."""

    has_chats: bool
    documents: list[Any] = field(default_factory=list)
    parts: list[FilePart | None] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    nulls: Nulls = field(default_factory=Nulls)

    def __len__(self) -> int:
        return len(self.documents)

    def place(self, index: int) -> Place:
        return Place(self.parts[index], self.numbers[index])

    def write_chats(self, backend: Backend, **options: Any) -> list[Prompt]:
        """Return what the template writes. The options are `write_chats`'s."""
        return write_chats(backend, self.documents, lambda at: str(self.place(at)), **options)

    def encode_chats(self, backend: Backend, **options: Any) -> tuple[list[str], Batch]:
        """Return what the template writes, and its ids."""
        prompts = self.write_chats(backend, **options)
        return [prompt.text for prompt in prompts], encode_prompts(backend, prompts)

    def contents(self) -> list[str]:
        """Return the documents, or what the messages of the chats say, with no template."""
        if not self.has_chats:
            return self.documents
        return [text for chat in self.documents for text in _contents(chat)]


def worker_tokenizer(backend: Backend, has_chats: bool) -> Backend:
    """Return the tokenizer to put in a job. For chats it needs a template."""
    try:
        return ChatTemplate(backend).backend if has_chats else backend.derived(_without_chats)
    except ValueError as error:
        cause = str(error).partition(". ")[0]  # Its remedies are those of a view.
        raise ValueError(
            f"The corpus holds chats, and {cause}. Use an instruction-tuned model's tokenizer, or "
            "a field that holds text."
        ) from error


def _without_chats(backend: Backend) -> Backend:
    """The chats' format can be large, or remote."""
    return backend.with_settings(chat_format=None)


def holds_chats(readers: Iterable[Reader]) -> bool:
    """Judge by the first value, and use nothing up. In a table, messages may be written out."""
    for reader in readers:
        for number, cell in reader.preview():
            for value in _filled(values_of(cell, reader, number)):
                return _is_chat(value) and (reader.is_tabular or not isinstance(value, str))
    return False


def in_batches(
    readers: Iterable[Reader], has_chats: bool, on_read: OnRead = None
) -> Iterator[DocumentBatch]:
    """Group documents by size, so that memory stays flat and every core has one to encode."""
    batch, size = DocumentBatch(has_chats), 0
    document: Any
    for reader in readers:
        part, most = reader.part, reader.options.batch_size
        name, *others = reader.options.fields
        for number, cell in reader.read(on_read):
            document = cell.get(name) if type(cell) is dict and not others else cell
            if not has_chats and _is_sound_text(document):
                size += len(document) + _DOCUMENT_OVERHEAD
            elif (document := _read_document(cell, reader, number, has_chats)) is None:
                batch.nulls.add(Nulls(1, Place(part, number)))
                continue
            else:
                texts = ["", *_contents(document)] if isinstance(document, Chat) else [document]
                size += sum(len(text) + _DOCUMENT_OVERHEAD for text in texts)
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
    if batch or batch.nulls.number:
        yield batch


def the_document(place: Place) -> str:
    return f"{place}: the document" if place.part else f"The document at {place}"


def values_of(cell: object, reader: Reader, number: int) -> list[Any]:
    """List the fields of a record. Any other cell, such as a string, is the one value itself."""
    if type(cell) is not dict:
        return [cell]
    try:
        return [value_of(cell, name) for name in reader.options.fields]
    except FieldError as error:
        raise ValueError(f"{Place(reader.part, number)}: {error}") from None


def _filled(values: Iterable[Any]) -> list[Any]:
    """Leave out nulls, and chats with no messages. An empty string stays."""
    return [value for value in values if value is not None and (type(value) is not list or value)]


def _is_chat(value: object) -> bool:
    if isinstance(value, str):
        return bool(_WRITTEN_CHAT.match(value))
    if isinstance(value, list) and value and isinstance(value[0], str):
        return bool(_WRITTEN_MESSAGE.match(value[0]))
    return is_chat(value)


def _is_sound_text(value: object) -> bool:
    if not isinstance(value, str) or len(value) > MAX_DOCUMENT_CHARACTERS:
        return False
    try:
        return value.isascii() or bool(value.encode())
    except UnicodeEncodeError:
        return False


def _read_document(cell: Any, reader: Reader, number: int, has_chats: bool) -> str | Chat | None:
    """Return `None` for a null cell. Naming a place may read a file up to it."""
    values, place = _filled(values_of(cell, reader, number)), Place(reader.part, number)
    if not values and reader.is_tabular:
        return None
    for value in values or [cell]:
        if not isinstance(value, str) and not _is_chat(value):
            # A file's content is a value, and what a program passes is a type.
            raise (ValueError if place.part else TypeError)(
                f"{the_document(place)} is of type {type(value).__name__}, not str: "
                f"{reprlib.repr(value)}. Give text or a list of chat messages; the option field "
                "chooses a column."
            )
        if not (_is_chat(value) if has_chats else isinstance(value, str)):
            mixture = "text among chats" if has_chats else "a chat among texts"
            raise ValueError(
                f"{the_document(place)} has {mixture}. Name fields of one kind, keep chats apart, "
                "and pass none by a pipe."
            )
    if not has_chats:
        return _joined(values, place)
    extras = {name: value_of(cell, name) for name in extras_in(cell)} if type(cell) is dict else {}
    return _read_chat(values, extras, place)


def _joined(texts: Iterable[str], place: Place) -> str:
    if not _is_sound_text(text := "".join(texts)):
        check_text(text, the_document(place))
        raise too_long(the_document(place))
    return text


def _read_chat(values: Sequence[Any], extras: Mapping[str, Any], place: Place) -> Chat:
    try:
        messages = read_messages([message for value in values for message in _as_list(value)])
        system = extras.get("system")
        if system and messages[0]["role"] != "system":
            messages[:0] = read_messages([{"role": "system", "content": system}])
        chat = Chat(messages, _as_list(extras.get("tools")))
    except ValueError as error:
        is_first_line = place.unit == "line" and place.number == 1
        hint = (
            " If the file is one array of records, set the option format to json." * is_first_line
        )
        raise ValueError(f"{the_document(place)} is not a chat. {error}{hint}") from None
    _joined(_contents(chat), place)
    return chat


def _as_list(value: Any) -> list[Any]:
    """Read messages or tools, which a table may hold as JSON, all in one string or one each."""
    try:
        value = json.loads(value) if isinstance(value, str) and value else value
        items = value if isinstance(value, list | tuple) else [value] if value else []
        return [json.loads(item) if isinstance(item, str) else item for item in items]
    except (json.JSONDecodeError, RecursionError):
        raise ValueError(
            f"Its messages or tools, {reprlib.repr(value)}, are not JSON. Store them as lists of "
            "dicts, or write them with json.dumps."
        ) from None


def _contents(chat: Chat) -> Iterator[str]:
    for message in chat.messages:
        content = message.get("content")
        for part in content if isinstance(content, list) else [content]:
            text = part.get("text") if isinstance(part, Mapping) else part
            if isinstance(text, str):
                yield text
