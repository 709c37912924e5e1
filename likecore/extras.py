"""Imports what only an extra installs."""

import importlib
from typing import Any


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'this needs {module.partition(".")[0]}, which is likecore\'s extra "{extra}": '
            f'run pip install ".[{extra}]" in the clone'
        ) from error
