"""A design whose factors may be codes, so that it costs by its rows and not by their levels."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from likecore._base.types import Doubles, Indices, Mask, Value


class Block(NamedTuple):
    """Neighbouring columns. Coded ones are nonzero one at a time, and an array of codes says which.

    Codes count from 1, and are 0 for none. The nonzero entries are 1, unless a second array has their values.
    """

    size: int
    is_coded: bool = False
    has_values: bool = False

    @property
    def n_arrays(self) -> int:
        return 1 + self.has_values if self.is_coded else self.size


class BlockMatrix(NamedTuple):
    """A row with no value is NaN in its arrays."""

    blocks: tuple[Block, ...]
    arrays: Sequence[Doubles]

    @classmethod
    def dense(cls, columns: Sequence[Doubles]) -> Self:
        return cls((Block(len(columns)),), columns)

    @classmethod
    def joined(cls, matrices: Sequence[Self]) -> Self:
        blocks = tuple(block for each in matrices for block in each.blocks)
        return cls(blocks, [array for each in matrices for array in each.arrays])

    @property
    def size(self) -> int:
        """The number of columns."""
        return sum(block.size for block in self.blocks)

    def pieces(self) -> Iterator[tuple[range, Block, Sequence[Doubles]]]:
        """Each block, between the places of its columns and its arrays."""
        column = array = 0
        for block in self.blocks:
            yield range(column, column + block.size), block, self.arrays[array : array + block.n_arrays]
            column, array = column + block.size, array + block.n_arrays

    def over(self, rows: Mask | Indices | slice) -> Self:
        return self._replace(arrays=[each[rows] for each in self.arrays])

    def columns(self, places: Iterable[int]) -> list[Doubles]:
        """Written out."""
        homes = [(place - own.start, block, arrays) for own, block, arrays in self.pieces() for place in own]
        return [_column(*homes[place]) for place in places]

    def distinct_rows(self) -> tuple[Doubles, Indices]:
        """Written out, and the place among them of each row."""
        arrays = np.stack(np.broadcast_arrays(*self.arrays))
        distinct, places = np.unique(arrays.reshape(len(arrays), -1), axis=1, return_inverse=True)
        columns = self._replace(arrays=list(distinct)).columns(range(self.size))
        return np.column_stack(columns), places.reshape(arrays.shape[1:])

    def only(self, chosen: Sequence[bool] | Mask) -> Self:
        """Some of the columns, which stay coded."""
        blocks, kept = [], []
        for places, block, arrays in self.pieces():
            own = np.array(chosen[places.start : places.stop], dtype=bool)
            if not own.any():
                continue
            if not block.is_coded:
                kept += [each for each, is_chosen in zip(arrays, own, strict=True) if is_chosen]
            else:
                kept += [_look_up([0, *np.cumsum(own) * own], arrays[0]), *arrays[1:]]
            blocks.append(block._replace(size=int(own.sum())))
        return type(self)(tuple(blocks), kept)

    def scaled(self, factors: Doubles) -> Self:
        """With each row multiplied by its factor."""
        blocks, scaled = [], []
        for _, block, arrays in self.pieces():
            blocks.append(block._replace(has_values=block.is_coded))
            if block.is_coded:
                scaled += [arrays[0], coded_entries(arrays)[1] * factors]
            else:
                scaled += [each * factors for each in arrays]
        return type(self)(tuple(blocks), scaled)

    def without(self, other: Self) -> Self:
        """Less the blocks that `other` has too."""
        theirs = [piece[1:] for piece in other.pieces()]
        return self.joined(
            [
                type(self)((block,), arrays)
                for _, block, arrays in self.pieces()
                if not any(block == twin and all(map(np.array_equal, arrays, same)) for twin, same in theirs)
            ]
        )

    def times(self, coefficients: Sequence[Value], start: Value = 0) -> Value:
        """The linear predictor. The coefficients may be arrays, which broadcast against the rows."""
        total = start
        for places, block, arrays in self.pieces():
            own = coefficients[places.start : places.stop]
            if block.is_coded:
                total = total + _look_up([0, *own], arrays[0]) * (arrays[1] if block.has_values else 1)
            else:
                total = sum((each * column for each, column in zip(own, arrays, strict=True)), total)
        return total

    def peaks(self) -> Doubles:
        """The largest magnitude in each column, of complete rows."""
        peaks = np.zeros(self.size)
        for places, block, arrays in self.pieces():
            if block.is_coded:
                own, (codes, values) = np.zeros(block.size + 1), coded_entries(arrays)
                np.maximum.at(own, codes, abs(values))
                peaks[places] = own[1:]
            else:
                peaks[places] = [abs(each).max(initial=0) for each in arrays]
        return peaks

    def coded_products(self) -> Doubles:
        """The inner products of the coded columns, of complete rows."""
        coded = [(block.size + 1, *coded_entries(arrays)) for _, block, arrays in self.pieces() if block.is_coded]
        tables = [
            np.bincount(down * width + across, one * other, height * width).reshape(height, width)[1:, 1:]
            for (height, down, one), (width, across, other) in product(coded, coded)
        ]
        return np.block([tables[first : first + len(coded)] for first in range(0, len(tables), len(coded))])


def coded_entries(arrays: Sequence[Doubles]) -> tuple[Indices, Doubles]:
    """The codes and values of a coded block."""
    return arrays[0].astype(np.intp), arrays[1] if len(arrays) > 1 else np.ones(arrays[0].shape)


def _column(place: int, block: Block, arrays: Sequence[Doubles]) -> Doubles:
    if not block.is_coded:
        return arrays[place]
    codes = arrays[0]
    return np.where(np.isnan(codes), np.nan, codes == place + 1) * (arrays[1] if block.has_values else 1)


def _look_up(entries: Sequence[Value], codes: Doubles) -> Doubles:
    table = np.stack(np.broadcast_arrays(*entries, np.nan), axis=-1)
    starts = np.arange(0, table.size, table.shape[-1]).reshape(table.shape[:-1])
    return np.asarray(table.ravel()[starts + np.fmin(codes, len(entries)).astype(np.intp)])  # NaN finds the last
