"""A negative binomial regression for each of 20,000 genes, with size factors. Some genes are never seen."""

import warnings

import numpy as np
import pandas as pd

import likecore as lc

rng = np.random.default_rng(1)
samples = pd.DataFrame({"treated": [0, 1] * 12, "size_factor": rng.uniform(0.5, 2, 24)})
baseline = rng.lognormal(3, 1, (20_000, 1)) * (np.arange(20_000) % 100 > 0)[:, None]
effect = np.where(np.arange(20_000) < 2000, 1.0, 0.0)[:, None]
means = baseline * np.exp(effect * samples["treated"].to_numpy()) * samples["size_factor"].to_numpy()
counts = lc.NegativeBinomial(mu=means, dispersion=0.2).rvs(rng=rng)  # genes by samples

with warnings.catch_warnings(action="ignore", category=lc.FitWarning):  # the statuses below say the same
    fits = lc.fit_many(
        lc.NegativeBinomial(), counts, data=samples, predictors={"mu": "~ treated"}, exposure="size_factor"
    )
genes = fits.to_frame().assign(pvalue=fits.test(**{"mu.treated": 0}).pvalue)
print(genes["status"].value_counts().to_string(), end="\n\n")
print(genes.nsmallest(5, "pvalue")[["mu.treated", "mu.treated_se", "dispersion", "pvalue"]])
