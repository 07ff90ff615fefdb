"""One engine for each tokenizer library."""
