"""What a comparison found. With the samples, it is all that a report needs."""

from typing import Literal

from thalweg_degeneracy.comparison.options import CompareOptions
from thalweg_degeneracy.equations.printing import TEXT, Style, render_measurement
from thalweg_degeneracy.result import Relation
from thalweg_degeneracy.samples.record import listed
from thalweg_service.schema import Record

Verdict = Literal["breaks", "shares", "says nothing"]
MOST_TERMS_SHOWN = 8


def _as_sum(coefficients: dict[str, float]) -> str:
    terms = (f"{'-' if factor < 0 else '+'} {abs(factor):.3g} * {name}" for name, factor in coefficients.items())
    return " ".join(term.replace(" 1 * ", " ", 1) for term in terms).removeprefix("+ ")


class Significance(Record):
    parameters: list[str]
    """Those that it is measured in."""
    sigma: float
    """The significance of the shift between two independent posteriors, as a two-sided normal equivalent."""
    error: float
    """The standard error of `sigma`, from the finite samples, the fit's detail, and how far it is extrapolated."""
    p_value: float
    extrapolated: bool
    """True if too few samples reach this far, so that `sigma` rests on the tails of a fit."""
    at_least: float | None
    """Where it is extrapolated, what the samples themselves bear out."""
    gaussian_sigma: float
    """From the means and covariances alone."""
    combinations: tuple[dict[str, float], ...] = ()
    """If there are any, only these sums of `parameters` count. Each is given by its coefficients."""

    @property
    def scope(self) -> str:
        """What it is measured in, as text."""
        if not self.combinations:
            return listed(self.parameters, most=8)
        if sum(map(len, self.combinations)) > MOST_TERMS_SHOWN:
            return f"{len(self.combinations)} of the combinations of {listed(self.parameters, most=8)}"
        return listed([_as_sum(each) for each in self.combinations])

    def __str__(self) -> str:
        return self.written()

    def written(self) -> str:
        if self.extrapolated:
            return f"at least {self.at_least:.1f}σ ({self.sigma:.1f}σ by extrapolation)"
        return f"{self.sigma:.2f} ± {max(self.error, 0.01):.2f}σ"


class Tension(Significance):
    runs: list[str]
    """The two runs' labels."""
    determined: list[str]
    """Left out, as functions of `parameters` in both runs."""
    defined_differently: list[str]
    """Those of `determined` that are not the same function in both."""
    prior_only: list[str]
    """Those that only the prior constrains, in both runs. They are left out unless `params` names them."""
    undiluted: Significance | None
    """Without the parameters and combinations that only a prior seems to constrain, where that makes it higher."""

    def __str__(self) -> str:
        undiluted = f", or {self.undiluted} without what only a prior seems to constrain" if self.undiluted else ""
        return self.written() + undiluted


class Estimate(Record):
    mean: float
    std: float

    def written(self, style: Style = TEXT) -> str:
        return render_measurement(self.mean, self.std, style)


class Run(Record):
    label: str
    n_samples: int
    effective_samples: float
    estimates: dict[str, Estimate]
    mutual_information: list[list[float]]
    """In nats, in the order of `param_names`."""
    notes: list[str]
    """What was dropped or assumed in reading it."""


class OnOtherRun(Record):
    """One run's degeneracy F = constant, on the samples of another."""

    run: str
    estimate: Estimate | None
    """Of F. None where F is undefined on much of this run."""
    shift: float | None
    """This run's mean of F less the first's, over their standard deviations in quadrature."""
    narrowing: float | None
    """How many times shorter the degeneracy becomes when the two runs are combined, if they are Gaussian along it."""
    verdict: Verdict

    def __str__(self) -> str:
        if self.shift is None:
            return f"{self.run} says nothing: the left side is undefined there"
        shorter = f" ({self.narrowing:.1f}× shorter together)" if self.verdict == "breaks" else ""
        return f"{self.run} {self.verdict}{' it' * (self.verdict != 'says nothing')}{shorter}, at {self.shift:+.1f}σ"


class Degeneracy(Record):
    run: str
    """The label of the run that has it."""
    relation: Relation
    others: list[OnOtherRun]

    @property
    def left_side(self) -> tuple[str, str]:
        """F in LaTeX, and as text."""
        return self.relation.latex.rpartition(" = ")[0], self.relation.text.rpartition(" = ")[0]

    def estimate(self, run: str) -> Estimate | None:
        own = Estimate(mean=self.relation.constant, std=self.relation.scatter)
        return next((other.estimate for other in self.others if other.run == run), own)


class Comparison(Record):
    summary: str
    """The answer in a sentence or two."""
    tension: Tension
    """Of the two runs, or the largest of `tensions`."""
    tensions: list[Tension]
    """One for each pair of runs."""
    param_names: list[str]
    """Those that every run has."""
    runs: list[Run]
    degeneracies: list[Degeneracy]
    """Each run's headlines among `param_names`."""
    notes: list[str]
    options: CompareOptions
    version: str
    """Of thalweg."""
