"""Evaluates an SMT-LIB script under a model, without z3.

It knows Booleans, exact integers and reals, functions, and arrays over numbers. On all else it raises CannotTell.
"""

import math
import operator
import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import Any

from ledger.logic.files.smtlib import Script, Tree, read_commands, symbol


class CannotTell(Exception):
    """The message names what the evaluator does not know."""


@dataclass(frozen=True, slots=True)
class _Array:
    """Its indices are infinitely many and no entry repeats the default, so equal arrays have equal fields."""

    default: object
    entries: frozenset[tuple[object, object]] = frozenset()

    def select(self, index: object) -> object:
        return dict(self.entries).get(index, self.default)

    def store(self, index: object, value: object) -> "_Array":
        entries = {**dict(self.entries), index: value}
        return _Array(self.default, frozenset(entry for entry in entries.items() if entry[1] != self.default))


def _chain(compare: Callable[[Any, Any], bool]) -> Callable[..., bool]:
    return lambda *values: all(compare(left, right) for left, right in pairwise(values))


def _modulo(dividend: Fraction, divisor: Fraction) -> Fraction:
    if dividend.denominator != 1 or divisor.denominator != 1:
        raise CannotTell("integer division of reals")
    return dividend % abs(divisor)


_BUILT_IN: Mapping[str, Callable[..., object]] = {
    "true": lambda: True,
    "false": lambda: False,
    "not": operator.not_,
    "and": lambda *values: all(values),
    "or": lambda *values: any(values),
    "xor": lambda *values: reduce(operator.ne, values),
    "=>": lambda *values: not all(values[:-1]) or values[-1],
    "distinct": lambda *values: len(set(values)) == len(values),
    "=": _chain(operator.eq),
    "<": _chain(operator.lt),
    "<=": _chain(operator.le),
    ">": _chain(operator.gt),
    ">=": _chain(operator.ge),
    "+": lambda *values: sum(values, Fraction()),
    "-": lambda first, *rest: first - sum(rest) if rest else -first,
    "*": lambda *values: math.prod(values, start=Fraction(1)),
    "/": lambda first, *rest: reduce(operator.truediv, rest, Fraction(first)),
    "div": lambda dividend, divisor: (dividend - _modulo(dividend, divisor)) / divisor,
    "mod": _modulo,
    "abs": abs,
    "to_real": Fraction,
    "to_int": lambda value: Fraction(math.floor(value)),
    "is_int": lambda value: value.denominator == 1,
    "select": _Array.select,
    "store": _Array.store,
}


def first_false(script: Script, model: str) -> str | None:
    """The name of the first assertion that fails under a model, which is given as `define-fun`s. Or CannotTell."""
    evaluator = _Evaluator(script.text, model)
    try:
        for assertion in script.assertions:
            (command,) = read_commands(f"({assertion.term})")
            if evaluator.value(command.parts[0], ChainMap()) is not True:
                return assertion.name
    except ZeroDivisionError:
        raise CannotTell("division by zero") from None
    except (RecursionError, TypeError, ValueError, AttributeError):
        raise CannotTell("a term this deep, this long or this loosely typed") from None
    return None


class _Evaluator:
    def __init__(self, script: str, model: str) -> None:
        self._functions: dict[str, Any] = {}
        self._results: dict[tuple[object, ...], object] = {}
        # The script's own definitions come last, so that a model cannot replace them.
        for text in (model, script):
            seen = {*_BUILT_IN, "ite"}
            for command in read_commands(text):
                match command.parts:
                    case ["define-fun" | "define-fun-rec", str(name), parameters, sort, body]:
                        self._functions[symbol(name)] = (parameters, sort, body)
                    case ["define-const", str(name), sort, body]:
                        self._functions[symbol(name)] = ([], sort, body)
                    case ["declare-fun" | "declare-const", str(name), *_]:
                        pass
                    case ["define-funs-rec" | "declare-datatype" | "declare-datatypes" as name, *_]:
                        raise CannotTell(name)
                    case _:
                        continue
                if symbol(name) in seen:
                    raise CannotTell(f"two meanings of {name}")
                seen.add(symbol(name))

    def value(self, term: Any, bound: ChainMap[str, object]) -> object:
        match term:
            case str() if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", term):
                if term in self._functions or term in bound:
                    raise CannotTell(f"two meanings of {term}")
                return Fraction(term)
            case str():
                return bound[symbol(term)] if symbol(term) in bound else self._apply(symbol(term), ())
            case ["let", bindings, body]:
                values = {symbol(name): self.value(part, bound) for name, part in bindings}
                return self.value(body, bound.new_child(values))
            case ["!", body, *_]:
                return self.value(body, bound)
            case ["ite", condition, then, otherwise]:
                return self.value(then if self.value(condition, bound) else otherwise, bound)
            case [["as", "const", ["Array", "Int" | "Real", _]], default]:
                return _Array(self.value(default, bound))
            case [str(name), *arguments] if symbol(name) in _BUILT_IN or symbol(name) in self._functions:
                return self._apply(symbol(name), tuple([self.value(argument, bound) for argument in arguments]))
        raise CannotTell(_head(term))

    def _apply(self, name: str, arguments: tuple[object, ...]) -> object:
        if name in _BUILT_IN:
            return _BUILT_IN[name](*arguments)
        if name not in self._functions:
            raise CannotTell(name)
        if (key := (name, *arguments)) not in self._results:
            parameters, sort, body = self._functions[name]
            bound = {
                symbol(each): _of_sort(value, kind) for (each, kind), value in zip(parameters, arguments, strict=True)
            }
            self._results[key] = _of_sort(self.value(body, ChainMap(bound)), sort)
        return self._results[key]


def _of_sort(value: object, sort: Tree) -> object:
    if sort == "Int" and isinstance(value, Fraction) and value.denominator != 1:
        raise CannotTell("a fraction where an Int belongs")
    return value


def _head(term: Tree) -> str:
    while isinstance(term, list) and term:
        term = term[1] if term[0] in ("_", "as") and len(term) > 1 else term[0]
    return str(term)
