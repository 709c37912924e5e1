"""Tells which parts of a library can read what lies outside the process.

Watching a run would not do. Python's audit events miss compiled readers, such as those of Polars and Arrow, as well as
other processes and any branch that was not taken.
"""

import re
import sys
from collections.abc import Iterable

# The rest of the standard library counts as a way out. These reach a file only through one of the names below.
_SELF_CONTAINED = re.compile(
    r"""_*(abc|argparse|array|base64|binascii|bisect|blake2|builtins|calendar|cmath|codecs|collections(_abc)?|concurrent
    |contextlib|contextvars|copy|copyreg|csv|dataclasses|datetime|decimal|enum|fractions|functools|future__|gc|graphlib
    |hashlib|heapq|inspect|io|itertools|json|logging|math|multiprocessing|numbers|operator|pathlib|pickle|pprint|queue
    |random|re|reprlib|statistics|string|struct|sys|textwrap|thread|threading|time|timeit|traceback|types|typing
    |unicodedata|uuid|warnings|weakref|zlib|zoneinfo)""",
    re.VERBOSE,
)
# Libraries agree well on what to call a reader.
_READER = re.compile(
    r"""(read|load|open|scan|fetch|download|connect)(_\w+)?|load(txt|mat|arff)|readsav|(im|mm|hb_)read|genfromtxt
    |from_?(file|regex|csv|parquet)|\w+_file|\w*File(IO|System\w*)?|memmap|memory_map|DataSource|HDFStore|LazyFrame
    |(Parquet)?[Dd]atasets?|r?glob|iterdir|exists|is_dir|stat|input|stdin""",
    re.VERBOSE,
)


class UnboundedError(Exception):
    """Its argument names something through which a function may read anything."""


def require_self_contained(module: str) -> None:
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names and not _SELF_CONTAINED.fullmatch(package):
        raise UnboundedError(f"the module {package}")


def require_no_reader(names: Iterable[str]) -> None:
    if readers := sorted(filter(_READER.fullmatch, names)):
        raise UnboundedError(readers[0])
