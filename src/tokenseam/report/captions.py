"""A row's costly words and characters, each with its drawing and its caption."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tokenseam._base.wording import count, quoted
from tokenseam.rendering.view import View
from tokenseam.report.examples import Example
from tokenseam.report.rows import Row

# By tokenizer, corpus and an example's context. A report that was loaded has none.
Drawings = Mapping[tuple[str, str, str], View]

EXPLANATION = (
    "In a sample of each corpus: the extra tokens that each cost in all, and how often it was seen."
)


class Shown(NamedTuple):
    """An example; `view` is `None` if there was no tokenizer to draw it with."""

    text: str
    view: View | None
    caption: str


def examples_of(row: Row, drawings: Drawings) -> Iterator[tuple[str, list[Shown]]]:
    for kind, examples in (("words", row.costly_words), ("characters", row.costly_characters)):
        shown = [
            Shown(
                quoted(example.text, 40),
                drawings.get((row.tokenizer, row.corpus, example.context)),
                _caption(example),
            )
            for example in examples
        ]
        if shown:
            yield kind, shown


def _caption(example: Example) -> str:
    times = "once" if example.occurrences == 1 else count(example.occurrences, "time")
    return f"{example.extra_tokens:,} extra, seen {times}"
