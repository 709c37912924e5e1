"""Sandwiches and resamples of random data sets, against the same worked out in NumPy."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import likecore as lc
from likecore._api.estimates import records_of
from likecore._base.parallel import Stop
from likecore._inference.bootstrap.cases import CaseResampler
from likecore._inference.bootstrap.refits import Design, Resampler
from tests.families.fuzz.draws import decades
from tests.support.sandwiches import sandwich

SETS_PER_DESIGN = 200
LEAST_DESIGNS = 12


def negative_binomial(y, event, line, dispersion):
    size = 1 / dispersion
    return (
        special.loggamma(y + size)
        - special.loggamma(size)
        + y * line
        - (y + size) * np.log(size + np.exp(line))
        + size * np.log(size)
    )


def weibull(y, event, line, shape):
    z = shape * (np.log(y) - line)
    return event * (np.log(shape) + z) - np.exp(z)


def counts(rng, line):
    return rng.poisson(np.exp(line) * rng.gamma(1, 1, line.shape))


# The model, the parameter with a line, data that it does not describe, and a log-density that takes complex numbers.
REGRESSIONS = {
    "Poisson": (lc.Poisson(), "mu", counts, lambda y, event, line: y * line - np.exp(line)),
    "NegativeBinomial": (lc.NegativeBinomial(), "mu", counts, negative_binomial),
    "Binomial": (
        lc.Binomial(trials=4),
        "p",
        lambda rng, line: rng.binomial(4, special.expit(line + rng.normal(size=line.shape))),
        lambda y, event, line: y * line - 4 * np.log(1 + np.exp(line)),
    ),
    "Normal": (
        lc.Normal(),
        "mu",
        lambda rng, line: line * rng.exponential(size=line.shape),
        lambda y, event, line, sigma: -np.log(sigma) - ((y - line) / sigma) ** 2 / 2,
    ),
    "Weibull": (lc.Weibull(), "scale", lambda rng, line: rng.lognormal(line), weibull),
}


@pytest.fixture
def generators(pytestconfig, request):
    rng = np.random.default_rng([pytestconfig.getoption("fuzz_seed"), *request.node.name.encode()])
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        yield rng.spawn(max(pytestconfig.getoption("fuzz_sets") // SETS_PER_DESIGN, LEAST_DESIGNS))


def scores_and_information(log_densities, point, units, weights):
    """By complex steps, and differences of those."""

    def scores(at):
        return np.column_stack([log_densities(at + 1e-20j * step).imag for step in np.diag(units)]) / (1e-20 * units)

    slopes = [weights @ (scores(point - 1e-4 * step) - scores(point + 1e-4 * step)) for step in np.diag(units)]
    return scores(point), np.array(slopes) / (2e-4 * units[:, None])


@pytest.mark.parametrize("name", REGRESSIONS)
def test_sandwiches(name, generators):
    (model, predicted, draw, log_density), compared = REGRESSIONS[name], 0
    for rng in generators:
        n, k = int(decades(rng, 1, 2.7)), rng.integers(1, 5)
        columns = np.column_stack(
            [np.ones(n), rng.normal(size=(n, k - 1)) > 0 if rng.random() < 0.3 else rng.normal(size=(n, k - 1))]
        )
        offset, design = rng.normal(0, 0.3, n), columns * 10.0 ** rng.uniform(-4, 4, k)
        y = draw(rng, np.tile(columns @ rng.normal(0.3, 0.3, k) + offset, (3, 1))).astype(float)
        event = rng.random(y.shape) < 0.7
        y[rng.random(y.shape) < 0.05] = np.nan
        weights = rng.choice([0, 0.5, 1, 3], n) if rng.random() < 0.5 else np.ones(n)
        cluster = rng.integers(rng.integers(3, n), size=n) if rng.random() < 0.5 else None
        x = lc.Censored.right(y, event) if name == "Weibull" else y
        options = {"predictors": {predicted: design}, "offset": offset, "freq_weights": weights, "nan_policy": "omit"}
        try:
            fits = lc.fit_many(model, x, **options)
        except ValueError as error:
            if "collinear" not in str(error):
                raise
            continue
        covariances = fits.robust(cluster).cov
        for index in np.flatnonzero(fits.status == "converged"):
            used, fit = ~np.isnan(y[index]) & (weights > 0), fits[index]
            on_line = np.array(["." in each for each in fit.params])

            def log_densities(point, rows=(y[index, used], event[index, used], design[used], offset[used]), on=on_line):
                return log_density(*rows[:2], rows[2] @ point[on] + rows[3], *point[~on])

            point, errors = np.array(list(fit.params.values())), np.array(list(fit.se.values()))
            units = np.where(on_line, errors, np.minimum(errors, point))
            terms = scores_and_information(log_densities, point, units, weights[used])
            with np.errstate(divide="ignore", invalid="ignore"):
                expected = sandwich(*terms, weights[used], None if cluster is None else cluster[used])
            expected, found = (each / np.outer(errors, errors) for each in (expected, covariances[index]))
            has_spread = np.diag(expected) > 1e-9
            assert not np.isnan(np.diag(found)[has_spread]).any()
            pairs = np.ix_(has_spread, has_spread)
            assert_allclose(found[pairs], expected[pairs], rtol=1e-3, atol=1e-4)
            compared += 1
    assert compared > len(generators)


def lifetimes(rng):
    """With ties, weights and some events. Each row has its own exposure."""
    n = int(decades(rng, 0.6, 2))
    times, event = np.ceil(rng.exponential(4, n)), (rng.random(n) < rng.random()) | (np.arange(n) == 0)
    weights, exposure = rng.integers(np.arange(n) < 2, 4), rng.lognormal(size=n)
    fit = lc.fit(lc.Exponential(), lc.Censored.right(times, event, counts=weights), exposure=exposure)
    return fit, *(each[weights > 0] for each in (times, event, weights, exposure))


def test_resampled_cases(generators):
    for rng in generators:
        fit, times, event, weights, exposure = lifetimes(rng)
        refits = CaseResampler(records_of(fit)).refits(rng, 400, Stop())
        drawn, total = refits.samples.weights, weights.sum()
        assert (drawn.sum(axis=1) == total).all()
        assert stats.chisquare(drawn.sum(axis=0), 400 * weights).pvalue > 1e-9
        with np.errstate(divide="ignore"):
            expected = drawn @ (times / exposure) / (drawn @ event)
        assert_allclose(refits.estimates[:, 0], expected, rtol=1e-7)


def test_resampled_censoring(generators):
    for rng in generators:
        fit, *rows, weights, exposure = lifetimes(rng)
        times, event, exposure = (np.repeat(each, weights) for each in (*rows, exposure))
        lower, upper = np.moveaxis(Resampler(Design(records_of(fit))).draw(rng, 400, Stop()).x, -1, 0)
        limits = np.unique(times[~event])
        ending = (times[~event] == limits[:, None]).sum(axis=1)
        hazards = np.where(limits >= times[:, None], ending / (ending + (times > limits[:, None]).sum(axis=1)), 0)
        chances = np.where(
            event[:, None],
            hazards * np.cumprod(np.insert(1 - hazards, 0, 1, axis=1), axis=1)[:, :-1],
            limits == times[:, None],
        )
        expected = 400 * (chances * np.exp(-limits / (fit.params["scale"] * exposure[:, None]))).sum(axis=0)
        found = (lower[upper == np.inf] == limits[:, None]).sum(axis=1)
        assert found.sum() == (upper == np.inf).sum()
        assert (np.minimum(stats.poisson.cdf(found, expected), stats.poisson.sf(found - 1, expected)) > 1e-9).all()
