"""The tables that multinomial rows can give: the likeliest, and all of them."""

import heapq
from collections.abc import Iterator

import numpy as np

from _likecore.drivers.enumeration import Enumerator
from likecore._base.checks import require_whole
from likecore._base.types import Doubles, Integers

MOST_TABLES = 10**10
_MOST_CHUNK_CELLS = 2**24  # 128 MiB


def mode(total: int, p: Doubles) -> Integers:
    """The likeliest row of counts, found without enumeration.

    The arithmetic is exact for the doubles in `p`. Where rows tie, earlier cells get the larger counts.
    """
    ratios = [value.as_integer_ratio() for value in p.tolist()]
    common = max(denominator for _, denominator in ratios)  # they are all powers of 2
    weights = [numerator * (common // denominator) for numerator, denominator in ratios]
    whole = sum(weights)
    # A cell's k-th count multiplies the probability by p / k, so the mode takes the largest such factors.
    # Those up to the cell's mean are always among them, which leaves fewer to place than there are cells.
    counts = [total * weight // whole for weight in weights]

    def priority(cell: int) -> tuple[int, int]:
        # Unequal fractions with such denominators differ by over 2**-107, so the quotient keeps their order.
        return -((weights[cell] << 107) // (counts[cell] + 1)), cell

    queue = sorted(map(priority, range(len(weights))))
    for _ in range(total - sum(counts)):
        _, cell = queue[0]
        counts[cell] += 1
        heapq.heapreplace(queue, priority(cell))
    return np.array(counts, dtype=np.int64)


def enumerate_tables(totals: list[int], p: Doubles, chunk_size: int) -> Iterator[tuple[Integers, Doubles]]:
    """Every table with these row totals, with its probability, in lexicographic order.

    A chunk has new arrays of shapes (m, rows, cells) and (m,). It is smaller where it would take more than 128 MiB.
    """
    step = min(require_whole(chunk_size, "chunk_size", 1), max(_MOST_CHUNK_CELLS // p.size, 1))
    size = _size_within_limit(totals, p.shape[1])
    enumerator = Enumerator(totals, p)
    return (enumerator.take(min(step, size - done)) for done in range(0, size, step))


def _size_within_limit(totals: list[int], cells: int) -> int:
    """Stops at the limit, because the exact number can take minutes to work out."""
    size = 1
    for total in totals:
        fewer, more = sorted((total, cells - 1))
        for k in range(1, fewer + 1):
            size = size * (more + k) // k
            if size > MOST_TABLES:
                raise ValueError(f"there are more than {MOST_TABLES:,} tables, too many to enumerate; sample instead")
    return size
