"""Moved."""

from tokenseam.comparison import blocks_above, blocks_below, compare, document

__all__ = ["blocks_above", "blocks_below", "compare", "document"]
