"""Rows of counts that vary more than a multinomial's."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from _likecore.families import dirichlet_multinomial
from likecore._base.types import Doubles, Value
from likecore._models.distribution import Discrete, Multivariate, require_index
from likecore._models.domains import SIMPLEX, UNIT
from likecore._models.families.counts import BetaBinomial
from likecore._models.families.multinomial import Multinomial
from likecore._models.layout import Arrangement, require_size
from likecore._models.specification import Parameter, Role, SpecialCase


def _arrange(cells: int) -> Arrangement:
    require_size(cells + 1, f"a Dirichlet-multinomial of {cells} cells")
    return Arrangement({"p": np.arange(cells), "rho": cells}, (np.arange(cells),))


class DirichletMultinomial(Multivariate, Discrete):
    """Multinomial counts whose probabilities are drawn afresh for each row, from a Dirichlet distribution.

    Parameters
    ----------
    trials : int or array_like, optional
        Without it, densities and fits take each row's total.
    p : array_like, optional
        The cells' mean probabilities, on the last axis. They must sum to 1.
    rho : array_like, optional
        The correlation between two trials of a row, from 0 to 1. The Dirichlet's alpha is ``p * (1 - rho) / rho``.
        0 is the multinomial, and is a ``boundary`` result of a fit.

    Examples
    --------
    >>> lc.DirichletMultinomial(p=[0.5, 0.5], rho=1 / 3).pmf([[2, 0], [1, 1]]).round(4)
    array([0.3333, 0.3333])
    """

    specification = replace(
        Multinomial.specification,
        name="DirichletMultinomial",
        parameters=(Parameter("p", SIMPLEX, Role.MEAN), Parameter("rho", UNIT, Role.SHAPE, regular_edges=(0,))),
        kernel=dirichlet_multinomial.DirichletMultinomial,
        arrange=_arrange,
        row_cost=512,
        no_mle="no row has any trials, so all probabilities are equally likely",
        sufficient_statistics=None,
        covariance_from_errors=None,
        special_cases=(SpecialCase(Multinomial.specification, {"rho": 0}),),
    )
    trials: Value
    p: Doubles
    rho: Value

    def __init__(
        self, trials: ArrayLike | None = None, p: ArrayLike | None = None, rho: ArrayLike | None = None
    ) -> None:
        super().__init__(trials=trials, p=p, rho=rho)

    def marginal(self, cell: int) -> BetaBinomial:
        """The distribution of one cell's count.

        Examples
        --------
        >>> lc.DirichletMultinomial(trials=10, p=[0.2, 0.8], rho=0.1).marginal(0)
        BetaBinomial(trials=10, p=0.2, rho=0.1)
        """
        self._require_values(["p"])
        return BetaBinomial(self.trials, self.p[..., require_index(cell, self.p.shape[-1], "cell")], self.rho)

    def _mean(self) -> Doubles:
        return Multinomial(self.trials, self.p).mean()

    def _covariance(self) -> Doubles:
        inflation = np.asarray(1 + (np.asarray(self.trials) - 1) * np.asarray(self.rho))
        return np.asarray(Multinomial(self.trials, self.p).cov() * inflation[..., None, None])
