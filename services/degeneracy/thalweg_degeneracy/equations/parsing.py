"""From text in p0, p1, ... to an expression. Nothing in the text is ever run."""

import ast
import re

from thalweg_degeneracy.equations.calculus import FUNCTIONS
from thalweg_degeneracy.equations.expression import Expr, call, column, constant, number
from thalweg_service.errors import InvalidInputError

_OPERATORS = {
    ast.Add: Expr.__add__,
    ast.Sub: Expr.__sub__,
    ast.Mult: Expr.__mul__,
    ast.Div: Expr.__truediv__,
    ast.Pow: Expr.__pow__,
}


def parse(text: str, free: bool = False) -> Expr:
    """Read what `printing.code` or SymPy writes. With `free`, decimals become constants that fitting adjusts."""
    try:
        return _converted(ast.parse(text, mode="eval").body, free)
    except SyntaxError as error:
        raise InvalidInputError(f"{text!r} is not a formula: {error.msg}.") from error


def _converted(node: ast.expr, free: bool) -> Expr:
    match node:
        case ast.Constant(float(value)) if free:
            return constant(value)
        case ast.Constant(int(value) | float(value)):
            return number(value)
        case ast.Name(name) if re.fullmatch(r"p\d+", name):
            return column(int(name[1:]))
        case ast.UnaryOp(ast.USub(), operand):
            return -_converted(operand, free)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            first, second = _converted(left, free), _converted(right, free)
            if isinstance(operator, ast.Div) and first.op == second.op == "number" and second.value:
                return number(first.value / second.value)
            return _OPERATORS[type(operator)](first, second)
        case ast.Call(ast.Name("sqrt"), [argument]):
            return _converted(argument, free) ** 0.5
        case ast.Call(ast.Name("log"), [argument, ast.Constant(10)]):
            return call("log10", _converted(argument, free))
        case ast.Call(ast.Name("Mod"), [argument, period]):
            return Expr("mod", (_converted(argument, free), _converted(period, free=False)))
        case ast.Call(ast.Name(name), [argument]) if name.lower() in FUNCTIONS:
            return call(name.lower(), _converted(argument, free))
    raise InvalidInputError(f"A formula cannot contain {ast.unparse(node)!r}.")
