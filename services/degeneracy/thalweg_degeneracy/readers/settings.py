"""Taking what is usable from the settings that samplers save beside their rows."""

import math
from dataclasses import replace
from typing import Any

from thalweg_degeneracy.samples import Parameter


def section(document: Any, *keys: str) -> dict[str, Any]:
    """The dictionary under those keys of a parsed document, or else an empty one."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def bounded(parameter: Parameter, lower: object, upper: object, periodic: bool = False) -> Parameter:
    """The parameter with these bounds. Anything that is not a finite number, such as N or None, is no bound."""
    low, high = finite_number(lower), finite_number(upper)
    period = high - low if periodic and low is not None and high is not None and high > low else None
    return replace(parameter, lower=low, upper=high, period=period)


def with_normal_prior(parameter: Parameter, width: object) -> Parameter:
    std = finite_number(width)
    return replace(parameter, prior_std=std) if std is not None and std > 0 else parameter


def finite_number(value: object) -> float | None:
    try:
        number = float(value) if isinstance(value, str | int | float) else math.nan
    except ValueError, OverflowError:
        return None
    return number if math.isfinite(number) else None


def unknown_sampler(name: str) -> str:
    return f"{name} is not known here. Unless a column holds weights, its rows count equally, as posterior draws."
