"""The shape of the source: layers that import downwards, no circles, and no reads of another module's private names."""

import ast
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE, CORE = ROOT / "likecore", ROOT / "src" / "_likecore"

# Lowest first. Each is a folder or a module at the top of its package, and the package's own __init__ is above all.
PYTHON_LAYERS = (
    *("_base", "_data", "_tracing", "_models", "_engine", "_inference", "_api", "_studies"),
    *("datasets", "optimize", "plot", "testing"),
)
CORE_LAYERS = (
    *("base", "numerics", "data", "model", "optimize", "distribution"),
    *("families", "compose", "regression", "tape", "fitting", "criteria", "inference", "region", "drivers"),
)
MOST_LOOSE_MODULES = 6
NAMED_TUPLE_METHODS = {"_asdict", "_field_defaults", "_fields", "_make", "_replace"}  # public, despite the underscore

_CYTHON_TEXT = re.compile(r'(?s)""".*?"""|"[^"\n]*"|#[^\n]*')
_CYTHON_IMPORT = re.compile(r"(?m)^[ \t]*((?:from +[\w.]+ +)?c?import +(?:\([^)]*\)|(?:\\\n|.)+))")


class Source:
    """One file of a package. Of Cython, only the imports are parsed."""

    def __init__(self, package: Path, path: Path) -> None:
        self.path = path.relative_to(package.parent)
        self.module = ".".join(self.path.with_suffix("").parts).removesuffix(".__init__")
        text = path.read_text(encoding="utf-8")
        if path.suffix != ".py":
            statements = _CYTHON_IMPORT.findall(_CYTHON_TEXT.sub("", text))
            text = re.sub(r"\bcimport\b", "import", "\n".join(statements))
        self.nodes = list(ast.walk(ast.parse(text, str(path))))

    def imported_names(self) -> Iterator[str]:
        """In full, wherever the statement stands."""
        for node in self.nodes:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                origin = list(self.path.parts[: -node.level]) if node.level else []
                if node.module:
                    origin.append(node.module)
                yield from (".".join([*origin, alias.name]) for alias in node.names)

    def own_attributes(self) -> set[str]:
        """What its classes declare, or assign through self."""
        names = set()
        for node in self.nodes:
            if isinstance(node, ast.ClassDef):
                names.update(_declared(node.body))
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and _is_own(node.value):
                names.add(node.attr)
        return names

    def foreign_attributes(self) -> Iterator[tuple[int, str]]:
        """The line and name of each attribute taken from anything but self, cls or super()."""
        for node in self.nodes:
            match node:
                case (
                    ast.Attribute(value=owner, attr=name)
                    | ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[owner, ast.Constant(value=name), *_])
                ) if not _is_own(owner):
                    yield node.lineno, name


def _declared(body: list[ast.stmt]) -> Iterator[str]:
    for statement in body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            yield statement.name
        elif isinstance(statement, ast.If):
            yield from _declared(statement.body + statement.orelse)
        else:
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            yield from (name.id for name in names if isinstance(name.ctx, ast.Store))


def _is_own(owner: ast.expr) -> bool:
    return ast.unparse(owner) in ("self", "cls", "super()", "type(self)")


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__") and name not in NAMED_TUPLE_METHODS


def sources(package: Path) -> list[Source]:
    return [Source(package, path) for path in sorted(package.rglob("*")) if path.suffix in (".py", ".pyx", ".pxd")]


def imports(package: Path) -> dict[str, set[str]]:
    """For each module, the package's other modules that it imports."""
    files = sources(package)
    graph = {source.module: set() for source in files}
    for source in files:
        for name in source.imported_names():
            while name and name not in graph:
                name = name.rpartition(".")[0]
            if name and name != source.module:
                graph[source.module].add(name)
    return graph


def layer_violations(package: Path, layers: tuple[str, ...]) -> list[str]:
    graph = imports(package)
    heights = {f"{package.name}.{layer}": height for height, layer in enumerate(layers)} | {package.name: len(layers)}
    placed = {module: heights.get(".".join(module.split(".")[:2])) for module in graph}
    if strays := [module for module, height in placed.items() if height is None]:
        return [f"{module} is in no layer" for module in strays]
    return [
        f"{module} imports {other}"
        for module, others in graph.items()
        for other in sorted(others)
        if placed[other] > placed[module]
    ]


def circles(package: Path) -> list[str]:
    graph, found = imports(package), []
    while True:
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            found.append(" -> ".join(circle))
            graph[circle[0]].remove(circle[1])
        else:
            return found


def private_reads(package: Path) -> list[str]:
    files, found = sources(package), []
    modules = {source.module for source in files}
    for source in files:
        for name in source.imported_names():
            if "." in name and name not in modules and _is_private(name.rpartition(".")[2]):
                found.append(f"{source.path.as_posix()} imports {name}")
        own = source.own_attributes()
        for line, name in source.foreign_attributes():
            # The standard library's executors tell their size in no other way, and sys._current_frames is documented.
            if _is_private(name) and name not in own and name not in ("_max_workers", "_current_frames"):
                found.append(f"{source.path.as_posix()}:{line} reads {name}")
    return found


def loose_modules(package: Path) -> set[str]:
    """A Cython module's .pyx, .pxd and .pyi are one."""
    return {path.stem for path in package.iterdir() if path.suffix in (".py", ".pyi", ".pyx", ".pxd")}


def test_python_imports_go_down():
    assert layer_violations(PACKAGE, PYTHON_LAYERS) == []


def test_python_has_no_import_circle():
    assert circles(PACKAGE) == []


def test_no_module_reads_a_private_name_of_another():
    assert private_reads(PACKAGE) == []


@pytest.mark.parametrize("package", [PACKAGE, CORE], ids=["python", "core"])
def test_few_modules_lie_loose(package):
    assert 0 < len(loose_modules(package)) <= MOST_LOOSE_MODULES


def test_core_imports_go_down():
    assert layer_violations(CORE, CORE_LAYERS) == []


@pytest.fixture
def package_of(tmp_path):
    """Writes a package `pkg` from the texts of its files."""

    def write(files):
        for name, text in ({"__init__.py": ""} | files).items():
            path = tmp_path / "pkg" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / "pkg"

    return write


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("py", "import pkg.high.b"),
        ("py", "from pkg.high import b"),
        ("py", "from pkg.high.b import thing"),
        ("py", "from ..high import b"),
        ("py", "def later():\n    from pkg.high.b import thing"),
        ("py", "if TYPE_CHECKING:\n    from pkg.high.b import Thing"),
        ("pyx", "cimport pkg.high.b as b"),
        ("pyx", "from pkg.high cimport (\n    b,  # a comment (with brackets)\n)\ncdef int n"),
        ("pyx", "from pkg.high cimport \\\n    b"),
        ("pyx", "cdef later():\n    from pkg.high.b import thing"),
        ("pxd", "from pkg.high.b cimport Thing\ncdef class Other(Thing):\n    pass"),
        ("pxd", "from ..high.b cimport Thing"),
    ],
)
def test_an_upward_import_is_caught(package_of, suffix, text):
    package = package_of({f"low/a.{suffix}": text, f"high/b.{suffix}": ""})
    assert layer_violations(package, ("low", "high")) == ["pkg.low.a imports pkg.high.b"]
    assert layer_violations(package, ("high", "low")) == []


def test_an_import_of_the_whole_package_is_caught(package_of):
    assert layer_violations(package_of({"low.py": "from pkg import fit"}), ("low",)) == ["pkg.low imports pkg"]


def test_a_module_outside_the_layers_is_caught(package_of):
    assert layer_violations(package_of({"stray.py": ""}), ("low",)) == ["pkg.stray is in no layer"]


def test_prose_in_cython_is_no_import(package_of):
    package = package_of({"low.pyx": '"""Never\nimport pkg.high\n"""\n# cimport pkg.high', "high.pyx": ""})
    assert layer_violations(package, ("low", "high")) == []


def test_a_circle_is_caught(package_of):
    chain = {"a.py": "from pkg import b", "b.py": "from pkg.c import thing", "c.py": ""}
    assert circles(package_of(chain)) == []
    (circle,) = circles(package_of(chain | {"c.py": "def later():\n    import pkg.a"}))
    assert set(circle.split(" -> ")) == {"pkg.a", "pkg.b", "pkg.c"}


@pytest.mark.parametrize(
    "text",
    [
        "from pkg.b import _hidden",
        "from pkg import b\nb._hidden()",
        "def f(model):\n    return model._hidden",
        "def f(model):\n    return getattr(model, '_hidden', None)",
        "def f(model):\n    model._hidden = 1",
        "def _hidden(model):\n    return model._hidden",
        "class A:\n    def f(self):\n        return self.model._hidden",
    ],
)
def test_a_private_read_is_caught(package_of, text):
    (found,) = private_reads(package_of({"a.py": text, "b.py": ""}))
    assert found.endswith("_hidden")


@pytest.mark.parametrize(
    "text",
    [
        "from pkg import _b\nfrom pkg._b import thing\nimport _core",
        "class A(B):\n    def f(self):\n        return self._inherited, super()._inherited",
        "class A:\n    _own: int\ndef own_of(a):\n    return a._own",
        "class A:\n    def f(self, other):\n        self._own = other._own",
        "row._replace(x=row.__class__)",
    ],
)
def test_a_module_may_read_its_own_private_names(package_of, text):
    assert private_reads(package_of({"a.py": text, "_b.py": ""})) == []


def test_loose_modules_are_counted(package_of):
    package = package_of(dict.fromkeys(["a.py", "b.pyx", "b.pxd", "b.pyi", "c.pxd", "folder/d.py", "py.typed"], ""))
    assert loose_modules(package) == {"__init__", "a", "b", "c"}
