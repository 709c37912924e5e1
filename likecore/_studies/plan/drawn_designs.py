"""Settles a design that is drawn: a pilot shows its columns, from which each model learns its coefficients."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from likecore._base.checks import suggestion
from likecore._base.parallel import Stop
from likecore._base.types import Data, Indices, UserFunction
from likecore._data.alignment import require_one_order, row_indexes
from likecore._data.frames import as_series
from likecore._data.inputs import column_names, frame_columns
from likecore._engine.drawing.sources import MOST_VALUES, stream
from likecore._engine.drawing.stacks import RESPONSE, Stack, count_rows, read_generated
from likecore._models.covariates.building import by_parameter
from likecore._models.covariates.parts import EXPOSURE
from likecore._models.model import Model, constants_of
from likecore._studies.plan.covariates import Covariates
from likecore._studies.plan.design_options import DesignOptions, grouping_names
from likecore._studies.plan.designs import Design, one_distribution, read_design
from likecore._studies.plan.drawn_source import joined, streams_of
from likecore._studies.plan.fits import Analysis, design_key

_PILOT_ROWS = 4096  # enough to meet every level that is not rare


class DrawnDesign(NamedTuple):
    design: Design  # with the columns of one sample of the pilot
    covariates: Covariates
    constants: Mapping[Model | Analysis, Mapping[str, str]]  # of each model, those that name a drawn column
    censoring: str | None  # the drawn column that has the times


def pilot_of(generate: UserFunction, nobs: Data) -> Stack:
    """Of a user's generator. It does not depend on the seed, and is no part of the study."""
    reps = _pilot_size(nobs) if isinstance(nobs, int | float) and nobs >= 1 else _pilot_size(100)
    return read_generated(generate(stream(0), reps), reps)


def period_of(options: DesignOptions, analyses: list[Analysis]) -> int:
    """The number of rows after which all that is not drawn repeats."""
    lengths: dict[bool, dict[int, str]] = {False: {}, True: {}}
    for label, values in _fixed_columns(options, analyses):
        if len(values) != 1:
            lengths[label in options.per_cluster][len(values)] = label
    for own in lengths.values():
        if len(own) > 1 or 0 in own:
            raise ValueError("the lengths differ: " + ", ".join(f"{label} has {size}" for size, label in own.items()))
    rows, clusters = (next(iter(lengths[is_shared]), 1) for is_shared in (False, True))
    return math.lcm(rows, clusters * (options.cluster_size or 1))


def read_drawn_design(
    options: DesignOptions, analyses: list[Analysis], nobs: int, pilot: Stack | None, has_estimators: bool
) -> DrawnDesign:
    """The first of the `analyses` is the generator, unless that is the function that drew `pilot`."""
    if nobs > MOST_VALUES:
        raise ValueError(f"n must be at most {MOST_VALUES:,} with a design, not {nobs:,}")
    if pilot is not None and count_rows(pilot.y) != nobs:
        raise ValueError(f"the generator's samples have {count_rows(pilot.y)} rows, but n is {nobs}")
    require_one_order(row_indexes(dict(_fixed_columns(options, analyses))))
    covariates, reps = _covariates(options, analyses, nobs), len(pilot.y) if pilot else _pilot_size(nobs)
    columns = covariates.typed(covariates.draw(streams_of(stream(0)), reps, reps, Stop()))
    columns = dict(joined(pilot, columns, reps).columns or {}) if pilot else columns
    _require_names(options, list(columns))
    repeat = partial(_repeated, positions=np.arange(reps * nobs))
    data = {name: each.ravel() for name, each in columns.items()} | _each(covariates.fixed, repeat)
    given = {name: _each(getattr(options, name), repeat) for name in ("predictors", "offset", "exposure", "censoring")}
    given |= {"exposure": EXPOSURE} if isinstance(options.exposure, Model) else {}
    inherited = {} if pilot else {k: v for k, v in constants_of(analyses[0].model).items() if isinstance(v, str)}
    own = {design_key(each): _for_pilot(each, inherited, repeat) for each in analyses}
    learnt = read_design(
        list(own.values()), replace(options, **given, data=data), has_estimators or options.data is None
    )
    assert learnt is not None
    design = replace(learnt, models={key: learnt.model_for(each) for key, each in own.items()}).first(nobs)
    drawn = columns.keys() - covariates.fixed.keys()
    for name in drawn & design.clusters.keys():
        raise ValueError(f"robust needs clusters that are the same in each replicate, but the column {name!r} is drawn")
    constants = {
        key: {name: str(value) for name, value in constants_of(each.model).items() if _is_among(value, drawn)}
        for key, each in own.items()
    }
    return DrawnDesign(
        design, covariates, constants, options.censoring if _is_among(options.censoring, drawn) else None
    )


def _pilot_size(nobs: float) -> int:
    return max(math.ceil(_PILOT_ROWS / nobs), 2)


def _is_among(value: Data, names: set[str]) -> bool:
    return isinstance(value, str) and value in names


def _has_rows(value: Data) -> bool:
    return not isinstance(value, str | Model) and np.ndim(value) > 0


def _data_of(options: DesignOptions) -> dict[str, Data]:
    data = options.data
    return {} if data is None or callable(data) else {name: data[name] for name in column_names(data)}


def _fixed_columns(options: DesignOptions, analyses: list[Analysis]) -> Iterator[tuple[str, Data]]:
    offsets = options.offset if isinstance(options.offset, Mapping) else {"": options.offset}
    labelled = [*_data_of(options).items(), ("exposure", options.exposure), ("censoring", options.censoring)]
    labelled += [(f"offset {name}".strip(), each) for name, each in offsets.items()]
    for predictors in (options.predictors, *(each.predictors for each in analyses)):
        labelled += [(f"the design of {name}", each) for name, each in by_parameter(predictors).items()]
    labelled += [pair for each in analyses for pair in constants_of(each.model).items()]
    return ((label, values) for label, values in labelled if _has_rows(values))


def _covariates(options: DesignOptions, analyses: list[Analysis], nobs: int) -> Covariates:
    data, size, rows = _data_of(options), options.cluster_size or 1, np.arange(nobs)
    if isinstance(options.exposure, Model):
        if EXPOSURE in data:
            raise ValueError(f"a drawn exposure is the column {EXPOSURE!r}, which data has too; rename that")
        data[EXPOSURE] = options.exposure
    distributions = {
        k: one_distribution(each, f"the column {k!r}") for k, each in data.items() if isinstance(each, Model)
    }
    fixed = {
        name: _repeated(as_series(each, name), rows // size if name in options.per_cluster else rows)
        for name, each in data.items()
        if name not in distributions
    }
    if options.cluster_size is not None:
        name = _cluster_name(options, analyses)
        fixed[name] = as_series(rows // size, name)
    function = options.data if callable(options.data) else None
    return Covariates(nobs, fixed, distributions, function, size, frozenset(options.per_cluster))


def _cluster_name(options: DesignOptions, analyses: list[Analysis]) -> str:
    """Of the column that `cluster_size` makes."""
    formulas = [options.predictors, *(each.predictors for each in analyses)]
    named = {name for each in formulas for name in grouping_names(each)}
    named |= {each.robust for each in analyses if isinstance(each.robust, str)}
    absent = (named or {"cluster"}) - _data_of(options).keys()
    if len(absent) != 1:
        found = f"{' and '.join(map(repr, sorted(absent)))} are both absent" if absent else "data has it already"
        raise ValueError(f"cluster_size makes one column, which names each row's cluster, but {found}")
    return absent.pop()


def _require_names(options: DesignOptions, names: list[str]) -> None:
    if RESPONSE in names:
        raise ValueError(f"the design has a column {RESPONSE!r}, which is the name of the response; rename it")
    for name in options.from_grid.intersection(names) - {EXPOSURE} - _data_of(options).keys():
        raise ValueError(f"{name!r} is a column of both the grid and the design, and an option names it; rename one")
    for name in set(options.per_cluster).difference(names):
        raise ValueError(f"per_cluster has {name!r}, which is no column of the design; {suggestion(name, names)}")


def _for_pilot(analysis: Analysis, inherited: Mapping[str, Data], repeat: Callable[[Data], Data]) -> Analysis:
    """A constant that it leaves out is the generator's."""
    constants = {
        k: inherited.get(k) if each is None else repeat(each) for k, each in constants_of(analysis.model).items()
    }
    return replace(analysis, model=analysis.model.fix(**constants), predictors=_each(analysis.predictors, repeat))


def _each(option: Data, change: Callable[[Data], Data]) -> Data:
    return {name: change(each) for name, each in option.items()} if isinstance(option, Mapping) else change(option)


def _repeated(values: Data, positions: Indices) -> Data:
    """Its rows follow one another, again and again, and those at the `positions` are taken."""
    import pandas as pd

    if not _has_rows(values):
        return values
    if isinstance(values, pd.Series):
        return values.take(positions % len(values)).reset_index(drop=True)
    taken, names = np.asarray(values)[positions % len(values)], frame_columns(values)
    return taken if names is None else pd.DataFrame(taken, columns=names)
