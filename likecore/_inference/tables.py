"""The statistics of two-way tables, and their Monte Carlo p-values."""

import math

import numpy as np

from _likecore.drivers.table_statistics import statistics
from likecore._base.parallel import Stop
from likecore._base.types import Doubles, Integers, Mask, Numbers
from likecore._data.inputs import MAX_COUNT
from likecore._data.tables.table_inputs import require_cells
from likecore._inference.bootstrap.pvalues import count_exceedances
from likecore._inference.bootstrap.resampling import Resampling

_CELLS_PER_CHUNK = 2**16
_LEAST_PERMUTED, _MOST_CELLS = 512, 2**22  # the tables and the cells of a chunk of permutations
_MOST_PERMUTED = 10**9 - 1  # the limit of NumPy's hypergeometric sampler


def table_statistics(
    tables: Numbers, statistic: str, correction: bool, name: str = "table"
) -> tuple[Doubles, Integers, Mask]:
    """For each table of a stack: the statistic, its degrees of freedom, and whether chi-squared suits it."""
    shape, (rows, columns) = tables.shape[:-2], tables.shape[-2:]
    flat = np.ascontiguousarray(tables).reshape(math.prod(shape), rows * columns)
    values, df, reliable, fault = statistics(flat, columns, statistic == "g", correction)
    if fault >= 0:
        require_cells(tables, name)
    return values.reshape(shape), df.reshape(shape), reliable.reshape(shape)


def table_pvalue(
    table: Numbers, statistic: str, correction: bool, hypothesis: str, method: str, resampling: Resampling
) -> float:
    most = _MOST_PERMUTED if method == "permutation" else MAX_COUNT
    if table.sum(dtype=np.float64) > most:
        raise ValueError(f"for method={method!r}, a table's total must be at most {most:,}")
    counts = table[table.any(axis=1)][:, table.any(axis=0)].astype(np.int64)
    if min(counts.shape) < 2:
        return 1.0
    rows, columns, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        if method == "permutation":
            tables = _with_both_margins(rows, columns, rng, count, stop)
        else:
            row_totals = rng.multinomial(total, rows / total, count) if hypothesis == "independence" else rows
            tables = rng.multinomial(row_totals, columns / total, (count, len(rows)))
        return table_statistics(tables, statistic, correction)[0]

    chunk_size = max(_CELLS_PER_CHUNK // counts.size, 1)
    if method == "permutation":  # each cell costs a chunk one call of NumPy, which a few tables would not repay
        chunk_size = max(chunk_size, min(_LEAST_PERMUTED, _MOST_CELLS // counts.size))
    observed = float(table_statistics(counts, statistic, correction)[0])
    return count_exceedances(observed, simulate, chunk_size, resampling).pvalue


def _with_both_margins(rows: Integers, columns: Integers, rng: np.random.Generator, count: int, stop: Stop) -> Integers:
    """Each row is drawn without replacement from what the rows above have left."""
    tables = np.empty((count, len(rows), len(columns)), dtype=np.int64)
    left = np.tile(columns, (count, 1))
    for row, total in enumerate(rows[:-1]):
        stop.check()
        wanted, beyond = np.full(count, total), left.sum(axis=1)
        for column in range(len(columns)):
            beyond -= left[:, column]
            tables[:, row, column] = rng.hypergeometric(left[:, column], beyond, wanted)
            wanted -= tables[:, row, column]
        left -= tables[:, row]
    tables[:, -1] = left
    return tables
