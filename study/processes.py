"""Starting another Python process from a user's script or notebook."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


def keep_current_folder_off_the_path() -> None:
    """Otherwise a new Python process would import a user's own analysis.py or random.py."""
    os.environ["PYTHONSAFEPATH"] = "1"


@contextmanager
def main_module_hidden() -> Iterator[None]:
    """Otherwise a process started here would run the user's script again, from its first line."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
