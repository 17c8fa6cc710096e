"""Cobaya: root.1.txt, root.2.txt, ... with names in their headers, and the rest in root.updated.yaml."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from thalweg_degeneracy.readers import text
from thalweg_degeneracy.readers.files import File, blaming
from thalweg_degeneracy.readers.formats.getdist import at_unit_temperature
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Run, grouped, present
from thalweg_degeneracy.readers.settings import bounded, finite_number, section, with_normal_prior
from thalweg_degeneracy.samples import Draws, Order, Parameter
from thalweg_degeneracy.samples.resemblance import is_whole
from thalweg_service.errors import InvalidInputError

_HEADER = re.compile(rb"(\xef\xbb\xbf)?#\s*weight\s+minuslogpost\s")


def find(files: Files) -> list[Run]:
    chains = {name: file for name, file in files.items() if name.endswith(".txt") and _HEADER.match(file.head())}
    chains = {name: file for name, file in chains.items() if not name.endswith((".minimum.txt", ".bestfit.txt"))}
    runs = []
    for root, group in grouped(chains, r"(.*?)(?:[._]\d+)?\.txt").items():
        settings = present(files, f"{root}.updated.yaml", f"{root}.full.yaml", f"{root}.input.yaml")
        started = [file for file in group if file.head(2**20).strip().count(b"\n")] or group
        if f"{root}.paramnames" not in files or settings:
            runs.append(Run(root, started, settings, partial(_read, _settings(settings))))
    return runs


def _settings(files: list[File]) -> dict[str, Any]:
    """The first file has them in full, but after post-processing only the input file has the sampler and the skip."""
    return {key: value for file in reversed(files) for key, value in _document(file).items()}


def _document(file: File) -> dict[str, Any]:
    import yaml  # It is slow to import, and only Cobaya needs it.

    # The base loader builds only strings, lists and dictionaries, whatever the tags ask for.
    with blaming(file):
        return section(yaml.load(file.text(), yaml.BaseLoader))


def _read(settings: dict[str, Any], file: File, options: ReadOptions) -> Draws:
    if not (table := text.load(file)).header:
        raise InvalidInputError(f"{file.name}: the header does not name the {table.values.shape[1]} columns.")
    draws = text.as_draws(table, "Cobaya")
    post = section(settings, "post")
    described = section(settings, "params") | section(post, "add", "params")
    samplers = section(settings, "sampler")
    nested = any(re.search("polychord|nautilus|dynesty|multinest", name, re.IGNORECASE) for name in samplers)
    weights = draws.values[:, 0].copy()
    markov = "mcmc" in samplers or (is_whole(weights) and weights.max(initial=0) > 1)
    draws = replace(
        draws.without_columns([0]),
        parameters=tuple(_described(p, section(described, p.name)) for p in draws.parameters[1:]),
        weights=weights,
        log_posterior=-draws.values[:, 1],
        order=Order.INDEPENDENT if nested else Order.MARKOV if markov else Order.UNKNOWN,
        burn_in_removed=bool(finite_number(post.get("skip"))),
    )
    stated = None if post else finite_number(section(samplers, "mcmc").get("temperature"))
    return at_unit_temperature(draws, stated or _temperature(draws))


def _temperature(draws: Draws) -> float:
    """Only minuslogpost is divided by the temperature, so the other columns give that away."""
    columns = dict(zip(draws.names, draws.values[:100].T, strict=True))
    if "minuslogprior" not in columns or "chi2" not in columns:
        return 1
    with np.errstate(all="ignore"):
        ratios = (columns["minuslogprior"] + columns["chi2"] / 2) / columns["minuslogpost"]
    steady = len(ratios) > 5 and np.ptp(ratios) < 1e-5 * ratios[0] and np.ptp(columns["minuslogpost"]) > 0
    return round(float(ratios[0]), 4) if steady else 1


def _described(parameter: Parameter, description: dict[str, Any]) -> Parameter:
    prior = description.get("prior")
    limits = section(description, "prior") or description
    lower, upper = prior if isinstance(prior, list) and len(prior) == 2 else (limits.get("min"), limits.get("max"))
    start, width = finite_number(limits.get("loc")), finite_number(limits.get("scale"))
    if limits.get("dist", "uniform") == "uniform" and start is not None and width is not None:
        lower, upper = start, start + width
    if prior is not None and limits.get("dist") in ("norm", "truncnorm"):
        parameter = with_normal_prior(parameter, limits.get("scale", limits.get("std", 1)))
    label = description.get("latex")
    parameter = replace(
        parameter, label=label if isinstance(label, str) else None, derived=bool(description) and prior is None
    )
    return bounded(parameter, lower, upper, periodic=description.get("periodic") in ("true", "True"))
