"""The analysis that calls a user's own estimator."""

import inspect
from collections.abc import Mapping

import numpy as np

from likecore._base.status import STATUSES, Status
from likecore._base.types import Doubles, Numbers, UserFunction
from likecore._data.censored import Censored
from likecore._data.inputs import as_doubles, column_names, frame_columns
from likecore._engine.sources import observations
from likecore._inference.intervals import critical_value, wald_end
from likecore._studies.options import Options, require_estimand_name
from likecore._studies.results import Chunk, Results
from likecore._studies.scenarios import Scenario

_OWN = "own"  # the method of the intervals and tests that the estimator brings


class UserEstimator:
    """Calls ``function(x)``, with those of `rng` and the grid's values that it names."""

    def __init__(self, name: str, function: UserFunction, scenario: Scenario, options: Options) -> None:
        self.name, self.function, self.source = name, function, scenario.source
        try:
            wanted = list(inspect.signature(function).parameters)[1:]
        except ValueError:  # some compiled functions have no signature
            wanted = []
        self.values = {key: value for key, value in scenario.values.items() if key in wanted}
        self.takes_rng = "rng" in wanted
        self.critical = critical_value(options.level) if "wald" in options.intervals else None
        self.null = options.null if "wald" in options.tests else {}

    def run(self, chunk: Chunk) -> Results:
        rng, parts = chunk.new_rng(), []
        for x in observations(chunk.samples, rng):
            chunk.stop.check()
            parts.append(self._call(self.source.typed(x), rng))
        if any(part.keys() != parts[0].keys() for part in parts):
            raise ValueError(f"the estimator {self.name!r} must return the same names every time")
        columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        found = Results(np.zeros(chunk.size, dtype=np.intp))
        for key in columns:
            self._place(found, key, columns)
        for name, values in found.estimates.items():
            found.statuses[np.isnan(values)] = STATUSES.index(Status.NOT_CONVERGED)
            if name in found.errors and self.critical is not None:
                low, high = (wald_end(values, found.errors[name], sign * self.critical) for sign in (-1, 1))
                found.intervals[name, "wald"] = low, high
            if name in found.errors and name in self.null:
                found.add_wald_test(name, self.null[name])
        return found

    def _call(self, x: Numbers | Censored, rng: np.random.Generator) -> dict[str, Doubles]:
        result = self.function(x, **self.values, **({"rng": rng} if self.takes_rng else {}))
        has_names = isinstance(result, Mapping) or frame_columns(result) is not None
        if not has_names or not len(result):
            raise ValueError(
                f"the estimator {self.name!r} must return a dict or data frame such as {{'mu': x.mean(axis=1)}}, "
                f"not {'an empty one' if isinstance(result, Mapping) else f'a {type(result).__name__}'}"
            )
        columns = {}
        for key in column_names(result):
            require_estimand_name(key)
            columns[key] = as_doubles(result[key], f"{key!r} from the estimator {self.name!r}")
            if columns[key].shape != (len(x),):
                raise ValueError(
                    f"the estimator {self.name!r} must return one {key!r} for each of the {len(x)} rows of its data, "
                    f"not shape {columns[key].shape}"
                )
        return columns

    def _place(self, found: Results, key: str, columns: dict[str, Doubles]) -> None:
        name, _, suffix = key.rpartition("_")
        if not name or suffix not in ("se", "low", "high", "pvalue"):
            found.estimates[key] = columns[key]
            return
        partner = {"se": name, "low": f"{name}_high", "high": f"{name}_low", "pvalue": key}[suffix]
        if partner not in columns:
            raise ValueError(f"the estimator {self.name!r} returns {key!r} without {partner!r}")
        if suffix == "se":
            found.errors[name] = columns[key]
        elif suffix == "pvalue":
            found.pvalues[name, _OWN] = columns[key]
        else:
            found.intervals[name, _OWN] = columns[f"{name}_low"], columns[f"{name}_high"]
