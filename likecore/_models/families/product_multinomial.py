"""Tables of counts whose rows have fixed totals."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from likecore._base.types import Doubles
from likecore._models.cells import require_totals
from likecore._models.distribution import require_index
from likecore._models.domains import COUNT
from likecore._models.families.count_rows import CountRows
from likecore._models.families.counts import Binomial
from likecore._models.families.multinomial import Multinomial
from likecore._models.specification import SpecialCase, Support


class ProductMultinomial(CountRows):
    """A table whose rows are independent multinomials with fixed totals.

    Parameters
    ----------
    trials : array_like, optional
        The K row totals. Without them, densities and fits take the table's own.
    p : array_like, optional
        A K by J matrix, each of whose rows sums to 1. `cov` runs over the cells row by row.

    Examples
    --------
    >>> lc.fit(lc.ProductMultinomial(), [[1, 3], [4, 1]]).params["p"]
    array([[0.25, 0.75],
           [0.8 , 0.2 ]])
    """

    specification = replace(
        Multinomial.specification,
        name="ProductMultinomial",
        has_levels=False,
        support=Support(COUNT, ndim=2, shape=None),
        special_cases=(SpecialCase(Multinomial.specification, {}),),
    )

    def __init__(self, trials: ArrayLike | None = None, p: ArrayLike | None = None) -> None:
        super().__init__(trials=trials, p=p)
        if self.p is not None:
            if self.p.ndim < 2:
                raise ValueError(f"p must be a matrix with one row per total, but has shape {self.p.shape}")
            require_totals(np.shape(self.trials), self.p.shape[-2])

    def marginal(self, row: int, cell: int | None = None) -> Multinomial | Binomial:
        """The distribution of one row, or of one cell in it.

        Examples
        --------
        >>> lc.ProductMultinomial([30, 20], [[0.3, 0.7], [0.5, 0.5]]).marginal(1, 0)
        Binomial(trials=20, p=0.5)
        """
        self._require_values(["p"])
        row = require_index(row, self.p.shape[-2], "row")
        trials = np.asarray(self.trials)[..., row] if np.ndim(self.trials) else self.trials
        whole = Multinomial(trials, self.p[..., row, :])
        return whole if cell is None else whole.marginal(cell)

    def _covariance(self) -> Doubles:
        rows, cells = self.p.shape[-2:]
        blocks = super()._covariance()[..., :, :, None, :] * np.eye(rows)[:, None, :, None] + 0.0
        return blocks.reshape(*blocks.shape[:-4], rows * cells, rows * cells)
