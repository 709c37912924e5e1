"""Counts whose design has few distinct rows. Each group of equal rows is drawn as a frequency table."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from _likecore.drivers import group_tables
from likecore._base.parallel import Stop
from likecore._base.types import Doubles, Indices, Integers, Numbers
from likecore._engine.drawing.sources import ROWS_PER_FIT, WORK_PER_CHUNK, bare_samples, key_from, samples_at_once
from likecore._engine.samples import Samples
from likecore._models.covariates.fitted_rows import with_fitted_rows
from likecore._models.covariates.regression import columns_of, family_of, rows_of
from likecore._models.distribution import arguments_of, as_variates, require_drawable
from likecore._models.identity import describe, digest
from likecore._models.model import Model, constants_of, layout_of

# These choose the sampler, and so are part of the stream.
_FEW_GROUPS = 8  # then samples repeat, even if each group has one row
_ROWS_PER_GROUP = 4  # with fewer, tables are little shorter than the rows
_MOST_GROUPS = 2048


class Grouping(NamedTuple):
    """Which rows of a design are equal. A sample has `copies` of the design, one after another."""

    group_of_row: Integers
    first_rows: Indices
    copies: int

    @property
    def nobs(self) -> int:
        return self.copies * len(self.group_of_row)

    def by_group(self, columns: Mapping[str, Doubles]) -> dict[str, Doubles] | None:
        """Each column's value in each group. None if one varies within a group."""
        own = {label: each[self.first_rows] if each.ndim else each for label, each in columns.items()}
        varies = (each.ndim and (own[label][self.group_of_row] != each).any() for label, each in columns.items())
        return None if any(varies) else own


class Tables(NamedTuple):
    """Sample i has the `cells` from ``offsets[i]`` to ``offsets[i + 1]``. Its seed puts its rows in order."""

    cells: NDArray[np.void]  # each has an x, a weight and a group
    offsets: Integers
    seeds: NDArray[np.uint64]
    grouping: Grouping

    def between(self, first: int, last: int) -> Self:
        return self._replace(offsets=self.offsets[first : last + 1], seeds=self.seeds[first:last])

    def rows(self) -> Iterator[Samples]:
        """The samples spelled out in the order of the design, a few at a time."""
        step, (group_of_row, _, copies) = samples_at_once(self.grouping.nobs), self.grouping
        for first in range(0, len(self.seeds), step):
            part = self.between(first, first + step)
            yield bare_samples(group_tables.spell_out(part.cells, part.offsets, part.seeds, group_of_row, copies))

    def distinct(self, known: Mapping[str, Doubles], by_totals: bool) -> tuple[Samples, Indices]:
        """The different samples as weighted rows, and which of them each sample is. `known` is by group.

        `by_totals` is for a model that needs only each group's size and total, and keeps only those.
        """
        cells, offsets, numbers = group_tables.distinct(self.cells, self.offsets, by_totals)
        x, weights, groups = (cells[name].copy() for name in ("x", "weight", "group"))
        columns = {label: each[groups] if each.ndim else each for label, each in known.items()}
        return bare_samples(x)._replace(weights=weights, known=columns, offsets=offsets), numbers


class GroupedSource:
    """As a `Source`, but it draws `Tables`. `truth` has one row for each group."""

    def __init__(self, truth: Model, grouping: Grouping) -> None:
        self.truth, self.grouping = truth, grouping
        self.sizes = tuple((grouping.copies * np.bincount(grouping.group_of_row)).tolist())
        self.key = key_from(digest(describe((truth, self.sizes))).encode())
        self.cells, width = _groups(truth, self.sizes).cells, len(layout_of(truth).given)
        work = (self.cells + 2 * width) * width // 2 + ROWS_PER_FIT
        self.chunk_size = max(WORK_PER_CHUNK // family_of(truth).specification.row_cost // work, 1)

    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Tables:
        drawn = _groups(self.truth, self.sizes).draw(rng.bit_generator, count, stop)
        stop.check()
        return Tables(*drawn, self.grouping)

    def typed(self, x: Numbers) -> Numbers:
        return as_variates(self.truth, x)


def may_draw_tables(generator: Model) -> bool:
    specification = family_of(generator).specification
    return specification.support.discrete and not specification.support.ndim and specification.draws_natively


def grouped_source(truth: Model, rows: int, copies: int) -> GroupedSource | None:
    """For so many copies of a design of `rows` rows. None where they are better drawn one by one."""
    known = {label: np.asarray(each) for label, each in (constants_of(truth) | {**columns_of(truth)}).items()}
    matrix = np.array([np.zeros(rows), *(each for each in known.values() if each.ndim)])
    _, first_rows, group_of_row = np.unique(matrix, axis=1, return_index=True, return_inverse=True)
    if len(first_rows) > min(max(rows * copies // _ROWS_PER_GROUP, _FEW_GROUPS), _MOST_GROUPS):
        return None
    require_drawable(rows_of(truth))
    by_group = {label: each[first_rows] if each.ndim else each for label, each in known.items()}
    grouping = Grouping(group_of_row.ravel().astype(np.int64), first_rows, copies)
    source = GroupedSource(with_fitted_rows(truth, by_group), grouping)
    return source if source.cells else None


@lru_cache(maxsize=8)
def _groups(truth: Model, sizes: tuple[int, ...]) -> group_tables.Groups:
    """Made where it is used, since it does not pickle, and its tables are too large to keep for every scenario."""
    arguments = arguments_of(rows_of(truth))
    return group_tables.Groups(arguments.family, arguments.flat((len(sizes),)), np.array(sizes, dtype=np.float64))
