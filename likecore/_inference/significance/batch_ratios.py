"""The likelihood-ratio test of two batches, sample by sample."""

from collections.abc import Iterator

import numpy as np

from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.kinds import kinds_of
from likecore._base.status import FitWarning
from likecore._base.types import Array, Doubles, Indices, Mask
from likecore._engine.records import Records
from likecore._engine.regularity import warn_if_irregular
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.likelihood_ratio import compare_models, may_be_support_ends, twice_the_gain
from likecore._inference.significance.pairs import comparable_samples
from likecore._inference.significance.parameters import against_chi_squared
from likecore._inference.significance.result import TestResult, labelled
from likecore._models.penalties import under_penalty


def likelihood_ratio_tests(null: Records, larger: Records) -> TestResult[Doubles]:
    """Whether the models are nested is asked of one sample of each kind."""
    shapes = [each.shaped(each.loglik).shape for each in (null, larger)]
    if shapes[0] != shapes[1]:
        raise ValueError(f"null_fit and fit are batches of different shapes: {shapes[0]} and {shapes[1]}")
    gains, (df, edges) = np.full(len(null.rows), np.nan), np.zeros((2, len(null.rows)), np.int64)
    tested = null.has_supremum & larger.has_supremum
    if (adds := tested & (larger.dimensions > null.dimensions)).any():  # the others lack the data for what is added
        tested = adds
    constants = comparable_samples(null, larger, tested)
    doubtful = np.where(np.isnan(constants), np.arange(len(constants)), -1)  # each is asked alone, for the cause
    for kind in kinds_of(np.flatnonzero(tested), [*_traits(null, larger), doubtful]):
        fullest = int(kind[larger.nobs[kind].argmax()])
        try:
            fits = (SampleLikelihood.of(each.one(fullest)) for each in (null, larger))
            constant, df[kind], edges[kind] = compare_models(*fits, resampled=False)
        except ValueError as error:
            raise ValueError(f"in sample {fullest}, {error}") from None
        gains[kind] = larger.loglik[kind] - null.loglik[kind] - np.nan_to_num(constants[kind], nan=constant)
    warn_if_irregular(larger)
    statistics = twice_the_gain(gains, larger)
    if count := int(np.count_nonzero(tested & np.isnan(statistics))):
        warn(
            f"in {plural(count, 'sample')} the larger model's log-likelihood is below the null's, so its fit is only "
            "a local maximum, and the result is NaN; fit it again with start= near the null's estimates",
            FitWarning,
        )
    name = f"Likelihood-ratio test of {null.model!r} within {larger.model!r}{under_penalty(larger.samples.penalty)}"
    result = against_chi_squared(name, statistics, _common(df, tested), _common(edges, tested))
    return labelled(result, larger.labelling())


def _common(counts: Indices, tested: Mask) -> int | Indices:
    return int(counts.max(initial=0)) if len(np.unique(counts[tested])) < 2 else counts


def _traits(null: Records, larger: Records) -> Iterator[Array]:
    """Whatever could make two samples differ in whether, or how, the models are nested."""
    yield from (null.dimensions, larger.dimensions, may_be_support_ends(larger))
    # A NaN, for a component that is free, would differ from every other.
    inner, outer = (
        {name: np.nan_to_num(values) for name, values in each.samples.fixed.items()} for each in (null, larger)
    )
    for values in inner.values():  # if the extremes are nested, so is what lies between
        yield from (values == values.min(axis=0), values == values.max(axis=0))
    for name, values in outer.items():
        if not np.array_equal(values, inner.get(name, ())):
            yield values
            yield inner.get(name, values)
