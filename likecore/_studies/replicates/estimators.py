"""Calls a user's estimator on a sweep's replicates."""

from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from likecore._base.parallel import Stop
from likecore._base.status import STATUSES, Status
from likecore._base.types import Data, Doubles, UserFunction
from likecore._data.inputs import as_doubles, column_names, frame_columns
from likecore._engine.drawing.group_tables import GroupedSource, Tables
from likecore._engine.drawing.sources import observations
from likecore._engine.drawing.stacks import RESPONSE, Stack, count_rows
from likecore._engine.samples import Samples
from likecore._inference.intervals import critical_value
from likecore._studies.plan.grids import open_parameters
from likecore._studies.plan.options import Options, require_estimand_name
from likecore._studies.plan.scenarios import Scenario
from likecore._studies.replicates.readers import Drawn, in_pieces
from likecore._studies.replicates.results import Chunk, Raised, Results

_Columns: TypeAlias = dict[str, Doubles]

_FIRST_BATCH = 4
_OWN = "own"  # the method of the intervals and tests that the estimator brings
_MOST_CHARACTERS = 500  # of an error's text


class UserEstimator:
    """Calls ``function(x)``, with those of `rng` and the grid's values that it names.

    Its first chunk is the trial, which shows the names that it returns, and ends the study if all of it fails.
    """

    def __init__(self, name: str, function: UserFunction, scenario: Scenario, options: Options) -> None:
        self.name, self.function, self.source = name, function, scenario.source
        wanted = [each.name for each in open_parameters(function, 1) if each.kind is not each.VAR_KEYWORD]
        self.values = {key: value for key, value in scenario.values.items() if key in wanted}
        self.takes_rng = "rng" in wanted
        self.critical = critical_value(options.level) if "wald" in options.intervals else None
        self.null = options.null if "wald" in options.tests else {}
        self.alternative = options.alternative
        self.names: list[str] = []

    def run(self, chunk: Chunk) -> Results:
        columns, errors = self._columns(chunk)
        found = Results(np.zeros(chunk.size, dtype=np.intp))
        for key in columns:
            self._place(found, key, columns)
        for name, values in found.estimates.items():
            found.statuses[np.isnan(values)] = STATUSES.index(Status.NOT_CONVERGED)
            if name in found.errors and name in self.null:
                found.add_wald_test(name, self.null[name], self.alternative)
        if self.critical is not None:
            found.add_wald_intervals(self.critical)
        if not errors:
            return found
        found.statuses[list(errors)] = STATUSES.index(Status.NOT_CONVERGED)
        return replace(found, raised=Raised(len(errors), *next(iter(errors.items()))))

    def _columns(self, chunk: Chunk) -> tuple[_Columns, dict[int, str]]:
        """What it returns, with NaN where it raises; and those errors, by replicate."""
        parts: dict[range, _Columns] = {}
        errors: dict[int, str] = {}
        first_error, done = None, 0
        for count, outcome in self._outcomes(chunk):
            if not isinstance(outcome, Exception):
                parts[range(done, min(done + count, chunk.size))] = outcome
            else:
                first_error = first_error or outcome
                errors[done] = _text_of(outcome)
            if (done := done + count) >= chunk.size:
                break
        if first_error and not (self.names or parts):
            raise first_error
        self.names = self.names or list(next(iter(parts.values())))
        columns = {key: np.full(chunk.size, np.nan) for key in self.names}
        for places, part in parts.items():
            if part.keys() != columns.keys():
                raise ValueError(f"the estimator {self.name!r} must return the same names every time")
            for key, values in part.items():
                columns[key][places.start : places.stop] = values[: len(places)]
        return columns, errors

    def _outcomes(self, chunk: Chunk) -> Iterator[tuple[int, _Columns | Exception]]:
        rng = chunk.new_rng()
        for batch in _fixed_batches(chunk) if self.takes_rng else _pieces(chunk.samples):
            if isinstance(batch, Stack):
                assert not isinstance(self.source, GroupedSource)
                yield from self._halved(self.source.typed_stack(batch), rng, chunk.stop)
                continue
            for x in observations(batch, rng):
                yield from self._halved(Stack(self.source.typed(x), None, {}), rng, chunk.stop)

    def _halved(self, stack: Stack, rng: np.random.Generator, stop: Stop) -> Iterator[tuple[int, _Columns | Exception]]:
        """Runs of replicates, and what it gives for each. One on which it raises is halved, down to one replicate."""
        stop.check()
        count, failure = len(stack.y), None
        try:
            result = self.function(_argument(stack), **self.values, **({"rng": rng} if self.takes_rng else {}))
        except (CancelledError, MemoryError):  # which say nothing of the sample
            raise
        except Exception as error:
            failure = error
        if failure is None:
            yield count, self._checked(result, count)
        elif count == 1:
            yield count, failure
        else:
            yield from self._halved(stack.between(0, count // 2), rng, stop)
            yield from self._halved(stack.between(count // 2, count), rng, stop)

    def _checked(self, result: Data, count: int) -> _Columns:
        has_names = isinstance(result, Mapping) or frame_columns(result) is not None
        if not has_names or not len(result):
            raise ValueError(
                f"the estimator {self.name!r} must return a dict or data frame such as {{'mu': x.mean(axis=1)}}, "
                f"not {'an empty one' if isinstance(result, Mapping) else f'a {type(result).__name__}'}"
            )
        columns = {}
        for key in column_names(result):
            require_estimand_name(key)
            columns[key] = np.array(as_doubles(result[key], f"{key!r} from the estimator {self.name!r}"))
            if columns[key].shape != (count,):
                raise ValueError(
                    f"the estimator {self.name!r} must return one {key!r} for each of the {count} rows of its data, "
                    f"not shape {columns[key].shape}"
                )
        return columns

    def _place(self, found: Results, key: str, columns: _Columns) -> None:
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


def _argument(stack: Stack) -> Data:
    if stack.columns is None:
        return stack.y
    shape = len(stack.y), count_rows(stack.y)
    return {name: np.broadcast_to(each, shape) for name, each in stack.columns.items()} | {RESPONSE: stack.y}


def _text_of(error: Exception) -> str:
    text = f"{type(error).__name__}: {error}"[:_MOST_CHARACTERS]
    return text.encode(errors="replace").decode()  # a store holds only valid UTF-8


def _pieces(drawn: Drawn) -> Iterator[Samples | Stack]:
    return iter([drawn]) if isinstance(drawn, Stack) else in_pieces(drawn)


def _fixed_batches(chunk: Chunk) -> Iterator[Samples | Stack]:
    """Batches that cover the chunk, with ends that do not depend on its size.

    Which random numbers a row gets depends on the others in its batch, so the last batch is completed. The ends
    double, which keeps the calls few and at most doubles the work.
    """
    ends = [0, _FIRST_BATCH]
    while ends[-1] < chunk.size:
        ends.append(2 * ends[-1])
    samples = chunk.draw(ends[-1])
    for first, last in pairwise(ends):
        if isinstance(samples, Tables | Stack):
            yield from _pieces(samples.between(first, last))
        elif samples.weights is None:
            yield samples._replace(x=samples.x[first:last])
        else:
            yield samples._replace(weights=samples.weights[first:last])
