"""Tests each replicate of a sweep as a two-way table."""

from dataclasses import dataclass

import numpy as np

from likecore._base.checks import require_whole, show
from likecore._base.types import Doubles, Numbers, Shape
from likecore._engine.drawing.stacks import Stack
from likecore._engine.samples import Samples
from likecore._inference.significance.result import chi_squared_tail
from likecore._inference.tables import table_statistics
from likecore._studies.plan.options import TestOptions
from likecore._studies.replicates.readers import in_pieces
from likecore._studies.replicates.results import Chunk, Results


@dataclass(frozen=True)
class TableTests:
    tests: dict[str, TestOptions]

    def run(self, chunk: Chunk) -> Results:
        found = Results(np.zeros(chunk.size, dtype=np.intp))
        drawn = chunk.samples
        if isinstance(drawn, Stack) or (isinstance(drawn, Samples) and drawn.censored):
            raise ValueError(
                "censored samples, and those with drawn columns, are not tables, so have no test of a table"
            )
        for test, options in self.tests.items():
            parts = [_table_pvalues(each.x, test, **options) for each in in_pieces(drawn)]
            found.pvalues[test.removesuffix("_g"), test] = np.concatenate(parts)
        return found


def _table_pvalues(x: Numbers, test: str, shape: Shape | None = None, correction: bool = False) -> Doubles:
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
    counts = x.reshape(len(x), -1, rows, columns).sum(axis=1)
    statistic = "g" if test.endswith("_g") else "pearson"
    statistics, df, _ = table_statistics(counts, statistic, correction, "the simulated tables")
    return chi_squared_tail(statistics, df)
