"""Search a tokenizer's vocabulary, and audit it."""
