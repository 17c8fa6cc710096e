"""From simulations alone to the combinations of parameters that their data measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from thalweg.analyses import Analysis, Detect
from thalweg.display import Shown, Summary
from thalweg.estimators import Estimator, observations_in
from thalweg.paths import FilePath
from thalweg.training import BaseInference
from thalweg_degeneracy.options import Options
from thalweg_service.errors import InvalidInputError
from thalweg_service.schema import user_input

OBSERVATIONS = 100


@dataclass(frozen=True, repr=False)
class Measurement(Shown):
    """It prints as the measured combinations, and the parameters that the data ignore."""

    estimator: Estimator
    analysis: Analysis
    """Of the estimator's posteriors for observations from across the prior, with a group for each."""

    def summary(self) -> Summary:
        return self.analysis.summary()

    def save_report(self, path: FilePath) -> Path:
        """Write the analysis's self-contained HTML report."""
        return self.analysis.save_report(path)

    def _repr_html_(self) -> str:
        return self.analysis._repr_html_()


def measure(
    inference: BaseInference,
    detect: Detect,
    source: Any,
    parameters: Any = None,
    param_names: Sequence[str] | None = None,
    *,
    prior: Any = None,
    data: Any = None,
    training: Mapping[str, Any] | None = None,
    posteriors: Mapping[str, Any] | None = None,
    seed: int = 0,
    **options: Any,
) -> Measurement:
    """As `thalweg.measure`, with the work done by `inference` and `detect`."""
    with user_input():
        Options(seed=seed, **options)  # a bad option is refused before the training, and not after it
    training = dict(training or {}) | ({} if prior is None else {"prior": prior})
    drawing = {"seed": seed, **(posteriors or {})}
    if data is not None:
        drawing["data"] = _some_of(data, drawing.get("observations", OBSERVATIONS), seed)
    if parameters is not None or (estimator := inference.find_estimator(source)) is None:
        estimator = inference.train(source, parameters, param_names, **{"seed": seed, **training})
    elif training:
        raise InvalidInputError(f"This estimator is trained already, so {', '.join(training)} cannot be set.")
    if "data" not in drawing and not (estimator.id or estimator.datasets or estimator.description.simulator):
        raise InvalidInputError("An estimator's file lacks its suite. Give the suite's data as `data` (--data).")
    drawn = estimator.posteriors(**drawing)
    whose = f"estimator {estimator.id}" if estimator.id else "an estimator"
    origin = f"The posteriors are those of {whose}. The data may measure more than it has learned."
    noted = replace(drawn, notes=list(dict.fromkeys([origin, *estimator.notes, *drawn.notes])))
    return Measurement(estimator, detect(noted, seed=seed, **options))


def _some_of(data: Any, most: int, seed: int) -> Any:
    """Rows at random, since a suite may be sorted."""
    held = observations_in(data)
    try:
        rows = np.load(held, mmap_mode="r") if isinstance(held, Path) else held
    except ValueError, EOFError:
        raise InvalidInputError(f"{held} must be a .npy file of observations, as numpy.save writes it.") from None
    return rows[np.sort(np.random.default_rng(seed).permutation(len(rows))[:most])]
