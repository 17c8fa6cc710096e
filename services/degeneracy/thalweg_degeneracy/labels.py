"""A parameter in LaTeX. A label comes from the user's files, so it is used only if it can do nothing but typeset."""

import re
from collections.abc import Sequence
from itertools import accumulate
from unicodedata import lookup

from thalweg_degeneracy.equations.printing import latex_name
from thalweg_degeneracy.samples.record import Parameter

MAX_LABEL_LENGTH = 120

_GREEK = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi varpi rho varrho "
    "sigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_FONTS = "rm it bf cal mathrm mathit mathbf mathcal mathsf mathtt text"
_MARKS = "bar hat tilde dot ddot vec overline widehat widetilde prime frac sqrt left right langle rangle quad"
_SYMBOLS = "ell hbar odot oplus star ast dagger times cdot pm sum partial nabla infty perp parallel circ sim to"
_FUNCTIONS = "ln log exp sin cos tan min max"
_COMMANDS = frozenset(f"{_GREEK} {_FONTS} {_MARKS} {_SYMBOLS} {_FUNCTIONS}".split())
_TOKENS = re.compile(r"(?:\\[A-Za-z]|\\[,;:! _%]|(?!\^\^)[\w ^{}()\[\]|/*+\-=<>.,:;'!])+", re.ASCII)
_SPELT = {ord("-"): r"\text{-}"} | {
    ord(
        lookup(f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {name.replace('mbda', 'mda')}")
    ): f"{{\\{name}}}"
    for name in _GREEK.split()
    if not name.startswith("var")
}
"""Signs that pdfLaTeX would refuse, or set as a minus."""
_COSMOSIS = {
    "omega_m": r"\Omega_{\rm m}",
    "omega_b": r"\Omega_{\rm b}",
    "omega_c": r"\Omega_{\rm c}",
    "omega_k": r"\Omega_k",
    "omega_lambda": r"\Omega_\Lambda",
    "ombh2": r"\Omega_{\rm b} h^2",
    "omch2": r"\Omega_{\rm c} h^2",
    "h0": "h",
    "hubble": "H_0",
    "sigma_8": r"\sigma_8",
    "s_8": "S_8",
    "n_s": r"n_{\rm s}",
    "a_s": r"A_{\rm s}",
    "tau": r"\tau",
    "wa": "w_a",
}


def latex_label(parameter: Parameter, among: Sequence[Parameter] = ()) -> str:
    """For use in an equation: its label or usual symbol, or else its name as upright text."""
    if symbol := latex_symbol(parameter, among):
        return rf"\left({symbol}\right)" if _is_misread_as_factor(symbol) else symbol
    return latex_name(one_line(short_name(parameter, among))).translate(_SPELT)


def latex_symbol(parameter: Parameter, among: Sequence[Parameter]) -> str | None:
    if parameter.label and _only_typesets(parameter.label):
        return parameter.label
    name = short_name(parameter, among)
    if parameter.name.lower() == f"cosmological_parameters--{name.lower()}" and name.lower() in _COSMOSIS:
        return _COSMOSIS[name.lower()]
    if name in _GREEK.split():
        return f"{{\\{name}}}"
    return name if re.fullmatch(r"[A-Za-z]", name) else None


def short_name(parameter: Parameter, among: Sequence[Parameter]) -> str:
    """CosmoSIS's section--name without its section, unless that is what tells it from another."""
    ending = parameter.name.rpartition("--")[2]
    alike = sum(other.name.rpartition("--")[2].lower() == ending.lower() for other in among)
    return ending if ending and alike <= 1 else parameter.name


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _only_typesets(label: str) -> bool:
    if len(label) > MAX_LABEL_LENGTH or not _TOKENS.fullmatch(label):
        return False
    depths = list(accumulate((letter == "{") - (letter == "}") for letter in label))
    return min(depths) >= 0 and depths[-1] == 0 and _COMMANDS.issuperset(re.findall(r"\\([A-Za-z]+)", label))


def _is_misread_as_factor(symbol: str) -> bool:
    """As a+b, a/b and 100a would be, after a coefficient."""
    depths = accumulate((letter in "{([") - (letter in "})]") for letter in symbol)
    return symbol[0].isdigit() or any(
        letter in "+-/" and not depth for letter, depth in zip(symbol, depths, strict=True)
    )
