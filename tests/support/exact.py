"""Log-likelihoods in 130 digits, with their derivatives and maxima. Nothing here uses likecore."""

from functools import lru_cache

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 130
# Finite differences and sums over rows ask for the same arguments again and again.
log, log_gamma = lru_cache(4096)(mp.log), lru_cache(4096)(mp.loggamma)


def xlogy(x, y):
    return x * log(y) if x else mp.zero


def log_choose(n, k):
    return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)


def log_rising(a, k):
    return log_gamma(a + k) - log_gamma(a)


def precise(value):
    return [precise(each) for each in value] if np.ndim(value) else mp.mpf(float(value))


def bind(log_density, x, weights):
    """The log-likelihood of the observations `x`, as a function of named parameters."""
    rows = list(zip(precise(x), precise(weights), strict=True))
    return lambda **point: mp.fsum(weight * log_density(each, **point) for each, weight in rows)


def evaluate(log_density, x, point):
    return float(log_density(precise(x), **{name: precise(value) for name, value in point.items()}))


def precise_derivatives(function, point, names, order=2):
    """The value, gradient and (at order 2) Hessian in `names`, unrounded.

    Differences are one-sided, so that they work on an edge, and so short that this costs no digit of a double.
    """
    point = {name: precise(value) for name, value in point.items()}
    steps = {name: (-point[name] or 1) * mp.mpf(2) ** -120 for name in names}

    def moved(*along):
        return function(**point | {name: point[name] + along.count(name) * steps[name] for name in along})

    here, beside = moved(), {name: moved(name) for name in names}
    gradient = np.array([(beside[name] - here) / steps[name] for name in names], dtype=object)
    hessian = np.zeros((len(names), len(names)), dtype=object)
    for i, j in zip(*np.tril_indices(len(names) if order == 2 else 0), strict=True):
        a, b = names[i], names[j]
        hessian[i, j] = hessian[j, i] = (moved(a, b) - beside[a] - beside[b] + here) / steps[a] / steps[b]
    return here, gradient, hessian


def derivatives(function, point, names, order=2):
    value, gradient, hessian = precise_derivatives(function, point, names, order)
    return float(value), gradient.astype(float), hessian.astype(float)


def directions(name, shape, sums_to_one):
    """The ways in which an array parameter can move and stay valid."""
    units = np.eye(int(np.prod(shape))).reshape(-1, *shape)
    for index, unit in zip(np.ndindex(shape), units, strict=True):
        if sums_to_one:
            unit[(*index[:-1], -1)] -= 1
        elif name == "cov":
            unit = np.maximum(unit, unit.swapaxes(-1, -2)) * (index[-1] <= index[-2])
        if unit.any():
            yield unit


def curvature(loglik, point, names, simplexes):
    """The value, the squared distance to the maximum in standard errors, and the covariance of all the entries."""
    moves = [(name, unit) for name in names for unit in directions(name, np.shape(point[name]), name in simplexes)]
    exactly = {name: np.array(precise(value)) for name, value in point.items()}

    def moved(**steps):
        values = dict(exactly)
        for (name, unit), step in zip(moves, steps.values(), strict=True):
            values[name] = values[name] + np.asarray(unit, dtype=object) * step if step else values[name]
        return loglik(**{name: np.asarray(value).tolist() for name, value in values.items()})

    origin = {f"move{i}": 0 for i in range(len(moves))}
    value, score, hessian = derivatives(moved, origin, list(origin))
    basis = np.array(
        [
            np.concatenate([np.ravel(unit) if name == each else np.zeros(np.size(point[each])) for each in names])
            for name, unit in moves
        ]
    )
    cov = np.linalg.inv(-hessian)
    assert (np.linalg.eigvalsh(hessian) < 0).all()
    return value, score @ cov @ score, basis.T @ cov @ basis


def maximum(loglik, start, simplexes=()):
    """The estimates, their standard errors and the value at the maximum near `start`, by Newton's method."""
    point = {name: np.array(precise(value), dtype=object) for name, value in start.items()}
    point |= {name: point[name] / point[name].sum() for name in simplexes}
    moves = [
        (name, (unit * (np.max(np.abs(value)) or 1)).astype(object))
        for name, value in start.items()
        for unit in map(np.atleast_1d, directions(name, np.shape(value), name in simplexes))
    ]
    origin = {f"move{i}": 0 for i in range(len(moves))}

    def moved(steps):
        values = dict(point)
        for (name, unit), step in zip(moves, steps, strict=True):
            values[name] = values[name] + (unit * step).reshape(np.shape(start[name]))
        return {name: np.asarray(value).tolist() for name, value in values.items()}

    def standard_errors(name, cov):
        own = [i for i, (moving, _) in enumerate(moves) if moving == name]
        basis = np.array([moves[i][1].ravel() for i in own])
        return np.diag(basis.T @ cov[np.ix_(own, own)] @ basis) ** 0.5

    for _ in range(20):
        value, score, hessian = precise_derivatives(lambda **steps: loglik(**moved(steps.values())), origin, [*origin])
        information = -mp.matrix(hessian.tolist())
        mp.cholesky(information)  # raises unless this is a maximum
        cov = np.array(mp.inverse(information).tolist())
        point = {name: np.array(each, dtype=object) for name, each in moved(cov @ score).items()}
        if score @ cov @ score < 1e-36:
            errors = {name: standard_errors(name, cov) for name in start}
            return {name: each.ravel() for name, each in point.items()}, errors, value
    raise ArithmeticError(f"Newton's method did not settle from {start}")
