"""The names that the command line imports."""

from tokenseam.report.metrics import has_lengths, has_premium

__all__ = ["has_lengths", "has_premium"]
