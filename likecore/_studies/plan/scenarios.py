"""The scenarios of a sweep."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from likecore._base.checks import require_whole, suggestion
from likecore._base.types import UserFunction
from likecore._data.inputs import MAX_COUNT
from likecore._engine.drawing.group_tables import GroupedSource, grouped_source, may_draw_tables
from likecore._engine.drawing.sources import (
    ROWS_PER_FIT,
    WORK_PER_CHUNK,
    DesignedSource,
    Source,
    UserSource,
    key_from,
    source_of,
)
from likecore._engine.drawing.stacks import count_rows
from likecore._models.composed.mixture import as_fitted
from likecore._models.covariates.random_intercept import random_intercept_of
from likecore._models.covariates.regression import family_of, rows_of
from likecore._models.covariates.walls import require_within_walls
from likecore._models.distribution import arguments_of
from likecore._models.identity import describe, digest
from likecore._models.model import Model, layout_of, values_of
from likecore._studies.plan.design_options import DesignOptions
from likecore._studies.plan.designs import Design, read_design
from likecore._studies.plan.drawn_designs import period_of, pilot_of, read_drawn_design
from likecore._studies.plan.drawn_source import DrawnSource
from likecore._studies.plan.fits import Analysis, design_key
from likecore._studies.plan.grids import GridValues, names_taken
from likecore._studies.plan.options import ModelOrFunction

AnySource: TypeAlias = Source | GroupedSource

_DRAWN_ROWS_PER_CHUNK = WORK_PER_CHUNK // 4  # these two are part of the streams
_SLOWER_WITH_EFFECTS = 16
_MEANINGS = {"n": " (the observations in each sample)", "trials": " (behind each observation: 1 for a binary outcome)"}


@dataclass(frozen=True)
class Scenario:
    """One row of the grid. Where a user's function generates the data, no distribution is known to be true."""

    values: GridValues
    source: AnySource
    generator: Model | None = None
    truth: Model | None = None  # the generator with all its values
    nobs: int = 0
    design: Design | None = None  # repeated to `nobs`, unless it is drawn as tables
    drawn_constants: Mapping[Model | Analysis, Mapping[str, str]] = field(default_factory=dict)
    null_factors: GridValues = field(default_factory=dict)  # they tell it from others that have the same samples

    def adapt(self, analysis: Analysis) -> Model:
        """With the design's covariates."""
        return analysis.model if self.design is None else self.design.model_for(analysis)


@dataclass(frozen=True)
class Generation:
    """Makes scenarios. `factors` are the columns of the grid that options read, and that the generator need not."""

    generator: ModelOrFunction
    factors: Collection[str]
    has_estimators: bool  # of the user's, which may read any column

    def with_design(self, values: GridValues, design: Design | None) -> Scenario:
        """For a design that is the same in each replicate."""
        model = self.generator
        if design is not None:
            return self._grouped(values, design) or self._designed(values, design)
        if not isinstance(model, Model):
            return Scenario(values, UserSource(model, self._arguments(model, values)))
        truth, nobs = rows_of(self._truth(model, values, None)), _size(values, 1)
        if (shape := arguments_of(truth).shape()) not in ((), (nobs,)):
            raise ValueError(f"n is {nobs}, but trials has shape {shape}")
        return Scenario(values, source_of(truth, nobs), model, truth, nobs)

    def with_options(self, values: GridValues, options: DesignOptions, analyses: list[Analysis]) -> Scenario:
        """For a design that varies over the grid, or is drawn. Its streams are chosen by the grid's values alone."""
        options = options.at(values)
        if options.is_drawn or self.returns_columns(values):
            scenario = self._drawn(values, options, analyses)
        else:
            scenario = self.with_design(values, read_design(analyses, options))
        scenario.source.key = key_from(digest(describe(values)).encode())
        return scenario

    def returns_columns(self, values: GridValues) -> bool:
        if isinstance(self.generator, Model):
            return False
        return pilot_of(self._bound(self.generator, values), values.get("n")).columns is not None

    def _arguments(self, function: UserFunction, values: GridValues) -> GridValues:
        for name in values.keys() & (function.keywords if isinstance(function, partial) else ()):
            raise ValueError(f"the grid has {name!r}, which the generator already binds; give it in one place")
        taken = names_taken(function, 2, self.factors) if self.factors else ()
        return {name: value for name, value in values.items() if name not in self.factors or name in taken}

    def _bound(self, function: UserFunction, values: GridValues) -> UserFunction:
        return partial(function, **self._arguments(function, values))

    def _truth(self, model: Model, values: GridValues, design: Design | None) -> Model:
        """Of the generator with its covariates."""
        known = values_of(model)
        needed = [name for name, value in known.items() if value is None]
        for name in values:
            if name in known and name not in needed:
                raise ValueError(f"the grid has {name!r}, which {model!r} already fixes")
            if name not in (*needed, "n", *self.factors):
                raise ValueError(f"the grid has the unknown key {name!r}; {suggestion(name, [*needed, 'n'])}")
        needs_n = not (model.specification.support.counts_trials or (design and design.rows > 1))
        if absent := [name for name in needed + ["n"] * needs_n if name not in values]:
            meanings = (repr(name) + _MEANINGS.get(name, "") for name in absent)
            raise ValueError(f"the grid needs {' and '.join(meanings)}")
        truth = model.fix(**{name: values[name] for name in needed if name != "n"})
        layout_of(truth)  # refuses arrays of distributions
        require_within_walls(truth)
        return as_fitted(model, truth)

    def _grouped(self, values: GridValues, design: Design) -> Scenario | None:
        """None unless it is drawn as tables. Its design is not repeated, so that nothing costs by `n`."""
        model = self.generator
        if not (isinstance(model, Model) and may_be_grouped(model, design)):
            return None
        if any(np.ndim(values.get(name, 0)) for name in model.specification.constant_names):
            return None  # the grid has one for each of the `n` rows, so they do not repeat
        nobs, design = _size(values, design.rows), design.repeated(design.rows)
        truth = self._truth(design.models[model], values, design)
        source = grouped_source(truth, design.rows, nobs // design.rows)
        return None if source is None else Scenario(values, source, design.models[model], truth, nobs, design)

    def _designed(self, values: GridValues, given: Design) -> Scenario:
        model, nobs = self.generator, _size(values, given.rows)
        design, generator, truth = given.repeated(nobs), None, None
        if isinstance(model, Model):
            generator = design.models[model]
            truth = self._truth(generator, values, given)
            responses: Source = source_of(rows_of(truth), nobs)
        else:
            responses = UserSource(model, self._arguments(model, values))
        censoring = design.censoring
        times = source_of(censoring, nobs) if isinstance(censoring, Model) else censoring
        source = DesignedSource(responses, times, design.events, identity=(truth or values, nobs, censoring))
        return Scenario(values, source, generator, truth, nobs, design)

    def _drawn(self, values: GridValues, options: DesignOptions, analyses: list[Analysis]) -> Scenario:
        model, period, pilot = self.generator, period_of(options, analyses), None
        if not isinstance(model, Model):
            pilot = pilot_of(self._bound(model, values), values.get("n"))
        elif "n" not in values and (period == 1 or options.cluster_size):
            raise ValueError(f"the grid needs 'n'{_MEANINGS['n']}")
        nobs = _size({"n": count_rows(pilot.y)} if pilot else values, period)
        design, covariates, constants, times = read_drawn_design(options, analyses, nobs, pilot, self.has_estimators)
        generator, truth, cost = None, None, 1
        if isinstance(model, Model):
            generator = design.models[model]
            truth = self._truth(generator, values, design)
            cost = family_of(model).specification.row_cost * (_SLOWER_WITH_EFFECTS if random_intercept_of(truth) else 1)
        source = DrawnSource(
            covariates,
            truth or self._bound(model, values),  # type: ignore[arg-type]
            constants[design_key(analyses[0])] if truth else {},
            times or design.censoring,
            design.events,
            chunk_size=max(_DRAWN_ROWS_PER_CHUNK // cost // (nobs + ROWS_PER_FIT), 1),
        )
        return replace(Scenario(values, source, generator, truth, nobs, design), drawn_constants=constants)


def may_be_grouped(model: ModelOrFunction, design: Design | None) -> bool:
    """Whether some `n` could have its samples drawn as a table for each group of equal rows."""
    return design is not None and not design.is_censored and isinstance(model, Model) and may_draw_tables(model)


def _size(values: GridValues, rows: int) -> int:
    """Of a sample that repeats so many rows."""
    nobs = require_whole(values.get("n", rows), "n", 1)
    if nobs > MAX_COUNT:
        raise ValueError(f"n must be at most 2**53, not {nobs}")
    if nobs % rows:
        raise ValueError(f"n must be a multiple of the design's {rows:,} rows, not {nobs:,}")
    return nobs
