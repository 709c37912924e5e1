"""The joint distribution of two classifications."""

from collections.abc import Hashable, Iterable

import numpy as np

from likecore._base.checks import require_all, show
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Numbers
from likecore._data.tables.two_way import TwoWayTable


class ProbabilityTable(TwoWayTable[np.float64]):
    r"""A two-way table of joint probabilities, with labels. It prints with its margins.

    Parameters
    ----------
    p : array_like or DataFrame
        They sum to 1, without margins. A pandas frame brings its labels.
    rows, columns, names
        As for `ContingencyTable`.

    Attributes
    ----------
    rows, columns, names : tuple
    shape : tuple of int

    Examples
    --------
    >>> table = lc.ProbabilityTable([[0.1, 0.3], [0.3, 0.3]], rows=["a", "b"], columns=["x", "y"])
    >>> table.marginal("rows"), table.conditional(given="rows")[0]
    (array([0.4, 0.6]), array([0.25, 0.75]))
    """

    def __init__(
        self,
        p: Data,
        rows: Iterable[Hashable] | None = None,
        columns: Iterable[Hashable] | None = None,
        *,
        names: tuple[Hashable, Hashable] | None = None,
    ) -> None:
        self._read(p, "p", rows, columns, names)

    def _keep(self, cells: Numbers, given: Data) -> Doubles:
        require_all((cells >= 0) & (cells <= 1), cells, "each of p", "from 0 to 1 (counts go in a ContingencyTable)")
        dtype = np.asarray(given).dtype
        rounding = np.finfo(dtype if dtype.kind == "f" else np.float64).eps * (2 + np.sqrt(cells.size))
        if abs(cells.sum() - 1) > rounding:
            raise ValueError(
                f"joint probabilities must sum to 1, but these sum to {show(cells.sum())}; drop any margins, "
                "multiply conditional rows by their own probabilities, or if they were rounded divide by their sum"
            )
        return read_only(cells.astype(np.float64))

    def _written(self, value: float) -> str:
        return f"{value:.4g}"

    def independent(self) -> Doubles:
        """The joint probabilities that independence would give: the products of the margins.

        Examples
        --------
        >>> lc.ProbabilityTable([[0.5, 0], [0, 0.5]]).independent()
        array([[0.25, 0.25],
               [0.25, 0.25]])
        """
        return np.outer(self.marginal("rows"), self.marginal("columns"))
