"""A negative binomial regression for each of 20,000 genes, with size factors. Some genes are never seen.

Cox and Reid's penalty corrects each gene's dispersion for its fitted means, which keeps false discoveries near their
nominal rate. The last table shows the plain likelihood ratio and r* beside it, on fewer of the samples.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

import likecore as lc

GENES = 20_000
METHODS = {"likelihood ratio": (None, "lr"), "r*": (None, "rstar"), "Cox-Reid": ("cox-reid", "lr")}

rng = np.random.default_rng(1)
samples = pd.DataFrame({"treated": [0, 1] * 12, "size_factor": rng.uniform(0.5, 2, 24)})
baseline = rng.lognormal(3, 1, (GENES, 1)) * (np.arange(GENES) % 100 > 0)[:, None]
is_null = np.arange(GENES) >= GENES // 10
means = baseline * np.exp(np.outer(~is_null, samples["treated"])) * samples["size_factor"].to_numpy()
counts = lc.NegativeBinomial(mu=means, dispersion=0.2).rvs(rng=rng)  # genes by samples


def analyse(n, penalty="cox-reid", method="lr"):
    """The first n samples. A discovery is Benjamini and Hochberg's, at a rate of 5%."""
    design = {"data": samples[:n], "predictors": "~ treated", "exposure": "size_factor"}
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):  # the statuses say the same
        fits = lc.fit_many(lc.NegativeBinomial(), counts[:, :n], penalty=penalty, **design)
        pvalues = np.nan_to_num(fits.test({"mu.treated": 0}, method=method).pvalue, nan=1)
    return fits.to_frame().assign(pvalue=pvalues, discovered=false_discovery_control(pvalues) < 0.05)


def errors(genes):
    found, false = genes["discovered"].sum(), genes["discovered"][is_null].sum()
    size = (genes["pvalue"][is_null & (baseline[:, 0] > 0)] < 0.05).mean()
    return {"size": size, "discoveries": found, "false": false, "false discovery rate": false / max(found, 1)}


genes = analyse(24)
print(genes["status"].value_counts().to_string(), end="\n\n")
print(genes.nsmallest(5, "pvalue")[["mu.treated", "mu.treated_se", "dispersion", "pvalue"]], end="\n\n")
print(pd.DataFrame({"12 against 12": errors(genes)}).T.round(3).to_string(), end="\n\n")

rates = {
    (f"{n // 2} against {n // 2}", name): errors(analyse(n, *how)) for n in (6, 12) for name, how in METHODS.items()
}
table = pd.DataFrame.from_dict(rates, orient="index")
print(table.round(3).to_string())
