"""Chooses the sample sizes to simulate, and how many replicates each deserves.

For a regular test, the probit of the power is near ``slope * sqrt(n) - critical``. That says where to look. The
answer rests on its own simulation, so it holds where the power is saw-toothed too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf(0.975)
_FIRST_SIZE = 32
_MOST_GROWTH = 6  # of the size, in one step
_LEAST_REPS = 100
_DECISIVE = 3.5  # standard errors, by which a few replicates settle that a size falls short
_CURVE_ERROR = 0.3  # of a step along the curve, relative to its length in log n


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

    def run(self, power_at: Callable[[int, int], float]) -> Answer:
        """`power_at` takes a size and a number of replicates."""
        self._approach(power_at)
        short, enough = self.least - self.step, self.most + self.step  # the answer is above one, and at most the other
        n = self._allowed(self._crossing()[0], short, enough)
        while True:
            if self._suffices(n, power_at):
                enough = n
            else:
                short = n
            crossing, error = self._crossing()
            # Sizes that the replicates cannot tell from the crossing are not worth telling apart.
            is_resolved = enough <= self.most and enough - self.step < crossing * math.exp(_Z * error)
            if enough - short == self.step or (is_resolved and enough * error > self.step / 4):
                break
            n = self._allowed(crossing * math.exp(error / 2), short, enough)
        if enough > self.most:
            return Answer(math.nan, math.nan, math.nan, self._probes[short].power, self._probes[short].mcse)
        return self._answer(enough)

    def _approach(self, power_at: Callable[[int, int], float]) -> None:
        """With few replicates at first, and more as the steps shorten."""
        n = self._rounded(_FIRST_SIZE)
        for share, near in ((100, 2.0), (16, 1.15), (4, math.inf)):
            reps = min(max(self.reps // share, _LEAST_REPS), self.reps)
            while n not in self._probes or self._probes[n].reps < reps:
                self._probes[n] = _Probe(power_at(n, reps), reps)
                last, n = n, self._rounded(min(max(self._crossing()[0], n / _MOST_GROWTH), n * _MOST_GROWTH))
                if last == self.most and self._falls_short(last):
                    return
                if 1 / near <= n / last <= near:
                    break

    def _suffices(self, n: int, power_at: Callable[[int, int], float]) -> bool:
        if n in self._probes and self._falls_short(n):
            return False
        if n not in self._probes or self._probes[n].reps < self.reps:
            self._probes[n] = _Probe(power_at(n, self.reps), self.reps)
        return self._probes[n].power >= self.target

    def _falls_short(self, n: int) -> bool:
        power, reps = self._probes[n]
        return power < self.target - _DECISIVE * math.sqrt(self.target * (1 - self.target) / reps)

    def _crossing(self) -> tuple[float, float]:
        """Where the smooth curve has the target's power, and the standard error of the logarithm of that."""
        weights = total = 0.0
        for n, probe in self._probes.items():
            z, error = probe.probit()
            step = self._log_step(z)
            weight = 1 / ((2 * error / max(z + self.critical, error)) ** 2 + (_CURVE_ERROR * step) ** 2)
            weights, total = weights + weight, total + weight * (math.log(n) + step)
        # A size that plainly falls short, and has none above it, outweighs what smaller ones suggest.
        largest = max(self._probes)
        least = largest * math.exp(self._log_step(self._probes[largest].probit()[0]) / 2)
        return max(math.exp(total / weights), least if self._falls_short(largest) else 0), weights**-0.5

    def _log_step(self, z: float) -> float:
        """In log n, from a power with this probit to the target."""
        wanted = _NORMAL.inv_cdf(self.target) + self.critical
        return 2 * math.log(wanted / max(z + self.critical, wanted / _MOST_GROWTH))

    def _rounded(self, size: float) -> int:
        return min(max(math.ceil(size / self.step) * self.step, self.least), self.most)

    def _allowed(self, size: float, short: int, enough: int) -> int:
        """Strictly between those two. Where the curve points outside them it has failed, so the gap is halved."""
        n = self._rounded(size)
        if self.least <= short and enough <= self.most and not short <= n <= enough:
            n = self._rounded(math.sqrt(short * enough))
        return min(max(n, short + self.step), enough - self.step)

    def _answer(self, n: int) -> Answer:
        probe = self._probes[n]
        z, error = probe.probit()
        low, high = (self._rounded(n * math.exp(self._log_step(z + sign * _Z * error))) for sign in (1, -1))
        below = self._probes.get(n - self.step)
        if below and below.power + _Z * below.mcse < self.target:
            low = n
        return Answer(n, min(low, n), max(high, n), probe.power, probe.mcse)
