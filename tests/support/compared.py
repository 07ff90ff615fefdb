"""Reach into a comparison's document."""

from tokenseam.rendering.blocks import Group, Rows


def rows_of(view):
    [rows] = [
        inner
        for block in view._document.blocks
        for inner in (block.blocks if isinstance(block, Group) else [block])
        if isinstance(inner, Rows)
    ]
    return rows
