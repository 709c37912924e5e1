"""Where a fit's rows came from, so that a column that is given later can be lined up with them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from likecore._base.types import Frame, Indices
from likecore._data.alignment import is_frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Origin:
    data: Frame = None
    index: "pd.Index | None" = None
    order: Indices | None = None  # of the rows in a batch of groups
    length: int | None = None  # of the rows that `order` chooses from

    @classmethod
    def of(cls, data: Frame, index: "pd.Index | None") -> Self:
        """The frame is not copied, but kept so that sorting the caller's, or replacing a column, leaves it alone."""
        if is_frame(data):
            data = data.copy(deep=False)
        elif isinstance(data, dict | np.ndarray):
            data = data.copy()
        return cls(data, index)

    def of_groups(self, order: Indices, length: int) -> Self:
        return replace(self, order=order, length=length)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """A pickled fit does not carry columns that it never used."""
        return type(self), (None, self.index, self.order, self.length)
