"""Yates' correction for one binomial sample: the count of successes moves up to 1/2 towards its null mean."""

import numpy as np

from likecore._base.types import Doubles
from likecore._engine.records import Records
from likecore._models.specification import Role


def require_binomial(records: Records) -> None:
    specification = records.model.specification
    has_trials = any(each.role is Role.TRIALS for each in specification.constants)
    if not (specification.total_suffices and has_trials) or records.samples.censored or records.samples.open_ended:
        raise ValueError(
            "a continuity correction is for a binomial with exact counts and no covariates, whose test rests on "
            f"one count of successes; this is a fit of {records.model!r}"
        )


def corrected(method: str, statistic: Doubles, score: Doubles, estimate: Doubles, null: Doubles) -> Doubles:
    """`score` is the score statistic, n (estimate - null)**2 / (null (1 - null)), which gives each sample's n."""
    from scipy.special import xlog1py

    gap = estimate - null
    with np.errstate(divide="ignore", invalid="ignore"):
        trials = score * null * (1 - null) / gap**2
        kept = np.maximum(1 - 0.5 / (trials * abs(gap)), 0)
        moved = kept * gap
        if method == "lr":
            divergence = xlog1py(null + moved, moved / null) + xlog1py(1 - null - moved, -moved / (1 - null))
            values = np.maximum(2 * trials * divergence, 0)
        else:
            values = statistic * kept**2
    # A null on an edge makes the count certain, so there is nothing to approximate.
    return np.where((gap == 0) | (null == 0) | (null == 1), statistic, values)
