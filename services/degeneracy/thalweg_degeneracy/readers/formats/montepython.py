"""MontePython: a folder of DATE_STEPS__N.txt chains, with log.param and one or more .paramnames."""

import re
from dataclasses import replace
from functools import partial

from thalweg_degeneracy.readers.files import File
from thalweg_degeneracy.readers.formats import text
from thalweg_degeneracy.readers.formats.getdist import chain_draws, parameters_of
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Run, grouped, present
from thalweg_degeneracy.readers.settings import bounded, finite_number
from thalweg_degeneracy.samples import Draws, Parameter
from thalweg_degeneracy.samples.record import listed

# data.parameters['name'] = [mean, min, max, sigma, scale, 'role']. The file is Python, and is never run.
_ENTRY = re.compile(
    r"""^data\.parameters\[['"](.+?)['"]\] *= *\[[^,\n]*,([^,\n]*),([^,\n]*),([^,\n]*),([^,\n]*),\s*['"](\w+)""", re.M
)


def find(files: Files) -> list[Run]:
    runs = []
    name_files = grouped(files, r"(.*/|)[^/]*_\.paramnames")
    for folder, chains in grouped(files, r"(.*/|)[^/]*__(?:\d+|accepted)\.txt").items():
        if side_files := present(files, f"{folder}log.param") + name_files.get(folder, []):
            read = partial(_read, files, side_files)
            runs.append(Run(folder or "MontePython", _without_restarted(chains), side_files, read))
    return runs


def _without_restarted(chains: list[File]) -> list[File]:
    """A restart begins its new file with a copy of the old one, whose rows must not count twice."""
    longest = {file.head(): file for file in sorted(chains, key=lambda file: file.size)}
    return [file for file in chains if not _continues(longest[file.head()], file)]


def _continues(new: File, old: File) -> bool:
    return new.size > old.size and new.head(old.size) == old.head(old.size)


def _read(files: Files, side_files: list[File], file: File, options: ReadOptions) -> Draws:
    logged, scaled = _logged("".join(log.text() for log in present(files, f"{file.folder}log.param")))
    roots = [each.name.removesuffix(".paramnames") for each in side_files if each.suffix == ".paramnames"]
    own_first = sorted(roots, key=lambda root: not file.name.startswith(root))
    labelled = parameters_of(files, own_first[0]) if roots else ()
    # The .paramnames drops the * from names such as 100*theta_s, so the two lists are matched by position.
    if len(labelled) == len(logged):
        logged = [replace(p, name=named.name, label=named.label) for p, named in zip(logged, labelled, strict=True)]
    parameters = logged if len(labelled) in (0, len(logged)) else list(labelled)
    draws = chain_draws(text.load(file), parameters, options, "MontePython")
    note = f"Values are as in the chain files, where they are in units of log.param's scales: {listed(scaled)}."
    return draws.noting(note) if scaled else draws


def _logged(log: str) -> tuple[list[Parameter], list[str]]:
    """The columns of a chain: the parameters that vary, and then the derived ones."""
    varied, derived, scaled = [], [], []
    for name, lower, upper, sigma, scale, role in _ENTRY.findall(log):
        # The integer -1, unlike -1.0, stands for no bound.
        low, high = (None if bound.strip() == "-1" else bound for bound in (lower, upper))
        if role.startswith("derived"):
            derived.append(Parameter(name, derived=True))
        elif finite_number(sigma) != 0:
            varied.append(bounded(Parameter(name), low, high))
        else:
            continue
        if finite_number(scale) != 1:
            scaled.append(f"{name} ({scale.strip()})")
    return varied + derived, scaled
