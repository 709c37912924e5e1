"""Fits a block of samples, and lists what is wrong with the results."""

import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np

import likecore as lc
from tests.families.fuzz import limits, rival, theory


class Fault(NamedTuple):
    problem: str
    detail: str
    sample: dict  # its columns and the fixed parameters

    @property
    def kind(self):
        """Faults on nearly constant data are counted apart, so that they do not hide others."""
        x = self.sample["x"]
        crowded = np.any(np.median(abs(x - np.median(x, axis=0)), axis=0) < 1e-7 * np.median(abs(x), axis=0))
        return self.problem + " (most values agree to 7 digits)" * bool(crowded)

    def __str__(self):
        values = ", ".join(f"{name}={np.asarray(value).tolist()}" for name, value in self.sample.items())
        return f"{self.kind}: {self.detail}\n    {values}"


def fit_block(case, columns, fixed):
    x, predictors = columns["x"], None
    if "trials" in columns:
        fixed = fixed | {"trials": columns["trials"]}
    if case.predicted:
        predictors = {case.predicted: np.vander(columns["z"][0], 2, increasing=True)}
    data = lc.Censored.right(x, columns["event"]) if "event" in columns else x
    with warnings.catch_warnings(action="ignore", category=lc.FitWarning):
        return lc.fit_many(case.model(**fixed), data, predictors=predictors, threads=1)


def all_finite(arrays):
    return np.all([np.isfinite(each).reshape(len(each), -1).all(axis=1) for each in arrays], axis=0)


@np.errstate(all="ignore")
def examine(case, columns, fixed, challenges, rng):
    """The count of each status, and the faults. The rival challenges the first `challenges` maxima."""
    fits = fit_block(case, columns, fixed)
    bits = sum((fits.status == status) << bit for bit, status in enumerate(theory.STATUSES))
    allowed, exists = case.allowed(**columns, **fixed), bits & theory.EXISTS > 0
    counts = Counter({status: int((bits == 1 << bit).sum()) for bit, status in enumerate(theory.STATUSES)})
    faults = []

    def sample(index):
        return {name: values[index] for name, values in columns.items()}

    for index in np.flatnonzero(bits & allowed == 0):
        expected = " or ".join(status for bit, status in enumerate(theory.STATUSES) if allowed[index] >> bit & 1)
        faults.append(Fault(f"{fits[index].status}, not {expected}", fits[index].message, sample(index) | fixed))
    numbers_missing = (bits == theory.INTERIOR) & ~all_finite([*fits.params.values(), *fits.se.values()])
    for index in np.flatnonzero(numbers_missing | ((np.isfinite(fits.loglik) != exists) & (bits != theory.NONE))):
        fit = fits[index]
        faults.append(Fault(f"not what {fit.status} promises", f"{fit.params}, se {fit.se}", sample(index) | fixed))
    for index in np.flatnonzero(bits & allowed == theory.NONE):
        fit, limit = fits[index], case.limit(**sample(index), **fixed)
        if problem := limits.fault_in(fit, limit):
            detail = f"{fit.loglik} at {fit.params} ({fit.reason}), for {limit}"
            faults.append(Fault(problem, detail, sample(index) | fixed))
    for index in np.flatnonzero(exists & (bits & allowed > 0) & (allowed & theory.COARSE == 0))[:challenges]:
        counts["challenged"] += 1
        fit = fits[index]
        if detail := rival.challenge(case, sample(index), fixed, fit.params, fit.se, fit.loglik, rng):
            faults.append(Fault("not the maximum", detail, sample(index) | fixed))
    return counts, faults
