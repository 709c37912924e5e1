"""Claim counts with an open top class: Poisson, negative binomial or zero-inflated?"""

import numpy as np

import likecore as lc

claims = lc.NegativeBinomial(mu=0.8, dispersion=1.2).rvs(5000, rng=1)
table = lc.FrequencyTable(range(7), np.bincount(np.minimum(claims, 6)), open_ended=True)  # 6 means 6 or more

fits = [lc.fit(model, table) for model in (lc.Poisson(), lc.NegativeBinomial(), lc.ZeroInflated(lc.Poisson()))]
pvalues = [fit.gof(method="bootstrap", n_resamples=499, rng=1).pvalue for fit in fits]
comparison = lc.compare(*fits).assign(gof_pvalue=pvalues)
print(comparison[["model", "delta_aic", "gof_pvalue"]].round(3).to_string(index=False), end="\n\n")

best = fits[comparison["aic"].idxmin()]
print(best.frequencies().round(1), end="\n\n")
print(lc.lr_test(fits[0], best))
