"""The names that the command line imports."""

from tokenseam.report.report import Chart, checked_charts, checked_format

__all__ = ["Chart", "checked_charts", "checked_format"]
