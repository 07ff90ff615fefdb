"""The former name of `document`, until its importers have moved."""

from tokenseam.explanation.document import document as ExplanationDrawing  # noqa: N812

__all__ = ["ExplanationDrawing"]
