"""What a `Likelihood` computes, from parameters given by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likecore._api.taylor import Taylor, expand
from likecore._base import display
from likecore._base.frozen import Frozen, FrozenDict, read_only
from likecore._base.status import Status
from likecore._base.types import Data, Doubles, Value
from likecore._data.inputs import as_doubles
from likecore._engine.messages import require_estimates, require_supremum
from likecore._engine.records import status_names
from likecore._inference.sample_likelihood import SHARE_ROUNDING, SampleLikelihood
from likecore._models.domains import SIMPLEX, UNIT
from likecore._models.model import Model
from likecore._models.penalties import under_penalty


@dataclass(frozen=True, eq=False)
class Profile:
    """The log-likelihood over a grid of one parameter or a pair, with the others re-estimated at each point.

    Attributes
    ----------
    name : str or pair of str
    values : ndarray or pair of ndarray
        The grid. A pair is crossed, so that ``loglik[i, j]`` is at ``values[0][i], values[1][j]``.
    loglik, log_relative : ndarray
        With all constants, and relative to the maximum. ``-inf`` where the data are impossible.
    params : mapping
        Every free parameter at each point, the nuisance estimates included.
    status : ndarray
        How each restricted fit ended.

    Examples
    --------
    >>> profile = lc.Likelihood(lc.Normal(), [1, 3]).profile("mu", [2, 3])
    >>> profile.params["sigma"]
    array([1.        , 1.41421356])
    """

    name: str | tuple[str, ...]
    values: Doubles | tuple[Doubles, ...]
    loglik: Doubles
    log_relative: Doubles
    params: FrozenDict[Doubles]
    status: NDArray[np.str_]


class LikelihoodFunction(Frozen):
    """All of `Likelihood` that does not involve a `Fit`."""

    model: Model
    _likelihood: SampleLikelihood

    @property
    def names(self) -> tuple[str, ...]:
        """The labels of the k coordinates of a score or an information."""
        return tuple(self._likelihood.layout.independent)

    def loglik(self, *, kernel: bool = False, **params: ArrayLike) -> Value:
        """The log-likelihood. With `kernel`, factorials and powers of 2 pi are left out.

        Examples
        --------
        >>> lc.Likelihood(lc.Poisson(), [2, 3]).loglik(mu=[1, np.e], kernel=True).round(4)
        array([-2.    , -0.4366])
        """
        values = self._likelihood.loglik(self._points(params))
        return (values - self._likelihood.log_constant if kernel else values)[()]

    def likelihood(self, *, kernel: bool = False, **params: ArrayLike) -> Value:
        """The likelihood. It underflows for large samples, where `relative` does not.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Binomial(trials=2), [1]).likelihood(p=0.5)), 12)
        0.5
        """
        return np.exp(self.loglik(kernel=kernel, **params))

    def log_relative(self, **params: ArrayLike) -> Value:
        """The log-likelihood minus its maximum.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Normal(sigma=1), [0, 0]).log_relative(mu=1)), 12)
        -1.0
        """
        require_supremum(self._likelihood.records, "maximum to compare with")
        points = self._points(params)
        return self._likelihood.log_relative(self._likelihood.loglik(points), points)[()]

    def relative(self, **params: ArrayLike) -> Value:
        """The likelihood over its maximum.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Binomial(trials=2), [2]).relative(p=0.5)), 12)
        0.25
        """
        return np.exp(self.log_relative(**params))

    def quadratic(self, *, about: Mapping[str, ArrayLike] | None = None, **params: ArrayLike) -> Value:
        """The second-order Taylor polynomial of `log_relative`, about the maximum or the point `about`.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Binomial(trials=10), [3]).quadratic(p=0.2)), 6)
        -0.238095
        """
        records = self._likelihood.records
        require_estimates(records, "maximum to compare with")
        centre = records.point if about is None else self._points(about)
        value, score, information = self._likelihood.expansion(centre)
        if about is None:  # these are the exact maximum's, which the estimates only round
            value, score = records.loglik, np.zeros_like(score) if records.status == Status.CONVERGED else score
        steps = (self._points(params) - centre)[..., list(records.layout.independent.values())]
        curved = np.einsum("...i,...ij,...j", steps, information, steps)
        return value - records.loglik + (steps * score).sum(axis=-1) - curved / 2

    def taylor(self, order: int, *, about: float | None = None) -> Taylor:
        """The Taylor polynomial of `loglik`, for a model with one free parameter.

        Parameters
        ----------
        order : int
            Its degree. An order that double precision cannot determine is refused.
        about : float, optional
            The parameter's value at which to expand. By default, the estimate.

        Returns
        -------
        Taylor
            It can be called, and has ``coefficients`` and ``remainder()``.

        Examples
        --------
        >>> quartic = lc.Likelihood(lc.Binomial(trials=10), [3]).taylor(4, about=0.5)
        >>> quartic.coefficients[1:].round(6), round(float(quartic.remainder(0.4)), 6)
        (array([ -8.      , -20.      , -10.666667, -40.      ]), 0.000154)
        """
        return expand(self._likelihood, self.loglik, order, about)

    def score(self, **params: ArrayLike) -> Doubles:
        """The gradient of the log-likelihood. NaN where the likelihood is 0.

        Examples
        --------
        >>> lc.Likelihood(lc.Binomial(trials=10), [3]).score(p=0.2)
        array([6.25])
        """
        return self._likelihood.expansion(self._points(params))[1]

    def observed_information(self, **params: ArrayLike) -> Doubles:
        """Minus the Hessian of the log-likelihood.

        Examples
        --------
        >>> lc.Likelihood(lc.Binomial(trials=10), [3]).observed_information(p=0.2)
        array([[85.9375]])
        """
        return self._likelihood.expansion(self._points(params))[2]

    def expected_information(self, **params: ArrayLike) -> Doubles:
        """Fisher's information in a sample of this size and design.

        Examples
        --------
        >>> lc.Likelihood(lc.Binomial(trials=10), [3]).expected_information(p=0.2)
        array([[62.5]])
        """
        return self._found(self._likelihood.expected_information(self._points(params)))

    def cramer_rao(self, **params: ArrayLike) -> Doubles:
        """The inverse of the expected information: the least covariance of an unbiased estimator.

        Examples
        --------
        >>> lc.Likelihood(lc.Binomial(trials=10), [3]).cramer_rao(p=0.2)
        array([[0.016]])
        """
        if self._likelihood.layout.family.has_formula:
            self.expected_information(**params)
        return self._likelihood.cramer_rao(self._points(params))

    def _found(self, information: Doubles) -> Doubles:
        is_lost = np.isnan(information).any(axis=(-2, -1))
        if self._likelihood.layout.family.has_formula and is_lost.size and is_lost.all():
            raise ValueError(
                "this family has no expected information here: its formula must have a total mass of 1, with no atom, "
                "and no free parameter may move an end of the support at which the density jumps; "
                "use observed_information, or see lc.testing.check_family"
            )
        return information

    def profile(self, name: str | Sequence[str], grid: Data) -> Profile:
        """The log-likelihood maximised over the other parameters.

        Parameters
        ----------
        name : str or pair of str
            A free parameter, or an entry such as ``"p[0]"``.
        grid : array_like or pair of array_like
            Its values. A pair of vectors is crossed.

        Returns
        -------
        Profile

        Examples
        --------
        >>> lc.Likelihood(lc.Normal(), lc.datasets.bottles()).profile("mu", [5.3, 7]).loglik.round(4)
        array([-3.295 , -6.0998])
        """
        layout = self._likelihood.layout
        values: Doubles | tuple[Doubles, ...]
        if isinstance(name, str):
            slot, values = self._slot(name), self._grid(name, grid)
            fits, loglik, relative = self._likelihood.profile([slot], values[..., None])
        else:
            name, grids = tuple(name), list(grid) if np.iterable(grid) else [grid]
            slots = [self._slot(each) for each in name]
            is_pair = len(set(slots)) == len(name) == len(grids) == 2
            if not is_pair or any(np.ndim(each) != 1 for each in grids):
                raise ValueError("a profile of a pair takes two different names, and a vector of values for each")
            values = tuple(map(self._grid, name, grids))
            fits, loglik, relative = self._likelihood.profile(slots, np.stack(np.meshgrid(*values, indexing="ij"), -1))
        params = FrozenDict({each: read_only(fits.estimates[..., layout.slots[each]]) for each in layout.free})
        return Profile(name, values, read_only(loglik), read_only(relative), params, status_names(fits.rows))

    def sufficient_statistics(self) -> FrozenDict[Value]:
        """What the likelihood depends on, by name. Where no sums are enough, the distinct values and their counts.

        Examples
        --------
        >>> lc.Likelihood(lc.Poisson(), lc.datasets.horse_kicks()).sufficient_statistics()
        {'nobs': 200.0, 'sum': 122.0}
        """
        found = self._likelihood.sufficient_statistics()
        return FrozenDict({name: value if np.ndim(value) else float(value) for name, value in found.items()})

    def _slot(self, name: str) -> int:
        layout = self._likelihood.layout
        if np.ndim(slot := layout.find(name)):
            raise ValueError(f"a profile is over one entry at a time, such as {next(iter(layout.estimands))!r}")
        return int(slot)

    def _grid(self, name: str, grid: ArrayLike) -> Doubles:
        domain = self.model.specification.domains.get(name) or self._likelihood.layout.domain_of(self._slot(name))
        return np.asarray(domain.check(grid, f"the grid of {name}"))

    def _points(self, params: Mapping[str, ArrayLike]) -> Doubles:
        """The core's flat vectors, on the last axis."""
        layout = self._likelihood.layout
        columns = {name: self._checked(name, value) for name, value in params.items()}
        for group in layout.groups:  # of shares with their own names, the last may be left out too
            shares = [name for name in layout.free if np.ndim(layout.slots[name]) == 0 and layout.slots[name] in group]
            if shares and all(name in columns for name in shares[:-1]):
                rest = 1 - np.nansum(np.array(layout.given)[group]) - sum(columns[name] for name in shares[:-1])
                last = UNIT.check(_without_rounding(rest), f"what the others leave for {shares[-1]}")
                if not np.allclose(columns.setdefault(shares[-1], np.asarray(last)), last, rtol=0, atol=1e-9):
                    raise ValueError(f"{', '.join(shares)} must sum to 1")
        if absent := [name for name in layout.free if name not in columns]:
            raise ValueError(f"give a value for {' and '.join(absent)} too, or use profile to maximise over it")
        shapes = [values.shape[: values.ndim - np.ndim(layout.slots[name])] for name, values in columns.items()]
        points = np.tile(layout.given, (*np.broadcast_shapes(*shapes), 1))
        for name, values in columns.items():
            points[..., layout.slots[name]] = values
        return points

    def _checked(self, name: str, value: ArrayLike) -> Doubles:
        layout = self._likelihood.layout
        slots = layout.find(name)
        if name not in layout.free:
            raise ValueError(f"give the whole of {layout.name_of(int(slots))}, not the entry {name}")
        domain, shape = self.model.specification.domains[name], np.shape(slots)
        if domain is SIMPLEX and np.shape(value)[-1:] == (shape[-1] - 1,):
            first = as_doubles(value, name)
            value = np.concatenate([first, _without_rounding(1 - first.sum(axis=-1, keepdims=True))], axis=-1)
        values = np.asarray(domain.check(value, name))
        if values.shape[values.ndim - len(shape) :] != shape:
            raise ValueError(f"{name} must end in the shape {shape}, but has shape {values.shape}")
        return values

    def __repr__(self) -> str:
        model = repr(self.model) + under_penalty(self._likelihood.sample.penalty, " ")
        return f"Likelihood of {model}, given {display.count(float(self._likelihood.records.nobs))} observations"


def sample_likelihood(likelihood: LikelihoodFunction) -> SampleLikelihood:
    return likelihood._likelihood


def _without_rounding(remainder: Doubles) -> Doubles:
    return np.where(abs(remainder) < SHARE_ROUNDING, 0, remainder)
