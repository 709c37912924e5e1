"""Many small regressions and one large one, against statsmodels. Both sides give standard errors."""

from functools import cache, partial

import numpy as np
import pytest
import statsmodels.api as sm
from threadpoolctl import threadpool_limits
from workloads import NB_DISPERSION, NB_MU, N

import likecore as lc

BASELINE_SAMPLES = 50
SIDES = pytest.mark.parametrize("side", ["baseline", "likecore"])


@cache
def regressions(model, samples, rows, columns):
    rng = np.random.default_rng(1)
    design = np.column_stack([np.ones(rows), rng.normal(size=(rows, columns - 1))])
    means = NB_MU * np.exp(design[:, 1:] @ np.linspace(0.3, -0.2, columns - 1))
    return design, model.fix(mu=means).rvs((samples, rows), rng=rng)


def statsmodels_loglik(model, **options):
    fit = model.fit(**options)
    assert np.isfinite(fit.bse).all()
    return fit.llf


@SIDES
def test_many_negative_binomial_regressions(measure, side):
    design, rows = regressions(lc.NegativeBinomial(dispersion=NB_DISPERSION), 5000, N, 3)
    timed = partial(measure, "fit_many, NB regression", side, target=400)
    ours = partial(lc.fit_many, lc.NegativeBinomial(), predictors={"mu": design}, threads=1)
    if side == "baseline":
        few = rows[:BASELINE_SAMPLES]
        logliks = timed(
            lambda: [statsmodels_loglik(sm.NegativeBinomial(y, design), disp=False) for y in few], count=len(few)
        )
        assert (ours(few).loglik >= np.array(logliks) - 1e-9).all()
    else:
        assert (timed(lambda: ours(rows), count=len(rows)).status == "converged").all()


@SIDES
def test_one_large_poisson_regression(measure, side):
    design, (y,) = regressions(lc.Poisson(), 1, 1_000_000, 10)
    timed = partial(measure, "Poisson regression, 1e6 by 10", side, count=1, target=3, unit="fit", rounds=3)
    ours = partial(lc.fit, lc.Poisson(), y, predictors={"mu": design})
    if side == "baseline":
        with threadpool_limits(1):
            loglik = timed(lambda: statsmodels_loglik(sm.GLM(y, design, sm.families.Poisson())))
        assert ours().loglik >= loglik - 1e-6
    else:
        with threadpool_limits(1):
            assert timed(ours).status == "converged"
