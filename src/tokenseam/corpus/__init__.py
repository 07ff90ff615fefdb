"""Read corpora that do not fit in memory, and run jobs over them."""
