"""A function's fingerprint changes with all that it can reach, and with nothing else."""

import os
import subprocess
import sys
from types import ModuleType

import pytest

from likecore._studies.fingerprints import fingerprint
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
    "library's setting": "typing.likecore_test = ?\ndef f(x): return x * typing.likecore_test",
    "environment": "os.environ['LIKECORE_TEST'] = '?'\ndef f(x): return x * int(os.environ['LIKECORE_TEST'])",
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
    monkeypatch.setenv("LIKECORE_TEST", "")
    monkeypatch.setattr("typing.likecore_test", None, raising=False)


def of(source):
    namespace = {"__name__": "__main__"}
    exec(IMPORTS, namespace)
    exec(compile(source, "script", "exec"), namespace)
    return fingerprint(namespace["f"])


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


def test_other_strings_and_other_variables_of_the_environment_do_not_count(monkeypatch):
    source = "mu = ?\ndef f(x): return {'mu': lc.fit(M, x, predictors={'mu': 'a + b'}), 'c': os.getenv('C')}"
    first = of(source.replace("?", "1"))
    monkeypatch.setenv("LIKECORE_TEST", "other")
    assert first == of(source.replace("?", "2")) is not None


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


def test_an_installed_package_is_known_by_its_files(tmp_path, monkeypatch):
    def installed(place, text):
        path = tmp_path / place / "site-packages" / "tools" / "__init__.py"
        path.parent.mkdir(parents=True)
        path.touch()
        path.with_name("inner.py").write_text(text)
        monkeypatch.setitem(sys.modules, "tools", ModuleType("tools"))
        sys.modules["tools"].__file__ = str(path)
        return of("import tools\ndef f(x): return tools.g(x)")

    assert installed("a", "C = 1") == installed("b", "C = 1") != installed("c", "C = 2")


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
