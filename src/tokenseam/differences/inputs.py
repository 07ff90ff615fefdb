"""Compare two inputs of one tokenizer."""

from collections.abc import Iterator, Sequence
from itertools import islice
from numbers import Integral
from typing import Any

from tokenseam._base.checks import check_options
from tokenseam._base.findings import Finding, with_name
from tokenseam._base.wording import count, escape_controls, quoted
from tokenseam.alignment.findings import findings_of
from tokenseam.alignment.inputs import Ids, align_input
from tokenseam.alignment.model import Alignment
from tokenseam.alignment.placement import Placement
from tokenseam.backends.base import Backend
from tokenseam.comparison.parting import SAME_TEXT, Parting, text_of_tokens
from tokenseam.differences.pair import read_names
from tokenseam.rendering import blocks
from tokenseam.rendering.options import Options
from tokenseam.rendering.picture import quoting_only
from tokenseam.rendering.view import View

_DRAWN_DIFFERENCES = 50
_LOOK = {"show_ids", "direction", "header", "legend", "notes", "colors"}
_WHITESPACE = {" ": "a space", "\n": "a line break", "\t": "a tab"}


class InputDiff(View):
    """Where the tokens of two inputs part. Made by `EncodingVisualizer.diff`.

    Attributes:
        same: Whether the two have the same ids.
        shared: How many leading ids are equal. A prefix cache can reuse no more than these.
        is_prefix: Whether the ids of one start the other's. That holds for equal ids too.

    Example:
        >>> from tokenseam import EncodingVisualizer
        >>> found = EncodingVisualizer("gpt2").diff("Answer: Fish", "Answer: ")
        >>> found.shared, found.is_prefix, found.findings[0].code
        (2, False, 'prefix-recut')
    """

    def __init__(self, parting: Parting, name: str) -> None:
        super().__init__(document(parting, name))
        self.same: bool = parting.same
        self.shared: int = parting.shared
        self.is_prefix: bool = parting.is_prefix


def diff_inputs(
    backend: Backend, inputs: Sequence[Any], names: Sequence[str] | None, **look: Any
) -> InputDiff:
    remedy = "To read an input with options, pass what align returns for it."
    check_options(look, _LOOK, f"{remedy} See help(EncodingVisualizer.diff).")
    options = Options(**look)
    labels = read_names(names) or ("first", "second")
    first, second = (_place(given, backend) for given in inputs)
    return InputDiff(Parting(first, second, labels, options), backend.name)


def _place(given: Any, backend: Backend) -> Placement:
    if isinstance(given, Alignment):
        tokens = given._placement.tokens
        if tokens.entries != list(map(backend.engine.look_up, tokens.distinct_ids)):
            raise ValueError(
                f"This Alignment was made by another tokenizer than {backend.name}, so its ids "
                "cannot be compared. Use tokenseam.compare to see a text under two tokenizers."
            )
        return given._placement
    values = given.tolist() if hasattr(given, "tolist") else given
    is_list = isinstance(values, Sequence) and not isinstance(values, str | bytes)
    # A list in a list is one row of ids, and a SequenceBPE's input is itself integers.
    is_ids = is_list and backend.engine.takes_text
    is_ids = is_ids and all(isinstance(one, Integral | list) for one in values[:1])
    return align_input(backend, Ids(values) if is_ids else values)


def document(parting: Parting, name: str) -> blocks.Document:
    name, options = escape_controls(name), parting.options
    drawn = parting.blocks(_DRAWN_DIFFERENCES)
    own = [
        finding
        for label, placement in zip(parting.names, parting.placements, strict=True)
        for finding in with_name(label, findings_of(placement))
        if finding.level != "info"
    ]
    found = list(_describe(parting))
    content: list[blocks.Block] = [blocks.Heading(_lead(parting), [name])] if options.header else []
    notes = blocks.Notes(
        found + quoting_only(blocks.pictures_in(drawn), own) if options.notes else []
    )
    # The notes stay in sight, however many differences there are.
    content += [notes, *drawn] if len(drawn) > 1 else [*drawn, notes]
    if parting.is_prefix and not parting.same:
        content.append(blocks.Paragraph(_describe_prefix(parting)))
    if options.legend:
        content.append(blocks.Legend(drawn))
    title = f"Where two inputs of {name} part"
    return blocks.Document(title, content, found + own, options.palette)


def _lead(parting: Parting) -> str:
    shared = parting.shared
    if shared == 1:
        return "The only token is shared" if parting.same else "The first token is shared"
    if not shared:
        return "Neither has a token" if parting.same else "No leading token is shared"
    return f"{'All' if parting.same else 'The first'} {count(shared, 'token')} are shared"


def _describe_prefix(parting: Parting) -> str:
    (_, shorter), (most, longer) = sorted(zip(parting.ends, parting.names, strict=True))
    more = count(most - parting.shared, "more token")
    return f"The tokens of {shorter} start those of {longer}, which has {more}."


def _describe(parting: Parting) -> Iterator[Finding]:
    if parting.is_prefix:
        if parting.same and not parting.opens_alike:
            yield Finding("text-differs", "info", "The texts differ, but get the same ids.")
    elif (side := parting.recut) is not None:
        shorter, longer = parting.names[side], parting.names[1 - side]
        message = f"The text of {shorter} starts that of {longer}, but its tokens do not: "
        yield Finding("prefix-recut", "warning", message + _why_recut(parting, side))
    else:
        kinds = set(map(parting.kind_of, islice(parting.differences(), _DRAWN_DIFFERENCES)))
        is_same_text = parting.opens_alike and parting.rests[0] == parting.rests[1]
        if is_same_text or SAME_TEXT in kinds:
            opening = "The text is the same, but its tokens are not"
            opening = opening if is_same_text else "Some text is the same, but its tokens are not"
            yield Finding("cut-differently", "warning", f"{opening}.{_remedy(parting)}")
        if not is_same_text and kinds != {SAME_TEXT}:
            yield Finding("text-differs", "info", "Their texts differ.")


def _why_recut(parting: Parting, side: int) -> str:
    rest, placement = parting.rests[side], parting.placements[side]
    if not rest:
        piece = quoted(placement.tokens.entry(parting.shared).piece)
        return f"it ends with {piece}. Leave that token off a prompt that is to go on."
    [difference, *others] = islice(parting.differences(), 2)
    joined = text_of_tokens(parting.placements[1 - side], difference[1 - side])[len(rest) :]
    ending = _WHITESPACE.get(rest, quoted(rest))
    if joined and not others:
        effect = f"that {parting.names[1 - side]} joins to {quoted(joined)}"
    elif remedy := _remedy(parting):
        return f"they cut it differently.{remedy}"
    else:
        effect = "that is cut differently when more follows"
    return f"it ends with {ending} {effect}. End the prompt before that."


def _remedy(parting: Parting) -> str:
    """Say how to give one text the same tokens in both, if the inputs show the cause."""
    if parting.has_given_ids:
        return " Where ids must match, pass them on, and do not encode their text again."
    if len({int(one.from_template.sum()) for one in parting.placements}) > 1:
        return " The tokenizer put special tokens around only one; see add_special_tokens."
    return ""
