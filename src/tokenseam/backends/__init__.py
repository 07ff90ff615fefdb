"""One adapter per tokenizer library; nothing else knows which library it has."""
