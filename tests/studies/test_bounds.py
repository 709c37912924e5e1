"""A sweep's Cramer-Rao bound is that of the fitted model wherever that contains the truth. All values are theory's."""

import numpy as np
import pytest
from scipy import special

import likecore as lc

ZEROS = {"zeros": lambda d: d.pmf(0)}
ARMS = {"data": {"arm": [0, 1]}}


def bounds(generator, grid, fit, **options):
    summary = lc.sweep(generator, grid, fit=fit, reps=2, seed=1, **options).summary()
    return summary.set_index("estimand")["cramer_rao"]


@pytest.mark.parametrize(
    ("generator", "fitted", "variance"),
    [
        # At the Poisson, mu and the dispersion are orthogonal, with information 1 / mu and mu**2 / 2.
        (lc.Poisson(3), lc.NegativeBinomial(), np.exp(-6) * (3 + 9 / 2)),
        (lc.Poisson(3), lc.NegativeBinomial(dispersion=0), np.exp(-6) * 3),
        (lc.Poisson(3), lc.ZeroInflated(lc.Poisson()), np.exp(-3) * (1 - np.exp(-3))),  # a binomial share
    ],
    ids=repr,
)
def test_a_wider_family(generator, fitted, variance):
    assert bounds(generator, {"n": 50}, fitted, estimands=ZEROS)["zeros"] == pytest.approx(variance / 50, rel=1e-4)


@pytest.mark.parametrize(
    ("generator", "edge"), [(lc.NegativeBinomial(), "dispersion"), (lc.ZeroInflated(lc.Poisson()), "zero")]
)
def test_a_narrower_family(generator, edge):
    found = bounds(generator, {"mu": 3, edge: 0, "n": 50}, lc.Poisson(), estimands=ZEROS)
    assert found.tolist() == pytest.approx([3 / 50, np.exp(-6) * 3 / 50], rel=1e-6)


def test_a_family_that_lacks_the_truth_has_the_generators_bound():
    assert bounds(lc.NegativeBinomial(), {"mu": 3, "dispersion": 1, "n": 50}, lc.Poisson())["mu"] == pytest.approx(0.24)
    assert bounds(lc.Poisson(), {"mu": 3, "n": 50}, lc.NegativeBinomial(dispersion=1))["mu"] == pytest.approx(0.06)
    assert bounds(lc.Binomial(10), {"p": 0.5, "n": 5}, lc.BetaBinomial(12))["p"] == pytest.approx(0.25 / 50)


def test_families_that_share_a_special_case():
    trigamma = special.polygamma(1, 1)
    found = bounds(lc.Weibull(), {"shape": 1, "scale": 2, "n": 10}, lc.Gamma())
    assert found.tolist() == pytest.approx([0.1 / (trigamma - 1), 0.4 * trigamma / (trigamma - 1)])


def test_known_constants_are_kept():
    found = bounds(lc.Binomial(), {"trials": 10, "p": 0.5, "n": 5}, lc.BetaBinomial())
    assert found.tolist() == pytest.approx([0.25 / 50, 2 / (10 * 9 * 5)])


@pytest.mark.parametrize("generator", [lc.Normal(0, 2), lc.StudentT(np.inf, 0, 2)], ids=repr)
def test_estimating_an_infinite_df_costs_sigma_some_information(generator):
    # The information of log(sigma) and 1 / df is [[2, 2], [2, 7 / 2]].
    assert bounds(generator, {"n": 10}, lc.StudentT()).tolist() == pytest.approx([np.inf, 0.4, 0.4 * 7 / 6])


def test_a_spare_component_leaves_no_bound():
    assert np.isnan(bounds(lc.Poisson(), {"mu": 3, "n": 50}, lc.Mixture([lc.Poisson()] * 2), estimands=ZEROS)["zeros"])


def test_a_reparameterized_generator_lies_in_its_base():
    generator = lc.Normal().reparameterize(params={"m": lc.POSITIVE}, mu=lambda m: m, sigma=lambda m: m)
    found = bounds(generator, {"m": 2, "n": 10}, lc.Normal(), estimands={"mean": lambda d: d.mean()})
    assert found["mean"] == pytest.approx(0.4)


def test_with_covariates():
    grid, options = {"scale.Intercept": 0, "scale.arm": 1, "n": 20}, {"predictors": {"scale": "~ arm"}, **ARMS}
    trigamma = special.polygamma(1, 1)
    # The arms' difference is orthogonal to the shape, and their mean is not.
    wider = bounds(lc.Exponential(), grid, lc.Gamma(), **options)
    assert wider[["scale.Intercept", "scale.arm"]].tolist() == pytest.approx(
        [0.05 + 0.05 * trigamma / (trigamma - 1), 0.2]
    )
    assert bounds(lc.Gamma(), grid | {"shape": 1}, lc.Exponential(), **options).tolist() == pytest.approx([0.1, 0.2])
    options["predictors"]["shape"] = "~ arm"
    apart = bounds(lc.Exponential(), grid, lc.Gamma(), **options)
    assert apart["scale.arm"] == pytest.approx(0.2 * trigamma / (trigamma - 1))
