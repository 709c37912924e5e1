"""What a sweep does to each replicate: fits a model, calls a user's estimator, or tests a table."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from likecore._base.checks import require_whole, show
from likecore._base.parallel import Stop
from likecore._base.status import STATUSES, Status
from likecore._base.types import Array, Doubles, Indices, Numbers, Shape, UserFunction, Value
from likecore._data.censored import Censored
from likecore._data.inputs import as_doubles, column_names, frame_columns
from likecore._engine.fitting import record_fits
from likecore._engine.group_tables import Tables
from likecore._engine.records import Records, status_codes
from likecore._engine.samples import Samples
from likecore._engine.sources import NativeSource, observations
from likecore._inference.derived.corners import at_corners
from likecore._inference.derived.ends import profile_ends
from likecore._inference.derived.monotone import MonotoneMap, find_monotone_map
from likecore._inference.intervals import Interval, confint, critical_value, wald_ends
from likecore._inference.significance.goodness import fit_pvalues
from likecore._inference.significance.parameters import run_test, wald_pvalues
from likecore._inference.significance.result import chi_squared_tail
from likecore._inference.tables import table_statistics
from likecore._models.domains import REAL
from likecore._models.model import Model, all_free, constants_of, values_of
from likecore._studies.estimands import Estimand
from likecore._studies.options import FIT_TESTS, NULL_TESTS, Options, TestOptions, require_estimand_name
from likecore._studies.readers import Reader, in_pieces
from likecore._studies.scenarios import Scenario

_MOST_FUSED_COST = 2  # the row cost of the negative binomial
_NO_SAMPLES = Samples(np.empty((0, 0)), None, {}, False, "the sample")
_FIRST_BATCH = 4
_OWN = "own"  # the method of the intervals and tests that the estimator brings


class Chunk(NamedTuple):
    """Consecutive replicates of one scenario."""

    samples: Samples | Tables
    size: int
    new_rng: Callable[[], np.random.Generator]  # each starts the same stream, which is not that of the draws
    stop: Stop
    draw: Callable[[int], Samples | Tables]  # so many from the same start, or the whole chunk if that is fewer


@dataclass(frozen=True)
class Results:
    """Contiguous vectors with one value per replicate, by estimand and then method. NaN where there is none."""

    statuses: Indices
    estimates: dict[str, Doubles] = field(default_factory=dict)
    errors: dict[str, Doubles] = field(default_factory=dict)
    intervals: dict[tuple[str, str], Interval] = field(default_factory=dict)
    pvalues: dict[tuple[str, str], Doubles] = field(default_factory=dict)

    @property
    def estimands(self) -> list[str]:
        """The names of the summary's rows."""
        return list(dict.fromkeys([*self.estimates, *(name for name, _ in (*self.intervals, *self.pvalues))]))

    def add_wald_intervals(self, critical: float) -> None:
        for name, estimates in self.estimates.items():
            if name in self.errors:
                ends = wald_ends(estimates, self.errors[name], critical)
                self.intervals[name, "wald"] = ends[-1], ends[1]

    def add_wald_test(self, name: str, null_value: Value) -> None:
        checked = float(REAL.check(null_value, f"the null value of {name}"))
        self.pvalues[name, "wald"] = wald_pvalues(self.estimates[name], self.errors[name], checked)

    def numbers(self) -> dict[str, Doubles]:
        """Under the names of the columns of `Study.replicates`."""
        columns = self.estimates | {f"{name}_se": errors for name, errors in self.errors.items()}
        for (name, method), (low, high) in self.intervals.items():
            columns |= {f"{name}_{method}_low": low, f"{name}_{method}_high": high}
        for (name, test), pvalues in self.pvalues.items():
            columns[f"{test}_pvalue" if test.removesuffix("_g") == name else f"{name}_{test}_pvalue"] = pvalues
        return columns

    def columns(self) -> dict[str, Array]:
        return self.numbers() | {"status": np.array([status.value for status in STATUSES], object)[self.statuses]}


def _joined(parts: list[tuple[Results, Indices | slice]]) -> Results:
    """The chosen replicates of each part, one after another."""
    first = parts[0][0]

    def join(vector_of: Callable[..., Array], *key: object) -> Array:
        vectors = [vector_of(found, *key)[chosen] for found, chosen in parts]
        return vectors[0] if len(vectors) == 1 else np.concatenate(vectors)

    def end(found: Results, key: tuple[str, str], side: int) -> Doubles:
        return found.intervals[key][side]

    return Results(
        join(lambda found: found.statuses),
        {name: join(lambda found, name: found.estimates[name], name) for name in first.estimates},
        {name: join(lambda found, name: found.errors[name], name) for name in first.errors},
        {key: (join(end, key, 0), join(end, key, 1)) for key in first.intervals},
        {key: join(lambda found, key: found.pvalues[key], key) for key in first.pvalues},
    )


class Analysis(Protocol):
    """Something done to every replicate. It must pickle, and find the same things in every chunk."""

    def run(self, chunk: Chunk) -> Results: ...


class FittedModel:
    """Estimates, intervals and tests. `trial` holds a few of the scenario's samples."""

    def __init__(self, model: Model, scenario: Scenario, options: Options, trial: Chunk) -> None:
        model = scenario.adapt(model)
        known = scenario.values if scenario.truth is None else values_of(scenario.truth)
        absent = {name: known[name] for name, value in constants_of(model).items() if value is None and name in known}
        self.model = model.fix(**absent) if absent else model
        self.reader = Reader(self.model, scenario, needs_rows=bool(options.tests_among(FIT_TESTS)))
        samples, _ = next(self.reader.batches(trial.samples))
        self.layout = layout = samples.layout(self.model)
        self.intervals, self.level, self.critical = options.intervals, options.level, critical_value(options.level)
        self.null_tests, self.fit_tests = tuple(options.tests_among(NULL_TESTS)), options.tests_among(FIT_TESTS)
        if clashes := options.estimands.keys() & {*layout.estimands, *layout.slots}:
            raise ValueError(f"the estimand {min(clashes)!r} has the name of a parameter of {model!r}")
        functions = options.estimands if layout.free else {}
        self.estimands = {name: Estimand(name, function, self.model, layout) for name, function in functions.items()}
        estimated = {*layout.free, *layout.estimands, *functions}
        self.null = {name: value for name, value in options.null.items() if name in estimated}
        self.monotone_maps: dict[str, MonotoneMap | None] = {}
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
        stop, batches = chunk.stop, self.reader.batches(chunk.samples)
        return _joined([(self._report(self._fit(samples, stop), stop), chosen) for samples, chosen in batches])

    def run_fused(self, source: NativeSource, rng: np.random.Generator, rows: Doubles, stop: Stop) -> Results | None:
        """Never holds the chunk's samples, which saves a third of the time. `rows` is scratch for the records.

        None if they are needed after all, for an estimand at a limit or a corner of the likelihood.
        """
        source.fit(rng, rows, self.layout.given, stop)
        records = Records(self.model, self.layout, _NO_SAMPLES, rows, stop)
        needs_samples = self.estimands and (records.ran_off.any() or at_corners(records).any())
        return None if needs_samples else self._report(records, stop)

    def _report(self, records: Records, stop: Stop) -> Results:
        found = Results(status_codes(records.rows))
        estimates, errors = records.estimates, records.errors
        for name, slot in self.layout.estimands.items():
            found.estimates[name], found.errors[name] = estimates[:, slot].copy(), errors[:, slot].copy()
        for name, estimand in self.estimands.items():
            found.estimates[name], found.errors[name] = estimand.estimate(records, stop)
        for method in self.intervals:
            self._add_intervals(found, records, method, stop)
        for name, value in self.null.items():
            self._add_tests(found, records, name, value)
        for test, options in self.fit_tests.items():
            found.pvalues["gof", test] = fit_pvalues(records, FIT_TESTS[test], stop, **options)
        return found

    def _prepare_estimands(self, trial: Chunk) -> None:
        records = self._fit(next(self.reader.batches(trial.samples))[0], trial.stop)
        for name, estimand in self.estimands.items():
            for point in records.point[records.has_estimates]:
                estimand.require_working(point)
            if not {*self.intervals} <= {"wald"}:
                function = estimand.at_points(trial.stop)
                self.monotone_maps[name] = find_monotone_map(function, self.layout, self.layout.estimands)
                if "score" in self.intervals and self.monotone_maps[name] is None:
                    raise self._not_monotone(name)
                if self.monotone_maps[name] is None:
                    estimand.require_slope(records, trial.stop)
            if name in self.null and self.null_tests != ("wald",):
                raise ValueError(
                    f"the estimand {name!r} has only a Wald test: give tests=('wald',), or test a parameter"
                )

    def _not_monotone(self, name: str) -> ValueError:
        return ValueError(
            "a sweep has score intervals only for estimands that are monotone functions of one scalar parameter, "
            f"and {name!r} is not one for {self.model!r}; use profile or Wald intervals, or a model that has it "
            "as a parameter"
        )

    def _fit(self, samples: Samples, stop: Stop) -> Records:
        return record_fits(self.model, samples, threads=stop)[0]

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
            else:
                low, high = profile_ends(
                    records, function, self.critical, (-1, 1), monotone, parameter_ends=known
                ).values()
            found.intervals[name, method] = low.copy(), high.copy()

    def _add_tests(self, found: Results, records: Records, name: str, value: Value) -> None:
        """A whole vector has one joint test, which each of its entries reports."""
        if name in self.estimands:
            found.add_wald_test(name, value)
            return
        slots = np.ravel(self.layout.find(name))
        for test in self.null_tests:
            pvalues = np.asarray(run_test(records, test, {name: value}).pvalue)
            found.pvalues.update({(label, test): pvalues for label, at in self.layout.estimands.items() if at in slots})


class UserEstimator:
    """Calls ``function(x)``, with those of `rng` and the grid's values that it names."""

    def __init__(self, name: str, function: UserFunction, scenario: Scenario, options: Options) -> None:
        self.name, self.function, self.source = name, function, scenario.source
        try:
            wanted = list(inspect.signature(function).parameters)[1:]
        except ValueError:  # some compiled functions have no signature
            wanted = []
        bound = function.keywords if isinstance(function, partial) else {}
        wanted = [key for key in wanted if key not in bound]
        self.values = {key: value for key, value in scenario.values.items() if key in wanted}
        self.takes_rng = "rng" in wanted
        self.critical = critical_value(options.level) if "wald" in options.intervals else None
        self.null = options.null if "wald" in options.tests else {}

    def run(self, chunk: Chunk) -> Results:
        rng, parts = chunk.new_rng(), []
        for batch in _fixed_batches(chunk) if self.takes_rng else in_pieces(chunk.samples):
            for x in observations(batch, rng):
                chunk.stop.check()
                parts.append(self._call(self.source.typed(x), rng))
        if any(part.keys() != parts[0].keys() for part in parts):
            raise ValueError(f"the estimator {self.name!r} must return the same names every time")
        columns = {key: np.concatenate([part[key] for part in parts])[: chunk.size] for key in parts[0]}
        found = Results(np.zeros(chunk.size, dtype=np.intp))
        for key in columns:
            self._place(found, key, columns)
        for name, values in found.estimates.items():
            found.statuses[np.isnan(values)] = STATUSES.index(Status.NOT_CONVERGED)
            if name in found.errors and name in self.null:
                found.add_wald_test(name, self.null[name])
        if self.critical is not None:
            found.add_wald_intervals(self.critical)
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


def _fixed_batches(chunk: Chunk) -> Iterator[Samples]:
    """Batches that cover the chunk, with ends that do not depend on its size.

    Which random numbers a row gets depends on the others in its batch, so the last batch is completed. The ends
    double, which keeps the calls few and at most doubles the work.
    """
    ends = [0, _FIRST_BATCH]
    while ends[-1] < chunk.size:
        ends.append(2 * ends[-1])
    samples = chunk.draw(ends[-1])
    for first, last in pairwise(ends):
        if isinstance(samples, Tables):
            yield from samples.between(first, last).rows()
        elif samples.weights is None:
            yield samples._replace(x=samples.x[first:last])
        else:
            yield samples._replace(weights=samples.weights[first:last])


@dataclass(frozen=True)
class TableTests:
    tests: dict[str, TestOptions]

    def run(self, chunk: Chunk) -> Results:
        found = Results(np.zeros(chunk.size, dtype=np.intp))
        for test, options in self.tests.items():
            parts = [_table_pvalues(each.x, test, **options) for each in in_pieces(chunk.samples)]
            found.pvalues[test.removesuffix("_g"), test] = np.concatenate(parts)
        return found


def _table_pvalues(x: Numbers, test: str, shape: Shape | None = None, correction: bool = False) -> Doubles:
    """The table is the sum of a sample's observations in the given shape, or else the sample's last two axes."""
    if shape is None:
        if x.ndim < 3 or min(x.shape[-2:]) < 2:
            raise ValueError(
                f"the test {test!r} needs two-way tables; to fold a multinomial's cells into one, "
                f"give tests={{{test!r}: {{'shape': (rows, columns)}}}}"
            )
        shape = x.shape[-2:]
    if np.shape(shape) != (2,):
        raise ValueError(f"a table's shape must be (rows, columns), not {show(shape)}")
    rows, columns = (require_whole(length, "each of a table's shape", 2) for length in shape)
    if x.ndim < 2 or (x.shape[-1] != rows * columns and x.shape[-2:] != (rows, columns)):
        raise ValueError(f"{x.shape[-1]} cells do not make a table of shape {(rows, columns)}")
    if not isinstance(correction, bool) or (correction and (rows, columns) != (2, 2)):
        raise ValueError(f"correction must be False, or True for a 2 by 2 table, not {show(correction)}")
    counts = x.reshape(len(x), -1, rows, columns).sum(axis=1)
    statistic = "g" if test.endswith("_g") else "pearson"
    statistics, df, _ = table_statistics(counts, statistic, correction, "the simulated tables")
    return chi_squared_tail(statistics, df)
