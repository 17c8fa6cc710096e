"""An estimator as one safetensors file, with a JSON description in its header. Loading one runs no code of its own."""

from pathlib import Path
from typing import Literal

import torch
from pydantic import ValidationError
from safetensors import SafetensorError

from thalweg_inference.estimators import tensor_file
from thalweg_inference.estimators.architectures import Architecture
from thalweg_inference.estimators.estimator import Estimator, Fitted
from thalweg_inference.estimators.network import Network
from thalweg_inference.estimators.problem import Problem
from thalweg_service.errors import InvalidInputError
from thalweg_service.schema import Record, describe_faults


class Blueprint(Record):
    """The least that a description holds: enough to build the network that the weights belong to."""

    version: Literal[1, 2] = 2
    architecture: Architecture
    problem: Problem


_FITTED = "fitted"
_NAMES_IN_VERSION_1 = {"guess.": "linear.", "learner.body.": "learner.embedding.", "strangest": "misfit_limits"}
_LACKING_IN_VERSION_1 = {"learner.embedding.share": 1.0, "learner.heads.reach": 1e6}
"""Of `cnn`. With these values they change nothing."""


def save(estimator: Estimator, description: Blueprint, path: Path) -> None:
    """Any file at `path` is replaced, whole or not at all."""
    tensor_file.write(
        path, estimator.network.state_dict() | tensor_file.flattened(estimator.fitted, _FITTED), description
    )


def load[Description: Blueprint](path: Path, description_type: type[Description]) -> tuple[Estimator, Description]:
    """On the CPU, wherever it was trained."""
    try:
        tensors, record = tensor_file.read(path)
    except SafetensorError as error:
        raise InvalidInputError(f"an estimator is a safetensors file, and this is not a whole one: {error}") from error
    if not record:
        raise InvalidInputError("this safetensors file is not a thalweg estimator: it has no description")
    try:
        description = description_type.model_validate_json(record)
    except ValidationError as error:
        raise InvalidInputError(f"the estimator's description is wrong: {describe_faults(error.errors())}") from error

    if broken := [name for name, tensor in tensors.items() if not tensor.isfinite().all()]:
        raise InvalidInputError(f"the estimator's weights are not finite, at {broken[0][:100]!r}")
    weights = {_present_name(name): tensor for name, tensor in tensors.items() if not name.startswith(f"{_FITTED}.")}
    network = Network(description.problem, description.architecture)
    blank = network.state_dict()
    for name in _LACKING_IN_VERSION_1.keys() & (blank.keys() - weights.keys()):
        weights[name] = torch.full_like(blank[name], _LACKING_IN_VERSION_1[name])
    expected = {name: (tensor.shape, tensor.dtype) for name, tensor in blank.items()}
    for name in sorted(expected.keys() | weights.keys()):
        if name not in weights or (weights[name].shape, weights[name].dtype) != expected.get(name):
            raise InvalidInputError(f"the estimator's weights do not fit its description, at {name[:100]!r}")
    network.load_state_dict(weights)
    try:
        return Estimator(network, tensor_file.rebuilt(Fitted, tensors, _FITTED)), description
    except KeyError as error:
        raise InvalidInputError(f"the estimator's weights do not fit its description: it lacks {error}") from error


def check_works(estimator: Estimator) -> None:
    """The sizes of a pool's parts follow from its suite, so only using it shows whether they fit each other."""
    try:
        estimator.predict(torch.ones(1, *estimator.problem.data_shape))
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        raise InvalidInputError(f"the estimator's weights do not fit each other: {str(error)[:200]}") from error


def _present_name(name: str) -> str:
    renamed = (new + name.removeprefix(old) for old, new in _NAMES_IN_VERSION_1.items() if name.startswith(old))
    return next(renamed, name)
