"""Fits a model to each replicate of a sweep, with its intervals and tests."""

import numpy as np

from likecore._base.checks import require_whole
from likecore._base.parallel import Stop
from likecore._base.types import Doubles, Value
from likecore._data.formulas.stacks import learning_factors
from likecore._engine.drawing.sources import NativeSource
from likecore._engine.fitting import record_fits
from likecore._engine.records import Records, status_codes
from likecore._engine.samples import Samples
from likecore._inference.bootstrap.parameters import bootstrap_test
from likecore._inference.bootstrap.resampling import Resampling
from likecore._inference.derived.corners import at_corners
from likecore._inference.derived.ends import profile_ends
from likecore._inference.derived.monotone import MonotoneMap, find_monotone_map
from likecore._inference.derived.rstar import modified_ends
from likecore._inference.derived.significance import FUNCTION_METHODS, function_test
from likecore._inference.intervals import confint, critical_value
from likecore._inference.robust import robust_records
from likecore._inference.significance.goodness import fit_pvalues
from likecore._inference.significance.parameters import run_test
from likecore._models.covariates.regression import varying_parts
from likecore._models.model import Model, all_free, constants_of, values_of
from likecore._studies.plan.fits import Analysis
from likecore._studies.plan.options import FIT_TESTS, NULL_TESTS, Options
from likecore._studies.plan.scenarios import Scenario
from likecore._studies.replicates.estimands import Estimand
from likecore._studies.replicates.readers import Reader
from likecore._studies.replicates.results import Chunk, Results, joined

_MOST_FUSED_COST = 2  # the row cost of the negative binomial
_RESAMPLES = 999  # of each replicate, by default
_NO_SAMPLES = Samples(np.empty((0, 0)), None, {}, False, "the sample")


class FittedModel:
    """Estimates, intervals and tests. `trial` holds a few of the scenario's samples."""

    def __init__(self, analysis: Analysis, scenario: Scenario, options: Options, trial: Chunk) -> None:
        model = scenario.adapt(analysis)
        known = scenario.values if scenario.truth is None else values_of(scenario.truth)
        absent = {name: known[name] for name, value in constants_of(model).items() if value is None and name in known}
        self.model = model.fix(**absent) if absent else model
        self.reader = Reader(self.model, analysis, scenario, options)
        samples, _ = next(self.reader.batches(trial.samples))
        self.layout = layout = samples.layout(self.model)
        self.intervals, self.level, self.critical = options.intervals, options.level, critical_value(options.level)
        self.null_tests, self.fit_tests = tuple(options.tests_among(NULL_TESTS)), options.tests_among(FIT_TESTS)
        self.is_robust, self.alternative = bool(analysis.robust), options.alternative
        self.n_resamples = require_whole(
            options.tests.get("bootstrap", {}).get("n_resamples", _RESAMPLES), "n_resamples", 1
        )
        self.clusters = None
        if scenario.design and isinstance(analysis.robust, str):
            self.clusters = np.resize(scenario.design.clusters[analysis.robust], scenario.nobs).astype(np.int64)
        if self.is_robust:  # which has no other method
            self.intervals, self.null_tests = (("wald",) if each else () for each in (self.intervals, self.null_tests))
        if clashes := options.estimands.keys() & {*layout.estimands, *layout.slots}:
            raise ValueError(f"the estimand {min(clashes)!r} has the name of a parameter of {model!r}")
        functions = options.estimands if layout.free else {}
        self.estimands = {name: Estimand(name, function, self.model, layout) for name, function in functions.items()}
        estimated = {*layout.free, *layout.estimands, *functions}
        self.null = {name: value for name, value in options.null.items() if name in estimated}
        self.monotone_maps: dict[str, MonotoneMap | None] = {}
        if self.estimands:
            if scenario.drawn_constants:
                _require_one_meaning(self.model)
            self._prepare_estimands(trial)
        # Whether `run_fused` would find the same, and the fit is quick enough for that to matter.
        needs_samples = not {*self.intervals, *self.null_tests, *self.fit_tests} <= {"wald"}
        needs_samples |= self.is_robust or analysis.penalty is not None
        is_quick = self.model.specification.row_cost <= _MOST_FUSED_COST
        self.can_fuse = is_quick and not needs_samples and self.has_family_of(scenario.truth)

    def has_family_of(self, truth: Model | None) -> bool:
        """Whether they differ only in their parameters, and not in their known constants."""
        return truth is not None and all_free(self.model) == all_free(truth)

    def run(self, chunk: Chunk) -> Results:
        stop, parts = chunk.stop, []
        seed = int.from_bytes(chunk.new_rng().bytes(16), "little") if "bootstrap" in self.null_tests else 0
        for samples, chosen in self.reader.batches(chunk.samples):
            records = self._fit(samples, stop)
            parts.append((self._report(records, stop, seed), chosen))
            seed += len(records.rows)
        return joined(parts)

    def run_fused(self, source: NativeSource, rng: np.random.Generator, rows: Doubles, stop: Stop) -> Results | None:
        """Never holds the chunk's samples, which saves a third of the time. `rows` is scratch for the records.

        None if they are needed after all, for an estimand at a limit or a corner of the likelihood.
        """
        source.fit(rng, rows, self.layout.given, stop)
        records = Records(self.model, self.layout, _NO_SAMPLES, rows, stop)
        needs_samples = self.estimands and (records.ran_off.any() or at_corners(records).any())
        return None if needs_samples else self._report(records, stop)

    def _report(self, records: Records, stop: Stop, seed: int = 0) -> Results:
        """`seed` is that of the first replicate's resamples."""
        found = Results(status_codes(records.rows))
        estimates, errors = records.estimates, records.errors
        for name, slot in self.layout.estimands.items():
            found.estimates[name], found.errors[name] = estimates[:, slot].copy(), errors[:, slot].copy()
        for name, estimand in self.estimands.items():
            found.estimates[name], found.errors[name] = estimand.estimate(records, stop)
        for method in self.intervals:
            self._add_intervals(found, records, method, stop)
        for name, value in self.null.items():
            self._add_tests(found, records, name, value, stop, seed)
        for test, options in self.fit_tests.items():
            found.pvalues["gof", test] = fit_pvalues(records, FIT_TESTS[test], stop, **options)
        return found

    def _prepare_estimands(self, trial: Chunk) -> None:
        records = self._fit(next(self.reader.batches(trial.samples))[0], trial.stop)
        for name, estimand in self.estimands.items():
            for point in records.point[records.has_estimates]:
                estimand.require_working(point)
            tests = self.null_tests if name in self.null else ()
            for test in sorted({*tests} - {*FUNCTION_METHODS}):
                raise ValueError(
                    f"the estimand {name!r} has no {test} test: use 'lr', 'rstar' or 'wald', or test a parameter"
                )
            if not {*self.intervals, *tests} <= {"wald"}:
                function = estimand.at_points(trial.stop)
                self.monotone_maps[name] = find_monotone_map(function, self.layout, self.layout.estimands)
                if "score" in self.intervals and self.monotone_maps[name] is None:
                    raise self._not_monotone(name)
                if self.monotone_maps[name] is None:
                    estimand.require_slope(records, trial.stop)

    def _not_monotone(self, name: str) -> ValueError:
        return ValueError(
            "a sweep has score intervals only for estimands that are monotone functions of one scalar parameter, "
            f"and {name!r} is not one for {self.model!r}; use profile or Wald intervals, or a model that has it "
            "as a parameter"
        )

    def _fit(self, samples: Samples, stop: Stop) -> Records:
        records, _ = record_fits(self.model, samples, threads=stop)
        return robust_records(records, self.clusters) if self.is_robust else records

    def _add_intervals(self, found: Results, records: Records, method: str, stop: Stop) -> None:
        if method == "wald":
            found.add_wald_intervals(self.critical)
            return
        for name, interval in confint(records, tuple(self.layout.estimands), self.level, method).items():
            found.intervals[name, method] = interval
        for name, monotone in self.monotone_maps.items():
            function = self.estimands[name].at_points(stop)
            known = monotone and dict(zip((-1, 1), found.intervals[monotone.parameter, method], strict=True))
            if method == "score" and monotone and known:
                images, holds = monotone.interval(function, records, known)
                if not holds.all():
                    raise self._not_monotone(name)  # the probes missed a turn
                low, high = images.T
            elif method == "rstar":
                plain = profile_ends(records, function, self.critical, (-1, 1), monotone)
                low, high = modified_ends(records, function, self.critical, plain).values()
            else:
                low, high = profile_ends(
                    records, function, self.critical, (-1, 1), monotone, parameter_ends=known
                ).values()
            found.intervals[name, method] = low.copy(), high.copy()

    def _add_tests(self, found: Results, records: Records, name: str, value: Value, stop: Stop, seed: int) -> None:
        """A whole vector has one joint test, which each of its entries reports."""
        if name in self.estimands:
            self._add_estimand_tests(found, records, name, value, stop)
            return
        slots = np.ravel(self.layout.find(name))
        for test in self.null_tests:
            if test == "bootstrap":
                resampling = Resampling(self.n_resamples, seed, stop=stop)
                result = bootstrap_test(records, {name: value}, self.alternative, resampling)
            else:
                result = run_test(records, test, {name: value}, alternative=self.alternative)
            pvalues = np.asarray(result.pvalue)
            found.pvalues.update({(label, test): pvalues for label, at in self.layout.estimands.items() if at in slots})

    def _add_estimand_tests(self, found: Results, records: Records, name: str, value: Value, stop: Stop) -> None:
        quantity = self.estimands[name].at_points(stop), found.estimates[name], found.errors[name]
        for test in self.null_tests:
            if test == "wald":
                found.add_wald_test(name, value, self.alternative)
            else:
                result = function_test(records, *quantity, value, test, self.alternative, self.monotone_maps[name])
                found.pvalues[name, test] = np.ascontiguousarray(result.pvalue)


def _require_one_meaning(model: Model) -> None:
    """An estimand applies the formula to rows of its own, which needs what a transform has learnt."""
    for part in varying_parts(model).values():
        for label in learning_factors(part.terms.fitted) if part.terms and part.terms.fitted else ():
            raise ValueError(
                f"{label} learns from each replicate's own rows, so an estimand cannot use the formula; "
                "write it with fixed numbers, as in I(x - 50)"
            )
