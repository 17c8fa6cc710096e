"""Estimators for several variants of one simulator, which the larger studies are made of."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from thalweg_inference.estimators.architectures import check_architecture
from thalweg_inference.estimators.recipes import TrainingOptions
from thalweg_inference.records import Evaluation
from thalweg_physics.baryons import Baryons, beyond_pivot
from thalweg_physics.simulators import FieldSimulator, SpectrumSimulator, TractableSimulator
from thalweg_service.schema import Record

ALL_BARYONS: tuple[Baryons, ...] = ("none", "con", "dis")


def _suits_spectra(options: TrainingOptions) -> TrainingOptions:
    check_architecture(options.architecture, has_maps=False)
    return options


SpectrumTraining = Annotated[TrainingOptions, AfterValidator(_suits_spectra)]
BaryonSettings = Annotated[tuple[Baryons, ...], Field(min_length=1, max_length=3)]


class Trained(Record):
    estimator_id: str
    evaluation: Evaluation
    seconds: float
    """Of training."""


Family = Mapping[TractableSimulator, Trained]


def variant[Model: SpectrumSimulator | FieldSimulator](simulator: Model, **changes: Any) -> Model:
    """The simulator with other options. Baryons that no bin reaches are dropped, so that nothing is trained twice."""
    changed = simulator.model_validate(dict(simulator) | changes)
    reached = beyond_pivot(changed.k, changed.baryons, changed.k_pivot).any()
    return changed if reached else changed.model_copy(update={"baryons": "none"})  # type: ignore[return-value]


def require_default(simulator: SpectrumSimulator | FieldSimulator, *names: str) -> None:
    """An option that a study varies must not also be set on its simulator, where it would be ignored."""
    for name in names:
        if getattr(simulator, name) != type(simulator).model_fields[name].default:
            raise ValueError(f"this study varies `{name}`, so give its values beside `simulator`, not inside it")
