"""A formula's columns as tables over the cells of its factors, from which a long design is made as codes.

A column is a function of a cell, times some numbers. So formulaic need code only one row for each cell.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from likecore._base.types import Doubles, Indices, Label
from likecore._data.blocks import Block, BlockMatrix
from likecore._data.formulas.factors import Categories, Factor, Quantities, Values
from likecore._data.formulas.parsing import Formulaic

_LEAST_ENTRIES = 2**15  # of a term's columns. With fewer, they may as well be written out
_LEAST_CODED = 6  # columns
_LEAST_SHARE = 1e-6  # of a coded column's squared length, which the others must leave: the core takes them as they are


class Run(NamedTuple):
    """Neighbouring columns of one term."""

    block: Block
    levels: dict[str, int]  # how many each of its categorical factors has
    numbers: tuple[tuple[str, Label], ...]  # the factor and column of each number that multiplies it
    table: Doubles  # for each cell the code, or else a row for each column

    def arrays(self, codes: Mapping[str, Indices], values: Mapping[str, Quantities], rows: int) -> list[Doubles]:
        cells = np.zeros(rows if not self.levels else (), dtype=np.intp)
        for label, count in self.levels.items():
            cells = cells * count + codes[label]
        numbers = [values[label].columns[name] for label, name in self.numbers]
        if self.block.is_coded:
            return [self.table[cells], *([math.prod(numbers[1:], start=numbers[0])] if numbers else [])]
        return [math.prod(numbers, start=each[cells]) for each in self.table]


class Probe:
    """For each term, a row for each of its cells and each choice of a column from its other factors."""

    def __init__(self, formula: Formulaic, factors: Sequence[Factor], values: Sequence[Values]) -> None:
        self._values = {factor.label: each for factor, each in zip(factors, values, strict=True)}
        self._levels = {factor.label: factor.levels for factor in factors if factor.levels is not None}
        self._names = {
            label: list(each.columns) for label, each in self._values.items() if isinstance(each, Quantities)
        }
        choices = self._levels | self._names
        self._shapes = {
            term: {label: len(each) for label, each in choices.items() if label in {one.expr for one in term.factors}}
            for term in formula
        }
        bounds = [0, *accumulate(math.prod(shape.values()) for shape in self._shapes.values())]
        self._rows, self.rows = dict(zip(self._shapes, map(slice, bounds, bounds[1:]), strict=False)), bounds[-1]

    def pays(self, rows: int) -> bool:
        numbers = (each for each in self._values.values() if isinstance(each, Quantities))
        if any(getattr(each.metadata, "spans_intercept", False) for each in numbers):
            return False  # some of a term's columns then leave that factor out
        cells = max((math.prod(self._cells(term).values()) for term in self._shapes), default=0)
        return cells >= _LEAST_CODED and cells * rows >= _LEAST_ENTRIES

    def values(self) -> list[Values]:
        """Of each factor in those rows."""
        choices = {label: np.zeros(self.rows, dtype=np.intp) for label in self._values}
        for term, shape in self._shapes.items():
            for label, grid in zip(shape, np.indices(tuple(shape.values())), strict=True):
                choices[label][self._rows[term]] = grid.ravel()
        return [self._chosen(label, each) for label, each in choices.items()]

    def runs(self, spec: Formulaic, design: Doubles, may_code_numbers: bool) -> tuple[Run, ...]:
        """From what formulaic made of those rows."""
        runs, first = [], 0
        for term, _, names in spec.structure:
            levels, numeric = self._cells(term), [label for label in self._shapes[term] if label in self._names]
            widths = [len(self._names[label]) for label in numeric]
            tables = design[first : first + len(names), self._rows[term]]
            tables = tables.reshape(len(names), math.prod(levels.values()), math.prod(widths))
            choices = tables.any(axis=1).argmax(axis=1).tolist()
            for choice, places in groupby(range(len(names)), choices.__getitem__):
                chosen = zip(numeric, np.unravel_index(choice, widths) if numeric else (), strict=True)
                numbers = tuple((label, self._names[label][place]) for label, place in chosen)
                for table in _disjoint_runs(tables[list(places), :, choice]):
                    if len(table) >= _LEAST_CODED and (may_code_numbers or not numbers):
                        codes = np.arange(1.0, len(table) + 1) @ table
                        runs.append(Run(Block(len(table), True, bool(numbers)), levels, numbers, codes))
                    else:
                        runs.append(Run(Block(len(table)), levels, numbers, table))
            first += len(names)
        return tuple(runs) if any(run.block.is_coded for run in runs) else ()

    def _cells(self, term: Formulaic) -> dict[str, int]:
        return {label: count for label, count in self._shapes[term].items() if label in self._levels}

    def _chosen(self, label: str, choices: Indices) -> Values:
        values = self._values[label]
        if isinstance(values, Categories):
            return Categories(choices, self._levels[label], values.coding)
        return values._replace(columns={name: 1.0 * (choices == place) for place, name in enumerate(values.columns)})


def blocks_of(runs: Sequence[Run]) -> tuple[Block, ...]:
    """With neighbours that are not coded as one."""
    blocks: list[Block] = []
    for is_coded, group in groupby((run.block for run in runs), lambda block: block.is_coded):
        own = list(group)
        blocks += own if is_coded else [Block(sum(block.size for block in own))]
    return tuple(blocks)


def has_sound_values(design: BlockMatrix) -> bool:
    """Whether coded columns that are not just indicators are far from collinear, as those of a year are not."""
    if not any(block.has_values for block in design.blocks):
        return True
    products, peaks = design.coded_products(), design.peaks()
    lengths = np.sqrt(products.diagonal())
    if not ((peaks == 0) | ((peaks > 1e-70) & (peaks < 1e70))).all():
        return False
    products = products / np.outer(lengths, lengths).clip(np.finfo(float).tiny) + np.diag(lengths == 0)
    try:
        return bool(np.linalg.cholesky(products).diagonal().min() ** 2 > _LEAST_SHARE)
    except np.linalg.LinAlgError:
        return False


def _disjoint_runs(table: Doubles) -> Iterator[Doubles]:
    """Splits its rows into runs of indicators that share no cell. Any other row is a run of its own."""
    support = table != 0
    is_indicator = (table == support).all(axis=1).tolist()
    first, taken = 0, support[0]
    for row in range(1, len(table)):
        if is_indicator[first] and is_indicator[row] and not taken @ support[row]:
            taken = taken | support[row]
        else:
            yield table[first:row]
            first, taken = row, support[row]
    yield table[first:]
