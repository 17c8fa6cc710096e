"""From a chain's files to a relation, beside GetDist's loadMCSamples and PCA, in one process.

PCA is told which parameters belong together, and so is the search. PCA fits one plane, in the parameters or their
logarithms, where the search also chooses the form, tests it and gives its constants errors.
"""

import tempfile
from pathlib import Path

import numpy as np
from getdist import MCSamples, chains, loadMCSamples

from benchmarks.chains import posterior, write_cosmomc
from benchmarks.harness import PLANCK, print_table, seconds
from benchmarks.planted import LAWS
from thalweg_degeneracy import DegenDetector
from thalweg_degeneracy.detector import detect
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.readers import read


def with_thalweg(root, params):
    return detect(read([root]).samples, Options(params=params))


def with_getdist(root, params):
    return loadMCSamples(str(root), no_cache=True).PCA(params, n_best_only=1)


def speed(name, root, params):
    ours, theirs = (min(seconds(way, root, params) for _ in range(3)) for way in (with_thalweg, with_getdist))
    return name, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}"


def speeds(folder):
    if PLANCK:
        yield speed("Planck: Ωm and H0", next(PLANCK.glob("*.paramnames")).with_suffix(""), ["omegam", "H0"])
    for rows in (30_000, 300_000):
        root = write_cosmomc(folder / str(rows), *posterior(rows, 40, seed=1))
        yield speed(f"{rows:,} rows of 40 columns: a power law in two", root, ["x3", "x4"])


def tightest_component(values, names, in_logarithms):
    """PCA's first component, read from the text that it prints, as a relation."""
    samples = MCSamples(samples=values, names=names, labels=names)
    lines = samples.PCA(names, ("L" if in_logarithms else "N") * len(names), n_best_only=1).splitlines()
    columns = np.log(values) if in_logarithms else values
    slopes = np.array([float(line[1 : line.index("]")]) for line in lines if line.startswith("[")]) / columns.std(0)
    terms = [f"{slope} * {'log' * in_logarithms}(p{i})" for i, slope in enumerate(slopes)]
    return {"parameters": names, "expression": " + ".join(terms), "constant": (columns @ slopes).mean()}


def laws_recovered():
    """PCA counts as right if it is in either the parameters or their logarithms."""
    ours = theirs = 0
    for law in LAWS.values():
        values, names = law.sample(np.random.default_rng(200), bystanders=0)
        ours += law.is_among(DegenDetector(values, names).search_couplings().model_dump()["relations"])
        mappings = [False, True] if values.min() > 0 else [False]
        theirs += law.is_among(tightest_component(values, names, mapping) for mapping in mappings)
    return f"Laws recovered, of {len(LAWS)}", ours, theirs, ""


if __name__ == "__main__":
    chains.print_load_details = False
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Case", "thalweg", "GetDist", "Times as fast"], [*speeds(Path(folder)), laws_recovered()])
