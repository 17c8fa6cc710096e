"""What a command trains on or predicts with: a toy model, a suite's files, an estimator's file, or ids."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from thalweg.cli.options import given, name_list
from thalweg.paths import could_name_a_model, is_estimator_file
from thalweg_service.errors import InvalidInputError, NotFoundError
from thalweg_service.ids import is_id

if TYPE_CHECKING:
    from thalweg.estimators import Estimator
    from thalweg.training import BaseInference

ParameterTable = Annotated[
    Path | None, typer.Argument(help="For a suite: a table, a row a simulation.", exists=True, dir_okay=False)
]


@dataclass(frozen=True)
class Physics:
    baryons: Annotated[
        Literal["none", "con", "dis"] | None,
        typer.Option(help="Their effect on the spectrum: none, continuous at the pivot, or discontinuous."),
    ] = None
    k_max: Annotated[float | None, typer.Option(help="The largest wavenumber, in h/Mpc.")] = None
    k_pivot: Annotated[float | None, typer.Option(help="Where baryons set in, in h/Mpc.")] = None
    grid: Annotated[int | None, typer.Option(help="Pixels a side of a map.")] = None

    def settings(self) -> dict[str, Any]:
        return given(**vars(self))


@dataclass(frozen=True)
class Suite:
    names: Annotated[str | None, typer.Option(help="Of the table's columns, with commas between.")] = None
    per_simulation: Annotated[int | None, typer.Option(help="Observations to each row of the table.")] = None
    noise: Annotated[
        Path | None,
        typer.Option(help="For vectors without noise: their errors, or a covariance.", exists=True, dir_okay=False),
    ] = None
    kind: Annotated[Literal["vectors", "maps"] | None, typer.Option(help="What data with several axes are.")] = None

    def options(self) -> dict[str, Any]:
        names = name_list(self.names)
        return given(param_names=names, per_simulation=self.per_simulation, noise=self.noise, kind=self.kind)


@dataclass(frozen=True)
class Training:
    params: Annotated[str | None, typer.Option(help="Of a suite: those to infer. The rest are marginalised.")] = None
    architecture: Annotated[str | None, typer.Option(help="The kind of network, such as cnn.", metavar="NAME")] = None
    max_seconds: Annotated[float | None, typer.Option(help="Stop training after about this long.")] = None
    max_samples: Annotated[int | None, typer.Option(help="Stop training after this many simulations.")] = None

    def options(self) -> dict[str, Any]:
        return given(**vars(self) | {"params": name_list(self.params)})


@dataclass(frozen=True, kw_only=True)
class Setup:
    """What a command needs to train, besides the source."""

    parameters: ParameterTable = None
    physics: Physics
    suite: Suite
    training: Training

    def options(self) -> dict[str, Any]:
        return self.suite.options() | self.training.options()

    def chosen(self, source: str) -> Any:
        """`source` as `train` and `measure` take it in Python."""
        if self.parameters is None and self.suite.options():
            raise InvalidInputError("--names, --per-simulation, --noise and --kind need a suite's table of parameters.")
        if self.parameters is None and could_name_a_model(source) and not is_estimator_file(Path(source)):
            return {"kind": source, **self.physics.settings()}
        if self.physics.settings():
            raise InvalidInputError(f"Only a toy model has {' or '.join(self.physics.settings())} to set.")
        if self.parameters is not None or is_estimator_file(Path(source)):
            return source
        if not all(map(is_id, ids := source.split(","))):
            raise InvalidInputError(
                f"{source!r} is not a toy model or an id. A suite needs its table of parameters too."
            )
        return ids if ids[1:] else source


def checked_estimator(name: str) -> str:
    if not (is_id(name) or is_estimator_file(Path(name))):
        raise typer.BadParameter(f"{name!r} is neither an estimator's file nor an id.")
    return name


EstimatorName = Annotated[
    str, typer.Argument(help="Its file, or its id in the inference service.", callback=checked_estimator)
]


def named_estimator(inference: BaseInference, name: str) -> Estimator:
    if (estimator := inference.find_estimator(name)) is None:
        raise NotFoundError(f"No estimator has the id {name!r}. `thalweg estimators` lists them.")
    return estimator
