"""The size of 5% tests and the coverage of 95% intervals, by Wald's method, the likelihood ratio and r*."""

import numpy as np
import pandas as pd

import likecore as lc

TESTS, INTERVALS = ("wald", "lr", "rstar"), ("wald", "profile", "rstar")
SETTINGS = {  # the model, the estimand, the grid, and the design
    "Weibull shape": (lc.Weibull(), "shape", {"shape": 1.5, "scale": 2, "n": [5, 10, 20, 50]}, {}),
    "negative binomial group effect": (
        lc.NegativeBinomial(),
        "mu.arm",
        {"mu.Intercept": np.log(30), "mu.arm": 0, "dispersion": 0.25, "n": [6, 10, 20, 50]},
        {"predictors": "~ arm", "data": {"arm": [0, 1]}},
    ),
    "logistic slope": (
        lc.Binomial(trials=1),
        "p.dose",
        {"p.Intercept": 0, "p.dose": 0.5, "n": [5, 10, 20, 50]},
        {"predictors": "~ dose", "data": {"dose": [-2, -1, 0, 1, 2]}},
    ),
}


def simulate(setting, reps):
    """Percentages, by n. The null value is the true one."""
    model, estimand, grid, design = SETTINGS[setting]
    null = {estimand: grid[estimand]}
    study = lc.sweep(model, grid, null=null, tests=TESTS, intervals=INTERVALS, reps=reps, seed=1, **design)
    rows = study.summary().query("estimand == @estimand").set_index("n")
    columns = [f"rejection_{test}" for test in TESTS] + [f"coverage_{method}" for method in INTERVALS]
    columns += [f"miss_{side}_{method}" for method in INTERVALS[1:] for side in ("left", "right")]
    return 100 * rows[columns]


def main(reps=10_000):
    table = pd.concat({setting: simulate(setting, reps) for setting in SETTINGS})
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
