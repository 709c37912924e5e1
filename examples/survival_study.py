"""The parametric analyses in the example of Morris, White and Crowther (2019), "Using simulation studies to evaluate
statistical methods": does it matter if a trial's baseline hazard is wrongly taken to be constant?

The hazard is rate * shape * t**(shape - 1) * exp(log_hr * treated), and follow-up ends at 5 years.
"""

import numpy as np
import pandas as pd

import likecore as lc

RATE, LOG_HR, SHAPES = 0.1, -0.5, np.array([1, 1.5])


def log_hazard_ratio(model):
    return -model.parameters["shape"] * model.parameters["scale.treated"]


grid = pd.DataFrame(
    {"shape": SHAPES, "scale.Intercept": -np.log(RATE) / SHAPES, "scale.treated": -LOG_HR / SHAPES, "n": 300}
)
study = lc.sweep(
    lc.Weibull(),
    grid,
    predictors="~ treated",
    data={"treated": lc.Binomial(trials=1, p=0.5)},
    censoring=5,
    fit={"exponential": lc.Weibull(shape=1), "weibull": lc.Weibull()},
    estimands={"log_hr": log_hazard_ratio},
    reps=1600,
    seed=1,
)

measures = ["bias", "empirical_se", "model_se", "relative_se_error", "coverage_wald", "bias_eliminated_coverage_wald"]
table = study.summary().query("estimand == 'log_hr'").set_index(["shape", "model"])
print(table[[name + end for name in measures for end in ("", "_mcse")]].T.round(3), end="\n\n")
paired = study.compare("exponential", "weibull").query("estimand == 'log_hr'")
print(paired[["shape", "relative_precision", "relative_precision_mcse"]].round(3).to_string(index=False))

if __name__ == "__main__":
    lc.plot.lollipop(study, "bias", where={"estimand": "log_hr"}).figure.savefig("survival_study.png", dpi=150)
