"""The likelihood-ratio test, with both models refitted to resamples from the smaller."""

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.types import Doubles
from likecore._engine.records import Records
from likecore._inference.bootstrap.pvalues import count_exceedances
from likecore._inference.bootstrap.refits import Design, Resampler
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.significance.likelihood_ratio import LikelihoodRatio
from likecore._inference.significance.result import TestResult


def bootstrap_lr_test(
    ratio: LikelihoodRatio, null_fit: Records, fit: Records, resampling: Resampling
) -> TestResult[float]:
    null, larger = Design(null_fit), Design(fit)
    reshaped = (null.nobs, null.event_shape) != (larger.nobs, larger.event_shape)
    order_matters = reshaped or (null.rows_differ and larger.rows_differ)
    if order_matters and not np.array_equal(null.values().ravel(), larger.values().ravel()):
        raise ValueError(
            "the bootstrap fits both models to each resample, so give both the same rows in the same order"
        )
    resampler = Resampler(null, as_rows=larger.rows_differ and not null.rows_differ)

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        samples = resampler.draw(rng, count, stop)
        restricted = null.refit(samples, stop).loglik
        if reshaped:
            shape = larger.event_shape
            samples = samples._replace(x=samples.x.reshape(count, larger.nobs, *shape), event_shape=shape)
        gains = larger.refit(samples, stop).loglik - restricted
        # Below the null's, a maximum is only a local one.
        return np.where(gains >= -ratio.rounding, 2 * np.maximum(gains, 0), np.nan)

    slowdown = max(fit.model.specification.row_cost // null_fit.model.specification.row_cost, 1)
    chunk_size = max(resampler.chunk_size // slowdown, 1)
    counts = count_exceedances(ratio.statistic, simulate, chunk_size, resampling, 2 * ratio.rounding)
    return counts.result(ratio.name, ratio.statistic, ratio.df)
