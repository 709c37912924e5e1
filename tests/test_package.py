"""Importing, versions, the choice of kernels, and the examples in the manual."""

import inspect
import re

import pytest

import likecore as lc
from _likecore.numerics import simd
from tests.support.checks import ROOT, run_python

PAGES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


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


def test_the_manual_has_examples():
    assert "README.md" in PAGES


@pytest.mark.parametrize("name", PAGES)
def test_a_page_runs_from_top_to_bottom(name, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in PAGES[name]:
        exec(compile(block, name, "exec"), names)
        assert capsys.readouterr().out or "print(" not in block


def test_the_reference_lists_exactly_the_public_names():
    public = []
    for name in lc.__all__:
        value = getattr(lc, name)
        public += [f"{name}.{each}" for each in value.__all__] if inspect.ismodule(value) else [name]
    listed = re.findall(r"^\| `(.+?)` \|", (ROOT / "docs" / "reference" / "api.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(public)
