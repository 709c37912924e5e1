"""Ends a scenario once its Monte Carlo errors are small enough."""

import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from likecore._base.checks import suggestion
from likecore._studies.measures import RATES, measures
from likecore._studies.replicates.totals import UNTIL, Totals

_LEAST_REPS = 100  # with fewer, an error's own estimate is too rough


@dataclass(frozen=True)
class Until:
    """With no `targets`, no scenario stops early."""

    targets: Mapping[str, float]

    @classmethod
    def read(cls, until: Mapping[str, float] | None) -> Self:
        if not isinstance(until, Mapping | None):
            raise TypeError(f"until must be a dict such as {{'bias_mcse': 0.001}}, not {until!r}")
        for name, target in (until or {}).items():
            if isinstance(target, bool) or not isinstance(target, numbers.Real) or not 0 < target < np.inf:
                raise ValueError(f"the target for {name!r} in until must be a number above 0, not {target!r}")
        return cls({name: float(target) for name, target in (until or {}).items()})

    def require_among(self, columns: Collection[str]) -> None:
        errors = [name for name in columns if name.endswith("_mcse")]
        for name in self.targets.keys() - errors:
            raise ValueError(
                f"until has {name!r}, which is no Monte Carlo error of this study; {suggestion(name, errors)}"
            )

    def is_met(self, totals: Totals) -> bool:
        """In every row that has the measure. A rate of 0 or 1 has no error, so it is judged as if one differed."""
        rates = [target for name, target in self.targets.items() if name.startswith(RATES)]
        if not self.targets or totals.reps < max(_LEAST_REPS, 1 / min(rates, default=1)):
            return False
        columns = measures([totals], False)
        errors = {name: np.asarray(columns.get(name, np.nan)) for name in self.targets}
        return all(not np.isnan(each).all() and not (each > self.targets[name]).any() for name, each in errors.items())

    def marked(self, totals: Totals) -> Totals:
        """With a note that no earlier chunk met these targets, in place of any other."""
        if not self.targets and not _marks(totals):
            return totals
        others = {key: each for key, each in totals.sums.items() if key[2] != UNTIL}
        return Totals(totals.reps, others | {("", "", UNTIL, name): (each,) for name, each in self.targets.items()})

    def may_follow(self, totals: Totals) -> bool:
        """Whether a run with these targets is known to come this far, since one with looser targets did."""
        marks = _marks(totals)
        is_stricter = all(self.targets.get(name, np.inf) <= target for name, target in marks.items())
        return not self.targets or (bool(marks) and is_stricter)


NEVER = Until({})


def _marks(totals: Totals) -> dict[str, float]:
    return {key[3]: values[0] for key, values in totals.sums.items() if key[2] == UNTIL}
