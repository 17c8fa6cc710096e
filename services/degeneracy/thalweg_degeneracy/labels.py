"""A parameter in LaTeX. A label comes from the user's files, so it is used only if it can do nothing but typeset."""

import re
from itertools import accumulate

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


def latex_label(parameter: Parameter) -> str:
    """Its label, or else its name: one letter as a symbol, and anything longer as upright text."""
    if parameter.label and _only_typesets(parameter.label):
        return parameter.label
    if re.fullmatch(r"[A-Za-z]", parameter.name):
        return parameter.name
    return latex_name(one_line(parameter.name)).replace("-", r"\text{-}")


def one_line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _only_typesets(label: str) -> bool:
    if len(label) > MAX_LABEL_LENGTH or not _TOKENS.fullmatch(label):
        return False
    depths = list(accumulate((letter == "{") - (letter == "}") for letter in label))
    return min(depths) >= 0 and depths[-1] == 0 and _COMMANDS.issuperset(re.findall(r"\\([A-Za-z]+)", label))
