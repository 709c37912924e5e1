"""A sample's log-likelihood in NumPy, and SciPy's climbs on it. Nothing here uses likecore."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

from tests.families.fuzz.composed import recession
from tests.families.fuzz.composed.laws import log_between
from tests.families.fuzz.composed.samples import offset_in

FAR = 40  # on a link scale, as good as infinite


class End(NamedTuple):
    loglik: float
    point: np.ndarray
    predictors: np.ndarray
    is_level: bool
    is_spike: bool


def sides_of(sample):
    if not sample.is_censored:
        return sample.law.certain_side(sample.lower, **sample.known)
    return 1.0 * np.isinf(sample.upper) - np.isinf(sample.lower)


class Surface:
    """The coefficients in `held` are fixed, and rows that the others can make certain are left out.

    A point has orthogonal coordinates, in which 1 is a large step. Predictors have a row for each parameter.
    """

    def __init__(self, sample, held=None):
        self.sample, self.law, held = sample, sample.law, held or {}
        names, n = list(self.law.parameters), len(sample.lower)
        self.offsets, free = np.zeros((len(names), n)), [[] for _ in names]
        self.offsets[0] = offset_in(sample.options)
        for name, (parameter, column) in sample.coefficients.items():
            if name in held:
                self.offsets[names.index(parameter)] += held[name] * column
            else:
                free[names.index(parameter)].append(column)
        self.designs = [np.reshape(columns, (-1, n)).T for columns in free]
        self.kept = ~recession.certain_rows(self.designs[0], sides_of(sample))
        self.weights = (sample.options.get("freq_weights", 1) * np.ones(n))[self.kept]
        steps = [each.step * np.sqrt(self.kept.sum()) for each in self.law.parameters.values()]
        self.bases = [step * self.span(design) for step, design in zip(steps, self.designs, strict=True)]
        self.basis = linalg.block_diag(*self.bases)
        self.size = self.basis.shape[1]

    def span(self, design):
        kept = np.linalg.qr(design)[0][self.kept]
        return linalg.orth(kept, rcond=1e-9) if abs(kept).sum() > 1e-9 else kept[:, :0]

    def predictors(self, points):
        moves = (points @ self.basis.T).reshape(*points.shape[:-1], len(self.bases), self.kept.sum())
        return np.moveaxis(self.offsets[:, self.kept] + moves, -2, 0)

    def nearest(self, predictors):
        """From the predictors of every row."""
        return (predictors - self.offsets)[:, self.kept].ravel() @ self.basis / (self.basis**2).sum(axis=0)

    def coefficients(self, points):
        """Those that the rows which are left determine are right, and the others arbitrary."""
        maps = [
            np.linalg.pinv(design[self.kept]) @ basis for design, basis in zip(self.designs, self.bases, strict=True)
        ]
        return points @ linalg.block_diag(*maps).T

    def log_terms(self, at):
        law, sample = self.law, self.sample
        lower, upper = sample.lower[self.kept], sample.upper[self.kept]
        terms = law.log_density(lower, *at, **{name: column[self.kept] for name, column in sample.known.items()})
        if sample.is_censored:
            below, above = law.log_tails(lower, *at), law.log_tails(upper, *at)
            cases = [lower == upper, np.isinf(upper), np.isinf(lower)]
            terms = np.select(cases, [terms, below[1], above[0]], log_between(below, above))
        if sample.entry is not None:
            terms = terms - law.log_tails(sample.entry[self.kept], *at)[1]
        return terms

    def loglik(self, points):
        """-inf where the terms are so large that doubles cannot be trusted."""
        at = self.predictors(points)
        total = self.log_terms(at) @ self.weights
        return np.where(np.isfinite(total) & self.law.is_computable(*at).all(axis=-1), total, -np.inf)

    def slopes(self, points, step=1e-6):
        shifts = step * np.eye(self.size)
        points = points[..., None, :]
        return (self.loglik(points + shifts) - self.loglik(points - shifts)) / (2 * step)

    def information(self, point, step):
        shifts = step * np.eye(self.size)
        return (self.slopes(point - shifts, step) - self.slopes(point + shifts, step)) / (2 * step)

    def climb(self, start):
        shifts = 1e-6 * np.vstack([np.zeros(self.size), np.eye(self.size), -np.eye(self.size)])

        def loss(point):
            values = -self.loglik(point + shifts)
            if not np.isfinite(values).all():
                return 1e30, np.zeros(self.size)
            return values[0], (values[1 : self.size + 1] - values[self.size + 1 :]) / 2e-6

        point, is_level = start, True
        if self.size:
            found = optimize.minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-6, "maxiter": 300})
            point, is_level = found.x, found.fun < 1e30 and abs(found.jac).max() < 1e-4 * self.weights.mean()
        at, everywhere = self.predictors(point), self.sample.truth.copy()
        everywhere[:, self.kept] = at
        is_spike = bool(self.law.is_spike and self.kept.any() and self.law.is_spike(*at))
        return End(float(self.loglik(point)), point, everywhere, is_level, is_spike)


def predictors_at(sample, estimates):
    """An edge is taken as a value far out, and an estimate that is NaN for having no effect as 0."""
    names = list(sample.law.parameters)
    predictors = np.zeros_like(sample.truth)
    predictors[0] = offset_in(sample.options)
    for name, (parameter, column) in sample.coefficients.items():
        value = on_the_link(sample, name, estimates[name])
        predictors[names.index(parameter)] += np.nan_to_num(value, posinf=FAR, neginf=-FAR) * column
    return predictors


def on_the_link(sample, name, value):
    return sample.law.parameters[name].link(value) if name in sample.law.parameters else value


def off_the_link(sample, name, value):
    return sample.law.parameters[name].inverse(value) if name in sample.law.parameters else value
