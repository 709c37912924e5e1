"""What is wrong with the fit of one sample. Each check raises `Wrong` at the first fault that it finds."""

import warnings

import numpy as np
from scipy import stats

import likecore as lc
from tests.families.fuzz.composed import recession
from tests.families.fuzz.composed.surface import Surface, off_the_link, on_the_link, predictors_at, sides_of
from tests.families.fuzz.limits import TOLERANCE

CRITICAL = stats.chi2.ppf(0.95, 1)
REACH = 2e-3  # how near SciPy's climbs must come to a height, which may lie at infinity
RESTARTS = 6


class Wrong(Exception):
    """Its arguments are the kind of fault, and the evidence."""


def require(condition, problem, evidence=""):
    if not condition:
        raise Wrong(problem, evidence)


def by_entry(values):
    flat = {}
    for name, value in values.items():
        flat |= {f"{name}[{k}]": each for k, each in enumerate(value)} if np.ndim(value) else {name: value}
    return flat


class Verdict:
    def __init__(self, sample, fit, rng):
        self.sample, self.law, self.fit, self.rng = sample, sample.law, fit, rng
        self.estimates, self.errors = by_entry(fit.params), by_entry(fit.se)
        self.surface = Surface(sample)
        self.has_maximum = fit.status in ("converged", "boundary")
        self.predictors = predictors_at(sample, self.estimates) if self.has_maximum else sample.truth
        self.point = self.surface.nearest(self.predictors)

    def check_cheaply(self):
        """Returns whether the fit is in doubt until `check_height` has seen it."""
        fit, surface = self.fit, self.surface
        require(np.isfinite(fit.loglik) or self.law.is_spike, "no answer, though the likelihood is bounded")
        require(surface.kept.all() or not self.has_maximum, "a maximum, though a direction gains for ever")
        if self.has_maximum:
            height = surface.loglik(self.point)
            require(abs(height - fit.loglik) < 1e-7 + 1e-11 * abs(height), "not the estimates' loglik", height)
        if fit.status == "converged":
            self.check_peak(self.point, self.sample.coefficients)
        elif self.law.is_concave:
            self.check_limit()
        return not surface.loglik(surface.nearest(self.sample.truth)) <= fit.loglik

    def check_peak(self, point, names):
        """The oracle's Newton step is negligible, and its curvature gives the standard errors."""
        surface, sample = self.surface, self.sample
        coarse, fine = (surface.information(point, step) for step in (2e-4, 1e-4))
        if not (np.isfinite(coarse).all() and np.linalg.eigvalsh(fine)[0] > 1e3 * np.linalg.norm(coarse - fine)):
            return  # differences cannot resolve this curvature
        covariance, jacobian = np.linalg.inv(fine), surface.coefficients(np.eye(surface.size))
        peak = surface.coefficients(point + covariance @ surface.slopes(point))
        errors = np.sqrt(np.diag(jacobian.T @ covariance @ jacobian))
        for name, value, error in zip(sample.coefficients, peak, errors, strict=True):
            if name in names:
                estimate = on_the_link(sample, name, self.estimates[name])
                require(abs(estimate - value) < 5e-3 * error, "not at the peak", f"{name} is {value}")
                ahead, behind = (off_the_link(sample, name, estimate + shift) for shift in (1e-4, -1e-4))
                error *= (ahead - behind) / 2e-4
                require(abs(self.errors[name] / error - 1) < 3e-3, "not the standard error", f"{name} has {error}")

    def check_limit(self):
        """For a concave likelihood, the linear program says all that runs off, and one climb gives the rest."""
        surface = self.surface
        require(not surface.kept.all(), "no maximum, though no direction gains for ever")
        end = surface.climb(self.point)
        require(abs(end.loglik - self.fit.loglik) < TOLERANCE, "not the supremum", end.loglik)
        ends = recession.destinations(surface.designs[0], sides_of(self.sample))
        ends = dict(zip(self.sample.coefficients, ends, strict=True))
        finite = [name for name in ends if ends[name] == 0]
        for name, destination in ends.items():
            estimate = on_the_link(self.sample, name, self.estimates[name])
            require(
                np.isfinite(estimate) == np.isfinite(self.errors[name]) == (name in finite), "not what runs off", ends
            )
            require(not np.isinf(destination) or estimate == destination, "not the way that it runs off", ends)
            require(not np.isnan(destination) or np.isnan(estimate), "a direction that is not determined", ends)
        if finite:
            self.check_peak(end.point, finite)

    def search(self, surface, starts, restarts, claim):
        """The ends that count, highest first, and whether any climb ran up a spike.

        The search goes on from more starts if it has not come near the height that is claimed.
        """

        def counts(end):
            return end.loglik > -np.inf and not end.is_spike and (end.is_level or not self.law.ignores_spikes)

        def scattered(number):
            return [points[0] + self.rng.normal(0, 1 + k % 2, surface.size) for k in range(number)]

        points = [surface.nearest(start) for start in starts]
        ends = [surface.climb(point) for point in points + scattered(0 if self.law.is_concave else restarts)]
        if not any(counts(end) and end.loglik > claim - REACH for end in ends):
            ends += map(surface.climb, [*map(surface.nearest, self.steps()), *scattered(5 * restarts)])
        return sorted(filter(counts, ends), key=lambda end: -end.loglik), any(end.is_spike for end in ends)

    def check_height(self):
        """No climb ends higher than the fit, and some climb comes near it."""
        loglik, starts = self.fit.loglik, [self.predictors, self.sample.truth]
        ends, has_spike = self.search(self.surface, starts, RESTARTS, loglik)
        if np.isnan(loglik):
            is_unbounded = not ends if self.law.ignores_spikes else has_spike
            require(is_unbounded, "no answer, though there is one", ends and self.describe(ends[0]))
        elif ends:
            require(ends[0].loglik < loglik + TOLERANCE, "not the highest", self.describe(ends[0]))
            require(
                self.has_maximum or ends[0].loglik > loglik - REACH, "a supremum out of reach", self.describe(ends[0])
            )
            self.predictors = ends[0].predictors if not self.has_maximum else self.predictors
        return not has_spike or self.law.ignores_spikes

    def steps(self):
        """Starts at which a later parameter jumps near an end of its covariate, as a share of zeros can."""
        names = list(self.law.parameters)
        for parameter, column in self.sample.coefficients.values():
            if (index := names.index(parameter)) and len(values := np.unique(column)) > 2:
                for side in (1, -1):
                    for near, next_in in zip(values[::side][:6], values[::side][1:7], strict=False):
                        start = self.sample.truth.copy()
                        start[index] = 4 * (column - (near + next_in) / 2) / (near - next_in)
                        yield start

    def describe(self, end):
        values = self.surface.coefficients(end.point)
        named = zip(self.sample.coefficients, values, strict=True)
        return f"{end.loglik} at " + ", ".join(f"{name}={off_the_link(self.sample, name, x):.7g}" for name, x in named)

    def check_interval(self, name):
        with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
            ends = self.fit.confint(name)[name]
            for side, end in zip((-1, 1), ends, strict=True):
                require(not np.isnan(end) or self.law.ignores_spikes, "an interval's end is NaN", f"{name} {ends}")
                require(
                    not side * (self.estimates[name] - end) > 0, "an interval misses its estimate", f"{name} {ends}"
                )
                if not np.isnan(end):
                    self.check_end(name, on_the_link(self.sample, name, end), side)

    def check_end(self, name, end, side):
        """The deviance is the critical value at a finite end, and below it on the way to an infinite one."""
        sample = self.sample
        value = end if np.isfinite(end) else self.far_out(name, side)
        if value is None:
            return
        profile = self.fit.likelihood.profile(name, [off_the_link(sample, name, value)])
        theirs = by_entry({key: values[0] for key, values in profile.params.items()})
        starts = [self.predictors, predictors_at(sample, self.estimates | theirs), sample.truth]
        surface = Surface(sample, {name: value})
        ends, has_spike = self.search(surface, starts, RESTARTS // 2, self.fit.loglik - CRITICAL / 2)
        ordered = [each for each in ends if self.law.is_ordered(*each.predictors)]
        if not ordered:
            return
        deviance = 2 * (self.fit.loglik - ordered[0].loglik)
        reported, tried = off_the_link(sample, name, np.array([end, value]))
        evidence = f"{name} ends at {reported}, and the deviance at {tried} is {deviance}"
        require(np.isinf(end) or deviance > CRITICAL - 2 * REACH, "an interval is too short", evidence)
        if not has_spike and len(ordered) == len(ends):
            require(deviance < CRITICAL + 2 * REACH, "an interval is too long", evidence)

    def far_out(self, name, side):
        """A value four large steps beyond the estimate, or None if that is not finite."""
        parameter, column = self.sample.coefficients[name]
        estimate = on_the_link(self.sample, name, self.estimates[name])
        step = self.law.parameters[parameter].step / (column.std() or 1)
        return estimate + 4 * side * step if np.isfinite(estimate) else None


@np.errstate(all="ignore")
def fault_in(sample, fit, is_challenged, rng):
    """The kind of fault and its evidence, or None."""
    verdict = Verdict(sample, fit, rng)
    try:
        is_in_doubt = verdict.check_cheaply()
        if is_challenged or is_in_doubt:
            is_sound = verdict.check_height()
            if is_challenged and is_sound and np.isfinite(fit.loglik):
                verdict.check_interval(str(rng.choice(list(sample.coefficients))))
    except Wrong as wrong:
        problem, evidence = wrong.args
        return problem, f"{evidence}\n    {fit.reason}, {fit.loglik} at {verdict.estimates}\n    {sample}"
    return None
