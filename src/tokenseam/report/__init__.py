"""Measure tokenizers on corpora, and show, save and load the figures."""
