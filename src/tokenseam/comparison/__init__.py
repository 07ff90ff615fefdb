"""Draw one text under several tokenizers."""
