"""Draws as a sampler wrote them, and samples as they are analysed."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from enum import Enum, auto
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thalweg_service.errors import InvalidInputError

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Parameter:
    """What is known of one column."""

    name: str
    label: str | None = None
    """LaTeX, without dollar signs. It is the user's text, and may not be valid."""
    lower: float | None = None
    upper: float | None = None
    period: float | None = None
    derived: bool = False
    bookkeeping: bool = False
    """Written by the sampler about itself, such as a log-likelihood: analysed only when asked for."""
    prior_std: float | None = None
    """The width of a sampled parameter's normal prior, where the files state one."""

    @property
    def prior_width(self) -> float | None:
        """The standard deviation of its prior, if the files give it. A derived parameter's range is only a cut."""
        if self.derived or self.lower is None or self.upper is None:
            return self.prior_std or None
        return float(min((self.upper - self.lower) / 12**0.5, self.prior_std or np.inf))

    @classmethod
    def numbered(cls, count: int) -> tuple[Self, ...]:
        """For columns that have no names."""
        return tuple(cls(f"param{i + 1}") for i in range(count))

    @classmethod
    def named(cls, name: str) -> Self:
        """As in GetDist, a trailing * marks a derived parameter and is no part of its name."""
        return cls(name.removesuffix("*"), derived=name.endswith("*"))


class Order(Enum):
    """What the order of the rows means."""

    MARKOV = auto()
    INDEPENDENT = auto()
    UNKNOWN = auto()


@dataclass(frozen=True, eq=False)
class Draws:
    """Rows before any cleaning, with chains laid end to end."""

    values: Floats
    parameters: tuple[Parameter, ...]
    """Empty if the columns have no names."""
    format: str = "arrays"
    weights: Floats | None = None
    """None if the format does not settle them."""
    chain_lengths: tuple[int, ...] = ()
    """Empty stands for one chain."""
    order: Order = Order.UNKNOWN
    log_posterior: Floats | None = None
    burn_in_removed: bool = False
    notes: tuple[str, ...] = ()
    prior: Draws | None = None
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Columns of text or of integers, as the file has them, any of which could name the rows' groups."""
    beside: Mapping[str, Floats] = field(default_factory=dict)
    """Arrays with a number for each row that lay beside a matrix, until the columns are given their roles."""
    groups: np.ndarray | None = None
    """The label of each row's group, if the rows are of many posteriors."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.values)) if self.weights is None else self.weights

    @property
    def chains(self) -> list[slice]:
        return chain_slices(self.chain_lengths or (len(self.values),))

    @property
    def analysed(self) -> list[int]:
        return [i for i, parameter in enumerate(self.parameters) if not parameter.bookkeeping]

    def columns_named(self, pattern: re.Pattern[str]) -> list[int]:
        return [i for i, name in enumerate(self.names) if pattern.fullmatch(name)]

    def columns_in_lower_case(self) -> dict[str, Floats]:
        return {name.lower(): self.values[:, i] for i, name in enumerate(self.names)}

    def with_bookkeeping(self, columns: Collection[int]) -> Self:
        marked = (replace(p, bookkeeping=True) if i in columns else p for i, p in enumerate(self.parameters))
        return replace(self, parameters=tuple(marked))

    def of_rows(self, rows: slice | Rows) -> Self:
        """Those rows, as one chain."""
        by_row = {name: getattr(self, name) for name in ("values", "weights", "log_posterior", "groups")}
        kept = {name: array[rows] for name, array in by_row.items() if array is not None}
        return replace(self, **kept, labels={name: each[rows] for name, each in self.labels.items()}, chain_lengths=())

    def without_rows(self, dropped: Mask) -> Self:
        """Each chain keeps the rest of its own."""
        lengths = [int(np.count_nonzero(~dropped[chain])) for chain in self.chains] if self.chain_lengths else []
        return replace(self.of_rows(np.flatnonzero(~dropped)), chain_lengths=tuple(filter(None, lengths)))

    def without_columns(self, dropped: Collection[int]) -> Self:
        kept = [i for i in range(self.values.shape[1]) if i not in dropped]
        adjacent = kept and kept[-1] - kept[0] == len(kept) - 1
        values = self.values[:, kept[0] : kept[-1] + 1] if adjacent else self.values[:, kept]
        return replace(self, values=values, parameters=self.parameters and tuple(self.parameters[i] for i in kept))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


@dataclass(frozen=True, eq=False)
class Convergence:
    """Each array has an entry for each column. The sampler's bookkeeping is not judged."""

    effective_sizes: Floats
    r_hats: Floats
    """No more than 1 if there are fewer than two chains."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Finite values in columns that vary, with positive weights, and chains laid end to end."""

    values: Floats
    weights: Floats
    """Only their ratios have meaning."""
    parameters: tuple[Parameter, ...]
    chain_lengths: tuple[int, ...]
    """Empty where the rows are independent draws, such as nested samples, or are in groups."""
    notes: tuple[str, ...] = ()
    prior: Samples | None = None
    """Samples of the prior that the files hold, in some or all of the same parameters."""
    groups: Rows | None = None
    """For each row, its group's place in `group_names`. A group's rows lie together, and its weights sum to 1."""
    group_names: tuple[str, ...] = ()
    convergence: Convergence | None = None
    """Of all these rows and columns, where it has been measured."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters)

    def select(self, names: Sequence[str] | None = None) -> Self:
        """The named columns, or else all but the sampler's bookkeeping."""
        if names is None:
            names = [parameter.name for parameter in self.parameters if not parameter.bookkeeping]
        places = {name: i for i, name in enumerate(self.names)}
        columns = [places[name] if name in places else column_index(self.names, name) for name in names]
        parameters = tuple(self.parameters[i] for i in columns)
        values, prior = self.values[:, columns], self._prior_of(names)
        return replace(self, values=values, parameters=parameters, prior=prior, convergence=None)

    def _prior_of(self, names: Sequence[str]) -> Samples | None:
        if self.prior is None:
            return None
        known = set(self.prior.names)
        return self.prior.select(shared) if (shared := [name for name in names if name in known]) else None


def column_index(names: Sequence[str], name: str) -> int:
    if name not in names:
        nearest = get_close_matches(name, names, cutoff=0.3) or names
        raise InvalidInputError(f"There is no column {name!r}. The nearest names are {listed(nearest)}.")
    return names.index(name)


def listed(names: Sequence[str], most: int = 40) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def chain_slices(chain_lengths: Sequence[int]) -> list[slice]:
    ends = np.cumsum(chain_lengths).tolist()
    return [slice(end - length, end) for end, length in zip(ends, chain_lengths, strict=True)]
