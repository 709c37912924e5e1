"""Tells which libraries are trusted to depend on their arguments alone, and which of their parts read beyond them.

Any other package is examined as the user's own code is, and compiled code cannot be. Watching a run would not do:
Python's audit events miss compiled readers, the environment, other processes, and what was cached before the run.
"""

import re
import sys
from collections.abc import Iterable

FOUNDATIONS = {"likecore", "_likecore", "numpy", "scipy", "pandas"}  # a study of built-in models needs them no less
TRUSTED = {*FOUNDATIONS, "mpmath", "numba", "sklearn", "statsmodels"}

# The rest of the standard library counts as a way out. These reach a file only through one of the names below.
_SELF_CONTAINED = re.compile(
    r"""_*(abc|argparse|array|base64|binascii|bisect|blake2|builtins|calendar|cmath|codecs|collections(_abc)?|concurrent
    |contextlib|contextvars|copy|copyreg|csv|dataclasses|datetime|decimal|enum|fractions|functools|future__|gc|graphlib
    |hashlib|heapq|inspect|io|itertools|json|logging|math|multiprocessing|numbers|operator|pathlib|pickle|pprint|queue
    |random|re|reprlib|statistics|string|struct|sys|textwrap|thread|threading|time|timeit|traceback|types|typing
    |unicodedata|uuid|warnings|weakref|zlib|zoneinfo)""",
    re.VERBOSE,
)
# The parts of trusted libraries that exist to deal with files or the system.
_GATEWAY = re.compile(
    r"""((scipy|pandas)\.io|(scipy|sklearn|statsmodels)\.datasets|statsmodels\.(iolib|tsa\.x13)|logging\.config
    |numpy\.(ctypeslib|distutils|f2py|lib\.(format|npyio))|multiprocessing\.(connection|managers|shared_memory))\b""",
    re.VERBOSE,
)
# Their other readers. A test looks through NumPy, SciPy and pandas for any that is missing.
_READER = re.compile(
    r"""(read|load|open|scan|fetch|download|connect)(_\w+)?|load(txt|mat|arff)|genfromtxt|from_?(\w*file|regex)
    |\w+_file|\w*File(IO)?|memmap|DataSource|HDFStore|r?glob|iterdir|exists|is_dir|stat|input|stdin
    |ArgumentParser|currentframe|_getframe""",
    re.VERBOSE,
)


class UnboundedError(Exception):
    """Its argument names something through which a function may read anything."""


def require_self_contained(path: str) -> None:
    """Of a library's module, or of a dotted name in one."""
    package = path.partition(".")[0]
    if package in sys.stdlib_module_names and not _SELF_CONTAINED.fullmatch(package):
        raise UnboundedError(f"the module {package}")
    if gateway := _GATEWAY.match(path):
        raise UnboundedError(f"the module {gateway[0]}")


def require_no_reader(names: Iterable[str]) -> None:
    if readers := sorted(filter(_READER.fullmatch, names)):
        raise UnboundedError(readers[0])
