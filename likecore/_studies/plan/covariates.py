"""Draws the columns of a design that differs from one replicate to the next."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from _likecore.drivers.draw_stacks import draw_samples
from likecore._base.frozen import read_only
from likecore._base.parallel import Stop
from likecore._base.types import Array, Doubles, UserFunction
from likecore._engine.drawing.stacks import read_columns
from likecore._models.distribution import Distribution, arguments_of, as_variates, draw, require_drawable

if TYPE_CHECKING:
    import pandas as pd

Streams: TypeAlias = Callable[[str], np.random.Generator]  # one for each purpose, so that none disturbs another


@dataclass(frozen=True)
class Covariates:
    nobs: int
    fixed: "Mapping[str, pd.Series]"  # each has `nobs` rows
    distributions: Mapping[str, Distribution]
    function: UserFunction | None  # of a generator and a number of replicates
    cluster_size: int
    per_cluster: frozenset[str]

    def draw(self, streams: Streams, count: int, chunk_size: int, stop: Stop) -> dict[str, Array]:
        """For the first `count` samples of a chunk."""
        columns: dict[str, Array] = {name: read_only(each.to_numpy(copy=True)) for name, each in self.fixed.items()}
        for name, distribution in self.distributions.items():
            size = self.cluster_size if name in self.per_cluster else 1
            drawn = draw_stack(distribution, streams(f"column {name}"), count, chunk_size, self.nobs // size, stop)
            values = as_variates(distribution, drawn) if distribution.specification.has_levels else drawn
            columns[name] = read_only(values.repeat(size, axis=1) if size > 1 else values)
        if self.function is not None:
            result = self.function(streams("design"), chunk_size)
            for name, values in read_columns(result, chunk_size, self.nobs, "the function in data=").items():
                if name in columns:
                    raise ValueError(f"the function in data= returns {name!r}, which the sweep makes itself; rename it")
                size = self.cluster_size if name in self.per_cluster else 1
                columns[name] = read_only(values[:count, ::size].repeat(size, axis=1)) if size > 1 else values[:count]
        return columns

    def typed(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """With counts as integers."""
        drawn = {name: each for name, each in self.distributions.items() if not each.specification.has_levels}
        return {name: as_variates(drawn[name], each) if name in drawn else each for name, each in columns.items()}


def draw_stack(
    distribution: Distribution, rng: np.random.Generator, count: int, chunk_size: int, nobs: int, stop: Stop
) -> Doubles:
    """The first `count` samples of a chunk, which do not depend on `count`."""
    require_drawable(distribution)
    if not distribution.specification.draws_natively:
        return draw(distribution, rng, (chunk_size, nobs))[:count]
    arguments = arguments_of(distribution)
    drawn = draw_samples(arguments.family, arguments.flat((count, nobs)), count, nobs, rng.bit_generator, stop)
    stop.check()
    return drawn.reshape(count, nobs, *arguments.event_shape)
