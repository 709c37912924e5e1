"""Directions in which no row's likelihood ever falls, by linear programming (Geyer 2009).

A row's side is 1 if it gains for ever as its predictor rises, -1 if it does so as it falls, and otherwise 0.
"""

import numpy as np
from scipy import linalg, optimize

ZERO = 1e-7


def cone(design, sides):
    """A basis of the coefficients that hold the rows of side 0 still, and what it adds to the others, on their side."""
    basis, triangle = np.linalg.qr(design)
    free = linalg.null_space(basis[sides == 0], rcond=1e-10) if (sides == 0).any() else np.eye(len(triangle))
    return np.linalg.solve(triangle, free), (sides[:, None] * basis)[sides != 0] @ free


def solve(cost, constraints, bounds):
    found = optimize.linprog(cost, constraints, np.zeros(len(constraints)), bounds=bounds)
    assert found.success, found.message
    return found


def certain_rows(design, sides):
    """Those whose probability is 1 in the limit. The cone is convex, so one direction moves them all."""
    certain = np.zeros(len(sides), bool)
    if sides.any() and design.shape[1]:
        gains = cone(design, sides)[1]
        rows, size = gains.shape
        if size:
            cost, bounds = np.r_[np.zeros(size), -np.ones(rows)], [(None, None)] * size + [(0, 1)] * rows
            certain[sides != 0] = solve(cost, np.c_[-gains, np.eye(rows)], bounds).x[size:] > 0.5
    return certain


def destinations(design, sides):
    """For each coefficient: inf or -inf if it can move only that way, NaN if either way, and 0 if it cannot move."""
    coefficients, gains = cone(design, sides)
    lengths = np.linalg.norm(np.linalg.inv(np.linalg.qr(design, mode="r")), axis=1, keepdims=True)
    ends = []
    for row in coefficients / lengths:
        falls, rises = (solve(side * row, -gains, (-1, 1)).fun < -ZERO for side in (1, -1))
        ends.append(np.nan if falls and rises else -np.inf if falls else np.inf if rises else 0)
    return ends
