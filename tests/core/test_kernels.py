"""The vector kernels at every width. Built for the baseline instruction set, 8 lanes run without AVX-512."""

import ctypes
import math
import os
import shlex
import subprocess
from ctypes import CFUNCTYPE, c_double, c_int, c_int64, c_ssize_t, c_void_p
from functools import cache, partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from tests.support.checks import HANG, ROOT
from tests.support.exact import log, mp

LENGTHS = [*range(1, 21), 23, 24, 25, 33, 57, 1024, 1025, 2051, 5 * 1024 + 7]
EPS = 2.0**-52
BLOCKS = [n for n in LENGTHS if n <= 256]
GUARD = 12345.0
exp = cache(lambda x: float(mp.exp(x, prec=80)))


class Scan(ctypes.Structure):
    _fields_ = (*((name, c_double) for name in ("low", "high", "sum", "weight")), ("has_nan", c_int), ("whole", c_int))


class Span(ctypes.Structure):
    _fields_ = (("first", c_int), ("end", c_int))


class Operand(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("mask", c_ssize_t))


class PredictedRows(ctypes.Structure):
    _fields_ = (
        ("n", c_ssize_t),
        *((name, c_void_p) for name in ("predictor", "weight", "slope", "curvature", "cross")),
        ("sums", c_double * 3),
    )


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
        ("apply", c_void_p),
        ("checksum", c_void_p),
        ("sort_few", CFUNCTYPE(None, c_void_p, c_ssize_t, c_ssize_t, c_void_p)),
        ("scan_intervals", CFUNCTYPE(None, c_void_p, c_ssize_t, c_void_p)),
        ("split_lifetimes", CFUNCTYPE(c_double, c_void_p, c_ssize_t, c_void_p, c_void_p)),
        ("log_gamma_curves", CFUNCTYPE(None, c_void_p, c_ssize_t, c_void_p, c_void_p, c_void_p)),
        ("combine", CFUNCTYPE(None, c_void_p, c_int, c_double, c_ssize_t, c_void_p)),
        ("add_dots", CFUNCTYPE(None, c_void_p, c_int, c_void_p, c_ssize_t, c_void_p)),
        ("add_products", CFUNCTYPE(None, c_void_p, Span, Span, c_void_p, c_ssize_t, c_void_p)),
        ("poisson_rows", CFUNCTYPE(None, c_void_p, c_void_p)),
        ("binomial_rows", CFUNCTYPE(None, c_void_p, c_void_p, Operand)),
        ("negative_binomial_rows", CFUNCTYPE(None, c_void_p, c_void_p, c_double)),
        ("weibull_rows", CFUNCTYPE(None, c_void_p, c_void_p, c_void_p, c_double, c_double)),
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


def test_intervals(call):
    times, scan = values(-3, 9), np.zeros(6)
    events = np.arange(len(times)) % 3 != 1
    ends = np.column_stack([times, np.where(events, times, np.inf)])
    for n in BLOCKS:
        exact, censored, flags = times[:n][events[:n]], times[:n][~events[:n]], np.empty(n)
        call("scan_intervals", ends, n, scan)
        assert scan[:5].tolist() == [
            min(exact),
            max(exact),
            max(censored, default=-np.inf),
            np.inf,
            max(abs(times[:n])),
        ]
        assert scan[5:].view(np.int32).tolist() == [1, 0]
        assert call("split_lifetimes", ends, n, copied := np.empty(n), flags) == min(exact)
        assert (copied == times[:n]).all()
        assert (flags == events[:n]).all()
        bounded = np.vstack([ends[: n - 1], [2, 1]])
        call("scan_intervals", bounded, n, scan)
        assert scan[5:].view(np.int32)[0] == 0
        assert np.isnan(call("split_lifetimes", bounded, n, copied, flags))


def test_log_gamma_curves(call):
    z = np.concatenate([10 ** values(-3, 3)[:57], [1e-30, 1e30]])
    for n in [*BLOCKS, len(z)]:
        value, slope = np.empty(n), np.empty(n)
        curvature = call("log_gamma_curves", z, n, value, slope, out=n)
        assert_allclose(value, special.gammaln(z[:n]), rtol=1e-14, atol=1e-14)
        assert_allclose(slope, special.digamma(z[:n]), rtol=1e-14, atol=1e-14)
        assert_allclose(curvature, special.polygamma(1, z[:n]), rtol=1e-13)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 8, 40])
def test_sums_over_a_design(call, count):
    rng = np.random.default_rng(1)
    columns, weights, factors = rng.normal(size=(count, 64)), rng.random(64), rng.normal(size=count)
    pointers = np.array([column.ctypes.data for column in columns], np.intp)
    addends = np.column_stack([pointers.view(float), np.full(count, 0.5), factors])
    for n in BLOCKS:
        design, dots, triangle = columns[:, :n], np.ones(count), np.ones(count * (count + 1) // 2)
        assert_allclose(call("combine", addends, count, 2.0, n, out=n), 2 + factors @ (design - 0.5), atol=1e-13)
        call("add_dots", pointers, count, weights, n, dots)
        assert_allclose(dots, 1 + design @ weights[:n], atol=1e-13)
        first, second = Span(0, count // 3), Span(count // 3, count)
        for down, across in [(first, first), (second, first), (second, second)]:
            if down.end > down.first and across.end > across.first:
                call("add_products", pointers, down, across, weights, n, triangle)
        assert_allclose(triangle, 1 + (design * weights[:n] @ design.T)[np.tril_indices(count)], atol=1e-13)


COUNTS, TRIALS, LOGS = np.floor(values(0, 7)), np.full(64, 7.0), values(-2, 0)[::-1].copy()
EVENTS = (COUNTS > 1).astype(float)
ROW_KERNELS = {  # the arguments, and each row's value at a predictor and a step of the shared parameter
    "poisson_rows": ((COUNTS,), lambda row, eta, step: COUNTS[row] * eta - mp.exp(eta)),
    **{
        f"binomial_rows {mask}": (
            (COUNTS, Operand(TRIALS.ctypes.data, mask)),
            lambda row, eta, step: COUNTS[row] * eta - 7 * log(1 + mp.exp(eta)),
        )
        for mask in (0, -1)
    },
    "negative_binomial_rows": (
        (COUNTS, 0.0625),
        lambda row, eta, step: (
            COUNTS[row] * eta - (COUNTS[row] + 1 / (0.0625 + step)) * log(1 + (0.0625 + step) * mp.exp(eta))
        ),
    ),
    "weibull_rows": (
        (LOGS, EVENTS, 0.5, 1.5),
        lambda row, eta, step: (z := 1.5 * mp.exp(step) * (0.5 - eta + LOGS[row])) * EVENTS[row] - mp.exp(z),
    ),
}


@cache
def row_terms(name):
    """The value; the derivatives along the predictor and across; and those in the shared parameter."""
    orders, function = [(0, 0), (1, 0), (2, 0), (1, 1), (0, 1), (0, 2)], ROW_KERNELS[name][1]
    return np.array([
        [float(mp.diff(partial(function, row), (mp.mpf(eta), 0), order)) for order in orders]
        for row, eta in enumerate(values(-3, 3)[: BLOCKS[-1]])
    ]).T  # fmt: skip


@weighted
@pytest.mark.parametrize("name", ROW_KERNELS)
def test_terms_along_a_predictor(call, name, weights):
    predictor, expected = values(-3, 3), row_terms(name)
    for n in BLOCKS:
        outputs = np.zeros((3, n))
        pointers = [None if each is None else each.ctypes.data for each in (predictor, weights, *outputs)]
        rows = PredictedRows(n, *pointers)
        call(name.split()[0], ctypes.addressof(rows), *ROW_KERNELS[name][0])
        terms = expected[:, :n] * (1 if weights is None else weights[:n])
        assert_allclose(outputs, terms[1:4], rtol=1e-13, atol=1e-13)
        assert_allclose(rows.sums, terms[[0, 4, 5]].sum(axis=1), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("size", [1, 2, 7, 8, 9, 100, 128])
def test_a_sort_keeps_ties_in_order(call, size):
    x, order = np.random.default_rng(size).integers(-9, 9, size) / 4, np.empty(size, np.intp)
    call("sort_few", x, size, 5, order)
    np.testing.assert_array_equal(order, 5 + np.argsort(x, kind="stable"))
