"""Importing, versions, and the choice of kernels."""

import re

import pytest

import likecore as lc
from _likecore.numerics import simd
from tests.support.checks import ROOT, run_python


def test_importing_and_fitting_load_nothing_heavy():
    script = "import sys, likecore as lc; print(lc.fit(lc.Poisson(), [1])); print(*sys.modules)"
    loaded = set(run_python("-c", script).stdout.split())
    assert loaded & {"likecore", "pandas", "scipy", "tqdm", "matplotlib"} == {"likecore"}


def test_versions_agree():
    assert re.search(r"\bversion: '(.*?)'", (ROOT / "meson.build").read_text())[1] == lc.__version__


@pytest.mark.parametrize("name", simd.supported)
def test_each_set_of_kernels_gives_the_tabulated_fits(name):
    script = f"""
import likecore, pytest
assert likecore.simd() == {name!r}
test = "tests/families/accuracy/test_fits.py::test_tabulated_fits"
raise SystemExit(pytest.main(["-q", "-p", "no:cacheprovider", test]))
"""
    result = run_python("-c", script, LIKECORE_SIMD=name, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert result.returncode == 0, result.stdout + result.stderr


def test_unknown_kernels_are_refused():
    assert re.search("ImportError.*'mmx'.*baseline", run_python("-c", "import likecore", LIKECORE_SIMD="mmx").stderr)
