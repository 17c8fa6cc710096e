"""Results written by hand for known relations, so that these tests do not depend on what the search finds."""

from dataclasses import replace

import numpy as np

from thalweg_degeneracy.equations.parsing import parse
from thalweg_degeneracy.equations.printing import LATEX, TEXT, render
from thalweg_degeneracy.labels import latex_label
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.result import Formula, Relation, Result
from thalweg_degeneracy.samples import from_arrays


def samples_of(columns, weights=None, labels=None):
    samples = from_arrays(np.column_stack(list(columns.values())), list(columns), weights)
    parameters = tuple(replace(each, label=(labels or {}).get(each.name)) for each in samples.parameters)
    return replace(samples, parameters=parameters)


def relation_in(samples, expression, names, **fields):
    chosen = samples.select(names)
    values = Formula(expression=expression, constant=0, scatter=0).evaluate(chosen.values.T)
    constant = np.average(values, weights=samples.weights)
    scatter = np.sqrt(np.cov(values, aweights=samples.weights))
    formula = Formula(expression=expression, constant=constant, scatter=scatter)
    labels = [latex_label(each, samples.parameters) for each in chosen.parameters]
    usual = {
        "text": f"{render(parse(expression), names, TEXT)} = {constant:.4f}",
        "latex": f"{render(parse(expression), labels, LATEX)} = {constant:.4f}",
        "kind": "degeneracy",
        "parameters": names,
        "subject": names[0],
        "unrounded": formula,
        "form": expression,
        "constant_error": scatter / 30,
        **dict.fromkeys(["length", "thickness", "r2_orthogonal", "stability", "gain_over_linear"], 1),
        **dict.fromkeys(["constants", "alternatives", "scatter_in"], ()),
        **{"effective_samples": 900, "outlier_weight": 0, "mode": None, "components": None},
    }
    return Relation(**formula.model_dump(), **usual | fields)


def result_of(samples, relations, **fields):
    count = len(samples.names)
    usual = {
        "summary": "A summary.",
        "modes": [],
        "attempts": [],
        "notes": [],
        "options": Options(),
        "version": "9.8.7",
    }
    return Result(
        relations=relations,
        param_names=samples.names,
        mutual_information=(0.1 * (1 - np.eye(count))).tolist(),
        n_samples=len(samples.weights),
        effective_samples=len(samples.weights),
        **usual | fields,
    )


def lensing(names=("sigma8", "omegam"), labels=None):
    rng = np.random.default_rng(0)
    matter = rng.uniform(0.15, 0.5, 900)
    amplitude = 0.4 / matter**0.57 * rng.normal(1, 0.02, 900)
    samples = samples_of(dict(zip(names, [amplitude, matter], strict=True)), rng.uniform(1, 3, 900), labels)
    relation = relation_in(samples, "p0*p1**0.57", list(names), components=["log(p0)", "0.57*log(p1)"])
    return result_of(samples, [relation]), samples


def s_curve(rows=900):
    rng = np.random.default_rng(0)
    x, y, other = rng.uniform(-2, 2, (3, rows))
    samples = samples_of({"x": x, "y": y, "z": 3 * x - x**3 - y + rng.normal(0, 0.1, rows), "other": other})
    relation = relation_in(samples, "p0 + p1**3 - 3*p1 + p2", ["z", "x", "y"], components=["p0", "p1**3 - 3*p1", "p2"])
    return result_of(samples, [relation]), samples
