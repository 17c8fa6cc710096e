"""Samples with a known law among some columns, and whether a reported relation is that law."""

from dataclasses import dataclass, field

import numpy as np
import sympy
from scipy.signal import lfilter
from scipy.special import ndtr


@dataclass(frozen=True)
class Law:
    """y = formula + noise, or formula × (1 + noise) to first order if `relative`.

    An input's range is (low, high) for uniform draws, or (low, high, "log") for log-uniform ones.
    """

    formula: str
    noise: float
    inputs: dict = field(default_factory=dict)
    relative: bool = False

    def columns(self, quantiles, noise):
        """From a row of quantiles for each input, and unit normals. Quantiles past 0 and 1 leave the range."""
        values = [_scaled(q, *span) for q, span in zip(quantiles, self.inputs.values(), strict=True)]
        y = _compiled(self.formula, list(self.inputs))(*values)
        noisy = y * np.exp(self.noise * noise) if self.relative else y + self.noise * noise
        return dict(zip([*self.inputs, "y"], [*values, noisy], strict=True))

    def sample(self, rng, rows=2000, bystanders=3, memory=0.0):
        """Values and names. With `memory`, each row is correlated with the last, as in a Markov chain."""
        normals = autoregressive(rng, (len(self.inputs) + 1 + bystanders, rows), memory)
        columns = self.columns(ndtr(normals[: len(self.inputs)]), normals[len(self.inputs)])
        columns |= {f"idle{i}": values for i, values in enumerate(normals[len(self.inputs) + 1 :])}
        return np.column_stack(list(columns.values())), list(columns)

    def is_among(self, relations):
        return any(self.is_stated_by(relation) for relation in relations)

    def is_stated_by(self, relation):
        """In the same parameters, with at most one more use of them, and true well outside the samples' range."""
        names = relation["parameters"]
        uses, own_uses = _uses(relation["expression"], _places(names)), _uses(self.formula, list(self.inputs)) + 1
        if set(names) != {*self.inputs, "y"} or uses > own_uses + 1:
            return False
        rng = np.random.default_rng(0)
        quantiles = rng.uniform(size=(len(self.inputs), 2000))
        samples, beyond = self.columns(quantiles, rng.normal(size=2000)), self.columns(1.4 * quantiles - 0.2, 0)
        scales = np.array([samples[name].std() for name in names])
        return bool(_distance(relation, beyond, scales) < _distance(relation, samples, scales) / 2)


def autoregressive(rng, shape, memory):
    """Unit normals along the last axis, each correlated by `memory` with the one before."""
    shocks = rng.normal(size=shape)
    shocks[..., 1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def level(relation):
    """F as a function of a relation's columns, compiled by SymPy alone."""
    return _compiled(relation["expression"], _places(relation["parameters"]))


def _distance(relation, columns, scales):
    points, function = np.array([columns[name] for name in relation["parameters"]]), level(relation)
    with np.errstate(all="ignore"):
        slopes = [(function(*(points + 1e-6 * step[:, None])) - function(*points)) / 1e-6 for step in np.diag(scales)]
        return np.sqrt(np.mean((function(*points) - relation["constant"]) ** 2 / np.sum(np.square(slopes), axis=0)))


def _scaled(quantiles, low, high, spacing="linear"):
    return low * (high / low) ** quantiles if spacing == "log" else low + (high - low) * quantiles


def _places(names):
    return [f"p{i}" for i in range(len(names))]


def _parsed(text, names):
    return sympy.sympify(text, locals={name: sympy.Symbol(name) for name in names})


def _compiled(text, names):
    return sympy.lambdify(sympy.symbols(names), _parsed(text, names), "numpy")


def _uses(text, names):
    return sum(node.is_Symbol for node in sympy.preorder_traversal(_parsed(text, names)))


S_CURVE = Law("3*u - u**3 - v", 0.2, {"u": (-2, 2), "v": (-2, 2)})

LAWS = {
    "S-curve": S_CURVE,
    "free fall": Law("3 + 2*t - 4.9*t**2", 0.2, {"t": (0, 2)}),
    "double well": Law("(u**2 - 1)**2 + v/2", 0.1, {"u": (-1.7, 1.7), "v": (-1, 1)}),
    "Chebyshev": Law("4*u**3 - 3*u + v**2", 0.06, {"u": (-1, 1), "v": (-1, 1)}),
    "sum of eight": Law("a - 2*b + c + d/2 - e + 3*f - g", 0.1, dict.fromkeys("abcdefg", (-1, 1))),
    "Tully–Fisher": Law("50*v**3.7", 0.1, {"v": (60, 300, "log")}, relative=True),
    "Stefan–Boltzmann": Law("r**2*t**4", 0.04, {"r": (0.5, 5, "log"), "t": (3e3, 9e3, "log")}, relative=True),
    "Jeans mass": Law("t**1.5/sqrt(n)", 0.05, {"t": (10, 100, "log"), "n": (1e2, 1e5, "log")}, relative=True),
    "fundamental plane": Law("s**1.24/i**0.82", 0.06, {"s": (80, 350, "log"), "i": (1, 30, "log")}, relative=True),
    "Reynolds number": Law("a*b*c/d", 0.03, dict.fromkeys("abcd", (1, 4, "log")), relative=True),
    "barometric": Law("p*exp(-h/8.4)", 0.01, {"p": (900, 1100), "h": (0, 12)}, relative=True),
    "Boltzmann factor": Law("exp(-3/t)", 0.02, {"t": (0.7, 4, "log")}, relative=True),
    "pH": Law("k + log(a/b)/log(10)", 0.03, {"k": (4, 5), "a": (0.1, 2, "log"), "b": (0.1, 2, "log")}),
    "charging": Law("5*(1 - exp(-t/1.6))", 0.06, {"t": (0.5, 6)}),
    "logarithm and root": Law("2*log(u) - sqrt(v)", 0.08, {"u": (0.3, 6, "log"), "v": (0.5, 20, "log")}),
    "shifted logarithm": Law("log(u + 2.5)", 0.02, {"u": (-1, 5)}),
    "redshifted": Law("m*(1 + z)", 0.01, {"m": (10, 60, "log"), "z": (0.1, 2, "log")}, relative=True),
    "radial velocity": Law("12*sin(0.9*t + 2)", 1.0, {"t": (0, 20)}),
    "two waves": Law("sin(1.4*u) + cos(2.6*v)", 0.1, {"u": (-3, 3), "v": (-2, 2)}),
    "wave on a slope": Law("0.7*u + cos(4.2*u)", 0.1, {"u": (0, 4)}),
    "projection": Law("r*cos(a)", 0.05, {"r": (1, 3), "a": (0, 6)}),
    "travelling wave": Law("cos(2*u - 3*t)", 0.1, {"u": (0, 3), "t": (0, 2)}),
    "ring-down": Law("exp(-t/3)*cos(2.5*t)", 0.02, {"t": (0, 8)}),
    "emission line": Law("4*exp(-(u - 1.2)**2/0.8)", 0.1, {"u": (-1, 4)}),
    "resonance": Law("1/((u - 2)**2 + 0.3)", 0.08, {"u": (0, 4)}),
    "Fermi function": Law("1/(exp(4*(e - 2)) + 1)", 0.03, {"e": (0.5, 3.5)}),
    "Langmuir": Law("q*c/(1 + c)", 0.02, {"q": (1, 5, "log"), "c": (0.1, 10, "log")}, relative=True),
    "mass ratio": Law("a/(a + b)", 0.01, {"a": (1, 9, "log"), "b": (1, 9, "log")}),
    "mass function": Law("b**3/(a + b)**2", 0.01, {"a": (1, 9, "log"), "b": (0.5, 9, "log")}, relative=True),
    "quadrature": Law("sqrt(a**2 + 4*b**2)", 0.03, {"a": (-3, 3), "b": (-1, 1)}),
    "torque": Law("a*d - b*c", 0.06, dict.fromkeys("abcd", (-1, 1))),
    "kinetic energy": Law("m*v**2/2", 0.1, {"m": (1, 4), "v": (-3, 3)}),
    "bilinear": Law("a + b*c - c", 0.05, dict.fromkeys("abc", (-1, 2))),
    "Lennard-Jones": Law("1/r**12 - 2/r**6", 0.01, {"r": (0.95, 2, "log")}),
    "NFW profile": Law("1/(r*(1 + r)**2)", 0.03, {"r": (0.05, 20, "log")}, relative=True),
    "Schechter function": Law("exp(-u)/u**1.2", 0.05, {"u": (0.05, 5, "log")}, relative=True),
    "running index": Law("exp(0.9*log(k) - 0.1*log(k)**2)", 0.02, {"k": (0.05, 20, "log")}, relative=True),
    "effective spin": Law("(a + q*b)/(1 + q)", 0.01, {"a": (-1, 1), "b": (-1, 1), "q": (0.2, 1)}),
    "thin lens": Law("a*b/(a - b)", 0.02, {"a": (6, 20, "log"), "b": (1, 3, "log")}, relative=True),
    "inverse square": Law("m/(u**2 + v**2)", 0.02, {"m": (1, 3), "u": (1, 3), "v": (-2, 2)}, relative=True),
}
