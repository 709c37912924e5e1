"""Samples that are too many to hold as one array, and so are read a block at a time."""

import math
from dataclasses import dataclass
from itertools import accumulate

from likecore._base.types import Data, Numbers, Shape
from likecore._data.inputs import as_doubles, as_numbers

_VALUES_PER_THREAD = 2**20
_MOST_VALUES = 2**25  # in a block, unless one sample has more


@dataclass(frozen=True)
class Deferred:
    """A sparse matrix in rows, or a Dask array, with a sample in each row."""

    array: Data

    @property
    def shape(self) -> Shape:
        return tuple(self.array.shape)

    def read(self, first: int, last: int) -> Numbers:
        block = self.array[first:last]
        if is_sparse(block):
            return as_numbers(block.toarray(), "rows")
        return as_doubles(block.compute(), "rows")  # a mask would give some blocks another type than the rest

    def bounds(self, threads: int) -> list[int]:
        """Of blocks that keep these threads busy. They end where Dask's chunks do, unless those are too large."""
        size, width = self.shape[0], max(math.prod(self.shape[1:]), 1)
        least, most = (max(values // width, 1) for values in (_VALUES_PER_THREAD * threads, _MOST_VALUES))
        ends = [*range(least, size, least), size] if is_sparse(self.array) else accumulate(self.array.chunks[0])
        bounds = [0]
        for end in ends:
            if end - bounds[-1] >= least or end == size > bounds[-1]:
                bounds += [*range(bounds[-1] + most, end, most), end]
        return bounds


def is_sparse(values: Data) -> bool:
    return hasattr(type(values), "tocsr")


def is_deferrable(values: Data) -> bool:
    return is_sparse(values) or (hasattr(type(values), "rechunk") and hasattr(type(values), "__dask_graph__"))


def defer(values: Data, ndim: int) -> Data:
    """As it is, unless it is sparse or Dask's. Any but one with samples in `ndim` axes is made an array."""
    if not is_deferrable(values):
        return values
    require_known_shape(values)
    if values.ndim != ndim or 0 in values.shape:
        return values.toarray() if is_sparse(values) else values.compute()
    return Deferred(values.tocsr() if is_sparse(values) else values)


def require_known_shape(values: Data) -> None:
    if any(map(math.isnan, values.shape)):
        raise ValueError("the Dask array has chunks of unknown size; call its compute_chunk_sizes() first")
