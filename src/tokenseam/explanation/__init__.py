"""Show how a tokenizer reached each token of a text."""
