"""Signed roots and r* for a function of the parameters, by the core's walks along the restricted maxima."""

from functools import partial

import numpy as np

from _likecore.drivers.inference import Fitted
from _likecore.inference.signed_root import Form
from likecore._base.types import Doubles
from likecore._engine.records import Records
from likecore._inference.derived.delta import Function
from likecore._inference.derived.ends import entry_of, log_of, revisit_serially
from likecore._inference.derived.function import PointFunction
from likecore._inference.intervals import Ends
from likecore._inference.rstar import require_modifiable, warn_of_plain_ends


def modified_ends(records: Records, function: PointFunction, critical: float, ends: Ends) -> Ends:
    """Turns the ends of profile intervals into those of r*. Where it has none, they stand."""
    require_modifiable(records)
    modified, forms = {}, []
    for sign, plain in ends.items():
        found, own = _walk(records, function, plain, np.where(np.isfinite(plain), sign, 0), critical, corrects=True)
        modified[sign] = np.where(np.isnan(found), plain, found)
        forms.append(np.where(np.isnan(plain), np.nan, own))
    warn_of_plain_ends(records, np.array(forms))
    return modified


def signed_roots(
    records: Records, function: PointFunction, null: Doubles, signs: Doubles, *, corrects: bool
) -> tuple[Doubles, Doubles]:
    """r or r*, and its form. `signs` say on which side of the estimate the null value is; 0 skips it.

    The root is NaN unless the fit is a regular maximum, from which the restricted one can be followed.
    """
    roots, forms = _walk(records, function, null, signs, None, corrects=corrects)
    return -roots, forms


def _walk(
    records: Records,
    function: PointFunction,
    values: Doubles,
    signs: Doubles,
    critical: float | None,
    *,
    corrects: bool,
) -> tuple[Doubles, Doubles]:
    """To null `values`; or given a `critical` value, on from the ends that they are."""
    count, entries = records.loglik.size, list(np.ndindex(function.shape))
    results, forms = np.full((len(entries), count), np.nan), np.full((len(entries), count), float(Form.IRREGULAR))

    def attempt(target: Function, own_values: Doubles, own_signs: Doubles, own_forms: Doubles) -> Doubles:
        goals = own_values if critical is None else critical * own_signs
        found = np.where((own_signs != 0) & (critical is not None), own_values, np.nan)

        def solve(fitted: Fitted) -> int:
            return fitted.walk(
                target, function.numbered, critical is None, corrects, goals, own_signs, found, own_forms
            )

        if own_signs.any():
            revisit_serially(records, solve)
        return found

    by_entry = (np.reshape(each, (count, len(entries))).T.astype(float, order="C") for each in (values, signs))
    for entry, own_values, own_signs, result, own_forms in zip(entries, *by_entry, results, forms, strict=True):
        found = attempt(partial(entry_of, function, entry), own_values, own_signs, own_forms)
        # A tail probability spans too many orders of magnitude for a quadratic, but its logarithm does not.
        left = np.isnan(found) & (own_values > 0) & records.has_estimates.ravel()
        logs = np.log(np.where(left, own_values, 1))
        logs = attempt(partial(log_of, function, entry), logs, own_signs * left, own_forms)
        result[:] = np.where(left, logs if critical is None else np.exp(logs), found)
    return results.T.reshape(values.shape), forms.T.reshape(values.shape)
