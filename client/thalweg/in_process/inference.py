"""Simulating, training and predicting, with no server. This is the only part of the client that imports torch."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from thalweg import measuring
from thalweg.arrays import Held
from thalweg.encoding import as_json
from thalweg.estimators import Estimator, Query
from thalweg.paths import FilePath
from thalweg.progress_bar import progress_bar
from thalweg.records import Dataset, EstimatorDescription, Simulations
from thalweg.training import BaseInference
from thalweg_inference import arrays, queries, shelves
from thalweg_inference.datasets.files import Table, read_file
from thalweg_inference.datasets.options import SuiteOptions
from thalweg_inference.physics.catalogue import Catalogue, SimulationRequest
from thalweg_inference.physics.forecast import ForecastRequest, forecast
from thalweg_inference.records import FisherMatrix, Forecast
from thalweg_inference.tasks import training
from thalweg_service.ids import EXAMPLE_ID, new_id
from thalweg_service.jobs.task import JobContext
from thalweg_service.reporting.drawings import PageDrawings
from thalweg_service.schema import user_input

if TYPE_CHECKING:
    from thalweg_service.reporting.page import Page

_QUERIES: dict[Query, tuple[Callable[..., queries.Answer], type[queries.Observations]]] = {
    "predict": (queries.predict, queries.Observations),
    "posterior": (queries.posterior, queries.PosteriorRequest),
    "posteriors": (queries.posteriors, queries.PosteriorsRequest),
    "log-prob": (queries.log_prob, queries.DensityRequest),
}


def simulate(
    simulator: Any, n: int = 1, *, prior: Any = None, vectorized: bool = False, seed: int = 0, **parameters: float
) -> Simulations:
    """Run a simulator at draws from its prior.

    Args:
        simulator: A toy model of Villaescusa-Navarro et al. (2022, ApJ 928, 44): "spectrum", "field" or "lognormal",
            or a dict such as {"kind": "spectrum", "baryons": "con", "k_max": 0.5}, with k in h/Mpc. Or your own
            function, as for `train`.
        n: How many simulations.
        prior, vectorized: For a function, as for `train`.
        seed: The same seed gives the same simulations.
        parameters: Values to hold fixed, by name.

    Returns:
        `parameters` is (n, len(param_names)) and `data` is (n, ...): for the toy models, P(k) at each of `k`, or maps
        of the density contrast. `train` and `Estimator.predict` take the whole object.
    """
    return InProcessInference().simulate(simulator, n, prior=prior, vectorized=vectorized, seed=seed, **parameters)


def train(
    source: Any,
    parameters: Any = None,
    param_names: Sequence[str] | None = None,
    *,
    show_progress: bool = True,
    **options: Any,
) -> Estimator:
    """Train an estimator of the posterior, and test it on simulations that it has not seen.

    A network learns the posterior as a mixture density (Papamakarios and Murray 2016, NeurIPS). On a suite or a
    function it is pooled with a learned prior and learned likelihoods, by their density on held-out simulations.
    The suite is copied to a temporary folder, which lasts as long as the estimator. `Estimator.save` keeps the
    estimator itself.

    Args:
        source: One of these.
            - A suite's data, (n, length) or (n, [channels,] height, width), as an array or a file.
            - A function from parameters to one noisy observation. It takes them by the prior's names, or else as one
              array in the prior's order. If it has an argument `rng`, that is a seeded `numpy.random.Generator`.
            - A toy model, as for `simulate`, or what `simulate` gave.
            - A list of (data, parameters) pairs, to marginalise over which suite an observation is like.
        parameters: For a suite, a row for each simulation: an array, a dict of columns, a DataFrame or a file.
        param_names: For columns of parameters that have no names.
        show_progress: Draw a progress bar in a terminal or a notebook.
        options:
            - Of the training: `params` (those to infer; the rest are marginalised), `architecture`, `max_seconds`,
              `max_samples` and `seed`.
            - Of a suite: `noise` (errors or a covariance, for vectors without any), `priors` (the ends of each),
              `per_simulation`, `kind`, `periodic` and `symmetric`.
            - Of a function: `prior`, which gives each name a range (low, high), a scipy.stats distribution or an array
              of draws, or is a table of draws; `n`, the number of simulations, by default 10,000 or all the draws;
              and `vectorized`, if the function takes many draws at once, along a first axis, and gives (n, ...).

    Returns:
        The estimator. It takes data, and gives parameters, in the units that it was trained in.

    Example:
        >>> def decay(height, rate, rng):
        ...     return height * np.exp(-rate * times) + rng.normal(0, 0.05, len(times))
        >>> estimator = thalweg.train(decay, prior={"height": (1, 2), "rate": scipy.stats.loguniform(0.1, 10)})
    """
    return InProcessInference(show_progress).train(source, parameters, param_names, **options)


def load(path: FilePath) -> Estimator:
    """Open an estimator that was saved or downloaded. The file is safetensors, which holds no code to run."""
    return InProcessInference().upload_estimator(path)


def measure(
    source: Any,
    parameters: Any = None,
    param_names: Sequence[str] | None = None,
    *,
    show_progress: bool = True,
    **options: Any,
) -> measuring.Measurement:
    """Find the combinations of parameters that simulated data measure, over the whole prior.

    It trains an estimator, draws its posteriors for many observations, and finds the formulas that are tight within
    each posterior and differ between them.

    Args:
        source, parameters, param_names: As for `train`. Or `source` is an estimator, or the file of one.
        show_progress: Draw a progress bar in a terminal or a notebook.
        options: Those of `detect`'s search, and these.
            - `prior`: for a function, as for `train`.
            - `data`: observations from across the prior, (n, ...). A suite's estimator needs them once it has been
              saved and loaded, since its file does not hold the suite.
            - `training`: a dict of the options of `train`.
            - `posteriors`: a dict of the arguments of `Estimator.posteriors`.

    Returns:
        The `estimator`, and the `analysis` of its posteriors. A combination's `scatter` is its precision within one
        posterior, in the parameters' own units.
    """
    from thalweg.in_process.degeneracy import detect

    inference, search = InProcessInference(show_progress), partial(detect, show_progress=show_progress)
    return measuring.measure(inference, search, source, parameters, param_names, **options)


class InProcessInference(BaseInference):
    """The service's tasks, on shelves of their own that are removed once nothing refers to them."""

    def __init__(self, show_progress: bool = True) -> None:
        super().__init__(show_progress)
        self.store = Path(tempfile.mkdtemp(prefix="thalweg-"))
        weakref.finalize(self, _remove, self.store, os.getpid())

    def upload_estimator(self, path: FilePath) -> Estimator:
        return self._estimator(shelves.adopt_estimator(self.store, Path(path).expanduser().resolve(strict=True)).id)

    def _estimator(self, id: str) -> Estimator:
        stored = shelves.estimators(self.store).get(id).model_dump(mode="json", exclude={"id"})
        return Estimator(_ShelvedEstimator(self, id), None, EstimatorDescription.model_validate(stored))

    def _check_training(self, options: Mapping[str, Any]) -> None:
        with user_input():
            training.TrainingRequest(dataset_id=EXAMPLE_ID, **options)

    def _train(self, request: Mapping[str, Any]) -> Estimator:
        with user_input():
            checked = training.TrainingRequest(**request)
        checked.check(self.store)
        with progress_bar("training", self._show_progress) as progress:
            trained = training.train.run(checked, JobContext(new_id(), self.store, progress, iter(())))
        return self._estimator(trained.estimator_id)

    def _store_dataset(self, tables: Mapping[str, Held], options: Mapping[str, Any]) -> Dataset:
        with user_input():
            checked = SuiteOptions(**options)
        read = {
            field: read_file(held, held.name) if isinstance(held, Path) else Table(held)
            for field, held in tables.items()
        }
        stored = shelves.store_dataset(self.store, read["data"], read["parameters"], read.get("noise"), checked)
        return Dataset.model_validate(stored.model_dump())

    def _simulate(self, request: Mapping[str, Any]) -> Simulations:
        catalogue = _catalogue({**request, "format": "npz"})
        tables = catalogue.tables()
        return Simulations(list(tables["param_names"]), tables["parameters"], catalogue.data(), tables.get("k"))

    def _simulation_file(self, request: Mapping[str, Any]) -> Iterable[bytes]:
        catalogue = _catalogue(request)
        if request["format"] == "json":
            return [as_json(catalogue.tables() | {"data": catalogue.data()})]
        return catalogue.npy() if request["format"] == "npy" else catalogue.npz()

    def _forecast(self, request: Mapping[str, Any]) -> Forecast:
        with user_input():
            checked = ForecastRequest(**request)
        return forecast(checked)


@dataclass(frozen=True)
class _ShelvedEstimator(PageDrawings):
    inference: InProcessInference
    id: str

    @cached_property
    def page(self) -> Page:
        from thalweg_inference.report.pages import stored_estimator_page

        return stored_estimator_page(self.inference.store, self.id)

    def ask(self, query: Query, data: Held | None, options: Mapping[str, Any]) -> Mapping[str, Any]:
        answer, model = _QUERIES[query]
        with user_input():
            checked = model(data=[], **options)
        if isinstance(data, Path):
            data = arrays.from_npy(np.fromfile(data, np.uint8), data.name)
        return answer(self.inference.store, self.id, np.empty(0) if data is None else data, checked)

    def fisher(self, request: Mapping[str, Any]) -> FisherMatrix:
        with user_input():
            checked = queries.FisherRequest(**request)
        return queries.fisher(self.inference.store, self.id, checked)

    def file(self) -> Iterable[bytes]:
        return [shelves.estimator_file(self.inference.store, self.id).read_bytes()]

    def delete(self) -> None:
        shelves.estimators(self.inference.store).delete(self.id)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the file, as it may outlive the folder."""
        return _shelved, (b"".join(self.file()),)


def _shelved(content: bytes) -> _ShelvedEstimator:
    inference = InProcessInference()
    (file := inference.store / shelves.ESTIMATOR_FILE).write_bytes(content)
    return _ShelvedEstimator(inference, shelves.adopt_estimator(inference.store, file).id)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        shutil.rmtree(folder, ignore_errors=True)


def _catalogue(request: Mapping[str, Any]) -> Catalogue:
    with user_input():
        checked = SimulationRequest(**request)
    return Catalogue(checked)
