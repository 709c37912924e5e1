"""Published examples, to the ten digits of an independent calculation."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import likecore as lc

ACCIDENTS = [447, 132, 42, 21, 3, 2]
BLOOD = [[209, 184, 81, 26], [138, 147, 84, 31]]
SETTINGS = {"a": (1, 1, 0), "b": (1, 1, 0.5), "c": (1, 1.2, 0.5)}


def agree(actual, expected, tolerance=1e-9):
    assert_allclose(actual, expected, rtol=tolerance)


def test_normal_coverage():
    z = np.array([1.644853627, 1.959963985, 2.575829304])
    agree(lc.Normal(0, 1).interval([0.9, 0.95, 0.99]), [-z, z])
    agree(lc.Normal(10, 2).zscore(10 + 2 * z), z)
    agree(lc.Normal.coverage([1, 2, 3]), [0.6826894921, 0.9544997361, 0.9973002039])
    assert lc.Binomial.min_trials_for_normal([0.1, 0.2, 0.3, 0.4, 0.5]).tolist() == [51, 26, 17, 13, 11]


@pytest.mark.parametrize(
    ("trials", "x", "figures"),
    [
        (5, 3, [2.575, 1.248875, 0.7931877562, 0.6481396457, 0.796084806]),
        (10, 5, [5.15, 2.49775, 0.5856243584, 0.46219274, 0.5876325162]),
        (50, 25, [25.75, 12.48875, 0.4712841975, 0.415964754, 0.47180134]),
    ],
)
def test_normal_approximation(trials, x, figures):
    d = lc.Binomial(trials, 0.515)
    plain, corrected = d.normal_approximation(), d.normal_approximation(continuity=True)
    agree([plain.mean(), plain.var(), d.cdf(x), plain.cdf(x), corrected.cdf(x)], figures)
    assert d.normal_rule_holds() == (trials == 50)


@pytest.mark.parametrize(
    ("model", "censored", "figures", "size", "loglik"),
    [
        (lc.Poisson(), False, [0.4652241113, 0.02681507198, 0.07984753839, 0.0001235141192], None, -617.1843204),
        (lc.Poisson(), True, [0.4654777405, 0.02683010483, 0.07992164901, 0.0001238252987], None, -617.0247938),
        (
            lc.NegativeBinomial(),
            False,
            [0.4652241113, 0.03325241207, 0.1023461466, 0.003970338574],
            [0.8651158199, 0.1862514173],
            -592.2670972,
        ),
        (
            lc.NegativeBinomial(),
            True,
            [0.4668747632, 0.03353868723, 0.1030819371, 0.004160654854],
            [0.8438874302, 0.1801869153],
            -591.4210191,
        ),
    ],
)
def test_munition_accidents(model, censored, figures, size, loglik):
    fit = lc.fit(model, lc.FrequencyTable(range(6), ACCIDENTS, open_ended=censored))
    agree([fit.params["mu"], fit.se["mu"], *fit.distribution.sf([1, 4])], figures, 1e-6)  # 1e-6 standard errors
    agree(fit.loglik, loglik)
    if size:
        dispersion = fit.params["dispersion"]
        agree([1 / dispersion, fit.se["dispersion"] / dispersion**2], size, 1e-6)


def test_blood_groups():
    p = [[0.418, 0.368, 0.162, 0.052], [0.345, 0.3675, 0.21, 0.0775]]
    variances = [
        [0.000486552, 0.000465152, 0.000271512, 9.8592e-5],
        [0.0005649375, 0.000581109375, 0.00041475, 0.000178734375],
    ]
    covariances = [
        [-0.000307648, -0.000135432, -4.3472e-5, -0.000119232, -3.8272e-5, -1.6848e-5],
        [-0.00031696875, -0.000181125, -6.684375e-5, -0.0001929375, -7.1203125e-5, -4.06875e-5],
    ]
    both = lc.fit(lc.ProductMultinomial(), BLOOD)
    agree(both.params["p"], p)
    assert not both.cov[:4, 4:].any()
    for city, counts in enumerate(BLOOD):
        for x in (counts, np.repeat(np.eye(4), counts, axis=0)):
            fit = lc.fit(lc.Multinomial(), x)
            agree([fit.params["p"], fit.se["p"] ** 2], [p[city], variances[city]])
            agree(fit.cov[np.triu_indices(4, 1)], covariances[city])
            agree(both.cov.reshape(2, 4, 2, 4)[city, :, city], fit.cov)
            assert fit.nobs == sum(counts)
    agree(lc.fit(lc.Multinomial(), BLOOD).params["p"], [0.3855555556, 0.3677777778, 0.1833333333, 0.06333333333])


def test_status_by_politics_as_one_multinomial():
    d, means = lc.Multinomial(50, [0.12, 0.12, 0.04, 0.12, 0.18, 0.18, 0.06, 0.18]), [6, 6, 2, 6, 9, 9, 3, 9]
    agree([d.mean(), d.mode()], [means, means])
    agree([d.var()[0], d.marginal(2).var(), d.cov()[0, 2], d.corr()[0, 2]], [5.28, 1.92, -0.24, -0.07537783614])
    agree(d.pmf([[5, 7, 4, 6, 8, 7, 3, 10], means]), [2.332506065e-6, 1.020471403e-5])
    assert d.support_size() == math.comb(57, 7)


def test_status_by_politics_with_fixed_totals():
    d, means = lc.ProductMultinomial([30, 20], [[0.3, 0.3, 0.1, 0.3]] * 2), [[9, 9, 3, 9], [6, 6, 2, 6]]
    agree(d.mean(), means)
    agree([d.var()[0, 2], d.cov()[4, 6], d.corr()[4, 6], d.cov()[0, 6]], [2.7, -0.6, -0.2182178902, 0])
    agree(d.pmf(means), 8.907858715e-5)
    swapped = d.fix(trials=[20, 30])
    agree([swapped.marginal(0, 2).var(), swapped.marginal(1).cov()[0, 2]], [1.8, -0.9])


def test_eye_and_hair_colour():
    fit = lc.fit(lc.Multinomial(), lc.datasets.eye_and_hair_colour().to_numpy().ravel())
    agree(fit.params["p"][[0, 5, 11]], [0.26, 0.2039705882, 0.002352941176])
    agree(fit.se["p"][[0, 5, 11]] ** 2, [2.829411765e-5, 2.387743932e-5, 3.452065947e-7])
    agree(fit.cov[0, [1, 11]], [-4.537629758e-6, -8.996539792e-8])


@pytest.mark.parametrize(
    ("setting", "cov", "densities"),
    [
        ("a", [[1, 0], [0, 1]], [0.1591549431, 0.05854983152]),
        ("b", [[1, 0.5], [0.5, 1]], [0.1837762985, 0.09435389771]),
        ("c", [[1, 0.6], [0.6, 1.44]], [0.1531469154, 0.08625634496]),
    ],
)
def test_bivariate_densities(setting, cov, densities):
    for d in (lc.BivariateNormal(0, 0, *SETTINGS[setting]), lc.MultivariateNormal([0, 0], cov)):
        agree(d.cov(), cov)
        agree([d.pdf([[0, 0], [1, 1]]), d.to_scipy().pdf([[0, 0], [1, 1]])], [densities] * 2)
        agree(d.marginal(1).var(), cov[1][1])


def test_mixture_densities():
    d = lc.Mixture([lc.Normal(0, 1), lc.Normal(3, 2)], [0.3, 0.7])
    agree([d.pdf(1), d.mean(), d.var()], [0.1572809709, 2.1, 0.3 + 0.7 * 13 - 2.1**2])
    d = lc.Mixture([lc.BivariateNormal(0, 0, *SETTINGS[name]) for name in "ac"], [0.3, 0.7])
    agree(d.pdf([1, 1]), 0.07794439093)
