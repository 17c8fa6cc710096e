"""Samples in a folder: two arrays and a versioned description."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from thalweg_degeneracy.samples.record import Parameter, Samples
from thalweg_service.errors import InvalidInputError

FORMAT_VERSION = 1


def save(samples: Samples, folder: Path) -> None:
    description = {
        "version": FORMAT_VERSION,
        "parameters": [asdict(parameter) for parameter in samples.parameters],
        "chain_lengths": samples.chain_lengths,
        "notes": samples.notes,
    }
    np.save(folder / "values.npy", samples.values)
    np.save(folder / "weights.npy", samples.weights)
    (folder / "samples.json").write_text(json.dumps(description))


def load(folder: Path) -> Samples:
    """The values are mapped read-only, so columns that are never used are never read."""
    description = json.loads((folder / "samples.json").read_text())
    if description["version"] != FORMAT_VERSION:
        raise InvalidInputError(
            f"These samples are stored in format {description['version']}, and this thalweg reads {FORMAT_VERSION}."
        )
    return Samples(
        values=np.asarray(np.load(folder / "values.npy", mmap_mode="r")),
        weights=np.load(folder / "weights.npy"),
        parameters=tuple(Parameter(**fields) for fields in description["parameters"]),
        chain_lengths=tuple(description["chain_lengths"]),
        notes=tuple(description["notes"]),
    )
