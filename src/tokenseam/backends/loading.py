"""Turn a name, a path or an object into a backend.

`names` brings in the reader of every format, so it is imported only for a name or a path.
"""

import os
from pathlib import Path

from tokenseam.backends.adapting import adapt
from tokenseam.backends.base import Backend


def load_backend(tokenizer: object) -> Backend:
    """Accept every form of tokenizer that the public API takes."""
    if not isinstance(tokenizer, str | os.PathLike):
        return adapt(tokenizer)
    from tokenseam.backends.names import load_name_or_path

    return load_name_or_path(tokenizer)


def files_of(tokenizer: object) -> list[Path]:
    """List the local files that make up a tokenizer given as a path."""
    if not isinstance(tokenizer, str | os.PathLike):
        return []
    from tokenseam.backends.names import files_at

    return files_at(Path(tokenizer).expanduser())
