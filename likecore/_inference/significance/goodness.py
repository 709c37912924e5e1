"""Tests of whether a fitted model describes its data."""

import warnings
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from likecore._data.inputs import Doubles, require_choice
from likecore._inference.bootstrap.resampling import resampling_for
from likecore._inference.significance.classes import (
    ROUNDING,
    classes_for,
    counts_in,
    require_chi_squared_reference,
    trials_vary,
)
from likecore._inference.significance.result import (
    SMALL_EXPECTED_RULE,
    STATISTICS,
    ApproximationWarning,
    TestResult,
    chi_squared_tail,
)
from likecore._models.composed.mixture import Mixture
from likecore._models.covariates.regression import Regression, family_of
from likecore._models.distribution import Discrete, Seed

if TYPE_CHECKING:
    from likecore._api.results import Fit

Statistic = Literal["pearson", "g"]
GofMethod = Literal["chi2", "bootstrap"]


def goodness_of_fit(
    fit: "Fit",
    statistic: str,
    method: str,
    bins: ArrayLike | None,
    min_expected: float | None,
    n_resamples: int | None,
    rng: Seed,
) -> TestResult:
    require_choice(statistic, STATISTICS, "statistic")
    require_choice(method, ("chi2", "bootstrap"), "method")
    resampling = resampling_for(method, n_resamples, rng)
    if not resampling:
        require_chi_squared_reference(fit.model)
    classes = classes_for(fit, bins, min_expected)
    if isinstance(fit.model, Mixture) and fit.model._counts_trials:
        raise ValueError(
            "a mixture of multinomials has no test of fit: its cell totals are not multinomial, "
            "and do not show how the rows differ"
        )
    observed, log_expected = counts_in(classes, fit)
    name, value = f"{STATISTICS[statistic]} test of fit", float(discrepancy(observed, log_expected, statistic))
    grouped = bins is not None or min_expected is not None or not isinstance(family_of(fit.model), Discrete)
    possible = np.exp(log_expected[log_expected > -np.inf])
    df = _degrees_of_freedom(fit, len(log_expected if resampling else possible), classes.totals(observed))
    if resampling:
        from likecore._inference.bootstrap.goodness import fit_exceedances  # it fits, and fitting imports this module

        counts = fit_exceedances(fit, value, statistic, bins, min_expected, resampling)
        return counts.result(name, value, df, stacklevel=3)
    return _by_chi_squared(fit, name, value, possible, df, grouped)


def discrepancy(observed: Doubles, log_expected: Doubles, statistic: str) -> Any:
    """Pearson's X² or G, over the last axis. An empty class adds nothing if it is impossible."""
    expected = np.exp(log_expected)
    gaps = observed - expected
    with np.errstate(all="ignore"):
        if statistic == "pearson":
            return np.where(observed > 0, gaps**2 / expected, expected).sum(axis=-1)
        log_ratios = np.where(abs(gaps) < expected / 2, np.log1p(gaps / expected), np.log(observed) - log_expected)
        # The gaps sum to 0, so taking them off changes nothing but leaves no term negative.
        return 2 * np.where(observed > 0, np.maximum(observed * log_ratios - gaps, 0), expected).sum(axis=-1)


def _degrees_of_freedom(fit: "Fit", possible: int, totals: int) -> int:
    """The sampling fixes `totals` sums of the `possible` classes."""
    # Coefficients mostly describe how rows differ, which the classes do not show.
    estimated = len(fit.model.model.free) if isinstance(fit.model, Regression) else fit.n_params
    df = possible - totals - estimated
    if df < 1:
        cure = "; to test whether rows share their probabilities, use homogeneity_test" * fit.model._counts_trials
        raise ValueError(
            f"no degrees of freedom are left to test the fit: possible classes ({possible}) "
            f"- fixed totals ({totals}) - free parameters ({estimated}) = {df}{cure}"
        )
    return df


def _by_chi_squared(fit: "Fit", name: str, value: float, expected: Doubles, df: int, grouped: bool) -> TestResult:
    """`expected` covers the possible classes."""
    free_classes = df + fit.n_params
    faults, notes = [], []
    below_one, below_five = (np.count_nonzero(expected < limit * (1 - ROUNDING)) for limit in (1, 5))
    if below_one or 5 * below_five > len(expected):
        faults.append(f"{SMALL_EXPECTED_RULE} (min_expected= pools classes)")
    if not fit.model._counts_trials and trials_vary(fit):
        faults.append(
            "with unequal trials, bounds or exposure the counts vary less than it assumes, so it tends to be too large"
        )
    if faults:
        notes.append(f"the chi-squared p-value is unreliable: {'; '.join(faults)}")
        warnings.warn(notes[0], ApproximationWarning, stacklevel=4)
    elif fit.n_params and (grouped or fit.status == "boundary"):
        cause = "the estimates come from the ungrouped data" if grouped else "the maximum is on an edge"
        bound = chi_squared_tail(value, free_classes)
        notes.append(f"{cause}, so the p-value may be too small; with df {free_classes} it would be {bound:.4g}")
    return TestResult(name, value, df, chi_squared_tail(value, df), reliable=not faults, note="".join(notes))
