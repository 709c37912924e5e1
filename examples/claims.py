"""Claim counts with unequal exposure, and claim sizes between a deductible and a policy limit."""

import numpy as np
import pandas as pd

import likecore as lc

DEDUCTIBLE, LIMIT = 500, 20_000

rng = np.random.default_rng(1)
policies = pd.DataFrame({"age": rng.integers(18, 80, 5000), "years": rng.uniform(0.1, 1, 5000)})
policies["claims"] = lc.NegativeBinomial(policies.years * np.exp(0.2 - policies.age / 50), dispersion=1).rvs(rng=rng)
losses = lc.Truncated(lc.LogNormal(mu=7, sigma=1.2), low=DEDUCTIBLE).rvs(policies.claims.sum(), rng=rng)

poisson = lc.fit(lc.Poisson(), "claims ~ age", data=policies, exposure="years")
counts = lc.fit(lc.NegativeBinomial(), "claims ~ age", data=policies, exposure="years")
print(lc.lr_test(poisson, counts), counts.summary(exponentiate=True), sep="\n\n", end="\n\n")

recorded = lc.Censored.right(np.minimum(losses, LIMIT), event=losses < LIMIT)
sizes = [lc.fit(lc.Truncated(model, low=DEDUCTIBLE), recorded) for model in (lc.LogNormal(), lc.Weibull())]
comparison = lc.compare(*sizes)
print(comparison[["model", "delta_aic"]].round(1), end="\n\n")

beyond_limit = sizes[comparison["aic"].idxmin()].derive(lambda d: d.sf(LIMIT))
print(beyond_limit.summary())
