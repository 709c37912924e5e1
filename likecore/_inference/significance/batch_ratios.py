"""The likelihood-ratio test of two batches, sample by sample."""

from collections.abc import Iterator

import numpy as np

from likecore._base.checks import warn
from likecore._base.display import plural
from likecore._base.status import FitWarning
from likecore._base.types import Array, Doubles, Indices, Mask
from likecore._engine.records import Records
from likecore._engine.regularity import warn_if_irregular
from likecore._engine.samples import Samples
from likecore._inference.kinds import kinds_of
from likecore._inference.sample_likelihood import SampleLikelihood
from likecore._inference.significance.likelihood_ratio import compare_models, may_be_support_ends, twice_the_gain
from likecore._inference.significance.parameters import against_chi_squared
from likecore._inference.significance.result import TestResult, reshaped
from likecore._models.covariates.regression import varying_parts
from likecore._models.penalties import under_penalty


def likelihood_ratio_tests(null: Records, larger: Records) -> TestResult[Doubles]:
    """Whether the models are nested is asked of one sample of each kind."""
    shapes = [each.shaped(each.loglik).shape for each in (null, larger)]
    if shapes[0] != shapes[1]:
        raise ValueError(f"null_fit and fit are batches of different shapes: {shapes[0]} and {shapes[1]}")
    gains, (df, edges) = np.full(len(null.rows), np.nan), np.zeros((2, len(null.rows)), np.int64)
    tested = null.has_height & larger.has_height
    if (adds := tested & (larger.dimensions > null.dimensions)).any():  # the others lack the data for what is added
        tested = adds
    for kind in kinds_of(np.flatnonzero(tested), _traits(null, larger)):
        fullest = int(kind[larger.nobs[kind].argmax()])
        try:
            fits = (SampleLikelihood.of(each.one(fullest)) for each in (null, larger))
            constant, df[kind], edges[kind] = compare_models(*fits, resampled=False)
        except ValueError as error:
            raise ValueError(f"in sample {fullest}, {error}") from None
        gains[kind] = larger.loglik[kind] - null.loglik[kind] - constant
    warn_if_irregular(larger)
    statistics = twice_the_gain(gains, larger)
    if count := int(np.count_nonzero(tested & np.isnan(statistics))):
        warn(
            f"in {plural(count, 'sample')} the larger model's log-likelihood is below the null's, so its fit is only "
            "a local maximum, and the result is NaN; fit it again with start= near the null's estimates",
            FitWarning,
        )
    name = f"Likelihood-ratio test of {null.model!r} within {larger.model!r}{under_penalty(larger.samples.penalty)}"
    return reshaped(against_chi_squared(name, statistics, _common(df, tested), _common(edges, tested)), shapes[0])


def _common(counts: Indices, tested: Mask) -> int | Indices:
    return int(counts.max(initial=0)) if len(np.unique(counts[tested])) < 2 else counts


def _traits(null: Records, larger: Records) -> Iterator[Array]:
    """Whatever could make two samples differ in whether, or how, the models are nested."""
    yield from (null.dimensions, larger.dimensions, may_be_support_ends(larger))
    is_alike = _hold_the_same(null, larger) & (null.nobs == larger.nobs)
    yield np.where(is_alike, -1, np.arange(len(is_alike)))
    for values in null.samples.fixed.values():  # if the extremes are nested, so is what lies between
        yield from (values == values.min(axis=0), values == values.max(axis=0))
    for name, values in larger.samples.fixed.items():
        if not np.array_equal(values, null.samples.fixed.get(name, ())):
            yield values
            yield null.samples.fixed.get(name, values)


def _hold_the_same(null: Records, larger: Records) -> Mask:
    """Which samples are the same in both, in the same order and container. The rest are compared one by one."""
    first, second = null.samples, larger.samples
    is_alike = np.zeros(len(null.rows), dtype=bool)
    forms = [(each.shape, each.event_shape, each.censored, each.open_ended) for each in (first, second)]
    if forms[0] != forms[1] or not np.array_equal(np.asarray(first.offsets), np.asarray(second.offsets)):
        return is_alike
    # More columns of a design only widen the larger model.
    added = {label for name, part in varying_parts(larger.model).items() for label in part.design_labels(name)}
    leader, follower = (second, first) if second.source else (first, second)
    for origin, block in leader.blocks():
        end = origin + block.size
        other = follower.between(origin, end) if leader.source else follower
        for each in (block, other):
            each.require_unchanged(0, end - origin)
        one, another = (other, block) if second.source else (block, other)
        is_alike[origin:end] = _same_rows(one, another, added)
    return is_alike


def _same_rows(one: Samples, other: Samples, added: set[str]) -> Mask:
    def differ(left: Array, right: Array, event_ndim: int = 0) -> Mask:
        """For each sample, or for all of them at once."""
        if left is right or not (unequal := left != right).any():
            return np.zeros((), dtype=bool)
        rows = (unequal & ((left == left) | (right == right))).any(axis=tuple(range(-event_ndim, 0)))
        if one.offsets is None or rows.ndim == 0:
            return np.asarray(np.atleast_1d(rows).any(axis=-1))
        return np.asarray(np.diff(np.append(0, rows.cumsum())[one.offsets]) > 0)

    left, right = (np.ones(()) if each.weights is None else each.weights for each in (one, other))
    differs = differ(one.x, other.x, len(one.event_shape)) | differ(left, right)
    for label in one.known.keys() | (other.known.keys() - added):
        left, right = (each.known.get(label, np.array(np.nan)) for each in (one, other))
        # A column that all samples share is the same question for each.
        if any(each.ndim if one.offsets is not None else len(np.atleast_2d(each)) > 1 for each in (left, right)):
            differs = differs | differ(left, right)
    return np.asarray(~differs)
