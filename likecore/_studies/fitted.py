"""The analysis that fits a model by maximum likelihood."""

from typing import Any

import numpy as np

from likecore._api.fitting import record_fits
from likecore._base.parallel import Stop
from likecore._data.censored import Censored
from likecore._data.inputs import Doubles
from likecore._engine.attaching import add_columns
from likecore._engine.reading import many_samples
from likecore._engine.records import ERRORS, ESTIMATES, LOGLIK, POINT, Records, status_codes
from likecore._engine.samples import Samples
from likecore._engine.sources import NativeSource
from likecore._inference.intervals import confint, critical_value
from likecore._inference.significance.batch_goodness import fit_pvalues
from likecore._inference.significance.parameters import run_test
from likecore._models.covariates.regression import Regression
from likecore._models.domains import REAL
from likecore._models.model import Model
from likecore._studies.estimands import Estimand
from likecore._studies.findings import Chunk, Findings
from likecore._studies.options import FIT_TESTS, NULL_TESTS, Options
from likecore._studies.relabelling import Relabelling
from likecore._studies.scenarios import Scenario
from likecore._studies.targets import same_family

_MOST_FUSED_COST = 2  # the row cost of the negative binomial
_NO_SAMPLES = Samples(np.empty((0, 0)), None, {}, False, "the sample")


class FittedModel:
    """Estimates, intervals and tests. `trial` holds a few of the scenario's samples."""

    def __init__(self, model: Model, scenario: Scenario, options: Options, trial: Chunk) -> None:
        model = scenario.adapt(model)
        known = scenario.values if scenario.truth is None else scenario.truth._values
        absent = {name: known[name] for name in model._constants if model._values[name] is None and name in known}
        self.model = model.fix(**absent) if absent else model
        self.layout = layout = self._read(trial.samples).layout(self.model)
        self.intervals, self.level = options.intervals, options.level
        self.null_tests, self.fit_tests = tuple(options.tests_among(NULL_TESTS)), options.tests_among(FIT_TESTS)
        if clashes := options.estimands.keys() & {*layout.estimands, *layout.slots}:
            raise ValueError(f"the estimand {min(clashes)!r} has the name of a parameter of {model!r}")
        self.estimands = [Estimand(*each, self.model, layout) for each in options.estimands.items() if layout.free]
        self.null = {name: value for name, value in options.null.items() if self._estimates(name)}
        self.relabellings: dict[str, Relabelling] = {}
        if self.estimands:
            self._prepare_estimands(trial)
        # Whether `run_fused` would find the same, and the fit is quick enough for that to matter.
        self.can_fuse = (
            isinstance(scenario.source, NativeSource)
            and self.model._row_cost <= _MOST_FUSED_COST
            and {*self.intervals, *self.null_tests, *self.fit_tests} <= {"wald"}
            and same_family(self.model, scenario.source.truth)
        )

    def run(self, chunk: Chunk) -> Findings:
        return self._report(self._fit(chunk), chunk.stop)

    def run_fused(self, source: NativeSource, rng: np.random.Generator, rows: Doubles, stop: Stop) -> Findings:
        """Never holds the chunk's samples, which saves a third of the time. `rows` is scratch for the records."""
        source.fit(rng, rows, self.layout.given, stop)
        return self._report(Records(self.model, self.layout, _NO_SAMPLES, rows, stop), stop)

    def _report(self, records: Records, stop: Stop) -> Findings:
        found = Findings(status_codes(records.rows))
        for label, slot in self.layout.estimands.items():
            found.estimates[label] = records.block(ESTIMATES)[:, slot].copy()
            found.errors[label] = records.block(ERRORS)[:, slot].copy()
        for estimand in self.estimands:
            found.estimates[estimand.name], found.errors[estimand.name] = _derive(estimand, records, stop)
        for method in self.intervals:
            self._add_intervals(found, records, method, stop)
        for name, value in self.null.items():
            self._add_tests(found, records, name, value)
        for test, options in self.fit_tests.items():
            found.pvalues["gof", test] = fit_pvalues(records, "g" if test == "gof_g" else "pearson", stop, **options)
        return found

    def _estimates(self, name: str) -> bool:
        names = [*self.layout.free, *self.layout.estimands, *(each.name for each in self.estimands)]
        return name in names

    def _prepare_estimands(self, trial: Chunk) -> None:
        records = self._fit(trial)
        inverted = [method for method in self.intervals if method != "wald"]
        for estimand in self.estimands:
            for point in records.block(POINT)[~np.isnan(records.rows[:, LOGLIK])]:
                estimand.require_working(point)
            if inverted:
                self.relabellings[estimand.name] = Relabelling.find(estimand, inverted[0], trial.stop)
            if estimand.name in self.null and self.null_tests != ("wald",):
                raise ValueError(
                    f"the estimand {estimand.name!r} has only a Wald test: give tests=('wald',), or test a parameter"
                )

    def _read(self, samples: Samples) -> Samples:
        """With this model's known constants and covariates."""
        if samples.weights is not None:
            return samples._replace(known=many_samples(self.model, samples.x[None], None, None, "raise").known)
        x = Censored(samples.x[..., 0], samples.x[..., 1]) if samples.censored else samples.x
        read = many_samples(self.model, x, None, None, "raise")
        return add_columns(read, self.model._columns) if isinstance(self.model, Regression) else read

    def _fit(self, chunk: Chunk) -> Records:
        return record_fits(self.model, self._read(chunk.samples), threads=chunk.stop)[0]

    def _add_intervals(self, found: Findings, records: Records, method: str, stop: Stop) -> None:
        if method == "wald":
            for name in found.estimates:
                found.add_wald_interval(name, critical_value(self.level))
        elif self.layout.free:
            ends = confint(records, tuple(self.layout.estimands), self.level, method, "two-sided", False)
            for label, (low, high) in ends.items():
                found.intervals[label, method] = np.ascontiguousarray(low), np.ascontiguousarray(high)
            for name, each in self.relabellings.items():
                found.intervals[name, method] = each.interval(ends[each.label], found.estimates[name], method, stop)

    def _add_tests(self, found: Findings, records: Records, name: str, value: Any) -> None:
        """A whole vector has one joint test, which each of its entries reports."""
        if any(name == each.name for each in self.estimands):
            found.add_wald_test(name, float(REAL.check(value, f"the null value of {name}")))
            return
        slots = np.ravel(self.layout.find(name))
        for test in self.null_tests:
            pvalues = run_test(records, test, {name: value}).pvalue
            found.pvalues.update({(label, test): pvalues for label, at in self.layout.estimands.items() if at in slots})


def _derive(estimand: Estimand, records: Records, stop: Stop) -> tuple[Doubles, Doubles]:
    fitted = ~np.isnan(records.rows[:, LOGLIK])
    usable = records._replace(rows=records.rows[fitted])
    estimates, errors = np.full((2, len(fitted)), np.nan)
    estimates[fitted], errors[fitted] = estimand.delta_method(
        usable.block(POINT), np.isnan(usable.block(ESTIMATES)), usable.block(ERRORS), usable.covariance(), stop
    )
    return estimates, errors
