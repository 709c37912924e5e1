"""Works out the roles that a user has not declared, from the density at scattered points on each branch.

The tests compare log-densities at one x, where they can, since users often leave out terms that depend on x alone.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np

from _likecore.drivers import evaluate
from likecore._base.types import Doubles
from likecore._models.custom.branches import on_other_branches
from likecore._models.domains import scatter
from likecore._models.specification import Role, Specification

_POINTS = 12
_FACTOR = 1.15  # twice over, it keeps the scattered values of a probability below 1
_SHIFT = math.log(_FACTOR)
_STEP = 1e-4
_TOLERANCE = 1e-5
_POSITIVES = np.geomspace(0.03, 30, 31)
_REALS = np.concatenate([-_POSITIVES[::-1], _POSITIVES])
_COUNTS = np.arange(30, dtype=np.float64)
_UNTRUNCATED: dict[Role | None, float] = {Role.LOWER_BOUND: -math.inf, Role.UPPER_BOUND: math.inf}

_Move: TypeAlias = Callable[[Doubles], Doubles]
_Verdict: TypeAlias = bool | None  # None where the density is not finite, so that the point tells nothing


_add: _Move = partial(np.add, _SHIFT)
_multiply: _Move = partial(np.multiply, _FACTOR)
_divide: _Move = partial(np.multiply, 1 / _FACTOR)


def find_roles(specification: Specification) -> dict[str, Role]:
    """The parameters that pass the first test that any passes."""
    slots, groups = specification.layout().slots, specification.layout().groups
    if specification.opaque or specification.support.ndim or any(map(np.ndim, slots.values())):
        return {}
    candidates = {name: int(slot) for name, slot in slots.items() if not any(slot in group for group in groups)}
    with np.errstate(all="ignore"):
        density = _Density(specification, list(candidates.values()))
        if specification.constants and not density.uses_every_parameter():
            return {}  # the constants choose a branch that no point has reached
        for role, test in density.tests():
            passed = [name for name, slot in candidates.items() if _holds(test(at, slot) for at in density.points)]
            if passed:
                # The mean of zero-inflated counts is also proportional to a probability.
                unbounded = [name for name in passed if specification.domains[name].high == math.inf]
                return dict.fromkeys(unbounded or passed, role)
    return {}


def inherit_roles(copies: Mapping[str, set[str]], specification: Specification) -> dict[str, Role]:
    """Those of a reparameterization's base, if its leading parameters are `copies` of new ones, or else found anew."""
    base = specification.parts[0]
    inherited = {}
    for name in specification.domains:
        match list({base.roles.get(original) for original, sources in copies.items() if name in sources}):
            case [Role() as role]:
                inherited[name] = role
    leading = base.leading_parameters
    survive = leading and all(name in copies and copies[name] <= inherited.keys() for name in leading)
    return inherited if survive else find_roles(specification)


def _holds(verdicts: Iterable[_Verdict]) -> bool:
    informative = False
    for verdict in verdicts:
        if verdict is False:
            return False
        informative |= bool(verdict)
    return informative


def _agree(one: Doubles, other: Doubles, tolerance: float = _TOLERANCE) -> _Verdict:
    finite = np.isfinite(one) & np.isfinite(other)
    return np.allclose(one[finite], other[finite], tolerance, tolerance) if finite.sum() > 3 else None


def _moved(point: Doubles, slot: int, move: _Move) -> Doubles:
    moved = point.copy()
    moved[slot] = move(point[slot])
    return moved


class _Density:
    """A point holds the parameters, and then the known constants."""

    def __init__(self, specification: Specification, slots: list[int]) -> None:
        self.specification, self.slots = specification, slots
        self.discrete = specification.support.discrete
        self.grid = _COUNTS if self.discrete else _REALS
        # Whole numbers suit most constants, trials included. Fractions suit the rest.
        whole = self._scatter(np.resize(_COUNTS[3:8], _POINTS))
        usual = self._possible(whole) or self._possible(self._scatter(np.linspace(0.3, 0.7, _POINTS)))
        others = on_other_branches(specification, [np.append(point, 1) for point in (usual or whole)[:3]])
        far = [point[-1] for point in others or () if point[-1] > self.grid[-1]]
        self.grid, self.has_far_branch = np.union1d(self.grid, np.ceil(far)), bool(far)
        self.points = [] if others is None else usual + self._possible([point[:-1] for point in others])

    def tests(self) -> Iterator[tuple[Role, Callable[[Doubles, int], _Verdict]]]:
        if not self.discrete:
            yield Role.INTERCEPT, lambda point, slot: self._is_location(point, slot) and self._has_twin(point, slot)
            yield Role.LOCATION, self._is_location
            yield self._role_of_scale(), partial(self._moves_x, _multiply, _multiply, self.grid[self.grid > 0])
            yield Role.RATE, partial(self._moves_x, _divide, _multiply, self.grid[self.grid > 0])
            yield Role.LOG_LOCATION, partial(self._moves_x, _add, _multiply, self.grid[self.grid > 0])
        yield Role.MEAN, partial(self._multiplies_mean, _multiply)
        yield Role.LOG_LOCATION, partial(self._multiplies_mean, _add)
        if self.discrete:
            yield Role.MEAN, self._is_poisson_rate

    def __call__(self, x: Doubles, point: Doubles) -> Doubles:
        """The log-density. It is NaN outside the parameters' ranges."""
        domains = self.specification.domains.values()
        if not all(domain.low < value < domain.high for domain, value in zip(domains, point, strict=False)):
            return np.full(len(x), np.nan)
        return np.asarray(evaluate.log_density(self.specification.layout().family, x, list(point[:, None]), 0)[0])

    def uses_every_parameter(self) -> bool:
        return all(any((abs(self._scores(point, slot)) > 0).any() for point in self.points) for slot in self.slots)

    def _scatter(self, usual: Doubles) -> list[Doubles]:
        domains, groups = self.specification.domains.values(), self.specification.layout().groups
        parameters = scatter(domains, groups, np.random.default_rng(0).uniform(0.35, 0.75, (len(domains), _POINTS)))
        constants = (usual * _UNTRUNCATED.get(each.role, 1) for each in self.specification.constants)
        return list(np.array([*parameters, *constants]).T.copy())

    def _possible(self, points: list[Doubles]) -> list[Doubles]:
        distinct = {point.tobytes(): point for point in points}
        return [point for point in distinct.values() if np.isfinite(self(self.grid, point)).any()]

    def _ratios(self, x: Doubles, point: Doubles, slot: int, move: _Move) -> Doubles:
        """The log-likelihood ratio for moving one parameter."""
        return self(x, _moved(point, slot, move)) - self(x, point)

    def _scores(self, point: Doubles, slot: int) -> Doubles:
        above, below = (self(self.grid, _moved(point, slot, partial(np.add, step))) for step in (_STEP, -_STEP))
        return (above - below) / (2 * _STEP)

    def _moves_x(self, move: _Move, move_x: _Move, x: Doubles, point: Doubles, slot: int) -> _Verdict:
        """Whether to `move` the parameter is to `move_x` the variable."""
        ratios = self._ratios(x, point, slot, move)
        verdict = _agree(ratios, self._ratios(move_x(x), _moved(point, slot, move), slot, move))
        return verdict and bool(ratios[np.isfinite(ratios)].any())  # one with no effect would agree too

    def _has_twin(self, point: Doubles, slot: int) -> bool:
        """Whether another parameter has the same effect, but for a factor, as a slope has in one row."""
        own = self._scores(point, slot)
        factors = (self._scores(point, other) / own for other in self.slots if other != slot)
        return any(_agree(each[1:] / each[:-1], np.ones(len(own) - 1), 100 * _TOLERANCE) for each in factors)

    def _is_location(self, point: Doubles, slot: int) -> _Verdict:
        """It must lie within the density, and not be the threshold at which that begins."""
        verdict = self._moves_x(_add, _add, self.grid, point, slot)
        if not verdict:
            return verdict
        values = np.nan_to_num(self(point[slot] + _REALS, point), nan=-math.inf, neginf=-math.inf)
        middle = len(_POSITIVES)
        return bool(np.isfinite(values[middle - 1 : middle + 1]).all() and max(values[0], values[-1]) < values.max())

    def _role_of_scale(self) -> Role:
        """A formula that is no density below 0 is that of a positive variable, whose scale multiplies its mean."""
        if self.specification.support.domain.low == 0:
            return Role.SCALE
        far_and_near = (self(np.array([-300, -0.3]), point) for point in self.points)
        return Role.SCALE if any(far < near for far, near in far_and_near) else Role.MEAN

    def _multiplies_mean(self, move: _Move, point: Doubles, slot: int) -> _Verdict:
        ratio = self._mean(_moved(point, slot, move)) / self._mean(point)
        return bool(abs(ratio - _FACTOR) < 10 * _TOLERANCE) if np.isfinite(ratio) else None

    def _is_poisson_rate(self, point: Doubles, slot: int) -> _Verdict:
        """Whether a positive count's probability has it to the power x, as in a truncated or a hurdle Poisson."""
        steps = np.diff(self._ratios(_COUNTS[1:], point, slot, _multiply))
        return _agree(steps, np.full(len(steps), _SHIFT))

    def _mean(self, point: Doubles) -> np.float64:
        """NaN if it cannot be found."""
        for slot in self.slots:  # a score has mean 0, so one that is linear in x is 0 at the mean
            scores = self._scores(point, slot)
            x, scores = self.grid[np.isfinite(scores)], scores[np.isfinite(scores)]
            if len(x) > 1 and scores[0] != scores[-1]:
                roots = x - scores * (x[-1] - x[0]) / (scores[-1] - scores[0])
                if np.ptp(roots) < _TOLERANCE / 10 * max(abs(roots[0]), 1):
                    return np.float64(roots[0])
        if self.has_far_branch:  # it has no mass at these points, but may have in a fit
            return np.float64(np.nan)
        nearby = point.copy()
        nearby[self.slots] *= np.linspace(1.02, 1.05, len(self.slots))
        for x, log_widths in _quadratures(self.discrete):
            masses, others = (np.nan_to_num(np.exp(self(x, each) + log_widths), posinf=0) for each in (point, nearby))
            moments = x * masses / masses.sum()
            has_light_tails = abs(moments[[0, -1]]).max() < _TOLERANCE**2
            if abs(others.sum() / masses.sum() - 1) < _TOLERANCE / 100 and has_light_tails:  # a density, up to a factor
                return np.float64(moments.sum())
        return np.float64(np.nan)


def _quadratures(discrete: bool) -> Iterator[tuple[Doubles, Doubles]]:
    """Nodes and log widths, for each range that a formula may be meant for, and each factor that it may omit."""
    if discrete:
        counts = np.arange(500.0)
        yield counts, np.zeros(500)
        yield counts, -np.cumsum(np.log(np.maximum(counts, 1)))  # 1 / x!
        return
    t, step = np.linspace(-30, 30, 801, retstep=True)
    yield np.exp(t), t + np.log(step)
    yield np.sinh(t), np.log(np.cosh(t) * step)
    yield 1 / (1 + np.exp(-t)), np.log(step / (2 + 2 * np.cosh(t)))
    yield np.exp(t), np.full(len(t), np.log(step))  # 1 / x
