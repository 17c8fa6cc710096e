"""What simulators and estimators give: the service's own models made printable, and its tables as arrays."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict

from thalweg.display import Shown, Summary, measurement, number
from thalweg_inference import records

Floats = NDArray[np.float64]

ROWS_SHOWN = 20


class Evaluation(Shown, records.Evaluation):
    def summary(self) -> Summary:
        header = "parameter", "error", "floor", "above floor", "tighter than prior", "68% covers", "95% covers"
        title = f"Tested on {self.n:,} unseen simulations."
        if self.joint and self.joint.information is not None:
            title += f" An observation adds {self.joint.information:.2f} nats to the prior."
        table = [header, *map(_cells, self.parameters)]
        if all(score.floor is None for score in self.parameters):
            table = [(*row[:2], *row[4:]) for row in table]
        return Summary(title, table[0], table[1:], self.notes)


class EstimatorDescription(records.EstimatorRecord):
    """`simulator` and `training` are dicts, as in the JSON reply."""

    model_config = ConfigDict(extra="allow")

    evaluation: Evaluation


class Dataset(Shown, records.StoredDataset):
    param_names: list[str]  # type: ignore[assignment]  # so that it can index a DataFrame

    def summary(self) -> Summary:
        title = f"Data set {self.id}: {self.n_simulations:,} simulations of {', '.join(self.param_names)}."
        return Summary(title, notes=self.notes)


@dataclass(frozen=True, repr=False)
class Simulations(Shown):
    param_names: list[str]
    parameters: NDArray[Any]
    """(n, parameters)"""
    data: NDArray[Any]
    """(n, ...)"""
    k: Floats | None = None
    """For spectra, the wavenumber of each bin, in h/Mpc."""
    priors: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For a function, the ends of those priors that have any."""

    def summary(self) -> Summary:
        return Summary(f"Simulations of {', '.join(self.param_names)}, with data of shape {self.data.shape}.")


@dataclass(frozen=True, repr=False)
class Estimates(Shown):
    param_names: list[str]
    mean: Floats
    """(observations, parameters), as is `std`."""
    std: Floats
    warnings: list[str]
    flagged: records.Flagged
    """The rows, from 0, that the warnings are about."""
    p_value: Floats
    """The goodness of fit of each observation: how often a simulation fits worse."""
    notes: list[str]

    def summary(self) -> Summary:
        count = len(self.mean)
        rows = [
            list(map(measurement, *row, strict=True)) for row in zip(self.mean[:ROWS_SHOWN], self.std, strict=False)
        ]
        which = "1 observation" if count == 1 else f"{count:,} observations"
        if count > ROWS_SHOWN:
            which = f"the first {ROWS_SHOWN} of {which}"
        return Summary(f"Mean ± standard deviation, for {which}.", self.param_names, rows, self.warnings + self.notes)


@dataclass(frozen=True, repr=False)
class Posterior(Shown):
    param_names: list[str]
    samples: Floats
    """(rows, parameters), of equal weight."""
    notes: list[str]
    groups: NDArray[np.int64] | None = None
    """For the samples of many posteriors: the observation that each row is from, counting from 0."""

    def summary(self) -> Summary:
        count = f"{len(self.samples):,}"
        if self.groups is not None:
            title = f"{count} samples of {self.groups[-1] + 1:,} posteriors of {', '.join(self.param_names)}."
            return Summary(title, notes=self.notes)
        row = list(map(measurement, self.samples.mean(axis=0), self.samples.std(axis=0), strict=True))
        return Summary(f"{count} posterior samples.", self.param_names, [row], self.notes)


def _cells(score: records.Score) -> tuple[str, ...]:
    return (
        score.name,
        number(score.expected_rmse),
        number(score.floor),
        number(score.excess, ".2%"),
        f"{score.tightening:.3g} times" if score.learned else "not learned",
        f"{score.coverage_68:.1%}",
        f"{score.coverage_95:.1%}",
    )
