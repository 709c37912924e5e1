"""What was drawn, as the samples of one fitted model."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from likecore._base.types import Doubles, Indices, Numbers
from likecore._data.censored import Censored
from likecore._engine.drawing.group_tables import GroupedSource, Tables
from likecore._engine.drawing.sources import bare_samples, samples_at_once
from likecore._engine.drawing.stacks import Stack
from likecore._engine.joining import without_certain_zeros
from likecore._engine.levels import as_drawn_for, is_recoded
from likecore._engine.reading import add_columns, many_samples
from likecore._engine.samples import Samples
from likecore._models.covariates.random_intercept import random_intercept_of
from likecore._models.covariates.regression import columns_of, family_of
from likecore._models.model import Model, constants_of
from likecore._studies.plan.designs import repeated, unexposed
from likecore._studies.plan.drawn_source import with_drawn_columns
from likecore._studies.plan.fits import Analysis, design_key
from likecore._studies.plan.options import FIT_TESTS, Options
from likecore._studies.plan.scenarios import Scenario

Drawn: TypeAlias = Samples | Tables | Stack

_IDLE = "no exposure"  # a label that no known column can have


class Reader:
    """Adds the known constants, covariates and penalty."""

    def __init__(self, model: Model, analysis: Analysis, scenario: Scenario, options: Options) -> None:
        needs_rows = bool(options.tests_among(FIT_TESTS))  # which look beyond the likelihood
        needs_rows |= isinstance(analysis.robust, str) or random_intercept_of(model) is not None
        needs_rows |= "bootstrap" in options.tests  # equal replicates must not share their resamples
        needs_scores = analysis.robust or "rstar" in (*options.intervals, *options.tests)
        self._model, self._truth, self._penalty = model, scenario.truth, analysis.penalty
        self._by_totals = _totals_suffice(model, scenario) and not needs_scores
        self._constants = scenario.drawn_constants.get(design_key(analysis))  # None unless the design is drawn
        self._by_group: dict[str, Doubles] | None = None
        if not isinstance(scenario.source, GroupedSource):
            return
        grouping = scenario.source.grouping
        known = self._read(bare_samples(np.zeros((1, len(grouping.group_of_row))))).known
        if (idle := unexposed(model)) is not None:
            known = known | {_IDLE: idle.astype(np.float64)}
        needs_rows |= is_recoded(model, scenario.truth)
        self._by_group = None if needs_rows else grouping.by_group(known)
        if self._by_group is None:
            samples_at_once(grouping.nobs)  # refuses what is too long to spell out
            self._model = repeated(model, grouping.nobs)

    def batches(self, drawn: Drawn) -> Iterator[tuple[Samples, Indices | slice]]:
        """Samples to fit, and which of them each of the next replicates is."""
        return ((samples._replace(penalty=self._penalty), chosen) for samples, chosen in self._batches(drawn))

    def _batches(self, drawn: Drawn) -> Iterator[tuple[Samples, Indices | slice]]:
        if isinstance(drawn, Stack):
            model = self._model if self._constants is None else with_drawn_columns(self._model, self._constants, drawn)
            y = drawn.y if isinstance(drawn.y, Censored) else as_drawn_for(model, self._truth, bare_samples(drawn.y)).x
            yield _with_known(model, y), slice(None)
            return
        if isinstance(drawn, Samples) or self._by_group is None:
            yield from ((self._read(each), slice(None)) for each in in_pieces(drawn))
            return
        samples, numbers = drawn.distinct(self._by_group, self._by_totals)
        if (idle := samples.known.pop(_IDLE, None)) is not None:
            samples = without_certain_zeros(self._model, samples, idle > 0)
        yield samples, numbers

    def _read(self, samples: Samples) -> Samples:
        model, samples = self._model, as_drawn_for(self._model, self._truth, samples)
        if samples.weights is not None:
            return samples._replace(known=many_samples(model, samples.x[None], None, None, "raise").known)
        return _with_known(model, Censored(samples.x[..., 0], samples.x[..., 1]) if samples.censored else samples.x)


def _with_known(model: Model, x: Numbers | Censored) -> Samples:
    read, columns = many_samples(model, x, None, None, "raise"), columns_of(model)
    if (idle := unexposed(model)) is not None:
        read = without_certain_zeros(model, read, idle)
    return add_columns(read, columns) if columns else read


def in_pieces(drawn: Samples | Tables) -> Iterator[Samples]:
    return drawn.rows() if isinstance(drawn, Tables) else iter([drawn])


def _totals_suffice(model: Model, scenario: Scenario) -> bool:
    """A total could hide a count beyond the model's trials, unless those are the generator's too."""
    specification, truth = family_of(model).specification, scenario.truth
    if truth is None or not specification.total_suffices:
        return False
    own, limits = constants_of(model), family_of(truth).specification.support.upper
    bounds = {name: value for name, value in constants_of(truth).items() if name in limits}
    return all(name in bounds and np.all(bounds[name] <= own[name]) for name in specification.support.upper)
