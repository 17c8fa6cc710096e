"""The search for people who have arrays and no server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from thalweg_degeneracy.detector.analysis import detect
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.result import Result
from thalweg_degeneracy.samples import from_arrays
from thalweg_service.progress import Progress, silent
from thalweg_service.schema import user_input


class DegenDetector:
    """Finds the degeneracies in a table with a row a sample and a column a parameter."""

    log_mode = False

    def __init__(self, samples: ArrayLike, param_names: Sequence[str], weights: ArrayLike | None = None) -> None:
        self.samples = from_arrays(samples, param_names, weights)

    def search_couplings(
        self, *, output_dir: Path | str | None = None, progress: Progress = silent, **options: Any
    ) -> Result:
        """Takes the fields of `Options`. With `output_dir`, the result is also saved there."""
        with user_input():
            checked = Options.model_validate({"log_mode": self.log_mode, **options})
        result = detect(self.samples, checked, progress)
        if output_dir is not None:
            result.save(Path(output_dir), self.samples)
        return result


class DegenLogMode(DegenDetector):
    """Searches in the logarithms of the positive parameters, where a power law is a straight line."""

    log_mode = True
