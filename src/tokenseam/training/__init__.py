"""Train BPE on text and on integers, with the trainer of the tokenizers library."""
