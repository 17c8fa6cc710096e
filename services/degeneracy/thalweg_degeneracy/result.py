"""What an analysis found. With the samples, it is all that a report needs."""

import json
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from thalweg_degeneracy import samples as stored
from thalweg_degeneracy.equations.calculus import differentiate, evaluate
from thalweg_degeneracy.equations.parsing import parse
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.samples.record import Floats, Samples
from thalweg_service.errors import InvalidInputError
from thalweg_service.schema import Record

FORMAT_VERSION = 1


class Formula(Record):
    """F = constant ± scatter."""

    expression: str
    """F in the samples' own units, for SymPy. p0, p1, ... stand for the relation's parameters."""
    constant: float
    """The weighted mean of F."""
    scatter: float
    """The weighted standard deviation of F."""

    def evaluate(self, columns: ArrayLike) -> Floats:
        """F, given an array of any shape for each parameter."""
        return evaluate(parse(self.expression), np.asarray(columns, dtype=float))

    def gradient(self, columns: ArrayLike) -> Floats:
        """∂F/∂p, in the shape of `columns`."""
        points = np.asarray(columns, dtype=float)
        return differentiate(parse(self.expression), points.reshape(len(points), -1)).by_column.reshape(points.shape)


class Equation(Formula):
    """A formula as it is written, with its constants rounded."""

    text: str
    latex: str
    length: float
    """Description length: 1 for each use of a parameter, and more for each constant and function."""
    thickness: float
    """Typical distance of a sample from the surface, in standard deviations of the parameters."""


class Constant(Record):
    name: str
    """As in the relation's `form`."""
    value: float
    """As written."""
    fitted: float
    error: float
    """Standard error of `fitted`: `statistical_error`, and the spread between regression directions."""
    statistical_error: float
    """Allows for weights and autocorrelation."""


class Relation(Equation):
    kind: Literal["degeneracy", "definition"]
    parameters: list[str]
    r2_orthogonal: float
    """1 − mean((F − c)² / |∇F|²), with the gradient in standardised coordinates."""
    subject: str
    """The parameter to solve for in a plot of predicted against true; in a definition, the one defined."""
    components: list[str] | None
    """Where F is separable, g for each parameter, in p0, p1, ... They add up to F, or to ln F for a product."""
    form: str
    """F in the user's names, with c1, c2, ... for its constants."""
    constants: list[Constant]
    constant_error: float
    """Standard error of `constant`, for F as written."""
    unrounded: Formula
    scatter_in: list[str]
    """The parameters that the fit lets scatter. One is a regression on the others; all is a symmetric fit."""
    effective_samples: float
    """Of the residuals."""
    stability: float
    """How often this form wins again when blocks of rows are resampled."""
    gain_over_linear: float
    """The thickness of the best straight line or plane, over this one's."""
    alternatives: list[Equation]
    """Other forms in the same parameters, shortest first."""
    outlier_weight: float
    """The share of the weight that lies far off and is left out of these figures."""
    mode: int | None
    """The index of the only mode in which the relation holds, or None where it holds for all samples."""
    implied: bool = False
    """Whether it only follows from tighter pairs in the list, or from how the files' derived columns were computed."""

    @property
    def shown_kind(self) -> str:
        return "implied" if self.implied else self.kind

    def columns(self, samples: Samples) -> Floats:
        """A row for each of p0, p1, ..., ready for `evaluate`."""
        return samples.select(self.parameters).values.T

    def evaluate_components(self, columns: ArrayLike) -> Floats:
        """A row for each g. It is empty where F is not separable."""
        points = np.asarray(columns, dtype=float)
        return np.array([evaluate(parse(component), points) for component in self.components or []])


class Mode(Record):
    """One of several separate blobs."""

    weight: float
    mean: dict[str, float]
    """Of the parameters that tell the modes apart."""
    std: dict[str, float]


class Attempt(Record):
    """A tuple of parameters that was searched for an equation."""

    parameters: list[str]
    mutual_information: float
    """Over its pairs, combined as `ranking` says."""
    found: bool


class Result(Record):
    summary: str
    """The answer in a sentence."""
    relations: list[Relation]
    """Degeneracies, best first, then those that are only implied, and then definitions."""
    modes: list[Mode]
    """Heaviest first. Empty where the samples form one blob."""
    param_names: list[str]
    mutual_information: list[list[float]]
    """In nats, in the order of `param_names`, with zeros on the diagonal."""
    attempts: list[Attempt]
    n_samples: int
    effective_samples: float
    """The median over the parameters."""
    notes: list[str]
    """What was dropped or assumed, in reading and in the search."""
    options: Options
    version: str
    """Of thalweg."""
    format_version: int = FORMAT_VERSION

    def __str__(self) -> str:
        lines = (f"  {each.shown_kind}: {each.text}" for each in self.relations)
        return "\n".join([self.summary, *lines])

    @property
    def degeneracies(self) -> list[Relation]:
        return [relation for relation in self.relations if relation.kind == "degeneracy"]

    @property
    def definitions(self) -> list[Relation]:
        return [relation for relation in self.relations if relation.kind == "definition"]

    def save(self, folder: Path, samples: Samples) -> None:
        """Write the result beside the columns that it is about."""
        folder.mkdir(parents=True, exist_ok=True)
        stored.save(samples.select(self.param_names), folder)
        (folder / "result.json").write_text(self.model_dump_json(indent=2), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> tuple[Self, Samples]:
        if not (folder / "result.json").is_file():
            raise InvalidInputError(f"{folder} holds no saved result.")
        fields = json.loads((folder / "result.json").read_bytes())
        if (version := fields.get("format_version")) != FORMAT_VERSION:
            raise InvalidInputError(f"This result is in format {version}, and this thalweg reads {FORMAT_VERSION}.")
        return cls.model_validate(fields), stored.load(folder)
