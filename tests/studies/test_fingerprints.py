"""A function's fingerprint changes with all that it can reach, and with nothing else."""

import importlib
import inspect
import os
import re
import subprocess
import sys
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from types import ModuleType

import mpmath
import pytest

from likecore._studies.recognition.fingerprints import fingerprint, obstacle
from tests.support.checks import HANG, ROOT

IMPORTS = """
import abc, dataclasses, enum, functools, logging, math, os, re, sys, threading, typing
import numpy as np, pandas as pd, likecore as lc
from scipy import stats
from scipy.special import expit
from scipy.stats import norm
"""

# Each defines f, and is edited by putting another number for the question mark.
SOURCES = {
    "constant": "def f(x): return x * ?",
    "nested code": "def f(x): return [each * ? for each in x]",
    "operator": "def f(x): return x * 2 if x < ? else x",
    "keyword": "def f(x): return g(a?=x)",
    "attribute": "def f(x): return np.log?(x)",
    "default": "def f(x, c=?): return x * c",
    "keyword default": "def f(x, *, c=?): return x * c",
    "partial": "f = functools.partial(np.clip, a_min=0, a_max=?)",
    "named partial": "def g(x, c): return x * c\nf = functools.update_wrapper(functools.partial(g, c=?), g)",
    "closure": "f = (lambda c: lambda x: x * c)(?)",
    "global": "C = ?\ndef f(x): return x * C",
    "global of a helper": "C = ?\ndef g(x): return x * C\ndef f(x): return (lambda: g(x))()",
    "recursion": "def g(x): return f(x - ?)\ndef f(x): return x and g(x)",
    "array": "C = np.zeros(10_000); C[5000] = ?\ndef f(x): return x @ C",
    "frame": "C = pd.DataFrame({'a': [0, ?], 'b': ['u', 'v']})\ndef f(x): return x @ C.a",
    "polars": "import polars as pl\nC = pl.DataFrame({'a': [0, ?], 'b': ['u', 'v']})\ndef f(x): return x @ C['a']",
    "arrow": "import pyarrow as pa\nC = pa.table({'a': [0, ?], 'b': ['u', 'v']})\ndef f(x): return x @ C['a']",
    "set": "C = {'a', 'b', 'c', 'd?'}\ndef f(x): return x in C or x in {'u', 'v', 'w'}",
    "own attribute": "def f(x): return x * f.c\nf.c = ?",
    "instance": "class F:\n def __call__(self, x): return x * self.c\nf = F(); f.c = ?",
    "method": "class F:\n def g(self, x): return x * ?\nf = F().g",
    "base class": "class B(abc.ABC):\n @property\n def c(self): return ?\nclass F(B): pass\nf = F()",
    "dataclass": "@dataclasses.dataclass(frozen=True, slots=True)\nclass F:\n c: int\nf = F(?)",
    "named tuple": "class F(typing.NamedTuple):\n c: int = ?\ndef f(x): return F().c",
    "enum": "class E(enum.Enum):\n A = ?\ndef f(x): return E.A.value",
    "cache": "@functools.cache\ndef g(x): return x * ?\ndef f(x): return g(x)",
    "decorator": "@np.errstate(all='ignore')\ndef f(x): return x * ?",
    "vectorize": "f = np.vectorize(lambda x: x * ?, otypes=[float]); f([1])",
    "scipy": "D = stats.t(?)\ndef f(x): return D.cdf(x) + norm.cdf(expit(x))",
    "oddments": "L, P = logging.getLogger('a'), re.compile('?')\ndef f(x): return L, P, math.pi, x[..., 0]",
    "formula": "knee = ?\ndef f(x): return lc.fit(lc.Normal(), x, predictors={'mu': '~ I(t > knee)'})",
    "bare formula": "knee = ?\ndef f(x): return lc.fit(lc.Normal(), x, predictors={'mu': 'I(t > knee)'})",
    "formula kept apart": "def g(t): return t**?\nP = {'mu': '~ g(t)'}\ndef f(x): return lc.fit(M, x, predictors=P)",
    "bound formula": """
knee = ?
f = functools.partial(lambda x, **options: lc.fit(M, x, **options), predictors={'mu': '~ I(t > knee)'})""",
    "whole formula kept apart": "def g(t): return t**?\nF = 'y ~ g(t)'\ndef f(x): return lc.fit(M, F, data=x)",
    "formula as a default": "knee = ?\ndef f(x, form='y ~ I(t > knee)'): return lc.fit(M, form, data=x)",
    "formula in pieces": "knee = ?\nT = ['I(t > knee)']\ndef f(x): return lc.fit(M, 'y ~ ' + '+'.join(T), data=x)",
    "query kept apart": "knee = ?\nQ = 't > @knee'\ndef f(x): return x.query(Q)",
    "expression": "knee = ?\ndef f(x): return pd.eval('x - knee')",
    "metaclass": "class K(type): c = ?\nclass F(metaclass=K): pass\ndef f(x): return F.c",
    "setting of an inner import": "typing.likecore_test = ?\ndef f(x):\n import typing\n return typing.likecore_test",
    "namesakes beside an inner import": "def f(x):\n import numpy\n stat = numpy.sum(x)\n return {'load': stat * ?}",
    "library's setting": "typing.likecore_test = ?\ndef f(x): return x * typing.likecore_test",
    "settings with a path": """
import argparse, pathlib
A = argparse.Namespace(c=?, out=pathlib.Path('.'))
def f(x): return x * A.c""",
    "readers' namesakes": "load = ?\ndef f(x): return np.log(x.load + x.open + x.profile() + x.dataset + load)",
    "silenced": "import contextlib, io\ndef f(x):\n with contextlib.redirect_stdout(io.StringIO()): return x * ?",
    "inner import": "def f(x):\n import scipy.stats\n return scipy.stats.t.cdf(x, ?)",
    "lock and stream": "L, S = threading.Lock(), sys.stderr\ndef f(x):\n with L: print(x * ?, file=S)",
    "view": "C = {'a': ?}.values()\ndef f(x): return x * sum(C)",
    "dispatch": "f = functools.singledispatch(lambda x: x); f.register(int, lambda x: x * ?); f(1)",
    "model": "M = lc.Mixture([lc.Normal(sigma=?)] * 2)\ndef f(x): return lc.fit_many(M, x)",
    "sampler": "f = lc.family(params={'m': lc.REAL}, rvs=lambda rng, size, m: ?)(lambda x, m: -(x - m)**2)()",
    "start": "f = lc.family(params={'m': lc.REAL}, start={'m': ?})(lambda x, m: -(x - m)**2)()",
    "untraced": "f = lc.family(params={'m': lc.REAL}, trace=False)(lambda x, m: -(x - ? * m)**2)()",
    "wrapped family": """
g = lc.family(params={'m': lc.POSITIVE}, discrete=True, rvs=lambda rng, size, m: ?)(lambda k, m: k * np.log(m) - m)
f = lc.ZeroInflated(g().reparameterize(params={'t': lc.REAL}, m=lambda t: np.exp(t)))""",
}


@pytest.fixture(autouse=True)
def undone_settings(monkeypatch):
    monkeypatch.setattr("typing.likecore_test", None, raising=False)


def of(source, examine=fingerprint):
    namespace = {"__name__": "__main__"}
    exec(IMPORTS, namespace)
    exec(compile(source, "script", "exec"), namespace)
    return examine(namespace["f"])


def of_all():
    return " ".join(of(source.replace("?", "1")) for source in SOURCES.values())


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_an_edit_is_noticed(source):
    first, again, edited = (of(source.replace("?", number)) for number in "112")
    assert first == again != edited
    assert None not in (first, edited)


def test_another_process_finds_the_same():
    command = [sys.executable, "-c", f"from {__name__} import of_all; print(of_all())"]
    environment = os.environ | {"PYTHONHASHSEED": "5"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=HANG, check=True)
    assert done.stdout.split() == of_all().split()


def test_the_precision_of_mpmath_counts():
    source = "import mpmath\ndef f(x): return mpmath.exp(x)"
    with mpmath.workdps(77):
        finer = of(source)
    assert None is not finer != of(source)


def test_other_strings_do_not_count():
    source = "mu = ?\ndef f(x): return {'mu': lc.fit(M, x, predictors={'mu': 'a + b'})}"
    assert of(source.replace("?", "1")) == of(source.replace("?", "2")) is not None


def test_comments_layout_and_unread_globals_do_not_count():
    plain = "def f(x):\n for each in x: np.log(each)\n return np.exp(x, out=x)"
    dressed = """
import numpy as np
unread = 3

def f(x: float) -> float:
    "A docstring."
    for each in x:  # a comment
        np.log(each)

    return np.exp(
        x,
        out=x,
    )
"""
    assert of(plain) == of(dressed) is not None


@pytest.mark.parametrize(
    "source",
    [
        "import helpers\ndef f(x): return helpers.g(x)",
        "from helpers import g\ndef f(x): return g(x)",
        "def f(x):\n from helpers import g\n return g(x)",
        "def f(x):\n import helpers\n return helpers.g(x)",
        "import helpers\ndef f(x, module=helpers): return module.g(x)",
    ],
)
def test_the_users_other_modules_are_examined(source, monkeypatch):
    def with_helper(constant):
        monkeypatch.setitem(sys.modules, "helpers", ModuleType("helpers"))
        exec(f"C = {constant}\ndef g(x): return x * C", vars(sys.modules["helpers"]))
        return of(source)

    assert with_helper(1) == with_helper(1) != with_helper(2)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(text, file="__init__.py"):
        monkeypatch.setitem(sys.modules, "tools", ModuleType("tools"))
        sys.modules["tools"].__file__ = str(tmp_path / "site-packages" / "tools" / file)
        exec(text, vars(sys.modules["tools"]))

    return install


USES = ["import tools\ndef f(x): return tools.g(f'{x}')", "from tools import g as f", "import tools\nf = tools.G()"]
TOOLS = "import numpy as np\ndef g(x): return {}\nclass G:\n def __call__(self, x): return g(x)"


@pytest.mark.parametrize("use", USES)
def test_an_installed_package_is_examined(install, use):
    def with_factor(factor):
        install(TOOLS.format(f"x * {factor}"))
        return of(use)

    assert with_factor(1) == with_factor(1) != with_factor(2)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("body", ["open(x).read()", "np.load(x)", "__import__('os').environ[x]"])
def test_what_a_package_reads_needs_no_known_name(install, use, body):
    install(TOOLS.format(body))
    assert of(use) is None
    assert of(use, obstacle).startswith("it uses the package tools,")


@pytest.mark.parametrize("use", USES)
def test_compiled_code_is_not_trusted(install, use):
    install(TOOLS.format("x"), f"__init__{EXTENSION_SUFFIXES[0]}")
    assert of(use) is None


@pytest.mark.parametrize("library", ["numpy", "numpy.ma", "numpy.rec", "pandas", "scipy.sparse", "scipy.stats"])
def test_no_reader_of_a_trusted_library_is_missed(library):
    """Whatever starts with a file, and is no writer."""
    module, missed = importlib.import_module(library), []
    for name in module.__all__:
        with suppress(TypeError, ValueError, StopIteration):  # it has no signature
            first = next(iter(inspect.signature(getattr(module, name)).parameters))
            takes_file = re.fullmatch(r"io|fd|fname|\w*(file|path)\w*", first) and not re.match(
                "save|to_|\\w+Writer", name
            )
            if takes_file and of(f"import {library}\ndef f(x): return {library}.{name}(x)"):
                missed.append(name)
    assert missed == []


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return eval('C * x')",
        "def f(x): return globals()['C']",
        "import importlib\ndef f(x): return importlib.import_module('helpers').g(x)",
        "def f(x): return __import__('helpers').g(x)",
        "def f(x): return sys.modules['helpers'].g(x)",
        "G = (each for each in [1])\ndef f(x): return next(G)",
        "f = np.frompyfunc(lambda x: x, 1, 1)",
    ],
)
def test_what_cannot_be_examined_has_none(source):
    assert of(source) is None


READERS = {
    "def f(x): return open(x).read()": "open",
    "import json\ndef f(x):\n with open(x) as file: return json.load(file)": "load",
    "def f(x): return np.load(f'{x}.npy')": "load",
    "def f(x): return np.loadtxt(x)": "loadtxt",
    "def f(x): return np.genfromtxt(x)": "genfromtxt",
    "def f(x): return np.memmap(x)": "memmap",
    "from numpy import fromfile as get\ndef f(x): return get(x)": "fromfile",
    "f = functools.partial(np.loadtxt, delimiter=',')": "loadtxt",
    "def f(x, library=np): return library.load(x)": "load",
    "def f(x): return getattr(np, 'load')(x)": "load",
    "def f(x):\n import numpy\n return numpy.load(x)": "load",
    "def f(x):\n from scipy.io import loadmat\n return loadmat(x)": "the module scipy.io",
    "import scipy\ndef f(x): return scipy.io.whosmat(x)": "the module scipy.io",
    "import pathlib\ndef f(x): return pathlib.os.environ[x]": "the module os",
    "import polars as pl\ndef f(x): return pl.sql(x)": "the package polars",
    "@functools.cache\ndef g(): return pd.read_csv(P)\ndef f(x): return g()": "read_csv",
    "class F:\n def __call__(self, x): return pd.ExcelFile(x)\nf = F()": "ExcelFile",
    "import polars as pl\ndef f(x): return pl.scan_parquet(x).collect()": "the package polars",
    "import polars as pl\nL = pl.scan_csv('a.csv')\ndef f(x): return L.collect()": "the package polars",
    "import pyarrow.parquet as pq\ndef f(x): return pq.read_table(x)": "the package pyarrow",
    "from pyarrow.csv import read_csv as get\ndef f(x): return get(x)": "the package pyarrow",
    "from pathlib import Path\ndef f(x): return Path(x).read_text()": "read_text",
    "import pathlib\ndef f(x): return pathlib.Path(x).read_bytes()": "read_bytes",
    "import pathlib\nP = pathlib.Path('a')\ndef f(x): return (P / x).open()": "open",
    "import pathlib\nf = pathlib.Path('a').read_text": "read_text",
    "def f(x): return lc.load_study(x)": "load_study",
    "def f(x): return os.environ[f'C{x}']": "the module os",
    "from os import environ\ndef f(x): return environ[x]": "the module os",
    "from os import getenv\ndef f(x): return getenv(x)": "the module os",
    "import sqlite3\ndef f(x): return sqlite3.Connection(x)": "the module sqlite3",
    "def f(x):\n import subprocess\n return subprocess.check_output(x)": "the module subprocess",
    "def f(x): return eval(x)": "eval",
    "def f(x):\n import scipy.io\n return scipy.io.mmread(x)": "the module scipy.io",
    "def f(x):\n from scipy import io\n return io.mmread(x)": "the module scipy.io",
    "def f(x):\n import sys\n return sys.modules[x]": "sys.modules",
    "import operator\ndef f(x): return operator.attrgetter('load')(np)(x)": "load",
    "import argparse\nP = argparse.ArgumentParser\ndef f(x): return P().parse_args().c": "ArgumentParser",
    "def f(x): return sys._getframe().f_globals[x]": "_getframe",
}


@pytest.mark.parametrize("source", READERS)
def test_what_reads_outside_the_process_has_none(source):
    assert of(source) is None
    assert of(source, obstacle).startswith(f"it uses {READERS[source]},")


@pytest.mark.parametrize("spelling", ["'{}'", "pathlib.Path('{}')"])
def test_a_file_that_it_names_counts_whatever_reads_it(tmp_path, spelling):
    def with_content(text):
        (tmp_path / "table").write_text(text)
        return of(f"import pathlib\nP = {spelling.format(tmp_path / 'table')}\ndef f(x): return x.unheard_of(P)")

    assert with_content("1") == with_content("1") != with_content("2")
