"""Relations for use elsewhere. A user's name reaches the code only as a quoted string, a comment or a checked name."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

import yaml

from thalweg_degeneracy.equations.parsing import parse
from thalweg_degeneracy.equations.printing import LATEX, render
from thalweg_degeneracy.labels import NUMPY, latex_label, one_line, python_names, unused
from thalweg_degeneracy.latex_table import as_table
from thalweg_degeneracy.result import Relation, Result
from thalweg_degeneracy.samples.export import table_columns
from thalweg_degeneracy.samples.record import Floats, Samples
from thalweg_service.errors import ConflictError, InvalidInputError, NotFoundError

Language = Literal["latex", "table", "python", "getdist", "cobaya", "coordinates", "coordinates-cobaya"]


@dataclass(frozen=True)
class Combination:
    """The F of a relation, as a new parameter."""

    name: str
    relation: Relation
    labels: Sequence[str]

    @property
    def arguments(self) -> list[str]:
        return python_names(self.relation.parameters)

    @property
    def code(self) -> str:
        return render(parse(self.relation.expression), self.arguments, NUMPY)

    @property
    def latex(self) -> str:
        return render(parse(self.relation.expression), self.labels, LATEX)

    @property
    def remark(self) -> str:
        return one_line(self.relation.text)


def combinations(result: Result, samples: Samples) -> list[Combination]:
    """One for each relation: degeneracy_1, degeneracy_2, ..., definition_1, ..."""
    searched = [parameter for parameter in samples.parameters if parameter.name in result.param_names]
    labels = {parameter.name: latex_label(parameter, searched) for parameter in searched}
    counts, named = Counter[str](), []
    for relation in result.relations:
        counts[relation.kind] += 1
        name = unused(f"{relation.kind}_{counts[relation.kind]}", samples.names)
        named.append(Combination(name, relation, [labels[each] for each in relation.parameters]))
    return named


def export(result: Result, samples: Samples, language: Language, relation: int | None = None) -> str:
    """The text of one export.

    Args:
        result: An analysis of `samples`.
        samples: They give the labels, and the rows that coordinates are fitted to.
        language: One of the keys of `FILE_NAMES`.
        relation: Export only this one, counted from 1. The coordinates always use them all.
    """
    if language not in WRITERS:
        if relation is not None:
            raise InvalidInputError("The coordinates are made of all the relations, so they take no `relation`.")
        return coordinate_exports(result, samples)[language]
    chosen = combinations(result, samples)
    if relation is not None and not 1 <= relation <= len(chosen):
        raise NotFoundError(f"There is no relation {relation}: this result has {len(chosen)}.")
    return WRITERS[language].write(chosen if relation is None else [chosen[relation - 1]])


def export_files(result: Result, samples: Samples) -> dict[str, str]:
    """Every export that this result has, by the name of its file."""
    texts = {language: export(result, samples, language) for language in WRITERS}
    with suppress(ConflictError):
        texts |= coordinate_exports(result, samples)
    return {FILE_NAMES[language]: text for language, text in texts.items()}


def columns_with_combinations(result: Result, samples: Samples) -> dict[str, Floats]:
    """The samples, and a column for each degeneracy."""
    degeneracies = (each for each in combinations(result, samples) if each.relation.kind == "degeneracy")
    added = {each.name: each.relation.evaluate(each.relation.columns(samples)) for each in degeneracies}
    return table_columns(samples, added)


def as_latex(chosen: Sequence[Combination]) -> str:
    return "\n".join(f"\\begin{{equation}}\n  {each.relation.latex}\n\\end{{equation}}\n" for each in chosen)


def as_python(chosen: Sequence[Combination]) -> str:
    functions = (
        f"def {each.name}({', '.join(each.arguments)}):\n    # {each.remark}\n    return {each.code}\n"
        for each in chosen
    )
    return "\n\n".join(["import numpy as np\n", *functions])


def as_getdist(chosen: Sequence[Combination]) -> str:
    lines = ["def add_derived(samples):", '    """Add these parameters to a getdist.MCSamples."""']
    for each in chosen:
        columns = ", ".join(f"samples[{name!r}]" for name in each.relation.parameters)
        lines.append(f"    samples.addDerived({each.name}({columns}), name={each.name!r}, label={each.latex!r})")
    return "\n\n".join([as_python(chosen), "\n".join([*lines, "    samples.updateBaseStatistics()\n"])])


def as_cobaya(chosen: Sequence[Combination]) -> str:
    params = {
        each.name: {"derived": f"lambda {', '.join(each.arguments)}: {each.code}", "latex": each.latex}
        for each in chosen
    }
    remarks = "".join(f"# {each.name}: {each.remark}\n" for each in chosen)
    return remarks + yaml.safe_dump({"params": params}, sort_keys=False, width=float("inf"))


class Writer(NamedTuple):
    title: str
    file_name: str
    write: Callable[[Sequence[Combination]], str]


WRITERS: dict[Language, Writer] = {
    "latex": Writer("LaTeX", "relations.tex", as_latex),
    "table": Writer("LaTeX table", "table.tex", lambda chosen: as_table([each.relation for each in chosen])),
    "python": Writer("Python", "relations.py", as_python),
    "getdist": Writer("GetDist", "relations_getdist.py", as_getdist),
    "cobaya": Writer("Cobaya", "relations_cobaya.yaml", as_cobaya),
}
FILE_NAMES: dict[Language, str] = {
    **{language: writer.file_name for language, writer in WRITERS.items()},
    "coordinates": "coordinates.py",
    "coordinates-cobaya": "coordinates_cobaya.yaml",
}


def coordinate_exports(result: Result, samples: Samples) -> dict[Language, str]:
    """Both come from one fit."""
    from thalweg_degeneracy.coordinates.fitting import fit_coordinates  # SciPy's splines are slow to import
    from thalweg_degeneracy.coordinates.source import as_cobaya_block, as_module

    coordinates = fit_coordinates(result, samples)
    return {"coordinates": as_module(coordinates), "coordinates-cobaya": as_cobaya_block(coordinates)}
