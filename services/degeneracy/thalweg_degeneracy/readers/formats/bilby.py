"""bilby results, from JSON or HDF5. Their posterior is already resampled to equal weights."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from thalweg_degeneracy.readers.settings import bounded, section
from thalweg_degeneracy.readers.variables import Arrays, from_variables
from thalweg_degeneracy.samples import Draws, Order, Parameter

_MARKOV_SAMPLERS = ("emcee", "ptemcee", "kombine", "zeus", "bilby_mcmc", "pymc", "pymc3", "ptmcmcsampler")


def draws(posterior: Arrays, priors: dict[str, Any], sampled: Collection[str], sampler: str) -> Draws:
    table = from_variables(posterior, "bilby")
    return replace(
        table,
        parameters=tuple(_described(p, section(priors, p.name, "kwargs"), sampled) for p in table.parameters),
        weights=np.ones(len(table.values)),
        order=Order.UNKNOWN if sampler in _MARKOV_SAMPLERS else Order.INDEPENDENT,
        burn_in_removed=True,
    )


def _described(parameter: Parameter, prior: dict[str, Any], sampled: Collection[str]) -> Parameter:
    label = prior.get("latex_label")
    is_latex = isinstance(label, str) and label.count("$") == 2 and label[0] == label[-1] == "$"
    parameter = replace(
        parameter,
        label=str(label).strip("$") if is_latex else None,
        derived=bool(sampled) and parameter.name not in sampled,
        bookkeeping=parameter.name == "time_jitter" or parameter.name.endswith("_log_likelihood"),
    )
    return bounded(parameter, prior.get("minimum"), prior.get("maximum"), prior.get("boundary") == "periodic")
