"""Sandwich covariances from a given inverse information, and the methods that a robust fit rules out."""

import numpy as np

from likecore._base.types import Doubles, Integers
from likecore._engine.records import Records
from likecore._inference.checking.observations import used_rows
from likecore._models.covariates.fitted_rows import distribution_given
from likecore._models.covariates.random_intercept import require_independent_rows
from likecore._models.distribution import log_density_terms
from likecore._models.model import model_at

_STEP = 1 / 32  # in standard errors, which stands clear of a solver's noise


def choose_method(records: Records, method: str | None, usual: str) -> str:
    """For an interval or a test. The default is the `usual` one, but for a robust fit, which has only Wald's."""
    if method is None:
        return usual if records.sandwich is None else "wald"
    if method != "wald":
        require_plain(records, f"the method {method!r}", "leave out method=, which gives Wald's from the sandwich")
    return method


def require_plain(records: Records, purpose: str, cure: str) -> None:
    if records.sandwich is not None:
        raise ValueError(f"{purpose} relies on the likelihood being right, which a robust fit does not assume; {cure}")


def require_no_clusters(records: Records) -> None:
    require_independent_rows(records.model, "a test of fit", "see the residuals")
    if records.sandwich is not None and records.sandwich.codes is not None:
        raise ValueError("a test of fit takes the rows to be independent, but this fit has clusters; see its residuals")


def sandwiches(records: Records, breads: Doubles, codes: Integers | None) -> Doubles:
    """At each record's point, over all the slots. One whose bread is NaN is held, and gets 0.

    `codes` gives each row's cluster. The rectangular samples of a batch share them.
    """
    found = np.zeros(breads.shape)
    if not records.model.specification.opaque:
        if found.size:
            flat = np.ascontiguousarray(breads).ravel()
            records.revisit(lambda fitted: fitted.sandwiches(flat, codes, found.ravel()), 1)
    elif not records.is_batch:
        found = _by_differences(records, np.nan_to_num(breads, posinf=0, neginf=0), codes)
    else:
        for index in np.flatnonzero(records.has_supremum).tolist():
            own = None if codes is None else codes[records.samples.rows_of(index)]
            found[index] = sandwiches(records.one(index), breads[index], own)
    return found


def _by_differences(fit: Records, bread: Doubles, codes: Integers | None) -> Doubles:
    """A row's influence on an estimate is the slope of its log-density along that estimate's line of the bread."""
    used, sample = fit.samples.used(), used_rows(fit.samples)
    weights = np.ones(sample.rows) if sample.weights is None else sample.weights

    def log_densities(point: Doubles) -> Doubles:
        distribution = distribution_given(model_at(fit.model, fit.layout, point), sample.known)
        return np.asarray(log_density_terms(distribution, sample.x, 0)[0])

    room = np.minimum(fit.point - fit.layout.edges(-1), fit.layout.edges(1) - fit.point)
    influences = np.zeros((sample.rows, len(bread)))
    for slot in np.flatnonzero(np.diag(bread) > 0).tolist():
        line = bread[slot]
        step = min(_STEP / np.sqrt(line[slot]), (room[line != 0] / abs(line[line != 0])).min() / 100)
        far_down, down, up, far_up = (log_densities(fit.point + k * step * line) for k in (-2, -1, 1, 2))
        influences[:, slot] = (8 * (up - down) - (far_up - far_down)) / (12 * step)
    if codes is None:
        return np.asarray(influences.T * weights @ influences)
    clusters, places = np.unique(codes[used], return_inverse=True)
    totals = np.column_stack([np.bincount(places, weights * each) for each in influences.T])
    return np.asarray(totals.T @ totals * (len(clusters) / (len(clusters) - 1) if len(clusters) > 1 else np.nan))
