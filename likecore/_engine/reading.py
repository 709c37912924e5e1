"""Reads the data arguments of a fit into `Samples`: observations, weights and known columns."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np

from likecore._base.checks import require_choice
from likecore._base.types import Data, Doubles, Frame, Numbers, Shape, Value
from likecore._data.alignment import is_frame
from likecore._data.censored import Censored, ends_of
from likecore._data.deferred import Deferred
from likecore._data.frequency import FrequencyTable
from likecore._data.grids import broadcasts
from likecore._data.inputs import Ragged, are_counts, are_names, as_doubles, as_numbers, as_rows, column, join_rows
from likecore._data.rows import blank_invalid
from likecore._data.tables.contingency import ContingencyTable
from likecore._data.tables.margins import refuse_bare_margins, refuse_margins
from likecore._engine.samples import ENTRY, Samples
from likecore._models.cells import as_row, require_no_totals, require_one_order_of_cells
from likecore._models.covariates.identification import require_identified
from likecore._models.covariates.regression import varying_parts
from likecore._models.model import Model, constants_of, known_columns

NanPolicy = Literal["raise", "omit"]

_WEIGHTS = "freq_weights"


def one_sample(model: Model, x: Data, data: Frame, freq_weights: Data, nan_policy: str, called: str = "x") -> Samples:
    """Owns its arrays, so that a result does not change with the caller's."""
    if isinstance(x, Censored):
        return _censored(model, x, data, freq_weights, nan_policy, partial(one_sample, called=called))
    name = f"column {x!r}" if isinstance(x, str) else called
    weights: Doubles | None
    if isinstance(x, FrequencyTable) and not model.specification.support.counts_trials:
        values, weights, name = x.values, _table_weights(x, freq_weights), "the table"
        shape = weights.shape
    else:
        values = _as_observations(model, _looked_up(model, x, data, "x"), name).copy()
        weights = None if freq_weights is None else as_doubles(column(freq_weights, data, _WEIGHTS), _WEIGHTS).copy()
        shape = values.shape[: values.ndim - model.specification.support.ndim]
    if len(shape) > 1:
        cure = "pass the column itself" if shape[1:] == (1,) else "fit_many fits each row"
        raise ValueError(f"fit takes one sample, but {name} has shape {shape + values.shape[len(shape) :]}; {cure}")
    if weights is not None:
        weights = _as_wide_as(_match_vector(weights, _WEIGHTS, name, shape), len(values))
    constants = _known(model, data, values, weights)
    known = {label: _match_vector(array, label, name, shape) for label, array in constants.items()}
    samples = Samples(values, weights, known, _omits(nan_policy), name, values.shape[1:])
    return _as_tables(model, samples, [x]) if isinstance(x, FrequencyTable) else samples


def many_samples(model: Model, rows: Data, data: Frame, freq_weights: Data, nan_policy: str) -> Samples:
    support = model.specification.support
    if isinstance(rows, Censored):
        return _censored(model, rows, data, freq_weights, nan_policy, many_samples)
    rows, labels = _looked_up(model, rows, data, "rows"), None
    freq_weights = column(freq_weights, data, _WEIGHTS)
    if hasattr(rows, "ngroups"):  # a pandas groupby
        rows = dict(iter(rows))
    if isinstance(rows, Mapping):
        rows, labels = list(rows.values()), list(rows)
        freq_weights = [freq_weights[label] for label in labels] if isinstance(freq_weights, Mapping) else freq_weights
    elif hasattr(rows, "iloc"):
        labels = rows.index
    if isinstance(rows, list | tuple) and any(isinstance(each, Censored) for each in rows):
        return _censored_list(model, rows, data, freq_weights, nan_policy)._replace(labels=labels)
    source = rows if isinstance(rows, Deferred) else None
    values, counts = _values_and_weights(model, np.empty((0, *source.shape[1:])) if source else rows, freq_weights)
    constants, offsets = _known(model, data, values, counts, in_batch=True), None
    if isinstance(values, Ragged):
        match, offsets, values = partial(_match_ragged, rows=values), values.offsets, values.values
    else:
        shape = values.shape[: values.ndim - support.ndim]
        if isinstance(rows, FrequencyTable) and not support.counts_trials:
            shape = rows.counts.shape
        elif source:
            shape = source.shape[:2]
        elif shape == (0,):
            values, shape = values.reshape(0, 0), (0, 0)
        if len(shape) != 2:
            raise ValueError(
                f"fit_many takes one sample per row, but the data have shape {values.shape}; fit takes one sample, "
                "and by= splits a column into groups"
            )
        match = partial(_match_rectangle, shape=shape)
    known, observations = {label: match(array, label) for label, array in constants.items()}, values.ndim - support.ndim
    width = values.shape[observations - 1]
    weights = None if counts is None else _as_wide_as(match(counts, _WEIGHTS), width, source)
    samples = Samples(values, weights, known, _omits(nan_policy), "the sample", values.shape[observations:])
    samples = samples._replace(offsets=offsets, labels=labels, source=source)
    parts = rows if isinstance(rows, list | tuple) else [rows]
    return _as_tables(model, samples, parts) if parts and isinstance(parts[0], FrequencyTable) else samples


def require_full_rank(model: Model, samples: Samples) -> None:
    """Raises if fits had no maximum because of collinear covariates."""
    if varying_parts(model) and samples.offsets is None and (used := ~samples.in_all(lambda each: ~each.used())).any():
        require_identified(model, samples.known, used)


def add_columns(samples: Samples, columns: Mapping[str, Doubles]) -> Samples:
    known = dict(samples.known)
    for label, values in columns.items():
        require_shape(samples, label, values.shape)
        known[label] = _as_wide_as(values, samples.rows, samples.source)
    return samples._replace(known=known)


def require_shape(samples: Samples, label: str, shape: Shape) -> None:
    """A column has a value for every observation, for every row of all samples alike, or for every sample."""
    whole = samples.shape
    if shape not in ([whole] if len(whole) == 1 else [whole, whole[1:], (1, whole[1]), (whole[0], 1)]):
        raise ValueError(f"the lengths differ: {samples.name} has shape {whole}, but {label} has shape {shape}")


def _censored(
    model: Model, x: Censored, data: Frame, freq_weights: Data, nan_policy: str, read: Callable[..., Samples]
) -> Samples:
    if model.specification.support.ndim:
        raise ValueError(f"censoring is for models of one variable, not {model!r}")
    if x.counts is not None and freq_weights is not None:
        raise ValueError("these censored data have their own counts, so they cannot take freq_weights")
    model.specification.require_tails("censoring")
    ends = ends_of(x)
    stand_in = ends.reshape(-1)[: x.lower.size].reshape(x.lower.shape)  # only its shape counts, and it needs no copy
    samples = read(model, stand_in, data, freq_weights if x.counts is None else x.counts, nan_policy)
    known = samples.known
    if x.entry is not None:  # as truncation, whose lower end is inclusive
        ends = np.stack([np.where(x.entry > x.lower, x.entry, x.lower), x.upper], axis=-1)
        least = np.floor(x.entry) + 1 if model.specification.support.discrete else x.entry
        known = known | dict(zip(ENTRY, (least, np.array(np.inf)), strict=True))
    return samples._replace(x=ends, known=known, event_shape=(2,), censored=True)


def _looked_up(model: Model, x: Data, data: Frame, label: str) -> Data:
    """The columns that it names, if any. Several are sorted as the model's labelled cells are."""
    if data is None or not are_names(x):
        return column(x, data, label)
    support = model.specification.support
    positions = as_row(model.specification, {name: position for position, name in enumerate(x)})
    values = column([x[position] for position in positions], data, label)
    if support.counts_trials:  # in a batch, a row of totals is only one more sample
        rows = tuple(data.index) if is_frame(data) and label == "x" else ()
        refuse_margins(values, rows, () if support.labels else x)
    return values


def _censored_list(model: Model, parts: Sequence[Data], data: Frame, freq_weights: Data, nan_policy: str) -> Samples:
    if not all(isinstance(part, Censored) and part.lower.ndim == 1 for part in parts):
        raise ValueError("in a list of censored samples, each must be a Censored with one axis")
    if freq_weights is not None:
        raise ValueError("a list of censored samples cannot take freq_weights; give each its own counts")
    sizes = [len(part.lower) for part in parts]

    def joined(arrays: list[Doubles | None], absent: float) -> Doubles | None:
        filled = (np.full(size, absent if each is None else each) for each, size in zip(arrays, sizes, strict=True))
        return None if all(each is None for each in arrays) else np.concatenate(list(filled))

    lower, upper = np.concatenate([(part.lower, part.upper) for part in parts], axis=1)
    counts, entry = joined([part.counts for part in parts], 1.0), joined([part.entry for part in parts], -np.inf)
    whole = Censored(lower, upper, counts, entry=entry)
    offsets = np.cumsum([0, *sizes], dtype=np.int64)
    return one_sample(model, whole, data, None, nan_policy)._replace(name="the sample", offsets=offsets)


def _omits(nan_policy: str) -> bool:
    require_choice(nan_policy, ("raise", "omit"), "nan_policy")
    return nan_policy == "omit"


def _as_observations(model: Model, x: Data, name: str) -> Numbers:
    """With a first axis over the observations."""
    support = model.specification.support
    if support.ndim:
        _check_labels(model, x, name, one_sample=True)
    may_have_totals = support.counts_trials and not isinstance(x, ContingencyTable)
    if support.counts_trials:
        x = x.counts if isinstance(x, FrequencyTable) else as_row(model.specification, x)
    values = as_numbers(x, name)
    if may_have_totals and values.ndim == 2:
        refuse_bare_margins(values)
    if values.ndim == support.ndim and (support.counts_trials or not support.ndim):
        values = values[None]
    if support.ndim and (values.ndim <= support.ndim or 0 in values.shape[-support.ndim :]):
        problem = "is empty" if values.size == 0 else f"has shape {values.shape}"
        raise ValueError(f"{model!r} needs one row for each observation, but {name} {problem}")
    return values


def _check_labels(model: Model, x: Data, name: str, *, one_sample: bool) -> None:
    """Of observations that have several cells or variables."""
    parts = {name: x}
    if isinstance(x, list | tuple):
        parts = {f"{name}[{i}]": each for i, each in enumerate(x) if type(each) not in (list, tuple, int, float)}
    if all(type(each) is np.ndarray for each in parts.values()):
        return
    require_one_order_of_cells(model.specification, {**parts, **model.parameters})
    for each in parts.values() if model.specification.support.counts_trials else ():
        require_no_totals(model.specification, each, one_sample=one_sample)


def _values_and_weights(
    model: Model, rows: Data, freq_weights: Data
) -> tuple[Numbers | Ragged, Numbers | Ragged | None]:
    weights = None if freq_weights is None else as_rows(freq_weights, _WEIGHTS)
    if model.specification.support.ndim:
        return _vector_samples(model, rows), weights
    if isinstance(rows, FrequencyTable):
        return rows.values, _table_weights(rows, freq_weights)
    if isinstance(rows, list | tuple) and any(isinstance(row, FrequencyTable) for row in rows):
        if not all(isinstance(row, FrequencyTable) for row in rows):
            raise ValueError("rows mixes tables with other samples; make them all of one kind")
        counts = join_rows([_table_weights(row, freq_weights) for row in rows], "rows")
        return join_rows([row.values for row in rows], "rows"), counts
    return as_rows(rows, "rows"), weights


def _vector_samples(model: Model, rows: Data) -> Numbers | Ragged:
    support = model.specification.support
    _check_labels(model, rows, "rows", one_sample=False)
    if not isinstance(rows, list | tuple) or not rows:
        rows = rows.counts if isinstance(rows, FrequencyTable) else as_row(model.specification, rows)
        values = as_numbers(rows, "rows")
        values = values[:, None] if support.counts_trials and values.ndim == support.ndim + 1 else values
        if values.ndim != support.ndim + 2 or 0 in values.shape[2:]:
            raise ValueError(
                f"fit_many takes a stack of samples, but the data have shape {values.shape}; fit takes one sample"
            )
        return values
    samples = [_as_observations(model, row, f"rows[{i}]") if np.size(row) else None for i, row in enumerate(rows)]
    event_shape: Shape = next((each.shape[1:] for each in samples if each is not None), (1,) * support.ndim)
    return join_rows([np.empty((0, *event_shape)) if each is None else each for each in samples], "rows", event_shape)


def _table_weights(table: FrequencyTable, freq_weights: object) -> Doubles:
    if freq_weights is not None:
        raise ValueError("a FrequencyTable has its own counts, so it cannot take freq_weights")
    return table.counts.astype(np.float64)


def _as_tables(model: Model, samples: Samples, tables: Sequence[FrequencyTable]) -> Samples:
    is_open = not model.specification.support.ndim and any(table.open_ended for table in tables)
    if is_open:
        if not all(table.open_ended for table in tables):
            raise ValueError("either every table of a batch is open-ended, or none is")
        if not model.specification.support.discrete:
            raise ValueError(f"an open class needs a model of counts, not {model!r}")
        model.specification.require_tails("an open class")
        if any(array.ndim and array.shape[-1] > 1 for array in samples.known.values()):
            raise ValueError("an open-ended table needs one number of trials for all its classes")
    return samples._replace(open_ended=is_open, from_table=True)


def _known(
    model: Model, data: Frame, x: Numbers | Ragged, weights: Numbers | Ragged | None, in_batch: bool = False
) -> dict[str, Doubles | Ragged]:
    support, constants = model.specification.support, constants_of(model)
    if not constants:
        return {}
    # Where each sample is one row of counts, totals run along the samples.
    one_row_each = in_batch and support.counts_trials and isinstance(x, np.ndarray) and x.shape[1] == 1
    for name, value in constants.items():
        if isinstance(value, str):
            constants[name] = value = _read_constant(model, name, column(value, data, name), weights)
        if one_row_each and isinstance(value, np.ndarray) and value.ndim == support.ndim:
            constants[name] = value[:, None]
    if support.counts_trials and isinstance(x, np.ndarray) and isinstance(weights, np.ndarray) and not weights.all():
        x = np.where(are_counts(x), x, 0)  # the core refuses these where they count; elsewhere they spoil no total
    columns = known_columns(model, constants, x)
    return {name: each if isinstance(each, Ragged) else np.asarray(each, np.float64) for name, each in columns.items()}


def _read_constant(model: Model, name: str, values: Data, weights: Numbers | Ragged | None) -> Value:
    if isinstance(weights, np.ndarray) and not weights.all() and isinstance(rows := as_rows(values, name), np.ndarray):
        domain = next(each.domain for each in model.specification.constants if each.name == name)
        values = blank_invalid(as_doubles(rows, name), domain.contains(rows), weights == 0, name, domain.rule)
    return model.specification.check(name, values)


def _as_wide_as(values: Doubles, rows: int, source: Deferred | None = None) -> Doubles:
    """Beside samples that are not in memory, it is only a view."""
    wide = values if values.shape[-1:] == (rows,) else np.broadcast_to(values, (*values.shape[:-1], rows))
    return wide if source else np.ascontiguousarray(wide)


def _match_vector(array: Doubles | Ragged, label: str, name: str, shape: Shape) -> Doubles:
    if isinstance(array, Ragged) or array.shape not in ((), shape):
        raise ValueError(f"{name} has {shape[0]} values, but {label} has {_describe_shape(array)}")
    return array


def _match_rectangle(array: Numbers | Ragged, label: str, shape: Shape) -> Doubles:
    if isinstance(array, Ragged) or not broadcasts(array.shape, shape):
        raise ValueError(
            f"the data have shape {shape}, but {label} has {_describe_shape(array)}; "
            f"one value per sample has shape ({shape[0]}, 1)"
        )
    return as_doubles(array, label)


def _match_ragged(array: Numbers | Ragged, label: str, rows: Ragged) -> Doubles:
    lengths = np.diff(rows.offsets)
    if isinstance(array, Ragged):
        if np.array_equal(array.offsets, rows.offsets):
            return as_doubles(array.values, label)
    elif array.ndim == 0:
        return as_doubles(array, label)
    elif array.shape == (len(lengths), 1):
        return np.repeat(as_doubles(array, label), lengths)
    raise ValueError(
        f"for ragged samples, {label} must be one number, one per sample with shape ({len(lengths)}, 1), "
        f"or rows as long as the samples, but it has {_describe_shape(array)}"
    )


def _describe_shape(array: Numbers | Ragged) -> str:
    return "rows of other lengths" if isinstance(array, Ragged) else f"shape {array.shape}"
