"""A formula's design for a stack of samples, each of which has its own values of some variables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from likecore._base.types import Array, Doubles
from likecore._data.formulas.factors import Categories, Factor, Quantities, Values, fit_factor
from likecore._data.formulas.fitted import FittedFormula, working_on
from likecore._data.formulas.transforms import transforms
from likecore._data.formulas.variables import Table


def stacked_design(
    formula: FittedFormula, variables: Mapping[str, Array], count: int, first: Sequence[Doubles]
) -> list[Doubles]:
    """The columns that a fit of each sample alone would have. A variable or a column with one axis is shared.

    `first` has the columns of any one sample.
    """
    by_label = {factor.label: factor for factor in formula.factors}
    terms = [term for term, _, columns in formula.spec.structure for _ in columns]
    columns = []
    for term, shared in zip(terms, first, strict=True):
        factors = [by_label.get(each.expr) for each in term.factors if each.expr != "1"]
        read = [variables[name] for each in factors if each for name in each.expression.variables.values()]
        if all(each.ndim == 1 for each in read) and not any(each and _learns(each) for each in factors):
            columns.append(shared)
        elif all(each and each.expression.is_lookup and each.levels is None for each in factors):
            columns.append(reduce(np.multiply, [np.ascontiguousarray(each, np.float64) for each in read]))
        else:
            return _evaluated(formula, variables, (count, len(shared)))
    return columns


def learning_factors(formula: FittedFormula) -> list[str]:
    """Those, such as ``center(x)``, whose value in a row depends on the sample's other rows."""
    return [factor.label for factor in formula.factors if _learns(factor)]


def callers_values(formula: FittedFormula) -> list[object]:
    """The functions and constants that it took from the code around it."""
    taken = [each for factor in formula.factors for each in factor.expression.constants.values()]
    standard = transforms().values()
    return [each for each in taken if not isinstance(each, np.ufunc) and not any(each is other for other in standard)]


def _learns(factor: Factor) -> bool:
    if not factor.expression.is_row_wise:
        return True
    return any(call.state or (call.learnt and call.reads_variables) for call in factor.expression.calls)


def _evaluated(formula: FittedFormula, variables: Mapping[str, Array], shape: tuple[int, int]) -> list[Doubles]:
    rows = math.prod(shape)
    with working_on(formula.parameter):
        flat = {name: np.broadcast_to(variables[name], shape).ravel() for name in formula.dtypes}
        table = Table.of(flat, rows)
        table = table.cleaned(table.complete_rows(True)).conformed(formula.dtypes)
        values = [
            _relearnt(each, table, shape[1]) if _learns(each) else each.values_in(table) for each in formula.factors
        ]
        design = formula.encode(values, rows, np.arange(rows) % shape[1])[1]
    return list(np.ascontiguousarray(design).reshape(-1, *shape))


def _relearnt(factor: Factor, table: Table, nobs: int) -> Values:
    """From each sample on its own, which is slow."""
    expression, parts = factor.expression, []
    for first in range(0, table.rows, nobs):
        own = {name: table.columns[name].iloc[first : first + nobs] for name in expression.variables.values()}
        sample = Table({name: each.reset_index(drop=True) for name, each in own.items()}, nobs)
        fresh = replace(expression, calls=[replace(each, state={}, learnt=()) for each in expression.calls])
        parts.append(fit_factor(factor.label, fresh, sample)[1])
    if isinstance(head := parts[0], Quantities):
        joined = np.hstack([each.as_array() for each in parts])
        return head._replace(columns=dict(zip(head.columns, joined, strict=True)))
    codes = [factor.codes_of(each, np.arange(nobs)) for each in parts if isinstance(each, Categories)]
    return head._replace(codes=np.concatenate(codes), labels=factor.levels or [])
