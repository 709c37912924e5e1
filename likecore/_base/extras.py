"""Imports what only an extra installs."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f'this needs {package}, which is likecore\'s extra "{extra}": '
            f'run pip install {package}, or pip install ".[{extra}]" in the clone'
        ) from error
