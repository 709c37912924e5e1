"""Intervals for the univariate families, against independent profiles and closed forms."""

import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import likecore as lc
from tests.families.accuracy.test_fits import TABLE
from tests.support.checks import close
from tests.support.profiles import (
    CRITICAL,
    METHODS,
    OVERDISPERSED,
    TEN,
    Reference,
    Z,
    assert_crosses,
    assert_same_ends,
    wilson,
)


def assert_inner_ends_cross(fit, statistic, method, edges):
    """`edges` are the only ends that may lie on the edge of the range."""
    reached = []
    for name, ends in fit.confint(method=method).items():
        for end in ends:
            if end in (0, 1, math.inf, -math.inf):
                reached.append((name, end))
            else:
                assert_crosses(partial(statistic, name), fit.params[name], end)
    assert reached == edges


@pytest.mark.parametrize("case", [case for case in TABLE if "profile95" in case], ids=lambda case: case["name"])
def test_tabulated_profile_intervals(case):
    model, data = getattr(lc, case["family"])(**case["fixed"]), case["data"]
    found = lc.fit(model, lc.FrequencyTable(**data) if "counts" in data else data["values"]).confint()
    for name, ends in case["profile95"].items():
        assert_same_ends(found[name], np.array(ends, dtype=float), case["params"][name])


@pytest.mark.parametrize(
    ("model", "values", "counts", "edges"),
    [
        (lc.NegativeBinomial(), [0, 7], [3, 1], []),
        (lc.NegativeBinomial(), [0, 500], [20, 1], []),
        (lc.NegativeBinomial(), [2, 3, 4], [1, 2, 1], [("dispersion", 0)]),
        (lc.NegativeBinomial(), [0, 1, 4], [5e14, 3e14, 2e14], []),
        (lc.NegativeBinomial(), [0, 1], [38956207135300, 58415458679998], [("dispersion", 0)]),
        (lc.BetaBinomial([3, 10, 40]), [0, 7, 11], None, [("rho", 0)]),
        (lc.BetaBinomial(5), [0, 5], [1, 2], [("rho", 1)]),
        (lc.BetaBinomial(2), [0, 1, 2], [3e11, 4e11, 3e11], []),
        (lc.Binomial([1, 5, 1000]), [1, 0, 3], None, []),
        (lc.Poisson(), [0, 1], [1e15, 1], []),
        (lc.Gamma(), [1e-150, 3e-150], None, []),
        (lc.Gamma(), [1, 2, 4], [1e12, 2e12, 1e12], []),
        (lc.Weibull(), [1e150, 3e150], None, []),
        (lc.Weibull(), [1, 2, 4], [1e9, 2e9, 1e9], []),
        (lc.Normal(), [1e9, 1e9 + 1, 1e9 + 5], None, []),
    ],
    ids=str,
)
def test_profile_ends(model, values, counts, edges):
    fit = lc.fit(model, values, freq_weights=counts)
    assert_inner_ends_cross(fit, Reference(fit, values, counts).lr, "profile", edges)


@pytest.mark.parametrize(
    ("model", "counts"),
    [(lc.Poisson(), [3, 5]), (lc.NegativeBinomial(), [30, 10, 12]), (lc.BetaBinomial(6), [30, 10, 12])],
    ids=str,
)
def test_profile_ends_with_an_open_class(model, counts):
    values = range(len(counts))
    fit = lc.fit(model, lc.FrequencyTable(values, counts, open_ended=True))
    assert_inner_ends_cross(fit, Reference(fit, values, counts, open_ended=True).lr, "profile", [])


@pytest.mark.parametrize(
    ("model", "values", "counts"),
    [
        (lc.Normal(), [1, 2, 6], [4, 4, 4]),
        (lc.Gamma(), [1, 2, 6], [5, 5, 5]),
        (lc.Weibull(), [1, 2, 6], [5, 5, 5]),
        (lc.Poisson(), [1], [1]),
        (lc.Binomial([2, 7]), [1, 1], None),
        (lc.BetaBinomial(3), [0, 1, 3], [9, 6, 8]),
    ],
    ids=str,
)
def test_score_ends(model, values, counts):
    fit = lc.fit(model, values, freq_weights=counts)
    assert_inner_ends_cross(fit, Reference(fit, values, counts).rao, "score", [])


def test_the_negative_binomial_score_interval_of_the_mean():
    values, counts = [0, 1, 4], [20, 15, 10]
    fit = lc.fit(lc.NegativeBinomial(), values, freq_weights=counts)
    reference, mean = Reference(fit, values, counts), 55 / 45

    def rao(mu):
        return 45 * (mu - mean) ** 2 / (mu + reference.restricted("mu", mu)["dispersion"] * mu**2)

    for end in fit.confint("mu", method="score")["mu"]:
        assert_crosses(rao, mean, end)


@pytest.mark.parametrize("trials", [1, 7, 10**12])
def test_the_binomial_score_interval_is_wilsons(trials):
    x = np.array([0, 1, trials // 2, trials], dtype=float)
    ends = lc.fit_many(lc.Binomial(trials), x[:, None]).confint(method="score")["p"]
    assert_same_ends(ends, wilson(x, trials), x / trials)


@pytest.mark.parametrize("n", [1, 30, 1e15])
def test_all_zeros(n):
    zeros = lc.FrequencyTable([0], [n])
    poisson = lc.fit(lc.Poisson(), zeros)
    assert_same_ends(poisson.confint()["mu"], (0, CRITICAL / 2 / n), 0)
    assert_same_ends(poisson.confint(method="score")["mu"], (0, CRITICAL / n), 0)
    assert np.isnan(poisson.confint(method="wald")["mu"]).all()
    assert lc.fit(lc.NegativeBinomial(), zeros).confint() == {"mu": (0, math.inf), "dispersion": (0, math.inf)}
    # At rho = 1 each row is a single trial.
    ends = lc.fit(lc.BetaBinomial(5), zeros).confint()
    assert_same_ends(ends["p"], (0, -math.expm1(-CRITICAL / 2 / n)), 0)
    assert ends["rho"] == (0, 1)


@pytest.mark.parametrize("method", ["profile", "score"])
def test_single_trials_leave_rho_unidentified(method):
    ends = lc.fit(lc.BetaBinomial(1), [0, 1, 1]).confint(method=method)
    assert ends["rho"] == (0, 1)
    assert_same_ends(ends["p"], lc.fit(lc.Binomial(3), [2]).confint(method=method)["p"], 2 / 3)


@pytest.mark.parametrize(
    ("trials", "x", "valley"),
    [
        ([100, 3, 5, 3, 2], [46, 0, 0, 3, 2], 0.03),
        ([2, 2, 3, 1000], [2, 2, 0, 513], 0.17),
        ([2, 5000, 5000, 5, 5, 5, 5, 5, 1000], [2, 2543, 2498, 0, 5, 5, 0, 5, 498], 0.03),
        ([5000, 5, 3], [2535, 0, 3], 0.03),
    ],
    ids=str,
)
def test_a_set_in_pieces_is_reported_and_spanned(trials, x, valley):
    fit = lc.fit(lc.BetaBinomial(trials), x)
    lr = partial(Reference(fit, x).lr, "rho")
    assert max(lr(0), lr(0.5)) < CRITICAL < lr(valley)
    with pytest.warns(lc.FitWarning, match="in pieces"):
        low, high = fit.confint("rho")["rho"]
    assert low == 0
    assert high > 0.5


def test_the_normal_score_statistic_is_bounded_by_the_sample_size():
    ends = lc.fit(lc.Normal(), [1, 2, 4]).confint(method="score")
    assert ends["mu"] == (-math.inf, math.inf)
    assert ends["sigma"][1] == math.inf


def test_a_weibull_score_interval_can_reach_shape_zero():
    # As the shape falls, the statistic rises only to 6 n / pi**2, which is 2.43 here.
    assert lc.fit(lc.Weibull(), [1, 2, 3, 4]).confint("shape", method="score")["shape"][0] == 0


def test_a_negative_binomial_score_interval_can_be_open():
    # The statistic peaks at 2.46 near mu = 11, then falls like 1 / log(mu).
    assert lc.fit(lc.NegativeBinomial(), OVERDISPERSED).confint("mu", method="score")["mu"][1] == math.inf


def test_a_profile_end_is_not_an_overflow():
    fit = lc.fit(lc.NegativeBinomial(), [0, 0, 0, 7])
    assert Reference(fit, [0, 7], [3, 1]).lr("mu", 1e300) < stats.chi2.ppf(0.9999, 1)
    assert fit.confint("mu", level=0.9999)["mu"][1] == math.inf


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("unit", [1e-200, 1e-100, 1e100, 1e200])
@pytest.mark.parametrize("model", [lc.Normal(), lc.Gamma(), lc.Weibull()], ids=repr)
def test_intervals_carry_the_unit(model, unit, method):
    plain, found = lc.fit(model, TEN), lc.fit(model, unit * TEN).confint(method=method)
    for name, ends in plain.confint(method=method).items():
        assert_same_ends(np.divide(found[name], 1 if name == "shape" else unit), ends, plain.params[name])


@pytest.mark.parametrize("level", [0.01, 0.5, 0.99, 1 - 1e-12])
def test_levels(level):
    half = TEN.std() * math.expm1(stats.chi2.isf(1 - level, 1) / len(TEN)) ** 0.5
    assert_same_ends(lc.fit(lc.Normal(), TEN).confint(level=level)["mu"], (3.6 - half, 3.6 + half), 3.6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("model", "name", "edges"),
    [(lc.Normal(), "mu", (-math.inf, math.inf)), (lc.Gamma(), "shape", (0, math.inf)), (lc.Binomial(9), "p", (0, 1))],
    ids=str,
)
def test_a_one_sided_bound_is_an_end_at_twice_the_risk(model, name, edges, method):
    confint = partial(lc.fit(model, TEN).confint, name, method=method)
    low, high = confint(level=0.9)[name]
    assert confint(alternative="less")[name] == close((edges[0], high), 1e-9)
    assert confint(alternative="greater")[name] == close((low, edges[1]), 1e-9)


def test_wald_intervals_on_the_link_scale():
    signs = np.array([-1, 1])
    normal = lc.fit(lc.Normal(), TEN).confint(method="wald", link=True)
    assert normal["mu"] == close(3.6 + signs * Z * TEN.std() / 10**0.5)
    assert normal["sigma"] == close(TEN.std() * np.exp(signs * Z / 20**0.5))
    logits = np.log(2 / 18) + signs * Z * (1 / 2 + 1 / 18) ** 0.5
    assert lc.fit(lc.Binomial(20), [2]).confint(method="wald", link=True)["p"] == close(1 / (1 + np.exp(-logits)))


@pytest.mark.parametrize("method", METHODS)
def test_a_batch_is_its_single_fits_and_bad_samples_are_nan(method):
    rows = [[0, 5, 1, 2], [0, 0], [], [5, 0, 5], [2, 3, 2, 3], [9]]
    with pytest.warns(lc.FitWarning, match="2 invalid_data"):
        fits = lc.fit_many(lc.BetaBinomial(5), rows)
    for name, ends in fits.confint(method=method).items():
        assert np.isnan(np.array(ends)[:, [2, 5]]).all()
        for index in (0, 1, 3, 4):
            single = lc.fit(lc.BetaBinomial(5), rows[index]).confint(method=method)[name]
            assert_array_equal(np.array(ends)[:, index], single)
            assert_array_equal(fits[index].confint(method=method)[name], single)


def test_threads_change_no_bit():
    rows = np.random.default_rng(1).negative_binomial(2, 0.4, (4000, 12))
    one, two = (lc.fit_many(lc.NegativeBinomial(), rows, threads=threads).confint() for threads in (1, 2))
    assert_array_equal(list(one.values()), list(two.values()))


@pytest.mark.filterwarnings("ignore:.*gave no maximum")
@pytest.mark.parametrize("n", [2, 3, 30])
@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (lc.NegativeBinomial(), lc.NegativeBinomial(0.3, 2)),
        (lc.NegativeBinomial(), lc.NegativeBinomial(1e6, 0.1)),
        (lc.BetaBinomial(12), lc.BetaBinomial(12, 0.5, 0.01)),
        (lc.BetaBinomial(100), lc.BetaBinomial(100, 0.9, 0.7)),
        (lc.Gamma(), lc.Gamma(0.1, 1e-50)),
        (lc.Weibull(), lc.Weibull(1e4, 1e50)),
    ],
    ids=repr,
)
def test_every_small_sample_has_an_interval_about_its_estimate(model, truth, n):
    fits = lc.fit_many(model, truth.rvs((200, n), rng=1))
    for name, (low, high) in fits.confint().items():
        estimate = fits.params[name]
        assert_array_equal(low < high, np.isfinite(fits.loglik))
        assert not np.any((estimate < low) | (high < estimate))


def test_a_fit_without_a_maximum_has_nan_intervals():
    with pytest.warns(lc.FitWarning, match="no_mle"):
        fit = lc.fit(lc.Normal(), [1, 1])
    assert np.isnan([fit.confint(method=method, alternative="less")["mu"] for method in METHODS]).all()


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["sgma"], {}, "did you mean 'sigma'"),
        ([], {"level": 95}, "level must be a probability"),
        ([], {"level": 0.4, "alternative": "less"}, "between 0.5 and 1"),
        ([], {"method": "lr"}, "method must be one of"),
        ([], {"alternative": "upper"}, "alternative must be one of"),
        ([], {"link": True}, "link= is for Wald"),
    ],
)
def test_bad_options(names, options, message):
    with pytest.raises(ValueError, match=message):
        lc.fit(lc.Normal(), TEN).confint(*names, **options)
