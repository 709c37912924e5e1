"""Right-censored Weibull lifetimes of two designs, and the age by which a tenth of each have failed."""

import numpy as np
import pandas as pd

import likecore as lc

hours = lc.Weibull(shape=1.8, scale=[1000, 1400] * 80).rvs(rng=1)
units = pd.DataFrame({"design": ["first", "second"] * 80, "hours": np.minimum(hours, 900), "failed": hours <= 900})

fit = lc.fit(lc.Weibull(), "Surv(hours, failed) ~ design", data=units)
print(fit.summary(exponentiate=True), end="\n\n")

separate = lc.fit_many(lc.Weibull(), "Surv(hours, failed)", data=units, by="design")
tenth = separate.derive(lambda d: d.ppf(0.1)).to_frame()
print(tenth.round())
