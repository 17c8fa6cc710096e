"""An expression as SymPy code, plain text or LaTeX."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import copysign

from thalweg_degeneracy.equations.digits import decimal, measurement, pi_fraction, simple_fraction
from thalweg_degeneracy.equations.expression import Expr, columns_of, joined, number, operands

SUM, PRODUCT, POWER, ATOM = range(4)
"""How tightly a piece of text binds."""

Piece = tuple[str, int]


@dataclass(frozen=True)
class Style:
    """Templates for `str.format`."""

    times: str
    over: str
    power: str
    brackets: str
    call: str
    special_calls: Mapping[str, str]
    scientific: str
    measured: str
    measured_in_units: str
    is_compound: Callable[[str], object]
    """Whether a name needs brackets before it takes an exponent."""
    pi: str | None
    """None where multiples of it are written as decimals."""
    is_flat: bool = True
    """Whether denominators and exponents stay on the line, and so need brackets."""


TEXT = Style(
    times=" * ",
    over="{} / {}",
    power="{}^{}",
    brackets="({})",
    call="{}({})",
    special_calls={"log": "ln({})"},
    scientific="{}e{}",
    measured="{} ± {}",
    measured_in_units="({} ± {})e{}",
    is_compound=re.compile(r"[\s^*/+]").search,
    pi="π",
)
CODE = replace(
    TEXT,
    times="*",
    over="{}/{}",
    power="{}**{}",
    special_calls={"log10": "log({}, 10)", "abs": "Abs({})", "mod": "Mod({})"},
    pi=None,
)
LATEX = Style(
    times=r"\,",
    over=r"\frac{{{}}}{{{}}}",
    power="{}^{{{}}}",
    brackets=r"\left({}\right)",
    call=r"\{}\left({}\right)",
    special_calls={
        "log": r"\ln\left({}\right)",
        "log10": r"\log_{{10}}\left({}\right)",
        "atan": r"\arctan\left({}\right)",
        "mod": r"\mathrm{{mod}}\left({}\right)",
        "abs": r"\left|{}\right|",
        "sqrt": r"\sqrt{{{}}}",
    },
    scientific=r"{}\times 10^{{{}}}",
    measured=r"{} \pm {}",
    measured_in_units=r"\left({} \pm {}\right)\times 10^{{{}}}",
    is_compound=re.compile(r"[\^/+']|^\d|(?<!\\rm) ").search,
    pi=r"\pi",
    is_flat=False,
)


def code(expr: Expr) -> str:
    """In p0, p1, ..., for SymPy and for `parse`."""
    return render(expr, [f"p{i}" for i in range(max(columns_of(expr)) + 1)], CODE)


def render(expr: Expr, names: Sequence[str], style: Style) -> str:
    return _Printer(names, style).piece(expr)[0]


def render_number(value: float, style: Style) -> str:
    mantissa, _, exponent = decimal(value).partition("e")
    return style.scientific.format(mantissa, exponent) if exponent else mantissa


def render_measurement(value: float, scatter: float, style: Style) -> str:
    *digits, power = measurement(value, scatter)
    return style.measured_in_units.format(*digits, power) if power else style.measured.format(*digits)


def latex_name(name: str) -> str:
    """A name as upright text, whatever it holds."""
    spelt = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", " ": r"\ "}
    return r"\mathrm{" + re.sub(r"[\\^~ _{}%#&$]", lambda match: spelt.get(match[0], "\\" + match[0]), name) + "}"


@dataclass(frozen=True)
class _Printer:
    names: Sequence[str]
    style: Style

    def piece(self, expr: Expr) -> Piece:
        if expr.op == "column":
            name = self.names[expr.value]
            return name, PRODUCT if self.style.is_compound(name) else ATOM
        if expr.op == "add":
            return self._sum(expr.args)
        match _factors(expr):
            case [sign, inner] if sign.is_numeric and sign.value == -1 and inner.op == "add":
                return self._sum([-part for part in inner.args])
        if expr.op in ("mul", "pow") or expr.is_numeric:
            negative, (text, binding) = self._product(expr)
            return (f"-{self._bound((text, binding), PRODUCT)}", SUM) if negative else (text, binding)
        return self._call(expr.op, *expr.args)

    def _sum(self, parts: Sequence[Expr]) -> Piece:
        signed = [self._product(part) for part in parts]
        if len(signed) == 1:
            return self.piece(parts[0])
        signed.insert(0, signed.pop(next((i for i, (negative, _) in enumerate(signed) if not negative), 0)))
        text = "".join(f" - {self._bound(part, PRODUCT)}" if minus else f" + {part[0]}" for minus, part in signed)
        return ("-" if signed[0][0] else "") + text[3:], SUM

    def _product(self, expr: Expr) -> tuple[bool, Piece]:
        """The sign, and the rest."""
        scale, above, below = 1.0, list[Piece](), list[Piece]()
        for factor in _under_shared_roots(_factors(expr)):
            base, exponent = factor.args if factor.op == "pow" else (factor, number(1))
            if factor.is_numeric and (1e-300 < abs(scale * factor.value) < 1e300 or not factor.value):
                scale *= factor.value
            elif factor.is_numeric:
                scale *= copysign(1, factor.value)
                above.append(self._number(abs(factor.value), fractions=False))
            elif exponent.is_numeric and exponent.value < 0:
                below.append(self._power(base, -exponent))
            else:
                above.append(self._power(base, exponent))
        if self.style.pi and (multiple := pi_fraction(abs(scale))):
            times, over, is_above = multiple
            with_pi, without = (above, below) if is_above else (below, above)
            with_pi.insert(0, (f"{times if times > 1 else ''}{self.style.pi}", PRODUCT))
            without[:0] = [(str(over), ATOM)] * (over > 1)
            scale = copysign(1, scale)
        if below and (thirds := _recurring(abs(scale))):
            below.insert(0, (str(thirds.denominator), ATOM))
            scale = copysign(thirds.numerator, scale)
        if abs(scale) != 1 or not above:
            above.insert(0, self._number(abs(scale), fractions=True))
        top = self._factors(above)
        if not below:
            return scale < 0, top
        bottom = self._factors(below)
        if self.style.is_flat:
            return scale < 0, (self.style.over.format(self._bound(top, PRODUCT), self._bound(bottom, POWER)), PRODUCT)
        return scale < 0, (self.style.over.format(top[0], bottom[0]), PRODUCT)

    def _factors(self, pieces: Sequence[Piece]) -> Piece:
        if len(pieces) == 1:
            return pieces[0]
        return self.style.times.join(self._bound(piece, PRODUCT) for piece in pieces), PRODUCT

    def _power(self, base: Expr, exponent: Expr) -> Piece:
        if not exponent.is_numeric:
            raised = self.piece(exponent)
        elif exponent.value in (0.5, 1):
            return self.piece(base) if exponent.value == 1 else self._call("sqrt", base)
        elif fraction := simple_fraction(exponent.value):
            raised = str(fraction), PRODUCT
        else:
            raised = self._number(exponent.value, fractions=False)
        above = self._bound(raised, ATOM) if self.style.is_flat else raised[0]
        return self.style.power.format(self._bound(self.piece(base), ATOM), above), POWER

    def _number(self, value: float, fractions: bool) -> Piece:
        if fractions and (fraction := _recurring(value)):
            return self.style.over.replace(" ", "").format(fraction.numerator, fraction.denominator), PRODUCT
        return render_number(value, self.style), ATOM

    def _call(self, function: str, *args: Expr) -> Piece:
        inside = ", ".join(self.piece(arg)[0] for arg in args)
        special = self.style.special_calls.get(function)
        return (special.format(inside) if special else self.style.call.format(function, inside)), ATOM

    def _bound(self, piece: Piece, at_least: int) -> str:
        text, binding = piece
        return text if binding >= at_least else self.style.brackets.format(text)


def _recurring(value: float) -> Fraction | None:
    """The simple fraction that it is, if its decimals never end."""
    fraction = simple_fraction(value)
    return fraction if fraction and fraction.denominator % 3 == 0 else None


def _factors(expr: Expr) -> list[Expr]:
    return [
        inner for factor in operands("mul", expr) for inner in (_factors(factor) if factor.op == "mul" else [factor])
    ]


def _under_shared_roots(factors: Sequence[Expr]) -> list[Expr]:
    """With √a·√b/√c as √(a·b/c)."""
    groups: dict[object, list[Expr]] = {}
    for place, factor in enumerate(factors):
        is_root = factor.op == "pow" and factor.args[1].is_numeric and factor.args[1].value % 1
        groups.setdefault(abs(factor.args[1].value) if is_root else place, []).append(factor)
    return [_shared_root(each) if len(each) > 1 else each[0] for each in groups.values()]


def _shared_root(powers: Sequence[Expr]) -> Expr:
    exponent = max(each.args[1].value for each in powers)
    return joined("mul", (each.args[0] ** (each.args[1].value / exponent) for each in powers)) ** float(exponent)
