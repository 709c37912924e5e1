"""Censored data: terms and fits against mpmath, statuses, and bad input."""

import pickle
from collections import Counter

import numpy as np
import pytest
from numpy import inf
from numpy.testing import assert_allclose

import likecore as lc
from tests.families.registry import FAMILIES
from tests.support import exact, exact_tails
from tests.support.checks import assert_same_fit, assert_same_matrix, close, vector

mp = exact_tails.mp
STEP = mp.mpf(10) ** -9  # central differences then keep about 12 of the tails' 30 digits
CASES = [family.example() for family in FAMILIES if family.has_regular_parameters]
# One case of each wrapper is enough, and this one is slow in mpmath.
each_family = pytest.mark.parametrize(
    "case", [each for each in CASES if each.family.name != "ZeroInflated-NegativeBinomial"], ids=repr
)


def log_probability(case, lower, upper, point):
    if lower == upper:
        return case.family.log_density(exact.precise(lower), **{name: exact.mp.mpf(point[name]) for name in point})
    least, greatest = case.twin().support()
    below, above = (
        (-mp.inf, 0)
        if end < least
        else (0, -mp.inf)
        if end >= greatest
        else case.family.log_tails(mp.mpf(end), **point)
        for end in (lower, upper)
    )
    larger, smaller = (above[0], below[0]) if above[0] < below[1] else (below[1], above[1])
    return larger + mp.log1p(-mp.exp(smaller - larger))


def exact_terms(case, data, point):
    """The log-likelihood, score and Hessian."""
    rows = Counter(zip(data.lower, data.upper, strict=True))
    if data.entry is not None:
        rows.subtract((entry, inf) for entry in data.entry)
    names, units = case.parameters, np.eye(len(case.parameters))

    def moved(steps):
        values = {name: mp.mpf(value) for name, value in point.items()}
        values |= {name: values[name] + STEP * step for name, step in zip(names, steps, strict=True)}
        return mp.fsum(count * log_probability(case, *ends, values) for ends, count in rows.items())

    here = moved(0 * units[0])

    def bend(along):
        return (moved(along) - 2 * here + moved(-along)) / STEP**2

    own, hessian = list(map(bend, units)), np.zeros_like(units)
    for i, j in zip(*np.tril_indices(len(names)), strict=True):
        hessian[i, j] = hessian[j, i] = own[i] if i == j else (bend(units[i] + units[j]) - own[i] - own[j]) / 2
    return float(here), np.array([float((moved(unit) - moved(-unit)) / (2 * STEP)) for unit in units]), hessian


def observed(case, scheme):
    x = case.sample(200).astype(float)
    first, middle, last = cuts = np.quantile(x, [0.3, 0.6, 0.85], method="lower")
    if scheme == "binned":
        edges = np.array([-inf, *np.unique(cuts), inf])
        return lc.Censored(edges[np.searchsorted(edges, x) - 1], edges[np.searchsorted(edges, x)])
    x = x[:60]
    if scheme == "left":
        return lc.Censored.left(np.maximum(x, middle), x > middle)
    x = x[(x > first) | (np.arange(60) % 2 == 0)]
    return lc.Censored.right(np.minimum(x, last), x <= last, entry=np.where(x > middle, first, -inf))


@each_family
def test_terms_far_into_the_tails(case):
    d = case.distribution
    far = 1e-12 if d.ppf(1) < inf else 1e-100
    for lower, upper in ((-inf, d.ppf(1e-12)), (d.isf(far), inf), (d.isf(1e-9), d.isf(1e-11))):
        if lower < upper and lower < d.ppf(1):
            data = lc.Censored(lower, upper)
            likelihood, free = lc.Likelihood(case.model(), data), {name: case.point[name] for name in case.parameters}
            value, score, hessian = exact_terms(case, data, case.point)
            assert likelihood.loglik(**free) == close(value, 1e-12)
            assert likelihood.score(**free) == close(score, 1e-9)
            assert -likelihood.observed_information(**free) == close(hessian, 1e-8)


@pytest.mark.parametrize("scheme", ["left", "binned", "right with entry"])
@each_family
def test_a_fit_is_the_exact_maximum(case, scheme):
    data = observed(case, scheme)
    fit = lc.fit(case.model(), data)
    if fit.status == "boundary":  # where differences cannot be central
        assert fit.loglik >= exact_terms(case, data, case.point)[0]
        return
    value, score, hessian = exact_terms(case, data, case.point | fit.params)
    cov = np.linalg.inv(-hessian)
    assert (fit.status, fit.loglik) == ("converged", close(value, 1e-12))
    assert score @ cov @ score < 1e-6**2
    assert_same_matrix(fit.cov, cov, 1e-6)


@each_family
def test_layouts_agree(case):
    x, data = case.sample(), observed(case, "left")
    assert_same_fit(lc.fit(case.model(), lc.Censored(x, x)), lc.fit(case.model(), x))
    (lower, upper), counts = np.unique([data.lower, data.upper], axis=1, return_counts=True)
    for fit in (
        lc.fit(case.model(), lc.Censored(lower, upper, counts)),
        lc.fit(case.model(), lc.Censored([*lower, np.nan], [*upper, 1], [*counts, 9]), nan_policy="omit"),
        lc.fit(case.model(), pickle.loads(pickle.dumps(data))),
        lc.fit_many(case.model(), lc.Censored(lower, upper, [counts + 1, counts]))[1],
    ):
        assert_same_fit(fit, lc.fit(case.model(), data))


def test_exponential_lifetimes_have_a_closed_form():
    fit = lc.fit(lc.Exponential(), lc.Censored.right([2, 3, 5, 8], [1, 0, 1, 1], entry=[0, 1, 1, 4]))
    assert_allclose([*vector(fit.params), *vector(fit.se)], [4, 4 / 3**0.5], rtol=1e-6)
    ends = np.array(fit.confint()["scale"])
    assert_allclose(2 * (3 * np.log(ends / 4) + 12 / ends - 3), 3.841458820694124, rtol=1e-6)


@pytest.mark.parametrize("model", [lc.Normal(), lc.LogNormal(), lc.Weibull(), lc.Gamma()], ids=repr)
@pytest.mark.parametrize(
    "data",
    [
        pytest.param(lc.Censored.right([1, 2, 3], 0), id="no event"),
        pytest.param(lc.Censored.left([1, 2, 3], 0), id="none observed"),
        pytest.param(lc.Censored.right([1, 2, 3], [0, 0, 1]), id="only the last is an event"),
        pytest.param(lc.Censored([0, 1], [1, 2], [5, 7]), id="two neighbouring bins"),
    ],
)
def test_too_few_events_have_no_maximum(model, data):
    with pytest.warns(lc.FitWarning):
        assert lc.fit(model, data).status == "no_mle"


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize(
    ("model", "data", "params"),
    [
        (lc.Binomial(trials=5), lc.Censored([2, 3], inf), {"p": 1}),
        (lc.Poisson(), lc.Censored(-inf, [2, 3]), {"mu": 0}),
    ],
)
def test_an_edge_that_makes_every_interval_certain(model, data, params):
    fit = lc.fit(model, data)
    assert (fit.status, fit.params, fit.loglik) == ("boundary", params, 0)


def test_a_test_of_fit_on_bins_uses_them_or_says_why_not():
    fit = lc.fit(lc.Exponential(), lc.Censored([0, 1, 2], [1, 2, inf], [50, 25, 25]))
    try:
        statistic = fit.gof().statistic
    except ValueError as error:
        refusal = str(error)
    else:
        assert statistic == close(0, 1e-9)
        return
    assert "censor" in refusal.lower()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lc.Censored([1, 4], [2, 3]), "lower is 4.0 at position 1, above its upper of 3.0"),
        (lambda: lc.Censored([1, 4], [2, 5, 6]), r"lower has shape \(2,\), upper has shape \(3,\)"),
        (lambda: lc.Censored([1, 2], 3, [1, -1]), "counts .* -1.0 at position 1"),
        (lambda: lc.Censored([1, 2], 3, [1, inf]), "counts .* inf at position 1"),
        (lambda: lc.Censored(["a"], 3), "lower .* 'a' at position 0"),
        (lambda: lc.fit(lc.Normal(), lc.Censored(np.zeros((2, 2, 2)), 1)), "fit takes one sample"),
        (lambda: lc.Censored.right([1, 2], [1, 2]), "event .* 2.0 at position 1"),
        (lambda: lc.Censored.right([1, 2], [1, 0], counts=[1, 2, 3]), "time has shape .* counts has shape"),
        (lambda: lc.Censored.right([1, 2], [1, 0], entry=[0, 3]), "entry is 3.0 at position 1"),
        (lambda: lc.fit(lc.Poisson(), lc.Censored([0, 1.2], [1, 1.7])), "from 1.2 to 1.7 at position 1"),
        (lambda: lc.fit(lc.Weibull(), lc.Censored.right([1, 2], [1, np.nan])), "missing .* position 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_list_of_censored_samples_fits_as_each_does_alone():
    parts = {
        "plain": lc.Censored.right([1, 2, 3, 5], [1, 1, 0, 1]),
        "binned": lc.Censored([0, 1, 2], [1, 2, np.inf], [4, 7, 2]),
        "delayed": lc.Censored([2, 3, 4, 7, 9], [2, 3, np.inf, 7, 9], entry=[1, 0, 2, 2, 5]),
    }
    fits = lc.fit_many(lc.Weibull(), parts)
    assert list(fits.to_frame().index) == list(parts)
    assert fits.loglik == pytest.approx([lc.fit(lc.Weibull(), part).loglik for part in parts.values()], rel=1e-12)
    with pytest.raises(ValueError, match="each must be a Censored"):
        lc.fit_many(lc.Weibull(), [parts["plain"], [1, 2]])


def test_a_lower_tail_whose_ratio_underflows():
    assert lc.Exponential(1e30).logcdf(1e-300) == pytest.approx(-330 * np.log(10), rel=1e-14)


@pytest.mark.parametrize("model", [lc.Exponential(), lc.Normal(sigma=2), lc.Poisson()], ids=repr)
def test_a_left_censored_value_lies_between_its_entry_and_its_upper_end(model):
    upper, entry = np.array([2, 3, 3, 4, inf]), np.array([1, 0.5, 0, 1, 2])
    fit = lc.fit(model, lc.Censored([-inf, -inf, 3, 4, 6], upper, entry=entry))
    twin = fit.distribution.to_scipy()
    density = twin.logpdf if hasattr(twin, "logpdf") else twin.logpmf
    between = np.log(twin.cdf(upper[:2]) - twin.cdf(entry[:2])).sum()
    assert fit.loglik == pytest.approx(between + density([3, 4]).sum() + twin.logsf(6) - twin.logsf(entry).sum())


def test_a_left_censored_value_needs_room_after_its_entry():
    with pytest.raises(ValueError, match="entry of a left-censored value must be below its upper"):
        lc.Censored([-inf, 3], [2, 3], entry=[2, 0])


@pytest.mark.parametrize(
    "model", [lc.Normal(), lc.LogNormal(), lc.Gamma(), lc.InverseGaussian(), lc.Logistic(), lc.Gumbel()], ids=repr
)
@pytest.mark.parametrize("last", [3, 0.1, 7e8])
def test_a_density_can_pile_up_on_an_event_that_touches_every_interval(model, last):
    data = lc.Censored(last * np.array([0.2, 1, 1, 0.5]), last * np.array([np.inf, 1, np.inf, 2]))
    with pytest.warns(lc.FitWarning):
        assert lc.fit(model, data).reason == "degenerate_sample"
