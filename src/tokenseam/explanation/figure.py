"""Describe an explanation as the blocks of a figure."""

from collections.abc import Iterator, Sequence
from typing import Any

from tokenseam.explanation.explanation import Explanation
from tokenseam.explanation.panels.base import Panel, Style
from tokenseam.explanation.panels.layout import Layout
from tokenseam.explanation.sentences import Part
from tokenseam.rendering.descriptions import header_details
from tokenseam.rendering.figures.blocks import Block, heading, notes


def explanation_blocks(explanation: Explanation, layout: Layout) -> Iterator[Block]:
    yield heading(explanation.name, header_details(explanation.library, explanation.counts))
    if layout.columns:
        columns = [
            {
                "direction": column.direction,
                "cells": [
                    [_label(chip.parts, chip.style) for chip in chips]
                    for chips in column.cells.values()
                ],
            }
            for column in layout.columns
        ]
        yield {
            "kind": "columns",
            "direction": layout.direction,
            "names": layout.stage_names,
            "columns": columns,
        }
    if layout.panels:
        panels = list(map(_panel, layout.panels))
        yield {"kind": "panels", "direction": layout.direction, "panels": panels}
    if layout.legend:
        entries = [
            {"sample": _label(chip.parts, chip.style), "meaning": meaning}
            for chip, meaning in layout.legend
        ]
        yield {"kind": "legend", "entries": entries}
    yield from notes(explanation.findings)


def _label(parts: Sequence[Part], style: Style) -> dict[str, Any]:
    return {"parts": [part._asdict() for part in parts], "style": style._asdict()}


def _panel(panel: Panel) -> dict[str, Any]:
    return {
        "direction": panel.direction,
        "width": panel.width,
        "height": panel.height,
        "has_edge": panel.opens_word,
        "boxes": [{"where": box.where, **_label(box.parts, box.style)} for box in panel.boxes],
    }
