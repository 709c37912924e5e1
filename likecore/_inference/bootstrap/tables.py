"""Monte Carlo p-values for two-way tables."""

from collections.abc import Callable

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.types import Doubles, Integers, Numbers
from likecore._data.inputs import MAX_COUNT
from likecore._inference.bootstrap.pvalues import count_exceedances
from likecore._inference.bootstrap.resampling import Resampling

_CELLS_PER_CHUNK = 2**16
_LEAST_PERMUTED, _MOST_CELLS = 512, 2**22  # the tables and the cells of a chunk of permutations
_MOST_PERMUTED = 10**9 - 1  # the limit of NumPy's hypergeometric sampler


def table_pvalue(
    table: Numbers, statistics: Callable[[Numbers], Doubles], hypothesis: str, method: str, resampling: Resampling
) -> float:
    """`statistics` gives that of each table of a stack."""
    most = _MOST_PERMUTED if method == "permutation" else MAX_COUNT
    if table.sum(dtype=np.float64) > most:
        raise ValueError(f"for method={method!r}, a table's total must be at most {most:,}")
    counts = table[table.any(axis=1)][:, table.any(axis=0)].astype(np.int64)
    if min(counts.shape) < 2:
        return 1.0
    margins, permuted = (counts.sum(axis=1), counts.sum(axis=0)), method == "permutation"

    def simulate(rng: np.random.Generator, count: int, stop: Stop) -> Doubles:
        if permuted:
            return statistics(_with_both_margins(*margins, rng, count, stop))
        return statistics(_SAMPLERS[hypothesis](*margins, rng, count))

    chunk_size = max(_CELLS_PER_CHUNK // counts.size, 1)
    if permuted:  # each cell costs a chunk one call of NumPy, which a few tables would not repay
        chunk_size = max(chunk_size, min(_LEAST_PERMUTED, _MOST_CELLS // counts.size))
    return count_exceedances(float(statistics(counts[None])[0]), simulate, chunk_size, resampling).pvalue


def _with_total(rows: Integers, columns: Integers, rng: np.random.Generator, count: int) -> Integers:
    total = rows.sum()
    return rng.multinomial(rng.multinomial(total, rows / total, count), columns / total)


def _with_row_totals(rows: Integers, columns: Integers, rng: np.random.Generator, count: int) -> Integers:
    return rng.multinomial(rows, columns / columns.sum(), (count, len(rows)))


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


_SAMPLERS = {"independence": _with_total, "homogeneity": _with_row_totals}
