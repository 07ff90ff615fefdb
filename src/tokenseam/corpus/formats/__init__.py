"""The formats of a corpus's files, one to a module. `registry` lists them."""
