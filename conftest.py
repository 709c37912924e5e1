import sys

import numpy as np
import pytest

import likecore as lc


def pytest_addoption(parser):
    parser.addoption("--fuzz-sets", type=int, default=500, help="random data sets for each family")
    parser.addoption("--fuzz-seed", type=int, default=0, help="another seed gives other data sets")
    parser.addoption("--fuzz-workers", type=int, default=1, help="processes that fit them; 0 is one for each core")


@pytest.fixture(autouse=True)
def _docstring_names(doctest_namespace):
    doctest_namespace.update(lc=lc, np=np)


@pytest.fixture(autouse=True)
def _figures_off_screen(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
