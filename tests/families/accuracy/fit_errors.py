"""The errors of fits in a region, against the maximum in mpmath. docs/accuracy.md defines them."""

from collections import defaultdict
from functools import partial

import numpy as np

import likecore as lc
from tests.families.accuracy import scipy_counterparts
from tests.families.accuracy.distribution_errors import Error, scaled_error
from tests.families.accuracy.fit_regions import samples
from tests.families.accuracy.references import LOG_DENSITY
from tests.support import exact

# Estimates are promised to 1e-6 standard errors. Moving that far changes a standard error in about the sixth
# digit, and the log-likelihood in the twelfth.
BOUNDS = {"estimates": 1e-6, "standard errors": 1e-6, "log-likelihood": 1e-12}


def worst_entry(values, expected, scales):
    return max(
        scaled_error(*entry)
        for name in expected
        for entry in zip(np.ravel(values[name]), expected[name], scales[name], strict=True)
    )


def errors_of(estimates, loglik, solution):
    exact_estimates, exact_errors, exact_loglik = solution
    return {
        "estimates": worst_entry(estimates, exact_estimates, exact_errors),
        "log-likelihood": scaled_error(loglik, exact_loglik, max(1, abs(exact_loglik))),
    }


def measure(region, number, with_scipy=False):
    """Every error of each quantity, for likecore and for SciPy."""
    ours, scipys = defaultdict(list), defaultdict(list)
    for index, (known, x, frequencies) in enumerate(samples(region, number)):
        case = f"sample {index}"
        fit = lc.fit(getattr(lc, region.family)(**known), x, freq_weights=frequencies)
        assert fit.status == "converged", f"{region}, {case}: {fit.message}"
        loglik = exact.bind(LOG_DENSITY[region.family], x, np.ones(len(x)) if frequencies is None else frequencies)
        loglik = partial(loglik, **{name: exact.precise(value) for name, value in known.items()})
        solution = exact.maximum(loglik, fit.params, ["p"] if region.family == "Multinomial" else [])
        sizes = errors_of(fit.params, fit.loglik, solution)
        sizes["standard errors"] = worst_entry(fit.se, solution[1], solution[1])
        for quantity, size in sizes.items():
            ours[quantity].append(Error(size, case))
        if with_scipy and region.family in scipy_counterparts.FITS:
            found = scipy_counterparts.fit(region.family, x)
            sizes = errors_of(*found, solution) if found else dict.fromkeys(["estimates", "log-likelihood"], np.inf)
            for quantity, size in sizes.items():
                scipys[quantity].append(Error(size, case))
    return ours, scipys
