"""The power of a two-arm trial with overdispersed counts and unequal follow-up."""

import numpy as np

import likecore as lc

block = {"arm": [0, 0, 0, 1, 1, 1], "years": [0.5, 1, 2, 0.5, 1, 2]}  # repeated to each n
study = lc.sweep(
    lc.NegativeBinomial(),
    grid={"mu.Intercept": np.log(1.5), "mu.arm": np.log([1, 0.7]), "dispersion": 0.6, "n": [120, 240]},
    predictors="~ arm",
    data=block,
    exposure="years",
    null={"mu.arm": 0},
    reps=1000,
    seed=1,
)
effects = study.summary().query("estimand == 'mu.arm'")
table = effects.assign(rate_ratio=np.exp(effects["truth"]))[["rate_ratio", "n", "rejection_lr", "rejection_lr_mcse"]]
print(table.round(3).to_string(index=False))
