"""bilby results, from JSON or HDF5. Their posterior is already resampled to equal weights."""

import json
import re
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from thalweg_degeneracy.readers import hdf5
from thalweg_degeneracy.readers.files import File
from thalweg_degeneracy.readers.formats import json_tables
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Kind, Run, of_one_format
from thalweg_degeneracy.readers.settings import bounded, section, with_normal_prior
from thalweg_degeneracy.readers.variables import Arrays, from_variables, strings
from thalweg_degeneracy.samples import Draws, Order, Parameter

if TYPE_CHECKING:
    import h5py

_MARKOV_SAMPLERS = ("emcee", "ptemcee", "kombine", "zeus", "bilby_mcmc", "pymc", "pymc3", "ptmcmcsampler")
_ARGUMENT = re.compile(r"\b(\w+)=('[^']*'|[^,()]*)")


def find(files: Files) -> list[Run]:
    in_hdf5 = hdf5.find(files, lambda outline: outline.has("posterior") and outline.has("search_parameter_keys"), _hdf5)
    return in_hdf5 + of_one_format(files, _is_result, _json, Kind.OWN_FILE, has_tables=True)


def _is_result(file: File) -> bool:
    return json_tables.is_json(file) and b'"log_evidence' in file.head(2**16)


def _json(file: File, options: ReadOptions) -> Draws:
    document = json_tables.load(file)
    if not (content := section(document, "posterior", "content")):
        return json_tables.from_document(document, options)
    sampled, priors = strings(document.get("search_parameter_keys") or []), section(document, "priors")
    return _draws(json_tables.arrays_of(content), priors, sampled, str(document.get("sampler")))


def _hdf5(root: h5py.File, options: ReadOptions) -> Draws:
    wanted = ("priors", "search_parameter_keys", "sampler")
    texts = hdf5.arrays(hdf5.datasets(root, wanted.__contains__))
    priors, sampled, sampler = (strings(texts.get(name, [])) for name in wanted)
    stated = json.loads(priors[0]) if priors and priors[0].startswith("{") else {}
    return _draws(hdf5.arrays(hdf5.datasets(root["posterior"])), stated, sampled, "".join(sampler))


def _draws(posterior: Arrays, priors: dict[str, Any], sampled: Collection[str], sampler: str) -> Draws:
    table = from_variables(posterior, "bilby")
    return replace(
        table,
        parameters=tuple(described(p, priors.get(p.name), sampled) for p in table.parameters),
        weights=np.ones(len(table.values)),
        order=Order.UNKNOWN if sampler in _MARKOV_SAMPLERS else Order.INDEPENDENT,
        burn_in_removed=True,
    )


def described(parameter: Parameter, prior: Any, sampled: Collection[str]) -> Parameter:
    """`prior` is a dictionary, or the text of a call such as Uniform(minimum=0, maximum=1), which is never run."""
    if isinstance(prior, str):
        kind, _, call = prior.partition("(")
        arguments = {name: value.strip("'").replace("\\\\", "\\") for name, value in _ARGUMENT.findall(call)}
    else:
        kind, arguments = str(section(prior).get("__name__")), section(prior, "kwargs")
    label = arguments.get("latex_label")
    is_latex = isinstance(label, str) and label.count("$") == 2 and label[0] == label[-1] == "$"
    parameter = replace(
        parameter,
        label=str(label).strip("$") if is_latex else None,
        derived=bool(sampled) and parameter.name not in sampled,
        bookkeeping=parameter.name == "time_jitter" or parameter.name.endswith("_log_likelihood"),
    )
    if re.fullmatch(r"(.*\.)?(Truncated)?(Gaussian|Normal)", kind):
        parameter = with_normal_prior(parameter, arguments.get("sigma"))
    periodic = arguments.get("boundary") == "periodic"
    return bounded(parameter, arguments.get("minimum"), arguments.get("maximum"), periodic)
