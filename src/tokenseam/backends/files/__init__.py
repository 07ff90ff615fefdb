"""One loader for each format of tokenizer file. `registry` lists them."""
