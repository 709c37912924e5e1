"""Reads the text of a formula into its terms and factors."""

import ast
import keyword
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from likecore._base.checks import import_extra

Formulaic: TypeAlias = Any  # one of formulaic's objects, which have no types here

_QUOTED = re.compile(r"""`([^`]+)`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""")  # a name, or a string to step over
_OFFSET = re.compile(r"(?:^|(?<=~)|\+)\s*offset\(( *)\)\s*(?=[-+]|$)")  # in an outline
_ALIAS = re.compile(r"\b_quoted_\d+\b")


class Parsed(NamedTuple):
    formula: Formulaic  # which looks each factor up by its label
    code: dict[str, str]  # the Python expression of each factor, by its label
    aliases: dict[str, str]  # the name that each alias in that code stands for


def parse(text: str, other_columns: Callable[[], list[str]]) -> Parsed:
    """`other_columns` gives what a dot stands for."""
    formulaic = import_extra("formulaic", "formula")
    from formulaic.parser.algos import tokenize
    from formulaic.parser.types import Factor, Term

    aliases = _Aliases()
    try:
        tokens = list(tokenize(text))
        has_dot = any(token.token == "." for token in tokens)
        context = {"__formulaic_variables_available__": other_columns() if has_dot else []}
        parsed = formulaic.Formula(aliases.unquote(text, tokens), _context=context)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        cause = str(error).partition("\n")[0]  # the rest is coloured for a terminal
        raise ValueError(f"{text!r} cannot be read: {cause}") from error
    if hasattr(parsed, "lhs"):
        raise ValueError(f"{text!r} must have nothing left of ~")
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise ValueError(f"{text!r} must have one part; | is only for a random intercept, added as (1 | name)")
    _require_no_idle_power(tokens)
    code = {}

    def looked_up(factor: Formulaic) -> Formulaic:
        if factor.eval_method.value == "literal":
            return factor
        is_name = factor.eval_method.value == "lookup"
        label = factor.expr if is_name else aliases.quote(factor.expr)
        code[label] = aliases.of(factor.expr) if is_name else factor.expr
        return Factor(label, eval_method="lookup")

    terms = [Term([looked_up(factor) for factor in term.factors]) for term in parsed]
    return Parsed(formulaic.SimpleFormula(terms), code, {alias: name for name, alias in aliases.items()})


def sides_of(text: str) -> tuple[str, str] | None:
    """What stands left and right of the ~, if there is one outside quotes and brackets."""
    left, tilde, _ = _outline(text).partition("~")
    return (text[: len(left)].strip(), text[len(left) + 1 :].strip()) if tilde else None


def split_outside(text: str, separators: str) -> list[str]:
    """At each of these characters that is outside quotes and brackets."""
    cuts = [place for place, character in enumerate(_outline(text)) if character in separators]
    return [text[start + 1 : end].strip() for start, end in pairwise([-1, *cuts, len(text)])]


def split_offsets(text: str) -> tuple[str, list[str]]:
    """The formula without its terms such as ``offset(log(t))``, and what each of those holds."""
    offsets = []
    for found in reversed(list(_OFFSET.finditer(_outline(text)))):
        offsets.append(text[slice(*found.span(1))])
        text = text[: found.start()] + text[found.end() :]
    return text, offsets


def _outline(text: str) -> str:
    """With blanks for whatever is within quotes or brackets."""
    depth, characters = 0, []
    for character in _QUOTED.sub(lambda found: "_" * len(found[0]), text):
        depth -= character in ")]}"
        characters.append(" " if depth else character)
        depth += character in "([{"
    return "".join(characters)


def as_python(text: str) -> tuple[ast.expr, dict[str, str], Callable[[str], str]]:
    """One expression, the name that each alias in it stands for, and the way to show a part of it."""
    aliases = _Aliases()
    try:
        tree = ast.parse(aliases.unquote_code(text).strip(), mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"{text!r} cannot be read: {error.msg}; put an unusual name in backticks") from error
    return tree, {alias: name for name, alias in aliases.items()}, aliases.quote


class _Aliases(dict[str, str]):
    """An identifier for each name that is none. formulaic's own would give two similar names the same one."""

    def of(self, name: str) -> str:
        is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        return name if is_plain else self.setdefault(name, f"_quoted_{len(self)}")

    def unquote(self, text: str, tokens: list[Formulaic]) -> str:
        expressions = [token.token for token in tokens if token.kind.value == "python"]
        for code in sorted(expressions, key=len, reverse=True):
            text = text.replace(code, self.unquote_code(code))
        return text

    def unquote_code(self, code: str) -> str:
        return _QUOTED.sub(lambda found: f" {self.of(found[1])} " if found[1] else found[0], code)

    def quote(self, code: str) -> str:
        shown = {alias: name if name.isidentifier() else f"`{name}`" for name, alias in self.items()}
        return _ALIAS.sub(lambda found: shown.get(found[0], found[0]), code)


def _require_no_idle_power(tokens: list[Formulaic]) -> None:
    for base, operator in pairwise(tokens):
        if operator.token in ("^", "**") and base.kind.value in ("name", "python") and base.token != ".":
            raise ValueError(
                f"{operator.token} crosses terms, so it leaves {base.token} as it is; "
                f"for a power, write I({base.token}**2)"
            )
