"""The nodes and weights of an integral over a SciPy distribution's support."""

import math
from itertools import pairwise

import numpy as np

TAIL = 1e-16


def over_the_support(twin):
    low, high = twin.support()
    if hasattr(twin, "pmf"):
        return counts(twin)
    if high < math.inf:
        return gauss_legendre(low, high, 40)
    return positives(twin) if low == 0 else reals(twin)


def counts(twin):
    low, top = twin.support()
    if top == math.inf:
        top = next(2**k for k in range(2, 20) if twin.sf(2**k) < TAIL**1.2)
    return np.arange(low, top + 1.0), 1.0


def reals(twin):
    """The trapezoid rule, which converges geometrically for these integrands."""
    return np.linspace(twin.ppf(TAIL**1.2), twin.isf(TAIL**1.2), 60, retstep=True)


def positives(twin):
    logs, step = np.linspace(np.log(twin.ppf(TAIL**1.2)), np.log(twin.isf(TAIL**1.2)), 400, retstep=True)
    return np.exp(logs), np.exp(logs) * step


def through_quantiles(twin):
    """Gauss's rule in the log of the smaller tail, for densities with a jump, a kink at the median, or a long tail."""
    pieces = [gauss_legendre(start, end, 14) for start, end in pairwise([math.log(2), 2, 5, 12, 27, 55])]
    depths, weights = map(np.concatenate, zip(*pieces, strict=True))
    x = np.concatenate([twin.ppf(np.exp(-depths)), twin.isf(np.exp(-depths))])
    return x, np.tile(weights * np.exp(-depths), 2) / twin.pdf(x)


def gauss_legendre(low, high, size):
    nodes, weights = np.polynomial.legendre.leggauss(size)
    return low + (high - low) * (nodes + 1) / 2, (high - low) * weights / 2
