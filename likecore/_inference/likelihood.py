"""The likelihood function of one sample."""

import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from _likecore.drivers.surface import Quantity, Surface
from _likecore.outcome import Outcome
from likecore._api.fitting import NanPolicy, record_fits
from likecore._api.results import Fit
from likecore._base import display
from likecore._base.frozen import Frozen, FrozenDict, computed_once, read_only
from likecore._data.inputs import Doubles, as_doubles
from likecore._engine import messages
from likecore._engine.attaching import attach
from likecore._engine.reading import one_sample
from likecore._engine.records import ESTIMATES, LOGLIK, OUTCOME, POINT, block_of, report, status_names
from likecore._engine.samples import Samples
from likecore._inference.intervals import require_information
from likecore._inference.profile import Profile
from likecore._models.domains import SIMPLEX, UNIT
from likecore._models.layout import Layout, invert_information, symmetric_slots
from likecore._models.model import Model, require_model
from likecore._models.placement import domain_of_slot


class Rows(NamedTuple):
    """The rows that count, tabulated where the core does so. An open class with any weight is the last."""

    x: Doubles
    weights: Doubles
    known: Doubles  # a row for each constant


class Likelihood(Frozen):
    """The likelihood of a model's free parameters, given one sample.

    Methods take those parameters by keyword, and broadcast them. A score has shape ``(..., k)`` and an
    information ``(..., k, k)``, in the order of `names`. Probabilities that sum to 1 are represented by all
    but the last, which may also be left out of an argument.

    Parameters
    ----------
    model, x, data, freq_weights, predictors, offset, exposure, nan_policy
        As for `fit`.

    Examples
    --------
    >>> thumbtack = lc.Likelihood(lc.Binomial(trials=10), [3])
    >>> thumbtack.likelihood(p=[0.2, 0.3, 0.4]).round(4)
    array([0.2013, 0.2668, 0.215 ])
    """

    model: Any
    _layout: Layout
    _sample: Samples
    _surface: Surface
    _lock: threading.Lock

    def __init__(
        self,
        model: Model,
        x: Any,
        *,
        data: Any = None,
        freq_weights: ArrayLike | None = None,
        predictors: Mapping[str, Any] | None = None,
        offset: Any = None,
        exposure: Any = None,
        nan_policy: NanPolicy = "raise",
    ) -> None:
        sample = one_sample(require_model(model), x, data, freq_weights, nan_policy)
        model, sample = attach(model, sample, predictors, offset, exposure, data)
        self.__setstate__({"model": model, "_sample": sample})

    @classmethod
    def _of(cls, fit: Fit) -> Self:
        self = cls.__new__(cls)
        self.__setstate__({"model": fit.model, "_sample": fit._records.samples, "fit": fit})
        if math.isfinite(fit.loglik):
            fit._records.revisit(lambda fitted: fitted.verify(), 1)
        return self

    @computed_once
    def fit(self) -> Fit:
        """The maximum-likelihood fit."""
        return Fit(record_fits(self.model, self._sample, single=True)[0])

    @property
    def names(self) -> tuple[str, ...]:
        """The labels of the k coordinates of a score or an information."""
        return tuple(self._layout.independent)

    def loglik(self, *, kernel: bool = False, **params: ArrayLike) -> Any:
        """The log-likelihood. With `kernel`, factorials and powers of 2 pi are left out.

        Examples
        --------
        >>> lc.Likelihood(lc.Poisson(), [2, 3]).loglik(mu=[1, np.e], kernel=True).round(4)
        array([-2.    , -0.4366])
        """
        values = self._evaluate(Quantity.LOGLIK_ONLY, self._points(params))[..., 0]
        return (values - self._log_constant if kernel else values)[()]

    def likelihood(self, *, kernel: bool = False, **params: ArrayLike) -> Any:
        """The likelihood. It underflows for large samples, where `relative` does not.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Binomial(trials=2), [1]).likelihood(p=0.5)), 12)
        0.5
        """
        return np.exp(self.loglik(kernel=kernel, **params))

    def log_relative(self, **params: Any) -> Any:
        """The log-likelihood minus its maximum.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Normal(sigma=1), [0, 0]).log_relative(mu=1)), 12)
        -1.0
        """
        self.fit._require_estimates("maximum to compare with")
        points = self._points(params)
        return self._relative(self._evaluate(Quantity.LOGLIK_ONLY, points)[..., 0], points)[()]

    def relative(self, **params: ArrayLike) -> Any:
        """The likelihood over its maximum.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Binomial(trials=2), [2]).relative(p=0.5)), 12)
        0.25
        """
        return np.exp(self.log_relative(**params))

    def quadratic(self, *, about: Mapping[str, ArrayLike] | None = None, **params: ArrayLike) -> Any:
        """The second-order Taylor polynomial of `log_relative`, about the maximum or the point `about`.

        Examples
        --------
        >>> round(float(lc.Likelihood(lc.Binomial(trials=10), [3]).quadratic(p=0.2)), 6)
        -0.238095
        """
        self.fit._require_estimates("maximum to compare with")
        centre = self.fit._records.block(POINT) if about is None else self._points(about)
        value, score, information = self._expansion(centre)
        if about is None:  # these are the exact maximum's, which the estimates only round
            value, score = self.fit.loglik, score * (self.fit.status != "converged")
        steps = (self._points(params) - centre)[..., list(self._layout.independent.values())]
        curved = np.einsum("...i,...ij,...j", steps, information, steps)
        return value - self.fit.loglik + (steps * score).sum(axis=-1) - curved / 2

    def score(self, **params: ArrayLike) -> Doubles:
        """The gradient of the log-likelihood. NaN where the likelihood is 0.

        Examples
        --------
        >>> lc.Likelihood(lc.Binomial(trials=10), [3]).score(p=0.2)
        array([6.25])
        """
        return self._expansion(self._points(params))[1]

    def observed_information(self, **params: ArrayLike) -> Doubles:
        """Minus the Hessian of the log-likelihood.

        Examples
        --------
        >>> lc.Likelihood(lc.Binomial(trials=10), [3]).observed_information(p=0.2)
        array([[85.9375]])
        """
        return self._expansion(self._points(params))[2]

    def expected_information(self, **params: ArrayLike) -> Doubles:
        """Fisher's information in a sample of this size and design.

        Examples
        --------
        >>> lc.Likelihood(lc.Binomial(trials=10), [3]).expected_information(p=0.2)
        array([[62.5]])
        """
        require_information(self._layout, "this")
        return self._matrices(self._evaluate(Quantity.EXPECTED_INFORMATION, self._points(params)))

    def cramer_rao(self, **params: ArrayLike) -> Doubles:
        """The inverse of the expected information: the least covariance of an unbiased estimator.

        Examples
        --------
        >>> lc.Likelihood(lc.Binomial(trials=10), [3]).cramer_rao(p=0.2)
        array([[0.016]])
        """
        bounds, layout, points = (
            invert_information(self.expected_information(**params)),
            self._layout,
            self._points(params),
        )
        for group in layout.groups:  # an empty last share makes every entry infinite
            for index in map(tuple, np.argwhere(points[..., group[-1]] == 0)):
                information = self._evaluate(Quantity.EXPECTED_INFORMATION, points[index])[
                    symmetric_slots(len(layout.given))
                ]
                slots = list(layout.independent.values())
                bounds[index] = layout.covariance_bound(information, points[index])[np.ix_(slots, slots)]
        return bounds

    def profile(self, name: str | Sequence[str], grid: Any) -> Profile:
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
        layout, single = self._layout, isinstance(name, str)
        names, grids = ([name], [grid]) if single else (list(name), list(grid) if np.iterable(grid) else [grid])
        slots = [layout.find(each) for each in names]
        if any(np.ndim(slot) for slot in slots):
            raise ValueError(f"a profile is over one entry at a time, such as {next(iter(layout.estimands))!r}")
        if not single and not (
            len(set(slots)) == len(names) == len(grids) == 2 and all(np.ndim(each) == 1 for each in grids)
        ):
            raise ValueError("a profile of a pair takes two different names, and a vector of values for each")
        values = [
            np.asarray(
                (self.model._parameters.get(label) or domain_of_slot(layout, slot)).check(each, f"the grid of {label}")
            )
            for slot, each, label in zip(slots, grids, names, strict=True)
        ]
        givens = np.tile(layout.given, (*(values[0].shape if single else map(len, values)), 1))
        givens[..., slots] = np.stack(values if single else np.meshgrid(*values, indexing="ij"), axis=-1)
        rows, remarks = self._maximize(givens.reshape(-1, givens.shape[-1]), slots)
        report(remarks, stacklevel=3)
        rows = rows.reshape(*givens.shape[:-1], rows.shape[-1])
        loglik = np.where(rows[..., OUTCOME] == Outcome.IMPOSSIBLE, -np.inf, rows[..., LOGLIK])
        if self.fit.loglik == 0:  # data of probability 1 can still approach it along a ridge
            loglik = np.where(rows[..., OUTCOME] == Outcome.NO_MLE, 0, loglik)
        estimates = block_of(rows, ESTIMATES, len(layout.given))
        params = FrozenDict({each: read_only(estimates[..., layout.slots[each]]) for each in layout.free})
        shown: tuple[Any, Any] = (name, values[0]) if single else (tuple(names), tuple(values))
        return Profile(
            *shown,
            read_only(loglik),
            read_only(self._relative(loglik, block_of(rows, POINT, len(layout.given)))),
            params,
            status_names(rows),
        )

    def sufficient_statistics(self) -> FrozenDict[Any]:
        """What the likelihood depends on, by name. Where no sums are enough, the distinct values and their counts.

        Examples
        --------
        >>> lc.Likelihood(lc.Poisson(), lc.datasets.horse_kicks()).sufficient_statistics()
        {'nobs': 200.0, 'sum': 122.0}
        """
        x, weights, known = self._rows
        found = (
            None if self._open_weight or self._sample.censored else self.model._sufficient_statistics(x, weights, known)
        )
        if found is None:
            rows, inverse = np.unique(np.column_stack([x.reshape(len(x), -1), known.T]), axis=0, return_inverse=True)
            found = {
                "values": rows[:, : x[0].size].reshape(-1, *x.shape[1:]),
                "counts": np.bincount(inverse.ravel(), weights),
            }
            found |= dict(zip(self._sample.known, rows[:, x[0].size :].T, strict=True))
        return FrozenDict({name: value if np.ndim(value) else float(value) for name, value in found.items()})

    @computed_once
    def _rows(self) -> Rows:
        with self._lock:
            x, weights, known = self._surface.rows()
        return Rows(x.reshape(-1, *self._sample.event_shape), weights, known)

    @property
    def _open_weight(self) -> float:
        """The count of an open class, unless that is the last of the support and so is exact."""
        sample = self._sample
        if (
            not sample.open_ended
            or sample.weights is None
            or any(sample.x[-1] == each for each in sample.known.values())
        ):
            return 0
        return float(sample.weights[-1])

    @computed_once
    def _log_constant(self) -> float:
        x, weights, known = self._rows
        exact = np.arange(len(x)) < len(x) - (self._open_weight > 0)
        if self._sample.censored:
            x, exact = x[:, 0], x[:, 0] == x[:, 1]
        return float(weights[exact] @ self.model._log_constants(x[exact], known[:, exact])) if exact.any() else 0.0

    def _points(self, params: Mapping[str, Any]) -> Doubles:
        """The core's flat vectors, on the last axis."""
        layout, columns = self._layout, {}
        for name, value in params.items():
            slots = layout.find(name)
            if name not in layout.free:
                raise ValueError(f"give the whole of {layout.name_of(slots)}, not the entry {name}")
            if self.model._parameters[name] is SIMPLEX and np.shape(value)[-1:] == (slots.shape[-1] - 1,):
                first = as_doubles(value, name)
                rest = 1 - first.sum(axis=-1, keepdims=True)
                value = np.concatenate([first, np.where(abs(rest) < 4e-16, 0, rest)], axis=-1)
            values = np.asarray(self.model._parameters[name].check(value, name))
            if values.shape[values.ndim - np.ndim(slots) :] != np.shape(slots):
                raise ValueError(f"{name} must end in the shape {slots.shape}, but has shape {values.shape}")
            columns[name] = values
        for group in layout.groups:  # of shares with their own names, the last may be left out too
            shares = [name for name in layout.free if np.ndim(layout.slots[name]) == 0 and layout.slots[name] in group]
            if shares and all(name in columns for name in shares[:-1]):
                rest = 1 - np.nansum(np.array(layout.given)[group]) - sum(columns[name] for name in shares[:-1])
                last = UNIT.check(np.where(abs(rest) < 4e-16, 0, rest), f"what the others leave for {shares[-1]}")
                if not np.allclose(columns.setdefault(shares[-1], np.asarray(last)), last, rtol=0, atol=1e-9):
                    raise ValueError(f"{', '.join(shares)} must sum to 1")
        if absent := [name for name in layout.free if name not in columns]:
            raise ValueError(f"give a value for {' and '.join(absent)} too, or use profile to maximise over it")
        shapes = [values.shape[: values.ndim - np.ndim(layout.slots[name])] for name, values in columns.items()]
        points = np.tile(layout.given, (*np.broadcast_shapes(*shapes), 1))
        for name, values in columns.items():
            points[..., layout.slots[name]] = values
        return points

    def _evaluate(self, quantity: Quantity, points: Doubles) -> Doubles:
        with self._lock:
            values = self._surface.evaluate(quantity, np.ascontiguousarray(points.reshape(-1, points.shape[-1])))
        return values.reshape(*points.shape[:-1], values.shape[-1])

    def _relative(self, loglik: Doubles, points: Doubles) -> Doubles:
        rises = np.array(loglik - self.fit.loglik).ravel()
        with self._lock:
            self._surface.refine(rises, np.ascontiguousarray(points).ravel(), self.fit._records.rows)
        return rises.reshape(np.shape(loglik))

    def _matrices(self, triangles: Doubles) -> Doubles:
        matrices = triangles[..., symmetric_slots(len(self._layout.given))]
        return self._layout.constrain(self._layout.constrain(matrices, -1), -2)

    def _expansion(self, points: Doubles) -> tuple[Any, Doubles, Doubles]:
        """The log-likelihood, the score and the observed information."""
        terms, size = self._evaluate(Quantity.DERIVATIVES, points), points.shape[-1]
        return (
            terms[..., 0],
            self._layout.constrain(terms[..., 1 : 1 + size], -1),
            0 - self._matrices(terms[..., 1 + size :]),
        )

    def _maximize(self, givens: Doubles, slots: list[int]) -> tuple[Doubles, int]:
        """Restricted fits, and the core's remarks on them. Shares that already exceed 1 are impossible."""
        layout, record = self._layout, self.fit._records.rows
        rows = np.full((len(givens), len(record) - len(layout.given) ** 2), np.nan)
        rows[:, OUTCOME] = Outcome.IMPOSSIBLE
        feasible = np.ones(len(givens), dtype=bool)
        for group in layout.groups:
            totals = np.nansum(givens[:, group], axis=1)
            feasible &= (totals <= 1 + 4e-16) & ((totals >= 1 - 4e-16) | np.isnan(givens[:, group]).any(axis=1))
        paths = [np.flatnonzero(feasible)]
        if layout.family.multimodal:  # each path leads away from the maximum, so that it is not lost
            self.fit._require_estimates("maximum to follow")
            offsets = givens[:, slots] - self.fit._records.block(POINT)[slots]
            outwards = paths[0][np.argsort(abs(offsets[paths[0], -1]))]
            keys = np.column_stack([offsets[outwards, :-1], offsets[outwards, -1] > 0])
            paths = [outwards[(keys == key).all(axis=1)] for key in np.unique(keys, axis=0)]
        remarks = 0
        for path in paths:
            with self._lock:
                rows[path], remark = self._surface.maximize(givens[path], record)
            remarks |= remark
        return rows, remarks

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name in ("model", "_sample", "fit")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        sample = self._sample
        layout = sample.layout(self.model)
        surface = Surface(layout.family, sample.omit_missing, sample.native())
        if surface.outcome != Outcome.CONVERGED:
            raise ValueError(messages.describe_fault(surface.outcome, sample, surface.fault_row))
        self.__dict__.update(_layout=layout, _surface=surface, _lock=threading.Lock())

    def __repr__(self) -> str:
        return f"Likelihood of {self.model!r}, given {display.count(self.fit.nobs)} observations"
