"""The left side of a formula: a column, an expression, several columns, or censored values."""

import ast
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from likecore._base.types import Data, Frame
from likecore._data.alignment import require_one_order, row_indexes
from likecore._data.censored import Censored
from likecore._data.formulas.expressions import bind
from likecore._data.formulas.factors import evaluating
from likecore._data.formulas.fitted import working_on
from likecore._data.formulas.parsing import as_python
from likecore._data.formulas.scope import Scope
from likecore._data.formulas.transforms import Labels
from likecore._data.formulas.variables import Table
from likecore._data.frames import count_rows
from likecore._data.inputs import as_doubles, column, visible_names


class Response(NamedTuple):
    values: list[Data]  # of each column: its name in the data, or its values
    labels: list[str]
    variables: list[str]  # those that it reads, which a dot leaves out
    is_sum: bool = False  # whether the columns were joined by +


def _surv(time: Data, time2: Data = None, event: Data = None) -> Censored:
    """R's: ``Surv(time, event)``, or ``Surv(entry, time, event)``."""
    if time2 is not None and event is not None:
        return Censored.right(time2, event, entry=time)
    return Censored.right(time, next((each for each in (event, time2) if each is not None), 1))


_CENSORED: dict[str, Callable[..., Censored]] = {
    "Surv": _surv,
    "Censored": Censored,
    "Censored.right": Censored.right,
    "Censored.left": Censored.left,
}


def is_call(text: str) -> bool:
    """Whether it is one of the calls that make a response, which no one means as a column's name."""
    return "(" in text and text.partition("(")[0].strip().removeprefix("lc.") in (*_CENSORED, "cbind")


def read_response(text: str, data: Frame, freq_weights: Data) -> Response:
    if data is not None and text in visible_names(data):
        return Response([text], [text], [text])
    with working_on("the response"):
        tree, aliases, quote = as_python(text)
        reader = _Reader(data, freq_weights, aliases, quote)
        match tree:
            case ast.Call(func=ast.Name(id="cbind"), args=[_, *_] as parts, keywords=[]):
                is_sum = False
            case ast.Call() if censored := _CENSORED.get(ast.unparse(tree.func).removeprefix("lc.")):
                arguments = [reader.values(each) for each in tree.args]
                options = {str(each.arg): reader.values(each.value) for each in tree.keywords}
                with evaluating(text):
                    return Response([censored(*arguments, **options)], [text], reader.variables)
            case _:
                parts = _summands(tree)
                is_sum = len(parts) > 1
        return Response([reader.read(each) for each in parts], list(map(reader.label, parts)), reader.variables, is_sum)


def _summands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return [*_summands(node.left), node.right]
    return [node]


class _Reader:
    def __init__(self, data: Frame, freq_weights: Data, aliases: dict[str, str], quote: Callable[[str], str]) -> None:
        self.data, self.freq_weights, self.aliases, self.quote = data, freq_weights, aliases, quote
        self.variables: list[str] = []

    def label(self, node: ast.expr) -> str:
        code = ast.unparse(node)
        return self.aliases.get(code) or self.quote(code)

    def values(self, node: ast.expr) -> Data:
        return node.value if isinstance(node, ast.Constant) else column(self.read(node), self.data, "the response")

    def read(self, node: ast.expr) -> Data:
        """A column keeps its name, so that it is read as if it had been given as `x`."""
        scope = Scope(self.data, None if self.data is None else count_rows(self.data))
        with evaluating(label := self.label(node)):
            expression = bind(ast.unparse(node), self.aliases, scope)
        self.variables += scope.variables
        if expression.is_lookup:
            (name,) = scope.variables
            return name if name in scope.columns else scope.variables[name]
        require_one_order(indexes := row_indexes({"data": self.data, **scope.variables}))
        table = Table.of(scope.variables, scope.rows or 1)
        rows = table.complete_rows(False)  # a comparison would turn a missing value into False
        if self.freq_weights is not None:
            weights = as_doubles(column(self.freq_weights, self.data, "freq_weights"), "freq_weights")
            rows &= (weights != 0) if weights.shape == rows.shape else True
        with evaluating(label):
            values = expression.evaluate(table.cleaned(rows), learning=True)
        series = _spread(values.values if isinstance(values, Labels) else values, np.flatnonzero(rows), label)
        series = series.reindex(range(table.rows))
        return series.set_axis(next(iter(indexes.values()))) if indexes else series


def _spread(values: Data, positions: Data, label: str) -> Data:
    import pandas as pd

    if np.shape(values) != positions.shape:
        raise ValueError(f"{label} must give one value for each row, but has shape {np.shape(values)}")
    series = pd.Series(values.array if isinstance(values, pd.Series) else values, index=positions, name=label)
    if series.hasnans:  # it must not pass for a missing value, and be dropped
        raise ValueError(f"{label} is nan at position {series.isna().idxmax()}")
    return series.astype(np.int64) if series.dtype == bool else series
