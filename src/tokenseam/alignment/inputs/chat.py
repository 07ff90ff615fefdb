"""Align a chat as its template writes it, and mark the template's own text."""

from collections.abc import Sequence
from dataclasses import replace

from tokenseam._base.checks import check_length, check_text
from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, listing, quoted
from tokenseam.alignment.aligner import align_text, place
from tokenseam.alignment.placement import Placement, Region
from tokenseam.backends.chat import Messages, strings_in
from tokenseam.backends.chat.prompts import write_prompt
from tokenseam.backends.chat.template import ChatTemplate, find_content
from tokenseam.backends.tokens import Encoded


def align_chat(template: ChatTemplate, messages: Messages, split: bool | None) -> Placement:
    """Align a chat. `split` is `split_special_tokens`."""
    check_length(sum(map(len, strings_in(messages))))
    text, ids, typed = write_prompt(template, messages, split)
    if ids is None:  # The template writes the special tokens itself.
        placement = align_text(
            template.backend, text, add_special_tokens=False, split_special_tokens=False
        )
    else:
        check_text(text)
        placement = place(template.backend, text, Encoded.bare(ids))
    if typed and split is None:
        placement = placement.with_findings(_typed_control_tokens(typed))
    placement = replace(placement, origin="chat")
    placement = placement.with_findings(*template.find_faults(messages, text))

    if (content := find_content(template, messages, text)) is None:
        note = "The messages cannot be traced through the template, so its own text is not marked."
        return placement.with_findings(Finding("template-not-marked", "info", note))
    is_content, written_data = content
    for stretch in written_data:
        first, last = _token_span(placement, stretch[0]), _token_span(placement, stretch[-1])
        is_content[first.start : last.stop] = True
    placement = placement.with_region("template", Region("characters", ~is_content))
    cost = int(placement.tokens_within("template").sum())
    note = f"The chat template costs {cost:,} of the {count(len(placement.tokens), 'token')}."
    findings = (Finding("template-cost", "info", note), *placement.findings)
    return replace(placement, findings=findings)


def _typed_control_tokens(typed: Sequence[str]) -> Finding:
    message = (
        f"Typed inside a message and read as a control token: {listing([*map(quoted, typed)])}. "
        "The model cannot tell it from the template's own. To read it as plain text, use the "
        "option split_special_tokens."
    )
    return Finding("control-token-in-message", "warning", message)


def _token_span(placement: Placement, position: int) -> range:
    """Return the characters of the tokens at `position`, or that character alone."""
    first, stop = placement.coverage.first, placement.coverage.stop
    if not stop[position]:
        return range(position, position + 1)
    starts, ends = placement.spans
    return range(starts[first[position]], ends[stop[position] - 1])
