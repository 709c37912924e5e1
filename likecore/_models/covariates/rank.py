"""Finds the columns of a design that depend on others."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from likecore._base.types import Doubles, Indices, Mask
from likecore._data.blocks import BlockMatrix
from likecore._data.formulas.fitted import Term

_DEPENDENT = 2e-12  # of a column's length; the core gives up at half this
_NO_SHARE = 1e-7
_ROWS_PER_PIECE = 4096


def require_full_rank(labels: list[str], matrix: BlockMatrix, terms: Sequence[Term] = ()) -> None:
    """Names the first column that is out of range, or depends on earlier ones.

    A column of zeros passes, and so does what an empty cell does to a formula's `terms`: the fit leaves those NaN.
    """
    for label, peak in zip(labels, matrix.peaks(), strict=True):
        if peak > 1e70 or 0 < peak < 1e-70:
            raise ValueError(f"the largest magnitude of {label} is not between 1e-70 and 1e70; change its units")
    design, rows = condensed(matrix), len(matrix.arrays[0])
    for count, (place, shares) in enumerate(_dependencies(design)):
        others = abs(shares) > _NO_SHARE
        if not others.any() or (terms and _is_from_empty_cell(design, terms, place, shares)):
            continue
        if place - count == rows:
            raise ValueError(f"{len(labels)} coefficients cannot be estimated from {rows} rows")
        cause = f"{labels[place]} is a linear combination of {', '.join(compress(labels, others))}"
        raise ValueError(f"the design's columns are collinear: {cause}")


def condensed(matrix: BlockMatrix) -> Doubles:
    """Short vectors with the same inner products as its columns, a row for each.

    A column is its means in the cells of some factors, and a rest, which is factored a piece at a time.
    """
    if not matrix.size:
        return np.zeros((0, 1))
    cells, examples, level = _cells(matrix)
    counts, others = np.bincount(cells), np.flatnonzero(~level).tolist()
    means, triangle = np.array(matrix.over(examples).columns(range(matrix.size))), np.zeros((0, len(others)))
    for place in others:
        [column] = matrix.columns([place])
        means[place] += np.bincount(cells, column - means[place, cells]) / counts
    for first in range(0, len(cells) if others else 0, _ROWS_PER_PIECE):
        piece = slice(first, first + _ROWS_PER_PIECE)
        rest = np.array(matrix.over(piece).columns(others)) - means[others][:, cells[piece]]
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, rest.T]), mode="r"))
    rests = np.zeros((matrix.size, len(triangle)))
    rests[others] = triangle.T
    return np.hstack([means * np.sqrt(counts), rests])


def _cells(matrix: BlockMatrix) -> tuple[Indices, Indices, Mask]:
    """Each row's cell, a row of each cell, and the columns that are level within cells, of which there are few."""
    cells, examples = np.zeros(len(matrix.arrays[0]), dtype=np.intp), np.zeros(1, dtype=np.intp)
    level = np.zeros(matrix.size, dtype=bool)
    for places, block, arrays in sorted(matrix.pieces(), key=lambda piece: -piece[1].size):
        if block.is_coded and not block.has_values:
            _, firsts, finer = np.unique(cells * (block.size + 1) + arrays[0], return_index=True, return_inverse=True)
            if len(firsts) <= 2 * matrix.size:
                cells, examples, level[places] = finer, firsts, True
    return cells, examples, level


def independent_columns(design: Doubles) -> Mask:
    """Which do not depend on earlier ones. `design` has a row for each."""
    independent = np.ones(len(design), dtype=bool)
    independent[[place for place, _ in _dependencies(design)]] = False
    return independent


def spans(design: BlockMatrix, vectors: BlockMatrix) -> bool:
    """Whether each column of `vectors` is a combination of those of `design`, which are independent."""
    units = _unit_columns(condensed(BlockMatrix.joined([design, vectors.without(design)])))
    basis, targets = np.linalg.qr(units[:, : design.size])[0], units[:, design.size :]
    return bool((np.linalg.norm(targets - basis @ (basis.T @ targets), axis=0) < 1e-9).all())


def _dependencies(design: Doubles) -> Iterator[tuple[int, Doubles]]:
    """Each column that depends on earlier ones, with the share of every column in it, all scaled to length 1."""
    triangle = np.asarray(np.linalg.qr(_unit_columns(design), mode="r"))
    # Gram-Schmidt on the triangle, which can step over a column. `recipes` makes `basis` from the columns.
    basis, recipes, found = np.zeros(triangle.T.shape), np.zeros((len(design), len(design))), 0
    for place, column in enumerate(triangle.T):
        overlaps = basis[:found] @ column
        overlaps += basis[:found] @ (column - overlaps @ basis[:found])  # a second pass takes out the first's rounding
        rest, shares = column - overlaps @ basis[:found], overlaps @ recipes[:found]
        if (length := np.linalg.norm(rest)) <= _DEPENDENT:
            yield place, shares
        else:
            basis[found], recipes[found] = rest / length, -shares / length
            recipes[found, place] = 1 / length
            found += 1


def _is_from_empty_cell(design: Doubles, terms: Sequence[Term], place: int, shares: Doubles) -> bool:
    """An interaction of factors is independent of its margins unless a cell is empty. It is then a signed sum."""
    own, others = terms[place], abs(shares) > _NO_SHARE
    are_margins = all(each.numeric == own.numeric and each.factors <= own.factors for each in compress(terms, others))
    weights = shares[others] * np.linalg.norm(design[place]) / np.linalg.norm(design[others], axis=1)
    return len(own.factors) > 1 and are_margins and np.allclose(abs(weights), 1)


def _unit_columns(design: Doubles) -> Doubles:
    peaks = abs(design).max(axis=1, keepdims=True, initial=0)
    scaled = design / np.where(peaks > 0, peaks, 1)  # or the squares could leave the range of a double
    return np.asarray((scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1)).T)
