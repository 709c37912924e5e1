"""Tests between penalised fits, whose log-likelihoods compare only if they have the same determinant."""

import numpy as np

from likecore._base.types import Value
from likecore._engine.records import Records
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.likelihood_ratio import compare_models
from likecore._inference.significance.parameters import run_test
from likecore._inference.significance.result import TestResult
from likecore._models.covariates.regression import family_of, varying_parts
from likecore._models.penalties import PENALTIES, mean_parameters


def require_one_penalty(first: Records, second: Records, names: str) -> None:
    titles = [PENALTIES.get(str(each.samples.penalty), "no penalty") for each in (first, second)]
    if titles[0] != titles[1]:
        raise ValueError(f"{names} do not compare: one has {titles[0]}, and the other {titles[1]}")


def have_one_determinant(null: Records, larger: Records) -> bool:
    """As without a penalty, or with Cox and Reid's for the same mean."""
    if larger.samples.penalty != "cox-reid":
        return larger.samples.penalty is None
    means = [[name for name in mean_parameters(each.model) if name in each.layout.free] for each in (null, larger)]
    return means[0] == means[1] and _shares_columns(null, larger)


def ratio_within(null: Records, larger: Records) -> TestResult[Value]:
    """Holds the larger model to the null's restrictions, and so keeps its penalty."""
    usable = np.flatnonzero(null.has_supremum & larger.has_supremum)
    for index in usable[:1].tolist():
        fits = (SampleLikelihood.of(each.one(index) if each.rows.ndim > 1 else each) for each in (null, larger))
        compare_models(*fits, resampled=False)
    families = [family_of(each.model) for each in (null, larger)]
    kept = {*null.layout.free, *(f"{name}.Intercept" for name in null.layout.free)}
    dropped = [name for name in larger.layout.free if name not in kept]
    coefficients = {each for name, part in varying_parts(larger.model).items() for each in part.coefficients(name)}
    values: dict[str, Value] = {
        name: 0.0 if name in coefficients else families[0].parameters.get(name) for name in dropped
    }
    is_by_name = (
        families[0].specification.signature == families[1].specification.signature
        and len(null.layout.free) + len(dropped) == len(larger.layout.free)
        and all(name in families[0].free for name in varying_parts(larger.model))
        and all(value is not None for value in values.values())
    )
    if not (is_by_name and _shares_columns(null, larger) and null.rows.shape[:-1] == larger.rows.shape[:-1]):
        raise ValueError(
            "a penalised test keeps the larger model's penalty, so the null must only leave out its terms or fix its "
            "parameters; give the null values to fit.test"
        )
    return run_test(larger, "lr", values)


def _shares_columns(null: Records, larger: Records) -> bool:
    known = larger.samples.known
    return all(
        label in known and np.array_equal(values, known[label], equal_nan=True)
        for label, values in null.samples.known.items()
    )
