"""Tell the two generations of the `tokenizers` library apart."""

from tokenizers import Tokenizer

# Version 1.0 encodes only through a compiled copy of a tokenizer. It has no offsets or trainers.
IS_VERSION_1 = hasattr(Tokenizer, "compile")
GET_VERSION_0 = 'run pip install "tokenizers<1".'
