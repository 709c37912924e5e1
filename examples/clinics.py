"""How many clinics a cluster-randomised trial with a binary outcome needs, for 80% power."""

import numpy as np
from scipy.special import logit

import likecore as lc

CORRELATION = 0.05  # of two patients of one clinic, on the scale of the log-odds

sizes = lc.sample_size(
    lc.Binomial(trials=1),
    grid={
        "p.Intercept": logit(0.3),
        "p.arm": np.log(2),
        "p.sd(clinic)": np.pi * np.sqrt(CORRELATION / (1 - CORRELATION) / 3),
        "patients": [10, 25],
    },
    predictors="~ arm + (1 | clinic)",
    data={"arm": [0, 1]},
    cluster_size="patients",
    per_cluster=["arm"],
    null={"p.arm": 0},
    power=0.8,
    reps=2000,
    seed=1,
)
table = sizes[["patients", "n", "n_low", "n_high", "power"]].assign(clinics=sizes["n"] // sizes["patients"])
print(table.round(3).to_string(index=False))
