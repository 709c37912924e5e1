"""What a function's compiled code does and reads, without its comments, docstring or place in a file."""

import dis
import inspect
import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from types import CodeType

# These vary with the layout of the source, and between a script and a notebook's cell.
_IDLE = {"NOP", "EXTENDED_ARG", "PUSH_NULL"}
_SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_FAST_BORROW": "LOAD_FAST"}

_Step = tuple[str, object]


def behaviour(code: CodeType) -> list[object]:
    """The signature, the steps and the handlers of exceptions."""
    offsets = [each.offset for each in _instructions(code)]
    handlers = [
        [bisect_left(offsets, offset) for offset in (each.start, each.end, each.target)]
        for each in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    ]
    stars = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount
    return [counts, stars, code.co_varnames, code.co_freevars, _steps(code), handlers]


def global_paths(code: CodeType) -> Iterator[list[str]]:
    """Each global that it reads, followed by the attributes that it at once takes, as in ``helpers.trim``."""
    for steps in _nested_steps(code):
        for index, (operation, argument) in enumerate(steps):
            if operation in ("LOAD_GLOBAL", "LOAD_NAME"):
                attributes = takewhile(lambda step: step[0] == "LOAD_ATTR", steps[index + 1 :])
                yield [str(argument), *(str(name) for _, name in attributes)]


def attribute_names(code: CodeType) -> Iterator[str]:
    """What it takes from anything, by a dot or an import. Without the code that is nested in it."""
    for operation, argument in _steps(code):
        if operation in ("LOAD_ATTR", "IMPORT_FROM", "IMPORT_NAME"):
            yield from str(argument).split(".")


def quoted_names(code: CodeType) -> Iterator[str]:
    """The words of its formulas and pandas queries, which may name globals too."""
    for steps in _nested_steps(code):
        for _, argument in steps:
            if isinstance(argument, str) and ("~" in argument or "@" in argument):
                yield from re.findall(r"\w+", argument)


def imports(code: CodeType) -> Iterator[tuple[str, tuple[str, ...], int]]:
    """For each import statement: the module, the names taken from it, and the number of leading dots."""
    for steps in _nested_steps(code):
        for index in range(2, len(steps)):
            match steps[index - 2 : index + 1]:
                case [(_, int(level)), (_, names), ("IMPORT_NAME", str(module))]:
                    yield module, names if isinstance(names, tuple) else (), level


def _instructions(code: CodeType) -> list[dis.Instruction]:
    instructions = []
    for each in dis.get_instructions(code):
        if len(fused := re.findall("(?:LOAD|STORE)_FAST", each.opname)) > 1:  # as Python 3.13 does within a line
            halves = zip(fused, each.argval, strict=True)
            instructions += [each._replace(opname=name, argval=local) for name, local in halves]
        elif each.opname not in _IDLE:
            instructions.append(each)
    return instructions


def _steps(code: CodeType) -> list[_Step]:
    """Constants stand in place of their numbers, and a jump names a step."""
    instructions = _instructions(code)
    offsets = [each.offset for each in instructions]

    def argument(each: dis.Instruction) -> object:
        if each.opcode in dis.hasconst:
            return code.co_consts[each.arg or 0]
        return bisect_left(offsets, each.argval) if each.opcode in dis.hasjrel else each.argval

    return [(_SYNONYMS.get(each.opname, each.opname), argument(each)) for each in instructions]


def _nested_steps(code: CodeType) -> Iterator[list[_Step]]:
    yield _steps(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_steps(constant)
