"""Ordinal and multinomial regression in NumPy and SciPy alone, with the extended maximum of Geyer (2009).

The likelihood rises with each of some linear contrasts of the parameters. A linear program finds those that can
run off without lowering any other. They are then taken as infinite, and the rest is an ordinary maximisation.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, optimize, special

LAWS = {  # the distribution function, its complement, and the density
    "logit": (special.expit, lambda z: special.expit(-z), lambda z: special.expit(z) * special.expit(-z)),
    "probit": (special.ndtr, lambda z: special.ndtr(-z), lambda z: np.exp(-z * z / 2) / np.sqrt(2 * np.pi)),
    "cloglog": (lambda z: -np.expm1(-np.exp(z)), lambda z: np.exp(-np.exp(z)), lambda z: np.exp(z - np.exp(z))),
}
FAR = 500.0


@dataclass
class Oracle:
    y: np.ndarray  # each row's position among the levels
    design: np.ndarray  # without an intercept
    weights: np.ndarray
    offset: np.ndarray
    levels: int

    def running(self, held=None):
        """Which contrasts run off, with one parameter `held` or none."""
        matrix = self.contrasts.reshape(-1, self.contrasts.shape[-1])
        rows, size = matrix.shape
        bounds = [(0, 0) if index == held else (None, None) for index in range(size)] + [(0, 1)] * rows
        cost = np.r_[np.zeros(size), -np.ones(rows)]
        found = optimize.linprog(cost, np.hstack([-matrix, np.eye(rows)]), np.zeros(rows), bounds=bounds)
        return (found.x[size:] > 0.5).reshape(self.contrasts.shape[:-1])

    def can_run(self, index, sign):
        """Whether a parameter can go to that side's infinity at no loss. If not, concavity ends its interval."""
        matrix = self.contrasts.reshape(-1, self.contrasts.shape[-1])
        bounds = [(sign, sign) if each == index else (None, None) for each in range(matrix.shape[1])]
        return optimize.linprog(np.zeros(len(bounds)), -matrix, np.zeros(len(matrix)), bounds=bounds).success

    def maximize(self, held=None, value=0.0):
        """The supremum, a point of the limiting model, and the covariance, which is NaN for what is not determined."""
        gone, start = self.running(held), self.start(held, value)
        staying = self.contrasts[~gone] * (np.arange(len(start)) != held)
        span = linalg.orth(staying.T, 1e-10) if staying.any() else np.zeros((len(start), 0))

        def cost(steps):
            rows, gradient = self.terms(start + span @ steps, gone)
            return -self.weights @ rows, -gradient @ span

        def hessian(steps):
            moves = 1e-5 * np.eye(len(steps))
            return np.array([cost(steps + move)[1] - cost(steps - move)[1] for move in moves]) / 2e-5

        steps, covariance = np.zeros(span.shape[1]), np.zeros((len(start), len(start)))
        if span.size:
            steps = optimize.minimize(cost, steps, jac=True, method="BFGS", options={"gtol": 1e-9}).x
            covariance = span @ np.linalg.pinv(hessian(steps)) @ span.T
        is_known = np.isclose((span**2).sum(axis=1), 1, atol=1e-12, rtol=0)
        point = start + span @ steps
        chances = np.exp(self.terms(point, gone)[0])
        return Maximum(-cost(steps)[0], np.where(is_known, point, np.nan), np.sqrt(abs(np.diag(covariance))), chances)


@dataclass
class Maximum:
    loglik: float
    estimates: np.ndarray  # NaN where they are not finite
    errors: np.ndarray
    chances: np.ndarray  # of each row's own level


@dataclass
class Cumulative(Oracle):
    """The parameters are a cut below each later level that occurs, and then the coefficients."""

    link: str = "logit"

    @cached_property
    def seen(self):
        return np.unique(self.y)

    @cached_property
    def contrasts(self):
        """The distance of mu above the cut below, and below the cut above. At an end there is none."""
        rank, cuts = self.seen.searchsorted(self.y), np.eye(len(self.seen) + 1)[:, 1:-1]
        below, above = np.hstack([-cuts[rank], self.design]), np.hstack([cuts[rank + 1], -self.design])
        return np.stack([below * (rank > 0)[:, None], above * (rank < len(self.seen) - 1)[:, None]])

    def start(self, held, value):
        cuts = np.linspace(-1, 1, len(self.seen) + 1)[1:-1]
        point = np.r_[cuts, np.zeros(self.design.shape[1])]
        if held is not None and held < len(cuts):
            point[: len(cuts)] += value - cuts[held]
        elif held is not None:
            point[held] = value
        return point

    def terms(self, point, gone):
        cdf, sf, pdf = LAWS[self.link]
        is_open = gone | ~self.contrasts.any(axis=-1)
        distances = np.where(is_open, FAR, self.contrasts @ point + [self.offset, -self.offset])
        low, high = np.clip([-distances[0], distances[1]], -FAR, FAR)
        mass = np.maximum(np.where(low > 0, sf(low) - sf(high), cdf(high) - cdf(low)), 1e-300)
        pulls = self.weights * np.array([pdf(low), pdf(high)]) * ~is_open / mass
        return np.log(mass), np.einsum("er,erp->p", pulls, self.contrasts)

    def slots(self):
        """For each of our parameters, its place among these, or -1 for a cut with no level on one side."""
        places = self.seen.searchsorted(np.arange(self.levels - 1), side="right") - 1
        cuts = np.where(places < len(self.seen) - 1, places, -1)
        return np.r_[cuts, len(self.seen) - 1 + np.arange(self.design.shape[1])]


class Baseline(Oracle):
    """The parameters are an intercept and the coefficients of each level but the first. The last has the offset."""

    @cached_property
    def contrasts(self):
        """The log-odds of each row's level against each level."""
        columns, levels = np.column_stack([np.ones(len(self.y)), self.design]), np.eye(self.levels)[:, 1:]
        differences = levels[self.y][:, None] - levels
        return (differences[..., None] * columns[:, None, None]).reshape(len(self.y), self.levels, -1)

    def start(self, held, value):
        return value * (np.arange(self.contrasts.shape[-1]) == held)

    def terms(self, point, gone):
        shifts = self.offset[:, None] * (np.arange(self.levels) == self.levels - 1)
        against = shifts - shifts[np.arange(len(self.y)), self.y][:, None] - self.contrasts @ point
        against = np.where(gone, -np.inf, against)
        pulls = self.weights[:, None] * special.softmax(against, axis=1)
        return -special.logsumexp(against, axis=1), np.einsum("rl,rlp->p", pulls, self.contrasts)

    def slots(self):
        return np.arange(self.contrasts.shape[-1])
