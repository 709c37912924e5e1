"""Against what an expert would write for one model: a loop that returns only the estimates, with no checks."""

import math
from functools import partial

import numba
import numpy as np
import pytest
from workloads import MODELS, samples

import likecore as lc

STEP = 1e-5  # Newton converges quadratically, so a relative step this small leaves an error near 1e-10


@numba.njit(fastmath=True, error_model="numpy")
def negative_binomial_loop(rows):
    """Newton on the dispersion, through the tail counts G[j] = #(x > j)."""
    estimates, tails, n = np.empty((len(rows), 2)), np.empty(4096), rows.shape[1]
    for index, x in enumerate(rows):
        top, total, squares = 0, 0, 0
        for value in x:
            top, total, squares = max(top, value), total + value, squares + value * value
        tails[: top + 1] = 0
        for value in x:
            tails[value] += 1
        above = float(n)
        for j in range(top):
            above -= tails[j]
            tails[j] = above
        mu = total / n
        a = max((squares / n - mu * mu - mu) / (mu * mu), 0.0)
        while a > 0:
            slope = curvature = 0.0
            for j in range(top):
                ratio = j / (1 + j * a)
                slope += tails[j] * ratio
                curvature -= tails[j] * ratio * ratio
            log, shrunk = math.log1p(a * mu), mu / (1 + a * mu)
            slope += n * (log / a - mu) / a
            curvature += n * (shrunk + mu - 2 * log / a) / (a * a)
            step = -slope / curvature if curvature < 0 else math.copysign(a / 2, slope)
            a += max(step, -a / 2)
            if abs(step) < STEP * a:
                break
        estimates[index] = mu, a
    return estimates


@numba.njit(fastmath=True, error_model="numpy")
def weibull_loop(rows):
    """Newton on the shape's profile score, from the log-moment start."""
    n = rows.shape[1]
    estimates, logs = np.empty((len(rows), 2)), np.empty(n)
    for index, x in enumerate(rows):
        for i in range(n):
            logs[i] = math.log(x[i])
        centre, squares = logs.mean(), 0.0
        for i in range(n):
            logs[i] -= centre
            squares += logs[i] ** 2
        shape = math.pi / math.sqrt(6 * squares / n)
        while True:
            total = first = second = 0.0
            for i in range(n):
                power = math.exp(shape * logs[i])
                total, first, second = total + power, first + power * logs[i], second + power * logs[i] ** 2
            mean = first / total
            step = (1 / shape - mean) / (second / total - mean**2 + 1 / shape**2)
            shape += step
            if abs(step) < STEP * shape:
                break
        estimates[index] = shape, math.exp(centre + (math.log(total / n) + step * mean) / shape)
    return estimates


def weibull_arrays(rows, block=256):
    """The same in NumPy, on blocks that stay in cache."""
    estimates, n = np.empty((len(rows), 2)), rows.shape[1]
    for first in range(0, len(rows), block):
        logs = np.log(rows[first : first + block])
        centre = logs.mean(axis=1)
        logs -= centre[:, None]
        squares = logs**2
        shape = np.pi / np.sqrt(6 * squares.mean(axis=1))
        while True:
            powers = np.exp(shape[:, None] * logs)
            total = powers.sum(axis=1)
            mean = np.vecdot(powers, logs) / total
            step = (1 / shape - mean) / (np.vecdot(powers, squares) / total - mean**2 + 1 / shape**2)
            shape += step
            if (np.abs(step) < STEP * shape).all():
                break
        estimates[first : first + block] = np.c_[shape, np.exp(centre + (np.log(total / n) + step * mean) / shape)]
    return estimates


@pytest.mark.parametrize("side", ["baseline", "likecore"])
@pytest.mark.parametrize(
    ("family", "peer", "loop", "target"),
    [("NB", "Numba", negative_binomial_loop, 1), ("Weibull", "Numba", weibull_loop, 2),
     ("Weibull", "NumPy", weibull_arrays, 2)],
)  # fmt: skip
def test_against_a_specialised_loop(measure, family, peer, loop, target, side):
    rows, timed = samples(family), partial(measure, f"fit_many, {family}, against {peer}", side, target=target)
    theirs = loop(rows)
    if side == "baseline":
        timed(lambda: loop(rows), count=len(rows))
    else:
        fits = timed(lambda: lc.fit_many(MODELS[family], rows, threads=1), count=len(rows))
        np.testing.assert_allclose(np.transpose(list(fits.params.values())), theirs, rtol=1e-6)
