"""Import optional dependencies, naming the extra that provides them."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say that `purpose` needs the given extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}, which cannot be imported. Install the extra "
            f"tokenseam[{extra}]: run pip install '.[{extra}]' in the tokenseam folder."
        ) from error
