"""Check a corpus's documents, and group them in batches that know where each one is."""

import json
import os
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tokenseam._base.checks import check_text
from tokenseam._base.findings import Finding, warn_caller
from tokenseam._base.wording import count
from tokenseam.backends.base import Backend
from tokenseam.backends.chat import is_chat, read_messages
from tokenseam.backends.chat.prompts import Chat, Prompt, encode_prompts, write_chats
from tokenseam.backends.chat.template import ChatTemplate
from tokenseam.backends.tokens import Batch
from tokenseam.corpus.fields import Record
from tokenseam.corpus.formats.base import MAX_DOCUMENT_CHARACTERS, Cells, too_long
from tokenseam.corpus.places import FilePart, Place

_CORES = os.cpu_count() or 1
_BATCH_CHARACTERS = max(1 << 18, _CORES << 16)
_MOST_BATCH_CHARACTERS = 1 << 24
# Each document costs a tokenizer about as much memory as this many characters.
_DOCUMENT_OVERHEAD = 16
# The opening of a message that is written out as JSON, or as Python prints it.
_MESSAGE = r"""\s*\{\s*(["'](content|value|name)["']\s*:.*?)?["'](role|from)["']\s*:"""
_WRITTEN_MESSAGE = re.compile(_MESSAGE, re.DOTALL)
_WRITTEN_CHAT = re.compile(rf"\s*\[{_MESSAGE}", re.DOTALL)


class PartCells(NamedTuple):
    """The cells of a part of a file, or of a corpus in memory, which has no part."""

    part: FilePart | None
    cells: Cells
    allows_nulls: bool = True


@dataclass
class Nulls:
    """How many null cells were skipped, and where the first is."""

    number: int = 0
    first: Place | None = None

    def add(self, other: "Nulls") -> None:
        self.number += other.number
        self.first = self.first or other.first

    def counted_in(self, batches: Iterable["DocumentBatch"]) -> Iterator["DocumentBatch"]:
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
        return ChatTemplate(backend).backend if has_chats else backend.for_workers(False)
    except ValueError as error:
        cause = str(error).partition(". ")[0]  # Its remedies are those of a view.
        raise ValueError(
            f"The corpus holds chats, and {cause}. Use an instruction-tuned model's tokenizer, or "
            "a field that holds text."
        ) from error


def holds_chats(cells: Iterable[object], *, reads_json: bool) -> bool:
    """Judge by the first value. With `reads_json`, a string may be messages written out."""
    first = next((value for cell in cells for value in _values(cell)), None)
    return _is_chat(first) and (reads_json or not isinstance(first, str))


def in_batches(
    sections: Iterable[PartCells], *, has_chats: bool, most: int | None = None
) -> Iterator[DocumentBatch]:
    """Group documents by size, so that memory stays flat and every core has one to encode."""
    batch, size = DocumentBatch(has_chats), 0
    document: Any
    for part, cells, allows_nulls in sections:
        for number, document in cells:
            if not has_chats and _is_sound_text(document):
                size += len(document) + _DOCUMENT_OVERHEAD
            elif allows_nulls and not _values(document):
                batch.nulls.add(Nulls(1, Place(part, number)))
                continue
            elif has_chats:
                document = _read_chat(document, Place(part, number))
                size += sum(len(text) + _DOCUMENT_OVERHEAD for text in ["", *_contents(document)])
            else:
                document = _join_texts(_values(document) or [document], Place(part, number))
                size += len(document) + _DOCUMENT_OVERHEAD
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


def _values(cell: object) -> list[Any]:
    """List a cell's values, but for nulls and chats with no messages. An empty string stays."""
    values = cell.values if isinstance(cell, Record) else [cell]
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


def _join_texts(values: Sequence[Any], place: Place) -> str:
    """Join texts, or say why they are no document. Naming a place may read a file up to it."""
    for value in values:
        if isinstance(value, str):
            continue
        if _is_chat(value):
            problem = "is a chat, and others are text. Keep chats apart, and pass none by a pipe."
            raise _mixed(place, values, problem)
        # A file's content is a value, and what a program passes is a type.
        raise (ValueError if place.part else TypeError)(
            f"{the_document(place)} is of type {type(value).__name__}, not str: "
            f"{reprlib.repr(value)}. Give text or a list of chat messages; the option field "
            "chooses a column."
        )
    if not _is_sound_text(text := "".join(values)):
        check_text(text, the_document(place))
        raise too_long(the_document(place))
    return text


def _read_chat(cell: object, place: Place) -> Chat:
    values = _values(cell) or [cell]
    extras = cell.extras if isinstance(cell, Record) else {}
    if others := [value for value in values if not _is_chat(value)]:
        _join_texts(others, place)
        raise _mixed(place, values, "is text, and others are chats. Keep them apart.")
    try:
        messages = read_messages([message for value in values for message in _as_list(value)])
        system = extras.get("system")
        if system and messages[0]["role"] != "system":
            messages.insert(0, {"role": "system", "content": system})
        chat = Chat(messages, _as_list(extras.get("tools")))
    except ValueError as error:
        is_first_line = place.unit == "line" and place.number == 1
        hint = (
            " If the file is one array of records, set the option format to json." * is_first_line
        )
        raise ValueError(f"{the_document(place)} is not a chat. {error}{hint}") from None
    _join_texts(list(_contents(chat)), place)
    return chat


def _mixed(place: Place, values: Sequence[object], problem: str) -> ValueError:
    if len(set(map(_is_chat, values))) > 1:
        problem = "has a text in one field and a chat in another. Name fields of one kind."
    return ValueError(f"{the_document(place)} {problem}")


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
