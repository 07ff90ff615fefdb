"""These tests need tokenizers 1.0, so `make test-tokenizers-1` runs them in another environment."""

from tokenseam.backends.libraries.tokenizers import IS_VERSION_1

collect_ignore_glob = [] if IS_VERSION_1 else ["test_*.py"]
