"""Ordinal and multinomial regression with 3 coefficients: a whole fit, against one log-likelihood by SciPy."""

from functools import cache, partial

import numpy as np
from scipy import special, stats
from workloads import Comparison, N, normal_design, slopes

import likecore as lc

SAMPLES, WORST_TARGET = 400, 0.1
LAWS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}


def comparison(model, rows, predictors, loglik):
    def ours():
        return lc.fit_many(model, rows, predictors=predictors, threads=1)

    def check(fits, theirs):
        assert (fits.status == "converged").all()
        np.testing.assert_allclose(fits.loglik, theirs, rtol=1e-9)
        for step in (-1e-3, 1e-3):
            assert (loglik({name: value + step * fits.se[name] for name, value in fits.params.items()}) < theirs).all()

    fitted = cache(lambda: dict(ours().params))
    return Comparison(ours, lambda: loglik(fitted()), check, SAMPLES, WORST_TARGET)


def ordinal(link, levels=4):
    rng, law = np.random.default_rng(1), LAWS[link]
    design = normal_design(rng, N, 3)
    latent = design[:, 1:] @ slopes(3) + law.rvs(size=(SAMPLES, N), random_state=rng)
    y = law.ppf(np.arange(1, levels) / levels).searchsorted(latent)

    def loglik(params):
        mu = np.column_stack([params["mu.1"], params["mu.2"]]) @ design[:, 1:].T
        ends = np.pad(params["cuts"], [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        below, above = (law.cdf(np.take_along_axis(ends, y + side, axis=1) - mu) for side in (0, 1))
        return np.log(above - below).sum(axis=1)

    return comparison(lc.Ordinal(range(levels), link=link), y, {"mu": design}, loglik)


def multinomial(trials, levels=3):
    rng = np.random.default_rng(1)
    design = normal_design(rng, N, 3)
    truth = special.softmax(np.outer(design[:, 1:] @ slopes(3), np.arange(levels)), axis=1)
    counts = rng.multinomial(trials, truth, size=(SAMPLES, N))

    def loglik(params):
        odds = [np.column_stack([params[f"p[{k}].{j}"] for j in range(3)]) @ design.T for k in range(1, levels)]
        p = special.softmax(np.stack([np.zeros((SAMPLES, N)), *odds], axis=-1), axis=-1)
        return stats.multinomial.logpmf(counts, trials, p).sum(axis=1)

    return comparison(lc.Multinomial(), counts.argmax(axis=-1) if trials == 1 else counts, {"p": design}, loglik)


WORKS = {f"Ordinal, {link} + covariates": partial(ordinal, link) for link in LAWS}
WORKS["Multinomial, labels + covariates"] = partial(multinomial, 1)
WORKS["Multinomial, counts + covariates"] = partial(multinomial, 10)
