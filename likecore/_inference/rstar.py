"""Says which form r* took, or why the likelihood ratio stood in for it."""

import numpy as np

from _likecore.inference.signed_root import Form
from likecore._base.checks import warn
from likecore._base.types import Doubles, Mask
from likecore._engine.records import Records
from likecore._inference.significance.result import ApproximationWarning
from likecore._models.covariates.random_intercept import require_independent_rows

_TEXTS = {
    Form.EXPECTED: "r* is Skovgaard's, from expected covariances",
    Form.EMPIRICAL: "r* is Severini's, from the rows' empirical covariances, since expected ones cannot be had",
    Form.UNDEFINED: "r* is undefined for these data, so this is the likelihood ratio",
    Form.IRREGULAR: "the fit or a restricted fit is at an edge, a kink or a limit, so this is the likelihood ratio",
    Form.AT_END: "the null value is on an edge, so this is the likelihood ratio",
    Form.JUMP: "r* breaks off before it reaches the critical value, as at an edge, so the end is where it does",
}


def require_modifiable(records: Records) -> None:
    require_independent_rows(records.model, "r*", "use the profile, the likelihood ratio or the bootstrap")
    if records.samples.penalty is not None:
        raise ValueError("r* corrects the plain likelihood ratio, so it takes no penalty; use one or the other")


def is_corrected(forms: Doubles) -> Mask:
    return forms <= Form.EMPIRICAL


def describe_forms(forms: Doubles, noun: str = "results") -> str:
    """NaN stands for no result."""
    counts = {text: int(np.count_nonzero(forms == form)) for form, text in _TEXTS.items()}
    sentences = [
        text if count == forms.size else f"in {count:,} of {forms.size:,} {noun}, {text}"
        for text, count in counts.items()
        if count
    ]
    return " ".join(f"{each if each.startswith('r*') else each[0].upper() + each[1:]}." for each in sentences)


def warn_of_plain_ends(records: Records, forms: Doubles) -> None:
    """An interval has no note. A simulation measures the method as it is."""
    if (forms > Form.EMPIRICAL).any() and not records.in_simulation:
        warn(describe_forms(np.where(is_corrected(forms), np.nan, forms), "ends"), ApproximationWarning)
