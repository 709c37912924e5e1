"""The Python expression of a factor, which learns from the rows of a fit and then serves for new ones."""

import ast
import copy
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from likecore._base.types import Data, UserFunction
from likecore._data.formulas.arithmetic import as_floats, call_exactly, operate
from likecore._data.formulas.scope import Scope
from likecore._data.formulas.transforms import is_among, is_row_wise, require_small_basis
from likecore._data.formulas.variables import Table

_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Pow: "pow", ast.USub: "neg"},
    **{ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.BitXor: "xor", ast.Invert: "invert"},
}
_REPEATED = ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp  # their calls run many times
_ACROSS_ROWS = ast.Attribute, ast.Subscript, ast.MatMult, ast.Starred, *_REPEATED


@dataclass
class _Call:
    is_row_wise: bool
    reads_variables: bool
    state: dict[str, Data] = field(default_factory=dict)  # of a transform such as center
    learnt: tuple[Data, ...] = ()  # its result in the fit, if that was a summary such as x.mean()


@dataclass
class Expression:
    code: str = ""
    variables: dict[str, str] = field(default_factory=dict)  # the name of each, by its identifier in the code
    constants: dict[str, Data] = field(default_factory=dict)
    calls: list[_Call] = field(default_factory=list)
    may_cross_rows: bool = False  # apart from its calls
    quantities: set[str] = field(default_factory=set)  # the variables that it computes with
    compared: set[str] = field(default_factory=set)

    @property
    def is_row_wise(self) -> bool:
        """Whether, once it has learnt, each row's value is known to depend on that row alone."""
        return not self.may_cross_rows and all(call.is_row_wise or call.learnt for call in self.calls)

    @property
    def is_lookup(self) -> bool:
        return self.code in self.variables

    def evaluate(self, table: Table, learning: bool = False) -> Data:
        if self.is_lookup:
            return table.columns[self.variables[self.code]]
        variables = {identifier: table.columns[name].copy() for identifier, name in self.variables.items()}
        helpers = {"_operate": operate, "_call": partial(self._call, table.rows if learning else None)}
        return eval(self.code, self.constants | variables | helpers)

    def _call(self, rows: int | None, index: int, function: UserFunction, /, *arguments: Data, **options: Data) -> Data:
        call = self.calls[index]
        if call.learnt:
            return call.learnt[0]
        require_small_basis(function, arguments, options)
        if getattr(function, "__is_stateful_transform__", False):
            value = function(*map(as_floats, arguments[:1]), *arguments[1:], _state=call.state, **options)
        elif is_among(function, ("C", "I", "hashed")):
            value = function(*arguments, **options)
        else:
            value = call_exactly(function, arguments, options)
        if rows is not None and not _has_rows(value, rows) and (_is_data(value) or not call.reads_variables):
            call.learnt = (value,)
        return value


def bind(code: str, aliases: Mapping[str, str], scope: Scope) -> Expression:
    """Settles what each name means. The caller's values are kept as they are now."""
    tree = ast.parse(code, mode="eval")
    binder = _Binder(tree, aliases, scope)
    binder.expression.code = ast.unparse(binder.visit(tree.body))
    return binder.expression


class _Binder(ast.NodeTransformer):
    """Sends calls through `Expression._call`, and arithmetic through `operate`."""

    def __init__(self, tree: ast.AST, aliases: Mapping[str, str], scope: Scope) -> None:
        self.aliases, self.scope, self.expression = aliases, scope, Expression()
        self.local: set[str] = set()  # the arguments of lambdas and the targets of comprehensions that we are in
        # In levels=names and table[k], an array of the caller's is no variable, even if it is as long as one.
        self.settings = {node.value for node in ast.walk(tree) if isinstance(node, ast.keyword | ast.Subscript)}

    def variables_among(self, nodes: list[ast.expr]) -> set[str]:
        variables = self.expression.variables
        return {variables[node.id] for node in nodes if isinstance(node, ast.Name) and node.id in variables}

    def visit(self, node: ast.AST) -> ast.expr:
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and self._is_callers(node):
            return self._take(node)
        outer = self.local
        if isinstance(node, _REPEATED):
            self.local = outer | _names_bound_in(node)
        visited: ast.expr = super().visit(node)
        self.local = outer
        self.expression.may_cross_rows |= isinstance(node, _ACROSS_ROWS)
        return visited

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return node if node.id in self.local else self._column(self.aliases.get(node.id, node.id))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        return self._operation(node, [node.left, node.right])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return self._operation(node, [node.operand])

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        self.expression.compared |= self.variables_among([node.left, *node.comparators])
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
                return self._column(name)
        callee, owner = self._callee(node.func)
        function = self.expression.constants.get(ast.unparse(callee))
        arguments = [*owner, *map(self.visit, node.args)]
        options = [ast.keyword(each.arg, self.visit(each.value)) for each in node.keywords]
        if self.local:
            return ast.Call(callee, arguments, options)
        row_wise = function is not None and (is_row_wise(function) or (function is np.where and len(arguments) == 3))
        if function is not None and is_row_wise(function) and not is_among(function, ("C", "hashed")):
            self.expression.quantities |= self.variables_among(arguments)
        inner = [
            each for part in (callee, *arguments, *options) for each in ast.walk(part) if isinstance(each, ast.expr)
        ]
        self.expression.calls.append(_Call(row_wise, bool(self.variables_among(inner))))
        return ast.Call(ast.Name("_call"), [ast.Constant(len(self.expression.calls) - 1), callee, *arguments], options)

    def _callee(self, node: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
        """A function, and for a method its owner, which becomes the first argument."""
        if isinstance(node, ast.Name) and node.id not in self.local:
            return self._constant(self.scope.function(node.id)), []
        if not isinstance(node, ast.Attribute):
            return self.visit(node), []
        owner = self.visit(node.value)
        if isinstance(owner, ast.Name) and owner.id in self.expression.constants:
            return self._constant(getattr(self.expression.constants.pop(owner.id), node.attr)), []
        return self._constant(partial(_call_method, node.attr)), [owner]

    def _operation(self, node: ast.BinOp | ast.UnaryOp, operands: list[ast.expr]) -> ast.expr:
        if (name := _OPERATORS.get(type(node.op))) is None:
            return node
        self.expression.quantities |= self.variables_among(operands)
        return ast.Call(ast.Name("_operate"), [ast.Constant(name), *operands], [])

    def _is_callers(self, node: ast.expr) -> bool:
        """Whether it only refers to something outside the data, as ``knots[0]`` does."""
        parts = list(ast.walk(node))
        names = [each.id for each in parts if isinstance(each, ast.Name)]
        is_ours = any(name in self.local or self.aliases.get(name, name) in self.scope.columns for name in names)
        return bool(names) and not is_ours and not any(isinstance(each, (ast.Call, *_REPEATED)) for each in parts)

    def _take(self, node: ast.expr) -> ast.expr:
        code, names = ast.unparse(node), [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]
        value = eval(code, {name: self.scope.value(self.aliases.get(name, name)) for name in names})
        if node not in self.settings and self.scope.borrow(name := self.aliases.get(code, code), value):
            return self._variable(name)
        is_mutable = isinstance(value, list | dict | set) or (_is_data(value) and hasattr(value, "shape"))
        return self._constant(copy.copy(value) if is_mutable else value)

    def _column(self, name: str) -> ast.expr:
        self.scope.use_column(name)
        return self._variable(name)

    def _variable(self, name: str) -> ast.expr:
        identifier = f"_variable_{len(self.expression.variables)}"
        self.expression.variables[identifier] = name
        return ast.Name(identifier)

    def _constant(self, value: Data) -> ast.expr:
        identifier = f"_constant_{len(self.expression.constants)}"
        self.expression.constants[identifier] = value
        return ast.Name(identifier)


def _call_method(name: str, owner: Data, /, *arguments: Data, **options: Data) -> Data:
    return getattr(owner, name)(*arguments, **options)


def _names_bound_in(node: ast.AST) -> set[str]:
    parts = list(ast.walk(node))
    targets = {each.id for each in parts if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    return targets | {each.arg for each in parts if isinstance(each, ast.arg)}


def _is_data(value: Data) -> bool:
    return isinstance(value, numbers.Number | str | list | tuple) or hasattr(type(value), "__array__")


def _has_rows(value: Data, rows: int) -> bool:
    if isinstance(value, dict):
        return any(_has_rows(each, rows) for each in value.values())
    if isinstance(value, list | tuple):
        return len(value) == rows or any(_has_rows(each, rows) for each in value)
    return rows in getattr(value, "shape", ())
