"""Penalised regressions on small random samples, many separated or with groups of zeros, against NumPy's criteria."""

import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pytest
from scipy import optimize, special, stats

import likecore as lc
from tests.support.checks import guard_against_a_hang

SHARE, LEAST_SETS = 0.01, 4  # of --fuzz-sets
CRITICAL_DROP = stats.chi2.ppf(0.95, 1) / 2
TRIALS = 3


class Glm(NamedTuple):
    """Its functions take the predictors, and all but `draw` end with any dispersion."""

    model: lc.Model
    name: str
    link: str
    draw: Callable
    density: Callable  # logarithmic, of the data
    weights: Callable  # each row's expected information


def binomial(trials, link, law):
    def density(y, eta):
        return np.log(special.comb(trials, y)) + y * law.logcdf(eta) + (trials - y) * law.logsf(eta)

    def weights(eta):
        return trials * np.exp(2 * law.logpdf(eta) - law.logcdf(eta) - law.logsf(eta))

    return Glm(lc.Binomial(trials), "p", link, lambda rng, eta: rng.binomial(trials, law.cdf(eta)), density, weights)


class Law(NamedTuple):
    logcdf: Callable
    logsf: Callable
    logpdf: Callable

    def cdf(self, eta):
        return np.exp(self.logcdf(eta))


LOGISTIC = Law(special.log_expit, lambda t: special.log_expit(-t), lambda t: -np.logaddexp(0, t) - np.logaddexp(0, -t))
NORMAL = Law(special.log_ndtr, lambda t: special.log_ndtr(-t), lambda t: -(t * t + np.log(2 * np.pi)) / 2)
GUMBEL = Law(lambda t: np.log(-np.expm1(-np.exp(t))), lambda t: -np.exp(t), lambda t: t - np.exp(t))


def negative_binomial(y, eta, dispersion):
    if dispersion == 0:
        return poisson(y, eta)
    rising = np.cumsum(np.r_[0, np.log1p(dispersion * np.arange(y.max()))])[y]
    return rising + y * eta - (y + 1 / dispersion) * np.log1p(dispersion * np.exp(eta)) - special.gammaln(y + 1)


def poisson(y, eta):
    return y * eta - np.exp(eta) - special.gammaln(y + 1)


FIRTH = {
    "logistic": binomial(1, "logit", LOGISTIC),
    "logistic counts": binomial(TRIALS, "logit", LOGISTIC),
    "probit": binomial(1, "probit", NORMAL),
    "cloglog": binomial(1, "cloglog", GUMBEL),
    "Poisson": Glm(lc.Poisson(), "mu", "log", lambda rng, eta: rng.poisson(np.exp(eta - 1)), poisson, np.exp),
}


def draw_design(rng):
    rows, size = rng.choice([8, 15, 40]), rng.integers(1, 4)
    makers = [partial(rng.normal, size=rows), partial(rng.integers, 0, 2, rows), partial(rng.integers, 0, 4, rows)]
    design = np.column_stack([np.ones(rows), *(makers[rng.integers(3)]() for _ in range(size))])
    if np.linalg.matrix_rank(design) <= size:
        return draw_design(rng)
    along = design[:, 1:] @ rng.normal(size=size)
    return design, rng.normal() + rng.choice([0.5, 1.5, 2.5]) * (along - along.mean()) / along.std()


def half_log_determinant(design, weights):
    return np.log(abs(np.diag(np.linalg.qr(design * np.sqrt(weights)[:, None], "r")))).sum()


def highest(criterion, *starts):
    def cost(point):
        return np.nan_to_num(-criterion(point), nan=1e6, posinf=1e6)

    return max(-optimize.minimize(cost, start, method="BFGS").fun for start in starts)


def firth_fault(name, rng):
    kind, (design, eta) = FIRTH[name], draw_design(rng)
    y, size = kind.draw(rng, eta), design.shape[1]
    fit = lc.fit(kind.model, y, predictors={kind.name: design}, links={kind.name: kind.link}, penalty="firth")

    def criterion(point):
        return kind.density(y, design @ point).sum() + half_log_determinant(design, kind.weights(design @ point))

    point, last = np.array(list(fit.params.values())), f"{kind.name}.{size - 1}"
    if fit.status != "converged":
        return fit, fit.message
    if not np.isclose(own := criterion(point), fit.loglik, 0, 1e-8):
        return fit, f"the criterion is {own}, not {fit.loglik}"
    if (best := highest(criterion, point, 0 * point, 3 * point)) > fit.loglik + 1e-6:
        return fit, f"{fit.loglik} is below {best}"
    errors = np.sqrt(np.diag(np.linalg.inv(design.T * kind.weights(design @ point) @ design)))
    if not np.allclose(list(fit.se.values()), errors, 1e-6, 0):
        return fit, f"the errors are {fit.se}, not {errors}"
    for end in fit.confint(last)[last]:
        if not np.isfinite(end):
            return fit, f"an end is {end}"
        along = point + (end - point[-1]) * fit.cov[-1] / fit.cov[-1, -1]
        best = highest(lambda rest, end=end: criterion(np.r_[rest, end]), along[:-1], point[:-1])
        if not best < fit.loglik - CRITICAL_DROP + 1e-4:
            return fit, f"the profile falls by only {fit.loglik - best} at {end}"
        if not np.isclose(drop := fit.test(**{last: end}).statistic / 2, CRITICAL_DROP, 0, 1e-4):
            return fit, f"the test's profile falls by {drop} at {end}"
    return fit, None


def best_predictors(design, y, dispersion):
    """By Newton's method. Those of rows that are certain to be 0 go on falling."""
    eta = np.full(len(y), np.log(y.mean()))
    for _ in range(200):
        mu = np.exp(eta)
        root = np.sqrt(mu * (1 + dispersion * y)) / (1 + dispersion * mu)
        step = design @ np.linalg.lstsq(design * root[:, None], (y - mu) / (1 + dispersion * mu) / root, 1e-13)[0]
        eta = eta + step / max(1, abs(step).max())
        if abs(step * root).max() < 1e-9:
            break
    return eta


def cox_reid_fault(rng):
    """Where rows are certain to be 0, the criterion is that of the rest, up to a constant."""
    design, eta = draw_design(rng)
    shape = rng.choice([0.5, 3, 50])
    y = rng.poisson(np.exp(eta) * rng.gamma(shape, 1 / shape, len(eta)))
    fit = lc.fit(lc.NegativeBinomial(), y, predictors={"mu": design}, penalty="cox-reid")
    if not y.any():
        return fit, None if fit.status == "no_mle" else fit.message
    kept = best_predictors(design, y, 0) > -25
    rest = design
    if not kept.all():
        rest = np.linalg.svd(design[kept], full_matrices=False)[0][:, : np.linalg.matrix_rank(design[kept])]

    def adjusted(dispersion):
        eta = best_predictors(rest, y[kept], dispersion)
        weights = np.exp(eta) / (1 + dispersion * np.exp(eta))
        return negative_binomial(y[kept], eta, dispersion).sum() - half_log_determinant(rest, weights)

    if rest.shape[0] == rest.shape[1]:  # nothing is left to measure the dispersion by
        return fit, None
    if (fit.status == "no_mle") == kept.all() or not np.isfinite(dispersion := fit.params["dispersion"]):
        return fit, fit.message
    own = adjusted(dispersion)
    if kept.all() and not np.isclose(own, fit.loglik, 0, 1e-6):
        return fit, f"the criterion is {own}, not {fit.loglik}"
    for rival in 0, *np.geomspace(0.01, 30, 8), 0.99 * dispersion, 1.01 * dispersion:
        if adjusted(rival) > own + 1e-6:
            return fit, f"a dispersion of {rival} beats {dispersion}, by {adjusted(rival) - own}"
    return fit, None


KINDS = {f"Firth's {name}": partial(firth_fault, name) for name in FIRTH} | {"Cox and Reid's": cox_reid_fault}


def run_set(name, seed, index):
    with guard_against_a_hang(), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        fit, fault = KINDS[name](np.random.default_rng([seed, index, *name.encode()]))
    return fit.status.value, fault and f"{(name, seed, index)}: {fault}"


@pytest.mark.parametrize("name", KINDS)
def test_random_data(name, map_blocks, pytestconfig):
    sets = max(round(SHARE * pytestconfig.getoption("fuzz_sets")), LEAST_SETS)
    results = list(map_blocks(partial(run_set, name, pytestconfig.getoption("fuzz_seed")), range(sets)))
    counts = Counter(status for status, _ in results)
    print(f"\n{name}:", ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items())), end=" ")
    if faults := [fault for _, fault in results if fault]:
        pytest.fail("\n".join([f"{len(faults):,} faults", *faults[:8]]), pytrace=False)


@pytest.mark.parametrize(
    ("link", "index"), [("logistic", 23), ("logistic", 34), ("probit", 52), ("probit", 56), ("cloglog", 2)]
)
def test_samples_with_several_peaks_or_rows_that_round_to_certainty(link, index):
    assert run_set(f"Firth's {link}", 0, index)[1] is None


@pytest.mark.parametrize(
    ("link", "index"),
    [*(("cloglog", index) for index in (100, 103, 225, 278, 436, 672, 1137)), ("probit", 399), ("probit", 1089)],
)
def test_samples_with_a_narrow_or_a_nearly_flat_peak(link, index):
    assert run_set(f"Firth's {link}", 7, index)[1] is None


@pytest.mark.parametrize("seed", range(8))
def test_a_sample_with_no_event_has_peaks_all_round_its_hull(seed):
    kind, rng = FIRTH["logistic"], np.random.default_rng(seed)
    design, y = np.c_[np.ones(60), rng.normal(size=(60, 2))], np.zeros(60)
    fit = lc.fit(kind.model, y, predictors={"p": design}, penalty="firth")
    end = fit.confint("p.0")["p.0"][0]

    def criterion(slopes):
        eta = design @ np.r_[end, slopes]
        return kind.density(y, eta).sum() + half_log_determinant(design, kind.weights(eta))

    starts = [-end / 3 * np.array([np.cos(angle), np.sin(angle)]) for angle in np.arange(12) * np.pi / 6]
    assert fit.loglik - highest(criterion, *starts) == pytest.approx(CRITICAL_DROP, abs=1e-4)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_separated_sample_has_a_steeper_peak(is_weighted):
    x = [1.57, -0.2, -1.62, -2.02, 0.46, 0.33, -0.12, -2.09, -0.08, 0.33, -0.02, -0.16, -1.19, -0.22, 0.59]
    counts, kind = [3, 2, 3, 1, 2, 1, 3, 1, 3, 2, 1, 2, 1, 3, 2], FIRTH["logistic"]
    design = np.c_[np.ones(15), x]
    rows, weights = (design, counts) if is_weighted else (design.repeat(counts, axis=0), None)
    fit = lc.fit(kind.model, rows[:, 1] > 0.5, predictors={"p": rows}, freq_weights=weights, penalty="firth")

    def criterion(point):
        eta = design @ point
        return counts @ kind.density(design[:, 1] > 0.5, eta) + half_log_determinant(design, counts * kind.weights(eta))

    assert highest(criterion, [-10, 20]) > highest(criterion, [-4, 7]) + 0.05
    assert fit.loglik == pytest.approx(highest(criterion, [-10, 20]), abs=1e-6)


@pytest.mark.parametrize("weights", [None, np.ones(15)])
def test_an_outlying_row_can_prop_up_a_lower_peak(weights):
    x = [0, 0, 1.2, 2.5, 2.9, 4.4, 15.1, 18.5, 18.7, 21, 26, 62.3, 87.1, 277.2, 331.5]
    y, design, kind = np.array([0] + [1] * 5 + [0] * 9), np.c_[np.ones(15), x], FIRTH["logistic"]
    fit = lc.fit(kind.model, y, predictors={"p": design}, freq_weights=weights, penalty="firth")

    def criterion(point):
        return kind.density(y, design @ point).sum() + half_log_determinant(design, kind.weights(design @ point))

    assert highest(criterion, [2, -0.2]) > criterion([-0.1933, -0.00845]) + 1  # which is the peak nearest to 0
    assert fit.loglik == pytest.approx(highest(criterion, [2, -0.2]), abs=1e-6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the oracle's search overflows
@pytest.mark.parametrize("name", ["logistic", "Poisson"])
@pytest.mark.parametrize("rows", [30, 1200])
def test_with_skewed_covariates_no_steeper_peak_is_higher(name, rows):
    kind, rng = FIRTH[name], np.random.default_rng(rows)
    design = np.c_[np.ones(rows), rng.lognormal(0, 2, (rows, 2))]
    outcomes = np.array([kind.draw(rng, 0.5 - design[:, 1] - np.log(rows / 30)) for _ in range(6)])
    fits = lc.fit_many(kind.model, outcomes, predictors={kind.name: design}, penalty="firth")
    for y, fit in zip(outcomes, fits, strict=True):

        def criterion(point, y=y):
            return kind.density(y, design @ point).sum() + half_log_determinant(design, kind.weights(design @ point))

        assert criterion(np.array(list(fit.params.values()))) == pytest.approx(fit.loglik, abs=1e-8)
        assert fit.loglik > highest(criterion, [-1, 0, 0], [-1, -1, 0], [-1, -3, -0.1]) - 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_heavy_rows_have_no_higher_peak_than_the_fit_at_any_subset(seed):
    kind, rng = FIRTH["logistic"], np.random.default_rng(seed)
    design, counts = np.c_[np.ones(9), rng.lognormal(0, 1.2, (9, 2))], rng.integers(1, 5, 9)
    y = kind.draw(rng, design @ [-2, 3, -1])
    weighted = lc.fit(kind.model, y, predictors={"p": design}, freq_weights=counts, penalty="firth")
    repeated = lc.fit(kind.model, y.repeat(counts), predictors={"p": design.repeat(counts, axis=0)}, penalty="firth")

    def criterion(point):
        eta = design @ point
        return counts @ kind.density(y, eta) + half_log_determinant(design, counts * kind.weights(eta))

    starts = [np.linalg.solve(design[list(rows)], 3 * y[list(rows)] - 1.5) for rows in combinations(range(9), 3)]
    with np.errstate(all="ignore"):
        best = highest(criterion, *sorted(starts, key=lambda start: -np.nan_to_num(criterion(start), nan=-1e9))[:6])
    assert [weighted.loglik, repeated.loglik] == pytest.approx([best, best], abs=1e-5)


def test_a_sample_with_no_event_can_peak_above_the_first_maximum():
    kind, y, gains = FIRTH["logistic"], np.zeros(300), []
    for seed in range(20):
        design = np.c_[np.ones(300), np.random.default_rng(seed).normal(size=(300, 2))]
        fit = lc.fit(kind.model, y, predictors={"p": design}, penalty="firth")

        def criterion(point, design=design):
            return kind.density(y, design @ point).sum() + half_log_determinant(design, kind.weights(design @ point))

        assert criterion(np.array(list(fit.params.values()))) == pytest.approx(fit.loglik, abs=1e-8)
        gains.append(fit.loglik - highest(criterion, [-6, 0, 0]))
    assert min(gains) > -1e-6
    assert max(gains) > 0.01
