"""Counts beyond the tables, where a negative binomial regression's terms come from Stirling's series."""

import numpy as np
import pytest
from scipy import stats

import likecore as lc
from tests.families.registry.negative_binomial import log_density
from tests.support import exact, skovgaard


@pytest.mark.parametrize("mu", [100, 3e3, 1e7, 1e12])
@pytest.mark.parametrize("dispersion", [0, 1e-9, 1e-3, 0.3, 20])
def test_the_terms_of_rows_with_their_own_means(mu, dispersion):
    rng = np.random.default_rng(1)
    exposure = 2.0 ** rng.integers(-1, 2, 15)
    x = np.r_[lc.NegativeBinomial(mu=mu * exposure[:-1], dispersion=dispersion).rvs(rng=rng), 0]
    exposure[-1] = 2.0 ** -np.round(np.log2(mu))

    def loglik(mu, dispersion):
        rows = zip(exact.precise(x), exact.precise(exposure), strict=True)
        return exact.mp.fsum(log_density(count, mu * each, dispersion) for count, each in rows)

    point = {"mu": mu, "dispersion": dispersion}
    value, score, hessian = exact.derivatives(loglik, point, list(point))
    likelihood = lc.Likelihood(lc.NegativeBinomial(), x, exposure=exposure)
    units = np.sqrt(abs(np.diag(hessian)))
    assert likelihood.loglik(**point) == pytest.approx(value, rel=1e-13)
    np.testing.assert_allclose(likelihood.score(**point) / units, score / units, rtol=0, atol=1e-8)
    scales = np.outer(units, units)
    np.testing.assert_allclose(likelihood.observed_information(**point) / scales, -hessian / scales, rtol=0, atol=1e-9)


@pytest.mark.parametrize("mu", [3, 30, 200, 2000])
@pytest.mark.parametrize("dispersion", [0.4, 2])
def test_the_modified_root_sums_over_a_wide_support(mu, dispersion):
    x = lc.NegativeBinomial(mu=mu, dispersion=dispersion).rvs(40, rng=2)

    def law(point):
        return stats.nbinom(np.exp(-point[1]), 1 / (1 + np.exp(point[0] + point[1])))

    def rule(point):
        return skovgaard.by_counts(law(point), int(law(point).isf(1e-14)))

    start, null = np.log([mu, dispersion]), 0.8 * x.mean()
    _, expected = skovgaard.roots(lambda values, at: law(at).logpmf(values), x, start, np.log(null), rule)
    test = lc.fit(lc.NegativeBinomial(), x).test(mu=null, method="rstar", alternative="greater")
    assert stats.norm.isf(test.pvalue) == pytest.approx(expected, abs=1e-5)
