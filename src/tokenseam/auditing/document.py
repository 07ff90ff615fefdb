"""Draw an audit: each finding with its example, then what the vocabulary is spent on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from textwrap import indent
from typing import Any, NamedTuple

from markupsafe import Markup

from tokenseam._base.findings import Finding
from tokenseam._base.wording import count, escape_controls
from tokenseam.rendering.colors import Palette
from tokenseam.rendering.descriptions import header_details
from tokenseam.rendering.html import legend
from tokenseam.rendering.html.styler import Styler
from tokenseam.rendering.html.templating import render_template
from tokenseam.rendering.html.text import write_blocks
from tokenseam.rendering.picture import Picture
from tokenseam.rendering.terminal import text as terminal
from tokenseam.rendering.terminal.tables import lay_out_table
from tokenseam.vocabulary.vocabulary import EntryTable

_MOST_BARS = 12
_LONGEST_BAR = 24


class Section(NamedTuple):
    """A finding, its example and the tokens that it is about."""

    finding: Finding
    picture: Picture | None
    table: EntryTable | None


class Bar(NamedTuple):
    """A row of a chart. `length` is 1 for the longest bar."""

    label: str
    tokens: str
    share: str
    length: float

    @property
    def in_blocks(self) -> str:
        return "█" * round(self.length * _LONGEST_BAR)


@dataclass(frozen=True)
class AuditDrawing:
    """The content of an `Audit`.

    Attributes:
        name: The tokenizer's name.
        library: The library that encoded the examples.
        size: How many tokens there are.
        sections: What was found, the worst first.
        passed: The names of the checks that found nothing.
        scripts: How many tokens have a character of each script, the most first.
        lengths: How many ordinary tokens have each number of characters.
    """

    name: str
    library: str
    size: int
    sections: Sequence[Section]
    passed: Sequence[str]
    scripts: Mapping[str, int]
    lengths: Mapping[int, int]

    @property
    def title(self) -> str:
        return f"Audit of {escape_controls(self.name)}"

    @property
    def palette(self) -> Palette:
        return Palette()

    @property
    def findings(self) -> list[Finding]:
        return [section.finding for section in self.sections]

    @property
    def counts(self) -> list[str]:
        levels = Counter(finding.level for finding in self.findings)
        return [
            count(self.size, "token"),
            count(levels["error"], "error"),
            count(levels["warning"], "warning"),
            count(levels["info"], "note"),
        ]

    def html_body(self, styler: Styler) -> Iterable[str]:
        def drawn(picture: Picture) -> Markup:
            blocks = (markup for _, markup in write_blocks(picture, styler))
            return Markup("".join(chain.from_iterable(blocks)))

        sections = [
            (finding, picture and drawn(picture), table and table.html_rows(styler))
            for finding, picture, table in self.sections
        ]
        yield render_template(
            "vocabulary/templates/audit.html",
            styler,
            name=escape_controls(self.name),
            library=self.library,
            counts=self.counts,
            sections=sections,
            legend=list(legend.legend_items(self._pictures(), styler)),
            passed=self._passed(),
            charts=self._charts(),
        )

    def terminal_text(self, color: bool) -> str:
        name = terminal.bold(escape_controls(self.name), color)
        lines = [f"{name} {header_details(self.library, self.counts)}"]
        for finding, picture, table in self.sections:
            lines += ["", f"{terminal.write_finding(finding, color)} [{finding.code}]"]
            if picture is not None:
                lines.append(indent(terminal.write_text(picture, color), "    "))
            if table is not None and finding.level != "info":
                lines += [f"    {row}" for row in table.terminal_rows()]
        closing = ["   ".join(terminal.legend_items(self._pictures(), color)), self._passed()]
        lines += ["", *filter(None, closing)]
        for title, bars in self._charts().items():
            figures = lay_out_table([bar[:3] for bar in bars], has_figures=True)
            lines += ["", title]
            lines += [
                f"{row}  {bar.in_blocks}".rstrip() for row, bar in zip(figures, bars, strict=True)
            ]
        return "\n".join(lines)

    def figure_blocks(self) -> Iterator[dict[str, Any]]:
        from tokenseam.rendering.figures import blocks  # Few programs need it.

        yield blocks.heading(escape_controls(self.name), header_details(self.library, self.counts))
        for finding, picture, _ in self.sections:
            yield from blocks.notes([finding])
            if picture is not None:
                yield blocks.text_block(picture)
        if pictures := self._pictures():
            yield from blocks.legend(pictures)
        if self.passed:
            yield blocks.heading("", self._passed())
        for title, bars in self._charts().items():
            rows = [(bar.label, bar.in_blocks, bar.tokens, bar.share) for bar in bars]
            yield blocks.heading(title)
            yield blocks.table([("", "", "tokens", "share"), *rows], left_columns=2)

    def _pictures(self) -> list[Picture]:
        return [section.picture for section in self.sections if section.picture is not None]

    def _passed(self) -> str:
        return f"Checked, with nothing found: {'; '.join(self.passed)}." if self.passed else ""

    def _charts(self) -> dict[str, list[Bar]]:
        scripts = {name.replace("_", " "): tokens for name, tokens in self.scripts.items()}
        if len(scripts) > _MOST_BARS:
            rest = list(scripts.values())[_MOST_BARS - 1 :]
            scripts = dict(list(scripts.items())[: _MOST_BARS - 1])
            scripts[f"{len(rest)} others"] = sum(rest)
        lengths: Counter[str] = Counter()
        for length, tokens in self.lengths.items():
            lengths[str(length) if length < _MOST_BARS else f"{_MOST_BARS} or more"] += tokens
        charts = {"Tokens by script": scripts, "Tokens by length in characters": lengths}
        return {title: list(self._bars(counts)) for title, counts in charts.items() if counts}

    def _bars(self, counts: Mapping[str, int]) -> Iterator[Bar]:
        for label, tokens in counts.items():
            share = f"{tokens / self.size:.1%}" if tokens * 1000 >= self.size else "<0.1%"
            yield Bar(label, f"{tokens:,}", share, tokens / max(counts.values()))
