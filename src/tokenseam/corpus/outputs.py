"""Keep a job's outputs from replacing its inputs."""

import os
from collections.abc import Iterable
from pathlib import Path

from tokenseam.backends.load import files_of
from tokenseam.corpus.sources import Source


def refuse_overwriting(
    outputs: Iterable[Path], source: Source, tokenizers: Iterable[object] = ()
) -> None:
    """Raise if one of `outputs` is a file of the corpus or of a tokenizer, under any name."""
    # Path.is_file raises for a path that cannot be reached, which check_writable explains better.
    existing = list(filter(os.path.isfile, map(Path.expanduser, outputs)))
    for output in existing:
        if isinstance(source, list) and any(map(output.samefile, source)):
            raise ValueError(
                f"The output {output} is also an input. Write it under another name, outside the "
                "corpus's folder."
            )
    for tokenizer in tokenizers:
        for output in existing:
            if any(map(output.samefile, files_of(tokenizer))):
                raise ValueError(
                    f"Writing {output} would replace a file of the tokenizer. Give the output "
                    "another name."
                )
