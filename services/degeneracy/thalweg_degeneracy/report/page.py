"""The report: the answer, then the evidence for it, then how it was made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from thalweg_degeneracy.equations.printing import TEXT, render_measurement, render_number
from thalweg_degeneracy.exports import WRITERS, Combination, combinations
from thalweg_degeneracy.report.cloud import Cloud
from thalweg_degeneracy.report.plots import corner_plot, information_plots, relation_plots
from thalweg_degeneracy.result import Equation, Mode, Relation, Result
from thalweg_degeneracy.samples.record import Samples, listed
from thalweg_service.reporting.page import Block, Bullets, Code, Finding, Folded, Math, Page, Row, Section, Table

MOST_IN_DETAIL = 6
MOST_TYPESET = 30
"""Rows of one table. The rest are plain text, so that no result takes long to show."""
MOST_ATTEMPTS = 100
SIDE_BY_SIDE = ("curve", "surface", "predicted", "residuals")
NOTHING_FOUND = (
    "No equation among these parameters holds on held-out samples, once the weights, the autocorrelation and the "
    "number of forms tried are allowed for. Weak correlations and separate modes do not count as degeneracies."
)


def report_html(result: Result, samples: Samples, title: str = "Degeneracies of a posterior") -> str:
    """One file that works offline."""
    cloud = Cloud(result, samples)
    named = combinations(result, samples)
    detailed = named[: _count_in_detail(result)]
    size = f"{len(result.param_names)} parameters, {result.n_samples:,} rows, {result.effective_samples:,.0f} effective"
    sections = [
        Section("The posterior", [corner_plot(cloud), *_symbols(named)]),
        *(Section(f"Degeneracy {i + 1}", list(_details(cloud, i, each))) for i, each in enumerate(detailed)),
        Section("Definitions", list(_definitions(result.definitions))),
        Section("Mutual information", list(_screening(cloud))),
        Section("Dropped or assumed", [Bullets(result.notes)] if result.notes else ["Nothing."]),
        Section("How this was made", [_provenance(result)]),
    ]
    return Page(title, f"{result.summary} From {size} samples.", list(_answer(result)), sections).html()


def _count_in_detail(result: Result) -> int:
    """The best come first. One that is only implied is no finding of its own."""
    return min(sum(not relation.implied for relation in result.degeneracies), MOST_IN_DETAIL)


def _answer(result: Result) -> Iterator[Block]:
    if not result.degeneracies:
        yield from (Finding("No degeneracy"), NOTHING_FOUND)
    numbered, detailed = list(enumerate(result.degeneracies, start=1)), _count_in_detail(result)
    for number, relation in numbered[:detailed]:
        yield Finding(_math(relation), list(_facts(relation)), section=f"Degeneracy {number}")
    if further := {number: relation for number, relation in numbered[detailed:] if not relation.implied}:
        yield Folded(f"{len(further)} more", [_in_brief(further)])
    if implied := {number: relation for number, relation in numbered[detailed:] if relation.implied}:
        yield Folded(f"{len(implied)} implied by other relations", [_in_brief(implied)])
    if result.modes:
        yield "The samples form separate modes."
        rows = [
            [str(number), f"{mode.weight:.1%}", _whereabouts(mode)] for number, mode in enumerate(result.modes, start=1)
        ]
        yield Table(["Mode", "Weight", "Where"], rows)


def _in_brief(numbered: Mapping[int, Relation]) -> Table:
    rows = [
        [str(number), statement, _r_squared(relation), f"{relation.stability:.0%}"]
        for (number, relation), statement in zip(numbered.items(), _statements(numbered.values()), strict=True)
    ]
    return Table(["", "Equation", "Orthogonal R²", "Stability"], rows)


def _facts(relation: Relation) -> Iterator[tuple[str, str]]:
    yield _r_squared(relation), "orthogonal R²"
    if relation.gain_over_linear >= 1.1:
        flat = "line" if len(relation.parameters) == 2 else "plane"
        decimals = 1 if relation.gain_over_linear < 10 else 0
        yield f"{relation.gain_over_linear:,.{decimals}f}×", f"tighter than the best {flat}"
    yield f"{relation.stability:.0%}", "of resamplings give this form"
    if relation.mode is not None:
        yield f"Mode {relation.mode + 1}", "only"


def _symbols(named: Sequence[Combination]) -> Iterator[Block]:
    shown = named[: MOST_IN_DETAIL + MOST_TYPESET]
    labels = {name: latex for each in shown for name, latex in zip(each.relation.parameters, each.labels, strict=True)}
    if rows := [(Math(latex, name), name) for name, latex in labels.items() if latex != name]:
        yield Folded("Which column each symbol stands for", [Table(["Symbol", "Column"], rows)])


def _details(cloud: Cloud, index: int, combination: Combination) -> Iterator[Block]:
    relation, plots = combination.relation, relation_plots(cloud, index)
    yield _math(relation)
    yield Row([plot for kind, plot in plots.items() if kind in SIDE_BY_SIDE])
    yield " ".join(_precision(relation))
    if relation.alternatives:
        equations = sorted([relation, *relation.alternatives], key=lambda equation: equation.length)
        rows: list[list[str | Math]] = [
            [_math(each), f"{each.length:.1f}", f"{each.thickness:.3g} σ", "chosen" if each is relation else ""]
            for each in equations
        ]
        yield Table(["Forms, from the shortest", "Length", "Thickness", ""], rows)
    if wide := [plot for kind, plot in plots.items() if kind not in SIDE_BY_SIDE]:
        yield Folded(" and ".join(kind for kind in plots if kind not in SIDE_BY_SIDE).capitalize(), wide)
    if relation.constants:
        constants = [
            [each.name, render_number(each.value, TEXT), render_measurement(each.fitted, each.error, TEXT)]
            for each in relation.constants
        ]
        blocks: list[Block] = [Code("Form", relation.form), Table(["Constant", "As written", "Fitted"], constants)]
        yield Folded("Constants and their errors", blocks)
    codes = [Code(writer.title, writer.write([combination])) for writer in WRITERS.values()]
    yield Folded("For LaTeX, Python, GetDist and Cobaya", codes)


def _precision(relation: Relation) -> Iterator[str]:
    mean = render_measurement(relation.constant, relation.constant_error, TEXT)
    yield f"The ± in the equation is the scatter of the samples. The mean of its left side is {mean.replace('-', '−')},"
    yield f"from {relation.effective_samples:,.0f} effective samples."
    yield f"The relation's thickness, a typical sample's distance from it, is {relation.thickness:.2g} σ."
    if relation.outlier_weight >= 1e-4:
        yield f"Outliers with {relation.outlier_weight:.2%} of the weight are left out of these numbers."


def _definitions(definitions: Sequence[Relation]) -> Iterator[Block]:
    if definitions:
        yield "These columns are functions of others. That comes from how they were computed, and is no finding."
        yield Table([], [[statement] for statement in _statements(definitions)])


def _screening(cloud: Cloud) -> Iterator[Block]:
    yield information_plots(cloud)[0]
    if attempts := cloud.result.attempts[:MOST_ATTEMPTS]:
        rows = [
            [listed(each.parameters), f"{each.mutual_information:.2f}", "yes" if each.found else "no"]
            for each in attempts
        ]
        yield Folded("What was searched", [Table(["Parameters", "Nats", "Equation found"], rows)])


def _provenance(result: Result) -> Table:
    options = result.options.model_dump()
    if result.options.engine != "pysr":
        del options["niterations"], options["operators"]
    shown = {
        name: "automatic" if value is None else ", ".join(value) if isinstance(value, tuple) else str(value)
        for name, value in options.items()
    }
    return Table([], [["thalweg", result.version], *map(list, shown.items())])


def _statements(equations: Iterable[Equation]) -> list[str | Math]:
    return [_math(each) if i < MOST_TYPESET else each.text for i, each in enumerate(equations)]


def _math(equation: Equation) -> Math:
    return Math(equation.latex, equation.text)


def _whereabouts(mode: Mode) -> str:
    places = [f"{name} = {render_measurement(mean, mode.std[name], TEXT)}" for name, mean in mode.mean.items()]
    return listed(places, most=6)


def _r_squared(relation: Relation) -> str:
    """Never rounded up to 1."""
    return "> 0.9999" if relation.r2_orthogonal > 0.9999 else f"{relation.r2_orthogonal:.4f}"
