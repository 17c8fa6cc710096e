"""Whether the data measured a relation, or the prior imposed it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from thalweg_degeneracy.detector.finding import Finding
from thalweg_degeneracy.result import Formula
from thalweg_degeneracy.samples import Samples
from thalweg_degeneracy.screening.derived import Determination
from thalweg_degeneracy.table import ONE_SIGMA, Table

MEASURED = 1.5
"""From this gain over the prior, the data have more weight in F than the prior has."""


class Source(NamedTuple):
    name: Literal["data", "prior", "unknown"]
    gain: float | None = None

    @classmethod
    def of_gain(cls, gain: float) -> Source:
        return cls("data" if gain > MEASURED else "prior", gain) if np.isfinite(gain) else cls("unknown")


def source_of(
    found: Finding, formula: Formula, names: list[str], prior: Samples | None, derived: Mapping[int, Determination]
) -> Source:
    """From the spread between groups, else from samples of the prior, else from the priors that the files state."""
    table = found.fit.table
    if table.groups is not None:
        return Source.of_gain(float(table.ungrouped().std(found.fit.derivatives.value) / found.fit.scatter))
    return from_prior_samples(formula, names, prior) or _from_stated_priors(found, derived)


def from_prior_samples(formula: Formula, names: list[str], prior: Samples | None) -> Source | None:
    if prior is None or not set(names) <= set(prior.names):
        return None
    values = formula.evaluate(prior.select(names).values.T)
    defined = np.isfinite(values)
    if defined.mean() < 0.5:
        return Source("data")  # most of the prior lies where F has no value at all
    drawn = Table(values[None], prior.weights).rows(defined)
    return Source.of_gain(float(np.ptp(drawn.quantiles(drawn.columns[0], ONE_SIGMA)) / 2 / formula.scatter))


def _from_stated_priors(found: Finding, derived: Mapping[int, Determination]) -> Source:
    """To first order, with F's slope along each sampled parameter, and those drawn independently."""
    prepared, inputs = found.prepared, set(found.used)
    while inputs & derived.keys():
        inputs = {j for i in inputs for j in (derived[i].inputs if i in derived else (i,))}
    table, free = prepared.mode(found.mode or 0), sorted(inputs)
    scores = table.whitened(table.columns[free]) / table.scales[free, None]
    slopes = np.linalg.lstsq(scores.T, found.residuals(table))[0] / table.scales[free]
    widths = [prepared.parameters[i].prior_width for i in free]
    spreads = [
        slope * width * prepared.coordinates[i].factor
        for i, slope, width in zip(free, slopes, widths, strict=True)
        if width
    ]
    source = Source.of_gain(float(np.linalg.norm(spreads) / found.fit.scatter))
    return (
        Source("data")
        if source.name == "data"
        else Source("prior" if all(widths) and found.used - inputs else "unknown")
    )
