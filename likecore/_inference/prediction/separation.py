"""Which linear predictors go to infinity, and to which side, when covariates separate the data."""

from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles, Mask

_STILL = 1e-7  # of the longest travel. A row that has moved less has a finite predictor

_NO_LENGTH = 1e-12  # of the longest axis of a design. A shorter one has no length
_RAISED = 1e-7  # the tolerance of the linear program
_EMPTY_TAIL = 1e-6  # a smaller probability is as good as 0
_ROUNDING = 1e-10  # of a row's length. A smaller part of it is none


class Predictors(NamedTuple):
    """Linear functions of the coefficients that have no finite estimate, such as the log-odds of rows."""

    gradients: Doubles  # on the last axis
    values: Doubles  # at the fit's last point


def sides_on_plateau(fitted: Predictors, new: Predictors, tails: Doubles, sides: Doubles) -> Doubles:
    """Corrects the `sides` that are 0, of predictors that rest only on fitted ones whose `tails` are all but empty.

    The last point is arbitrary for those, so they are NaN, unless they lie beyond such a fitted one.
    """
    from scipy.linalg import null_space

    gradients, values = fitted.gradients.reshape(-1, fitted.gradients.shape[-1]), np.ravel(fitted.values)
    is_certain, units = np.ravel(tails) < _EMPTY_TAIL, abs(gradients).max(axis=0)
    units[units == 0] = 1
    staying = np.linalg.qr(np.vstack([gradients[~is_certain] / units, 0 * units]), mode="r")
    free = null_space(np.asarray(staying), _ROUNDING) / units[:, None]
    parts = new.gradients @ free
    is_loose = (sides == 0) & (abs(parts).max(axis=-1, initial=0) > _STILL)
    if not is_loose.any():
        return sides
    own = np.broadcast_to(new.values, is_loose.shape)[is_loose]
    outwards = np.sign(own)[:, None] * np.broadcast_to(parts, (*is_loose.shape, parts.shape[-1]))[is_loose]
    certain, left = values[is_certain], np.arange(len(own))
    edges, found = np.sign(certain)[:, None] * gradients[is_certain] @ free, np.sign(own)
    for row in np.argsort(abs(certain)):
        is_beyond = abs(own[left]) >= (1 - _STILL) * abs(certain[row])
        if not is_beyond.any():
            break
        left = left[~(is_beyond & (abs(outwards[left] - edges[row]).max(axis=-1) <= _STILL))]
    found[left] = np.nan
    corrected = np.array(np.broadcast_to(sides, is_loose.shape))
    corrected[is_loose] = found
    return corrected


def sides_of_rows(fitted: Doubles, direction: Doubles, new: Doubles) -> Doubles:
    """Where each new row's predictor goes in every direction that leads to the same limit (Geyer 2009).

    Those directions leave some fitted rows where they are, and take each of the others to its own side.
    """
    from scipy.linalg import null_space

    travel, units = fitted @ direction, abs(fitted).max(axis=0)
    moves = abs(travel) > _STILL * abs(travel).max()
    units[units == 0] = 1
    staying = np.linalg.qr(np.vstack([fitted[~moves] / units, 0 * units]), mode="r")
    free = null_space(np.asarray(staying), _ROUNDING)
    edges = (np.sign(travel[moves, None]) * fitted[moves] / units) @ free

    parts, margins = new / units @ free, _ROUNDING * np.linalg.norm(new / units, axis=1)
    signs = np.sign(parts @ (free.T @ (direction * units)))  # if all the directions agree, it is with this one
    is_sure = _are_in_cone(edges, signs[:, None] * parts, margins) & (signs != 0)
    return np.select([np.linalg.norm(parts, axis=1) <= margins, is_sure], [0, signs], np.nan)


def _are_in_cone(edges: Doubles, vectors: Doubles, margins: Doubles) -> Mask:
    """Which are sums of the edges with no negative weight. Each proof, either way, is tried on all that are left."""
    from scipy.optimize import nnls

    is_inside, left = np.zeros(len(vectors), dtype=bool), np.arange(len(vectors) if edges.size else 0)
    lengths, outer = np.linalg.norm(edges, axis=1), [0]  # the edges that have been needed, which are few
    while left.size:
        vector, margin = vectors[left[0]], margins[left[0]]
        weights, gap = nnls(edges[outer].T, vector)
        if gap <= margin:
            is_settled = np.zeros(len(left), dtype=bool)
            if len(used := edges[outer][weights > 0]):
                shares = np.maximum(vectors[left] @ np.linalg.pinv(used), 0)
                is_settled = np.linalg.norm(shares @ used - vectors[left], axis=1) <= margins[left]
            is_settled[0] = True
            is_inside[left[is_settled]] = True
        else:
            normal = (vector - weights @ edges[outer]) / gap
            beyond = edges @ normal / lengths
            if beyond.max() > _ROUNDING and (farthest := int(beyond.argmax())) not in outer:
                outer.append(farthest)
                continue
            is_settled = vectors[left] @ normal > margins[left] / _ROUNDING * _STILL
            is_settled[0] = True
        left = left[~is_settled]
    return is_inside


def sides_of_functions(fitted: Doubles, new: Doubles) -> Doubles:
    """Where each linear function of the lost slots goes, given the `fitted` ones, which the likelihood rises with."""
    fitted = np.unique(fitted, axis=0)
    distinct, places = np.unique(new.reshape(-1, new.shape[-1]), axis=0, return_inverse=True)
    # Along orthogonal columns, a covariate's unit and origin do not matter.
    units = abs(fitted).max(axis=0)
    units[units == 0] = 1
    _, lengths, axes = np.linalg.svd(np.linalg.qr(np.vstack([fitted / units, 0 * np.diag(units)]), mode="r"))
    is_seen = lengths > _NO_LENGTH * lengths[0]
    basis = axes.T / units[:, None] / np.where(is_seen, lengths, 1)
    fitted = fitted @ basis * is_seen
    return sides_of_rows(fitted, _way_off(fitted), distinct @ basis)[places.reshape(new.shape[:-1])]


def _way_off(fitted: Doubles) -> Doubles:
    """A direction that lowers none of these functions, and raises all that any such direction does."""
    from scipy.optimize import linprog

    lengths = np.linalg.norm(fitted, axis=1)
    rows = fitted[lengths > 0] / lengths[lengths > 0, None]
    way, is_still = np.zeros(fitted.shape[1]), np.ones(len(rows), dtype=bool)
    while is_still.any():
        step = np.asarray(linprog(-rows[is_still].sum(axis=0), -rows, np.zeros(len(rows)), bounds=(-1, 1)).x)
        if not (is_raised := is_still & (rows @ step > _RAISED)).any():
            break
        way, is_still = way + step, is_still & ~is_raised
    return way
