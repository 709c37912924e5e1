"""The analysis that tests each replicate as a two-way table."""

from dataclasses import dataclass

import numpy as np

from _likecore.drivers import table_statistics
from likecore._base.checks import require_whole, show
from likecore._base.types import Doubles, Numbers, Shape
from likecore._data.tables.table_inputs import require_cells
from likecore._inference.significance.result import chi_squared_tail
from likecore._studies.options import TestOptions
from likecore._studies.results import Chunk, Results


@dataclass(frozen=True)
class TableTests:
    tests: dict[str, TestOptions]

    def run(self, chunk: Chunk) -> Results:
        found = Results(np.zeros(chunk.size, dtype=np.intp))
        for test, options in self.tests.items():
            found.pvalues[test.removesuffix("_g"), test] = _pvalues(chunk.samples.x, test, **options)
        return found


def _pvalues(x: Numbers, test: str, shape: Shape | None = None, correction: bool = False) -> Doubles:
    """The table is the sum of a sample's observations in the given shape, or else the sample's last two axes."""
    if shape is None:
        if x.ndim < 3 or min(x.shape[-2:]) < 2:
            raise ValueError(
                f"the test {test!r} needs two-way tables; to fold a multinomial's cells into one, "
                f"give tests={{{test!r}: {{'shape': (rows, columns)}}}}"
            )
        shape = x.shape[-2:]
    if np.shape(shape) != (2,):
        raise ValueError(f"a table's shape must be (rows, columns), not {show(shape)}")
    rows, columns = (require_whole(length, "each of a table's shape", 2) for length in shape)
    if x.ndim < 2 or (x.shape[-1] != rows * columns and x.shape[-2:] != (rows, columns)):
        raise ValueError(f"{x.shape[-1]} cells do not make a table of shape {(rows, columns)}")
    if not isinstance(correction, bool) or (correction and (rows, columns) != (2, 2)):
        raise ValueError(f"correction must be False, or True for a 2 by 2 table, not {show(correction)}")
    counts = x.reshape(len(x), -1, rows * columns).sum(axis=1)
    statistics, df, _, fault = table_statistics.statistics(counts, columns, test.endswith("_g"), correction)
    if fault >= 0:
        require_cells(counts.reshape(-1, rows, columns), "the simulated tables")
    return np.asarray(chi_squared_tail(statistics, df))
