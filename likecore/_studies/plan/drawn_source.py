"""Draws samples whose design is drawn too."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from likecore._base.checks import require_all
from likecore._base.frozen import read_only
from likecore._base.parallel import Stop
from likecore._base.types import Array, Data, Doubles, Numbers, UserFunction
from likecore._data.censored import Censored
from likecore._data.formulas.stacks import stacked_design
from likecore._data.frames import group_codes
from likecore._engine.drawing.sources import Source, censored_ends, key_from, require_uncensored, stream
from likecore._engine.drawing.stacks import Stack, count_rows, frame_of, read_generated
from likecore._models.covariates.parts import CLUSTER, EXPOSURE, offset_label, read_exposure, read_offset
from likecore._models.covariates.random_intercept import random_intercept_of, with_effects
from likecore._models.covariates.regression import columns_of, rows_of, varying_parts, with_columns
from likecore._models.covariates.walls import require_within_walls
from likecore._models.distribution import as_variates
from likecore._models.model import Model
from likecore._models.univariate import Univariate
from likecore._studies.plan.covariates import Covariates, Streams, draw_stack

if TYPE_CHECKING:
    import pandas as pd


def with_drawn_columns(model: Model, constants: Mapping[str, str], stack: Stack) -> Model:
    """From a model that has the columns of any one sample. `constants` are those that name a drawn column."""
    variables, columns = stack.columns or {}, dict(columns_of(model))
    for name, part in varying_parts(model).items():
        if part.terms and part.terms.fitted:
            labels, key = part.design_labels(name), (part.terms.formula, part.terms.names)
            if key not in stack.designs:
                first = [columns[label] for label in labels]
                stack.designs[key] = stacked_design(part.terms.fitted, variables, len(stack.y), first)
            columns |= zip(labels, stack.designs[key], strict=True)
        for source, label, read in (
            (part.offset, offset_label(name), read_offset),
            (part.exposure, EXPOSURE, read_exposure),
        ):
            if source and source.column and variables[source.column].ndim > 1:
                columns[label] = read(variables[source.column], None)
    if (intercept := random_intercept_of(model)) and any(
        variables[each].ndim > 1 for each in intercept.grouping.variables
    ):
        columns[CLUSTER] = _cluster_codes({name: variables[name] for name in intercept.grouping.variables})
    own = model.fix(**{name: variables[column] for name, column in constants.items()}) if constants else model
    return with_columns(own, columns)


def _cluster_codes(keys: Mapping[str, Array]) -> Doubles:
    """Each sample's count from 0, in the order of its labels, so that they do not depend on the other samples."""
    count, nobs = shape = np.broadcast_shapes(*(each.shape for each in keys.values()))
    codes, labels = group_codes(list(keys), {name: np.broadcast_to(each, shape).ravel() for name, each in keys.items()})
    require_all(codes >= 0, np.full(len(codes), np.nan), ":".join(keys), "known")
    _, ranks = np.unique(codes + len(labels) * np.arange(count).repeat(nobs), return_inverse=True)
    return np.asarray(ranks.reshape(shape) - ranks.reshape(shape).min(axis=1, keepdims=True), dtype=np.float64)


@dataclass
class DrawnSource(Source):
    covariates: Covariates
    responses: Model | UserFunction  # the truth, or a function of a generator and a number of replicates
    constants: Mapping[str, str]  # of the truth, as for `with_drawn_columns`
    censoring: Doubles | Univariate | str | None  # a string is a drawn column's name
    events: int | None
    chunk_size: int

    def draw(self, rng: np.random.Generator, count: int, stop: Stop) -> Stack:
        streams = streams_of(rng)
        if isinstance(self.responses, Model):
            stack = self._draw_model(self.responses, streams, count, stop)
        else:
            columns = self.covariates.draw(streams, count, self.chunk_size, stop)
            stack = joined(read_generated(self.responses(rng, self.chunk_size), self.chunk_size), columns, count)
            if (nobs := count_rows(stack.y)) != self.covariates.nobs:
                raise ValueError(f"the generator's samples have {nobs} rows, but the design has {self.covariates.nobs}")
        if self.censoring is None and self.events is None:
            return stack
        ends = censored_ends(require_uncensored(stack.y), self._times(stack, streams, stop), self.events)
        return stack._replace(y=Censored(ends[..., 0], ends[..., 1]))

    def typed(self, x: Numbers) -> Numbers:
        return as_variates(rows_of(self.responses), x) if isinstance(self.responses, Model) else x

    def typed_stack(self, stack: Stack) -> Stack:
        y = stack.y if isinstance(stack.y, Censored) else self.typed(stack.y)
        return Stack(y, self.covariates.typed(stack.columns or {}), {})

    def dataset(self, stack: Stack, position: int) -> "pd.DataFrame":
        is_ours = self.censoring is not None or self.events is not None
        return frame_of(self.typed_stack(stack), position, with_ends=not is_ours).assign(**self.covariates.fixed)

    def _draw_model(self, truth: Model, streams: Streams, count: int, stop: Stop) -> Stack:
        size = count if truth.specification.draws_natively else self.chunk_size
        stack = Stack(np.empty((size, 0)), self.covariates.draw(streams, size, self.chunk_size, stop), {})
        truth = with_drawn_columns(truth, self.constants, stack)
        if intercept := random_intercept_of(truth):
            codes = columns_of(truth)[CLUSTER].astype(np.intp)
            most = self.covariates.nobs if codes.ndim > 1 else codes.max() + 1
            effects = streams("effects").normal(0, truth.parameters[intercept.deviation], (size, most))
            truth = with_effects(truth, np.take_along_axis(effects, np.atleast_2d(codes), axis=1))
        require_within_walls(truth)
        y = draw_stack(rows_of(truth), streams("response"), size, self.chunk_size, self.covariates.nobs, stop)
        stack = stack._replace(y=read_only(y))
        return stack if size == count else stack.between(0, count)

    def _times(self, stack: Stack, streams: Streams, stop: Stop) -> Doubles | None:
        if isinstance(self.censoring, str):
            return np.asarray((stack.columns or {})[self.censoring], dtype=np.float64)
        if isinstance(self.censoring, Model):
            shape = len(stack.y), self.chunk_size, self.covariates.nobs
            return draw_stack(self.censoring, streams("censoring"), *shape, stop)
        return self.censoring


def joined(generated: Stack, columns: Mapping[str, Array], count: int) -> Stack:
    """The first samples of a generator, with the design's other columns."""
    stack = generated.between(0, count)
    for name in columns.keys() & (own := stack.columns or {}).keys():
        raise ValueError(f"the generator returns the column {name!r}, which the design has too; give it in one place")
    return stack._replace(columns={**columns, **own})


def streams_of(rng: np.random.Generator) -> Streams:
    return partial(_named_stream, cast(np.random.SeedSequence, rng.bit_generator.seed_seq))


def _named_stream(seeds: Data, name: str) -> np.random.Generator:
    """Below the chunk's first child, since its second is the estimators'."""
    return stream(seeds.entropy, *seeds.spawn_key, 0, *key_from(name.encode()))
