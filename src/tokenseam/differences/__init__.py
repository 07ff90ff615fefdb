"""Find what changed between two tokenizers, and the smallest texts that show it."""
