"""Right-censored Weibull lifetimes, and the age by which a tenth have failed."""

import numpy as np

import likecore as lc

hours = lc.Weibull(shape=1.8, scale=1000).rvs(80, rng=1)
lifetimes = lc.Censored.right(np.minimum(hours, 900), event=hours <= 900)  # the test ends at 900 hours

fit = lc.fit(lc.Weibull(), lifetimes)
print(fit.summary(), end="\n\n")

tenth = fit.derive(lambda d: d.ppf(0.1))
low, high = tenth.confint()
print(f"A tenth fail by {tenth.estimate:.0f} hours (95% profile interval {low:.0f} to {high:.0f}).")
