"""Profiles and Rao's statistic from textbook log-densities, SciPy's line search and mpmath."""

import math
from functools import partial

import numpy as np
from scipy import optimize, stats

from tests.families.registry import BUILT_IN
from tests.support import exact
from tests.support.exact import mp

Z = stats.norm.ppf(0.975)
CRITICAL = Z**2
METHODS = ("profile", "score", "wald")
TESTS = ("lr", "score", "wald")
TEN = np.array([1, 2, 4, 3, 7, 5, 5, 2, 4, 3.0])
OVERDISPERSED = [0, 1, 5, 2, 9, 0, 3, 1, 1, 4]


class Reference:
    """The likelihood behind a fit of one or two parameters. The fit only tells the searches where to start."""

    def __init__(self, fit, values, counts=None, open_ended=False):
        self.family, self.names = type(fit.model).__name__, list(fit.params)
        self.density, self.nobs = BUILT_IN[self.family].log_density, fit.nobs
        self.best = {name: exact.precise(value) for name, value in fit.params.items()}
        self.open_class = len(values) - 1 if open_ended else None
        trials = np.broadcast_to(getattr(fit.model, "trials", 0), len(values))
        counts = np.ones(len(values)) if counts is None else counts
        known = [{"trials": each} if each else {} for each in exact.precise(trials)]
        self.rows = list(zip(exact.precise(values), exact.precise(counts), known, strict=True))
        self.maximum = self.loglik(**self.best)

    def loglik(self, **point):
        total = mp.zero
        for row, (x, count, known) in enumerate(self.rows):
            density = partial(self.density, **known, **point)
            if row == self.open_class:
                total += count * mp.log(1 - mp.fsum(mp.exp(density(mp.mpf(k))) for k in range(int(x))))
            else:
                total += count * density(x)
        return total

    def _moved(self, name, step):
        """Maps the whole line onto the parameter's range, so that a closed edge is an ordinary point."""
        start, step = self.best[name], mp.mpf(step) / mp.sqrt(self.nobs)
        if name in ("p", "rho"):
            return mp.sin(mp.asin(mp.sqrt(start)) + step) ** 2
        if name == "dispersion":
            return mp.sinh(mp.asinh(mp.sqrt(start)) + step) ** 2
        if (self.family, name) == ("Normal", "mu"):
            return start + step * self.best["sigma"]
        return start * mp.exp(step / (self.best["shape"] if (self.family, name) == ("Weibull", "scale") else 1))

    def restricted(self, name, value):
        point = {name: mp.mpf(value)}
        for other in set(self.names) - {name}:

            def drop(step, other=other):
                return float(mp.log1p(abs(self.maximum - self.loglik(**point, **{other: self._moved(other, step)}))))

            point[other] = self._moved(other, optimize.brent(drop, brack=(0.01, 0.1), tol=1e-7))
        return point

    def lr(self, name, value):
        return float(2 * (self.maximum - self.loglik(**self.restricted(name, value))))

    def rao(self, name, value):
        point = self.restricted(name, value)
        score = exact.derivatives(self.loglik, point, self.names, order=1)[1]
        return score @ np.linalg.solve(self.information(**{key: float(each) for key, each in point.items()}), score)

    def information(self, **point):
        if self.family == "Normal":
            return self.nobs * np.diag([1, 2]) / point["sigma"] ** 2
        if self.family == "Gamma":
            shape, scale = point["shape"], point["scale"]
            return self.nobs * np.array([[float(mp.psi(1, shape)), 1 / scale], [1 / scale, shape / scale**2]])
        if self.family == "Weibull":
            shape, scale, lead = point["shape"], point["scale"], 1 - np.euler_gamma
            corner = (math.pi**2 / 6 + lead**2) / shape**2
            return self.nobs * np.array([[corner, -lead / scale], [-lead / scale, (shape / scale) ** 2]])
        return sum(float(count) * self._count_information(known, point) for _, count, known in self.rows)

    def _count_information(self, known, point):
        total, mass, x = 0, 0, 0
        while mass < 1 - 1e-13:
            value, score, _ = exact.derivatives(partial(self.density, mp.mpf(x), **known), point, self.names, order=1)
            total, mass, x = total + math.exp(value) * np.outer(score, score), mass + math.exp(value), x + 1
        return total


def assert_crosses(statistic, estimate, end, critical=CRITICAL):
    """The statistic passes the critical value within 1e-6 of the end's distance from the estimate, or rounding."""
    assert math.isfinite(end)
    margin = max(1e-6 * min(abs(end - estimate), abs(end) * 1e5), 4 * np.spacing(abs(end)))
    margin = math.copysign(margin, end - estimate)
    assert statistic(end - margin) < critical < statistic(end + margin)


def wilson(successes, trials):
    half = Z * np.sqrt(successes * (trials - successes) / trials + CRITICAL / 4)
    upper = successes + CRITICAL / 2 + half
    return successes**2 / trials / upper, upper / (trials + CRITICAL)  # the lower root, without cancellation


def assert_same_ends(actual, expected, estimate):
    """To 1e-6 of the distance from the estimate, or rounding."""
    for end, wanted in zip(actual, expected, strict=True):
        finite = np.isfinite(wanted)
        allowance = np.where(finite, 1e-6 * abs(np.subtract(wanted, estimate)) + 1e-15 * np.abs(wanted), 0)
        np.testing.assert_array_equal(np.where(finite, 0, end), np.where(finite, 0, wanted))
        gaps = abs(np.where(finite, end, 0) - np.where(finite, wanted, 0))
        assert np.all(gaps <= allowance), f"{end} should be {wanted}"
