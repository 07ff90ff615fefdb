"""Tell tokenizers apart by what they are, since names such as "BPE" are shared."""

import hashlib

from tokenseam.backends.base import Backend


def fingerprint(backend: Backend) -> str | None:
    try:
        return hashlib.sha256(backend.definition()).hexdigest()
    except TypeError:  # A component written in Python has no saved form.
        return None
