"""Chooses the sample sizes to simulate, and how many replicates each deserves.

For a regular test, the probit of the power is near ``slope * sqrt(n) - critical``. That says where to look.
A discrete test's power is saw-toothed about that curve, so every smaller size that a tooth could lift is tried too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

from likecore._base.types import Doubles
from likecore._engine.drawing.sources import ROWS_PER_FIT
from likecore._studies.sizes.teeth import are_discrete, tooth_height

_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf(0.975)
_FIRST_SIZE = 32
_MOST_GROWTH = 6  # of the size, in one step
_LEAST_REPS = 100
_DECISIVE = 3.5  # standard errors, by which a few replicates settle that a size falls short
_NEAR = 2.5  # standard errors above the target, within which a power is as good as equal to it
_MOST_SWEEPS = 4.6  # the work, in sweeps at the answer, beyond which a size that suffices is not improved on
_CURVE_ERROR = 0.3  # of a step along the curve, relative to its length in log n
_REPS_FOR_TIES = 200
_MOST_PVALUES = 100_000
_ROUGH = 6  # standard errors, below which a tooth is lost in the noise of the p-values that show it
_MOST_SCANNED = 64  # sizes


class Answer(NamedTuple):
    n: float
    n_low: float
    n_high: float
    power: float
    power_mcse: float

    @property
    def is_reached(self) -> bool:
        return not math.isnan(self.n)


class _Probe(NamedTuple):
    power: float
    reps: int

    @property
    def mcse(self) -> float:
        return math.sqrt(self.power * (1 - self.power) / self.reps)

    def probit(self) -> tuple[float, float]:
        """With its standard error. A half is added to each count, so that both are finite."""
        share = (self.power * self.reps + 0.5) / (self.reps + 1)
        z = _NORMAL.inv_cdf(share)
        return z, math.sqrt(share * (1 - share) / self.reps) / _NORMAL.pdf(z)


@dataclass
class SizeSearch:
    """Over the multiples of `step` from `least` to `most`."""

    target: float
    critical: float
    reps: int
    step: int
    least: int
    most: int
    _probes: dict[int, _Probe] = field(default_factory=dict)
    _work: int = 0  # in rows, with each fit's fixed cost

    def run(self, power_at: Callable[[int, int], float], pvalues_at: Callable[[int, int], Doubles]) -> Answer:
        """Both functions take a size and a number of replicates."""
        self._approach(power_at)
        n = self._close_in(power_at)
        tooth = self._tooth(n, pvalues_at)
        low = self._lowest(n, tooth)
        if tooth > _ROUGH * _Probe(self.target, min(self.reps, _MOST_PVALUES)).probit()[1]:
            n, low = self._scan(low, n, power_at)
        probe = self._probes[n]
        if probe.power < self.target:
            return Answer(math.nan, math.nan, math.nan, probe.power, probe.mcse)
        return Answer(n, low, self._highest(n, tooth), probe.power, probe.mcse)

    def _close_in(self, power_at: Callable[[int, int], float]) -> int:
        """A size that suffices, near where the curve crosses the target; or else the largest."""
        short, enough = self.least - self.step, self.most + self.step  # the answer is above one, and at most the other
        error = math.sqrt(self.target * (1 - self.target) / self.reps)
        aim = min(self.target + _NEAR / 2 * error, (1 + self.target) / 2)
        n, streak = self._rounded(self._crossing(aim)), 0  # of results on one side: below 0 if they fell short
        while True:
            if self._suffices(n, power_at, shares=(4,) if streak < -1 else ()):
                enough, streak = n, max(streak, 0) + 1
            else:
                short, streak = n, min(streak, 0) - 1
            if enough - short == self.step or (n == enough and self._probes[n].power <= self.target + _NEAR * error):
                break
            # While the curve keeps failing to reach the other side, its steps grow.
            step = self._log_step(self._probes[n].probit()[0], aim) * 2 ** (abs(streak) - 1)
            n = self._between(n * math.exp(min(step, math.log(_MOST_GROWTH))), short, enough)
            if enough <= self.most and self._work / self.reps + n + ROWS_PER_FIT > _MOST_SWEEPS * (
                enough + ROWS_PER_FIT
            ):
                break
        return min(enough, self.most)

    def _tooth(self, n: int, pvalues_at: Callable[[int, int], Doubles]) -> float:
        """In probits. 0 if the power is smooth, or hopelessly low."""
        if self._probes[n].power < self.target / 2 or not are_discrete(pvalues_at(n, min(self.reps, _REPS_FOR_TIES))):
            return 0
        return tooth_height(pvalues_at(n, min(self.reps, _MOST_PVALUES)), self.target)

    def _scan(self, low: int, n: int, power_at: Callable[[int, int], float]) -> tuple[int, int]:
        """The first size from `low` that suffices, or else `n`; and the first that is not ruled out."""
        stride = self.step * max(math.ceil((n - low) / self.step / _MOST_SCANNED), 1)
        for size in range(low, n, stride):
            if self._suffices(size, power_at, shares=(32, 8, 3)):
                return size, low
            probe = self._probes[size]
            if size == low and probe.power + _Z * probe.mcse < self.target:
                low += self.step
        return n, low

    def _simulate(self, n: int, reps: int, power_at: Callable[[int, int], float]) -> None:
        self._probes[n] = _Probe(power_at(n, reps), reps)
        self._work += (n + ROWS_PER_FIT) * reps

    def _approach(self, power_at: Callable[[int, int], float]) -> None:
        """With few replicates at first, and more as the steps shorten."""
        n = self._rounded(_FIRST_SIZE)
        for share, near in ((100, 2.0), (16, 1.15), (4, math.inf)):
            reps = min(max(self.reps // share, _LEAST_REPS), self.reps)
            while n not in self._probes or self._probes[n].reps < reps:
                self._simulate(n, reps, power_at)
                last, n = n, self._rounded(min(max(self._crossing(self.target), n / _MOST_GROWTH), n * _MOST_GROWTH))
                if last == self.most and self._falls_short(last):
                    return
                if 1 / near <= n / last <= near:
                    break

    def _suffices(self, n: int, power_at: Callable[[int, int], float], shares: tuple[int, ...]) -> bool:
        """It takes all the replicates to show that it does, but a share of them may show that it does not."""
        for reps in [*(max(self.reps // each, 1) for each in shares), self.reps]:
            if n not in self._probes or (self._probes[n].reps < reps and not self._falls_short(n)):
                self._simulate(n, reps, power_at)
        return self._probes[n].power >= self.target

    def _falls_short(self, n: int) -> bool:
        return self._excess(n) < -_DECISIVE

    def _excess(self, n: int) -> float:
        """Of its power over the target, in standard errors."""
        power, reps = self._probes[n]
        return (power - self.target) / math.sqrt(self.target * (1 - self.target) / reps)

    def _crossing(self, power: float) -> float:
        """Where the smooth curve has this power, by a weighted mean of what each size says."""
        weights = total = 0.0
        for n, probe in self._probes.items():
            z, error = probe.probit()
            step = self._log_step(z, power)
            weight = 1 / ((2 * error / max(z + self.critical, error)) ** 2 + (_CURVE_ERROR * step) ** 2)
            weights, total = weights + weight, total + weight * (math.log(n) + step)
        # A size that plainly falls short, and has none above it, outweighs what smaller ones suggest.
        largest = max(self._probes)
        least = largest * math.exp(self._log_step(self._probes[largest].probit()[0], power) / 2)
        return max(math.exp(total / weights), least if self._falls_short(largest) else 0)

    def _log_step(self, z: float, power: float) -> float:
        """In log n, from a power with the probit `z` to this one."""
        wanted = _NORMAL.inv_cdf(power) + self.critical
        return 2 * math.log(wanted / max(z + self.critical, wanted / _MOST_GROWTH))

    def _rounded(self, size: float) -> int:
        return min(max(math.ceil(size / self.step) * self.step, self.least), self.most)

    def _between(self, size: float, short: int, enough: int) -> int:
        """Strictly between those two. Where the curve points outside them it has failed, so the gap is halved."""
        n = self._rounded(size)
        if self.least <= short and enough <= self.most and not short <= n <= enough:
            n = self._rounded(math.sqrt(short * enough))
        return min(max(n, short + self.step), enough - self.step)

    def _lowest(self, n: int, tooth: float) -> int:
        """The least size that may have the power."""
        below = self._probes.get(n - self.step)
        if not tooth and below and below.power + _Z * below.mcse < self.target:
            return n
        return min(self._along_curve(n, 1, tooth), n)

    def _highest(self, n: int, tooth: float) -> int:
        """A size that surely has it, which may be above `most`. Of the many tried, one may have been lucky."""
        proven = [size for size in self._probes if size >= n and self._excess(size) > _DECISIVE]
        return min([max(self._along_curve(n, -1, tooth), n), *proven])

    def _along_curve(self, n: int, sign: int, tooth: float) -> int:
        """Where the target is, if the curve at this size is as far above (1) or below (-1) its power as it may be."""
        z, error = self._probes[n].probit()
        step = self._log_step(z + sign * (_Z * error + tooth), self.target) * self._flatness(n, tooth)
        return max(math.ceil(n * math.exp(min(step, math.log(self.most))) / self.step) * self.step, self.least)

    def _flatness(self, n: int, tooth: float) -> float:
        """How many times more slowly than the curve the power rose to this size, from one that had clearly less."""
        z, error = self._probes[n].probit()
        for size in sorted((each for each in self._probes if each < n), reverse=True):
            lower, own_error = self._probes[size].probit()
            if z - lower - tooth > _DECISIVE * math.hypot(error, own_error):
                return max(math.log(n / size) / self._log_step(lower, _NORMAL.cdf(min(z, 8))), 1)
        return 1
