"""The search's former place, until its importers have moved."""

from tokenseam.vocabulary.vocabulary import Pattern, search

__all__ = ["Pattern", "search"]
