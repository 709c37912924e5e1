"""Makes a `Regression` from a model and the options of a fit."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likecore._base.checks import require_all, suggestion
from likecore._base.frozen import read_only
from likecore._base.types import Data, Doubles, Frame, Mask
from likecore._data.designs import Terms, from_formula, from_matrix
from likecore._data.formulas.groupings import SUPPORTED, Grouping, split_grouping
from likecore._data.formulas.parsing import split_offsets
from likecore._data.rows import Rows, blank_invalid, in_every_sample
from likecore._models.categorical import Categorical, cuts_of, row_family, spread_designs
from likecore._models.covariates.links import Links, choose_link, read_links
from likecore._models.covariates.parts import CLUSTER, EXPOSURE, Part, Source, offset_label, read_column
from likecore._models.covariates.random_intercept import require_room_for_effects, require_shared_effects
from likecore._models.covariates.regression import Regression
from likecore._models.distribution import Distribution
from likecore._models.domains import POSITIVE, REAL, Domain
from likecore._models.model import Model, constants_of, event_shape_of
from likecore._models.specification import Role, Specification

_MULTIPLIED = Role.MEAN, Role.LOCATION, Role.SCALE


class _Shift(NamedTuple):
    """An offset or an exposure."""

    label: str
    values: Doubles
    domain: Domain  # of a row that counts
    unexposed: Mask


def with_covariates(
    model: Model,
    predictors: Mapping[str, Data] | None,
    offset: Data,
    exposure: Data,
    data: Frame,
    rows: Rows | None = None,
    others: Sequence[Data] = (),
    links: Links = None,
) -> Regression:
    """`rows` are those of the response, where there is one. `others` are the arguments that a dot leaves out."""
    links = read_links(links)
    if isinstance(model, Categorical):  # its kernel has the link
        model, links = row_family(model, links), {}
    family = _as_row_family(model)
    designs = spread_designs(family, by_parameter(predictors))
    offsets = _offsets(model, offset, designs)
    for name in (*designs, *offsets, *links):
        if name not in model.free:
            raise ValueError(
                f"{model!r} has no free parameter {name!r} to take covariates; {suggestion(name, model.free)}"
            )
    written = _take_offsets(designs, offsets, data, rows)
    _require_finite_under_identity(offsets, links, data)

    scaled = None if exposure is None else _scaled_parameter(model)
    columns = {each.label: read_only(_checked(each, rows)) for each in _shifts(model, offsets, exposure, data)}
    taken = [*others, *(each for source in written.values() for each in source.variables)]
    taken += [*offsets.values(), exposure, *constants_of(model).values()]

    designs = {name: each for name, each in designs.items() if each is not None}
    designs = dict.fromkeys([*offsets, *links], "1") | designs
    if isinstance(family, Categorical):
        designs = _for_levels(family, designs)
    designs, groupings, codes = _split_groupings(designs, data)
    columns |= codes
    taken += [variable for grouping in groupings.values() for variable in grouping.variables]
    built = _build(designs, data, _omitting(rows, columns.values()), taken, keeps_intercept=cuts_of(family) is not None)

    parts = {}
    for name, domain in model.specification.domains.items():
        terms, matrix = built.get(name, (None, np.empty(0)))
        shift = written.get(name) or _source(offsets.get(name), data)
        factor = _source(exposure if name == scaled else None, data)
        parts[name] = Part(terms, shift, factor, choose_link(name, domain, links.get(name)))
        columns |= zip(parts[name].design_labels(name), read_only(matrix), strict=True)
    ordered = {label: columns[label] for name, part in parts.items() for label in part.columns(name)}
    for name, grouping in groupings.items():
        require_room_for_effects(family, name, parts[name])
        require_shared_effects(family, parts, name, codes[CLUSTER])
        parts[name] = replace(parts[name], grouping=grouping)
    return Regression(family, parts, ordered | codes, {})


def _require_finite_under_identity(offsets: Mapping[str, Data], links: Mapping[str, str], data: Frame) -> None:
    """An offset of -inf means no exposure only on a logarithmic scale."""
    for name, link in links.items():
        if link == "identity" and name in offsets:
            values = read_column(offsets[name], data, "offset")
            require_all(values != -math.inf, values, "an offset under the identity link", "finite")


def _split_groupings(
    designs: Mapping[str, Data], data: Frame
) -> tuple[dict[str, Data], dict[str, Grouping], dict[str, Doubles]]:
    """The designs without any random intercept; its grouping, by parameter; and its column of codes, by label."""
    fixed, codes = dict(designs), {}
    groupings: dict[str, Grouping] = {}
    for name, formula in designs.items():
        fixed[name], variables = split_grouping(formula) if isinstance(formula, str) else (formula, None)
        if variables and groupings:
            raise ValueError(f"{name} has a second random intercept; {SUPPORTED}")
        if variables:
            groupings[name], column = Grouping.of(variables, data)
            codes[CLUSTER] = read_only(column)
    return fixed, groupings, codes


def _take_offsets(
    designs: dict[str, Data], offsets: dict[str, Data], data: Frame, rows: Rows | None
) -> dict[str, Source]:
    """Moves each formula's ``offset(...)`` terms to `offsets`, and says where new rows get theirs."""
    sources = {}
    for name, design in designs.items():
        rest, written = split_offsets(design) if isinstance(design, str) else (design, [])
        if not written:
            continue
        if name in offsets:
            raise ValueError(f"{name} has an offset both in its formula and in offset=; give one of them")
        total = " + ".join(f"({each})" for each in written)
        terms, values = from_formula(name, f"0 + I(0 + {total})", data, rows, ())
        designs[name], offsets[name] = rest.strip().removeprefix("~").strip().removeprefix("+"), values[0]
        sources[name] = Source(formula=terms)
    return sources


def _for_levels(family: Categorical, designs: Mapping[str, Data]) -> dict[str, Data]:
    """Every parameter but the cuts has coefficients, if only an intercept."""
    if (cuts := cuts_of(family)) in designs:
        raise ValueError(f"all rows share the {cuts} of {family!r}, so only mu takes covariates")
    return {name: designs.get(name, "1") for name in family.free if name != cuts}


def _build(
    designs: Mapping[str, Data], data: Frame, rows: Rows | None, taken: Sequence[Data], keeps_intercept: bool
) -> dict[str, tuple[Terms, Doubles]]:
    def one(name: str, design: Data, rows: Rows | None) -> tuple[Terms, Doubles]:
        if not isinstance(design, str):
            return from_matrix(name, design, rows, keeps_intercept)
        terms, matrix = from_formula(name, design, data, rows, taken)
        is_lacking = keeps_intercept and terms.names[0] != "Intercept"
        return from_formula(name, f"{design} + 1", data, rows, taken) if is_lacking else (terms, matrix)

    def built(rows: Rows | None) -> dict[str, tuple[Terms, Doubles]]:
        shared: dict[int, tuple[Terms, Doubles]] = {}
        for name, design in designs.items():
            if id(design) not in shared:
                shared[id(design)] = one(name, design, rows)
        return {name: shared[id(design)] for name, design in designs.items()}

    first = built(rows)
    # A formula must not learn from a row that another design omits.
    fewer = _omitting(rows, (matrix.sum(axis=0) for _, matrix in first.values())) if len(designs) > 1 else rows
    return first if fewer is rows else built(fewer)


def _omitting(rows: Rows | None, columns: Iterable[Doubles]) -> Rows | None:
    """Without the rows that these columns lack. It is `rows` itself if none of those counted."""
    if rows is None or not rows.omit_missing:
        return rows
    for values in columns:
        if values.shape[-1:] == (rows.count,) and ((gaps := in_every_sample(np.isnan(values))) & ~rows.ignored).any():
            rows = replace(rows, omitted=rows.omitted | gaps)
    return rows


def unexposed_rows(
    model: Model, predictors: Mapping[str, Data] | None, offset: Data, exposure: Data, data: Frame
) -> dict[str, Mask]:
    """Where a count's mean is 0 whatever the coefficients, by the label of the column that makes it so."""
    has_counts = model.specification.support.discrete and not model.specification.has_levels
    if not has_counts or (offset is None and exposure is None):
        return {}
    if offset is None and read_column(exposure, data, EXPOSURE).all():  # the usual case, at less cost
        return {}
    _as_row_family(model)
    shifts = _shifts(model, _offsets(model, offset, by_parameter(predictors)), exposure, data)
    return {each.label: each.unexposed for each in shifts if each.values.ndim and each.unexposed.any()}


def _shifts(model: Model, offsets: Mapping[str, Data], exposure: Data, data: Frame) -> Iterator[_Shift]:
    for name, given in offsets.items():
        values = read_column(given, data, "offset")
        yield _Shift(offset_label(name), values, REAL, _empties(model, name, values == -math.inf))
    if exposure is not None:
        values = read_column(exposure, data, EXPOSURE)
        yield _Shift(EXPOSURE, values, POSITIVE, _empties(model, _scaled_parameter(model), values == 0))


def _empties(model: Model, name: str, vanishes: Mask) -> Mask:
    """The rows where this parameter vanishes, if that leaves no value but 0."""
    if not np.count_nonzero(vanishes):  # quicker than any()
        return vanishes
    specification = model.specification
    is_mean = specification.support.discrete and specification.roles.get(name) is Role.MEAN
    return vanishes & (is_mean and specification.domains[name].finite_ends == (0,))


def _checked(shift: _Shift, rows: Rows | None) -> Doubles:
    values, domain = shift.values, shift.domain
    name, ignored = EXPOSURE if shift.label == EXPOSURE else "offset", None if rows is None else rows.ignored
    checked = blank_invalid(values, domain.contains(values), ignored, name, domain.rule)
    if values.ndim == 0:
        return np.full(1 if rows is None else rows.count, checked)
    return values if checked is values else np.where(shift.unexposed, values, checked)  # such a row is still predicted


def by_parameter(predictors: Data) -> dict[str, Data]:
    if predictors is not None and not isinstance(predictors, Mapping):
        raise TypeError("predictors must map a parameter to its formula or design, as in {'mu': '~ age'}")
    return dict(predictors or {})


def _as_row_family(model: Model) -> Distribution:
    if model.specification.opaque:
        raise ValueError("a family with trace=False cannot take covariates")
    if isinstance(model, Categorical):
        return model
    if isinstance(model, Distribution) and (shape := event_shape_of(model)) is not None:
        layout = model.specification.layout(shape)
        if not layout.groups and all(isinstance(slot, int) for slot in layout.slots.values()):
            return model
    raise ValueError(f"covariates go on scalar parameters, so {model!r} cannot take them")


def _offsets(model: Model, offset: Data, designs: Mapping[str, Data]) -> dict[str, Data]:
    if isinstance(offset, Mapping) and len(spread_designs(model, offset)) > len(offset):
        raise ValueError(f"each log-odds of {model!r} has its own offset, as in offset={{{model.free[0]!r}: values}}")
    if offset is None or isinstance(offset, Mapping):
        return spread_designs(model, offset or {})
    if len(designs) == 1:
        return dict.fromkeys(designs, offset)
    specification = model.specification
    names = specification.leading_parameters or tuple(specification.domains)
    if len(names) > 1 or specification.roles.get(names[0]) is Role.RATE:
        raise ValueError(f"name the parameter of {model!r} that has the offset, as in offset={{'name': values}}")
    return {names[0]: offset}


def _scaled_parameter(model: Model) -> str:
    specification = model.specification
    if EXPOSURE in specification.constant_names:
        raise ValueError(f"{model!r} has a constant named {EXPOSURE}, so it cannot also take exposure=; rename it")
    match specification.leading_parameters:
        case [name] if specification.roles[name] in _MULTIPLIED and specification.domains[name].high == math.inf:
            return name
    cure = "use offset= on a link scale"
    if not _is_declared_by_user(specification):
        raise ValueError(f"exposure multiplies a mean, and no parameter of {model!r} scales it; {cure}")
    raise ValueError(
        f"exposure multiplies a mean, and no single parameter of {model!r} was found to scale it; "
        f"declare one, as in roles={{'name': 'mean'}}, or {cure}"
    )


def _is_declared_by_user(specification: Specification) -> bool:
    return specification.identity is not None or any(map(_is_declared_by_user, specification.parts))


def _source(values: Data, data: Frame) -> Source | None:
    return None if values is None else Source.of(values, data)
