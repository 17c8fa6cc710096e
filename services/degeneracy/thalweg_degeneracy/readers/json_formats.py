"""JSON: bilby results, ArviZ's export, chains of named draws, records, and matrices."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from thalweg_degeneracy.readers import bilby
from thalweg_degeneracy.readers.files import File
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.settings import section
from thalweg_degeneracy.readers.variables import MATRIX_KEYS, from_array, from_named_arrays, from_variables
from thalweg_degeneracy.samples import Draws, Order
from thalweg_service.errors import InvalidInputError

MAX_JSON_BYTES = 2**30


def read(file: File, options: ReadOptions) -> Draws:
    file.check_size(MAX_JSON_BYTES)
    # Python's own parser takes the NaN and Infinity that Python's own writer, and so bilby, puts in JSON.
    document = json.loads(file.path.read_bytes())
    if content := section(document, "posterior", "content"):
        sampled = document.get("search_parameter_keys") or []
        return bilby.draws(_arrays(content), section(document, "priors"), sampled, str(document.get("sampler")))
    return _draws(document, options)


def _draws(document: Any, options: ReadOptions) -> Draws:
    if isinstance(document, dict):
        for key in MATRIX_KEYS:
            if _holds_dictionaries(document.get(key)):
                return _draws(document[key], options)
        if document and all(_is_chain(value) for value in document.values()):
            return _chains(list(document.values()))
        return from_named_arrays(_arrays(document), "JSON", options)
    if not isinstance(document, list) or not document:
        raise InvalidInputError("there are no samples.")
    if not _holds_dictionaries(document):
        return from_array(_array("the array", document), "JSON", options)
    if _is_chain(document[0]):
        return _chains(document)
    keys = dict.fromkeys(key for record in document for key in record)
    return from_variables(_arrays({key: [record.get(key) for record in document] for key in keys}), "JSON")


def _holds_dictionaries(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and bool(value) and isinstance(value[0], dict))


def _is_chain(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and all(isinstance(draws, list) for draws in value.values())


def _chains(chains: list[dict[str, Any]]) -> Draws:
    for number, chain in enumerate(chains, start=1):
        if chain.keys() != chains[0].keys():
            raise InvalidInputError(f"chains 1 and {number} have different variables.")
    parts = [from_variables(_arrays({key: chain[key] for key in chains[0]}), "JSON") for chain in chains]
    if any(part.names != parts[0].names for part in parts):
        raise InvalidInputError("the chains have different variables.")
    lengths = tuple(len(part.values) for part in parts)
    values = np.concatenate([part.values for part in parts])
    return replace(parts[0], values=values, chain_lengths=lengths, order=Order.MARKOV)


def _arrays(variables: dict[str, Any]) -> dict[str, np.ndarray]:
    return {name: _array(name, value) for name, value in variables.items()}


def _array(name: str, value: Any) -> np.ndarray:
    """Numbers, with null as NaN. Text stays text, unless it lies among numbers."""
    if isinstance(value, dict) and all(key.isdecimal() for key in value):  # pandas keys each value by its row.
        value = [value[key] for key in sorted(value, key=int)]
    if not isinstance(value, list):
        return np.array("")
    first: Any = value
    while isinstance(first, list):
        first = next((item for item in first if item is not None), 0.0)
    if isinstance(first, dict):
        return np.array("")
    try:
        return np.array(value, dtype=float)
    except (ValueError, TypeError) as error:
        if isinstance(first, str) and all(isinstance(item, str | list | None) for item in value):
            return np.array(value, dtype=object)
        raise InvalidInputError(f"{name} is not a table of numbers with rows of one length: {error}") from None
