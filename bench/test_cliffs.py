"""Every family with covariates, censoring and extra zeros: a whole fit, against one log-likelihood by SciPy."""

import warnings
from functools import cache, partial
from itertools import product

import numpy as np
import pytest
from families import FAMILIES, LINKED, OFF_THE_EDGE
from levels import WORKS as LEVELS
from scipy import stats
from workloads import Comparison, N, censor_on_the_right, normal_design, slopes

import likecore as lc

SAMPLES, ZERO = 400, 0.2
FEW = 20  # samples where SciPy sums each value's tail in Python, or as a series
WORST_TARGET, MEAN_TARGET = 0.1, 0.4


def peer_arguments(family, design, params):
    """From a vector of values for each of our parameters, one value a sample."""
    values = {name: params[name][:, None] for name in family.truth if name in params}
    if design is not None:
        coefficients = np.column_stack([params[f"{family.predicted}.{j}"] for j in range(design.shape[1])])
        values[family.predicted] = family.link[1](coefficients @ design.T)
    return family.arguments(**values)


def true_parameters(family, design, count):
    truth = dict(family.truth)
    if design is not None:
        intercept = family.link[0](truth.pop(family.predicted))
        coefficients = [intercept, *family.steepness * slopes(design.shape[1])]
        truth |= {f"{family.predicted}.{j}": each for j, each in enumerate(coefficients)}
    return {name: np.full(count, float(value)) for name, value in truth.items()}


def exact(family, rng, x):
    """Each scheme gives a call that makes our data, and SciPy's terms as a function of its arguments and `zero`."""
    return lambda: x, partial(log_density, family, x)


def log_density(family, x, arguments, zero):
    if zero is None:
        return (family.peer.logpmf if family.discrete else family.peer.logpdf)(x, *arguments)
    return np.log((1 - zero) * family.peer.pmf(x, *arguments) + zero * (x == 0))


def right_censored(family, rng, x):
    time, event = censor_on_the_right(rng, x)
    censored = ~event
    seen, limits = time[event], time[censored]

    def at(rows, values):
        return [np.broadcast_to(each, x.shape)[rows] if np.ndim(each) else each for each in values]

    def terms(arguments, zero):
        result = np.empty(x.shape)
        result[event] = log_density(family, seen, at(event, arguments), *at(event, [zero]))
        tail = family.peer.sf(limits, *at(censored, arguments))  # several families' `logsf` is far slower
        result[censored] = np.log(tail if zero is None else tail * at(censored, [1 - zero])[0])
        return result

    return partial(lc.Censored.right, time, event), terms


def interval_censored(family, rng, x):
    """Each value is inspected at even steps, from a start of its own."""
    if family.discrete:
        lower = x - rng.integers(1, 4, x.shape)
        upper = lower + 3
    else:
        width = stats.iqr(x) / 2
        lower = x - width * rng.random(x.shape)
        upper = lower + width
    low, high = family.peer.support(*family.arguments(**family.truth))
    lower, upper = np.maximum(lower, low - family.discrete), np.minimum(upper, max(high, x.max()))

    def terms(arguments, zero):
        mass = family.peer.cdf(upper, *arguments) - family.peer.cdf(lower, *arguments)
        return np.log(mass if zero is None else (1 - zero) * mass + zero * (lower < 0))

    return partial(lc.Censored, lower, upper), terms


def assert_limits_decide(fits, data, predictors):
    """A generalised gamma has no maximum just where no `q` is as likely as its limits: x or 1 / x is then Pareto."""
    lower, upper = (data.lower, data.upper) if isinstance(data, lc.Censored) else (data, data)
    with np.errstate(divide="ignore"):
        inverted, jacobian = lc.Censored(1 / upper, 1 / lower), -2 * np.log(np.where(lower == upper, lower, 1)).sum(1)
    scale = predictors and {"scale": predictors["mu"]}
    limit, mirrored = (lc.fit_many(lc.Pareto(), each, predictors=scale).loglik for each in (data, inverted))
    limit, has_none = np.maximum(limit, mirrored + jacobian), fits.status == "no_mle"
    assert (fits.loglik > limit)[~has_none].all()
    for q in (-1, 0, 0.5, 1, 1.5, 2, 3, 5, 10):
        assert (lc.fit_many(lc.GeneralizedGamma(q=q), data, predictors=predictors).loglik < limit)[has_none].all()


def assert_at_a_maximum(fits, theirs, loglik, may_run_off):
    """Our log-likelihood is SciPy's, which falls on both sides of our estimates."""
    interior, edge = fits.status == "converged", fits.status == "boundary"
    assert (interior | edge | (may_run_off & (fits.status == "no_mle"))).all()
    if may_run_off:
        interior &= abs(fits.params["q"]) > 0.05  # nearer to 0, SciPy's parameters overflow
    np.testing.assert_allclose(fits.loglik[interior], theirs[interior], rtol=1e-9, atol=1e-8)
    np.testing.assert_allclose(fits.loglik[edge], theirs[edge], rtol=0, atol=1e3 * OFF_THE_EDGE)
    rng = np.random.default_rng(1)
    steps = {name: 1e-3 * np.nan_to_num(se) * rng.choice([-1, 1], len(se)) for name, se in fits.se.items()}
    for sign in (-1, 1):
        moved = loglik({name: value + sign * steps[name] for name, value in fits.params.items()})
        assert (moved < theirs)[interior].all()


def cell(family, covariates, scheme, inflated, link=None):
    rng = np.random.default_rng(1)
    is_slow = family.is_series or (family.peer is stats.betabinom and scheme is not exact)
    count = FEW if is_slow else SAMPLES
    design = normal_design(rng, N, 3) if covariates else None
    truth = true_parameters(family, design, count)
    x = family.peer.rvs(*peer_arguments(family, design, truth), size=(count, N), random_state=rng)
    data, terms = scheme(family, rng, x * (rng.random(x.shape) > ZERO) if inflated else x)
    model = lc.ZeroInflated(family.model) if inflated else family.model
    predictors = {family.predicted: design} if covariates else None
    links = link and {family.predicted: link}
    fitted = cache(lambda: dict(ours().params))  # by the baseline's first round, which is then not its fastest

    def ours():
        with warnings.catch_warnings(action="ignore", category=lc.FitWarning):  # the check reads the statuses
            return lc.fit_many(model, data(), predictors=predictors, links=links, threads=1)

    def loglik(params):
        zero = params["zero"][:, None] if inflated else None
        with np.errstate(all="ignore"):  # SciPy's generalised gamma overflows near q = 0, which the check leaves out
            return terms(peer_arguments(family, design, params), zero).sum(axis=1)

    def check(fits, theirs):
        assert_at_a_maximum(fits, theirs, loglik, may_run_off=family.peer is stats.gengamma)
        if family.peer is stats.gengamma:
            assert_limits_decide(fits, data(), predictors)

    return Comparison(ours, lambda: loglik(fitted()), check, count, WORST_TARGET)


def cells():
    schemes = {"": exact, "right": right_censored, "interval": interval_censored}
    for name, family in FAMILIES.items():
        for inflated, scheme, covariates in product(
            ["", "zeros"] if family.discrete else [""], schemes, ["", "covariates"]
        ):
            if features := list(filter(None, [inflated, scheme, covariates])):
                yield " + ".join([name, *features]), partial(cell, family, covariates, schemes[scheme], inflated)


def linked_cells():
    for (name, link), family in LINKED.items():
        yield f"{name} + {link} link", partial(cell, family, True, exact, False, link)
        if name != "Bernoulli":
            yield f"{name} + right + {link} link", partial(cell, family, True, right_censored, False, link)


WORKS = dict(cells()) | dict(linked_cells()) | LEVELS


@pytest.fixture(scope="module", autouse=True)
def overall(note_overall):
    yield
    note_overall("no cliffs", WORKS, target=MEAN_TARGET)


@pytest.mark.parametrize("name", WORKS)
def test_no_cliff(compare, name):
    compare(name, WORKS[name](), rounds=4)
