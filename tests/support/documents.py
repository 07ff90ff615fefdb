"""Read a corpus as the trainers do, with no tokenizer."""

from itertools import chain

from tokenseam.corpus.reading import open_corpora


def read_documents(corpus, **options):
    """Stream a corpus's text. A missing file is reported at once."""
    [source] = open_corpora([corpus], options)
    return chain.from_iterable(source.contents())
