"""The vector kernels at every width. Built for the baseline instruction set, 8 lanes run without AVX-512."""

import ctypes
import math
import os
import shlex
import subprocess
from ctypes import CFUNCTYPE, c_double, c_int, c_int64, c_ssize_t, c_void_p
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.checks import HANG, ROOT
from tests.support.exact import log, mp

LENGTHS = [*range(1, 21), 23, 24, 25, 33, 57, 1024, 1025, 2051, 5 * 1024 + 7]
EPS = 2.0**-52
GUARD = 12345.0
exp = cache(lambda x: float(mp.exp(x, prec=80)))


class Scan(ctypes.Structure):
    _fields_ = (*((name, c_double) for name in ("low", "high", "sum", "weight")), ("has_nan", c_int), ("whole", c_int))


class Kernels(ctypes.Structure):
    """As in kernels.h."""

    _fields_ = (
        ("convert_counts", CFUNCTYPE(c_int, c_void_p, c_ssize_t, c_void_p)),
        ("scan_counts", CFUNCTYPE(c_int, c_void_p, c_ssize_t, c_void_p)),
        ("tally", CFUNCTYPE(None, c_void_p, c_int, c_ssize_t, c_int64, c_int, c_void_p)),
        ("scan", CFUNCTYPE(None, c_void_p, c_void_p, c_ssize_t, c_void_p)),
        ("log_ratios", CFUNCTYPE(None, c_void_p, c_ssize_t, c_double, c_void_p)),
        ("exponentials", CFUNCTYPE(None, c_void_p, c_ssize_t, c_double, c_double, c_void_p)),
        ("log_product", CFUNCTYPE(c_double, c_void_p, c_ssize_t, c_double)),
        ("deviation_sums", CFUNCTYPE(None, c_void_p, c_void_p, c_ssize_t, c_double, c_double, c_void_p)),
        ("log_gap_sums", CFUNCTYPE(None, c_void_p, c_void_p, c_ssize_t, c_double, c_void_p)),
        ("tilted_sums", CFUNCTYPE(None, c_void_p, c_void_p, c_ssize_t, c_double, c_void_p)),
        ("rising_slopes", CFUNCTYPE(None, c_void_p, c_ssize_t, c_double, c_double, c_void_p)),
        ("rising_powers", CFUNCTYPE(None, c_void_p, c_ssize_t, c_double, c_void_p)),
        ("rising_logs", CFUNCTYPE(c_double, c_void_p, c_ssize_t, c_double, c_double)),
        ("dot", CFUNCTYPE(c_double, c_void_p, c_void_p, c_ssize_t)),
        ("triple_dot", CFUNCTYPE(c_double, c_void_p, c_void_p, c_void_p, c_ssize_t)),
        ("add_multiple", CFUNCTYPE(None, c_void_p, c_ssize_t, c_double, c_double, c_void_p)),
    )


@pytest.fixture(scope="module", params=[2, 4, 8], ids="{} lanes".format)
def call(request, tmp_path_factory):
    """Calls a kernel. With `out=`, it returns that many outputs, having checked that no more were written."""
    path, source = tmp_path_factory.mktemp("kernels") / "kernels.so", ROOT / "src/_likecore/numerics/kernels.cpp"
    flags = ["-std=gnu++17", "-O0", "-shared", "-fPIC", "-Wno-psabi", f"-DLANES={request.param}", "-DTABLE=table"]
    subprocess.run([*shlex.split(os.environ.get("CXX", "c++")), *flags, source, "-o", path], check=True, timeout=HANG)
    kernels = Kernels.in_dll(ctypes.CDLL(str(path)), "table")

    def call(name, *arguments, out=0):
        outputs = [np.full(out + 8, GUARD)] if out else []
        pointers = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in (*arguments, *outputs)]
        result = getattr(kernels, name)(*pointers)
        assert all((output[out:] == GUARD).all() for output in outputs)
        return outputs[0][:out] if out else result

    return call


def values(low, high):
    """Each length takes a prefix, so reading beyond the end changes the result. Repeats keep mpmath quick."""
    rng = np.random.default_rng(1)
    return rng.choice(rng.uniform(low, high, 300), LENGTHS[-1] + 8)


POSITIVE = {
    "ordinary": (values(0.01, 9), 2.7),
    "near the reference": (3 + values(-1e-9, 1e-9), 3.0),
    "far apart": (10 ** values(-140, 140), 1e-20),
}
positive = pytest.mark.parametrize(("x", "reference"), POSITIVE.values(), ids=POSITIVE)
weighted = pytest.mark.parametrize("weights", [None, values(0, 3)[::-1].copy()], ids=["plain", "weighted"])


def assert_sums(actual, terms, weights, n):
    for total, row in zip(actual, terms, strict=True):
        row = np.asarray(row)[:n] * (1 if weights is None else weights[:n])
        assert abs(total - math.fsum(row)) <= 16 * EPS * math.fsum(abs(row)), n


def tabulate(function, x):
    distinct, positions = np.unique(x, return_inverse=True)
    return np.array([float(function(each)) for each in distinct.tolist()])[positions]


def test_convert_counts(call):
    x = values(0, 2**52).astype(np.int64)
    for n in LENGTHS:
        assert call("convert_counts", x, n, out=n).tolist() == x[:n].tolist()
        for last, accepted in [(2**52 - 1, 1), (2**52, 0), (-1, 0)]:
            assert call("convert_counts", np.array([*x[: n - 1], last, -1]), n, np.empty(n)) == accepted


def test_scan_counts(call):
    x, result = values(7, 2**20).astype(np.int64), Scan()
    for n in LENGTHS:
        assert call("scan_counts", x, n, ctypes.addressof(result))
        assert (result.low, result.high, result.sum, result.weight) == (x[:n].min(), x[:n].max(), x[:n].sum(), n)
        for last, accepted in [(2**20 - 1, 1), (2**20, 0), (2**32, 0), (-1, 0)]:
            assert call("scan_counts", np.array([*x[: n - 1], last, -1]), n, ctypes.addressof(result)) == accepted


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize(("low", "bins"), [(0, 1), (3, 16), (250, 33), (2**53 - 64, 64)])
def test_tally(call, dtype, low, bins):
    offsets = values(0, bins).astype(np.int64)
    for n in [1, 2, 7, 254, 255]:
        out = np.full(96, -1)
        call("tally", (low + offsets).astype(dtype), dtype is np.int64, n, low, bins, out)
        assert out[:bins].tolist() == np.bincount(offsets[:n], minlength=bins).tolist()
        assert (out[math.ceil(bins / 32) * 32 :] == -1).all()


@weighted
def test_scan(call, weights):
    def scan(x, n):
        result = Scan()
        call("scan", x, weights, n, ctypes.addressof(result))
        return result

    x = np.round(values(5, 1000))
    for n in LENGTHS:
        result = scan(x, n)
        assert (result.low, result.high, result.has_nan, result.whole) == (x[:n].min(), x[:n].max(), 0, 1)
        assert_sums([result.sum, result.weight], [x, np.ones(n)], weights, n)
        for position in {0, n // 2, n - 1}:
            here = np.arange(len(x)) == position
            assert scan(np.where(here, np.nan, x), n).has_nan
            result = scan(np.where(here, 0.5, x), n)
            assert (result.whole, result.low) == (0, 0.5)


@pytest.mark.parametrize(
    ("x", "reference"),
    [*POSITIVE.values(), (10 ** values(-323, 308), 1e300), (10 ** values(-323, -300), 1e-315)],
    ids=[*POSITIVE, "whole range", "subnormal"],
)
def test_log_ratios(call, x, reference):
    expected = tabulate(lambda each: log(each) - log(reference), x)
    for n in LENGTHS:
        assert_allclose(call("log_ratios", x, n, reference, out=n), expected[:n], rtol=4 * EPS)


@pytest.mark.parametrize("reach", [1, 500])
def test_exponentials(call, reach):
    x = values(-reach, reach)
    expected = 1.5 * tabulate(exp, np.clip(-2 * x, -708, 709))
    for n in LENGTHS:
        assert_allclose(call("exponentials", x, n, -2, 1.5, out=n), expected[:n], rtol=4 * EPS)


@positive
def test_log_product(call, x, reference):
    terms = tabulate(lambda each: log(each) - log(reference), x)
    for n in LENGTHS:
        expected = pytest.approx(math.fsum(terms[:n]), abs=EPS * (n + 8 + math.fsum(abs(terms[:n]))))
        assert call("log_product", x, n, reference) == expected


@weighted
@positive
def test_deviation_sums(call, x, reference, weights):
    deviations = (x - reference) / 4
    for n in LENGTHS:
        sums = call("deviation_sums", x, weights, n, reference, 0.25, out=2)
        assert_sums(sums, [deviations, deviations**2], weights, n)


@weighted
@positive
def test_log_gap_sums(call, x, reference, weights):
    gaps = tabulate(lambda each: mp.mpf(each) / reference - 1 - log(each) + log(reference), x)
    for n in LENGTHS:
        sums = call("log_gap_sums", x, weights, n, reference, out=2)
        assert_sums(sums, [(x - reference) / reference, gaps], weights, n)


@weighted
def test_tilted_sums(call, weights):
    y = values(-12, 0)
    terms = [y**power * tabulate(exp, 2 * y) for power in range(6)]
    for n in LENGTHS:
        assert_sums(call("tilted_sums", y, weights, n, 2, out=6), terms, weights, n)


@pytest.mark.parametrize(("base", "step"), [(1, 0.375), (0.25, 2**-30), (0.75, 0)])
def test_rising_sums(call, base, step):
    tail, j = values(0, 50), np.arange(LENGTHS[-1], dtype=float)
    u, logs = 1 / (base + j * step), tabulate(log, base + j * step)
    for n in LENGTHS[:-2]:  # these sum in sequence, and their callers keep them short
        sums = call("rising_slopes", tail, n, base, step, out=5)
        assert_sums(sums, [u, j * u, u * u, j * u * u, (j * u) ** 2], tail, n)
        assert_sums([call("rising_logs", tail, n, base, step)], [logs], tail, n)
        shares = j * step / (1 + j * step)
        assert_sums(call("rising_powers", tail, n, step, out=4), [shares**power for power in (1, 2, 3, 4)], tail, n)


@weighted
def test_dot(call, weights):
    x = values(-5, 5)
    for n in LENGTHS:
        assert_sums([call("dot", x, weights, n)], [x], weights, n)


def test_add_multiple(call):
    x = np.round(values(-50, 50))
    for n in LENGTHS:
        assert call("add_multiple", x, n, 3, 0.5, out=n).tolist() == (GUARD + (x[:n] - 3) / 2).tolist()


def test_triple_dot(call):
    x, y, z = values(-5, 5), values(0, 1)[::-1].copy(), values(2, 3)
    for n in LENGTHS:
        assert_sums([call("triple_dot", x, y, z, n)], [x * y], z, n)
