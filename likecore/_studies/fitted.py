"""The analysis that fits a model by maximum likelihood."""

from functools import partial

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.types import Doubles, Value
from likecore._data.censored import Censored
from likecore._engine.attaching import add_columns
from likecore._engine.fitting import record_fits
from likecore._engine.reading import many_samples
from likecore._engine.records import Records, status_codes
from likecore._engine.samples import Samples
from likecore._engine.sources import NativeSource
from likecore._inference.derived.monotone import MonotoneMap, find_monotone_map
from likecore._inference.derived.targets import Parameter, Target
from likecore._inference.intervals import METHODS, Interval, Request, find_intervals
from likecore._inference.significance.goodness import fit_pvalues
from likecore._inference.significance.parameters import run_test
from likecore._models.covariates.regression import columns_of
from likecore._models.model import Model, all_free, constants_of, values_of
from likecore._studies.estimands import Estimand
from likecore._studies.options import FIT_TESTS, NULL_TESTS, Options
from likecore._studies.results import Chunk, Results
from likecore._studies.scenarios import Scenario

_MOST_FUSED_COST = 2  # the row cost of the negative binomial
_NO_SAMPLES = Samples(np.empty((0, 0)), None, {}, False, "the sample")


class FittedModel:
    """Estimates, intervals and tests. `trial` holds a few of the scenario's samples."""

    def __init__(self, model: Model, scenario: Scenario, options: Options, trial: Chunk) -> None:
        model = scenario.adapt(model)
        known = scenario.values if scenario.truth is None else values_of(scenario.truth)
        absent = {name: known[name] for name, value in constants_of(model).items() if value is None and name in known}
        self.model = model.fix(**absent) if absent else model
        self.layout = layout = self._read(trial.samples).layout(self.model)
        self.intervals, self.request = options.intervals, Request.of(options.level)
        self.null_tests, self.fit_tests = tuple(options.tests_among(NULL_TESTS)), options.tests_among(FIT_TESTS)
        if clashes := options.estimands.keys() & {*layout.estimands, *layout.slots}:
            raise ValueError(f"the estimand {min(clashes)!r} has the name of a parameter of {model!r}")
        functions = options.estimands if layout.free else {}
        self.estimands = {name: Estimand(name, function, self.model, layout) for name, function in functions.items()}
        estimated = {*layout.free, *layout.estimands, *functions}
        self.null = {name: value for name, value in options.null.items() if name in estimated}
        self.monotone_maps: dict[str, MonotoneMap] = {}
        if self.estimands:
            self._prepare_estimands(trial)
        # Whether `run_fused` would find the same, and the fit is quick enough for that to matter.
        needs_samples = not {*self.intervals, *self.null_tests, *self.fit_tests} <= {"wald"}
        is_quick = self.model.specification.row_cost <= _MOST_FUSED_COST
        self.can_fuse = is_quick and not needs_samples and self.has_family_of(scenario.truth)

    def has_family_of(self, truth: Model | None) -> bool:
        """Whether they differ only in their parameters, and not in their known constants."""
        return truth is not None and all_free(self.model) == all_free(truth)

    def run(self, chunk: Chunk) -> Results:
        return self._report(self._fit(chunk), chunk.stop)

    def run_fused(self, source: NativeSource, rng: np.random.Generator, rows: Doubles, stop: Stop) -> Results:
        """Never holds the chunk's samples, which saves a third of the time. `rows` is scratch for the records."""
        source.fit(rng, rows, self.layout.given, stop)
        return self._report(Records(self.model, self.layout, _NO_SAMPLES, rows, stop), stop)

    def _report(self, records: Records, stop: Stop) -> Results:
        targets: dict[str, Target] = {name: Parameter.of(records, slot) for name, slot in self.layout.estimands.items()}
        for name, estimand in self.estimands.items():
            targets[name] = estimand.target(records, self.monotone_maps.get(name), stop)
        found = Results(status_codes(records.rows))
        for name, target in targets.items():
            found.estimates[name], found.errors[name] = target.estimate, target.se
        for method in self.intervals:
            intervals = find_intervals(records, list(targets.values()), method, self.request)
            for name, interval in zip(targets, intervals, strict=True):
                if name in self.monotone_maps and _excludes(interval, found.estimates[name]):
                    raise self._not_monotone(name, method)  # the probes missed a turn
                found.intervals[name, method] = interval
        for name, value in self.null.items():
            self._add_tests(found, records, name, value)
        for test, options in self.fit_tests.items():
            found.pvalues["gof", test] = fit_pvalues(records, FIT_TESTS[test], stop, **options)
        return found

    def _prepare_estimands(self, trial: Chunk) -> None:
        records = self._fit(trial)
        inherited = [method for method in self.intervals if METHODS[method].of_slots]
        for name, estimand in self.estimands.items():
            for point in records.point[records.has_estimates]:
                estimand.require_working(point)
            if inherited:
                if (monotone := find_monotone_map(partial(estimand.at, stop=trial.stop), self.layout)) is None:
                    raise self._not_monotone(name, inherited[0])
                self.monotone_maps[name] = monotone
            if name in self.null and self.null_tests != ("wald",):
                raise ValueError(
                    f"the estimand {name!r} has only a Wald test: give tests=('wald',), or test a parameter"
                )

    def _not_monotone(self, name: str, method: str) -> ValueError:
        return ValueError(
            f"a sweep has {method} intervals only for estimands that are monotone functions of one scalar parameter, "
            f"and {name!r} is not one for {self.model!r}; use intervals=('wald',), or a model that has it "
            "as a parameter"
        )

    def _read(self, samples: Samples) -> Samples:
        """With this model's known constants and covariates."""
        if samples.weights is not None:
            return samples._replace(known=many_samples(self.model, samples.x[None], None, None, "raise").known)
        x = Censored(samples.x[..., 0], samples.x[..., 1]) if samples.censored else samples.x
        read, columns = many_samples(self.model, x, None, None, "raise"), columns_of(self.model)
        return add_columns(read, columns) if columns else read

    def _fit(self, chunk: Chunk) -> Records:
        return record_fits(self.model, self._read(chunk.samples), threads=chunk.stop)[0]

    def _add_tests(self, found: Results, records: Records, name: str, value: Value) -> None:
        """A whole vector has one joint test, which each of its entries reports."""
        if name in self.estimands:
            found.add_wald_test(name, value)
            return
        slots = np.ravel(self.layout.find(name))
        for test in self.null_tests:
            pvalues = np.asarray(run_test(records, test, {name: value}).pvalue)
            found.pvalues.update({(label, test): pvalues for label, at in self.layout.estimands.items() if at in slots})


def _excludes(interval: Interval, estimates: Doubles) -> bool:
    slack = 1e-9 * abs(estimates)
    return bool(((estimates < interval[0] - slack) | (estimates > interval[1] + slack)).any())
