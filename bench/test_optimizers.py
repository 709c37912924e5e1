"""The simplex on Rosenbrock's function. The two sides stop by different rules, so the unit is an evaluation."""

import ctypes
import subprocess
from functools import partial

import numpy as np
import pytest
from scipy import LowLevelCallable, optimize

import likecore as lc

START = np.array([-1.2, 1.0])
TARGETS = {"Python": 10, "C": 150}
SOURCE = """
double rosenbrock(int n, double *v) {
    double across = v[1] - v[0] * v[0], along = 1 - v[0];
    return 100 * across * across + along * along;
}
"""


def rosenbrock(v):
    return 100 * (v[1] - v[0] ** 2) ** 2 + (1 - v[0]) ** 2


def compiled(folder):
    library = str(folder / "rosenbrock.so")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library], input=SOURCE, text=True, check=True)
    prototype = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, ctypes.POINTER(ctypes.c_double))
    return LowLevelCallable(prototype(("rosenbrock", ctypes.CDLL(library))))


@pytest.mark.parametrize("side", ["baseline", "likecore"])
@pytest.mark.parametrize("language", TARGETS)
def test_nelder_mead(measure, tmp_path, language, side):
    baseline = partial(optimize.minimize, rosenbrock, START, method="Nelder-Mead")
    ours = partial(lc.optimize.nelder_mead, compiled(tmp_path) if language == "C" else rosenbrock, START)
    call = baseline if side == "baseline" else ours
    row = f"nelder_mead, {language} callable"
    result = measure(row, side, call, count=call().nfev, target=TARGETS[language], unit="evaluation")
    assert result.success
    assert result.fun <= baseline().fun
