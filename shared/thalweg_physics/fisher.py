"""The algebra of Fisher matrices, in NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

RANK_TOLERANCE = 1e-12
"""An eigenvalue this far below the largest, once the diagonal is scaled to one, is rounding error."""


class Combination(NamedTuple):
    """`coefficients · x = value ± error`, where x is the parameters or, in a power law, their logarithms."""

    names: tuple[str, ...]
    coefficients: NDArray[np.float64]
    """Scaled so that the first one that matters is 1. In a power law they are the exponents."""
    logarithmic: tuple[bool, ...]
    value: float
    error: float
    """Infinite where the data say nothing about this combination."""


@dataclass(frozen=True, eq=False)
class Fisher:
    """Information about named parameters. It may be singular."""

    names: tuple[str, ...]
    matrix: NDArray[np.float64]

    def __post_init__(self) -> None:
        size = len(self.names)
        if size == 0 or len(set(self.names)) < size:
            raise ValueError("a Fisher matrix needs at least one parameter, and a different name for each")
        if self.matrix.shape != (size, size):
            raise ValueError(f"{size} parameters need a {size} × {size} matrix, not one of shape {self.matrix.shape}")
        if not np.isfinite(self.matrix).all():
            raise ValueError("the matrix has entries that are not finite")
        scaled, _ = _unit_diagonal(self.matrix)
        if not np.allclose(scaled, scaled.T, rtol=0, atol=1e-6):
            raise ValueError("the matrix is not symmetric")
        if np.linalg.eigvalsh(scaled)[0] < -1e-6:
            raise ValueError("the matrix has a negative eigenvalue, which no Fisher or covariance matrix has")

    @classmethod
    def from_covariance(cls, names: Sequence[str], covariance: ArrayLike) -> Self:
        """The inverse of a covariance matrix, (names, names). Raises ValueError if it is singular or no covariance."""
        checked = cls(tuple(names), np.asarray(covariance, dtype=np.float64))
        if np.isinf(checked.errors()).any():
            raise ValueError("the covariance matrix is singular")
        return cls(checked.names, checked.covariance())

    def covariance(self) -> NDArray[np.float64]:
        """The inverse. A parameter that the data do not determine has infinite variance."""
        return covariance(self.matrix)

    def errors(self) -> NDArray[np.float64]:
        """The Cramér–Rao bound on each parameter, with the others marginalised."""
        return np.sqrt(np.diagonal(self.covariance()))

    def marginalised(self, keep: Sequence[str]) -> Fisher:
        """The information about `keep`, in that order, when nothing is known of the rest."""
        kept = self._positions(keep)
        rest = [i for i in range(len(self.names)) if i not in kept]
        scaled, scale = _unit_diagonal(self.matrix)
        cross = scaled[np.ix_(kept, rest)]
        lost = cross @ np.linalg.pinv(scaled[np.ix_(rest, rest)], rtol=RANK_TOLERANCE, hermitian=True) @ cross.T
        values, vectors = np.linalg.eigh(scaled[np.ix_(kept, kept)] - lost)
        left = (vectors * np.where(values > RANK_TOLERANCE, values, 0)) @ vectors.T
        return Fisher(tuple(keep), left * np.outer(scale[kept], scale[kept]))

    def combinations(self, fiducial: ArrayLike, logarithmic: bool | Sequence[bool] = False) -> list[Combination]:
        """Uncorrelated combinations at a point, from the best constrained to the worst.

        `logarithmic` takes the logarithm of all parameters, which gives power laws, or of those it marks.
        They are the principal axes with each parameter in units of its conditional error, so they depend on neither
        units nor order. For two parameters the best is the symmetric regression line, of slope σ₁ / σ₂.
        """
        point = np.asarray(fiducial, dtype=np.float64)
        if point.shape != (len(self.names),) or not np.isfinite(point).all():
            raise ValueError(f"the fiducial point needs one finite value for each of {len(self.names)} parameters")
        logs = np.broadcast_to(logarithmic, point.shape)
        if (point[logs] <= 0).any():
            raise ValueError("a power law needs a positive fiducial value for each parameter in it")
        jacobian = np.where(logs, point, 1.0)
        centre = np.where(logs, np.log(jacobian), point)
        scaled, scale = _unit_diagonal(self.matrix * np.outer(jacobian, jacobian))
        values, vectors = np.linalg.eigh(scaled)
        found = []
        for information, axis in zip(values[::-1], vectors.T[::-1], strict=True):
            lead = np.flatnonzero(np.abs(axis) >= 0.1 * np.abs(axis).max())[0]
            unit = axis[lead] * scale[lead]
            coefficients = axis * scale / unit
            error = 1 / (np.sqrt(information) * abs(unit)) if information > RANK_TOLERANCE else np.inf
            value = float(coefficients @ centre)
            found.append(Combination(self.names, coefficients, tuple(logs.tolist()), value, float(error)))
        return found

    def _positions(self, names: Sequence[str]) -> list[int]:
        if unknown := [name for name in names if name not in self.names]:
            raise ValueError(f"the matrix has no parameter {unknown[0]!r}; it has {', '.join(self.names)}")
        return [self.names.index(name) for name in names]


def covariance(matrices: NDArray[np.float64]) -> NDArray[np.float64]:
    """Invert a stack of Fisher matrices, (..., n, n). Undetermined parameters get infinite variance."""
    scaled, scale = _unit_diagonal(matrices)
    values, vectors = np.linalg.eigh(scaled)
    measured = (values > RANK_TOLERANCE * values[..., -1:])[..., None, :]
    inverse = (vectors * measured / np.where(measured, values[..., None, :], 1)) @ vectors.mT
    undetermined = (vectors**2 * ~measured).sum(-1) > RANK_TOLERANCE
    inverse[undetermined[..., None] & np.eye(scale.shape[-1], dtype=bool)] = np.inf
    return np.asarray(inverse / (scale[..., :, None] * scale[..., None, :]))


def _unit_diagonal(matrices: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Parameters may differ in size by twenty decades, so every decomposition works on this form."""
    diagonal = np.abs(np.diagonal(matrices, axis1=-2, axis2=-1))
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    return matrices / (scale[..., :, None] * scale[..., None, :]), scale
