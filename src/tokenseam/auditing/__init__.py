"""Check a tokenizer for defects, and describe its choices."""
