"""The normal limit and the spikes of Student's t."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import likecore as lc
from tests.checks import close

LIGHT = np.random.default_rng(0).uniform(size=40)


def test_light_tails_give_the_normal_fit():
    fit = lc.fit(lc.StudentT(), LIGHT)
    assert (fit.status, fit.params) == (
        "boundary",
        close({"df": np.inf, "mu": LIGHT.mean(), "sigma": LIGHT.std()}, 1e-7),
    )
    assert_allclose([fit.se["mu"], fit.se["sigma"]], LIGHT.std() / np.sqrt([40, 80]), rtol=1e-6)


def test_the_interval_for_df_is_open_above():
    fit = lc.fit(lc.StudentT(), LIGHT)
    low, high = fit.confint("df")["df"]
    best = optimize.minimize(lambda point: -stats.t.logpdf(LIGHT, low, point[0], np.exp(point[1])).sum(), [0.5, -1])
    assert (2 * (fit.loglik + best.fun), high) == (close(stats.chi2.ppf(0.95, 1), 1e-6), np.inf)


def test_only_spikes_is_no_maximum():
    with pytest.warns(lc.FitWarning, match="spikes"):
        assert lc.fit(lc.StudentT(), [0, 0, 0, 0, 0, 1, -2]).status == "no_mle"


@pytest.mark.filterwarnings("ignore::likecore.FitWarning")
@pytest.mark.parametrize("x", [[1, 2], [1, 1, 2, 5]], ids=["a ridge", "a supremum at sigma = 0"])
def test_cauchy_data_with_half_at_one_value_have_no_single_maximum(x):
    assert lc.fit(lc.StudentT(df=1), x).status == "no_mle"
