"""Knows a user's function by what it is: its code, and every value that the code can reach.

Pickle's protocol takes objects apart. Pickle itself will not do, nor the hashers built on it: they know a module's
function by its name, or else by its line numbers, and their bytes depend on the order of a set.
"""

import copyreg
import hashlib
import importlib
import operator
import os
import pickle
import re
import runpy
import sys
import threading
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from contextlib import suppress
from functools import cached_property, reduce
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path, PurePath
from types import (
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodDescriptorType,
    ModuleType,
    WrapperDescriptorType,
)

import numpy as np

from likecore._models.custom.declaration import Defined, Definition
from likecore._models.identity import describe
from likecore._models.model import Model, parts_of
from likecore._studies.recognition import bytecode
from likecore._studies.recognition.outside import (
    FOUNDATIONS,
    TRUSTED,
    UnboundedError,
    require_no_reader,
    require_self_contained,
)

_LITERALS = {type(None), bool, int, float, complex, str}
_PLAIN_DATA = {*_LITERALS, list, tuple, dict, set, np.ndarray}
# Code that uses these may read anything.
_UNBOUNDED = eval, exec, globals, __import__, importlib.import_module, runpy.run_path, runpy.run_module, sys.modules
_BY_NAME = getattr, vars, operator.attrgetter, operator.methodcaller  # they take a string for an attribute
_LOCKS = type(threading.Lock()), type(threading.RLock())
_FORMULA = re.compile(r"~|@\w")  # or a query of pandas'
_TERMS = re.compile(r"[-(+*/:<>=]")  # a piece of one, or an expression
_FILE_NAME = re.compile(r".*(/[^/]+|\.[A-Za-z]\w*)")
_HELD_DATA = re.compile(r"pyarrow\.lib\.(\w*Array|Table|RecordBatch)|polars\.[\w.]*\.(DataFrame|Series)")
_HEAP_TYPE = 1 << 9  # the flag of a class that is not built in


def fingerprint(value: object) -> str | None:
    """The same in every process. None if it reaches something that cannot be examined, such as an open file."""
    try:
        return _Hasher().whole(value).hex()
    except Exception:  # an object may refuse to be pickled in any way
        return None


def obstacle(value: object) -> str:
    """Why it has no fingerprint."""
    with suppress(Exception):
        try:
            _Hasher().whole(value)
        except UnboundedError as error:
            return f"it uses {error}, which may read a file or anything else (do any reading outside the function)"
    return "it reaches an object that does not pickle"


def holds_code(value: object) -> bool:
    """Whether it is, or contains, a function or a family of the user's."""
    if isinstance(value, Model):
        return value.specification.identity is not None or any(map(holds_code, parts_of(value)))
    return any(map(holds_code, value)) if isinstance(value, tuple) else callable(value)


class _Hasher:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[object, bytes]] = {}  # it holds each object, so that no id is used again
        self._depth = 0
        self._texts: set[str] = set()
        self._attributes: set[str] = set()

    def whole(self, value: object) -> bytes:
        """With what its strings name, wherever they are kept: they may be formulas, or files."""
        total = self.digest(value)
        named: dict[tuple[str, str], bytes] = {}
        while new := {key: each for key, each in (self._named() | self._settings()).items() if key not in named}:
            named |= {key: self.digest(new[key]) for key in sorted(new)}
        if any(map(_hides_its_uses, (each for each, _ in self._seen.values()))):
            require_no_reader(self._possible_attributes())
        files = (each for each in self._texts if _FILE_NAME.fullmatch(each) and os.path.isfile(each))
        named |= {("", name): _digest_of_file(Path(name)) for name in files}
        return _hash(total + repr(sorted(named.items())).encode()) if named else total

    def _named(self) -> dict[tuple[str, str], object]:
        """By module and name."""
        formulas = list(filter(_FORMULA.search, self._texts))
        if formulas or self._texts & {"predictors", "eval"}:
            formulas += filter(_TERMS.search, self._texts)
        words = set(re.findall(r"\w+", " ".join(formulas)))
        named: dict[tuple[str, str], object] = {}
        for function, _ in self._seen.values() if words else ():
            if isinstance(function, FunctionType) and not _library(module := function.__globals__.get("__name__")):
                named |= {(str(module), name): function.__globals__[name] for name in words & set(function.__globals__)}
        return named

    def _settings(self) -> dict[tuple[str, str], object]:
        """Of the libraries that are passed around, or imported inside a function."""
        names, settings = self._possible_attributes(), {}
        for module, _ in self._seen.values():
            if isinstance(module, ModuleType) and _library(module.__name__):
                for name in sorted(names):
                    require_self_contained(f"{module.__name__}.{name}")
                    if (value := vars(module).get(name)) is not None and _is_setting(value):
                        settings[module.__name__, name] = value
        return settings

    def _possible_attributes(self) -> set[str]:
        is_indirect = "__dict__" in self._attributes or any(id(each) in self._seen for each in _BY_NAME)
        return {name for name in (self._texts if is_indirect else self._attributes) if not _is_special(name)}

    def digest(self, value: object) -> bytes:
        if type(value) is str:
            self._texts.add(value)
        if type(value) in _LITERALS:
            return _hash(repr(value).encode())
        if id(value) not in self._seen:
            self._depth += 1
            self._seen[id(value)] = value, _hash(b"cycle %d" % self._depth)
            self._seen[id(value)] = value, _hash(self._content(value))
            self._depth -= 1
        return self._seen[id(value)][1]

    def _content(self, value: object) -> bytes:
        if isinstance(value, CodeType):
            self._attributes.update(bytecode.attribute_names(value))
        if type(value) is bytes:
            return b"bytes " + value
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return f"array {value.dtype.descr} {value.shape} ".encode() + value.tobytes()
        if type(value) is set or type(value) is frozenset:
            return b"set " + b"".join(sorted(map(self.digest, value)))
        if type(value) is tuple or type(value) is list:
            return b"list " + b"".join(map(self.digest, value))
        if _HELD_DATA.fullmatch(f"{type(value).__module__}.{type(value).__name__}"):  # as pandas' text may be
            return b"data " + pickle.dumps(value, 4)
        try:
            return b"object " + self.digest(_parts(value))
        except Exception:
            if package := _other_package(value):  # what lies deeper would mean nothing to the user
                raise UnboundedError(f"the package {package}") from None
            raise


def _hash(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


def _hides_its_uses(value: object) -> bool:
    """A library that is passed around, or a path. Any name in the code may be that of one of its attributes."""
    if isinstance(value, ModuleType):
        return _library(value.__name__) is not None
    return issubclass(value if isinstance(value, type) else type(value), PurePath)


def _parts(value: object) -> object:
    """What decides how it behaves."""
    if any(value is each for each in _UNBOUNDED):
        raise UnboundedError(getattr(value, "__name__", "sys.modules"))
    if callable(value) and _library(getattr(value, "__module__", None)):
        require_no_reader([str(getattr(value, "__name__", ""))])
    if isinstance(value, MethodDescriptorType | WrapperDescriptorType) and not _is_trusted_class(value.__objclass__):
        raise UnboundedError(f"the compiled class {value.__objclass__.__name__}")
    if value is Ellipsis or value is NotImplemented:
        return repr(value)
    if type(value) is dict or type(value) is MappingProxyType:
        return list(value.items())
    if value is sys.stdout or value is sys.stderr or isinstance(value, _LOCKS):
        return "no effect on results"
    if "py_func" in getattr(value, "__dict__", ()):  # Numba pickles a random id
        return [getattr(value, name, None) for name in ("py_func", "targetoptions")]
    match value:
        case FunctionType():
            return _function_parts(value)
        case KeysView() | ValuesView() | ItemsView():
            return list(value)
        case PurePath():
            return str(value)
        case CodeType():
            return bytecode.behaviour(value)
        case CellType():
            return _contents(value)
        case ModuleType():
            return _module_parts(value)
        case type():
            return _class_parts(value)
        case staticmethod() | classmethod():
            return type(value), value.__func__
        case property():
            return value.fget, value.fset
        case cached_property():
            return value.func
        case np.vectorize():  # which also caches ufuncs
            return value.pyfunc, value.otypes, value.excluded, value.signature
        case np.random.RandomState() if value is np.random.normal.__self__:  # type: ignore[attr-defined]
            return "NumPy's global generator"  # every distribution of SciPy's holds it
        case Definition():
            return _family_parts(value)
        case Model() if not isinstance(value, Defined):
            return describe(value), parts_of(value)
    return _pickled_parts(value)


def _function_parts(function: FunctionType) -> object:
    code, namespace = function.__code__, function.__globals__
    bound = function.__defaults__, function.__kwdefaults__, function.__closure__
    if library := _library(namespace.get("__name__")):  # a decorator's closure holds the user's function
        if library == "functools" and hasattr(function, "registry"):  # that of singledispatch also holds a cache
            return library, function.registry
        return library, code.co_qualname, None if _is_exported(function) else bound
    read = [_look_up(path, namespace) for path in bytecode.global_paths(code)]
    read += [namespace[name] for name in bytecode.quoted_names(code) if name in namespace]
    for module, names, level in bytecode.imports(code):
        with suppress(ImportError):  # the function may expect that
            imported = __import__(module, namespace, None, names, level)
            is_own = names and not _library(imported.__name__)
            read.append([getattr(imported, name, None) for name in names] if is_own else imported)
    return code, bound, vars(function), read


def _look_up(path: list[str], namespace: Mapping[str, object]) -> object:
    """Of a user's module, only the attribute that is named counts. A library's may be a setting, as `sys.argv` is."""
    name, *attributes = path
    value = namespace[name] if name in namespace else getattr(sys.modules["builtins"], name, None)
    while attributes and isinstance(value, ModuleType) and not _library(value.__name__):
        value = getattr(value, attributes.pop(0), None)
    if not attributes or not isinstance(value, ModuleType | type):
        return value
    library = _library(value.__name__ if isinstance(value, ModuleType) else value.__module__)
    require_no_reader(attributes if library else [])
    inner = value
    while attributes and isinstance(inner, ModuleType):
        require_self_contained(".".join([inner.__name__, *attributes]))
        inner = vars(inner).get(attributes.pop(0), ...)
    is_plain_use = isinstance(value, ModuleType) and value.__name__ != "pathlib"
    return library if is_plain_use else value, inner if _is_setting(inner) else None


def _is_setting(value: object) -> bool:
    return type(value) in _PLAIN_DATA or any(value is each for each in (*_UNBOUNDED, *_BY_NAME))


def _contents(cell: CellType) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:  # not yet assigned
        return []


def _module_parts(module: ModuleType) -> object:
    return _library(module.__name__) or {name: each for name, each in vars(module).items() if not _is_special(name)}


def _class_parts(kind: type) -> object:
    library = _library(kind.__module__)
    if library and (_is_exported(kind) or not kind.__flags__ & _HEAP_TYPE):
        return library, kind.__qualname__
    members = {
        name: each
        for name, each in vars(kind).items()
        if name != "_abc_impl" and (not _is_special(name) or callable(each) or isinstance(each, classmethod))
    }
    own_metaclass = [] if _library(type(kind).__module__) else [type(kind)]
    return kind.__name__, kind.__bases__, members, *own_metaclass


def _is_trusted_class(kind: type) -> bool:
    """A class that is written in Rust may claim to be of the module builtins."""
    is_impostor = kind.__module__ == "builtins" and kind.__flags__ & _HEAP_TYPE and not _is_exported(kind)
    return _library(kind.__module__) is not None and not is_impostor


def _family_parts(definition: Definition) -> object:
    """The digest stands for the formulas that were traced."""
    specification = definition.specification
    assert specification.identity is not None
    untraced = ["rvs", "base", *(["log_density"] if specification.opaque else [])]
    roles = [str(each.role) for each in specification.parameters]
    return specification.identity.digest, roles, specification.start, [vars(definition).get(name) for name in untraced]


def _pickled_parts(value: object) -> object:
    reducer = copyreg.dispatch_table.get(type(value))
    recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    if not isinstance(recipe, str):
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]
    library = _library(getattr(value, "__module__", None))
    if not library and hasattr(value, "__wrapped__"):  # as by functools.cache
        return type(value), value.__wrapped__
    pickle.dumps(value)  # which fails unless the name leads to it
    if not library and not isinstance(value, np.ufunc) and (callable(value) or hasattr(value, "__dict__")):
        raise UnboundedError(recipe)
    return library, recipe


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_exported(value: FunctionType | type) -> bool:
    """Whether its name leads to it in a library."""
    module = sys.modules.get(value.__module__)
    found = reduce(lambda owner, name: getattr(owner, name, None), value.__qualname__.split("."), module)
    return found is value and _library(value.__module__) is not None  # type: ignore[comparison-overlap]


def _library(name: object) -> str | None:
    """What stands for a trusted module. None for any other Python, which is examined instead."""
    if not isinstance(name, str) or name == "__main__" or name not in sys.modules:
        return None
    package, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None)
    if package in TRUSTED or (package in sys.stdlib_module_names and (not file or _is_standard(file))):
        require_self_contained(name)
        if package == "mpmath":  # its precision is a global setting
            name += f" {sys.modules[package].mp.prec}"
        return f"{name} {sys.modules[package].__version__}" if package in TRUSTED - FOUNDATIONS else name
    if package in sys.builtin_module_names or (file and file.endswith(tuple(EXTENSION_SUFFIXES))):
        raise UnboundedError(f"the compiled module {name}")
    return None


def _is_standard(file: str) -> bool:
    """A user's module may have the name of a standard one."""
    return Path(file).is_relative_to(Path(pickle.__file__).parent) or "lib-dynload" in Path(file).parts


def _other_package(value: object) -> str | None:
    """The installed package that it comes from, unless that is trusted."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    package = str(name).partition(".")[0]
    folders = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
    is_installed = package != "__main__" and {"site-packages", "dist-packages"} & set(folders)
    return package if is_installed and package not in TRUSTED else None


def _digest_of_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
