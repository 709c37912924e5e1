"""The errors of fits in a region, against the maximum in mpmath. docs/reference/accuracy.md defines them."""

from collections import defaultdict
from functools import partial

import numpy as np

import likecore as lc
from tests.families.accuracy.distribution_errors import Error, scaled_error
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


def fit_in_scipy(family, x):
    """The estimates and SciPy's log-likelihood there, or None if it gives up."""
    generic, fixed, renamed = family.scipy_fit
    try:
        arguments = generic.fit(x, **fixed)
    except (RuntimeError, ValueError):
        return None
    return renamed(*arguments), np.sum(generic.logpdf(x, *arguments))


def measure(region, number, with_scipy=False):
    """Every error of each quantity, for likecore and for SciPy."""
    family, ours, scipys = region.family, defaultdict(list), defaultdict(list)
    for index, (known, x, frequencies) in enumerate(region.samples(number)):
        case = f"sample {index}"
        fit = lc.fit(family.model(**known), x, freq_weights=frequencies)
        assert fit.status == "converged", f"{region}, {case}: {fit.message}"
        loglik = exact.bind(family.log_density, x, np.ones(len(x)) if frequencies is None else frequencies)
        loglik = partial(loglik, **{name: exact.precise(value) for name, value in known.items()})
        solution = exact.maximum(loglik, fit.params, family.simplexes)
        sizes = errors_of(fit.params, fit.loglik, solution)
        sizes["standard errors"] = worst_entry(fit.se, solution[1], solution[1])
        for quantity, size in sizes.items():
            ours[quantity].append(Error(size, case))
        if with_scipy and family.scipy_fit:
            found = fit_in_scipy(family, x)
            sizes = errors_of(*found, solution) if found else dict.fromkeys(["estimates", "log-likelihood"], np.inf)
            for quantity, size in sizes.items():
                scipys[quantity].append(Error(size, case))
    return ours, scipys
