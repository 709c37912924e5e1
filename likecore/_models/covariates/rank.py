"""Finds the columns of a design that depend on others."""

import numpy as np

from likecore._base.types import Doubles

_DEPENDENT = 2e-12  # of a column's length; the core gives up at half this


def require_full_rank(labels: list[str], design: Doubles) -> None:
    """Names the first column that is out of range, or depends on earlier ones. `design` has a row for each."""
    for label, peak in zip(labels, abs(design).max(axis=1, initial=0), strict=True):
        if peak > 1e70 or 0 < peak < 1e-70:
            raise ValueError(f"the largest magnitude of {label} is not between 1e-70 and 1e70; change its units")
    triangle = np.asarray(np.linalg.qr(_unit_columns(design), mode="r"))
    for place, label in enumerate(labels):
        if place >= len(triangle):
            raise ValueError(f"{len(labels)} coefficients cannot be estimated from {design.shape[1]} rows")
        if abs(triangle[place, place]) <= _DEPENDENT:
            shares = np.linalg.solve(triangle[:place, :place], triangle[:place, place])
            others = [labels[index] for index in np.flatnonzero(abs(shares) > 1e-7)]
            cause = f"a linear combination of {', '.join(others)}" if others else "0 in every row"
            raise ValueError(f"the design's columns are collinear: {label} is {cause}")


def spans(design: Doubles, vectors: Doubles) -> bool:
    """Whether each row of `vectors` is a combination of the rows of `design`, which are independent."""
    basis, targets = np.linalg.qr(_unit_columns(design))[0], _unit_columns(vectors)
    return bool((np.linalg.norm(targets - basis @ (basis.T @ targets), axis=0) < 1e-9).all())


def _unit_columns(design: Doubles) -> Doubles:
    peaks = abs(design).max(axis=1, keepdims=True, initial=0)
    scaled = design / np.where(peaks > 0, peaks, 1)  # or the squares could leave the range of a double
    return np.asarray((scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)).T)
