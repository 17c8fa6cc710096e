"""A whole analysis, from samples to result."""

from importlib.metadata import version

import numpy as np

from thalweg_degeneracy.detector.description import described
from thalweg_degeneracy.detector.finding import in_logarithms
from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.detector.survey import Listed, Survey
from thalweg_degeneracy.fitting.engine import started
from thalweg_degeneracy.options import MAX_PARAMETERS, Options
from thalweg_degeneracy.result import Attempt, Mode, Relation, Result
from thalweg_degeneracy.samples import Samples
from thalweg_degeneracy.samples.record import Floats, column_index
from thalweg_degeneracy.screening.information import mutual_information
from thalweg_service.errors import InvalidInputError, TooLargeError
from thalweg_service.progress import Progress, silent

LEAST_MODE_WEIGHT = 0.15
"""Lighter modes are reported but not searched."""
RANKING_PRICE = 0.15


def detect(samples: Samples, options: Options = Options(), progress: Progress = silent) -> Result:  # noqa: B008
    """Find the relations among the samples' parameters."""
    names = searched_names(samples, options)
    rng = np.random.default_rng(options.seed)
    progress(0.0, "Measuring mutual information")
    space = Space.of(samples if names == list(samples.names) else samples.select(names), rng)
    information = mutual_information(space.table, rng)
    surveys = _surveys(space, information, options, progress)
    progress(0.9, "Writing the equations")
    listed = sorted(dict.fromkeys(each for survey in surveys for each in survey.listed), key=_standing)
    relations = [described(space, each.finding, each.defined, rng) for each in listed]
    modes = _modes(space)
    positions = [space.names(range(len(names))).index(name) for name in names]
    return Result(
        summary=_summary(relations, modes),
        relations=relations,
        modes=modes,
        param_names=names,
        mutual_information=information[np.ix_(positions, positions)].tolist(),
        attempts=[
            Attempt(parameters=space.names(columns), mutual_information=survey.rank(columns), found=found)
            for survey in surveys
            for columns, found in survey.attempts.items()
        ],
        n_samples=len(samples.weights),
        effective_samples=float(np.median(space.table.effective_sizes(space.table.columns))),
        notes=list(dict.fromkeys([*samples.notes, *space.notes, *(note for each in surveys for note in each.notes)])),
        options=options,
        version=version("thalweg"),
    )


def searched_names(samples: Samples, options: Options) -> list[str]:
    """The columns that these options search. It reads no values, so a request can be checked at once."""
    names = list(options.params or (each.name for each in samples.parameters if not each.bookkeeping))
    if len(names) > MAX_PARAMETERS:
        raise TooLargeError(f"There are {len(names)} parameters and the limit is {MAX_PARAMETERS}: choose with params.")
    for name in names:
        column_index(samples.names, name)
    if (depth := options.coupling_depth or 2) > len(names):
        raise InvalidInputError(f"A coupling_depth of {depth} needs {depth} parameters, and there are {len(names)}.")
    return names


def _surveys(space: Space, information: Floats, options: Options, progress: Progress) -> list[Survey]:
    count = max(int((np.bincount(space.modes, space.table.weights) >= LEAST_MODE_WEIGHT).sum()), 1)
    surveys: list[Survey] = []
    with started(options) as engine:
        for mode in range(count):

            def report(fraction: float, message: str, mode: int = mode) -> None:
                progress(0.1 + 0.8 * (mode + fraction) / count, message)

            rng = np.random.default_rng(options.seed)
            own = mutual_information(space.mode(mode), rng) if space.is_multimodal else information
            survey = Survey(space, mode, own, in_logarithms(engine) if options.log_mode else engine, options, report)
            survey.run(known=[each for earlier in surveys for each in earlier.listed if each.finding.mode is None])
            surveys.append(survey)
    return surveys


def _standing(listed: Listed) -> tuple[bool, bool, float]:
    """Degeneracies among basic columns come first, and among those the tight and short."""
    finding = listed.finding
    if listed.defined is not None:
        return True, False, round(finding.winner.length)
    return False, listed.is_minor, np.log(finding.looseness + 1e-300) + RANKING_PRICE * finding.winner.length


def _modes(space: Space) -> list[Mode]:
    if not space.is_multimodal:
        return []
    weights = np.bincount(space.modes, space.table.weights)
    tables = [space.mode(index) for index in range(len(weights))]
    apart = np.ptp([table.means for table in tables], axis=0) > 2 * np.min([table.scales for table in tables], axis=0)
    columns = sorted(np.flatnonzero(apart).tolist(), key=lambda i: space.parameters[i].name)
    return [
        Mode(
            weight=weight,
            mean={space.parameters[i].name: space.own_value(i, table.means[i]) for i in columns},
            std={space.parameters[i].name: table.scales[i] for i in columns},
        )
        for weight, table in zip(weights, tables, strict=True)
    ]


def _summary(relations: list[Relation], modes: list[Mode]) -> str:
    count = sum(relation.kind == "degeneracy" for relation in relations)
    parts = ["No degeneracy" if count == 0 else "1 degeneracy" if count == 1 else f"{count} degeneracies"]
    if definitions := len(relations) - count:
        parts.append(f"{definitions} definition{'s' * (definitions > 1)}")
    if modes:
        parts.append(f"{len(modes)} separate modes")
    return "; ".join(parts) + "."
