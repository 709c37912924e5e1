"""The terms of censored rows against mpmath, and arrays of tails and quantiles, which go by the block."""

from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest

import likecore as lc
from _likecore.compose.censored import Censored
from _likecore.drivers import evaluate
from likecore._models.distribution import arguments_of
from tests.families.accuracy import distribution_errors
from tests.families.entry import Case
from tests.families.registry import BUILT_IN, REGIONS
from tests.support import own_models
from tests.support.exact_tails import from_one, mp

MASSES = [1e-9, 0.03, 0.4, 0.401, 0.93, 0.995, 1 - 1e-7]
STEP = mp.mpf("1e-12")

# Besides the typical points, one for each other way in which a kernel works.
BRANCHES = {
    "Beta": [(0.3, 40), (6, 2), (300, 700)],
    "BetaBinomial": [(30, 0.9, 1e-6)],
    "Binomial": [(900, 0.4)],
    "Gamma": [(0.08, 2), (11.5, 1), (13, 1)],
    "GeneralizedPareto": [(2, 0.2, 0)],
    "GEV": [(0, 1, 1e-7), (0, 1, -0.2)],
    "Gompertz": [(1e-7, 2)],
    "NegativeBinomial": [(4, 1e-6), (150, 2e-4), (400, 0.3)],
    "Poisson": [(0.002,), (55,), (700,)],
    "StudentT": [(0.6, 0, 1), (30, -1, 3), (400, 0, 1), (1900, 0, 1)],
}
CASES = [
    Case(family, values)
    for name, family in BUILT_IN.items()
    if family.log_tails
    for values in (*family.typical[:2], *BRANCHES.get(name, ()))
]


def range_terms(distribution, ranges):
    """For each range: the log-probability, the score, and the Hessian's lower triangle."""
    arguments = arguments_of(distribution)
    ends = np.array(ranges, dtype=float)
    return evaluate.log_density(Censored(arguments.family), ends, arguments.flat((len(ends),)), 2).T


def masses_from(log_tails):
    """P(above < X <= through), by the tails that do not cancel."""

    @cache
    def tails(x, **point):
        return (int(x > 0), int(x < 0)) if np.isinf(x) else [mp.exp(each) for each in log_tails(mp.mpf(x), **point)]

    def mass(above, through, **point):
        low, high = tails(above, **point), tails(through, **point)
        return high[0] - low[0] if high[0] < 0.5 else low[1] - high[1]

    return mass


def exact_terms(mass, ends, point, names):
    """By central differences, in steps relative to each parameter."""
    point = {name: mp.mpf(value) for name, value in point.items()}
    steps = {name: STEP * (max(abs(point[name]), 1e-3) if point[name] else 1) for name in names}

    def at(sign, *along):
        return mp.log(mass(*ends, **point | {name: point[name] + sign * steps[name] for name in along}))

    def bend(*along):
        return at(1, *along) + at(-1, *along) - 2 * at(0)

    score = [(at(1, name) - at(-1, name)) / (2 * steps[name]) for name in names]
    hessian = [
        (bend(a) if a == b else (bend(a, b) - bend(a) - bend(b)) / 2) / (steps[a] * steps[b])
        for i, a in enumerate(names)
        for b in names[: i + 1]
    ]
    return np.array([at(0), *score, *hessian], dtype=float)


def assert_terms(distribution, mass, point, names, points):
    """Of every tail and between neighbours, all in one block. Slopes are judged by their parameter's own unit."""
    ranges = [(-np.inf, x) for x in points] + [(x, np.inf) for x in points] + list(pairwise(points))
    found = range_terms(distribution, ranges)
    expected = np.array([exact_terms(mass, ends, point, names) for ends in ranges])
    np.testing.assert_allclose(found[:, 0], expected[:, 0], rtol=1e-12, atol=1e-12)
    rows, columns = np.tril_indices(len(names))
    score, hessian = np.split(expected[:, 1:], [len(names)], axis=1)
    units = np.sqrt(score**2 + np.abs(hessian[:, rows == columns]))
    units += 0.01 * np.median(units, axis=0)  # a row that says nothing of a parameter is lost among the others
    errors = (found - expected)[:, 1:] / np.hstack([units, units[:, rows] * units[:, columns]])
    np.testing.assert_allclose(errors, 0, atol=1e-8)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_the_terms_of_ranges(case):
    masses = MASSES[1:] if case.family.irregular else MASSES  # differences cannot come so near a moving end
    points = sorted({x for x in case.distribution.ppf(masses).tolist() if x < case.twin().support()[1]})
    assert_terms(case.distribution, masses_from(case.family.log_tails), case.point, case.estimable, points)


@pytest.mark.parametrize(
    ("name", "values", "points"),
    [
        ("Normal", (1, 2), [-200, -199.9, -80, -42, 3, 70, 78, 500]),
        ("Gamma", (30, 0.01), [1e-20, 1e-7, 0.3, 4, 4.01, 50]),
        ("Gamma", (900, 1), [290, 300, 1900, 2000]),
        ("Beta", (200, 300), [1e-5, 0.01, 0.0101, 0.97, 0.9999]),
        ("StudentT", (500, 0, 1), [-1000, -60, 30, 30.1]),
        ("Poisson", (900,), [2, 3, 100, 2000, 5000]),
        ("Binomial", (900, 0.01), [200, 201, 899]),
        ("NegativeBinomial", (2, 0.1), [150, 900]),
        ("Weibull", (2, 1), [1e-8, 0.5, 1, 2, 27, 40]),
    ],
)
def test_tails_beyond_underflow(name, values, points):
    case = Case(BUILT_IN[name], values)
    assert_terms(case.distribution, masses_from(case.family.log_tails), case.point, case.parameters, points)


def test_a_t_at_its_limit_has_the_terms_of_a_normal():
    ranges = [(-np.inf, -3), (0.5, 2), (4, np.inf)]
    mass, names = masses_from(BUILT_IN["Normal"].log_tails), ["mu", "sigma"]
    for ends, found in zip(ranges, range_terms(lc.StudentT(df=np.inf, mu=1, sigma=2), ranges), strict=True):
        np.testing.assert_allclose(found[[0, 2, 3, 6, 8, 9]], exact_terms(mass, ends, {"mu": 1, "sigma": 2}, names))
        assert not found[[1, 4, 5, 7]].any()


def test_the_ranges_of_a_truncated_family():
    whole, point = masses_from(BUILT_IN["Gamma"].log_tails), {"shape": 2.5, "scale": 3}

    def mass(above, through, **point):
        return whole(max(above, 1), min(through, 20), **point) / whole(1, 20, **point)

    assert_terms(lc.Truncated(lc.Gamma(**point), low=1, high=20), mass, point, list(point), [1.5, 6, 19])


@pytest.mark.parametrize("least", [0, 3])
def test_the_ranges_of_a_zero_inflated_family(least):
    whole, inner = masses_from(BUILT_IN["NegativeBinomial"].log_tails), {"mu": 3, "dispersion": 0.5}
    below = least - 1 if least else -np.inf

    def mass(above, through, zero, **point):
        seen = whole(max(above, below), through, **point) if through >= least else 0
        return zero * (above < 0) + (1 - zero) * seen / whole(below, np.inf, **point)

    counts = lc.Truncated(lc.NegativeBinomial(**inner), low=least) if least else lc.NegativeBinomial(**inner)
    point = inner | {"zero": 0.2}
    assert_terms(lc.ZeroInflated(counts, zero=0.2), mass, point, list(point), [0, 4, 9, 30])


def test_the_ranges_of_a_formula_with_a_distribution_function():
    point = {"scale": 2, "shape": 3}
    mass = masses_from(lambda x, scale, shape: from_one(-mp.log1p((scale / x) ** shape), False))
    assert_terms(own_models.log_logistic(**point), mass, point, list(point), [0.01, 1.5, 1.501, 4, 20, 300])


def test_the_ranges_of_a_reparameterized_family():
    model = lc.Exponential().reparameterize(params={"rate": lc.POSITIVE}, scale=lambda rate: 1 / rate)
    mass = masses_from(lambda x, rate: from_one(-rate * x, True))
    assert_terms(model.fix(rate=0.5), mass, {"rate": 0.5}, ["rate"], [0.01, 1, 30])


def test_rows_of_every_kind_keep_their_places_and_their_own_arguments():
    mass = masses_from(BUILT_IN["Binomial"].log_tails)
    rng = np.random.default_rng(1)
    trials, p = rng.integers(4, 9, 300), rng.choice([0.2, 0.7], 300)
    ranges = rng.choice([*combinations([-np.inf, 0, 2, 3, np.inf], 2), (2, 2), (-1, 1), (1, 50)], 300)
    for n, share, (above, through), found in zip(
        trials, p, ranges.tolist(), range_terms(lc.Binomial(trials=trials, p=p), ranges), strict=True
    ):
        above -= above == through
        ends = (above if above >= 0 else -np.inf, through if through < n else np.inf)
        np.testing.assert_allclose(found, exact_terms(mass, ends, {"trials": int(n), "p": share}, ["p"]), 1e-10, 1e-12)


def test_narrow_intervals_among_wide_ones():
    mass, rng = masses_from(BUILT_IN["Weibull"].log_tails), np.random.default_rng(1)
    scales, starts = rng.uniform(1, 3, 100), rng.uniform(0.1, 6, 100)
    ranges = np.column_stack([starts, starts + 10 ** rng.uniform(-12, 0, 100)]).tolist()
    for scale, ends, found in zip(
        scales, ranges, range_terms(lc.Weibull(shape=1.5, scale=scales), ranges), strict=True
    ):
        expected = exact_terms(mass, ends, {"shape": 1.5, "scale": scale}, ["shape", "scale"])
        np.testing.assert_allclose(found[0], expected[0], rtol=1e-13)
        np.testing.assert_allclose(found[1:], expected[1:], rtol=1e-7, atol=1e-7)  # the differences have no more digits


def test_rows_that_end_at_one_time():
    ranges = [(1, 1), (4, np.inf), (2, 2), (4, np.inf), (4, np.inf)]
    expected = [[-np.log(2) - 0.5, -0.25, 0], [-2, 1, -1], [-np.log(2) - 1, 0, -0.25], [-2, 1, -1], [-2, 1, -1]]
    np.testing.assert_allclose(range_terms(lc.Exponential(scale=2), ranges), expected, atol=1e-15)


@pytest.mark.parametrize("region", [each for each in REGIONS if each.family.name in BRANCHES], ids=str)
def test_a_row_does_not_depend_on_its_neighbours(region):
    """So the accuracy that is measured one value at a time holds for arrays."""
    rows = [(point, x) for point, points in region.draws(4) for x in points]
    together = region.family.model(**{name: [point[name] for point, _ in rows] for name in rows[0][0]})
    masses = np.linspace(0.02, 0.98, len(rows))
    alone = [region.family.model(**point) for point, _ in rows]
    points = [x for _, x in rows]
    np.testing.assert_array_equal(together.logsf(points), [d.logsf(x) for d, x in zip(alone, points, strict=True)])
    np.testing.assert_array_equal(together.ppf(masses), [d.ppf(q) for d, q in zip(alone, masses, strict=True)])


@pytest.mark.parametrize("case", [each for each in CASES if each.family.is_discrete], ids=repr)
def test_each_count_is_the_quantile_of_its_own_tails(case):
    d = case.distribution
    counts = np.arange(d.ppf(1e-6), d.isf(1e-6))
    np.testing.assert_array_equal(d.ppf(d.cdf(counts)), counts)
    np.testing.assert_array_equal(d.isf(d.sf(counts)), counts)
    np.testing.assert_array_equal(d.ppf(d.cdf(counts) * (1 + 1e-9)), counts + 1)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *(("Beta", shapes) for shapes in [(1, 1), (1, 3.5), (3.5, 1), (0.5, 0.5)]),
        *(("StudentT", (df, 0, 1)) for df in (1, 2)),
        *(("LogNormal", point) for point in [(5, 0.0101), (-0.34, 0.0101), (300, 0.05), (1e-5, 3e-7)]),
    ],
)
def test_closed_quantiles_and_narrow_log_normals_are_within_their_bounds(name, values):
    case = Case(BUILT_IN[name], values)
    points = case.twin().ppf([1e-12, 1e-3, 0.1, 0.3, 0.47, 0.52, 0.8, 0.999])
    region = case.family.regions[0]
    errors = distribution_errors.measure(region, [(case.point, points)])
    assert max(errors["log tails"] + errors["quantiles"]).size <= region.bound
