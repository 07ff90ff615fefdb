"""Show how a BPE built each token of a text, merge by merge."""

from tokenseam.rendering.explanation.drawing import explain

__all__ = ["explain"]
